"""Priors whose types are in another order, or include a further class."""

import numpy as np
import pytest
import xarray as xr

from snsieve import POPULATION, YOUNG, Dust, Gaussian
from snsieve.classify.bayesian.fractions import compute_type_fractions
from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.classify.bayesian.interpolation import compute_anchor_weights
from snsieve.classify.bayesian.posterior import build_posterior_dataset
from snsieve.classify.bayesian.reweighting import LikelihoodTable, get_basis_priors
from snsieve.classify.preprocess import prepare_observations
from snsieve.populations.rates import VolumetricRate
from snsieve.populations.registry import AGN, Group, TransientClass
from support.bayesian import TYPICAL, create_candidate, read_candidate, simulate_light_curve

ORDER = ["star", "TDE", "II-L", AGN, "Ibc", "Ia", "KN", "91bg", "IIn", "SLSN", "Iax", "II-P", "Ibn"]
REORDERED = POPULATION.replace(types=tuple(POPULATION[name] for name in ORDER))
ORIGINAL_INDICES = [POPULATION.get_index(name) for name in ORDER]


def add_class(**values):
    entry = TransientClass("Added", Group.OTHER, templates=("sn2n",), abs_mag=-19.0, **values)
    return POPULATION.with_class(entry)


def prepare_epoch():
    return prepare_observations(create_candidate(TYPICAL, Gaussian(0.4, 0.05)), POPULATION).data


def prepare_light_curve():
    table = simulate_light_curve("Ia", [-10, -2, 6, 14], noise=40)
    return prepare_observations(read_candidate(table), POPULATION).data


def reweight_light_curve(priors):
    basis = get_basis_priors(priors)
    table = LikelihoodTable.create_empty(basis, 1)
    table.store_evidence(0, integrate_adaptively(prepare_light_curve(), basis), 0.0, 8.0)
    return table.reweight_evidence(priors.replace(age=YOUNG, dust=Dust(1.0)), np.arange(1))[0]


@pytest.mark.parametrize("rates", [False, True])
@pytest.mark.parametrize("prepare_data", [prepare_epoch, prepare_light_curve])
def test_posterior_does_not_depend_on_the_order_of_the_types(prepare_data, rates):
    data = prepare_data()
    expected, actual = (
        build_posterior_dataset(data, integrate_adaptively(data, priors, keep_cells=True), {})
        for priors in (POPULATION.replace(rates=rates), REORDERED.replace(rates=rates))
    )
    xr.testing.assert_allclose(actual, expected.sel(type=ORDER))
    assert actual.likeliest_type == expected.likeliest_type


def test_reweighting_does_not_depend_on_the_order_of_the_types():
    expected = reweight_light_curve(POPULATION)[ORIGINAL_INDICES]
    np.testing.assert_allclose(reweight_light_curve(REORDERED), expected)


def test_reweighting_of_the_other_types_is_unchanged_by_an_added_class():
    *original, added = reweight_light_curve(add_class())
    np.testing.assert_allclose(original, reweight_light_curve(POPULATION), atol=1e-4)
    assert np.isfinite(added)


def test_basis_resets_an_added_class_to_its_default():
    priors = add_class()
    changed = priors.with_type("Added", abs_mag=-17.0, share=0.5)
    assert get_basis_priors(changed) == get_basis_priors(priors)


def test_anchor_weights_interpolate_the_colour_scatter_of_an_added_class():
    weights = compute_anchor_weights(add_class().with_type("Added", colour_scatter=0.3))
    scatters = [anchor["Added"].colour_scatter for anchor in weights]
    assert np.dot(scatters, list(weights.values()))[-1] == pytest.approx(0.3, abs=0.002)
    np.testing.assert_allclose(sum(weights.values()), 1)


def test_type_fraction_of_an_added_class_is_proportional_to_its_rate():
    odds = []
    for rate in (1e-6, 2e-6):
        priors = add_class(rate=VolumetricRate(rate)).replace(rates=True)
        fractions = compute_type_fractions(priors, np.array([0.1, 0.5]))
        np.testing.assert_allclose(fractions.sum(axis=0), 1)
        odds.append(fractions[priors.get_index("Added")] / fractions[priors.ia_index])
    np.testing.assert_allclose(odds[1] / odds[0], 2)


def test_type_fraction_of_a_class_without_a_rate_is_fixed():
    priors = add_class(rate=None).replace(rates=True)
    fractions = compute_type_fractions(priors, np.array([0.1, 0.5]))
    for index in map(priors.get_index, ["Added", AGN]):
        np.testing.assert_allclose(fractions[index], priors.fractions[index])


def test_agn_likelihood_without_ibc_does_not_depend_on_the_other_types():
    ln_evidence = []
    for names in (["Ia", "II-P", AGN], [AGN, "Ia", "IIn"]):
        priors = POPULATION.replace(types=tuple(POPULATION[name] for name in names))
        evidence = integrate_adaptively(prepare_epoch(), priors)
        ln_evidence.append(evidence.ln_evidence[priors.get_index(AGN), 0])
    assert ln_evidence[0] == pytest.approx(ln_evidence[1])
