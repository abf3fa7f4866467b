"""Whether a light curve holds a source at all, and whether a transient fits all of it."""

from enum import StrEnum
from functools import cache

import numpy as np
from scipy.special import fdtrc, ndtr

from snsieve.classify.bayesian.likelihood import ObservationBatch
from snsieve.classify.bayesian.variables import FullLightCurve
from snsieve.classify.epochs import DETECTION_SNR
from snsieve.populations.registry import POPULATION_FIT

MAX_FALSE_ALARM_PROBABILITY = 1e-3
SEARCH_HALF_WIDTHS_DAYS = np.array([1.5, 12.0, 60.0])
SECURE_SNR = 6.0  # significant for any number of bands, so one visit above it needs no search
NIGHT_DAYS = 0.5  # on either side of the most significant point
MAX_RETURN_DAYS = 15.0  # a supernova that was detected is usually still so within this time


class Detection(StrEnum):
    """How securely a source is detected. `impostor_test` shows the last two values."""

    SECURE = "secure"
    ONE_NIGHT = "one night"
    NONE = "undetected"


def _is_significant(curve: FullLightCurve) -> bool:
    """Return whether pure noise is unlikely to give the fluxes of `curve`, which is one object.

    The statistic is the highest S/N, of either sign, of the mean flux in a window about any point,
    in its band or in all. Each distinct window counts as a trial.
    """
    weight = curve.error[0] ** -2
    lags = np.abs(curve.delays[:, None] - curve.delays)
    windows = lags <= SEARCH_HALF_WIDTHS_DAYS[:, None, None]
    windows = np.concatenate([windows, windows & (curve.waves[:, None] == curve.waves)])
    snr = np.abs(windows @ (weight * curve.flux[0])) / np.sqrt(windows @ weight)
    trial_count = len({row.tobytes() for row in windows.reshape(-1, weight.size)})
    return bool(2 * trial_count * ndtr(-snr.max()) < MAX_FALSE_ALARM_PROBABILITY)


def assess_detection(data: ObservationBatch) -> Detection:
    """Assess the one object of `data`.

    It is a source of one night if only that night is significant, although a point soon afterwards
    was deep enough to detect it again. A source that has not been observed since is secure.
    """
    is_one_visit = len(data.layout.by_band) == data.flux.size and not data.distant_points
    if is_one_visit and (data.flux / data.fluxerr).max() > SECURE_SNR:
        return Detection.SECURE
    curve = FullLightCurve.from_observations(data)
    if not _is_significant(curve):
        return Detection.NONE
    flux, error = curve.flux[0], curve.error[0]
    peak = (flux / error).argmax()
    days = curve.delays - curve.delays[peak]
    is_return = (days > NIGHT_DAYS) & (days < MAX_RETURN_DAYS) & (curve.waves == curve.waves[peak])
    is_gone = (is_return & (flux[peak] - flux > DETECTION_SNR * error)).any()
    if is_gone and not _is_significant(curve.select_points(np.abs(days) > NIGHT_DAYS)):
        return Detection.ONE_NIGHT
    return Detection.SECURE


@cache
def _interpolate_distribution(point_count: int) -> list[float]:
    """Return the F distribution's scale and two degrees of freedom, for `point_count` points."""
    table = POPULATION_FIT["fit_probability"]
    ln_counts, ln_count = np.log(table["point_count"]), np.log(point_count)
    return [
        np.exp(np.interp(ln_count, ln_counts, np.log(table[name])))
        for name in ("chi2_per_point", "dof", "scale_dof")
    ]


def compute_fit_probability(chi2: float, point_count: int) -> float:
    """Compute the fraction of simulated transients whose best fit is worse.

    Parameters
    ----------
    chi2 : float
        Of the best transient, over all points, under the population model.
    point_count : int

    Returns
    -------
    float
        From a scaled F distribution, which assets/build/calibrate_fit.py fits to simulations.
    """
    per_point, *dofs = _interpolate_distribution(point_count)
    return float(fdtrc(*dofs, chi2 / (per_point * point_count)))
