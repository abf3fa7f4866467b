"""Dereddening, binning and padding of the network's points."""

import numpy as np
import pytest

from snsieve.classify.any_band.features import MAX_POINTS
from snsieve.classify.any_band.points import RaggedPoints, bin_points, compute_top_hat, pad_points
from snsieve.data.bandpass import Bandpass, get_bandpass


def draw_points(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([2, 30, MAX_POINTS, MAX_POINTS + 1, 3000], 12)
    mjd = np.concatenate([np.sort(rng.uniform(59_000, 60_000, count)) for count in counts])
    flux, fluxerr = 100 * np.exp(-(((mjd - 59_400) / 30) ** 2)), rng.uniform(1, 3, mjd.size)
    band = rng.integers(5, size=mjd.size).astype(np.int16)
    return RaggedPoints(counts, mjd, band, rng.normal(flux, fluxerr), fluxerr)


@pytest.mark.parametrize("seed", range(5))
def test_bin_points_keeps_each_bands_weighted_sum_and_the_order(seed):
    points = draw_points(seed)
    binned = bin_points(points)
    is_short = points.counts <= MAX_POINTS
    assert (binned.counts <= MAX_POINTS).all()
    assert (binned.counts[is_short] == points.counts[is_short]).all()
    assert (np.diff(binned.mjd)[np.diff(binned.owners) == 0] >= 0).all()
    sums = [np.bincount(p.owners * 5 + p.band, p.flux / p.fluxerr**2) for p in (points, binned)]
    np.testing.assert_allclose(*sums, atol=1e-9)


def test_bin_points_resolves_the_peak_despite_a_distant_outlier():
    mjd = np.arange(59_000.0, 60_000.0)
    flux = 100 * np.exp(-(((mjd - 59_700) / 15) ** 2))
    flux[50] = 1000
    points = RaggedPoints(np.array([1000]), mjd, np.zeros(1000, np.int16), flux, np.ones(1000))
    assert (np.abs(bin_points(points).mjd - 59_700) < 15).sum() >= 12


def test_pad_points_masks_the_padding():
    points = bin_points(draw_points(0))
    bands = tuple(get_bandpass(f"sdss{letter}") for letter in "ugriz")
    sets = pad_points(points, bands, np.zeros((12, 2)))
    np.testing.assert_allclose(sets.flux[sets.mask], points.flux, rtol=1e-6)
    assert (sets.time.max(axis=1) == 0).all()


def test_compute_top_hat_recovers_a_top_hat():
    ln_wave, width = compute_top_hat(Bandpass("box", [5000, 6000], [1, 1]))
    assert (np.exp(ln_wave), width) == pytest.approx((np.sqrt(30e6), np.log(1.2)), rel=0.002)
