"""`neural` and `combined`, on light curves that the network's own simulator did not make."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import snsieve
from snsieve import POPULATION
from snsieve.classify.any_band.network import BUILT_IN_PATH, load_any_band_network
from snsieve.classify.template_classifier import get_probability_column
from snsieve.data.bandpass import Bandpass
from support.any_band import DAYS, PEAK_MJD, classify_points, simulate_points
from support.classes import register_lfbot  # noqa: F401
from support.inputs import CASES, CLEAN

P_COLUMNS = [get_probability_column(name) for name in POPULATION.type_names]
OWN_BANDS = [Bandpass(f"own{w}", [0.94 * w, 1.06 * w], [1, 1]) for w in (4300, 5900, 8200)]


@pytest.fixture(scope="module")
def ia():
    return simulate_points()


def test_network_is_small_and_has_every_built_in_type():
    assert BUILT_IN_PATH.stat().st_size < 3e6
    assert list(load_any_band_network().classes) == POPULATION.type_names


@pytest.mark.parametrize(
    ("bands", "z"),
    [
        (["ztfg", "ztfr"], 0.05),
        ([f"lsst{letter}" for letter in "ugrizy"], 0.5),
        (["f106", "f129", "f158"], 1.4),
        (OWN_BANDS, 0.2),
    ],
)
@pytest.mark.parametrize(("template", "abs_mag"), [("hsiao", -19.3), ("sn2p", -17.0)])
def test_neural_tells_ia_from_type_ii_in_any_bands(bands, z, template, abs_mag):
    filters = {band.name: np.array([band.wave, band.trans]) for band in OWN_BANDS}
    table = simulate_points(template, abs_mag, z, bands, DAYS * (1 + z))
    row = classify_points(table, filters=filters)
    assert row[P_COLUMNS].sum() == pytest.approx(1)
    assert row["p_ia"] > 0.9 if template == "hsiao" else row["p_iip"] + row["p_iil"] > 0.7


@pytest.mark.parametrize("prior", [{"z": np.nan, "zerr": np.nan}, {"z": 0.38, "zerr": 0.1}])
def test_neural_estimates_redshift_and_phase(ia, prior):
    row = classify_points(ia.assign(**prior))
    assert row["z_low"] < row["z_post"] < row["z_high"] < row["z_low"] + 0.15
    assert row["z_post"] == pytest.approx(0.3, abs=0.05)
    assert row["phase_low"] < row["phase"] < row["phase_high"]
    assert row["phase"] == pytest.approx(DAYS[-1] / 1.3, abs=4)


def test_neural_keeps_a_spectroscopic_redshift(ia):
    row = classify_points(ia.assign(zerr=0.001))
    assert row[["z_low", "z_post", "z_high"]].tolist() == pytest.approx([0.299, 0.3, 0.301], 1e-4)


def test_neural_classifies_two_points(ia):
    assert classify_points(ia[ia["mjd"] == PEAK_MJD][:2])["status"] == "ok"


def test_fractions_change_the_odds_by_their_ratio(clean_photometry):
    p_ia = [
        snsieve.classify_catalogue(clean_photometry, priors, classifier="neural")["p_ia"][0]
        for priors in (POPULATION.replace(ia_fraction=0.5), POPULATION.replace(ia_fraction=0.1))
    ]
    assert -np.diff(logit(p_ia)) == pytest.approx(np.log(9))


@pytest.mark.parametrize("classifier", ["neural", "combined"])
def test_type_with_no_share_gets_no_probability(ia, classifier):
    row = classify_points(ia, POPULATION.with_fractions({"Ibc": 1, "II-P": 1}), classifier)
    assert row["p_ia"] < 1e-100
    assert row["p_ibc"] + row["p_iip"] == pytest.approx(1)


def test_blind_result_ignores_brightness(ia):
    early = ia[ia["mjd"].between(PEAK_MJD - 7, PEAK_MJD)]
    faint = early.assign(zp=29.5)
    blind = POPULATION.replace(blind=True)
    expected = classify_points(early, blind)["p_ia"]
    assert classify_points(faint, blind)["p_ia"] == pytest.approx(expected, abs=1e-4)
    assert classify_points(faint)["p_ia"] < classify_points(early)["p_ia"] - 0.3


def test_result_is_independent_of_the_batch_and_of_galactic_dust(ia):
    early = ia[ia["mjd"] <= PEAK_MJD - 6]
    depths = early["band"].map({"desg": 3.7, "desr": 2.5, "desi": 1.84, "desz": 1.41})
    dusty = early.assign(id="dusty", mwebv=0.3, zp=27.5 + 0.3 * depths)
    photometry = snsieve.read_photometry(pd.concat([early, ia.assign(id="whole"), dusty]))
    table = snsieve.classify_catalogue(photometry, classifier="neural").set_index("id")
    assert table["p_ia"]["SN"] == pytest.approx(classify_points(early)["p_ia"], abs=1e-5)
    assert logit(table["p_ia"]["dusty"]) == pytest.approx(logit(table["p_ia"]["SN"]), abs=0.3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t[t["mjd"] == PEAK_MJD][:1], "needs 2 points"),
        (lambda t: t.assign(flux=0.0), "needs a detection"),
        (lambda t: t.assign(zp=8.9), "magnitudes from 7 to 31"),
        (lambda t: t.assign(mwebv=2.5), "Galactic E(B−V) below"),
        (lambda t: t.assign(zp=18.5), "recognises no class"),
        (lambda t: t.assign(mjd=2 * PEAK_MJD - t["mjd"]), "recognises no class"),
        (lambda t: t.assign(zp=t["zp"] + 5 * (t["band"] == "desr")), "recognises no class"),
    ],
)
def test_input_far_from_the_training_gets_a_status(ia, change, cause):
    row = classify_points(change(ia))
    assert cause in row["status"]
    assert row[["p_ia", "type", "z_post", "phase"]].isna().all()


@pytest.mark.parametrize("classifier", ["neural", "combined"])
@pytest.mark.parametrize("name", ["noise", "constant", "periodic", "one_night_flash"])
def test_source_that_is_no_transient_is_no_supernova(name, classifier):
    row = classify_points(CASES / f"{name}.csv", classifier=classifier)
    assert row["status"] != "ok" or row["impostor"]


def test_unsupported_band_is_left_out_and_named(ia):
    filters = {"mid-infrared": np.array([[7e4, 9e4], [1, 1]])}
    row = classify_points(pd.concat([ia, ia[:2].assign(band="mid-infrared")]), filters=filters)
    assert "mid-infrared left out" in row["notes"]
    assert row["p_ia"] == pytest.approx(classify_points(ia)["p_ia"])


def test_added_class_is_named_and_left_to_the_templates(clean_photometry, lfbot):
    priors = POPULATION.with_class("LFBOT")
    neural, combined, templates = (
        snsieve.classify_catalogue(clean_photometry, priors, classifier=name).iloc[0]
        for name in ["neural", "combined", "templates"]
    )
    assert "the network has no type LFBOT" in neural["notes"]
    assert "templates only: the network has no type LFBOT" in combined["notes"]
    assert combined["p_lfbot"] == templates["p_lfbot"]


def test_combined_reports_both_components_and_falls_back(write_file):
    text = CLEAN + "one,60100,desr,22,0.05,ab,0.5,0.05\nempty,60000,desr,bright,0.1,ab,0.5,0.1\n"
    photometry = snsieve.read_photometry(write_file(text))
    neural, combined, templates = (
        snsieve.classify_catalogue(photometry, classifier=name)
        for name in ["neural", "combined", "templates"]
    )
    np.testing.assert_allclose(combined["p_ia_neural"], neural["p_ia"])
    np.testing.assert_allclose(combined["p_ia_templates"], templates["p_ia"])
    assert combined["chi2"][0] == templates["chi2"][0]
    assert combined["p_ia"][1] == templates["p_ia"][1]
    assert "templates only: the network needs 2 points" in combined["notes"][1]
    assert combined["status"][2].startswith("no usable photometry")


@pytest.mark.parametrize("classifier", ["neural", "combined"])
def test_cosmology_sample_is_classified_and_follows_the_share_of_ia(classifier):
    sample = snsieve.draw_sample()
    is_selected = snsieve.Cuts().compute_mask(sample.table) & ~sample.table["spectroscopic"].values
    is_ia = sample.is_ia[is_selected]
    p_ia, fewer = (
        sample.classify_events(classifier, is_selected, POPULATION.replace(ia_fraction=share)).p_ia
        for share in (0.4, 0.1)
    )
    assert (p_ia[is_ia] > 0.5).mean() > 0.95
    assert (p_ia[~is_ia] < 0.5).mean() > 0.7
    assert np.nansum(fewer) < np.nansum(p_ia)


def test_command_takes_fractions_and_refuses_template_options(write_file, run_command):
    write_file(CLEAN, "clean.csv")
    assert not run_command("classify clean.csv --model neural --fractions rates --hosts -o out.csv")
    assert {"phase", "p_tde", "z_low"} <= set(pd.read_csv("out.csv", comment="#").dropna(axis=1))
    assert "takes no --templates" in run_command(
        "classify clean.csv --model neural --young -o o.csv"
    )


def test_inference_imports_no_pytorch_and_compiles_nothing():
    program = (
        "import sys, snsieve\n"
        "snsieve.classify_catalogue(snsieve.read_example('03D1au'), classifier='neural')\n"
        "sys.exit('torch' in sys.modules or 'numba.cpython.numbers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
