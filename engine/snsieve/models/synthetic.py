"""Flux tables: synthetic photometry of a template through a band, at every redshift and age.

Dust is stored as the coefficients of a polynomial through exactly computed extinctions, so that
any A_V, R_V or Galactic reddening costs a few multiplications and no new photometry.

Up to z = 2, a full table takes 1.9 MB and its reduction to one R_V takes 1.0 MB. Up to z = 5 they
take 3.1 and 1.7 MB.
"""

import numpy as np

from snsieve.core.cache import load_cached_array
from snsieve.core.constants import DEFAULT_MAX_REDSHIFT, MAX_REDSHIFT
from snsieve.core.jit import kernel
from snsieve.core.memory import cache_arrays
from snsieve.data.bandpass import Bandpass
from snsieve.models import dust, templates
from snsieve.models.templates import AGES_DAYS, WAVE_ANGSTROM, Template, TemplateLike

TABLE_VERSION = 3  # increment it when a change here alters the numbers; saved tables then rebuild

LN_REDSHIFT_STEP = 0.005  # in ln(1 + z)
MAX_AV_MAG = 3.0
RV_RANGE = (1.5, 5.0)

AV_NODES = np.array([0.4, 1.4, 2.7])
RV_NODES = np.array([1.7, dust.GALACTIC_RV, 4.5])
MWEBV_NODES = np.array([0.1, 0.5])

N_TERMS = 7  # the length of the last axis of `get_band_terms`
MIN_FLUX = 1e-10  # far below any observable flux, and far above float32's slow subnormal numbers


def compute_table_redshifts(max_redshift: float) -> np.ndarray:
    """Compute the redshift axis of a flux table, from 0 to just beyond `max_redshift`."""
    node_count = int(np.log1p(max_redshift) / LN_REDSHIFT_STEP) + 2
    return np.expm1(LN_REDSHIFT_STEP * np.arange(node_count))


def _build_table(template: Template, band: Bandpass, redshifts: np.ndarray) -> np.ndarray:
    """Integrate `template` through `band` at `redshifts`, with and without dust.

    Returns
    -------
    ndarray of float32, shape (redshifts.size, AGES_DAYS.size, 13)
        The flux with no dust; the coefficients of the host's optical depth, for three powers of
        A_V by three powers of 1 / R_V; and those of E(B-V), E(B-V)² and A_V E(B-V).
    """
    observed_edges = np.outer(1 + redshifts, templates.WAVE_EDGES_ANGSTROM)
    weights = band.compute_weights(observed_edges) / (1 + redshifts[:, None])
    is_in_band = weights.any(axis=0)
    wave, weights = WAVE_ANGSTROM[is_in_band], weights[:, is_in_band]
    spectra = template.flux[:, is_in_band].T.astype(float)
    flux = weights @ spectra

    def compute_depth(transmission: np.ndarray) -> np.ndarray:
        dimmed_flux = (weights * transmission) @ spectra
        return np.log(np.divide(flux, dimmed_flux, out=np.ones_like(flux), where=flux > MIN_FLUX))

    per_av = [
        [compute_depth(dust.compute_host_transmission(wave, av, rv)) / av for rv in RV_NODES]
        for av in AV_NODES
    ]
    av_matrix, rv_matrix = _invert_vandermonde(AV_NODES), _invert_vandermonde(1 / RV_NODES)
    host = np.einsum("ia,jr,arzt->ijzt", av_matrix, rv_matrix, per_av, optimize=True)

    milky_way = dust.compute_galactic_transmission(np.outer(1 + redshifts, wave), 1.0)
    per_ebv = [compute_depth(milky_way**mwebv) / mwebv for mwebv in MWEBV_NODES]
    galactic = np.tensordot(_invert_vandermonde(MWEBV_NODES), per_ebv, 1)

    # Each dust screen reddens the light that reaches the other, which then dims it less.
    av, mwebv = AV_NODES[1], MWEBV_NODES[0]
    combined = dust.compute_host_transmission(wave, av, dust.GALACTIC_RV) * milky_way**mwebv
    cross = compute_depth(combined) / (av * mwebv) - per_av[1][1] / mwebv - per_ebv[0] / av
    terms = [flux.clip(MIN_FLUX), *host.reshape(-1, *flux.shape), *galactic, cross]
    table = np.stack(terms, axis=-1, dtype=np.float32)
    # Between the explosion and the first day, the dust terms are those of that day.
    first_day = int((template.explosion >= AGES_DAYS).sum())
    table[:, :first_day, 1:] = table[:, first_day, None, 1:]
    return table


