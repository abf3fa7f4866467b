"""The evidence of a light curve, on adaptive grids."""

import numpy as np
import pandas as pd
import pytest

import snsieve
from snsieve import POPULATION
from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.classify.preprocess import prepare_observations
from snsieve.workflows.candidate import analyse_candidate
from snsieve.workflows.forecasts import predict_light_curves
from support.bayesian import PEAK_MJD, REDSHIFT, analyse_table, read_candidate, simulate_light_curve
from support.slow_reference import compute_reference_ln_evidence


def test_evidence_matches_slow_integration():
    table = simulate_light_curve("Ia", [-8, 3, 20], noise=25, bands=("desr", "desi"))
    candidate = read_candidate(table)
    priors = POPULATION.replace(types=(POPULATION["Ia"], POPULATION["Ibc"]))
    expected = compute_reference_ln_evidence(
        candidate, priors, [REDSHIFT], [1], age_step=1, av_count=13
    )
    actual = analyse_candidate(candidate, priors, precise=True).evidence.ln_evidence[:, 0]
    np.testing.assert_allclose(actual, expected, atol=0.03)


@pytest.mark.parametrize("type_name", ["Ia", "91bg", "II-P", "IIn", "Ibc"])
def test_posterior_recovers_the_type_and_the_age_at_the_last_epoch(type_name):
    result = analyse_table(simulate_light_curve(type_name, range(-30, 71, 5), noise=2)).result
    assert result.likeliest_type == type_name
    age = (result["posterior_age"] @ result["age"]) / result["posterior_age"].sum()
    assert float(age) == pytest.approx(70 / (1 + REDSHIFT), abs=4)


@pytest.mark.parametrize("sigma", [0, pytest.param(0.05, marks=pytest.mark.slow)])
def test_p_ia_is_stable_when_every_step_is_halved(sigma):
    for seed, type_name in enumerate(["Ia", "Ibc", "II-L", "Iax"]):
        table = simulate_light_curve(type_name, [-10, -2, 6, 14, 22], noise=40, seed=seed)
        candidate = read_candidate(table, redshift=snsieve.Gaussian(REDSHIFT, sigma))
        coarse, fine = (
            integrate_adaptively(
                prepare_observations(candidate, POPULATION, scale).data, POPULATION, scale
            )
            for scale in (1, 0.5)
        )
        assert coarse.p_ia[0] == pytest.approx(fine.p_ia[0], abs=0.01)


def test_likelihood_does_not_treat_close_epochs_as_independent():
    def compute_ln_evidence_loss(cadence_days):
        table = simulate_light_curve("Ia", range(-10, 40, cadence_days), noise=5)
        excess = 0.15 * np.exp(-(((table["mjd"] - PEAK_MJD - 15) / 15) ** 2))
        perturbed = table.assign(flux=table["flux"] * (1 + excess * (table["band"] == "desr")))
        before, after = (analyse_table(t).result["ln_evidence"] for t in (table, perturbed))
        return (before - after).sel(type="Ia")

    assert 0 < compute_ln_evidence_loss(1) < 2.5 * compute_ln_evidence_loss(5)


def test_age_posterior_is_constrained_by_an_earlier_limit():
    detections = simulate_light_curve("Ia", [-15], noise=8)
    limits = detections.assign(mjd=PEAK_MJD - 24, flux=0, fluxerr=2)

    def compute_p_after_peak(table):
        return float(analyse_table(table).result["posterior_age"].sel(age=slice(0, None)).sum())

    with_limits = pd.concat([limits, detections])
    assert compute_p_after_peak(with_limits) < compute_p_after_peak(detections) / 3


def test_result_is_finite_for_random_light_curves():
    rng = np.random.default_rng(2)
    for _ in range(25):
        table = simulate_light_curve("Ia", rng.uniform(-300, 300, rng.integers(2, 30)))
        scale = 10 ** rng.uniform(-1, 4)
        flux = scale * rng.standard_cauchy(len(table)).clip(-50, 50)
        table["flux"] = flux * rng.choice([0, 1, 1])
        priors = POPULATION.replace(age=snsieve.YOUNG) if rng.random() < 0.3 else POPULATION
        redshift = snsieve.Gaussian(REDSHIFT, rng.choice([0, 0.01]))
        analysis = analyse_table(table, priors, redshift=redshift)
        for name in ["p_type", "chi2", "z_post", "posterior", "hubble_residual"]:
            assert np.isfinite(analysis.result[name]).all(), name
        assert np.isfinite(predict_light_curves(analysis)).all()
