"""The BEAMS likelihood (Kunz et al. 2007), and its maximum."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from snsieve.core.jit import kernel
from snsieve.cosmology.bias import Corrections
from snsieve.cosmology.contaminants import H12, UNCOVERED_VARIANCE, Gaussians, SimulatedContaminants
from snsieve.cosmology.newton import Arrays, minimise_sum
from snsieve.cosmology.settings import STANDARDISATION_TERMS, Bbc, Coefficients
from snsieve.cosmology.tripp import Events, compute_salt_weights

MAX_PASSES = 20
MAX_SIGMA_INT_MAG = 2.0
MAX_LN_ODDS = 1e3  # represents infinite odds
VARIANCE_TOLERANCE = 0.01  # the relative change between passes at convergence
# H12's mean residual and its extra scatter are quadratics in redshift, which start as constants.
H12_START_MAG = {"h12_mean": 1.0, "h12_scatter": 0.7}


class Distances(NamedTuple):
    """Bias-corrected distances at one value of each standardisation term.

    Attributes
    ----------
    residual : ndarray, shape (n_events,)
        From `Events.compute_residuals`, in mag.
    measurement_variance, velocity_variance : ndarray, shape (n_events,)
        From the SALT fit and lensing, and from peculiar velocities, in mag².
    salt_bias : ndarray, shape (n_events, 3)
        What was subtracted from (m, x1, c).
    variance_scale : ndarray, shape (n_events,)
        The bias map's factor on the measurement and intrinsic variance.
    variance_floor : ndarray, shape (n_events,)
        The intrinsic variance according to a 4D map, in mag².
    """

    residual: np.ndarray
    measurement_variance: np.ndarray
    velocity_variance: np.ndarray
    salt_bias: np.ndarray
    variance_scale: np.ndarray
    variance_floor: np.ndarray

    def compute_variance(self, sigma_int: float) -> np.ndarray:
        """Return the total variance in mag², shape (n_events,), for `sigma_int` in mag."""
        scaled_variance = self.variance_scale * (self.measurement_variance + sigma_int**2)
        return scaled_variance + self.variance_floor + self.velocity_variance


def compute_distances(events: Events, corrections: Corrections, **coefficients: float) -> Distances:
    """Standardise `events` with `coefficients`, and apply their `corrections`."""
    node_weights = corrections.compute_node_weights(coefficients)
    salt_bias = np.tensordot(node_weights, corrections.salt_bias, 1)
    residual = events.compute_residuals(coefficients, salt_bias)
    weights = compute_salt_weights(corrections.variance_coefficients or coefficients)
    variance = events.compute_measurement_variance(weights)
    scale = node_weights @ corrections.variance_scale
    floor = corrections.variance_floor
    return Distances(residual, variance, events.velocity_variance, salt_bias, scale, floor)


@kernel
def _evaluate_mixture(
    residual: np.ndarray,
    variance: np.ndarray,
    normalising_variance: np.ndarray,
    ln_prior_odds: np.ndarray,
    non_ia_mean: np.ndarray,
    non_ia_variance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each event's −2 ln L, and ln of its posterior odds of being a Ia.

    Parameters
    ----------
    residual, non_ia_mean : ndarray, shape (n_events,)
        From the bin's offset, in mag.
    variance, normalising_variance, non_ia_variance : ndarray, shape (n_events,)
        In mag²: in the exponent and the normalisation of the Ia Gaussian, and of the non-Ia one.
    ln_prior_odds : ndarray, shape (n_events,)
        Of being a Ia.
    """
    deviance, ln_odds = np.empty(residual.size), np.empty(residual.size)
    for n, value in enumerate(residual):
        ia = value**2 / variance[n] + np.log(normalising_variance[n])
        if ln_prior_odds[n] > MAX_LN_ODDS / 2:
            deviance[n], ln_odds[n] = ia, MAX_LN_ODDS
            continue
        non_ia = (value - non_ia_mean[n]) ** 2 / non_ia_variance[n] + np.log(non_ia_variance[n])
        prior = max(ln_prior_odds[n], -MAX_LN_ODDS)
        ln_odds[n] = prior + (non_ia - ia) / 2
        ratio = (1 + np.exp(-abs(ln_odds[n]))) / (1 + np.exp(-abs(prior)))
        deviance[n] = non_ia - 2 * (max(ln_odds[n], 0) - max(prior, 0) + np.log(ratio))
    return deviance, ln_odds


