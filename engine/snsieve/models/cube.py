"""Interpolation of the flux tables in redshift, age and dust, and a labelled view of them."""

from collections.abc import Sequence, Sized
from typing import Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from snsieve.core.constants import DEFAULT_MAX_REDSHIFT, MAG_PER_LN_FLUX, MAX_REDSHIFT
from snsieve.core.errors import InputError
from snsieve.core.fastmath import VECTOR_LANES, exp, f32, log, pad_size
from snsieve.core.jit import inner, kernel
from snsieve.core.validation import check_range
from snsieve.data.bandpass import Bandpass, get_bandpass
from snsieve.models import synthetic
from snsieve.models.dust import GALACTIC_RV
from snsieve.models.synthetic import LN_REDSHIFT_STEP, MIN_FLUX, N_TERMS, get_band_terms
from snsieve.models.templates import (
    AGES_DAYS,
    SUPERNOVA_TEMPLATES,
    TAIL_MAG_PER_DAY,
    TemplateLike,
    find_common_coverage,
    find_covered_redshifts,
)

FIRST_AGE_DAYS = AGES_DAYS[0]
TAIL_RATE_PER_DAY = TAIL_MAG_PER_DAY / MAG_PER_LN_FLUX  # of ln(flux)
MAX_MWEBV_MAG = 3.0

type GridAxes = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # see `fill_grid`


@inner
def _split_position(position: float, size: int) -> tuple[np.uint32, np.float32]:
    """Clip `position` to an axis of `size` nodes; return the lower index and the fraction."""
    position = min(max(position, 0.0), size - 1.0001)
    index = np.uint32(position)
    return index, f32(position - index)


@inner
def _blend_rows(
    lower: np.ndarray, upper: np.ndarray, fraction: np.float32, out: np.ndarray
) -> None:
    """Interpolate by `fraction` from `lower` to `upper` into the buffer `out`, all shape (n,)."""
    for n in range(out.size):
        out[n] = lower[n] + fraction * (upper[n] - lower[n])


@inner
def _apply_dust(terms: np.ndarray, n: int, av: np.float32, mwebv: np.float32) -> np.float32:
    """Compute ln(flux) at `av` and `mwebv` from column `n` of `terms`.

    `terms` has shape (N_TERMS, n_columns), and its first row is ln(flux) with no dust.
    """
    host = av * (terms[1, n] + av * (terms[2, n] + av * terms[3, n]))
    return terms[0, n] - host - mwebv * (terms[4, n] + mwebv * terms[5, n] + av * terms[6, n])


@inner
def _fill_row(
    by_day: np.ndarray,
    axes: GridAxes,
    delay: float,
    mwebv: np.float32,
    by_age: np.ndarray,
    ln_flux: np.ndarray,
) -> None:
    """Compute ln(flux) in every cell, for one point at one redshift.

    Parameters
    ----------
    by_day : ndarray, shape (AGES.size, N_TERMS)
        The flux table at that redshift.
    axes : see `fill_grid`
    mwebv : float32
    delay : float
        Rest-frame days from the cell's age to the point.
    by_age : ndarray, shape (N_TERMS + 1, pad_size(n_ages))
        A work buffer: the terms at each age, and the position of that age in `by_day`.
    ln_flux : ndarray, shape (n_cells + VECTOR,)
        The output buffer.
    """
    stretches, gains, avs, ages = axes
    position, last = by_age[N_TERMS], f32(len(by_day) - 1)
    for s in range(stretches.size):
        shift, gain = delay / stretches[s] - FIRST_AGE_DAYS, f32(gains[s])
        for j in range(ages.size):
            position[j] = max(ages[j] + shift, 0)
        for j in range(ages.size):
            day = np.uint32(min(position[j], last - f32(1)))
            fraction, lower, upper = min(position[j], last) - f32(day), by_day[day], by_day[day + 1]
            for k in range(N_TERMS):
                by_age[k, j] = lower[k] + fraction * (upper[k] - lower[k])
        for j in range(by_age.shape[1]):
            fading = f32(TAIL_RATE_PER_DAY) * max(position[j] - last, f32(0))
            by_age[0, j] = log(max(by_age[0, j], f32(MIN_FLUX))) + gain - fading
        for k in range(avs.size):
            # The padding overwrites the cells of the next A_V, which are written next.
            av, cells = f32(avs[k]), ln_flux[(s * avs.size + k) * ages.size :]
            for j in range(by_age.shape[1]):
                cells[j] = _apply_dust(by_age, j, av, mwebv)


