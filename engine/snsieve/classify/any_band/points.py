"""Conversion of a `LightCurveBatch` to the network's points: dereddened, binned and padded."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snsieve.classify.any_band.features import (
    DECLINE_SCALE_DAYS,
    DETECTION_SNR,
    MAX_POINTS,
    RISE_SCALE_DAYS,
    PointSets,
)
from snsieve.core.ragged import compute_offsets, concatenate_ranges
from snsieve.data.bandpass import Bandpass
from snsieve.data.light_curves import LightCurveBatch
from snsieve.models.dust import compute_galactic_transmission

WAVE_RANGE_ANGSTROM = (1500.0, 50_000.0)  # of the centres of the bands in training
FIRST_BIN_DAYS = 0.5  # the width at the peak that is tried first
BIN_GROWTH = 1.25


class TopHat(NamedTuple):
    """The band with the same mean `ln_wave` and variance as a real one; `width` is in ln(Å)."""

    ln_wave: float
    width: float


class RaggedPoints(NamedTuple):
    """Points in flat arrays, object by object and in order of time.

    Attributes
    ----------
    counts : ndarray of int, shape (n_objects,)
    mjd, band, flux, fluxerr : ndarray, shape (n_points,)
        As in `LightCurveBatch`.
    """

    counts: np.ndarray
    mjd: np.ndarray
    band: np.ndarray
    flux: np.ndarray
    fluxerr: np.ndarray

    @property
    def owners(self) -> np.ndarray:
        """The index of each point's object, with shape (n_points,)."""
        return np.arange(self.counts.size).repeat(self.counts)

    def count_points(self, mask: np.ndarray) -> np.ndarray:
        """Count each object's points in `mask`, of shape (n_points,); return (n_objects,)."""
        return np.diff(compute_offsets(mask)[compute_offsets(self.counts)])

    def select_points(self, mask: np.ndarray) -> RaggedPoints:
        """Select the points in `mask`, of shape (n_points,)."""
        return RaggedPoints(self.count_points(mask), *(column[mask] for column in self[1:]))


@lru_cache(maxsize=1024)
def compute_top_hat(band: Bandpass) -> TopHat:
    """Compute the top-hat band that is equivalent to `band`."""
    ln_wave = np.linspace(np.log(band.wave[0]), np.log(band.wave[-1]), 1000)
    weights = np.interp(np.exp(ln_wave), band.wave, band.trans)
    mean = np.average(ln_wave, weights=weights)
    variance = np.average((ln_wave - mean) ** 2, weights=weights)
    return TopHat(float(mean), float(np.sqrt(12 * variance)))


def is_band_supported(band: Bandpass) -> bool:
    """Return whether the centre of `band` is within `WAVE_RANGE_ANGSTROM`."""
    return WAVE_RANGE_ANGSTROM[0] <= np.exp(compute_top_hat(band).ln_wave) <= WAVE_RANGE_ANGSTROM[1]


def compute_extinction_coefficients(ln_waves: np.ndarray) -> np.ndarray:
    """Compute the Galactic optical depth per unit of E(B−V) at `ln_waves`, of any shape."""
    return -np.log(compute_galactic_transmission(np.exp(ln_waves).clip(*WAVE_RANGE_ANGSTROM), 1.0))


def extract_points(curves: LightCurveBatch) -> RaggedPoints:
    """Return the points of `curves` that are in supported bands, corrected for Galactic dust."""
    mwebv = np.nan_to_num(curves.objects["mwebv"].to_numpy(float)).repeat(curves.counts)
    ln_waves = np.array([compute_top_hat(band).ln_wave for band in curves.bands])
    gain = np.exp(mwebv * compute_extinction_coefficients(ln_waves)[curves.band])
    fluxes = gain * curves.flux, gain * curves.fluxerr
    points = RaggedPoints(curves.counts, curves.mjd, curves.band, *fluxes)
    is_supported = np.array([*map(is_band_supported, curves.bands)], bool)
    return points if is_supported.all() else points.select_points(is_supported[curves.band])


def find_last_detections(points: RaggedPoints | LightCurveBatch) -> np.ndarray:
    """Find the row in `points` of each object's last positive detection, or −1; (n_objects,)."""
    rows = np.append(-1, np.flatnonzero(points.flux >= DETECTION_SNR * points.fluxerr))
    offsets = compute_offsets(points.counts)
    last = rows[rows.searchsorted(offsets[1:]) - 1]
    return np.where(last >= offsets[:-1], last, -1)


def compress_time(days: np.ndarray) -> np.ndarray:
    """Map `days` from the peak, of any shape, to a finite range, with a slope of 1 at the peak."""
    return days / (1 + np.maximum(-days / RISE_SCALE_DAYS, days / DECLINE_SCALE_DAYS))


