"""Simulated distributions for the χ² test (Poznanski et al. 2007, section 4.3) and the AGN test."""

import math
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np
import xarray as xr

from snsieve.classify.bayesian import impostors
from snsieve.classify.bayesian.evidence import Evidence
from snsieve.classify.bayesian.grid import get_redshift_spacing
from snsieve.classify.bayesian.integration import find_best_chi2, integrate_on_fixed_grids
from snsieve.classify.bayesian.kernels import BEST_FIT, ESTIMATE, GOOD_CHI2, POOR_FITS
from snsieve.classify.bayesian.likelihood import ObservationBatch, ObservationLayout
from snsieve.core.cache import load_cached_array
from snsieve.core.memory import cache_arrays
from snsieve.core.version import __version__
from snsieve.data.bandpass import Bandpass
from snsieve.data.redshift import NO_REDSHIFT, Gaussian, RedshiftNodes, RedshiftPrior
from snsieve.models.templates import find_usable_redshifts, get_template
from snsieve.populations.priors import Priors, Selection
from snsieve.populations.registry import AGN
from snsieve.simulate.transients import SUPERNOVA_TYPES, draw_transients
from snsieve.storage.priors import describe_priors

CONFIDENCE_LEVELS = (impostors.CONFIDENCE_WITHOUT_AGN_TEST, impostors.CONFIDENCE_WITH_AGN_TEST)
MIN_BAND_COUNT = 3  # some supernova matches any one or two bands
# The number of simulated objects of each class, by group.
GROUPS = {"supernova": dict.fromkeys(SUPERNOVA_TYPES, 250), "agn": {AGN: 300}}
SEED = 2007
BOUND_STRIDE = 4  # between the redshift nodes that bound χ² from above
LIMITS_VERSION = 1  # raise it when a change of the code changes the limits that are cached on disk
MAX_CACHED_LIMITS = 16_384
# The simulated Bayes factors are for statistics, so their grids have longer steps.
AGN_TEST_COARSENESS = 2.2  # in age and A_V
AGN_TEST_REDSHIFT_COARSENESS = 2.0
AGN_TEST_REDSHIFT_LIMIT_SIGMA = 3.5  # of a Gaussian redshift prior

# Conditions are rounded to these values, so that similar candidates share one simulation.
NOISE_LEVELS = (0.025, 0.06, 0.15, 0.4, 1.0, 2.5, 10.0)  # relative to the brightest band's flux
REDSHIFTS = (0.004, 0.015, 0.05, 0.12, 0.22, 0.35, 0.5, 0.7, 0.95, 1.25, 1.6, 2.2, 3.0)
REDSHIFT_SIGMAS = (0.004, 0.03, 0.1, 0.3, 0.8)  # the ends stand for an exact redshift and for none


def _round_to_level(value: float, levels: tuple[float, ...]) -> float:
    return min(levels, key=lambda level: abs(math.log((value + 1e-30) / level)))


@dataclass(frozen=True)
class Conditions:
    """The properties of a candidate on which the distributions of the test statistics depend.

    Attributes
    ----------
    bands : tuple of Bandpass
    noise : tuple of float
        Each band's flux error, relative to the brightest band's flux.
    redshift : RedshiftPrior
    """

    bands: tuple[Bandpass, ...]
    noise: tuple[float, ...]
    redshift: RedshiftPrior

    @classmethod
    def from_observations(cls, data: ObservationBatch) -> Self:
        """Round the errors and the redshift prior of `data`, one epoch of one object."""
        bands, nodes = data.layout.bands, data.nodes
        max_flux = max(data.flux.max(), data.fluxerr.min())
        noise = tuple(_round_to_level(error / max_flux, NOISE_LEVELS) for error in data.fluxerr[0])
        sigma = _round_to_level(nodes.widths[0], REDSHIFT_SIGMAS)
        if sigma == REDSHIFT_SIGMAS[-1]:
            return cls(bands, noise, NO_REDSHIFT)
        low, high = find_usable_redshifts(bands)
        z = min(max(_round_to_level(nodes.means[0], REDSHIFTS), low), high)
        return cls(bands, noise, Gaussian(z, 0 if sigma == REDSHIFT_SIGMAS[0] else sigma))


def build_redshift_nodes(
    conditions: Conditions, priors: Priors, *, coarse: bool = False
) -> RedshiftNodes:
    """Build one object's nodes for `conditions` and `priors`; if `coarse`, for the AGN test."""
    prior, spacing = conditions.redshift, get_redshift_spacing(priors)
    low, high = np.clip(prior.support, *find_usable_redshifts(conditions.bands, priors.coverage))
    if coarse:
        spacing *= AGN_TEST_REDSHIFT_COARSENESS
        if isinstance(prior, Gaussian):
            half_width = AGN_TEST_REDSHIFT_LIMIT_SIGMA * prior.sigma
            low, high = np.clip([prior.z - half_width, prior.z + half_width], low, high)
    return prior.build_nodes(low, high, spacing)


