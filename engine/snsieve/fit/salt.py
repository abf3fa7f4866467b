"""SALT fits of many light curves, as a table."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from snsieve.core.errors import InputError
from snsieve.core.ragged import compute_offsets
from snsieve.data.light_curves import LightCurveBatch
from snsieve.fit.least_squares import OK, STATUSES, T0, X0, KernelFits, fit_objects
from snsieve.fit.photoz import fit_redshifts
from snsieve.fit.redshifts import get_numbers
from snsieve.models.salt import DEFAULT_SALT, SaltModel, compute_peak_magnitude, load_salt
from snsieve.models.salt_flux import tabulate_bands

PARAMETERS = ["t0", "x0", "x1", "c"]
MAX_SPECTROSCOPIC_ZERR = 0.01
SALT2_WAVES_ANGSTROM = (2800.0, 7000.0)  # as in JLA
SALT3_WAVES_ANGSTROM = (3500.0, 8000.0)  # as in the DES five-year analysis


@dataclass(frozen=True)
class Fitter:
    """The settings of a SALT fit: the model, and the points to use.

    Attributes
    ----------
    salt : str
        "salt2", "salt3", or another of sncosmo's SALT models, such as "salt2:2.4".
    phases : tuple of float
        The range of the fitted points, in rest-frame days from t0.
    waves : tuple of float, optional
        A band is fitted if its rest-frame effective wavelength lies in this range, in Å. The
        default is 2800 to 7000 for SALT2, and 3500 to 8000 for SALT3.
    fixed_redshift : bool
        Whether every redshift is held fixed. By default it is fitted if it is missing, is a P(z),
        or has an error above 0.01.
    """

    salt: str = DEFAULT_SALT
    phases: tuple[float, float] = (-15.0, 45.0)
    waves: tuple[float, float] | None = None
    fixed_redshift: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in {"phases": self.phases, "waves": self.wave_range}.items():
            first, last = getattr(self.model, name)
            if not first <= low < high <= last:
                limits = f"{first:g} to {last:g} for {self.salt}"
                raise InputError(f"{name} must increase within {limits}, got {low:g} {high:g}")

    def __str__(self) -> str:
        ranges = "{:g} to {:g} d, {:g} to {:g} Å".format(*self.phases, *self.wave_range)
        return f"{self.salt}, {ranges}"

    @property
    def model(self) -> SaltModel:
        """The model that `salt` names."""
        return load_salt(self.salt)

    @property
    def wave_range(self) -> tuple[float, float]:
        """`waves`, or its default for the model, in Å."""
        return self.waves or (SALT2_WAVES_ANGSTROM if self.model.relative else SALT3_WAVES_ANGSTROM)

    def select_bands(self, curves: LightCurveBatch) -> np.ndarray:
        """Select the bands that are in `wave_range` and entirely within the model's wavelengths.

        Parameters
        ----------
        curves : LightCurveBatch

        Returns
        -------
        ndarray of bool, shape (n_objects, n_bands)
        """
        waves = [(band.wave[0], band.effective_wavelength, band.wave[-1]) for band in curves.bands]
        blue, mean, red = np.transpose(waves)[:, None] / (1 + curves.objects[["z"]].to_numpy())
        (low, high), (first, last) = self.wave_range, self.model.waves
        return (low < mean) & (mean < high) & (first <= blue) & (red <= last)


class BatchFit(NamedTuple):
    """The SALT fits of a batch of light curves.

    Attributes
    ----------
    fits : pandas.DataFrame
        One row per object. The fitted values are NaN unless ``status`` is "ok".
    is_used : ndarray of bool, shape (n_points,)
        Whether each point entered a successful fit.
    """

    fits: pd.DataFrame
    is_used: np.ndarray


def fit_curves(curves: LightCurveBatch, fitter: Fitter) -> BatchFit:
    """Fit each of `curves` with the settings in `fitter`.

    The result has `cov_z_x0`, `cov_z_x1`, `cov_z_c` and `z_fit_err`, which are NaN for a fixed `z`.
    """
    z, offsets = curves.objects["z"].to_numpy(float, copy=True), curves.starts
    objects_z, mwebv = z.copy(), curves.objects["mwebv"].to_numpy(float)
    objects = np.nan_to_num(z), np.nan_to_num(mwebv), fitter.select_bands(curves)
    points = curves.mjd, curves.band, curves.flux, curves.fluxerr
    phases = float(fitter.phases[0]), float(fitter.phases[1])
    is_free = find_free_redshifts(curves) & (not fitter.fixed_redshift)
    objects[2][is_free] = False
    bands, z_covariance = (
        tabulate_bands(curves.bands),
        np.full((z.size, len(PARAMETERS) + 1), np.nan),
    )
    results = KernelFits(*fit_objects(fitter.model, bands, objects, offsets, points, phases))
    status, values, covariance, chi2, _, is_used = results
    if is_free.any():
        selected = curves.select_objects(is_free)
        rows = selected.objects[["id", "z", "zerr"]].itertuples(index=False)
        priors = [selected.get_redshift_prior(*row) for row in rows]
        free = fit_redshifts(selected, priors, fitter.model, phases, fitter.wave_range[1])
        for target, source in zip(results[:-1], free.fits, strict=False):
            target[is_free] = source
        is_used[is_free.repeat(curves.counts)] = free.fits.is_used
        is_fitted = is_free & (status == OK)
        z[is_fitted], z_covariance[is_fitted] = (x[is_fitted[is_free]] for x in free[1:])
    has_failed = status != OK
    values[has_failed] = covariance[has_failed] = chi2[has_failed] = np.nan
    is_used &= ~has_failed.repeat(curves.counts)
    n_points = np.diff(compute_offsets(is_used)[offsets])
    ndof = (n_points - len(PARAMETERS) - (is_free & np.isnan(objects_z))).clip(0)
    errors = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
    pairs = combinations(enumerate(PARAMETERS), 2)
    # The cuts of Vincenzi et al. (2021, section 2.1) count every point, fitted or not.
    band_snr, mjd = _rank_band_snr(curves), np.append(curves.mjd, np.nan)
    columns = {
        "id": curves.objects["id"],
        **dict(zip(PARAMETERS, values.T, strict=True)),
        **{f"{name}_err": error for name, error in zip(PARAMETERS, errors.T, strict=True)},
        **{f"cov_{a}_{b}": covariance[:, i, j] for (i, a), (j, b) in pairs},
        "mb": compute_peak_magnitude(values[:, X0]),
        "chi2": chi2,
        "ndof": ndof,
        "fitprob": chdtrc(ndof, chi2.clip(0)),
        "status": pd.array(STATUSES, "str").take(status),
        "z": z,
        "n_points": n_points,
        "n_left_out": curves.counts - n_points,
        "snr_max": band_snr[:, -1],
        "snr_second_band": band_snr[:, -2],
        "first_phase": (mjd[offsets[:-1]] - values[:, T0]) / (1 + z),
        "last_phase": (mjd[offsets[1:] - 1] - values[:, T0]) / (1 + z),
        **{f"cov_z_{name}": z_covariance[:, i] for i, name in enumerate(PARAMETERS) if i != T0},
        "z_fit_err": np.sqrt(z_covariance[:, -1]),
    }
    fits = pd.DataFrame(columns)
    fits["status"] = fits["status"].mask(np.isnan(z) & ~is_free, "a SALT fit needs a redshift")
    return BatchFit(fits, is_used)


def find_free_redshifts(curves: LightCurveBatch) -> np.ndarray:
    """Return the mask of the usable `curves` that have no spectroscopic redshift."""
    objects = curves.objects
    is_free = objects["z"].isna() | (get_numbers(objects, "zerr") > MAX_SPECTROSCOPIC_ZERR)
    is_free |= objects["id"].isin(curves.redshift_priors.keys())
    return (is_free & ~objects["id"].isin(curves.problems.keys())).to_numpy() & (curves.counts > 0)


def _rank_band_snr(curves: LightCurveBatch) -> np.ndarray:
    """Compute each band's highest S/N in `curves`, or 0, and sort it for each object.

    Returns
    -------
    ndarray, shape (n_objects, max(n_bands, 2))
        Each row increases.
    """
    column_count = max(len(curves.bands), 2)
    snr = np.zeros(len(curves) * column_count)
    indices = (np.arange(len(curves)) * column_count).repeat(curves.counts) + curves.band
    np.maximum.at(snr, indices, curves.flux / curves.fluxerr)
    return np.sort(snr.reshape(-1, column_count))
