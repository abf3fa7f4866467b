"""How supernovae of one type differ from their template, as a Gaussian process."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from snsieve.core.constants import MAG_PER_LN_FLUX
from snsieve.core.fastmath import exp, f32, log
from snsieve.core.jit import kernel

B_ANGSTROM = 4400.0
V_ANGSTROM = 5500.0
UV_ANGSTROM = 4200.0
# Calibration and host subtraction: each error includes this fraction of its band's highest flux.
ERROR_FLOOR = 0.015
# Flux below this S/N has no correlated error, or a model with a large scatter would fit the noise.
NOISE_SNR = 2.5
# No transient is negative, so a negative flux has this scatter, in ln(flux), under every type.
NEGATIVE_SCATTER = 0.1
# Scatter cannot make a detection from a model below this fraction of it. The deficit adds to χ², up
# to the square of the detection's S/N or of `MAX_DEFICIT_SNR`.
DEFICIT_FLUX_RATIO = 0.125
MAX_DEFICIT_SNR = 6.0
# Of Student's t, whose heavy tails cover peculiar supernovae and underestimated errors.
DEGREES_OF_FREEDOM = 10.0


class ScatterModel(NamedTuple):
    """The scatter about a template: terms that are constant in time, and terms that drift.

    Attributes
    ----------
    tilt : float
        Standard deviation of B−V through a change of temperature, in mag.
    tilt_in_v : float
        The change in V per magnitude of tilt.
    features : float
        Standard deviation of independent parts of the spectrum, in mag.
    width : float
        The correlation length of the features, in ln(wavelength).
    ultraviolet : float
        The growth of the features below `UV_ANGSTROM`.
    grey_drift, tilt_drift, feature_drift : float
        Standard deviations of the time-varying brightness, tilt and features, in mag.
    days : float
        The correlation time of the drifts, in rest-frame days.
    """

    tilt: float = 0.0
    tilt_in_v: float = 0.0
    features: float = 0.07
    width: float = 0.01
    ultraviolet: float = 0.0
    grey_drift: float = 0.0
    tilt_drift: float = 0.0
    feature_drift: float = 0.0
    days: float = 20.0

    @property
    def colour_scatter(self) -> float:
        """The standard deviation of rest-frame B−V at one epoch, in mag."""
        decorrelation = 2 - 2 * np.exp(-0.5 * (np.log(V_ANGSTROM / B_ANGSTROM) / self.width) ** 2)
        features = decorrelation * (self.features**2 + self.feature_drift**2)
        return float(np.sqrt(self.tilt**2 + self.tilt_drift**2 + features))

    def with_colour_scatter(self, scatter: float) -> ScatterModel:
        """Return a copy whose chromatic terms are scaled to a `colour_scatter` of `scatter`."""
        scale = scatter / self.colour_scatter
        names = ["tilt", "features", "tilt_drift", "feature_drift"]
        return self._replace(**{name: scale * getattr(self, name) for name in names})


CORE_COLLAPSE_SCATTER = ScatterModel(0.08, 1.0, 0.04, 0.13, 4.0, 0.2, 0.08, 0.05, 30.0)  # typical


def draw_deviations(
    model: ScatterModel, waves: np.ndarray, z: np.ndarray, ages: np.ndarray, rng: Generator
) -> np.ndarray:
    """Draw deviations from a template, with the covariance of `compute_covariance`.

    Parameters
    ----------
    model : ScatterModel
    waves : ndarray, shape (n_bands,)
        Observed wavelengths, in Å.
    z : ndarray, shape (n_objects,)
    ages : ndarray, shape (n_ages,)
        In rest-frame days.
    rng : Generator

    Returns
    -------
    ndarray, shape (n_objects, n_ages, n_bands)
        Changes in ln(flux).
    """
    rest_waves = waves / (1 + z[:, None, None])
    tilt = (V_ANGSTROM / rest_waves - 1) / (V_ANGSTROM / B_ANGSTROM - 1)
    growth = 1 + model.ultraviolet * (UV_ANGSTROM / rest_waves - 1).clip(0) ** 2
    separation = np.log(waves[:, None] / waves) / model.width
    lag = np.sqrt(3) * np.abs(ages[:, None] - ages) / model.days
    wave_factor, time_factor = (
        np.linalg.cholesky(matrix + 1e-9 * np.eye(len(matrix)))
        for matrix in (np.exp(-0.5 * separation**2), (1 + lag) * np.exp(-lag))
    )
    constant = rng.standard_normal((z.size, 1, 1 + waves.size))
    drifting = time_factor @ rng.standard_normal((z.size, ages.size, 2 + waves.size))
    features = model.features * constant[..., 1:] + model.feature_drift * drifting[..., 2:]
    mag = model.tilt * constant[..., :1] * (tilt + model.tilt_in_v)
    mag = mag + growth * (features @ wave_factor.T)
    mag += model.grey_drift * drifting[..., :1] + model.tilt_drift * drifting[..., 1:2] * tilt
    return mag / MAG_PER_LN_FLUX


@kernel
def compute_covariance(
    diversity: tuple[float, ...], waves: np.ndarray, times: np.ndarray, redshifts: np.ndarray
) -> np.ndarray:
    """Compute the covariance of a light curve's ln(flux) about its template.

    Parameters
    ----------
    diversity : tuple of float
        A `ScatterModel` as a plain tuple, which Numba unboxes much faster.
    waves : ndarray, shape (n_points,)
        Observed wavelengths in Å.
    times : ndarray, shape (n_redshifts, n_points)
        Observed times in days.
    redshifts : ndarray, shape (n_redshifts,)

    Returns
    -------
    ndarray of float32, shape (n_redshifts, n_points, n_points)
    """
    model, size = ScatterModel(*diversity), waves.size
    out = np.empty((redshifts.size, size, size), np.float32)
    ln_wave, days = np.empty(size, np.float32), np.empty(size, np.float32)
    tilt, growth = np.empty(size, np.float32), np.empty(size, np.float32)
    tilt_var, in_v = f32(model.tilt**2), f32(model.tilt_in_v)
    features, sharpness = f32(model.features**2), f32(-0.5 / model.width**2)
    grey, tilt_drift = f32(model.grey_drift**2), f32(model.tilt_drift**2)
    feature_drift = f32(model.feature_drift**2)
    for row, z in enumerate(redshifts):
        for i in range(size):
            ln_wave[i], days[i] = log(f32(waves[i] / V_ANGSTROM)), times[row, i] - times[row, 0]
            # Wien's law, in units of its effect on B−V.
            tilt[i] = (V_ANGSTROM * (1 + z) / waves[i] - 1) / (V_ANGSTROM / B_ANGSTROM - 1)
            growth[i] = 1 + model.ultraviolet * max(UV_ANGSTROM * (1 + z) / waves[i] - 1, 0) ** 2
        rate = f32(np.sqrt(3) / (model.days * (1 + z)))
        for i in range(size):
            for j in range(size):
                overlap = growth[i] * growth[j] * exp(sharpness * (ln_wave[i] - ln_wave[j]) ** 2)
                lag = rate * abs(days[i] - days[j])
                in_time = (f32(1) + lag) * exp(-lag)  # Matérn 3/2
                total = tilt_var * (tilt[i] + in_v) * (tilt[j] + in_v) + features * overlap
                total += in_time * (grey + tilt_drift * tilt[i] * tilt[j] + feature_drift * overlap)
                out[row, i, j] = total * f32(MAG_PER_LN_FLUX**-2)
    return out
