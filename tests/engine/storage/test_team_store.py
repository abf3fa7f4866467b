"""The team store, `snsieve ingest` and `snsieve export`."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import snsieve
from snsieve.storage.team.store import Settings
from snsieve.workflows.team import reclassify_candidates
from support.saved_samples import SAMPLES
from support.team import create_store, simulate_night


@pytest.fixture
def store(tmp_path):
    return create_store(tmp_path / "team.sqlite")


def test_saved_candidate_has_the_result_of_its_file(store):
    expected = snsieve.classify_catalogue(
        snsieve.read_photometry(simulate_night(-6)), classifier="neural"
    )
    record = store.read_candidate("SN")
    assert record.values["p_ia"] == pytest.approx(expected["p_ia"][0])
    assert (record.values["status"], record.values["z"], record.values["ra"]) == ("new", 0.3, 150)
    assert record.results[["author", "classifier"]].to_numpy().tolist() == [["first", "neural"]]


def test_ingest_adds_each_point_once_and_reclassifies_only_what_changed(store, run_command, capsys):
    night = simulate_night(0).query("id == 'SN'")
    # The same exposures, with their times rounded otherwise.
    pd.concat([night.assign(mjd=night["mjd"] + 3e-5), night.assign(id="stranger")]).to_csv(
        "night.csv", index=False
    )
    for _ in range(2):
        assert not run_command("ingest night.csv --store team.sqlite")
    assert "4 new points, 20 repeated; 0 objects added, 1 unknown" in capsys.readouterr().err
    tables = store.read_tables()
    assert tables["photometry"]["id"].value_counts().to_dict() == {"SN": 24, "other": 20}
    assert tables["results"]["id"].value_counts().to_dict() == {"SN": 2, "other": 1}


def test_ingest_continues_past_a_bad_file(store, run_command, write_file):
    write_file("not,a\ntable,at all\n", "bad.csv")
    simulate_night(0).assign(id=lambda t: t["id"] + "2").to_csv("night.csv", index=False)
    message = run_command("ingest bad.csv night.csv --add --model neural --store team.sqlite")
    assert "1 of 2 files were not ingested; bad.csv" in message
    assert store.list_candidates()[1] == 4
    assert "--add creates it" in run_command("ingest night.csv --store absent.sqlite")


def test_new_type_is_news(store):
    store.add_results(
        pd.DataFrame({"id": ["SN"], "input_revision": 2, "status": "ok", "type": "TDE"}),
        "first",
        Settings("neural", "{}"),
    )
    rows, _ = store.list_candidates(is_recent=True)
    assert rows.set_index("id")["news"].to_dict() == {"SN": "was Ia", "other": "new"}


def test_late_result_never_replaces_a_newer_one(store):
    stale = pd.DataFrame({"id": ["SN"], "input_revision": 1, "status": "ok", "type": "TDE"})
    assert store.add_results(stale, "first", Settings("neural", "{}")) == 0
    assert store.read_candidate("SN").values["type"] == "Ia"


def test_new_redshift_makes_the_result_stale(store):
    store.edit_candidate("SN", {"z": 0.05}, "second")
    assert reclassify_candidates(store, "second").classified_count == 1
    assert store.read_candidate("SN").values["z_post"] == pytest.approx(0.05)


def test_simultaneous_writers_lose_nothing(store):
    def write_notes(author):
        for index in range(15):
            snsieve.TeamStore(store.path).add_note("SN", f"note {index}", author)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write_notes, ["first", "second"]))
    assert store.read_candidate("SN").notes["author"].value_counts().tolist() == [15, 15]


def test_edit_of_a_value_that_someone_has_changed_is_refused(store):
    seen = store.read_candidate("SN").values
    store.edit_candidate("SN", {"status": "watch"}, "first", seen)
    store.edit_candidate("SN", {"spectroscopic_type": "Ia-91T"}, "second", seen)
    with pytest.raises(snsieve.InputError, match="someone has just set status to 'watch'"):
        store.edit_candidate("SN", {"z": 0.4, "status": "rejected"}, "second", seen)
    record = store.read_candidate("SN")
    assert [record.values[k] for k in ["status", "spectroscopic_type", "z"]] == [
        "watch",
        "Ia-91T",
        0.3,
    ]
    assert record.edits["author"].tolist() == ["second", "first"]


def test_kill_during_writes_loses_nothing_that_was_acknowledged(store):
    program = (
        "import itertools, sys, snsieve\n"
        "for index in itertools.count():\n"
        "    snsieve.TeamStore(sys.argv[1]).add_note('SN', f'{index} ' + 9000 * 'x', 'first')\n"
        "    print(index, flush=True)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, store.path], stdout=subprocess.PIPE
    ) as writer:
        acknowledged = [int(writer.stdout.readline()) for _ in range(20)]
        writer.kill()
        acknowledged += map(int, writer.stdout.read().split())
    stored = store.read_candidate("SN").notes["text"].str.split().str[0].astype(int)
    assert set(acknowledged) <= set(stored)
    with closing(sqlite3.connect(store.path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA journal_mode").fetchall() == [("wal",)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(dec=3.0), "the team's 'SN' is 3,600 arcseconds away"),
        (lambda t: t.query("id == 'SN'").drop(columns="id"), "needs a name to be shared"),
    ],
)
def test_namesake_is_not_merged(store, change, message):
    with pytest.raises(snsieve.InputError, match=message):
        snsieve.save_candidates(store, snsieve.read_photometry(change(simulate_night(0))), "first")
    assert len(store.read_tables()["photometry"]) == 40


def test_own_bands_and_photoz_come_back(tmp_path):
    store, curve = snsieve.TeamStore(tmp_path / "new.sqlite"), np.array([[5e3, 6e3], [1, 1]])
    photoz = {"SN": np.array([[0.2, 0.3, 0.4], [0, 1, 0]])}
    table = simulate_night(0).replace({"band": {"desg": "own"}})
    photometry = snsieve.read_photometry(table, filters={"own": curve}, photoz=photoz)
    snsieve.save_candidates(store, photometry, "first", classifier="neural")
    stored = store.read_inputs(["SN"]).read()
    np.testing.assert_array_equal(stored.filters["own"], curve)
    np.testing.assert_array_equal(stored.photoz["SN"], photoz["SN"])
    assert store.read_tables()["filters"].to_numpy().tolist() == [["own", 5e3, 1], ["own", 6e3, 1]]
    with pytest.raises(snsieve.InputError, match="another curve called 'own'"):
        snsieve.save_candidates(
            store, snsieve.read_photometry(table, filters={"own": 2 * curve}), "first"
        )


def test_export_keeps_text_as_text(store, run_command):
    store.add_note("SN", "=1+1'); DROP TABLE notes; --", "first")
    store.edit_candidate("SN", {"z": 0.31, "spectroscopic_type": "=A1"}, "first")
    assert not run_command("export --store team.sqlite -o tables")
    assert pd.read_csv("tables/notes.csv")["text"].tolist() == ["'=1+1'); DROP TABLE notes; --"]
    assert pd.read_csv("tables/edits.csv")["new_value"].tolist() == ["0.31", "'=A1"]
    assert len(snsieve.read_photometry("tables/photometry.csv").points) == 40


def test_reading_creates_no_file_and_refuses_another(tmp_path, write_file):
    assert snsieve.TeamStore(tmp_path / "absent.sqlite").list_candidates()[1] == 0
    assert not list(tmp_path.iterdir())
    with pytest.raises(snsieve.InputError, match="file is not a database"):
        snsieve.TeamStore(write_file(200 * "text")).get_revision()


@pytest.mark.parametrize(
    ("pragma", "message"),
    [("user_version = 99", "needs a later snsieve"), ("application_id = 1", "another program's")],
)
def test_unknown_schema_is_refused(store, pragma, message):
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute(f"PRAGMA {pragma}")
    with pytest.raises(snsieve.InputError, match=message):
        store.add_note("SN", "a note", "first")


def test_sample_of_schema_1_opens_whole(tmp_path):
    store = snsieve.TeamStore(shutil.copy(SAMPLES / "team-schema-1.sqlite", tmp_path))
    record = store.read_candidate("SN")
    assert (record.values["status"], record.values["spectroscopic_type"]) == ("confirmed", "Ia")
    assert record.notes[["author", "text"]].to_numpy().tolist() == [["second", "Si II at 6355 Å"]]
    assert (len(record.results), len(record.edits)) == (1, 2)
    snsieve.save_candidates(store, snsieve.read_photometry(simulate_night(0)), "first")
    assert store.read_candidate("SN").results["n_points"].tolist() == [24, 20]
