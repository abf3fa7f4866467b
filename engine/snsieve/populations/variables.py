"""Sources that vary about a reference image, as mixtures of Gaussian processes in flux.

docs/method.md gives the formulae, under "AGN and stars".
"""

from typing import Any, NamedTuple

import numpy as np

from snsieve.core.constants import MAG_PER_LN_FLUX
from snsieve.populations.variability import B_ANGSTROM, V_ANGSTROM

PIVOT_ANGSTROM = 6200.0  # amplitudes are fluxes at this observed wavelength
BACKGROUND_DAYS = 200.0  # the correlation time of the residuals of image subtraction


class Process(NamedTuple):
    """One Gaussian process of unit amplitude. Times are in observer-frame days.

    Attributes
    ----------
    weight : float
        Its prior probability in its mixture.
    slope : float
        The mean spectrum is f_ν ∝ λ^slope.
    tilt : float
        The standard deviation of that slope.
    band_scatter : float
        The fraction of the flux that is independent in each band.
    offset : float
        The standard deviation of the constant term: the mean flux minus that of the reference.
    walk : float
        The standard deviation of the damped random walk.
    days : float
        The damping time of that walk.
    rise_days, decay_days : float
        The e-folding times of an envelope about the brightest point, which multiplies both terms.
    background : float
        The standard deviation of what is independent in each band, outside the envelope: a third
        each of a constant, a slow drift and white noise.
    is_smooth : bool
        Whether the walk is differentiable, with a Matérn-3/2 kernel in place of an exponential.
    """

    weight: float
    slope: float
    tilt: float
    band_scatter: float
    offset: float
    walk: float
    days: float
    rise_days: float = np.inf
    decay_days: float = np.inf
    background: float = 0.02
    is_smooth: bool = False

    @property
    def colour_scatter(self) -> float:
        """The standard deviation of B−V at one epoch, in mag."""
        terms = self.tilt * np.log(V_ANGSTROM / B_ANGSTROM), self.band_scatter, self.band_scatter
        return float(MAG_PER_LN_FLUX * np.linalg.norm(terms))

    def scale_colour_scatter(self, factor: float) -> Process:
        """Return a copy whose `colour_scatter` is multiplied by `factor`."""
        return self._replace(tilt=factor * self.tilt, band_scatter=factor * self.band_scatter)


def build_agn_processes(**fitted: Any) -> tuple[Process, ...]:
    """Return the mixture about the `fitted` fields of `Process`: four damping times."""
    mean = Process(weight=1.0, walk=1.0, **fitted)
    factors = {1 / 16: 0.15, 1 / 4: 0.3, 1: 0.4, 4: 0.15}  # faint nuclei vary faster than quasars
    return tuple(mean._replace(weight=w, days=f * mean.days) for f, w in factors.items())


# The values below are assumed. The slopes are those of hot, solar and cool stars.
STAR_PROCESSES = (
    *(
        Process(0.07, slope, 0.8, 0.2, offset, walk, days, is_smooth=days > 1)
        for slope in (-1.0, 1.0, 3.5)
        # A constant residual; a period shorter than the cadence; a slow pulsation.
        for offset, walk, days in [(1.0, 0.03, 30.0), (0.7, 1.0, 0.2), (0.7, 1.0, 15.0)]
    ),
    # A flare; a dwarf nova; a fast and a slow nova.
    Process(0.12, 0.0, 1.5, 0.4, 1.0, 0.5, 0.1, 0.3, 0.3),
    Process(0.10, -0.3, 0.8, 0.15, 1.0, 0.4, 3.0, 1.0, 4.0),
    Process(0.10, 0.0, 1.0, 0.15, 1.0, 0.4, 8.0, 1.5, 12.0),
    Process(0.05, 0.5, 1.0, 0.15, 1.0, 0.4, 8.0, 3.0, 40.0),
)
# A transient outside its template's phases: a tail, a slow rise and the subtraction's residuals.
TAIL_PROCESSES = tuple(
    Process(weight * share, 0.5, 1.5, 0.3, 1.0, 0.5, 100.0, days / 4, days, background)
    for days, weight in [(40.0, 0.5), (120.0, 0.35), (400.0, 0.15)]
    for background, share in [(0.005, 0.5), (0.03, 0.4), (0.15, 0.1)]
)


def compute_process_covariances(
    processes: tuple[Process, ...], waves: np.ndarray, delays: np.ndarray
) -> np.ndarray:
    """Compute the covariance of the flux under each process, for an amplitude of 1.

    Parameters
    ----------
    processes : tuple of Process
    waves : ndarray, shape (n_points,)
        Observed wavelengths in Å. Points of equal wavelength are in the same band.
    delays : ndarray, shape (..., n_points)
        Days after the brightest point.

    Returns
    -------
    ndarray, shape (..., n_processes, n_points, n_points)
    """
    delays = delays[..., None, None, :]
    ln_waves, lags = np.log(waves / PIVOT_ANGSTROM), np.abs(delays.mT - delays)
    is_same_band, centred = waves[:, None] == waves, ln_waves - np.unique(ln_waves).mean()
    tilts, background = np.outer(centred, centred), np.exp(-lags / BACKGROUND_DAYS)
    background = (is_same_band * (1 + background) + np.eye(waves.size)) / 3
    # Each field has shape (n_processes, 1, 1).
    values: Any = Process(*np.array(processes, float).T[..., None, None])
    e_folds = np.maximum(delays / values.decay_days, -delays / values.rise_days)
    mean = np.exp(values.slope * ln_waves - e_folds.clip(max=30))
    days, indices = np.unique(values.days.ravel(), return_inverse=True)
    walk = np.exp(-lags / days[:, None, None]).take(indices, axis=-3)
    walk *= values.walk**2 * (1 + values.is_smooth / values.days * lags)
    in_wave = 1 + values.tilt**2 * tilts + values.band_scatter**2 * is_same_band
    return mean.mT * mean * (values.offset**2 + walk) * in_wave + values.background**2 * background