def _invert_vandermonde(nodes: np.ndarray) -> np.ndarray:
    """Compute the matrix from values at `nodes` to their polynomial's ascending coefficients."""
    return np.linalg.inv(np.vander(nodes, increasing=True))


def _load_table(template: Template, band: Bandpass, max_redshift: float) -> np.ndarray:
    """Load `_build_table` of `template` and `band`, up to `max_redshift`, from the disk cache."""
    redshifts = compute_table_redshifts(max_redshift)
    return load_cached_array(
        f"cube-{template.digest[:16]}-{band.digest[:16]}-{redshifts.size}",
        f"{TABLE_VERSION} {template.digest} {band.digest} {LN_REDSHIFT_STEP} "
        f"{AGES_DAYS[0]} {AGES_DAYS.size}",
        lambda: _build_table(template, band, redshifts),
    )


@kernel
def _substitute_rv(rows: np.ndarray, inverse_rv: np.float32) -> np.ndarray:
    """Evaluate `rows`, shape (n_rows, 13), at `inverse_rv`; return shape (n_rows, N_TERMS)."""
    terms = np.empty((len(rows), N_TERMS), np.float32)
    for n in range(len(rows)):
        terms[n, 0] = rows[n, 0]
        for power in range(3):
            a, b, c = rows[n, 3 * power + 1], rows[n, 3 * power + 2], rows[n, 3 * power + 3]
            terms[n, 1 + power] = a + inverse_rv * (b + inverse_rv * c)
            terms[n, 4 + power] = rows[n, 10 + power]
    return terms


def _reduce_table(source: TemplateLike, band: Bandpass, max_z: float, rv: float) -> np.ndarray:
    """Evaluate the table of `source` and `band`, up to `max_z`, at `rv`."""
    load_table = _load_table if rv == dust.GALACTIC_RV else _get_table  # only a slider reuses it
    table = load_table(templates.get_template(source), band, max_z)
    terms = _substitute_rv(table.reshape(-1, table.shape[2]), np.float32(1 / rv))
    return terms.reshape(*table.shape[:2], N_TERMS)


# 150 MB holds 17 templates in four bands: as full tables, or at two values of R_V. A slider's
# passing values are limited separately. They then reuse each other's memory, which is several times
# faster than new memory, and do not evict the tables at the default R_V.
_get_table = cache_arrays(_load_table, 150_000_000)
_get_other_rv_terms = cache_arrays(_reduce_table, 150_000_000)
_get_default_rv_terms = cache_arrays(_reduce_table, 500_000_000)


def get_band_terms(
    template: TemplateLike, band: Bandpass, max_redshift: float, rv: float
) -> np.ndarray:
    """Return a template's flux in a band, and its dust terms.

    Parameters
    ----------
    template : str, Warp or Template
    band : Bandpass
    max_redshift : float
        The table extends to `DEFAULT_MAX_REDSHIFT` if that is sufficient, else to `MAX_REDSHIFT`.
    rv : float
        R_V in the host.

    Returns
    -------
    ndarray of float32, shape (n_redshifts, AGES_DAYS.size, N_TERMS)
        Redshifts start at 0 and are `LN_REDSHIFT_STEP` apart in ln(1 + z). The first term is the
        flux with no dust at AB zero point 0, for M_B = 0 and a distance modulus of 0. The others
        are the coefficients of the optical depth in A_V, A_V², A_V³, E(B-V), E(B-V)² and
        A_V E(B-V). The array is cached, and must not be modified.
    """
    max_z = DEFAULT_MAX_REDSHIFT if max_redshift <= DEFAULT_MAX_REDSHIFT else MAX_REDSHIFT
    get_terms = _get_default_rv_terms if rv == dust.GALACTIC_RV else _get_other_rv_terms
    return get_terms(template, band, max_z, rv)
