"""Conversion of priors, templates and bandpasses to the tables that training reads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import extinction
import numpy as np
import pandas as pd

from snsieve.classify.any_band.features import MIN_REDSHIFT
from snsieve.classify.any_band.points import WAVE_RANGE_ANGSTROM, compute_top_hat
from snsieve.core.constants import MAG_PER_LN_FLUX, MAX_REDSHIFT
from snsieve.data.bandpass import AB_F_LAMBDA, get_bandpass
from snsieve.models.cosmology import Cosmology
from snsieve.models.salt import BUILT_IN_SALT_MODELS, load_salt
from snsieve.models.template_library import make_template
from snsieve.models.templates import AGES_DAYS, WAVE_ANGSTROM, Template, Warp, get_template
from snsieve.populations.priors import Priors, TypePrior
from snsieve.populations.registry import IA, STAR
from snsieve.training.any_band import tables
from snsieve.training.any_band.tables import InstrumentTable, SourceTable

LN_WAVE_EDGES = tables.FIRST_LN_WAVE + tables.LN_WAVE_STEP * np.arange(tables.WAVE_BIN_COUNT + 1)
LN_WAVES = LN_WAVE_EDGES[1:] - tables.LN_WAVE_STEP / 2
# Beyond its coverage, a template's f_ν continues as these powers of the wavelength.
BLUE_SLOPE, RED_SLOPE = 4.0, -1.4
EDGE_BIN_COUNT = 4
MIN_FLUX = 1e-12
FITTED_WEIGHT = 0.4  # of the fitted template, in a class that has a library too
# A library spans much of its class's diversity, so its templates get this fraction of the scatter.
LIBRARY_SCATTER = 0.6
SCATTER_FIELDS = [
    "tilt",
    "features",
    "grey_drift",
    "tilt_drift",
    "feature_drift",
    "stretch_scatter",
]
PRIOR_FIELDS = ["abs_mag", "mag_scatter", "stretch_scatter", "alpha", "dust_scale"]
SALT_X1_VALUES = np.arange(-3.0, 3.1, 0.75)
SALT_X1_SIGMA = 1.2
SALT_ALPHA = 0.12  # in V
INVALID_FRACTION = 0.02  # with the fractions of the priors, before the square root
MIN_FRACTION = 0.005
STAR_LUMINOSITY = {
    "abs_mag": -15.0,
    "mag_scatter": 4.0,
}  # a nova in its galaxy, or a chance alignment

# The weight, the bands and the range of peak magnitudes of each instrument.
INSTRUMENTS = [
    (12, "ztfg ztfr", (14, 20.5)),
    (10, "ztfg ztfr ztfi atlasc atlaso", (13, 20.5)),
    (8, "sdssu sdssg sdssr sdssi sdssz", (16, 22.8)),
    (6, "ps1::g ps1::r ps1::i ps1::z ps1::y", (15, 23.8)),
    (16, "desg desr desi desz", (18.5, 25)),
    (14, "lsstu lsstg lsstr lssti lsstz lssty", (17, 25.5)),
    (5, "bessellux bessellb bessellv bessellr besselli", (10, 20)),
    (3, "sdssu bessellb sdssg bessellv sdssr sdssi 2massj 2massh", (11, 20)),
    (3, "f606w f775w f850lp f105w f125w f160w f350lp", (22, 27)),
    (3, "f062 f087 f106 f129 f158 f184 f213", (21, 27.5)),
    (2, "f090w f115w f150w f200w f277w f356w f444w", (23, 29)),
]
RANDOM_INSTRUMENT_COUNT = 2000
RANDOM_INSTRUMENT_WEIGHT = 18  # of all of them


class Member(NamedTuple):
    """One `template` of a class, with its relative `weight`, and `mag_offset` from the class."""

    template: Template
    weight: float = 1.0
    mag_offset: float = 0.0


def resample_template(template: Template) -> np.ndarray:
    """Compute f_ν at AB zero point 0, with shape (AGES_DAYS.size, WAVE_BIN_COUNT)."""
    is_covered = (template.coverage[0] <= WAVE_ANGSTROM) & (template.coverage[1] >= WAVE_ANGSTROM)
    wave = WAVE_ANGSTROM[is_covered]
    weights = (
        np.digitize(np.log(wave), LN_WAVE_EDGES)[:, None] - 1 == np.arange(LN_WAVES.size)
    ) * 1.0
    flux = template.flux[:, is_covered] * wave**2 / AB_F_LAMBDA @ weights / weights.sum(0).clip(1)
    covered = np.flatnonzero(weights.any(axis=0))
    for edge, is_outside, slope in [
        (covered[:EDGE_BIN_COUNT], np.arange(LN_WAVES.size) < covered[0], BLUE_SLOPE),
        (covered[-EDGE_BIN_COUNT:], np.arange(LN_WAVES.size) > covered[-1], RED_SLOPE),
    ]:
        spectrum = np.exp(slope * (LN_WAVES[is_outside] - LN_WAVES[edge].mean()))
        flux[:, is_outside] = np.outer(flux[:, edge].mean(axis=1), spectrum)
    return flux


def list_salt_members() -> list[Member]:
    """List each built-in SALT model at `SALT_X1_VALUES`, with a colour of 0."""
    members = []
    for name in BUILT_IN_SALT_MODELS:
        model = load_salt(name)
        wave = np.linspace(*model.waves, len(model.surfaces))
        days = np.arange(model.phases[0], model.phases[1] + 1)
        for x1 in SALT_X1_VALUES:
            flux = (model.surfaces[:, 0] + x1 * model.surfaces[:, 1]).T
            weight = np.exp(-0.5 * (x1 / SALT_X1_SIGMA) ** 2)
            members.append(Member(make_template(name, days, wave, flux), weight, -SALT_ALPHA * x1))
    return members


def _list_members(prior: TypePrior, library: Sequence[Template], is_fitted: bool) -> list[Member]:
    """List the template of `prior`, without its fitted warp unless `is_fitted`, and `library`."""
    source = prior.templates[0]
    if isinstance(source, Warp) and not is_fitted:
        source = replace(source, ln_factor=np.zeros(np.shape(source.ln_factor)).tolist())
    members = [*map(Member, library), *(list_salt_members() if prior.name == IA else [])]
    total = sum(member.weight for member in members)
    weight = max(total * FITTED_WEIGHT / (1 - FITTED_WEIGHT), 2.0) if is_fitted else 1.0
    return [Member(get_template(source), weight), *members]


def build_source_table(
    priors: Priors, library: Mapping[str, Sequence[Template]], is_fitted: bool = True
) -> SourceTable:
    """Build the table of the sources to simulate.

    Parameters
    ----------
    priors : Priors
        Its types are the network's classes, and give their luminosities, dust and scatter.
    library : mapping of str to sequence of Template
        Further templates, by type name.
    is_fitted : bool
        Whether the templates of `priors` keep the warps that were fitted to real supernovae.
    """
    rows, spectra, processes = [], [], []
    for index, prior in enumerate(priors.types):
        values = {name: getattr(prior, name) for name in PRIOR_FIELDS} | {"class_index": index}
        luminosity = STAR_LUMINOSITY if prior.name == STAR else {}
        processes += [values | luminosity | process._asdict() for process in prior.processes]
        if prior.processes:
            continue
        members = _list_members(prior, library.get(prior.name, ()), is_fitted)
        peak_v = get_template(prior.templates[0]).v_band.max()
        for member in members:
            row = values | prior.scatter_model._asdict()
            if member is not members[0]:
                row |= {name: LIBRARY_SCATTER * row[name] for name in SCATTER_FIELDS}
            row["weight"] = member.weight / sum(other.weight for other in members)
            rows.append(row | {"abs_mag": prior.abs_mag + member.mag_offset})
            flux = resample_template(member.template) * peak_v / member.template.v_band.max()
            spectra.append(np.log(flux.clip(MIN_FLUX)).astype(np.float16))

    fractions = np.sqrt(np.append(priors.fractions.clip(MIN_FRACTION), INVALID_FRACTION))
    z = np.geomspace(MIN_REDSHIFT, MAX_REDSHIFT, 200)
    moduli = Cosmology().compute_distance_modulus(z) - 2.5 * np.log10(1 + z)
    waves = np.exp(LN_WAVES).clip(max=33_000)  # the range of the extinction law
    at_one, at_two = (extinction.ccm89(waves, 1.0, rv) / MAG_PER_LN_FLUX for rv in (1.0, 2.0))
    depths = np.column_stack([2 * at_two - at_one, 2 * (at_one - at_two)])
    template_columns, process_columns = (
        {k: v.to_numpy(float) for k, v in pd.DataFrame(t).items()} for t in (rows, processes)
    )
    return SourceTable(
        fractions / fractions.sum(),
        AGES_DAYS,
        np.array(spectra),
        template_columns,
        process_columns,
        z,
        moduli,
        depths,
    )


def build_instrument_table(seed: int = 0) -> InstrumentTable:
    """Build the table of `INSTRUMENTS`, and of sets of bands that are drawn with `seed`."""
    top_hats = np.zeros((len(INSTRUMENTS), tables.BAND_SLOTS, 2))
    for index, (_, names, _) in enumerate(INSTRUMENTS):
        bands = [compute_top_hat(get_bandpass(name)) for name in names.split()]
        top_hats[index, : len(bands)] = bands
    rng, shape = np.random.default_rng(seed), (RANDOM_INSTRUMENT_COUNT, tables.BAND_SLOTS)
    centres = rng.normal(np.log(6500), 0.3, (shape[0], 1))
    spreads = rng.uniform(0.15, 0.7, (shape[0], 1))
    ln_waves = rng.normal(centres, spreads, shape).clip(*np.log(WAVE_RANGE_ANGSTROM))
    is_used = np.arange(shape[1]) < rng.integers(1, shape[1] + 1, (shape[0], 1))
    widths = is_used * np.exp(rng.normal(np.log(0.2), 0.8, shape)).clip(0.02, 1.0)
    weights = [row[0] for row in INSTRUMENTS] + [RANDOM_INSTRUMENT_WEIGHT / shape[0]] * shape[0]
    mags = [row[2] for row in INSTRUMENTS] + [(13, 25.5)] * shape[0]
    columns = np.vstack([top_hats[..., 0], ln_waves]), np.vstack([top_hats[..., 1], widths])
    return InstrumentTable(np.array(weights), *columns, np.array(mags))
