"""The network's inputs. These functions take NumPy arrays for inference, or tensors for training.

Each has a parameter `xp`, which is the module `numpy` or `torch`.
"""

import math
from types import ModuleType
from typing import Any, NamedTuple

from snsieve.core.constants import FLUX_ZERO_POINT, MAG_PER_LN_FLUX

type Array = Any  # an ndarray or a torch.Tensor

MAG_SCALE = float(MAG_PER_LN_FLUX)  # NumPy's own scalar would promote float32 arrays
MAX_POINTS = 80  # a longer light curve is averaged in bins of time
# Those bins widen away from the peak on these scales.
RISE_SCALE_DAYS = 30.0
DECLINE_SCALE_DAYS = 50.0
DETECTION_SNR = 3.0
POINT_FEATURE_COUNT = 18
OBJECT_FEATURE_COUNT = 12
LN_PIVOT_ANGSTROM = math.log(5500.0)
MIN_REDSHIFT = 1e-4
TYPICAL_REDSHIFT = 0.1


class PointSets(NamedTuple):
    """Light curves, each padded to the same number of points and in order of time.

    Attributes
    ----------
    time : array, shape (n_objects, n_points)
        In observer-frame days, from any origin.
    ln_wave, width : array, shape (n_objects, n_points)
        The centre and the full width of the equivalent top-hat band, in ln(Å).
    flux, fluxerr : array, shape (n_objects, n_points)
        At AB zero point 27.5, corrected for Galactic dust. `fluxerr` is positive in the padding.
    mask : array of bool, shape (n_objects, n_points)
        False in the padding.
    z, zerr : array, shape (n_objects,)
        The mean and standard deviation of the redshift prior. `z` is 0 if there is none.
    is_blind : array of bool, shape (n_objects,)
        Whether the brightness is withheld.
    """

    time: Array
    ln_wave: Array
    width: Array
    flux: Array
    fluxerr: Array
    mask: Array
    z: Array
    zerr: Array
    is_blind: Array


class Anchors(NamedTuple):
    """The values from which the inputs and outputs are measured, each of shape (n_objects,).

    Attributes
    ----------
    time, mag, ln_wave : array
        Those of the brightest point.
    last_time : array
        That of the last point.
    last_ln_wave, last_width : array
        The band of the last detection.
    ln_z, ln_z_unit : array
        The origin and the unit of the output ln z.
    """

    time: Array
    mag: Array
    ln_wave: Array
    last_time: Array
    last_ln_wave: Array
    last_width: Array
    ln_z: Array
    ln_z_unit: Array


class Features(NamedTuple):
    """The normalised inputs of the network.

    Attributes
    ----------
    points : array, shape (n_objects, n_points, POINT_FEATURE_COUNT)
    objects : array, shape (n_objects, OBJECT_FEATURE_COUNT)
    mask : array of bool, shape (n_objects, n_points)
    """

    points: Array
    objects: Array
    mask: Array


def _select_at_maximum(score: Array, columns: list[Array], xp: ModuleType) -> list[Array]:
    """Select from each of `columns` where `score` is highest; all are (n_objects, n_points)."""
    rows, indices = xp.arange(len(score), device=score.device), score.argmax(1)
    return [column[rows, indices] for column in columns]


def find_anchors(sets: PointSets, xp: ModuleType) -> Anchors:
    """Find the brightest point, the last detection and the redshift's origin of each of `sets`."""
    amplitude = xp.abs(sets.flux)
    score = xp.where(sets.mask, amplitude - DETECTION_SNR * sets.fluxerr, -math.inf)
    columns = [sets.time, sets.ln_wave, amplitude, sets.fluxerr]
    time, ln_wave, flux, fluxerr = _select_at_maximum(score, columns, xp)
    mag = FLUX_ZERO_POINT - MAG_SCALE * xp.log(xp.hypot(flux, fluxerr))
    last_time = xp.amax(xp.where(sets.mask, sets.time, -math.inf), 1)
    detection_times = xp.where(score >= 0, sets.time, -math.inf)
    last_ln_wave, last_width = _select_at_maximum(detection_times, [sets.ln_wave, sets.width], xp)
    z = xp.where(sets.z > 0, xp.maximum(sets.z, sets.zerr), TYPICAL_REDSHIFT).clip(MIN_REDSHIFT)
    unit = xp.where(sets.z > 0, (sets.zerr / z).clip(0.01), 1.0)
    return Anchors(time, mag, ln_wave, last_time, last_ln_wave, last_width, xp.log(z), unit)


