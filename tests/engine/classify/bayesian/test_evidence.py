"""The evidence of one epoch: its accuracy, and its dependence on the priors."""

import numpy as np
import pytest

import snsieve
from snsieve import POPULATION, YOUNG, Age, Dust, Gaussian, Range, Spectroscopic, Tabulated
from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.classify.preprocess import prepare_observations
from snsieve.workflows.candidate import analyse_candidate
from support.bayesian import FAINT, NEARBY, TYPICAL, both_models, classify_epoch, create_candidate
from support.slow_reference import compute_reference_ln_evidence

OTHER_PRIORS = {
    "dust": Dust(0.5, 2.0, 2.2),
    "cosmology": snsieve.Cosmology(65, 0.2, -0.8),
    "age": YOUNG,
}
UNINFORMATIVE = {"desr": (0, 1e9), "desi": (0, 1e9)}
UNSELECTED = POPULATION.replace(ia_fraction=0.3, selection=snsieve.Selection())
# A star is five times less likely than any other type to come with a host's photo-z.
UNINFORMED_P_TYPE = UNSELECTED.fractions * np.where(
    np.array(UNSELECTED.type_names) == "star", 0.2, 1
)
UNINFORMED_P_TYPE /= UNINFORMED_P_TYPE.sum()
REDSHIFT_GRID = np.linspace(0, 2, 801)


def compute_p_ia(points, redshift, priors):
    return float(classify_epoch(points, redshift, priors, precise=True)["p_ia"])


def assert_matches_slow_integration(candidate, priors, redshifts, weights, **options):
    result = analyse_candidate(candidate, priors, precise=True).result
    result = result.isel(type=priors.transient_indices)
    expected = compute_reference_ln_evidence(candidate, priors, redshifts, weights, **options)
    indices = np.flatnonzero(result["p_type"].values > 1e-4)
    np.testing.assert_allclose(result["ln_evidence"][indices], expected[indices], atol=0.01)


@both_models
@pytest.mark.parametrize(
    ("points", "z", "columns", "changes"),
    [
        pytest.param(TYPICAL, 0.5, {}, {}, marks=pytest.mark.slow),
        (TYPICAL, 0.4321, {"mjd": [0, 1.1, 2.2], "mwebv": 0.12}, OTHER_PRIORS),
        pytest.param(NEARBY, 0.02, {}, {}, marks=pytest.mark.slow),
        ({"desi": (80, 5)}, 0.5, {}, {}),
    ],
    ids=["typical", "other priors", "nearby", "one band"],
)
def test_evidence_matches_slow_integration(priors, points, z, columns, changes):
    candidate = create_candidate(points, Spectroscopic(z), **columns)
    assert_matches_slow_integration(candidate, priors.replace(**changes), [z], [1], age_step=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("points", [FAINT, {"desr": (0, 3), "desi": (4, 3)}], ids=["faint", "none"])
def test_evidence_of_negative_fluxes_and_limits_matches_slow_integration(points):
    candidate = create_candidate(points, Spectroscopic(0.6))
    assert_matches_slow_integration(candidate, POPULATION, [0.6], [1])


@pytest.mark.slow
@both_models
def test_evidence_with_a_photo_z_matches_slow_integration(priors):
    z = np.linspace(0.3, 0.7, 21)
    weights = np.exp(-0.5 * ((z - 0.5) / 0.05) ** 2)
    candidate = create_candidate(TYPICAL, Gaussian(0.5, 0.05))
    # The tests above cover every type, and the integral over redshift is the same for all.
    names = ["Ia", "CC", "II-L", "SLSN"]
    priors = priors.replace(types=tuple(prior for prior in priors.types if prior.name in names))
    assert_matches_slow_integration(
        candidate, priors, z, weights / weights.sum(), age_step=0.5, av_count=17
    )


@both_models
@pytest.mark.parametrize("sigma", [0, 0.01, 0.1])
def test_p_ia_is_stable_when_every_step_is_halved(priors, sigma):
    survey = snsieve.Survey.from_depths({"desr": 23.5, "desi": 23.5, "desz": 23})
    sample = snsieve.simulate_survey(survey, {"Ia": 12, "II-P": 6, "Ibc": 6, "IIn": 6}, seed=3)
    for _, group in sample.groupby("candidate"):
        event = group.squeeze()
        points = dict(zip(event.band.values, np.c_[event.flux, event.fluxerr], strict=True))
        candidate = create_candidate(points, Gaussian(float(event.redshift), sigma))
        coarse, fine = (
            integrate_adaptively(
                prepare_observations(candidate, priors, coarseness).data, priors, coarseness
            )
            for coarseness in (1, 0.5)
        )
        assert coarse.p_ia[0] == pytest.approx(fine.p_ia[0], abs=0.01)


@both_models
@pytest.mark.parametrize(("points", "z"), [(TYPICAL, 0.35), (NEARBY, 0.02)])
def test_p_ia_is_continuous_as_the_redshift_error_shrinks(priors, points, z):
    expected = compute_p_ia(points, Spectroscopic(z), priors)
    for sigma in z * np.array([1e-9, 1e-4, 3e-3, 1e-2]):
        assert compute_p_ia(points, Gaussian(z, sigma), priors) == pytest.approx(expected, abs=0.01)


@both_models
@pytest.mark.parametrize(
    ("z", "density", "analytic"),
    [
        (
            REDSHIFT_GRID,
            7 * np.exp(-0.5 * ((REDSHIFT_GRID - 0.3) / 0.08) ** 2),
            Gaussian(0.3, 0.08),
        ),
        ([0.2, 0.45], [1, 1], Range(0.2, 0.45)),
        ([0, 0.3499, 0.35, 0.3501, 2], [0, 0, 1, 0, 0], Spectroscopic(0.35)),
    ],
    ids=["gaussian", "range", "spectroscopic"],
)
def test_p_ia_with_a_tabulated_prior_matches_the_analytic_prior(priors, z, density, analytic):
    expected = compute_p_ia(TYPICAL, analytic, priors)
    assert compute_p_ia(TYPICAL, Tabulated(z, density), priors) == pytest.approx(
        expected, abs=0.005
    )


def test_p_ia_is_stable_when_the_av_grid_extends_beyond_the_prior():
    narrow, wide = (
        compute_p_ia(TYPICAL, Gaussian(0.4, 0.05), POPULATION.replace(dust=Dust(0.1, max_av)))
        for max_av in (2, 3)
    )
    assert narrow == pytest.approx(wide, abs=0.002)


@pytest.fixture(scope="module")
def uninformative_result():
    return classify_epoch(UNINFORMATIVE, Gaussian(0.5, 0.1), UNSELECTED)


def test_p_type_equals_the_prior_for_uninformative_data(uninformative_result):
    np.testing.assert_allclose(uninformative_result["p_type"], UNINFORMED_P_TYPE, atol=0.003)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("redshift", 1e-3),
        ("age", 1e-3),
        ("av", 2e-3),
        pytest.param("av", 1e-3, marks=pytest.mark.xfail(strict=True, reason="measured 0.0015")),
    ],
)
def test_marginal_equals_the_prior_for_uninformative_data(uninformative_result, name, tolerance):
    p_supernova = UNINFORMED_P_TYPE[UNSELECTED.transient_indices].sum()  # variables have no age
    posterior = uninformative_result[f"posterior_{name}"] / p_supernova
    assert float(posterior.sum()) == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(posterior, uninformative_result[f"prior_{name}"], atol=tolerance)


