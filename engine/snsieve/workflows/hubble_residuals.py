"""Simulated samples of single visits: their probabilities, Hubble residuals and contamination."""

from dataclasses import replace

import numpy as np
import xarray as xr

from snsieve.classify.bayesian import kernels
from snsieve.classify.bayesian.integration import integrate_on_fixed_grids
from snsieve.classify.bayesian.likelihood import ObservationBatch, ObservationLayout
from snsieve.classify.bayesian.likelihood_model import get_likelihood_model
from snsieve.classify.hubble_residuals import compute_hubble_residuals
from snsieve.core.errors import InputError
from snsieve.core.memory import cache_arrays
from snsieve.core.quadrature import REDSHIFT_SPACING, Spacing
from snsieve.core.statistics import SelectionMetrics, compute_selection_metrics
from snsieve.data.redshift import MIN_REDSHIFT, NO_REDSHIFT, RedshiftNodes
from snsieve.models.templates import find_usable_redshifts
from snsieve.populations.priors import POPULATION, Priors
from snsieve.populations.registry import IA
from snsieve.simulate.flux_limited import simulate_flux_limited_sample
from snsieve.simulate.single_epoch import Survey, simulate_survey

# A sample is used only for statistics, so its grids are coarser and faster than a candidate's.
SAMPLE_REDSHIFT_SPACING = Spacing(origin=0.0, ratio=0.4, max_step=0.05, min_steps=6)
PHOTOZ_RANGE_SIGMA = 3.3  # half-width of the redshift nodes about a photo-z
MAX_PHOTOZ_SIGMA = 0.45  # a wider prior is replaced by NO_REDSHIFT

SAMPLE_POPULATIONS = ("survey", "uniform")
# About the depth of ASAS-SN. The errors of a bright candidate come from calibration and
# from its own photons, so they imply a shallower depth than any supernova search has.
MIN_SEARCH_DEPTH_MAG = 17.0


def draw_residual_sample(survey: Survey, population: str = "survey") -> xr.Dataset:
    """Draw the 2,000 objects of a Hubble-residual plot. The result is cached: do not modify it.

    Parameters
    ----------
    survey : Survey
        Bands and depths, such as `Survey.with_noise` derives from a candidate's errors.
    population : {"survey", "uniform"}
        "survey" is `simulate_flux_limited_sample`. If no band reaches `MIN_SEARCH_DEPTH_MAG`, all
        depths are increased equally until one does; the variable `depth` holds those used.
        "uniform" is `simulate_survey`, the population of Poznanski et al. (2007).

    Returns
    -------
    Dataset
        Over (candidate, band), as `classify_sample` takes it.
    """
    if population not in SAMPLE_POPULATIONS:
        raise InputError(f"population must be one of {SAMPLE_POPULATIONS}, got {population!r}")
    return _draw_cached_sample(survey, population)


@cache_arrays
def _draw_cached_sample(survey: Survey, population: str) -> xr.Dataset:
    if population == "uniform":
        return simulate_survey(survey)
    increase = max(MIN_SEARCH_DEPTH_MAG - max(survey.depths), 0)
    depths = tuple(depth + increase for depth in survey.depths)
    return simulate_flux_limited_sample(replace(survey, depths=depths))


