"""The likelihood that a candidate is an AGN or a star, which vary about their reference image."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logsumexp, ndtr

from snsieve.classify.bayesian.grid import build_components
from snsieve.classify.bayesian.kernels import average_followup_probability
from snsieve.classify.bayesian.likelihood import (
    BLIND_SCATTER_LN_FLUX,
    LikelihoodEvaluator,
    ObservationBatch,
)
from snsieve.classify.bayesian.process_likelihood import evaluate_processes
from snsieve.core.constants import FLUX_ZERO_POINT, MAG_PER_LN_FLUX
from snsieve.models.dust import compute_galactic_transmission
from snsieve.populations import agn
from snsieve.populations.priors import Priors, TypePrior
from snsieve.populations.registry import IA, POPULATION_FIT, Group
from snsieve.populations.variability import ERROR_FLOOR
from snsieve.populations.variables import TAIL_PROCESSES, Process, compute_process_covariances

# The nodes of ln(amplitude over the largest flux). One epoch constrains it only loosely.
CURVE_LN_AMPLITUDES = np.linspace(-6.0, 2.4, 43)
EPOCH_LN_AMPLITUDES = np.linspace(-6.0, 3.6, 17)
TAIL_LN_AMPLITUDE = (-1.0, 1.0)  # its mean and standard deviation, relative to the peak flux

MAX_SPECTROSCOPIC_SIGMA = 0.02  # a wider redshift prior is a photo-z, which can fail
MAX_PHOTOMETRIC_SIGMA = 0.45  # a wider one is no redshift
# The probability that a star is given a host's spectroscopic redshift, a photo-z, or none.
STAR_REDSHIFT_PROBABILITIES = np.array([0.01, 0.2, 1.0])
# The mean and standard deviation of the AB magnitude of an amplitude, if the distance is unknown.
FREE_AMPLITUDE_MAG = (20.5, 5.0)
FOLLOWUP_TYPE = "Ibc"  # see `compute_variable_likelihoods`


class FullLightCurve(NamedTuple):
    """Every point of a batch: those within the templates' phases, and then the distant ones.

    Attributes
    ----------
    waves : ndarray, shape (n_points,)
    delays : ndarray, shape (n_points,)
        As in `ObservationLayout`. If the objects have their own, the shape is that of `flux`.
    flux, error : ndarray, shape (n_objects, n_points)
        The error includes `ERROR_FLOOR` times the band's largest flux, of either sign.
    mwebv : float
        If the objects have their own, an array of shape (n_objects, 1).
    """

    waves: np.ndarray
    delays: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    mwebv: float | np.ndarray

    @classmethod
    def from_observations(cls, data: ObservationBatch) -> FullLightCurve:
        """Join the points of `data` and its distant points."""
        layout, flux, error = data.layout, data.flux, data.fluxerr
        waves, delays = layout.waves, np.array(layout.delays)
        if distant := data.distant_points:
            waves = np.append(waves, [band.effective_wavelength for band in distant.bands])
            delays = np.append(delays, distant.times - layout.mjd)
            flux, error = (
                np.append(flux, distant.flux)[None],
                np.append(error, distant.fluxerr)[None],
            )
        max_flux = (np.abs(flux)[:, None] * (waves[:, None] == waves)).max(axis=2)
        error = np.hypot(error, ERROR_FLOOR * max_flux)
        if data.layouts:
            return cls(waves, data.delays, flux, error, data.mwebv[:, None])
        return cls(waves, delays, flux, error, layout.mwebv)

    def select_points(self, points: slice | np.ndarray) -> FullLightCurve:
        """Select `points`, a slice or a mask."""
        flux, error = self.flux[:, points].copy(), self.error[:, points].copy()
        return FullLightCurve(self.waves[points], self.delays[..., points], flux, error, self.mwebv)

    def compute_covariances(self, processes: tuple[Process, ...]) -> np.ndarray:
        """Compute the covariances of `processes` at these points, through Galactic dust."""
        transmission = compute_galactic_transmission(self.waves, self.mwebv)
        covariances = compute_process_covariances(processes, self.waves, self.delays)
        return covariances * (transmission[..., None, :, None] * transmission[..., None, None, :])

    def evaluate_grid(self, processes: tuple[Process, ...], ln_nodes: np.ndarray) -> np.ndarray:
        """Evaluate `processes` at the amplitudes `ln_nodes`, shape (n_objects, n_amplitudes).

        The result, of shape (n_objects, n_processes, n_amplitudes), is ln of the likelihood times
        each process's weight and the step between the nodes.
        """
        covariances = np.array(self.compute_covariances(processes), copy=None, order="C", ndmin=4)
        ln_like = evaluate_processes(covariances, self.flux, self.error, np.exp(ln_nodes))
        weights = np.array([[process.weight] for process in processes]) * np.diff(ln_nodes[0, :2])
        return ln_like + np.log(weights)

    def build_ln_amplitudes(self) -> np.ndarray:
        """Build nodes about each object's largest flux, with shape (n_objects, n_amplitudes)."""
        transmission = compute_galactic_transmission(self.waves, self.mwebv)
        ln_flux = np.log((np.maximum(np.abs(self.flux), self.error) / transmission).max(axis=1))
        is_one_epoch = np.unique(self.waves).size == self.waves.size
        return ln_flux[:, None] + (EPOCH_LN_AMPLITUDES if is_one_epoch else CURVE_LN_AMPLITUDES)