def draw_test_objects(conditions: Conditions, priors: Priors, group: str) -> ObservationBatch:
    """Draw the seeded supernovae or AGN on which both tests are calibrated.

    The supernovae are always the four classes of Poznanski et al. (2007), Ia, II-P, Ibc and IIn,
    whichever types `priors` holds. Those types are what is fitted to them.

    Parameters
    ----------
    conditions : Conditions
        The bands, relative errors and redshift prior that every object shares.
    priors : Priors
        Sets the range of ages and the redshift nodes.
    group : {"supernova", "agn"}

    Returns
    -------
    ObservationBatch
        With noisy fluxes.
    """
    bands, nodes = conditions.bands, build_redshift_nodes(conditions, priors)
    low, high = np.clip(conditions.redshift.support, *find_usable_redshifts(bands, priors.coverage))
    rng, fluxes = np.random.default_rng(SEED), []
    for name, count in GROUPS[group].items():
        host_z = nodes.compute_quantiles(rng.random(count))
        drawn = draw_transients(name, host_z, bands, rng, ages=priors.age, photometric=high > low)
        fluxes.append(drawn.flux)
    flux = np.concatenate(fluxes)
    fluxerr = flux.max(axis=1, keepdims=True) * conditions.noise
    noisy_flux = rng.normal(flux, fluxerr)
    layout = ObservationLayout(bands, (0.0,) * len(bands))
    return ObservationBatch(layout, noisy_flux, fluxerr, nodes.repeat_nodes(len(flux)))


@cache_arrays
def _simulate_chi2(conditions: Conditions, priors: Priors, group: str) -> np.ndarray:
    """Fit `draw_test_objects` of `conditions`, `priors` and `group`."""
    data = draw_test_objects(conditions, priors, group)
    return find_best_chi2(data, priors, BEST_FIT)


@cache_arrays
def _simulate_evidence(conditions: Conditions, priors: Priors, group: str) -> Evidence:
    """Integrate each type's likelihood for the objects of `draw_test_objects`, on coarse grids."""
    data = draw_test_objects(conditions, priors, group)
    nodes = build_redshift_nodes(conditions, priors, coarse=True)
    data = data._replace(nodes=nodes.repeat_nodes(len(data.flux)))
    evidence = integrate_on_fixed_grids(data, priors, ESTIMATE, AGN_TEST_COARSENESS)
    return replace(evidence, results={})


def _reset_weights(priors: Priors) -> Priors:
    """Reset what cannot change a best fit, so that priors that differ in it share a simulation."""
    types = tuple(replace(prior, share=1.0) for prior in priors.types)
    return priors.replace(types=types, ia_fraction=0.5, rates=False, selection=Selection())


def _compute_limits(conditions: Conditions, chi2: np.ndarray) -> np.ndarray:
    """Compute the limit at each confidence from the `chi2` of the supernovae of `conditions`.

    No limit is below `GOOD_CHI2`: such a fit is good, however well the supernovae fit.
    """
    if len(conditions.bands) < MIN_BAND_COUNT:
        return np.full(len(CONFIDENCE_LEVELS), np.inf)
    return np.percentile(chi2, CONFIDENCE_LEVELS).clip(GOOD_CHI2)


def _simulate_limits(conditions: Conditions, priors: Priors) -> np.ndarray:
    """Compute the limits for `conditions` and `priors`, fitting only the worst supernovae fully.

    A few redshifts give an upper bound on each χ². The highest bounds are replaced by full fits,
    until all those that enter a limit are exact.
    """
    data = draw_test_objects(conditions, priors, "supernova")
    nodes = build_redshift_nodes(conditions, priors)

    def fit_objects(indices: np.ndarray, nodes: RedshiftNodes) -> np.ndarray:
        selected = data._replace(flux=data.flux[indices], fluxerr=data.fluxerr[indices])
        selected = selected._replace(nodes=nodes.repeat_nodes(indices.size))
        return find_best_chi2(selected, priors, POOR_FITS)

    is_first = (np.arange(nodes.z.size) - nodes.penalty.argmin()) % BOUND_STRIDE == 0
    chi2 = fit_objects(np.arange(len(data.flux)), nodes.select_nodes(is_first))
    is_final = (chi2 <= GOOD_CHI2) | is_first.all()
    tail_count = chi2.size * (100 - min(CONFIDENCE_LEVELS)) // 100 + 1
    while not is_final[(order := np.argsort(-chi2))[:tail_count]].all():
        worst = order[: 2 * tail_count][~is_final[order[: 2 * tail_count]]]
        chi2[worst], is_final[worst] = fit_objects(worst, nodes), True
    return _compute_limits(conditions, chi2)


