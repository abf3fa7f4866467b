"""SALT fits whose redshift is free, under a photometric prior or none.

Each light curve is fitted at a few fixed redshifts, and their range is narrowed until it resolves
the posterior. The result has the mean and covariance of that mixture of fits. Nothing is assumed
about the supernova's brightness, so no cosmology enters.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snsieve.core.ragged import compute_offsets, concatenate_ranges
from snsieve.data.light_curves import LightCurveBatch
from snsieve.data.redshift import RedshiftPrior
from snsieve.fit.least_squares import N_PARAMETERS, OK, T0, X0, X1, KernelFits, fit_objects
from snsieve.models.salt import SaltModel
from snsieve.models.salt_flux import tabulate_bands

NODE_COUNT = 12
MAX_PASSES = 5
MIN_LN_WEIGHT = -6.0  # relative to the best node; the next pass spans the nodes above it
MIN_RESOLVED_FRACTION = 0.5  # of its range, which a posterior fills once it is resolved
MIN_REDSHIFT = 0.005
MIN_WAVE_ANGSTROM = 2600.0  # of a band in the rest frame; bluer than for a fixed redshift
FIRST_WINDOW_DAYS = (-40.0, 80.0)  # observed, from the most significant point
# The standard deviations of x1 and c among Ia. They weight the redshifts, and shrink no fit.
POPULATION_SIGMAS = (1.1, 0.11)
OBJECTS_PER_CALL = 500  # bounds the memory of the repeated points


class RedshiftFits(NamedTuple):
    """Fits with a free redshift.

    Attributes
    ----------
    fits : KernelFits
        The parameters and their covariance are marginalised over the redshift. The rest is that of
        the likeliest redshift.
    z : ndarray, shape (n_objects,)
    covariance : ndarray, shape (n_objects, N_PARAMETERS + 1)
        Of `z` with each parameter, and then with itself.
    """

    fits: KernelFits
    z: np.ndarray
    covariance: np.ndarray


def _fit_at_nodes(
    curves: LightCurveBatch, salt: SaltModel, is_selected: np.ndarray, z: np.ndarray
) -> KernelFits:
    """Fit the points of `curves` in the mask `is_selected` at each of `z`, (n_objects, n_nodes)."""
    offsets, node_count = compute_offsets(is_selected)[curves.starts], z.shape[1]
    counts = np.diff(offsets).repeat(node_count)
    rows = np.flatnonzero(is_selected)[concatenate_ranges(offsets[:-1].repeat(node_count), counts)]
    mwebv = np.nan_to_num(curves.objects["mwebv"].to_numpy(float)).repeat(node_count)
    objects = z.ravel(), mwebv, np.ones((z.size, len(curves.bands)), bool)
    points = curves.mjd[rows], curves.band[rows], curves.flux[rows], curves.fluxerr[rows]
    bands, all_phases = tabulate_bands(curves.bands), (-1e9, 1e9)
    return KernelFits(
        *fit_objects(salt, bands, objects, compute_offsets(counts), points, all_phases)
    )


def _compute_ln_evidence(fits: KernelFits) -> np.ndarray:
    """Integrate `fits` over t0, ln x0 and the population's x1 and c, by Laplace's method."""
    is_ok = fits.status == OK
    values, covariance = fits.values[is_ok], fits.covariance[is_ok]
    shapes, widths = values[:, X1:], covariance[:, X1:, X1:] + np.diag(np.square(POPULATION_SIGMAS))
    deviance = fits.chi2[is_ok] + fits.ln_determinant[is_ok] + 2 * np.log(values[:, X0])
    deviance += np.vecdot(shapes, np.linalg.solve(widths, shapes[..., None])[..., 0])
    deviance += np.linalg.slogdet(widths).logabsdet - np.linalg.slogdet(covariance).logabsdet
    ln_evidence = np.full(is_ok.size, -1e300)
    ln_evidence[is_ok] = -deviance / 2
    return ln_evidence


def _marginalise_nodes(
    fits: KernelFits, z: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and covariance of (t0, x0, x1, c, z) over the nodes `z`, with `weights`.

    x0 is averaged in its logarithm, as a magnitude is. `z` and `weights` have the same shape.
    """
    is_ok = (fits.status == OK)[:, None]
    values = np.c_[np.where(is_ok, fits.values, 1), z.ravel()]
    scale = np.ones_like(values)
    scale[:, X0], values[:, X0] = 1 / values[:, X0], np.log(values[:, X0])
    within = np.pad(np.where(is_ok[..., None], fits.covariance, 0), [(0, 0), (0, 1), (0, 1)])
    within *= scale[:, :, None] * scale[:, None]
    values, within = values.reshape(*z.shape, -1), within.reshape(*z.shape, *within.shape[1:])
    mean = np.einsum("nk,nki->ni", weights, values)
    offsets = values - mean[:, None]
    covariance = np.einsum(
        "nk,nkij->nij", weights, within + offsets[..., None] * offsets[:, :, None]
    )
    mean[:, X0] = np.exp(mean[:, X0])
    covariance[:, X0] *= mean[:, X0, None]
    covariance[:, :, X0] *= mean[:, X0, None]
    return mean, covariance


