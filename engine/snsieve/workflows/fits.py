"""SALT fits of a catalogue, and of one candidate."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.classify.analysis import Analysis
from snsieve.classify.candidate import Candidate
from snsieve.core.diagnostics import Diagnostic, tabulate_diagnostics
from snsieve.core.version import __version__
from snsieve.data.light_curves import LightCurveBatch
from snsieve.data.redshift import Gaussian
from snsieve.fit.cuts import Cuts
from snsieve.fit.redshifts import complete_redshifts
from snsieve.fit.salt import PARAMETERS, Fitter, find_free_redshifts, fit_curves
from snsieve.io.photometry import Photometry
from snsieve.io.surveys import get_idsurvey_of_band
from snsieve.models.cosmology import Cosmology
from snsieve.models.salt_flux import compute_salt_fluxes
from snsieve.populations.ia import IaPopulation, compute_tripp_weights

FIRST_COLUMNS = ["id", "t0", "x0", "x1", "c", "x1_err", "c_err", "fitprob", "passes_cuts", "status"]
FIXED_REDSHIFT = Diagnostic("fixed_redshift", "the redshift was held fixed, for all its error")
FITTED_REDSHIFT = Diagnostic("fitted_redshift", "the redshift was fitted to the light curve")
SIMULATION_KEYS = ["scenario", "templates"]  # the attributes that a simulation's fits keep
MODEL_PHASES_DAYS = np.arange(-20.0, 50.5)


def fit_sample(
    curves: LightCurveBatch, fitter: Fitter | None = None, cuts: Cuts | None = None
) -> pd.DataFrame:
    """Fit SALT to a batch of light curves.

    Parameters
    ----------
    curves : LightCurveBatch
        As `simulate_light_curves` returns it.
    fitter : Fitter, optional
    cuts : Cuts, optional

    Returns
    -------
    DataFrame
        One row per light curve: its fit, the first cut that it fails, and the other columns of
        `curves.objects`.
    """
    fitter, cuts = fitter or Fitter(), cuts or Cuts()
    fits = cuts.flag_fits(fit_curves(curves, fitter)[0])
    fits = fits[[*FIRST_COLUMNS, *fits.columns.drop(FIRST_COLUMNS)]]
    fits = fits.join(curves.objects.drop(columns=["id", "z"]))
    z_error = fits.pop("z_fit_err")
    if (is_fitted := z_error.notna()).any():  # the other frames follow the fitted redshift
        fits["zerr"] = z_error.fillna(fits["zerr"])
        stale = dict.fromkeys(["z_cmb", "z_hd", "z_hd_err"], np.nan)
        frames = complete_redshifts(fits[is_fitted].assign(z_hel=fits["z"], **stale))
        for name in fits.columns.intersection(["z_hel", *stale]):
            fits.loc[is_fitted, name] = frames[name]
    fits.attrs = {"model": str(fitter), "cuts": str(cuts), "version": __version__}
    return fits


def fit_catalogue(
    photometry: Photometry, fitter: Fitter | None = None, cuts: Cuts | None = None
) -> pd.DataFrame:
    """Fit SALT to every object of a table.

    Parameters
    ----------
    photometry : Photometry
    fitter : Fitter, optional
    cuts : Cuts, optional

    Returns
    -------
    DataFrame
        One row per object, as `snsieve fit` writes it. `status` is "ok", or says why the object
        has no fit.
    """
    curves = LightCurveBatch.from_photometry(photometry)
    problems = curves.objects["id"].map(curves.problems)
    curves.objects["z"] = curves.objects["z"].where(problems.isna())
    fits = fit_sample(curves, fitter, cuts)
    fits["status"] = fits["status"].where(problems.isna(), problems)
    # Where no table gives the survey, it is that of the object's first band.
    survey_ids = np.array([get_idsurvey_of_band(band.name) for band in curves.bands])
    first_ids = np.append(survey_ids[curves.band], 0)[curves.starts[:-1]]
    fits["idsurvey"] = fits["idsurvey"].fillna(pd.Series(first_ids)).astype(int)
    fits["type"] = photometry.labels.reindex(fits["id"]).array
    note = FIXED_REDSHIFT if fitter and fitter.fixed_redshift else FITTED_REDSHIFT
    is_noted = find_free_redshifts(curves) & (fits["status"] == "ok").to_numpy()
    extra = [(note,) if flag else () for flag in is_noted.tolist()]
    return fits.assign(**tabulate_diagnostics(curves.list_diagnostics(extra)))


def join_details(fits: pd.DataFrame, details: pd.DataFrame | None) -> pd.DataFrame:
    """Add to `fits` the columns that it lacks of `details`, a simulation's objects by id."""
    if details is None:
        return fits
    added = details.reindex(fits["id"]).drop(columns=fits.columns, errors="ignore")
    joined = fits.join(added.set_axis(fits.index))
    joined.attrs = fits.attrs | {k: v for k, v in details.attrs.items() if k in SIMULATION_KEYS}
    return joined