@lru_cache(maxsize=4096)
def _load_limits(conditions: Conditions, priors: Priors) -> np.ndarray:
    """Return the limits for `conditions` and `priors`. Workers and runs share them on disk."""
    priors = _reset_weights(priors)
    models = [
        (p.scatter_model, [get_template(t).digest for t in p.templates]) for p in priors.transients
    ]
    observed = [band.digest for band in conditions.bands], conditions.noise, conditions.redshift
    recipe = f"{__version__} {LIMITS_VERSION} {describe_priors(priors)} {models} {observed}"
    name = f"limits/{zlib.crc32(recipe.encode()) % MAX_CACHED_LIMITS}"
    return load_cached_array(name, recipe, partial(_simulate_limits, conditions, priors))


def find_chi2_limits(chi2: float, data: ObservationBatch, priors: Priors) -> np.ndarray:
    """Find the χ² limits for one candidate, simulating only what its decision needs.

    Parameters
    ----------
    chi2 : float
        The candidate's χ².
    data : ObservationBatch
        The epoch on which `chi2` was computed.
    priors : Priors
        The model.

    Returns
    -------
    ndarray, shape (confidence,)
        The limit at each `CONFIDENCE_LEVELS`; NaN if `chi2` is below every possible limit.
    """
    if chi2 <= GOOD_CHI2:
        return np.full(len(CONFIDENCE_LEVELS), np.nan)
    if data.flux.size < MIN_BAND_COUNT:
        return np.full(len(CONFIDENCE_LEVELS), np.inf)
    return _load_limits(Conditions.from_observations(data), priors)


def simulate_chi2_distributions(conditions: Conditions, priors: Priors) -> xr.Dataset:
    """Apply the χ² test to supernovae and AGN simulated at one epoch.

    Parameters
    ----------
    conditions : Conditions
        The candidate's bands, errors and redshift prior.
    priors : Priors
        The model.

    Returns
    -------
    Dataset
        With these variables, where ``{group}`` is ``supernova`` or ``agn``:

        ``chi2_limit``, shape (confidence,)
            Infinite with fewer than three bands.
        ``{group}_chi2``, shape (group,)
            Each simulated object's χ².
        ``{group}_rejected``, shape (confidence,)
            The fraction of the group above the limit.
    """
    fit_priors = _reset_weights(priors)
    limits = _compute_limits(conditions, _simulate_chi2(conditions, fit_priors, "supernova"))
    variables: dict[str, tuple[str, np.ndarray]] = {"chi2_limit": ("confidence", limits)}
    for group in GROUPS:
        chi2 = _simulate_chi2(conditions, fit_priors, group)
        variables[f"{group}_chi2"] = (group, chi2)
        variables[f"{group}_rejected"] = ("confidence", (chi2[:, None] > limits).mean(axis=0))
    confidence = "confidence", list(CONFIDENCE_LEVELS), {"units": "%"}
    return xr.Dataset(variables, {"confidence": confidence})


def simulate_impostor_tests(conditions: Conditions, priors: Priors) -> xr.Dataset:
    """Apply the χ² test and the AGN test to supernovae and AGN simulated at one epoch.

    Parameters
    ----------
    conditions : Conditions
        The candidate's bands, errors and redshift prior.
    priors : Priors
        The model. A change of type fractions or rates reuses the cached integrals.

    Returns
    -------
    Dataset
        The variables of `simulate_chi2_distributions`. If the model has an AGN class, also these,
        where ``{group}`` is ``supernova`` or ``agn``:

        ``{group}_ln_agn_factor``, shape (group,)
            Each simulated object's ln Bayes factor, in the order of ``{group}_chi2``.
        ``agn_test_{group}_rejected``, scalar
            The fraction of the group that the AGN test rejects.
        ``either_{group}_rejected``, shape (confidence,)
            The fraction of the group that at least one test rejects.
    """
    test = simulate_chi2_distributions(conditions, priors)
    if AGN not in priors.type_names:
        return test
    limits, confidence = test["chi2_limit"].values[:, None], test["confidence"].values[:, None]
    cache_priors = _reset_weights(priors).replace(selection=priors.selection)
    variables: dict[str, tuple] = {}
    for group in GROUPS:
        evidence = replace(_simulate_evidence(conditions, cache_priors, group), priors=priors)
        chi2 = test[f"{group}_chi2"].values
        decision = impostors.ImpostorDecision(chi2, limits, confidence, evidence.ln_agn_factor)
        variables[f"{group}_ln_agn_factor"] = (group, decision.ln_agn_factor)
        variables[f"agn_test_{group}_rejected"] = ((), decision.fails_agn.mean())
        variables[f"either_{group}_rejected"] = ("confidence", decision.is_impostor.mean(axis=1))
    return test.assign(variables)