def fit_redshifts(
    curves: LightCurveBatch,
    priors: Sequence[RedshiftPrior],
    salt: SaltModel,
    phases: tuple[float, float],
    max_wave: float,
) -> RedshiftFits:
    """Fit the redshift of each light curve with its SALT parameters.

    Parameters
    ----------
    curves : LightCurveBatch
        Each has at least one point.
    priors : sequence of RedshiftPrior
        One for each of `curves`.
    salt : SaltModel
    phases : tuple of float
        The range of the fitted points, in rest-frame days from t0.
    max_wave : float
        The longest rest-frame effective wavelength of a fitted band, in Å.
    """
    count, owner = len(curves), np.arange(len(curves)).repeat(curves.counts)
    waves = np.array([band.effective_wavelength for band in curves.bands])[curves.band]
    support = np.array([prior.support for prior in priors]).clip(MIN_REDSHIFT)
    reddest = np.maximum.reduceat(waves, curves.starts[:-1])
    support[:, 1] = support[:, 1].clip(None, reddest / MIN_WAVE_ANGSTROM - 1).clip(support[:, 0])
    peak_rows = np.lexsort([curves.flux / curves.fluxerr, owner])[curves.starts[1:] - 1]
    days = curves.mjd - curves.mjd[peak_rows][owner]
    # Every redshift of a pass is fitted to the same points, so that their likelihoods compare.
    is_used = (FIRST_WINDOW_DAYS[0] < days) & (days < FIRST_WINDOW_DAYS[1])
    is_used &= waves < salt.waves[1] * (1 + support[owner, 0])
    mean, covariance = (
        np.zeros((count, N_PARAMETERS + 1)),
        np.zeros((count, *[N_PARAMETERS + 1] * 2)),
    )
    status, chi2 = np.zeros(count, np.int8), np.zeros(count)
    limits, is_active = support.copy(), np.ones(count, bool)
    for pass_index in range(MAX_PASSES):
        if pass_index:
            dilation = 1 + mean[owner, -1]
            phase, wave = (curves.mjd - mean[owner, T0]) / dilation, waves / dilation
            is_inside = (phases[0] < phase) & (phase < phases[1])
            is_inside &= (wave > MIN_WAVE_ANGSTROM) & (wave < max_wave)
            is_used = np.where(is_active[owner], is_inside, is_used)
        active_rows = np.flatnonzero(is_active)
        for start in range(0, active_rows.size, OBJECTS_PER_CALL):
            rows = active_rows[start : start + OBJECTS_PER_CALL]
            step = np.diff(limits[rows]) / NODE_COUNT
            z = limits[rows, :1] + step * (np.arange(NODE_COUNT) + 0.5)
            is_selected = is_used[concatenate_ranges(curves.starts[rows], curves.counts[rows])]
            fits = _fit_at_nodes(curves.select_objects(rows), salt, is_selected, z)
            densities = [priors[row].compute_density(x) for row, x in zip(rows, z, strict=True)]
            ln_weights = _compute_ln_evidence(fits).reshape(z.shape) + np.log(
                np.add(densities, 1e-300)
            )
            ln_weights -= ln_weights.max(axis=1, keepdims=True)
            weights = np.exp(ln_weights) / np.exp(ln_weights).sum(axis=1, keepdims=True)
            mean[rows], covariance[rows] = _marginalise_nodes(fits, z, weights)
            best = np.arange(rows.size) * NODE_COUNT + ln_weights.argmax(axis=1)
            status[rows], chi2[rows] = fits.status[best], fits.chi2[best]
            likely_z = np.where(ln_weights > MIN_LN_WEIGHT, z, np.nan)
            ends = np.c_[np.nanmin(likely_z, axis=1), np.nanmax(likely_z, axis=1)]
            # At the edge of the range, the posterior may continue beyond it.
            is_at_edge = ends == z[:, [0, -1]]
            ends += step * np.where(is_at_edge, NODE_COUNT / 4, 1) * [-1, 1]
            ends = ends.clip(support[rows, :1], support[rows, 1:])
            is_resolved = np.diff(ends)[:, 0] >= MIN_RESOLVED_FRACTION * NODE_COUNT * step[:, 0]
            is_resolved &= (ln_weights[:, [0, -1]] < MIN_LN_WEIGHT / 2).all(
                axis=1, where=limits[rows] != support[rows]
            )
            is_active[rows] = (status[rows] == OK) & ~(is_resolved & (pass_index > 0))
            limits[rows] = ends
    fits = KernelFits(status, mean[:, :-1], covariance[:, :-1, :-1], chi2, np.zeros(count), is_used)
    return RedshiftFits(fits, mean[:, -1], covariance[:, -1])