def _find_peak_times(points: RaggedPoints) -> np.ndarray:
    """Find the MJD of each object's brightest point, ignoring single outliers; (n_objects,).

    Every object of `points` needs at least two points.
    """
    score, offsets = (
        np.abs(points.flux) - DETECTION_SNR * points.fluxerr,
        compute_offsets(points.counts),
    )
    before, after = np.roll(score, 1), np.roll(score, -1)
    before[offsets[:-1]] = after[offsets[1:] - 1] = -np.inf
    score = np.minimum(score, np.maximum(before, after))
    is_highest = score == np.maximum.reduceat(score, offsets[:-1]).repeat(points.counts)
    return np.minimum.reduceat(np.where(is_highest, points.mjd, np.inf), offsets[:-1])


def _average_bins(points: RaggedPoints) -> RaggedPoints:
    """Average each band of `points` in the narrowest bins that leave `MAX_POINTS` or fewer.

    An object with more bands than `MAX_POINTS` keeps one point in each.
    """
    owners = points.owners
    position = RISE_SCALE_DAYS + compress_time(points.mjd - _find_peak_times(points)[owners])
    order = np.lexsort([points.band, owners])
    position, (mjd, band, flux, fluxerr) = position[order], (c[order] for c in points[1:])
    starts_band = np.append(True, (np.diff(band) != 0) | (np.diff(owners) != 0))
    widths = np.full(points.counts.size, FIRST_BIN_DAYS)
    while True:
        starts_bin = starts_band | (np.diff(position // widths[owners], prepend=0) != 0)
        counts = points.count_points(starts_bin)
        is_too_long = (counts > MAX_POINTS) & (widths < RISE_SCALE_DAYS + DECLINE_SCALE_DAYS)
        if not is_too_long.any():
            break
        widths[is_too_long] *= BIN_GROWTH
    starts, weights = np.flatnonzero(starts_bin), fluxerr**-2.0
    total = np.add.reduceat(weights, starts)
    mjd, flux = (np.add.reduceat(weights * column, starts) / total for column in (mjd, flux))
    order = np.lexsort([mjd, owners[starts]])
    return RaggedPoints(counts, mjd[order], band[starts][order], flux[order], total[order] ** -0.5)


def bin_points(points: RaggedPoints) -> RaggedPoints:
    """Average the light curves of `points` that are longer than `MAX_POINTS`."""
    is_long = points.counts > MAX_POINTS
    if not is_long.any():
        return points
    is_binned = is_long.repeat(points.counts)
    binned = _average_bins(
        RaggedPoints(points.counts[is_long], *(c[is_binned] for c in points[1:]))
    )
    counts = points.counts.copy()
    counts[is_long] = binned.counts
    is_new, columns = is_long.repeat(counts), []
    for old, new in zip(points[1:], binned[1:], strict=True):
        columns.append(column := np.empty(is_new.size, old.dtype))
        column[is_new], column[~is_new] = new, old[~is_binned]
    return RaggedPoints(counts, *columns)


def pad_points(
    points: RaggedPoints,
    bands: tuple[Bandpass, ...],
    redshifts: np.ndarray,
    is_blind: bool = False,
    point_count: int | None = None,
) -> PointSets:
    """Pad light curves to one length.

    Parameters
    ----------
    points : RaggedPoints
        Every object needs a point.
    bands : tuple of Bandpass
    redshifts : ndarray, shape (n_objects, 2)
        The mean and standard deviation of each prior; 0 where there is none.
    is_blind : bool
    point_count : int, optional
        By default, that of the longest light curve.

    Returns
    -------
    PointSets
        In float32. Times count from each object's last point.
    """
    slots = np.arange(point_count or points.counts.max())
    ends = points.counts.cumsum()[:, None]
    rows = np.minimum(ends - points.counts[:, None] + slots, ends - 1)
    top_hats = np.array([*map(compute_top_hat, bands)], np.float32).T
    time = (points.mjd[rows] - points.mjd[ends - 1]).astype(np.float32)
    ln_wave, width = top_hats[:, points.band[rows]]
    flux, fluxerr = (column[rows].astype(np.float32) for column in (points.flux, points.fluxerr))
    mask, (z, zerr) = slots < points.counts[:, None], redshifts.T.astype(np.float32)
    blind = np.full(points.counts.size, is_blind)
    return PointSets(time, ln_wave, width, flux, fluxerr, mask, z, zerr, blind)


def select_objects(points: RaggedPoints, indices: np.ndarray, offsets: np.ndarray) -> RaggedPoints:
    """Select the objects at `indices` of `points`, whose `compute_offsets` are `offsets`."""
    rows = concatenate_ranges(offsets[indices], points.counts[indices])
    return RaggedPoints(points.counts[indices], *(column[rows] for column in points[1:]))
