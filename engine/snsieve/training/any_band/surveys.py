"""A random survey for each simulated object: its bands, cadence and noise."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from snsieve.classify.any_band.features import DECLINE_SCALE_DAYS, MAX_POINTS, RISE_SCALE_DAYS
from snsieve.training.any_band.sampling import (
    draw_band_normals,
    draw_flags,
    draw_log_uniform,
    draw_uniform,
)
from snsieve.training.any_band.tables import BAND_SLOTS, InstrumentTable

ANY_PEAK_MAGS = (9.0, 29.0)
BINNED_FRACTION = 0.3  # these imitate long light curves after `bin_points`


class Bands(NamedTuple):
    """Each object's bands, with the used ones first.

    Attributes
    ----------
    ln_wave, width : Tensor, shape (n_objects, BAND_SLOTS)
    count : Tensor of int, shape (n_objects, 1)
    peak_mag : Tensor, shape (n_objects,)
        The apparent magnitude that its transient is to have.
    """

    ln_wave: Tensor
    width: Tensor
    count: Tensor
    peak_mag: Tensor


class Visits(NamedTuple):
    """Each object's points, in order of time. All have shape (n_objects, MAX_POINTS).

    Attributes
    ----------
    time, ln_wave, width, mask : Tensor
        As in `PointSets`, with `time` from B maximum.
    sky_noise : Tensor
        The error of a faint source, in an arbitrary unit.
    """

    time: Tensor
    ln_wave: Tensor
    width: Tensor
    mask: Tensor
    sky_noise: Tensor


def draw_bands(instruments: InstrumentTable, size: int) -> Bands:
    """Draw `size` perturbed subsets of the bands of `instruments`, and a magnitude for each."""
    weights, *columns = (torch.as_tensor(c, dtype=torch.float32) for c in instruments)
    rows = torch.multinomial(weights, size, replacement=True)
    ln_wave, width, mags = (column[rows] for column in columns)
    priority = torch.rand(size, BAND_SLOTS) * (width > 0)
    threshold = torch.where(draw_flags(0.5, size, 1), 1e-9, draw_uniform(0, 0.6, size, 1))
    count = (priority > threshold).sum(1, True).clip(1)
    order = priority.argsort(1, descending=True)
    ln_wave = ln_wave.gather(1, order) + 0.012 * torch.randn(size, BAND_SLOTS)
    width = width.gather(1, order).clip(0.01) * (0.12 * torch.randn(size, BAND_SLOTS)).exp()
    is_typical = draw_flags(0.85, size)
    # Faint transients are the more common.
    typical = mags[:, 0] + (mags[:, 1] - mags[:, 0]) * torch.rand(size) ** 0.6
    peak_mag = torch.where(is_typical, typical, draw_uniform(*ANY_PEAK_MAGS, size))
    return Bands(ln_wave, width, count, peak_mag)


def _draw_regular_times(night: Tensor, dilation: Tensor) -> Tensor:
    """Draw the days from the peak of each `night`, (n_objects, n_points), at a steady cadence."""
    size = len(night)
    cadence = draw_log_uniform(1.0, 14.0, size, 1)
    span = cadence * (night[:, -1:] + 1)
    start = draw_uniform(-torch.minimum(0.8 * span + 10, 70 * dilation), 12.0, size, 1)
    return start + cadence * night


def _draw_binned_times(night: Tensor) -> Tensor:
    """Draw the days from the peak of each `night`, (n_objects, n_points), in widening bins."""
    size = len(night)
    before, after = draw_log_uniform(10, 2000, size, 1), draw_log_uniform(50, 2000, size, 1)
    start, end = -before / (1 + before / RISE_SCALE_DAYS), after / (1 + after / DECLINE_SCALE_DAYS)
    position = start + (end - start) * night / (night[:, -1:] + 1e-3)
    scale = torch.maximum(-position / RISE_SCALE_DAYS, position / DECLINE_SCALE_DAYS)
    return position / (1 - scale).clip(0.01) + 8 * torch.randn(size, 1)


def draw_visits(bands: Bands, z: Tensor) -> Visits:
    """Draw the visits in `bands` of objects at the redshifts `z`, of shape (n_objects, 1)."""
    size, slots = len(z), torch.arange(MAX_POINTS)
    is_simultaneous, is_binned = draw_flags(0.55, size, 1), draw_flags(BINNED_FRACTION, size, 1)
    per_night = torch.where(is_simultaneous, bands.count, torch.randint(1, 4, (size, 1)))
    # Otherwise the bands alternate at random, and some are used more often than others.
    skewed = (torch.rand(size, MAX_POINTS) ** draw_uniform(1, 2, size, 1) * bands.count).long()
    band = torch.where(is_simultaneous, slots % bands.count, skewed.clip(max=BAND_SLOTS - 1))
    band = torch.minimum(band, bands.count - 1)
    night_index = slots // per_night
    night = night_index + torch.rand(size, MAX_POINTS).gather(1, night_index) * torch.rand(size, 1)
    time = torch.where(is_binned, _draw_binned_times(night), _draw_regular_times(night, 1 + z))
    spread_days = draw_log_uniform(0.003, 0.3, size, 1) * torch.where(
        draw_flags(0.3, size, 1), 10, 1
    )
    time, order = (time + spread_days * torch.rand(size, MAX_POINTS)).sort(1)
    band, night_index = band.gather(1, order), night_index.gather(1, order)

    is_clear = draw_flags(draw_uniform(0.5, 1.3, size, 1), size, MAX_POINTS).gather(1, night_index)
    mask = is_clear & draw_flags(draw_uniform(0.5, 1.5, size, 1), size, MAX_POINTS)
    gap_start = draw_uniform(-60, 200, size, 1)
    gap_end = gap_start + draw_log_uniform(8, 250, size, 1)
    mask &= ~(draw_flags(0.5, size, 1) & (time > gap_start) & (time < gap_end))
    mask &= time < (1 + z) * draw_log_uniform(40, 3000, size, 1)

    ln_wave, width = bands.ln_wave.gather(1, band), bands.width.gather(1, band)
    ln_noise = draw_uniform(0, 0.7, size, 1) * draw_band_normals(ln_wave)
    ln_noise += draw_uniform(0, 3, size, 1) * (ln_wave - ln_wave.mean(1, True)).abs().clip(max=0.5)
    ln_noise += draw_uniform(0.05, 0.6, size, 1) * torch.randn(size, MAX_POINTS)
    ln_noise -= is_binned * (1 + time.abs().clip(max=200) / DECLINE_SCALE_DAYS).log()
    return Visits(time, ln_wave, width, mask, ln_noise.exp())


def draw_errors(flux: Tensor, visits: Visits, peak_flux: Tensor) -> Tensor:
    """Draw the errors of the true `flux`, with a random S/N at the brightest of `visits`.

    Parameters
    ----------
    flux : Tensor, shape (n_objects, MAX_POINTS)
    visits : Visits
    peak_flux : Tensor, shape (n_objects, 1)
        That of the whole light curve. Visits that miss it by far are not made deep enough.
    """
    size, flux = len(flux), flux.abs()
    snr = 4 * (math.log(150) * torch.rand(size, 1) ** 1.2).exp()
    brightest = torch.maximum((flux * visits.mask).amax(1, True), 0.05 * peak_flux)
    sky = visits.sky_noise * brightest / snr
    floor, photons = draw_log_uniform(0.002, 0.06, size, 1), draw_log_uniform(0.002, 0.3, size, 1)
    return (sky**2 + photons * sky * flux + (floor * flux) ** 2).sqrt()