class _Evaluation(NamedTuple):
    deviance: np.ndarray  # −2 ln L
    ln_posterior_odds: np.ndarray


class BeamsFit(NamedTuple):
    """The maximum of the BEAMS likelihood.

    Attributes
    ----------
    values : dict of float
        Of each standardisation term, "sigma_int" and "scale_non_ia", which is NaN with no non-Ia.
    errors : dict of float
        Of the same but "sigma_int". An error is NaN if its parameter is not fitted.
    offsets, offset_errors : ndarray, shape (n_bins,)
        In mag.
    p_ia : ndarray, shape (n_events,)
        The posterior probability of being a Ia.
    contaminants : Gaussians
        At each event. The variance is NaN where the model has no non-Ia.
    reduced_chi2 : float
        Of the events, weighted by `p_ia`.
    chi2 : ndarray, shape (n_events,)
        Each event's −2 ln L, without the logarithm of its variance as a Ia.
    converged : bool
    """

    values: dict[str, float]
    errors: dict[str, float]
    offsets: np.ndarray
    offset_errors: np.ndarray
    p_ia: np.ndarray
    contaminants: Gaussians
    reduced_chi2: float
    chi2: np.ndarray
    converged: bool


class Likelihood:
    """The likelihood of a mixture of Ia and non-Ia, as a function of named predictors.

    The predictors are each standardisation term, "ln_scale" (ln S), "offset" (one parameter for
    each bin), and those of `H12_START_MAG`. One that is fixed has no design matrix.

    Parameters
    ----------
    events : Events
    p_ia : ndarray, shape (n_events,)
        The prior probability of being a Ia.
    bins : ndarray of int, shape (n_events,)
        The redshift bin. No bin is empty.
    corrections : Corrections
        Of `events`.
    contaminants : SimulatedContaminants, "h12" or None
    bbc : Bbc
    """

    def __init__(
        self,
        events: Events,
        p_ia: np.ndarray,
        bins: np.ndarray,
        corrections: Corrections,
        contaminants: SimulatedContaminants | str | None,
        bbc: Bbc,
    ) -> None:
        self._events, self._bbc, self._has_bias_map = events, bbc, corrections.has_map
        self._contaminants = contaminants if (p_ia < 1).any() else None
        ln_odds = logit(p_ia if self._contaminants else np.ones(p_ia.size))
        self._ln_odds = ln_odds.clip(-2 * MAX_LN_ODDS, MAX_LN_ODDS)
        # The cache holds the finite differences of one Newton step, for up to four terms.
        self._compute_distances = lru_cache(16)(partial(compute_distances, events, corrections))
        distances = self._compute_distances(**bbc.coefficients)
        self._h12_variance_floor = distances.measurement_variance + distances.velocity_variance
        self._sigma_int = bbc.sigma_int
        offset = np.median(distances.residual[p_ia >= np.median(p_ia)])
        self._frozen_offset = np.full(bins.size, offset)
        self._gaussians = Gaussians(np.zeros(bins.size), np.full(bins.size, UNCOVERED_VARIANCE))
        self._freeze_model(bbc.coefficients)

        self._scalars = bbc.coefficients | {"ln_scale": np.log(bbc.scale_non_ia)}
        free_names = [name for name in STANDARDISATION_TERMS if name not in bbc.fixed]
        if "scale_non_ia" not in bbc.fixed and (np.abs(self._ln_odds) < MAX_LN_ODDS).any():
            free_names.append("ln_scale")
        self._designs = {name: np.ones((bins.size, 1)) for name in free_names}
        self._start = {name: np.full(1, self._scalars[name], float) for name in free_names}
        self._designs["offset"] = np.eye(bins.max() + 1)[bins]
        self._start["offset"] = np.full(bins.max() + 1, offset)
        if self._contaminants == H12:
            scaled_z = (events.z - events.z.mean()) / (np.ptp(events.z) or 1)
            for name, value in H12_START_MAG.items():
                self._designs[name] = np.vander(scaled_z, 3, increasing=True)
                self._start[name] = np.array([value, 0, 0])

    def _freeze_model(self, coefficients: Coefficients) -> None:
        """Compute the variances and contaminants that a pass holds constant, at `coefficients`."""
        distances = self._compute_distances(**coefficients)
        self._frozen_variance = distances.compute_variance(self._sigma_int)
        if isinstance(self._contaminants, SimulatedContaminants):
            self._gaussians = self._contaminants.compute_gaussians(self._events, coefficients)

    def _get_scalar(self, predictors: Arrays, name: str) -> float:
        return predictors[name][0] if name in predictors else self._scalars[name]

    def _get_coefficients(self, predictors: Arrays) -> Coefficients:
        return {name: self._get_scalar(predictors, name) for name in STANDARDISATION_TERMS}

    def _get_gaussians(self, predictors: Arrays) -> Gaussians:
        if self._contaminants != H12:
            return self._gaussians
        variance = self._h12_variance_floor + predictors["h12_scatter"] ** 2
        return Gaussians(predictors["h12_mean"], variance)

    def _evaluate_events(self, predictors: Arrays) -> _Evaluation:
        distances = self._compute_distances(**self._get_coefficients(predictors))
        variance, offset = distances.compute_variance(self._sigma_int), predictors["offset"]
        # Without bias corrections, a normalisation that varied with α and β would bias both.
        normalising_variance = variance if self._has_bias_map else self._frozen_variance
        ln_odds = self._ln_odds - self._get_scalar(predictors, "ln_scale")
        mean, non_ia_variance = self._get_gaussians(predictors)
        if self._contaminants not in (None, H12) and not self._bbc.contaminants_pull:
            mean = mean + self._frozen_offset - offset  # the offset cancels in the non-Ia term
        ia_arguments = distances.residual - offset, variance, normalising_variance
        return _Evaluation(*_evaluate_mixture(*ia_arguments, ln_odds, mean, non_ia_variance))

    def find_maximum(self) -> BeamsFit:
        """Maximise the likelihood in passes. Between them, σ_int is set for a reduced χ² of 1."""
        start = self._start
        for _ in range(MAX_PASSES):
            best = minimise_sum(lambda x: self._evaluate_events(x).deviance, self._designs, start)
            start, predictors = best.values, best.predictors
            self._frozen_offset = predictors["offset"]  # before the posterior, which depends on it
            coefficients = self._get_coefficients(predictors)
            distances = self._compute_distances(**coefficients)
            evaluation = self._evaluate_events(predictors)
            p_ia = expit(evaluation.ln_posterior_odds)
            ndof = max(p_ia.sum() - sum(map(len, best.values.values())), 1)
            squares = p_ia * (distances.residual - predictors["offset"]) ** 2 / ndof
            sigma_int, previous_variance = self._sigma_int, self._frozen_variance
            chi2 = float((squares / distances.compute_variance(sigma_int)).sum())
            if "sigma_int" not in self._bbc.fixed and abs(chi2 - 1) > self._bbc.tolerance:
                self._sigma_int = _solve_sigma_int(squares, distances)
            self._freeze_model(coefficients)
            is_stable = np.allclose(previous_variance, self._frozen_variance, VARIANCE_TOLERANCE, 0)
            if is_stable := is_stable and self._sigma_int == sigma_int:
                break
        scale = np.exp(self._get_scalar(predictors, "ln_scale")) if self._contaminants else np.nan
        values = coefficients | {"sigma_int": sigma_int, "scale_non_ia": scale}
        errors = {name: float(best.errors.get(name, [np.nan])[0]) for name in self._scalars}
        errors["scale_non_ia"] = scale * errors.pop("ln_scale")
        mean, variance = self._get_gaussians(predictors)
        gaussians = Gaussians(mean, np.where(variance < UNCOVERED_VARIANCE, variance, np.nan))
        converged = best.converged and is_stable and sigma_int < MAX_SIGMA_INT_MAG
        offsets = best.values["offset"], best.errors["offset"]
        event_chi2 = evaluation.deviance - np.log(distances.compute_variance(sigma_int))
        return BeamsFit(values, errors, *offsets, p_ia, gaussians, chi2, event_chi2, converged)


def _solve_sigma_int(squares: np.ndarray, distances: Distances) -> float:
    """Return the σ_int, from 0 to `MAX_SIGMA_INT_MAG`, that gives a reduced χ² of 1.

    Parameters
    ----------
    squares : ndarray, shape (n_events,)
        Squared residuals in mag², times P(Ia), over the number of degrees of freedom.
    distances : Distances
    """

    def compute_excess(sigma_int: float) -> float:
        return (squares / distances.compute_variance(sigma_int)).sum() - 1

    if compute_excess(0) < 0:
        return 0.0
    if compute_excess(MAX_SIGMA_INT_MAG) > 0:
        return MAX_SIGMA_INT_MAG
    return brentq(compute_excess, 0, MAX_SIGMA_INT_MAG, xtol=1e-6)