def _compute_gaussian(x: np.ndarray, mean: np.ndarray | float, sigma: float) -> np.ndarray:
    """Evaluate the normal density of `mean` and `sigma` at the regular nodes `x`, shape (m, n).

    The first node also takes the probability below it, where a source is lost in the noise.
    """
    deviates, step = (x - mean) / sigma, (x[0, 1] - x[0, 0]) / sigma
    density = np.exp(-0.5 * deviates.clip(-30, 30) ** 2) / (sigma * np.sqrt(2 * np.pi))
    density[:, 0] = ndtr(deviates[:, 0].clip(-30) + step / 2) / (step * sigma)
    return density


def compute_amplitude_prior(
    data: ObservationBatch, priors: Priors, prior: TypePrior, ln_amplitudes: np.ndarray
) -> np.ndarray:
    """Compute the prior density of ln(amplitude) of a variable type, at each redshift node.

    An AGN's follows from its luminosity. A nucleus that outshines its host invalidates a photo-z,
    so its distance is then unknown, as a star's always is.

    Parameters
    ----------
    data : ObservationBatch
    priors : Priors
    prior : TypePrior
        One of `priors.variables`.
    ln_amplitudes : ndarray, shape (n_objects, n_amplitudes)

    Returns
    -------
    ndarray, shape (n_nodes, n_amplitudes)
        Times the weight of the redshift, and for a star the probability that it has one.
    """
    nodes = data.nodes
    mean_mag, sigma_mag = FREE_AMPLITUDE_MAG
    mean = (FLUX_ZERO_POINT - mean_mag) / MAG_PER_LN_FLUX
    free = _compute_gaussian(ln_amplitudes, mean, sigma_mag / MAG_PER_LN_FLUX)
    if priors.blind:
        centre = ln_amplitudes.mean(axis=1, keepdims=True)
        free = _compute_gaussian(ln_amplitudes, centre, BLIND_SCATTER_LN_FLUX)
    redshift_kinds = np.searchsorted([MAX_SPECTROSCOPIC_SIGMA, MAX_PHOTOMETRIC_SIGMA], nodes.widths)
    if prior.transient_class.group is Group.STAR:
        return (free * STAR_REDSHIFT_PROBABILITIES[redshift_kinds, None]).repeat(nodes.counts, 0)
    if priors.blind:
        return free.repeat(nodes.counts, 0)
    mag = prior.abs_mag + agn.compute_evolution(nodes.z)
    mag += priors.cosmology.compute_distance_modulus(nodes.z)
    mean = (FLUX_ZERO_POINT - mag[:, None]) / MAG_PER_LN_FLUX
    mean += np.log(POPULATION_FIT["agn"]["amplitude"] * (1 + nodes.z[:, None]))
    sigma = prior.mag_scatter / MAG_PER_LN_FLUX
    density = _compute_gaussian(ln_amplitudes.repeat(nodes.counts, 0), mean, sigma)
    density *= np.exp(min(priors.selection.slope, 1) * nodes.ln_nearness)[:, None]
    p_free = (redshift_kinds == 1) * agn.compute_outshining_probability(np.array(prior.abs_mag))
    p_free = p_free.repeat(nodes.counts)[:, None]
    return (1 - p_free) * density + p_free * free.repeat(nodes.counts, 0)


