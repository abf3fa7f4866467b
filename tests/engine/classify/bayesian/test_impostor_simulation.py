"""The simulated distributions of the χ² test and of the AGN test."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import snsieve
from snsieve import PAPER, POPULATION, Gaussian, Selection, Spectroscopic
from snsieve.classify.bayesian import impostor_simulation
from snsieve.classify.bayesian.impostor_simulation import (
    Conditions,
    draw_test_objects,
    simulate_chi2_distributions,
    simulate_impostor_tests,
)
from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.workflows.candidate import analyse_candidate


def build_conditions(redshift):
    example = snsieve.read_example("03D1au")
    candidate = snsieve.pick_candidate(example, mjd=52908.5, redshift=redshift)
    return Conditions.from_observations(analyse_candidate(candidate, POPULATION).epoch)


@pytest.fixture(scope="module")
def conditions():
    return build_conditions(Spectroscopic(0.5))


def test_simulation_extends_the_chi2_distributions(conditions):
    test = simulate_impostor_tests(conditions, POPULATION)
    expected = simulate_chi2_distributions(conditions, POPULATION)
    xr.testing.assert_identical(test[list(expected)], expected)
    for group in ["supernova", "agn"]:
        fails_agn = test[f"{group}_ln_agn_factor"] > np.log(12)
        fails_either = fails_agn | (test[f"{group}_chi2"] > test["chi2_limit"])
        xr.testing.assert_allclose(test[f"agn_test_{group}_rejected"], fails_agn.mean())
        xr.testing.assert_allclose(test[f"either_{group}_rejected"], fails_either.mean(group))
    assert test["agn_test_supernova_rejected"] < 0.05


def test_simulation_has_no_agn_test_for_the_paper_model(conditions):
    xr.testing.assert_identical(
        simulate_impostor_tests(conditions, PAPER), simulate_chi2_distributions(conditions, PAPER)
    )


def test_agn_test_has_power_with_two_bands(conditions):
    two_bands = replace(conditions, bands=conditions.bands[:2], noise=conditions.noise[:2])
    test = simulate_impostor_tests(two_bands, POPULATION)
    assert (test["agn_rejected"] == 0).all()
    assert (test["either_agn_rejected"] == test["agn_test_agn_rejected"]).all()
    assert test["agn_test_agn_rejected"] > test["agn_test_supernova_rejected"]


def miss_target(measured):
    reason = f"{measured}: the simulated AGN have a quasar's total spectrum, not a difference's"
    return pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason)


@pytest.mark.parametrize(
    ("band_count", "min_fraction"),
    [
        (3, 0.1),
        (2, 0.05),
        pytest.param(3, 0.8, marks=miss_target("11%")),
        pytest.param(2, 0.2, marks=miss_target("6%")),
    ],
)
def test_agn_test_rejects_simulated_agn(conditions, band_count, min_fraction):
    bands, noise = conditions.bands[:band_count], conditions.noise[:band_count]
    test = simulate_impostor_tests(replace(conditions, bands=bands, noise=noise), POPULATION)
    assert test["agn_test_agn_rejected"] > min_fraction


@pytest.mark.parametrize(
    "priors",
    [
        POPULATION,
        POPULATION.replace(rates=True),
        POPULATION.with_fractions({"Ia": 1, "Ibc": 9}),
        POPULATION.replace(selection=Selection()),
    ],
    ids=["default", "rates", "fractions", "no selection"],
)
@pytest.mark.parametrize(
    "redshift",
    [Spectroscopic(0.5), pytest.param(Gaussian(0.5, 0.1), marks=pytest.mark.slow)],
    ids=["spectroscopic", "photo-z"],
)
def test_coarse_agn_factors_match_the_candidate_integration(redshift, priors):
    conditions = build_conditions(redshift)
    test = simulate_impostor_tests(conditions, priors)
    errors = []
    for group in impostor_simulation.GROUPS:
        data = draw_test_objects(conditions, priors, group)
        nodes = impostor_simulation.build_redshift_nodes(conditions, priors)
        for index in range(0, len(data.flux), 10):
            flux, fluxerr = data.flux[[index]], data.fluxerr[[index]]
            single = data._replace(flux=flux, fluxerr=fluxerr, nodes=nodes)
            expected = integrate_adaptively(single, priors).ln_agn_factor[0]
            errors.append(abs(test[f"{group}_ln_agn_factor"].values[index] - expected))
    assert np.median(errors) < 0.05
    assert np.percentile(errors, 95) < 0.3


def test_type_fractions_reuse_the_cached_integrals(conditions, monkeypatch):
    default = simulate_impostor_tests(conditions, POPULATION)
    monkeypatch.setattr(
        impostor_simulation, "integrate_on_fixed_grids", lambda *_: pytest.fail("integrated again")
    )
    for priors in [POPULATION.replace(ia_fraction=0.9), POPULATION.replace(rates=True)]:
        changed = simulate_impostor_tests(conditions, priors)
        assert not changed["agn_ln_agn_factor"].equals(default["agn_ln_agn_factor"])
