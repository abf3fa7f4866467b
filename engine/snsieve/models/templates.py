"""Spectral time series: the built-in ones, their fitted corrections, and those of users."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

import snsieve_assets
from snsieve.core.errors import InputError
from snsieve.core.memory import cache_arrays
from snsieve.data.bandpass import Bandpass, get_bandpass
from snsieve.models.thermal import THERMAL_MODELS, SpectralSeries

SUPERNOVA_TEMPLATES = ("hsiao", "sn1a", "sn91bg", "sn1bc", "sn2p", "sn2l", "sn2n")
TEMPLATES = (*SUPERNOVA_TEMPLATES, *THERMAL_MODELS, "quasar")
WAVE_ANGSTROM = np.arange(1000.0, 25001.0, 10.0)  # rest-frame Å
WAVE_EDGES_ANGSTROM = np.append(WAVE_ANGSTROM - 5, WAVE_ANGSTROM[-1] + 5)
AGES_DAYS = np.arange(-40.0, 126.0)  # rest-frame days from B maximum
FULL_COVERAGE_ANGSTROM = (WAVE_ANGSTROM[0], WAVE_ANGSTROM[-1])
TAIL_MAG_PER_DAY = 0.02  # the radioactive decline that extrapolates the last spectrum

type Limits = tuple[float, float]


def compute_interpolation_weights(x: ArrayLike, knots: ArrayLike) -> np.ndarray:
    """Compute the weights of linear interpolation, which is constant beyond the end knots.

    Parameters
    ----------
    x : array_like, shape (...)
    knots : array_like, shape (n_knots,)
        In increasing order.

    Returns
    -------
    ndarray, shape (..., n_knots)
        Its product with the values at `knots` is the values at `x`.
    """
    indices = np.arange(np.size(knots))
    position = np.interp(np.asarray(x), np.asarray(knots), indices)
    return (1 - np.abs(position[..., None] - indices)).clip(0)


class Peak(NamedTuple):
    """The `day` of B maximum, and its Vega magnitude `mag`."""

    day: float
    mag: float


def find_b_band_peak(days: np.ndarray, flux: np.ndarray) -> Peak:
    """Find the spectrum that is brightest in Bessell B.

    Parameters
    ----------
    days : ndarray, shape (n_days,)
    flux : ndarray, shape (n_days, WAVE_ANGSTROM.size)
        In erg/s/cm²/Å.

    Returns
    -------
    Peak
    """
    band = get_bandpass("bessellb")
    b_flux = flux @ band.compute_weights(WAVE_EDGES_ANGSTROM)
    mag = -2.5 * np.log10(b_flux.max()) - band.vega_ab_mag
    return Peak(float(days[b_flux.argmax()]), float(mag))


@dataclass(frozen=True, eq=False)
class Template:
    """Spectra at 10 pc, scaled to a peak M_B of 0 (Vega).

    Attributes
    ----------
    name : str
    flux : ndarray of float32, shape (AGES_DAYS.size, WAVE_ANGSTROM.size)
        In erg/s/cm²/Å. It is 0 before the explosion.
    explosion : float
        The age at which the light curve starts, in days from B maximum.
    coverage : tuple of float
        The rest-frame wavelengths between which the spectra are known, in Å.
    native_mag : float
        The peak B magnitude (Vega) before that scaling. For a published template, it is M_B.
    """

    name: str
    flux: np.ndarray
    explosion: float
    coverage: Limits
    native_mag: float = 0.0

    @classmethod
    def from_spectra(
        cls,
        name: str,
        ages: np.ndarray,
        flux: np.ndarray,
        coverage: Limits = FULL_COVERAGE_ANGSTROM,
    ) -> Self:
        """Interpolate spectra to `AGES_DAYS`, and normalise them.

        Parameters
        ----------
        name : str
        ages : ndarray, shape (n_ages,)
            Rest-frame days from B maximum. The first is the explosion.
        flux : ndarray, shape (n_ages, WAVE_ANGSTROM.size)
            f_λ, in any unit.
        coverage : tuple of float
            The wavelengths between which `flux` is known, in Å.

        Returns
        -------
        Template
        """
        daily = compute_interpolation_weights(AGES_DAYS, ages) @ flux
        explosion = max(float(ages[0]), AGES_DAYS[0])  # an earlier rise is truncated
        daily[explosion >= AGES_DAYS] = 0
        daily *= 10 ** (-0.4 * TAIL_MAG_PER_DAY * (AGES_DAYS - ages[-1]).clip(0))[:, None]
        native_mag = find_b_band_peak(AGES_DAYS, daily).mag
        daily *= 10 ** (0.4 * native_mag)
        return cls(name, daily.astype(np.float32), explosion, coverage, native_mag)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of `flux`, in hexadecimal."""
        return hashlib.sha256(self.flux.tobytes()).hexdigest()

    @cached_property
    def v_band(self) -> np.ndarray:
        """The rest-frame V flux at AB zero point 0, shape (`AGES_DAYS.size`,)."""
        return self.flux @ get_bandpass("bessellv").compute_weights(WAVE_EDGES_ANGSTROM)

    def interpolate_spectrum(self, age: float) -> np.ndarray:
        """Interpolate `flux` to `age`, in days from B maximum; the shape is (n_wavelengths,)."""
        fading = 10 ** (-0.4 * TAIL_MAG_PER_DAY * max(age - AGES_DAYS[-1], 0))
        weights = compute_interpolation_weights(age, AGES_DAYS).astype(np.float32)
        return fading * (weights @ self.flux)