def _compute_tail_likelihood(curve: FullLightCurve, near_count: int) -> float:
    """Compute ln of a transient's likelihood of the points of `curve` after `near_count`."""
    if near_count == curve.waves.size:
        return 0.0
    ln_amplitudes = curve.select_points(slice(near_count)).build_ln_amplitudes()
    ln_peak = np.log(np.maximum(curve.flux, curve.error)[0, :near_count].max())
    grid = curve.select_points(slice(near_count, None)).evaluate_grid(TAIL_PROCESSES, ln_amplitudes)
    density = _compute_gaussian(ln_amplitudes - ln_peak, *TAIL_LN_AMPLITUDE)
    return float(logsumexp(grid + np.log(density)))


def list_interpretations(curve: FullLightCurve) -> list[tuple[FullLightCurve, float]]:
    """List the points of `curve` that a variable must explain, each with ln of a further factor.

    An alert stream reports a limit, which has a flux of exactly 0, whenever it rejects a detection,
    as it often does on a bright star. So half of the prior goes to the limits being independent of
    the flux, at an unknown rate.
    """
    is_limit = curve.flux[0] == 0
    if len(curve.flux) > 1 or is_limit.all() or not is_limit.any():
        return [(curve, 0.0)]
    ln_factor = betaln(1 + is_limit.sum(), 1 + (~is_limit).sum())
    ln_factor -= np.log(np.sqrt(2 * np.pi) * curve.error[0, is_limit]).sum()
    return [(curve, np.log(0.5)), (curve.select_points(~is_limit), np.log(0.5) + ln_factor)]


def compute_variable_likelihoods(evaluator: LikelihoodEvaluator) -> np.ndarray:
    """Compute the ln likelihood of each variable type, at each node of the redshift prior.

    The transients' likelihoods omit the distant points. These include them, and are divided by
    the likelihood of those points as a transient's tail, so that all ratios are of the same data.

    A variable has no peak, so it is given the follow-up probability of a supernova of the same S/N,
    averaged over the prior on age of `FOLLOWUP_TYPE`, or of Ia if the priors have no such type.

    Parameters
    ----------
    evaluator : LikelihoodEvaluator

    Returns
    -------
    ndarray, shape (n_variables, n_nodes)
    """
    data, priors, counts = evaluator.data, evaluator.priors, evaluator.data.nodes.counts
    ln_like = np.empty((len(priors.variables), data.nodes.z.size))
    if not priors.variables:
        return ln_like
    curve = FullLightCurve.from_observations(data)
    ln_amplitudes = curve.build_ln_amplitudes()
    for index, prior in enumerate(priors.variables):
        terms = [
            points.evaluate_grid(prior.processes, ln_amplitudes) + ln_factor
            for points, ln_factor in list_interpretations(curve)
        ]
        by_cell = np.concatenate(terms, axis=1)
        ln_peak = by_cell.max(axis=(1, 2))
        by_amplitude = np.exp(by_cell - ln_peak[:, None, None]).sum(axis=1).repeat(counts, 0)
        density = compute_amplitude_prior(data, priors, prior, ln_amplitudes)
        ln_like[index] = ln_peak.repeat(counts) + np.log(np.vecdot(by_amplitude, density))

    supernova = priors[FOLLOWUP_TYPE if FOLLOWUP_TYPE in priors.type_names else IA]
    for component in build_components(supernova, priors)[:1]:  # empty if no age is allowed
        ages = component.age_luminosity, component.age_prior
        ln_like += np.log(average_followup_probability(evaluator.faintness, *ages)).repeat(counts)
    return ln_like - _compute_tail_likelihood(curve, len(data.layout.bands))
