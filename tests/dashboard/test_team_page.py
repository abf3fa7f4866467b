"""The Team page, and what a server shares by default."""

import pytest

from snsieve.workflows.team import read_candidate_to_save
from snsieve_dashboard import server
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.state.team import Services, TeamState
from support.dashboard import open_pages
from support.team import create_store


def open_record(store, author):
    session = Session(team=TeamState(Services(store), author))
    session.team.candidate_id = "SN"
    return open_pages(session, "Team")["Team"]


def test_other_persons_change_keeps_what_is_being_typed(tmp_path):
    store = create_store(tmp_path / "team.sqlite")
    first, second = open_record(store, "first"), open_record(store, "second")
    second.record.form.status = "rejected"
    first.record.form.param.update(status="watch", spectroscopic_type="Ia")
    first.record.save_form()
    second.run.poll_store()
    assert (second.record.form.status, second.record.form.spectroscopic_type) == ("rejected", "Ia")
    second.record.save_form()
    assert "someone has just set status to 'watch'" in second.run.action_status.error
    second.record.save_form()
    assert store.read_candidate("SN").edits["new_value"].tolist() == ["rejected", "Ia", "watch"]


def test_unknown_candidate_in_a_link_is_named(tmp_path):
    page = open_record(create_store(tmp_path / "team.sqlite"), "first")
    page.run.team.candidate_id = "absent"
    assert "no candidate 'absent'" in page.run.status.error
    assert not page.record.card.visible


def test_candidate_is_saved_with_the_redshift_on_the_page(session):
    session.host.z = 0.45
    photometry = read_candidate_to_save(
        session.photometry.entry.inputs, session.photometry.candidate
    )
    assert photometry.objects.loc["A1", ["z", "zerr"]].tolist() == [0.45, 0.05]


@pytest.mark.parametrize(
    ("options", "has_store", "allows_brokers"),
    [
        ("", True, True),
        ("--no-brokers", True, False),
        ("--basic-auth secret", True, False),
        ("--allow-websocket-origin sn.example.org", False, False),
        ("--address 0.0.0.0 --basic-auth secret", False, False),
        ("--public-demo", False, False),
    ],
)
def test_server_shares_only_what_is_safe(
    run_command, monkeypatch, options, has_store, allows_brokers
):
    def raise_services(applications, **_):
        raise SystemExit(applications["/"]().services)

    monkeypatch.setattr(server, "create_app", lambda served_data: served_data)
    monkeypatch.setattr(server, "get_server", raise_services)
    services = run_command(f"serve {options}")
    assert (services.store is not None, services.allows_brokers) == (has_store, allows_brokers)


def test_public_demo_refuses_a_store(run_command):
    assert "has no --store" in run_command("serve --public-demo --store team.sqlite")