@kernel
def fill_grid(
    terms: np.ndarray,
    redshifts: np.ndarray,
    axes: GridAxes,
    points: np.ndarray,
    delays: np.ndarray,
    mwebv: np.ndarray,
    logarithmic: bool,
    out: np.ndarray,
) -> None:
    """Compute the model fluxes of the points in one band, in every cell of a parameter grid.

    Parameters
    ----------
    terms : ndarray
        The band's flux table, from `get_band_terms`.
    redshifts : ndarray, shape (n_redshifts,)
    axes : tuple of four one-dimensional ndarray
        The stretches; the change in ln(flux) at each stretch; A_V in magnitudes; and the ages in
        days of the unstretched template. Cells run over (stretch, A_V, age), with age fastest.
        It is a plain tuple because Numba dispatches a named tuple much more slowly.
    points : ndarray of int
        The indices of the points in this band.
    delays : ndarray, shape (n_redshifts, n_points)
        Observed days from the cell's age to each point.
    mwebv : ndarray, shape (n_redshifts,)
        Galactic E(B-V), in magnitudes.
    logarithmic : bool
        Whether to store ln(flux) instead of the flux.
    out : ndarray of float32, shape (n_redshifts, n_points, n_cells)
        The output buffer, of which only ``out[:, points]`` is written. Fluxes are at AB zero
        point 0, for M_B = 0 and a distance modulus of 0.
    """
    by_redshift = terms.reshape(len(terms), -1)
    at_z = np.empty(by_redshift.shape[1], np.float32)
    interpolated = at_z.reshape(-1, N_TERMS)
    by_age = np.zeros((N_TERMS + 1, pad_size(axes[3].size)), np.float32)
    ln_flux = np.zeros(out.shape[2] + VECTOR_LANES, np.float32)
    for row, z in enumerate(redshifts):
        i, fraction = _split_position(np.log1p(z) / LN_REDSHIFT_STEP + 1e-9, len(terms))
        if fraction > 1e-6:
            _blend_rows(by_redshift[i], by_redshift[i + 1], fraction, at_z)
        by_day = interpolated if fraction > 1e-6 else terms[i]
        for point in points:
            _fill_row(by_day, axes, delays[row, point] / (1 + z), f32(mwebv[row]), by_age, ln_flux)
            if logarithmic:
                for cell in range(out.shape[2]):
                    out[row, point, cell] = ln_flux[cell]
            else:
                for cell in range(out.shape[2]):
                    out[row, point, cell] = max(exp(ln_flux[cell]), f32(MIN_FLUX))


