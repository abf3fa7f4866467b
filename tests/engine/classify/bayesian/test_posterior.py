"""The posterior over age and A_V, fits at one of its cells, and the extent of a marginal."""

import numpy as np
import pytest
from scipy.stats import norm

import snsieve
from snsieve import NO_REDSHIFT, PAPER, POPULATION, Age, Dust, Gaussian, Spectroscopic
from snsieve.classify.bayesian.posterior import compute_ln_posterior, compute_posterior_extent
from snsieve.workflows.candidate import analyse_candidate, find_best_fit_at

SELECTIONS = {
    "epoch": {"mjd": 52908.5, "redshift": Spectroscopic(0.504)},
    "epoch with photo-z": {"mjd": 52908.5, "redshift": Gaussian(0.5, 0.1)},
    "light curve": {"redshift": Spectroscopic(0.504)},
    "light curve without redshift": {"until": 52935, "redshift": NO_REDSHIFT},
}


def analyse_example(selection, priors=POPULATION):
    example = snsieve.read_example("03D1au")
    return analyse_candidate(snsieve.pick_candidate(example, **SELECTIONS[selection]), priors)


@pytest.mark.parametrize(
    "priors",
    [POPULATION, PAPER, POPULATION.replace(dust=Dust(max_av=0), age=Age(5, 5))],
    ids=["population", "paper", "fixed age and dust"],
)
@pytest.mark.parametrize("selection", SELECTIONS)
def test_age_av_posterior_matches_the_marginals(selection, priors):
    result = analyse_example(selection, priors).result
    joint = result["posterior_age_av"]
    assert joint.dims == ("type", "age", "av")
    assert (joint >= 0).all()
    np.testing.assert_allclose(joint.sum("av"), result["posterior"].sum("redshift"), atol=1e-9)
    np.testing.assert_allclose(joint.sum(["type", "age"]), result["posterior_av"], atol=1e-3)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_age_av_posterior_matches_the_moments_of_the_quadrature_cells(selection):
    analysis = analyse_example(selection)
    evidence, result = analysis.evidence, analysis.result
    [component] = evidence.select_components(ia=True)
    ln_mass = compute_ln_posterior(evidence, component)
    stretches, _, avs, ages = component.grid
    z, stretch, av, age = np.meshgrid(evidence.nodes.z, stretches, avs, ages, indexing="ij")
    age = stretch * age + (result.age_mjd - result.fit_mjd) / (1 + z)

    def compute_moments(age, av, weights):
        values, weights = np.array([age.ravel(), av.ravel()]), weights.ravel()
        return np.average(values, 1, weights), np.cov(values, aweights=weights, ddof=0)

    expected_mean, expected = compute_moments(age, av, np.exp(ln_mass - ln_mass.max()))
    grid = np.meshgrid(result["age"], result["av"], indexing="ij")
    mean, covariance = compute_moments(*grid, result["posterior_age_av"].sel(type="Ia").values)
    assert mean[0] == pytest.approx(expected_mean[0], abs=0.3)
    assert mean[1] == pytest.approx(expected_mean[1], abs=0.02)
    scale = np.sqrt(expected[0, 0] * expected[1, 1])
    assert covariance[0, 1] == pytest.approx(expected[0, 1], abs=0.1 * scale)


@pytest.mark.parametrize("ia", [True, False])
@pytest.mark.parametrize("selection", ["epoch", "light curve"])
def test_find_best_fit_at_takes_the_nearest_av(selection, ia):
    analysis = analyse_example(selection)
    elapsed = analysis.result.age_mjd - analysis.result.fit_mjd
    age = 3 + elapsed / 1.504
    for av, expected, tolerance in [(0, 0, 1e-9), (0.8, 0.8, 0.3), (99, 3, 1e-9)]:
        fit = find_best_fit_at(analysis, 0.504, age, ia, av)
        assert (fit.type == "Ia") is ia
        assert fit.advance_age(elapsed).age == pytest.approx(age)
        assert fit.av == pytest.approx(expected, abs=tolerance)
    with pytest.raises(snsieve.InputError, match="av must be finite"):
        find_best_fit_at(analysis, 0.504, age, ia, np.nan)


def test_find_best_fit_at_the_free_av_returns_the_free_fit():
    analysis = analyse_example("epoch")
    free_fit = find_best_fit_at(analysis, 0.504, 3, True)
    assert find_best_fit_at(analysis, 0.504, 3, True, free_fit.av) == free_fit


@pytest.mark.parametrize("fraction", [0, 0.68, 0.999])
def test_posterior_extent_matches_gaussian_quantiles(fraction):
    coordinates = np.linspace(-10, 20, 601)
    extent = compute_posterior_extent(7 * norm.pdf(coordinates, 3, 2), coordinates, fraction)
    assert extent == pytest.approx(norm.ppf([0.5 - fraction / 2, 0.5 + fraction / 2], 3, 2), 1e-3)


@pytest.mark.parametrize(
    ("probability", "fraction", "expected"),
    [
        ([0, 1, 0, 0], 1, (0.5, 1.5)),
        ([0, 1, 0, 0], 0.5, (0.75, 1.25)),
        ([1, 0, 0, 1], 0.5, (0, 3)),
        ([0, 0, 0, 0], 0.9, (-0.5, 3.5)),
        ([1], 0.9, (0, 0)),
    ],
    ids=["support", "within a bin", "two modes", "no mass", "one bin"],
)
def test_posterior_extent_interpolates_between_bin_edges(probability, fraction, expected):
    coordinates = np.arange(len(probability))
    extent = compute_posterior_extent(np.array(probability), coordinates, fraction)
    assert extent == pytest.approx(expected)


@pytest.mark.parametrize(("size", "fraction"), [(3, 1.5), (3, np.nan), (2, 0.5)])
def test_posterior_extent_rejects_invalid_arguments(size, fraction):
    with pytest.raises(snsieve.InputError):
        compute_posterior_extent(np.ones(size), np.arange(3), fraction)