def build_observation_batch(
    sample: xr.Dataset, survey: Survey, priors: Priors, photoz_sigma: float, all_host_z: np.ndarray
) -> ObservationBatch:
    """Convert simulated objects to the classifier's input.

    Parameters
    ----------
    sample : Dataset, dimensions (candidate, band)
    survey : Survey
        It has the bands of `sample`.
    priors : Priors
    photoz_sigma : float
        The error of each host's photo-z.
    all_host_z : ndarray, shape (n_hosts,)
        The true redshifts of all hosts, of which `sample` may be a subset.

    Returns
    -------
    ObservationBatch
    """
    usable = find_usable_redshifts(survey.bands, priors.coverage)
    z_min, z_max = np.clip(usable, MIN_REDSHIFT, NO_REDSHIFT.high)
    # Redshifts far outside those of the sample would cost time and change nothing.
    z_min, z_max = max(z_min, all_host_z.min() / 2), min(z_max, 1.3 * all_host_z.max())
    layout = ObservationLayout(survey.bands, (0.0,) * len(survey.bands))
    spacing = SAMPLE_REDSHIFT_SPACING * get_likelihood_model(priors).sample_redshift_coarseness
    nodes = _build_redshift_nodes(sample, z_min, z_max, photoz_sigma, spacing)
    return ObservationBatch(layout, sample["flux"].values, sample["fluxerr"].values, nodes)


def _build_redshift_nodes(
    sample: xr.Dataset, z_min: float, z_max: float, sigma: float, spacing: Spacing
) -> RedshiftNodes:
    host_z = sample["host_z"].values
    spacing *= float(np.clip(sigma / 0.12, 1, 1.7))
    if sigma > MAX_PHOTOZ_SIGMA:
        return NO_REDSHIFT.build_nodes(z_min, z_max, spacing).repeat_nodes(host_z.size)
    photo_z = host_z + sigma * sample["photoz_deviate"].values
    centre, half_width = photo_z.clip(z_min, z_max), PHOTOZ_RANGE_SIGMA * sigma
    if sigma < 0.2 * REDSHIFT_SPACING.compute_step(float(np.median(host_z))):
        return RedshiftNodes.from_redshifts(centre)
    low, high = np.clip([centre - half_width, centre + half_width], z_min, z_max)
    return RedshiftNodes.from_gaussians(photo_z, sigma, low, high, spacing)


def classify_sample(
    sample: xr.Dataset, survey: Survey, priors: Priors, photoz_sigma: float | None = None
) -> xr.Dataset:
    """Classify a simulated single-epoch sample, and compute its Hubble residuals.

    Parameters
    ----------
    sample : Dataset, dimensions (candidate, band)
        From `simulate_survey` or `simulate_flux_limited_sample`.
    survey : Survey
        The one that `sample` was simulated for.
    priors : Priors
    photoz_sigma : float, optional
        The error of every host's redshift. The default is that of `sample`.

    Returns
    -------
    Dataset
        `sample` with `photo_z` at that error, and with `p_ia`, `z_ia` and `hubble_residual` (mag)
        over `candidate`. The last two assume that the object is a Ia.
    """
    sigma = sample.attrs["photoz_sigma"] if photoz_sigma is None else photoz_sigma
    data = build_observation_batch(sample, survey, priors, sigma, sample["host_z"].values)
    coarseness = get_likelihood_model(priors).sample_coarseness
    evidence = integrate_on_fixed_grids(data, priors, kernels.ESTIMATE, coarseness)
    residual_coarseness = get_likelihood_model(POPULATION).sample_coarseness
    z, residual = compute_hubble_residuals(data, evidence, residual_coarseness)
    return sample.assign(
        photo_z=sample["host_z"] + sigma * sample["photoz_deviate"],
        p_ia=("candidate", evidence.p_ia),
        z_ia=("candidate", z, {"long_name": "posterior mean redshift if a Ia"}),
        hubble_residual=("candidate", residual, {"units": "mag"}),
    ).assign_attrs(photoz_sigma=sigma)


def contamination_and_efficiency(sample: xr.Dataset, threshold: float) -> SelectionMetrics:
    """Compute the contamination and the efficiency of a cut on P(Ia).

    Parameters
    ----------
    sample : Dataset
        From `classify_sample`, with `p_ia` and the true `type`.
    threshold : float
        Objects with P(Ia) above it are selected.

    Returns
    -------
    SelectionMetrics
        The fraction of selected objects that are not Ia, and the fraction of Ia that are selected.
    """
    return compute_selection_metrics(sample["type"].values == IA, sample["p_ia"].values > threshold)
