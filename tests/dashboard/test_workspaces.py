"""Saving a tab as a workspace, and restoring it."""

import json
from dataclasses import replace

import pytest

import snsieve
from snsieve.io.spectra import parse_spectra
from snsieve.models.template_library import make_template
from snsieve.storage.priors import convert_priors_to_values, format_priors
from snsieve_dashboard.pages.candidate.save_controls import parse_saved_file
from snsieve_dashboard.state.session import HUBBLE_PAGE, Session
from snsieve_dashboard.state.workspaces import create_workspace, open_workspace
from support.dashboard import open_pages, save_and_reopen, upload_text
from support.inputs import CLEAN, format_template_text
from support.saved_samples import (
    RELEASE_SAMPLES,
    SAMPLES,
    describe_session,
    load_expected_values,
    select_keys,
)


def get_saved_settings(session):
    return json.dumps(create_workspace(session).settings, sort_keys=True)


def test_workspace_restores_every_table_and_setting(session):
    session.editor.add_row()
    session.editor.set_cell(5, "mag", "faint")
    session.host.z = 0.31
    session.photometry.source = "Real II: SN 2016bkv"
    session.photometry.epoch = 7
    rows = "".join(f"B,{60100 + day},mine,22.{day},0.1,ab,0.5,0.05\n" for day in (0, 4, 8))
    files = {
        "mine.csv": CLEAN + rows + "A1,60100,x,1,2\n",
        "filters.csv": "band,wave,trans\nmine,6000,1\nmine,7000,1",
        "objects.csv": "id,mwebv,type\nA1,0.05,Ia",
    }
    session.editor.upload_files({name: text.encode() for name, text in files.items()})
    session.photometry.object_id, session.photometry.epoch = "B", 1
    session.host.set_tabulated_prior(snsieve.Tabulated([0.3, 0.4, 0.6], [0, 1, 0]))
    session.priors.param.update(young=True, rv=2.4, edited_type="Ibc")
    session.priors.abs_mag, session.threshold, session.survey.preset = -18.5, 0.8, "DES"

    reopened = save_and_reopen(session)
    assert reopened.notice == ""
    assert get_saved_settings(reopened) == get_saved_settings(session)
    assert list(reopened.tables.entries) == list(session.tables.entries)
    pages = [open_pages(each)["Candidate"] for each in (session, reopened)]
    assert pages[0].result.identical(pages[1].result)
    for each in (session, reopened):
        each.photometry.source = "Uploaded: clean.csv"
    assert pages[0].result.identical(pages[1].result)
    assert reopened.photometry.entry.inputs.table.cells["mag"][5] == "faint"


@pytest.mark.parametrize("is_used", [True, False])
def test_workspace_keeps_uploaded_templates(session, is_used):
    spectra = parse_spectra(format_template_text("sn1bc").encode(), "own.dat")
    session.priors.add_template(template := make_template("own.dat", *spectra))
    session.priors.use_library = is_used
    priors = save_and_reopen(session).priors
    assert priors.use_library == is_used
    assert (priors.library["Ia"][0].flux == template.flux).all()


def test_open_workspace_keeps_existing_tables(session):
    other = Session()
    upload_text(other, CLEAN.replace("A1", "B2"), "clean.csv")
    open_workspace(other, create_workspace(session))
    assert other.photometry.candidate.id == "A1"
    other.photometry.source = "Uploaded: clean.csv"
    assert other.photometry.candidate.id == "B2"


def test_open_workspace_restores_released_sample():
    session, expected = Session(), load_expected_values("workspace.snsieve")["session"]
    expected["photometry"]["source"] = "Saved: synthetic.csv"  # format 1 holds no menu label
    open_workspace(session, snsieve.load_workspace(RELEASE_SAMPLES / "workspace.snsieve"))
    for restored in (session, save_and_reopen(session)):
        assert restored.notice == ""
        assert select_keys(describe_session(restored), expected) == expected


