"""The host mass step, and the 4D bias corrections of dust-based Ia."""

import shutil

import numpy as np
import pytest

import snsieve
from cosmology import compute_distance_differences
from snsieve.cosmology.bias import BiasMap
from snsieve.fit.fitres import convert_to_fitres
from snsieve.io.writers import write_dataset, write_table
from snsieve.workflows import corrections
from support.cosmology import DOVEKIE, load_classified_fits

NO_LENSING = snsieve.Bbc(lensing=0.0)


@pytest.fixture(scope="module")
def dusty_fits():
    options = {"surveys": corrections.DES_SN5YR_SURVEYS, "cuts": corrections.DES_SN5YR_CUTS}
    return corrections.simulate_fits(corrections.DUSTY_SCENARIO, 6, 3, **options)


def test_gamma_follows_injected_step():
    table = load_classified_fits()
    gain = 10 ** (0.4 * 0.08 * (table["host_logmass"] > 10))
    scaled = {name: table[name] * gain for name in ["x0", "x0_err", "cov_x0_x1", "cov_x0_c"]}
    before, after = (snsieve.fit_bbc(t, NO_LENSING) for t in (table, table.assign(**scaled)))
    assert after["gamma"] - before["gamma"] == pytest.approx(0.08, abs=0.001)
    assert 0.004 < after["gamma_err"] < 0.012


@pytest.mark.parametrize("mass", [np.nan, -9, 0, 99, 10.5])
def test_gamma_is_not_fitted_without_masses_on_both_sides(mass):
    table = load_classified_fits()
    result = snsieve.fit_bbc(table.assign(host_logmass=mass), NO_LENSING)
    expected = snsieve.fit_bbc(table.drop(columns="host_logmass"), NO_LENSING)
    assert np.isnan(result["gamma"])
    assert result["beta"] == pytest.approx(expected["beta"].item())


def test_max_chi2_cuts_outlier():
    table = load_classified_fits().query("type == 'Ia'").reset_index(drop=True)
    table.loc[0, ["x0", "x0_err", "cov_x0_x1", "cov_x0_c"]] *= 10
    result = snsieve.fit_bbc(table, NO_LENSING.replace(max_chi2=25), None, None)
    assert np.flatnonzero(result["fate"] == 6).tolist() == [0]


def test_4d_corrections_recover_simulated_parameters(dusty_fits):
    bias, universe = snsieve.prepared_bias("des-sn5yr"), snsieve.Universe(omega_m=(0.311, 0.001))
    result = snsieve.measure(dusty_fits, NO_LENSING, bias, None, universe)
    expected = {"w": -1, "gamma": snsieve.DUSTY_IA.mass_step, "beta": bias.settings["beta"]}
    for name, value in (expected | {"alpha": snsieve.DUSTY_IA.alphas[0]}).items():
        assert result[name] == pytest.approx(value, abs=3 * result[f"{name}_err"].item())
    assert result.attrs["bias_correction"] == "4D"
    assert result["sigma_int"] < 0.025
    # Dust adds a step of its own, which only the corrections tell from the intrinsic one.
    assert snsieve.fit_bbc(dusty_fits, NO_LENSING)["gamma"] > result["gamma"] + 0.015


def test_4d_map_corrects_events_without_masses(dusty_fits):
    bias = snsieve.map_biases(dusty_fits, NO_LENSING)
    result = snsieve.fit_bbc(dusty_fits.drop(columns="host_logmass"), NO_LENSING, bias, None)
    assert result["n_fitted"] > 0.7 * len(dusty_fits)
    assert result["reduced_chi2"] == pytest.approx(1, abs=0.1)


def test_4d_map_is_saved_with_its_subsamples(dusty_fits, tmp_path):
    bias = snsieve.map_biases(dusty_fits, corrections.DES_SN5YR_BBC)
    write_dataset(bias.to_tree(), tmp_path / "bias.nc")
    saved = BiasMap.from_file(tmp_path / "bias.nc")
    assert saved.settings == bias.settings
    assert sorted(saved.cells) == [10, 64, 150, 10_010]
    expected = snsieve.fit_bbc(dusty_fits, NO_LENSING, bias, None)
    assert snsieve.fit_bbc(dusty_fits, NO_LENSING, saved, None)["mu"].equals(expected["mu"])


@pytest.fixture(scope="module")
def real_fits(data_directory):
    return snsieve.read_fit_table(data_directory / DOVEKIE, probability=["PROB_SNNV19"]).fits


@pytest.fixture(scope="module")
def real_result(real_fits):
    bias, bbc = snsieve.prepared_bias("des-sn5yr"), snsieve.Bbc(redshifts=(0.025, 1.2))
    contaminants = corrections.load_default_contaminants(name="des-sn5yr")
    return snsieve.measure(real_fits, bbc, bias, contaminants, snsieve.Universe("lcdm"))


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [
        ("alpha", 0.169, 0.012),
        pytest.param("beta", 3.14, 0.12, marks=pytest.mark.xfail(strict=True, reason="it is 2.97")),
        ("gamma", 0.033, 0.02),
        ("omega_m", 0.349, 0.015),
    ],
)
def test_des_sn5yr_parameters_match_published(real_result, name, expected, tolerance):
    assert real_result[name] == pytest.approx(expected, abs=tolerance)


def test_des_sn5yr_result_does_not_regress(real_result, real_fits):
    assert real_result.attrs["warnings"] == ""
    assert real_result["beta"] > 2.95
    assert compute_distance_differences(real_result, real_fits).abs().max() < 0.023


@pytest.mark.xfail(strict=True, reason="one of the ten bins differs by 0.022 mag")
def test_des_sn5yr_distances_match_published(real_result, real_fits):
    assert compute_distance_differences(real_result, real_fits).abs().max() < 0.02


def test_des_sn5yr_input_file_is_accepted(data_directory, dusty_fits, tmp_path):
    text = (data_directory / "cosmology/des5yr_bbc/BBC_des5yr.input").read_text()
    text += "\ndatafile=data.csv\nsimfile_biascor=bias.FITRES\nsimfile_ccprior=H11"
    text += "\nvarname_pIa=PROB_SNNV19\ncid_reject_file=reject.txt\n"
    (tmp_path / "bbc.input").write_text(text)
    (tmp_path / "reject.txt").write_text("# A comment\n2004ef 2007nq\n")
    shutil.copy(data_directory / DOVEKIE, tmp_path / "data.csv")
    simulation = dusty_fits.assign(id=dusty_fits.index.astype(str), idsurvey=dusty_fits["idsurvey"])
    write_table(convert_to_fitres(simulation), tmp_path / "bias.FITRES")
    run = snsieve.read_salt2mu(tmp_path / "bbc.input")
    rejected = run.table.set_aside.query("reason.str.contains('reject.txt')")
    assert rejected["id"].tolist() == ["2004ef", "2007nq"]
    assert (run.bias.method, len(run.bias.cells), run.bias.settings["beta"]) == ("4D", 7, 2.87)
    bbc = run.bbc.replace(allow_bias_mismatch=True)
    result = snsieve.fit_bbc(run.table.fits, bbc, run.bias, run.contaminants)
    assert result["sigma_int"] == 0
    assert result["gamma"] == pytest.approx(0.04, abs=0.03)
    widths = np.diff(bbc.edges) / (1 + (bbc.edges[1:] + bbc.edges[:-1]) / 2) ** 3
    assert widths == pytest.approx(widths[0], rel=0.02)
