"""The options of the cosmology command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snsieve
from snsieve.io.writers import write_table
from support.cosmology import load_classified_fits, run_cosmology


@pytest.fixture(scope="module")
def sample():
    return snsieve.draw_sample()


@pytest.fixture
def table():
    return load_classified_fits()


def test_blinding_shifts_w_and_variant_recovers_shift(run_command, table):
    write_table(table, Path("fits.csv"))
    arguments = "fits.csv --biascor built-in --contaminants built-in --omega-m-prior 0.311 0.01"
    unblinded, blind = (
        run_cosmology(run_command, arguments),
        run_cosmology(run_command, f"{arguments} --blind secret -o blind.M0DIF"),
    )
    assert 0.01 < abs(blind["w"] - unblinded["w"]) < 0.35
    assert blind["alpha"] == unblinded["alpha"]
    assert "blinded" in blind["warnings"]
    assert run_cosmology(run_command, "blind.M0DIF --omega-m-prior 0.311 0.01")[
        "w"
    ] == pytest.approx(blind["w"])
    # A systematic that looks just like a change of w adds that change to its error.
    wider = run_cosmology(run_command, f"{arguments} --variant blind.M0DIF")
    assert wider["w_err_syst"] == pytest.approx(abs(blind["w"] - unblinded["w"]), rel=0.15)


@pytest.mark.slow
def test_csv_and_fitres_fits_give_same_w(run_command):
    assert not run_command("simulate baseline --seed 3 -o s")
    results, arguments = (
        [],
        "--photometry s --biascor built-in --contaminants built-in --omega-m-prior 0.311 0.01",
    )
    for name in ["fits.csv", "fits.FITRES"]:
        assert not run_command(f"fit s -o {name}")
        results.append(run_cosmology(run_command, f"{name} {arguments} --classifier base"))
    assert results[0]["w"] == pytest.approx(results[1]["w"], abs=1e-4)
    assert results[0]["w"] == pytest.approx(-1, abs=0.12)
    assert results[0]["n_set_aside"] > 5000 > results[0]["n_fitted"] > 1800
    pd.read_csv("fits.csv").query("passes_cuts").to_csv("passed.csv", index=False)
    assert "every event is taken for a Ia" in run_cosmology(run_command, "passed.csv")["notes"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give a table of fits"),
        ("des-sn5yr --chauvenet", "--chauvenet does not go with published"),
        ("des-sn5yr --omega-m-prior 0.3 0", "positive σ"),
        ("des-sn5yr --covariance table.csv", "not a covariance"),
        ("table.csv", "no column x0"),
        ("summed.csv", "row 4: 80.6 is no distance modulus"),
        ("--from-salt2mu mass.input", "not supported: u6=1; opt_photoz=1"),
        ("--from-salt2mu mass.input --bins 5", "--bins does not go with a SALT2mu"),
    ],
)
def test_invalid_request_names_its_cause(run_command, write_file, arguments, cause):
    write_file("CID,zHD,x1\na,0.1,1\n")
    write_file("id,z,mu,muerr\na,0.1,38.3,0.1\nb,0.5,42.3,0.1\nboth,0.6,80.6,0.2", "summed.csv")
    write_file(
        "datafile=x\nzmin=0.1\nzmax=1\nnzbin=5\nprefix=a\nu3=0\nu6=1 # a slope\nopt_photoz=1\n",
        "mass.input",
    )
    assert cause in run_command(f"cosmology {arguments} -o out.json")
    assert not Path("out.json").exists()


@pytest.mark.slow
def test_template_p_ia_is_independent_of_worker_count(run_command, write_file, sample, monkeypatch):
    monkeypatch.setattr("snsieve.classify.likelihood_cache.BATCHES_PER_WORKER", 1)
    rows = np.flatnonzero(snsieve.Cuts().compute_mask(sample.table))[::30]
    fits, curves = sample.table.iloc[rows], sample.curves.select_objects(rows)
    write_file(fits.drop(columns=["p_ia", "spectroscopic"]).to_csv(index=False), "fits.csv")
    (
        write_file(curves.points().to_csv(index=False)),
        write_file(curves.objects.to_csv(index=False), "o.csv"),
    )
    arguments = (
        "cosmology fits.csv --photometry table.csv --objects o.csv --bins 8 --contaminants none"
    )
    p_ia = {}
    for options in ["--workers 1", "--workers 2", "--classifier base"]:
        assert not run_command(f"{arguments} {options} -o out.nc")
        p_ia[options] = xr.load_dataset("out.nc")["p_ia"].values
    assert np.array_equal(p_ia["--workers 1"], p_ia["--workers 2"])
    assert p_ia["--workers 1"] == pytest.approx(
        sample.classify_events("templates", sample.table.index.isin(rows)).p_ia, abs=0.02
    )
    assert p_ia["--classifier base"] == pytest.approx(
        sample.classify_events("base").p_ia[rows], abs=1e-3
    )