@kernel
def _interpolate_points(terms: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Compute the flux from `terms` at each column of `points`: redshift, age, A_V and E(B-V)."""
    lower, upper = np.empty(N_TERMS, np.float32), np.empty(N_TERMS, np.float32)
    column, flux = lower.reshape(-1, 1), np.empty(points.shape[1])
    for n in range(flux.size):
        i, z_fraction = _split_position(np.log1p(points[0, n]) / LN_REDSHIFT_STEP, terms.shape[0])
        day, age_fraction = _split_position(points[1, n] - FIRST_AGE_DAYS, terms.shape[1])
        _blend_rows(terms[i, day], terms[i, day + 1], age_fraction, lower)
        _blend_rows(terms[i + 1, day], terms[i + 1, day + 1], age_fraction, upper)
        _blend_rows(lower, upper, z_fraction, lower)
        lower[0] = log(lower[0]) - TAIL_RATE_PER_DAY * max(points[1, n] - AGES_DAYS[-1], 0)
        flux[n] = exp(_apply_dust(column, 0, f32(points[2, n]), f32(points[3, n])))
    return flux


def compute_model_flux(
    template: TemplateLike,
    band: Bandpass,
    redshift: ArrayLike,
    age: ArrayLike,
    av: ArrayLike = 0.0,
    mwebv: ArrayLike = 0.0,
    rv: float = GALACTIC_RV,
) -> np.ndarray:
    """Compute a template's flux in a band.

    Parameters
    ----------
    template : str, Warp or Template
    band : Bandpass
    redshift, age, av, mwebv : array_like
        They broadcast. `age` is in rest-frame days from B maximum. The host's A_V and the Galactic
        E(B-V) are in magnitudes.
    rv : float
        R_V in the host.

    Returns
    -------
    ndarray
        With the broadcast shape; at AB zero point 0, for M_B = 0 and a distance modulus of 0.
    """
    points = np.array(np.broadcast_arrays(redshift, age, av, mwebv), dtype=float)
    terms = get_band_terms(template, band, points[0].max(initial=0), rv)
    return _interpolate_points(terms, points.reshape(4, -1)).reshape(points.shape[1:])


def template_cube(
    bands: Sequence[str | Bandpass],
    templates: Sequence[TemplateLike] = SUPERNOVA_TEMPLATES,
    *,
    redshift: ArrayLike | None = None,
    age: ArrayLike = AGES_DAYS[(AGES_DAYS >= -21) & (AGES_DAYS <= 90)],
    av: ArrayLike = (0.0, 0.25, 0.5, 0.75, 1.0),
    mwebv: ArrayLike = (0.0, 0.1),
    rv: float = GALACTIC_RV,
    magsys: Literal["ab", "vega"] = "ab",
) -> xr.DataArray:
    """Compute synthetic magnitudes: a labelled view of the classifier's flux tables.

    Parameters
    ----------
    bands : sequence of str or Bandpass
        Names of built-in bands, or curves.
    templates : sequence of str, Warp or Template
        By default the published supernova templates.
    redshift : array_like, optional
        From 0 to 5. By default 0 to 2, evenly spaced in ln(1 + z).
    age : array_like
        Rest-frame days from B maximum, from -40 to 125.
    av : array_like
        Extinction in the host, from 0 to 3 mag.
    mwebv : array_like
        Galactic E(B-V), from 0 to 3 mag.
    rv : float
        R_V in the host, from 1.5 to 5.
    magsys : {"ab", "vega"}
        The magnitude system of the result.

    Returns
    -------
    xarray.DataArray, dimensions (template, redshift, age, band, av, mwebv)
        Add a peak M_B (Vega) and a distance modulus to get apparent magnitudes. A value is NaN
        before the explosion, and where the band exceeds the templates' wavelengths.

    Raises
    ------
    InputError
        If a value is out of range, or a name is unknown.
    """
    if magsys not in ("ab", "vega"):
        raise InputError(f"magsys must be 'ab' or 'vega', got {magsys!r}")
    if redshift is None:
        redshift = synthetic.compute_table_redshifts(DEFAULT_MAX_REDSHIFT)
        redshift = redshift.clip(max=DEFAULT_MAX_REDSHIFT)
    z = _parse_axis("redshift", redshift, 0, MAX_REDSHIFT)
    ages = _parse_axis("age", age, AGES_DAYS[0], AGES_DAYS[-1])
    avs = _parse_axis("av", av, 0, synthetic.MAX_AV_MAG)
    mwebvs = _parse_axis("mwebv", mwebv, 0, MAX_MWEBV_MAG)
    _parse_axis("rv", rv, *synthetic.RV_RANGE)
    bandpasses = [get_bandpass(band) for band in bands]
    coords: dict[str, Sized] = {
        "template": list(map(str, templates)),
        "mwebv": mwebvs,
        "redshift": z,
        "band": [band.name for band in bandpasses],
        "av": avs,
        "age": ages,
    }

    flux = np.empty([len(values) for values in coords.values()], np.float32)
    axes = np.ones(1), np.zeros(1), avs, ages
    for t, m, b in np.ndindex(len(templates), mwebvs.size, len(bands)):
        terms = get_band_terms(templates[t], bandpasses[b], z.max(), rv)
        cells = flux[t, m].reshape(z.size, len(bands), -1)
        delays, reddening = np.zeros(cells.shape[:2]), np.full(z.size, mwebvs[m])
        fill_grid(terms, z, axes, np.array([b]), delays, reddening, False, cells)
    mag = -2.5 * np.log10(flux)
    mag[flux < 1.01 * MIN_FLUX] = np.nan
    for b, band in enumerate(bandpasses):
        low, high = find_covered_redshifts(band, find_common_coverage(templates))
        mag[:, :, (z < low) | (z > high), b] = np.nan
        mag[:, :, :, b] -= band.vega_ab_mag if magsys == "vega" else 0

    attrs = {"units": "mag", "magsys": magsys, "rv": rv, "zero": "M_B = 0, distance modulus 0"}
    cube = xr.DataArray(mag, coords, list(coords), "mag", attrs)
    for name, units in {"age": "day", "av": "mag", "mwebv": "mag"}.items():
        cube[name].attrs["units"] = units
    return cube.transpose("template", "redshift", "age", "band", "av", "mwebv")


def _parse_axis(name: str, values: ArrayLike, low: float, high: float) -> np.ndarray:
    """Convert `values` of the parameter `name` to a float array, each from `low` to `high`."""
    axis = np.array(values, dtype=float, ndmin=1)
    for value in (axis.min(initial=low), axis.max(initial=high)):
        check_range(name, value, low, high)
    return axis