def test_open_workspace_restores_format_1():
    workspace = snsieve.load_workspace(SAMPLES / "format-1.snsieve")
    session = Session()
    open_workspace(session, workspace)
    saved, photometry = workspace.settings, session.photometry
    assert (session.notice, session.priors.create_priors()) == ("", workspace.priors)
    assert all(
        getattr(session, key) == saved[key] for key in ["page", "ratio", "threshold", "confidence"]
    )
    assert (photometry.candidate.id, photometry.epoch, photometry.whole) == ("A1", 1, True)
    expected_host = saved["host"] | {"z_range": (0.2, 0.8), "photoz": saved["photoz"]}
    assert {key: getattr(session.host, key) for key in expected_host} == expected_host


def select_restored_settings(session, saved):
    """Return the settings of `session`, less the keys that were added after `saved` was saved."""
    restored = json.loads(get_saved_settings(session))
    catalogue = {key: restored["catalogue"][key] for key in saved["catalogue"]}
    return {key: restored[key] for key in saved} | {"catalogue": catalogue}


def test_open_workspace_restores_format_2():
    workspace, session = snsieve.load_workspace(SAMPLES / "format-2.snsieve"), Session()
    open_workspace(session, workspace)
    assert session.notice == ""
    assert select_restored_settings(session, workspace.settings) == workspace.settings
    assert (session.photometry.candidate.id, session.host.z, session.priors.rv) == ("B2", 0.45, 2.4)
    assert list(session.lesson.uploads) == ["mine.toml"]
    assert session.priors.library["Ia"][0].interpolate_spectrum(0).any()
    page = open_pages(session, HUBBLE_PAGE)[HUBBLE_PAGE]
    assert page.state.result.settings["sample"] == "Yours: distances.csv"
    assert page.state.result.outcome.collect_scalars()["w"] == pytest.approx(-1, abs=0.05)
    assert "Pinned: Real: Pantheon+" in page.headline.text.value


@pytest.mark.parametrize("version", [3, 4])
def test_open_workspace_restores_every_setting(version):
    workspace, session = snsieve.load_workspace(SAMPLES / f"format-{version}.snsieve"), Session()
    open_workspace(session, workspace)
    assert session.notice == ""
    assert select_restored_settings(session, workspace.settings) == workspace.settings


def test_create_workspace_keeps_tables_if_priors_are_invalid(session):
    upload_text(session, CLEAN)
    session.priors.model = "paper"
    expected = session.priors.create_priors()
    session.priors.edited_type = "CC"
    session.priors.share = 0
    reopened = save_and_reopen(session)
    assert reopened.photometry.source == session.photometry.source
    assert reopened.priors.create_priors() == expected
    assert "last valid priors" in reopened.notice


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"colour_map": "jet"}, "colour_map"),
        ({"fitting": {"x2": 1}}, "fitting.x2"),
        ({"table_details": {"t": {"owner": "me"}}}, "table_details.t.owner"),
        (
            {"table_views": {"t": {"objects": {"A": {"host": {"mass": 1}}}}}},
            "table_views.t.objects.A.host.mass",
        ),
    ],
)
def test_open_workspace_reports_unknown_key_and_restores_other_settings(session, changes, expected):
    session.threshold = 0.8
    workspace, reopened = create_workspace(session), Session()
    open_workspace(reopened, replace(workspace, settings=workspace.settings | changes))
    assert f"unknown key {expected!r}" in reopened.notice
    assert (reopened.threshold, reopened.photometry.candidate.id) == (0.8, "A1")


def test_parse_saved_file_rejects_invalid_setting(session):
    workspace = create_workspace(session)
    content = replace(workspace, settings=workspace.settings | {"threshold": 7}).to_bytes()
    with pytest.raises(snsieve.InputError, match="threshold cannot be 7"):
        parse_saved_file(content, "w.snsieve")


@pytest.mark.parametrize(
    "priors",
    [
        snsieve.PAPER,
        snsieve.POPULATION.replace(age=snsieve.Age(2, 9, "explosion"), dust=snsieve.Dust(4.0)),
        snsieve.POPULATION.with_fractions({"Ia": 3, "IIn": 7}).with_type("Ia", abs_mag=-23),
    ],
)
def test_prior_controls_restore_priors_file(session, priors):
    session.priors.load_priors(parse_saved_file(format_priors(priors).encode(), "p.toml"))
    restored = session.priors.create_priors()
    assert convert_priors_to_values(restored) == convert_priors_to_values(priors)