@dataclass(frozen=True)
class CandidateFit:
    """One light curve's SALT fit.

    Attributes
    ----------
    row : Series
        As in `fit_sample`.
    cuts : Series of bool
        By name, whether each cut is passed.
    points : DataFrame
        `mjd`, `band`, `flux` and `fluxerr`, whether each point was `used`, and its `pull` in σ.
    model : DataArray
        The flux at AB zero point 27.5 over (band, mjd), for the bands that were used.
    """

    row: pd.Series
    cuts: pd.Series
    points: pd.DataFrame
    model: xr.DataArray

    def compute_hubble_residual(self, cosmology: Cosmology) -> float:
        """Compute the residual from `cosmology` in mag, with the simulations' α, β and M_B."""
        ia, salt = IaPopulation(), self.row[["mb", "x1", "c"]].to_numpy(float)
        mu = salt @ compute_tripp_weights(ia.alphas[0], ia.betas[0]) - ia.abs_mag
        return float(mu - cosmology.compute_distance_modulus(self.row["z"]))


def select_fitting_redshift(analysis: Analysis) -> float:
    """Return the host's redshift, or if `analysis` has no single one, the likeliest for a Ia."""
    prior = analysis.candidate.redshift
    return prior.z if isinstance(prior, Gaussian) else round(float(analysis.result["z_ia"]), 3)


def fit_candidate(
    candidate: Candidate, z: float, fitter: Fitter | None = None, cuts: Cuts | None = None
) -> CandidateFit:
    """Fit the epochs of `candidate` at the redshift `z` with `fitter`, and apply `cuts`."""
    fitter, cuts, curves = fitter or Fitter(), cuts or Cuts(), candidate.to_batch()
    curves.objects["z"], bands = z, curves.bands
    fits, used = fit_curves(curves, replace(fitter, fixed_redshift=True))
    row = cuts.flag_fits(fits).iloc[0]
    points = curves.points().drop(columns=["id", "zp", "zpsys"]).assign(used=used, pull=np.nan)
    model = xr.DataArray(np.empty((0, 0)), {"band": [], "mjd": []})
    if used.any():
        values = np.array([z, candidate.mwebv, *row[PARAMETERS]], float)
        fitted, dates = np.unique(curves.band[used]), row["t0"] + (1 + z) * MODEL_PHASES_DAYS
        times = np.append(curves.mjd, np.tile(dates, fitted.size))
        band = np.append(curves.band, fitted.repeat(dates.size))
        counts = np.array([times.size])
        flux, error, _ = compute_salt_fluxes(fitter.model, bands, values, counts, times, band)
        count = curves.band.size
        points["pull"] = (curves.flux - flux[:count]) / np.hypot(curves.fluxerr, error[:count])
        names = [bands[b].name for b in fitted]
        model = xr.DataArray(flux[count:].reshape(fitted.size, -1), {"band": names, "mjd": dates})
    return CandidateFit(row, cuts.tabulate_masks(fits).iloc[0], points, model)