def _approximate_distance_modulus(z: Array, xp: ModuleType) -> Array:
    """Return a smooth function of `z` near μ − 2.5 log10(1 + z). The network corrects the rest."""
    return 43.16 + 2 * MAG_SCALE * xp.log(z.clip(MIN_REDSHIFT))


def compute_features(sets: PointSets, anchors: Anchors, xp: ModuleType) -> Features:
    """Compute the inputs of `sets`, relative to their `anchors`.

    Where `sets.is_blind` is set, they do not change if all fluxes and errors are scaled alike.
    """
    dilation = 1 + sets.z[:, None]
    scale = xp.exp((anchors.mag[:, None] - FLUX_ZERO_POINT) / MAG_SCALE)
    flux, error = (sets.flux * scale).clip(-10, 10), (sets.fluxerr * scale).clip(1e-4, 100)
    days = (sets.time - anchors.time[:, None]) / dilation
    days_to_last = (anchors.last_time[:, None] - sets.time).clip(0) / dilation
    ln_rest_wave = sets.ln_wave - xp.log(dilation) - LN_PIVOT_ANGSTROM
    snr = flux / error
    points = [
        2 * days / (xp.abs(days) + 4),
        3 * days / (xp.abs(days) + 20),
        4 * days / (xp.abs(days) + 150),
        2 * days_to_last / (days_to_last + 10),
        3 * ln_rest_wave,
        xp.sin(6 * ln_rest_wave),
        xp.cos(6 * ln_rest_wave),
        xp.sin(14 * ln_rest_wave),
        xp.cos(14 * ln_rest_wave),
        4 * (sets.ln_wave - anchors.ln_wave[:, None]),
        3 * (sets.ln_wave - anchors.last_ln_wave[:, None]),
        5 * sets.width - 1,
        3 * flux - 1,
        xp.log(xp.maximum(xp.abs(flux), error)) + 1,
        0.7 * xp.log(error) + 2,
        2 * snr / (xp.abs(snr) + 4),
        xp.where(sets.flux == 0, 1.0, xp.zeros_like(flux)),
        xp.ones_like(flux),
    ]

    zeros, has_z = xp.zeros_like(sets.z), sets.z > 0
    has_mag, has_luminosity = ~sets.is_blind, has_z & ~sets.is_blind
    luminosities = [
        (anchors.mag - _approximate_distance_modulus(z, xp) + 18.5) / 1.5
        for z in (sets.z, sets.z + sets.zerr, (sets.z - sets.zerr).clip(0) + 0.1 * sets.zerr)
    ]
    objects = [
        xp.where(has_z, 1.0, zeros),
        xp.where(has_mag, 0.0, zeros + 1),
        2 * xp.log1p(sets.z),
        xp.where(has_z, anchors.ln_z + 2.5, 0.0) / 2,
        xp.where(has_z, xp.log1p(sets.zerr / 0.01) / 2, 0.0),
        xp.where(has_z, 2 * anchors.ln_z_unit, 0.0),
        *(xp.where(has_luminosity, xp.asinh(value / 3) * 3, 0.0) for value in luminosities),
        xp.where(has_mag, (anchors.mag - 20) / 3, 0.0),
        xp.log((zeros[:, None] + sets.mask).sum(1)) - 3,
        3 * (anchors.ln_wave - LN_PIVOT_ANGSTROM),
    ]
    return Features(xp.stack(points, -1), xp.stack(objects, -1), sets.mask)