def test_p_ia_equals_the_prior_for_uninformative_data_under_the_default_selection():
    result = classify_epoch(UNINFORMATIVE, Gaussian(0.5, 0.1))
    assert float(result["p_ia"]) == pytest.approx(POPULATION.ia_fraction, abs=0.005)


@both_models
def test_ia_fraction_scales_the_odds(priors):
    even, low, zero = (
        compute_p_ia(TYPICAL, Gaussian(0.3, 0.1), priors.replace(ia_fraction=fraction))
        for fraction in (0.5, 0.2, 0)
    )
    assert low / (1 - low) == pytest.approx(even / (1 - even) / 4, rel=0.01)
    assert zero == 0


def test_chi2_rises_with_a_non_detection():
    detections, redshift = {"desi": (80, 5), "desz": (75, 7)}, Spectroscopic(0.35)
    with_limit = classify_epoch(detections | {"desr": (0, 2)}, redshift)
    assert with_limit["chi2"] > classify_epoch(detections, redshift)["chi2"] + 20


@both_models
def test_result_is_finite_for_random_epochs(priors):
    rng = np.random.default_rng(5)
    all_bands = ["sdssu", "desg", "desr", "desi", "desz", "f160w"]
    for _ in range(40):
        bands = rng.choice(all_bands, rng.integers(1, 7), replace=False)
        flux = 10 ** rng.uniform(-3, 8, bands.size)
        points = dict(zip(bands, np.c_[flux, flux / 10 ** rng.uniform(0.1, 4)], strict=True))
        redshift = Gaussian(10 ** rng.uniform(-3, 0.1), rng.choice([0, 1e-3, 0.1]))
        low = rng.uniform(-20, 50)
        ages = Age(low, low + rng.choice([0, 0.5, 50]))
        result = classify_epoch(points, redshift, priors.replace(age=ages))
        assert float(result["p_type"].sum()) == pytest.approx(1)
        for name in ["chi2", "z_post", "posterior", "hubble_residual"]:
            assert np.isfinite(result[name]).all(), (name, points, redshift, ages)
