"""AGN and stars: their likelihood against dense matrices, and their maps and predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_t

import snsieve
from snsieve import POPULATION
from snsieve.classify.bayesian.likelihood import ObservationLayout
from snsieve.classify.bayesian.process_likelihood import evaluate_processes
from snsieve.classify.bayesian.variable_posterior import (
    compute_variability_map,
    predict_variable_fluxes,
)
from snsieve.populations.variables import (
    STAR_PROCESSES,
    TAIL_PROCESSES,
    compute_process_covariances,
)
from support.bayesian import analyse_table, simulate_light_curve

PROCESSES = (*POPULATION["AGN"].processes, *STAR_PROCESSES, *TAIL_PROCESSES)


def simulate_walk(days, damping_days, amplitude, seed):
    """Return gri difference fluxes of a damped random walk, drawn by its recurrence."""
    rng, walk = np.random.default_rng(seed), []
    for step in np.diff(days, prepend=-np.inf):
        memory = np.exp(-step / damping_days)
        walk.append(rng.normal(memory * (walk[-1] if walk else 0), np.sqrt(1 - memory**2)))
    table = simulate_light_curve("Ia", days)
    return table.assign(flux=rng.normal(amplitude * np.repeat(walk, 3), table["fluxerr"]))


def get_ln_evidence(table, name, priors=POPULATION):
    return analyse_table(table, priors).evidence.ln_evidence[priors.get_index(name), 0]


@pytest.mark.parametrize("size", [1, 2, 3, 40])
def test_evaluate_processes_matches_a_dense_student_t(size):
    rng = np.random.default_rng(size)
    waves, delays = rng.choice([4800.0, 6400.0, 7800.0], size), rng.uniform(-50, 200, size)
    covariances = compute_process_covariances(PROCESSES, waves, delays)
    flux, error = rng.normal(20, 50, (2, size)), rng.uniform(1, 9, (2, size))
    amplitudes = np.array([[0.1, 30.0, 900.0], [1.0, 5.0, 70.0]])
    actual = evaluate_processes(covariances[None], flux, error, amplitudes)
    for n, k, a in np.ndindex(actual.shape):
        shape = np.diag(error[n] ** 2) + amplitudes[n, a] ** 2 * covariances[k]
        expected = multivariate_t(shape=shape, df=10).logpdf(flux[n])
        assert actual[n, k, a] == pytest.approx(expected, abs=1e-6)


def test_agn_evidence_does_not_depend_on_the_sign_of_the_flux():
    table = simulate_walk(np.arange(0, 50, 5), 300, 100, seed=1)
    priors = POPULATION.replace(selection=snsieve.Selection(1.25))
    negated = table.assign(flux=-table["flux"])
    assert get_ln_evidence(table, "AGN", priors) == pytest.approx(
        get_ln_evidence(negated, "AGN", priors)
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_walk_over_several_seasons_is_an_agn(seed):
    days = (np.arange(0, 120, 15) + 365 * np.arange(4)[:, None]).ravel()
    photometry = snsieve.read_photometry(simulate_walk(days, 400, 150, seed))
    assert snsieve.classify_catalogue(photometry)["type"][0] == "AGN"


def test_distant_points_count_against_an_agn_only_if_they_are_quiet():
    season = simulate_light_curve("IIn", range(0, 60, 8), noise=20)
    distant = simulate_light_curve("Ia", range(-700, -300, 40), noise=20)
    active = distant.assign(flux=distant["flux"] + season["flux"].mean())
    alone, quiet, varying = (
        analyse_table(pd.concat([season, *others])).evidence.ln_agn_factor[0]
        for others in ([], [distant], [active])
    )
    assert quiet < alone - 3
    assert varying > alone + 3


def test_blind_probabilities_do_not_depend_on_the_scale_of_the_flux():
    table, priors = simulate_walk(np.arange(0, 400, 50), 300, 60, 2), POPULATION.replace(blind=True)
    scaled = table.assign(flux=40 * table["flux"], fluxerr=40 * table["fluxerr"])
    np.testing.assert_allclose(
        *(analyse_table(item, priors).evidence.p_type for item in (table, scaled)), atol=1e-4
    )


def test_variability_map_finds_the_amplitude_and_the_damping_time():
    analysis = analyse_table(simulate_walk(np.arange(0, 161, 7), 10, 200, seed=3))
    variability = compute_variability_map(analysis.data, analysis.evidence, "AGN")
    row, column = np.unravel_index(
        variability.log_evidence.argmax(), variability.log_evidence.shape
    )
    assert variability.log_days[column] == pytest.approx(1, abs=0.5)
    assert variability.amplitude_mag[row] == pytest.approx(27.5 - 2.5 * np.log10(200), abs=0.6)


def test_prediction_follows_the_data_and_widens_away_from_it():
    analysis = analyse_table(simulate_walk(np.arange(0, 50, 7), 300, 300, seed=4))
    data, layout = analysis.data, analysis.data.layout
    target = ObservationLayout(layout.bands[-1:] * 2, (layout.delays[-1], layout.delays[-1] + 90))
    flux = predict_variable_fluxes(data, analysis.evidence, target, "AGN", 200).flux
    assert flux[:, 0].mean() == pytest.approx(data.flux[0, -1], abs=3 * data.fluxerr[0, -1])
    assert flux[:, 1].std() > 4 * flux[:, 0].std()