@dataclass(frozen=True, eq=False)
class Warp:
    """A built-in template with a smooth correction that was fitted to real supernovae.

    Attributes
    ----------
    name : str
    base : str
        One of `TEMPLATES`.
    stretch : float
        Multiplies the time axis.
    ages, waves : list of float
        The knots of the correction, in days of the unstretched template and in Å.
    ln_factor : list of list of float, shape (len(ages), len(waves))
        The logarithm of the factor that multiplies the spectra.
    """

    name: str
    base: str
    stretch: float
    ages: list[float]
    waves: list[float]
    ln_factor: list[list[float]]

    def __str__(self) -> str:
        return self.name

    def compute_spectra(self) -> SpectralSeries:
        """Compute the corrected spectra at integer days from the base's peak, in its units."""
        base = get_template(self.base)
        days = np.arange(np.floor(self.stretch * base.explosion), self.stretch * AGES_DAYS[-1])
        age_weights = compute_interpolation_weights(days / self.stretch, self.ages)
        wave_weights = compute_interpolation_weights(np.log(WAVE_ANGSTROM), np.log(self.waves))
        flux = compute_interpolation_weights(days / self.stretch, AGES_DAYS) @ base.flux
        return SpectralSeries(days, flux * np.exp(age_weights @ self.ln_factor @ wave_weights.T))


type TemplateLike = str | Warp | Template


@cache_arrays
def _build_template(source: str | Warp) -> Template:
    if isinstance(source, Warp) or source in THERMAL_MODELS:
        days, flux = (
            source.compute_spectra()
            if isinstance(source, Warp)
            else THERMAL_MODELS[source](WAVE_ANGSTROM)
        )
        return Template.from_spectra(str(source), days - find_b_band_peak(days, flux).day, flux)
    if source not in TEMPLATES:
        raise InputError(f"unknown template {source!r}; choose from {', '.join(TEMPLATES)}")
    with np.load(snsieve_assets.TEMPLATES) as arrays:
        return Template.from_spectra(source, arrays[f"{source}/age"], arrays[f"{source}/flux"])


def get_template(source: TemplateLike) -> Template:
    """Return the template for `source`: a name in `TEMPLATES`, a `Warp` or a `Template`."""
    return source if isinstance(source, Template) else _build_template(source)


def find_common_coverage(templates: Iterable[TemplateLike]) -> Limits:
    """Find the range of rest-frame wavelengths, in Å, that all of `templates` cover."""
    ranges = [source.coverage for source in templates if isinstance(source, Template)]
    lows, highs = zip(FULL_COVERAGE_ANGSTROM, *ranges, strict=True)
    return max(lows), min(highs)


def find_covered_redshifts(band: Bandpass, coverage: Limits = FULL_COVERAGE_ANGSTROM) -> Limits:
    """Find the redshifts between which `band` lies within `coverage`, in rest-frame Å."""
    return float(band.wave[-1] / coverage[1] - 1), float(band.wave[0] / coverage[0] - 1)


def find_usable_redshifts(
    bands: Iterable[Bandpass], coverage: Limits = FULL_COVERAGE_ANGSTROM
) -> Limits:
    """Find the non-negative redshifts at which all `bands` lie within `coverage`, in Å."""
    lows, highs = zip(*(find_covered_redshifts(band, coverage) for band in bands), strict=True)
    return max(0, *lows), min(highs)
