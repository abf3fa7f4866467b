"""The SALT fitter, against sncosmo, published fits and simulated truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import snsieve
from salt_reference import compare_with_sncosmo, compute_differences, read_real_curves
from snsieve.data.light_curves import LightCurveBatch
from snsieve.fit.fitres import convert_to_fitres
from snsieve.fit.least_squares import STATUSES
from snsieve.workflows.fits import fit_candidate
from support.inputs import CLEAN


@pytest.fixture(scope="module")
def simulated():
    return snsieve.simulate_light_curves("ia-only", seed=3)


@pytest.mark.parametrize(("name", "salt"), [("des3yr_ia", "salt3"), ("snls_ia", "salt2")])
def test_fit_curves_matches_sncosmo(data_directory, name, salt):
    curves = read_real_curves(data_directory / "real" / name).select_objects(np.arange(30))
    matched = compare_with_sncosmo(curves, salt)
    median_differences = compute_differences(matched).median()
    assert len(matched) > 20
    assert (median_differences[["mb", "x1", "c", "chi2"]] < [0.002, 0.01, 0.001, 0.3]).all()
    assert (median_differences.filter(like="_err") < 0.03).all()


def test_fit_command_reproduces_the_published_snls_fits(data_directory, run_command):
    directory = data_directory / "real/snls_ia"
    tables = f"--objects {directory}/objects.csv --filters {directory}/filters.csv.gz"
    assert not run_command(
        f"fit {directory}/photometry.csv.gz {tables} --salt salt2 -o snls.FITRES"
    )
    fits = convert_to_fitres(snsieve.read_fit_table("snls.FITRES").fits).set_index("CID")
    published = pd.read_csv(directory / "objects.csv", index_col="id")
    matched = fits.join(published).dropna(subset="pub_x0")
    assert len(matched) > 140
    assert (matched["x0"] / matched["pub_x0"]).median() == pytest.approx(1, abs=0.01)
    assert (matched["mB"] - matched["pub_mB"]).abs().median() < 0.01
    assert (matched["x1"] - matched["pub_x1"]).abs().median() < 0.1
    assert set(matched["IDSURVEY"]) == {4}


def test_fit_sample_pulls_have_unit_width(simulated):
    fits = snsieve.fit_sample(simulated)
    fits = fits[fits["passes_cuts"]]
    fits["sim_x0"] *= 10 ** (-0.4 * fits["sim_grey"])
    for name in ["t0", "x0", "x1", "c"]:
        pulls = (fits[name] - fits[f"sim_{name}"]) / fits[f"{name}_err"]
        assert pulls.std() == pytest.approx(1, abs=0.06), name
        assert abs(pulls.mean()) < 0.12, name
    assert fits["fitprob"].mean() == pytest.approx(0.5, abs=0.03)


def test_fit_is_invariant_to_zero_point_time_origin_and_row_order(simulated):
    curves = simulated.select_objects(np.arange(60))
    points = curves.points().sample(frac=1, random_state=0)
    points[["flux", "fluxerr"]] *= 1e-3
    points = points.assign(zp=20.0, mjd=points["mjd"] - 30_000)
    table = snsieve.read_photometry(points, objects=curves.objects[["id", "z", "mwebv"]])
    original, transformed = snsieve.fit_sample(curves), snsieve.fit_catalogue(table)
    passes_cuts = original["passes_cuts"]
    assert transformed["passes_cuts"].equals(passes_cuts)
    assert (original["x1"] - transformed["x1"])[passes_cuts].abs().max() < 0.02
    time_shifts = (original["t0"] - transformed["t0"])[passes_cuts]
    np.testing.assert_allclose(time_shifts, 30_000, rtol=0, atol=0.02)


CORRUPTIONS = {
    "noise": lambda curves, rng: {"flux": curves.fluxerr * rng.normal(size=curves.flux.size)},
    "negative flux": lambda curves, rng: {"flux": -np.abs(curves.flux)},
    "zero flux": lambda curves, rng: {"flux": np.zeros(curves.flux.size)},
    "constant flux": lambda curves, rng: {"flux": np.full(curves.flux.size, 1e4)},
    "outliers": lambda curves, rng: {
        "flux": curves.fluxerr * rng.standard_cauchy(curves.flux.size) ** 3
    },
    "extreme errors": lambda curves, rng: {
        "fluxerr": 10 ** rng.uniform(-6, 8, curves.flux.size),
        "flux": rng.permutation(curves.flux),
    },
    "one epoch": lambda curves, rng: {"mjd": np.full(curves.flux.size, 6e4)},
    "distant epochs": lambda curves, rng: {"mjd": np.arange(curves.flux.size) * 1e5},
    "one band": lambda curves, rng: {"band": np.ones(curves.flux.size, np.int16)},
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_fit_sample_gives_a_status_to_corrupt_light_curves(simulated, corruption):
    curves = simulated.select_objects(np.arange(300))
    changes = CORRUPTIONS[corruption](curves, np.random.default_rng(0))
    fits = snsieve.fit_sample(replace(curves, **changes))
    is_ok = fits["status"] == "ok"
    assert fits["status"].isin(STATUSES).all()
    assert np.isfinite(fits.loc[is_ok, ["t0", "x0", "x1", "c", "x1_err", "fitprob"]]).all(axis=None)
    assert fits.loc[~is_ok, "x1"].isna().all()
    assert fits["passes_cuts"].mean() < 0.02


def test_fit_command_writes_a_row_for_every_object(run_command, write_file, simulated):
    curves = simulated.select_objects(
        np.flatnonzero(snsieve.fit_sample(simulated)["passes_cuts"])[:3]
    )
    curves.points().to_csv("points.csv", index=False)
    a, b, c = curves.objects["id"]
    write_file(
        f"id,z,zerr\n{a},{curves.objects['z'][0]},0.1\n{b},,\n{c},oops,\nghost,0.3,\n", "o.csv"
    )
    assert not run_command("fit points.csv --objects o.csv -o fits.csv")
    fits = pd.read_csv("fits.csv")
    assert " ".join(fits.columns[:10]) == "id t0 x0 x1 c x1_err c_err fitprob passes_cuts status"
    assert fits["status"].tolist() == [
        "ok",
        "ok",
        "o.csv, row 4: z 'oops' is not a number",
        "no usable photometry",
    ]
    assert not run_command("fit points.csv --objects o.csv --fixed-redshift -o fits.csv")
    fits = pd.read_csv("fits.csv")
    assert fits["status"][1] == "a SALT fit needs a redshift"
    assert "held fixed" in fits["notes"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "no object could be fitted: fewer than 5 points"),
        ("--salt salt9", "unknown SALT model"),
        ("--cuts colour=1", "no cut called 'colour'"),
        ("--phases -30 40", "phases must increase within -20 to 50 for salt3, got -30 40"),
    ],
)
def test_fit_command_names_the_cause_of_a_failure(
    run_command, write_file, tmp_path, options, message
):
    write_file(CLEAN)
    assert message in run_command(f"fit table.csv {options} -o out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_cuts_account_for_every_light_curve(simulated):
    fits, cuts = snsieve.fit_sample(simulated), snsieve.Cuts(max_c=0.15)
    table = cuts.removed(fits, fits["survey"])
    assert table.iloc[1:].sum().equals(table.loc["light curves"])
    assert table.loc["left"].sum() == (fits["passes_cuts"] & (fits["c"] < 0.15)).sum()


def test_fit_candidate_matches_fit_sample():
    table = snsieve.read_example("03D1au")
    fit = fit_candidate(snsieve.pick_candidate(table), 0.5043)
    row = snsieve.fit_sample(LightCurveBatch.from_photometry(table)).iloc[0]
    assert fit.row[["x1", "c"]].tolist() == pytest.approx(row[["x1", "c"]].tolist(), abs=1e-3)
    assert fit.cuts.all()
    assert fit.points["pull"][fit.points["used"]].std() == pytest.approx(0.8, abs=0.3)
    assert abs(fit.compute_hubble_residual(snsieve.Cosmology())) < 0.25
