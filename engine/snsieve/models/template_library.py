"""Templates that are not built in: published libraries, through sncosmo, and the user's own."""

from dataclasses import replace
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import numpy as np

from snsieve.core.errors import InputError
from snsieve.io.spectra import parse_spectra
from snsieve.models.published_templates import (
    FAMILY_MEMBERS,
    get_v19_path,
    list_published_templates,
)
from snsieve.models.templates import WAVE_ANGSTROM, Template, find_b_band_peak

type Library = dict[str, list[Template]]

# Patterns skip these: all templates of a type have equal weight, and these subtypes are rare.
# snana-2007ny has no usable fluxes.
ONLY_BY_NAME = {"nugent-sn91t", "nugent-sn1superc", "nugent-hyper", "snana-2007ny"}
MIN_WAVE_ANGSTROM = 3600.0  # a template must cover B and V, which set the peak and the selection
MAX_WAVE_ANGSTROM = 7200.0


def make_template(name: str, days: np.ndarray, wave: np.ndarray, flux: np.ndarray) -> Template:
    """Create a template from a spectral time series.

    Parameters
    ----------
    name : str
    days : ndarray, shape (n_phases,)
        Increasing rest-frame days, from any origin.
    wave : ndarray, shape (n_wavelengths,)
        Increasing rest-frame wavelengths, in Å.
    flux : ndarray, shape (n_phases, n_wavelengths)
        Flux per Å, in any units.

    Raises
    ------
    InputError
        If the series is too short or too narrow, or its fluxes are unusable.
    """
    if days.size < 3:
        raise InputError(f"{name} needs at least three phases, got {days.size}")
    if wave[0] > MIN_WAVE_ANGSTROM or wave[-1] < MAX_WAVE_ANGSTROM:
        limits = f"{MIN_WAVE_ANGSTROM:g} to {MAX_WAVE_ANGSTROM:g} Å"
        raise InputError(f"{name} needs spectra from {limits}, got {wave[0]:g} to {wave[-1]:g} Å")
    if not (np.isfinite(flux).all() and flux.max() > 0):
        raise InputError(f"{name} needs finite fluxes, at least one of them above zero")
    relative_flux = flux.clip(0) / flux.max()
    spectra = np.array([np.interp(WAVE_ANGSTROM, wave, row, 0, 0) for row in relative_flux])
    if spectra[0].any():  # the series starts after the explosion
        days, spectra = np.append(days[0] - 1, days), np.vstack([0 * WAVE_ANGSTROM, spectra])
    coverage = float(max(wave[0], WAVE_ANGSTROM[0])), float(min(wave[-1], WAVE_ANGSTROM[-1]))
    ages = days - find_b_band_peak(days, spectra).day
    template = Template.from_spectra(name, ages, spectra, coverage)
    return replace(template, native_mag=template.native_mag - 2.5 * float(np.log10(flux.max())))


@cache  # scenarios that share a template then share its flux tables
def load_published_template(name: str) -> Template:
    """Load sncosmo's source `name`, which sncosmo downloads unless it is cached."""
    import sncosmo  # imported lazily, as the import takes about 1 s
    from sncosmo.builtins import DATADIR

    try:
        if name.startswith("v19-"):
            # sncosmo joins these uneven epochs by cubic splines, which overshoot by up to 1 mag.
            path = DATADIR.abspath(get_v19_path(name))
            return make_template(name, *parse_spectra(Path(path).read_bytes(), name))
        source = sncosmo.get_source(name)
    except OSError as error:
        raise InputError(
            f"could not download {name} ({error}); the built-in templates need no network, "
            "and are used if you name no others"
        ) from None
    days = np.linspace(source.minphase(), source.maxphase(), 400)
    days = np.union1d(days[[0, -1]], np.arange(np.ceil(days[0]), min(days[-1], days[0] + 250)))
    wave = WAVE_ANGSTROM[(source.minwave() <= WAVE_ANGSTROM) & (source.maxwave() >= WAVE_ANGSTROM)]
    return make_template(name, days, wave, source.flux(days, wave))


def _load_published_library(pattern: str, dusty: bool) -> Library:
    """Load the published templates that match `pattern`; see `load_templates` for `dusty`."""
    names_by_type = list_published_templates()
    all_names = {name for names in names_by_type.values() for name in names}
    selected = {name for name in all_names if fnmatch(name, pattern)}
    if pattern not in all_names:
        duplicates = {f"{n}-corr" if dusty else n for n in selected if f"{n}-corr" in selected}
        selected -= ONLY_BY_NAME | duplicates
    if not selected:
        families = ", ".join(f"{family}-*" for family in FAMILY_MEMBERS)
        raise InputError(f"no template is called {pattern!r}; try {families} or TYPE=FILE")
    templates = {name: load_published_template(name) for name in sorted(selected)}
    return {
        type_name: [templates[name] for name in names if name in selected]
        for type_name, names in names_by_type.items()
        if not selected.isdisjoint(names)
    }


def load_templates(*choices: str, dusty: bool = False) -> Library:
    """Load templates for `Priors.with_templates`. Published ones are downloaded on first use.

    Parameters
    ----------
    *choices : str
        Each is one of sncosmo's source names, a pattern such as "v19-*", or "TYPE=FILE".
    dusty : bool
        Whether a pattern selects the V19 templates that are not corrected for host dust.

    Returns
    -------
    dict of str to list of Template
        By type name.
    """
    library: Library = {}
    for choice in choices:
        type_name, is_file, file_name = choice.partition("=")
        if is_file:
            path = Path(file_name)
            template = make_template(path.name, *parse_spectra(path.read_bytes(), path.name))
            library.setdefault(type_name, []).append(template)
        else:
            for type_name, templates in _load_published_library(choice.lower(), dusty).items():
                library.setdefault(type_name, []).extend(templates)
    return library
