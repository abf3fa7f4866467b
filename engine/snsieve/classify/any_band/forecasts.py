"""The columns of a catalogue that say how bright an object is, was and will be."""

import numpy as np
import pandas as pd

from snsieve.classify.any_band import layers
from snsieve.classify.any_band.network import Evaluation
from snsieve.classify.any_band.points import compute_extinction_coefficients, find_last_detections
from snsieve.classify.base import OK
from snsieve.classify.bayesian.posterior import REDSHIFT_QUANTILES
from snsieve.core.constants import FLUX_ZERO_POINT, MAG_PER_LN_FLUX
from snsieve.data.light_curves import LightCurveBatch

FORECAST_COLUMNS = [f"mag_in_{days:g}_days" for days in layers.FORECAST_DAYS]


def tabulate_last_detections(curves: LightCurveBatch) -> pd.DataFrame:
    """Tabulate `last_mjd`, `last_band` and AB `last_mag` of the last detections of `curves`."""
    rows, names = find_last_detections(curves), np.array([b.name for b in curves.bands], object)
    owners, rows = np.flatnonzero(rows >= 0), rows[rows >= 0]
    columns = {"last_mjd": curves.mjd[rows], "last_band": pd.array(names[curves.band[rows]], "str")}
    columns["last_mag"] = FLUX_ZERO_POINT - 2.5 * np.log10(curves.flux[rows])
    return pd.DataFrame(columns, owners).reindex(range(len(curves)))


def tabulate_forecasts(
    curves: LightCurveBatch, evaluation: Evaluation, weights: np.ndarray, z: np.ndarray
) -> pd.DataFrame:
    """Tabulate each object's phase, peak and coming magnitudes.

    Parameters
    ----------
    curves : LightCurveBatch
    evaluation : Evaluation
        Of `curves`.
    weights : ndarray, shape (n_objects, n_classes)
        The probability of each of the network's classes of transient. A row of zeros gives NaN.
    z : ndarray, shape (n_objects,)

    Returns
    -------
    DataFrame
        The `phase` at `phase_mjd`, which is that of the last point; `peak_mjd`; `peak_mag`; each
        with its 68% interval; and `FORECAST_COLUMNS`, which count from `phase_mjd`. Magnitudes are
        in the band of the last detection, as seen through Galactic dust.
    """
    anchors, suffixes = evaluation.anchors, ["_low", "", "_high"]
    ln_waves = np.where(evaluation.status == OK, anchors.last_ln_wave, np.log(5000))
    mwebv = np.nan_to_num(curves.objects["mwebv"].to_numpy(float))
    origin_mag = anchors.mag + mwebv * MAG_PER_LN_FLUX * compute_extinction_coefficients(ln_waves)
    peak_mjd = evaluation.estimate_peak_times(weights, REDSHIFT_QUANTILES)
    quantiles = {
        "phase": (anchors.last_time - peak_mjd[::-1]) / (1 + z),
        "peak_mjd": peak_mjd,
        "peak_mag": origin_mag
        + evaluation.compute_quantiles(layers.PEAK_MAG, weights, REDSHIFT_QUANTILES),
    }
    columns = {
        name + suffixes[i]: values[i] for name, values in quantiles.items() for i in (1, 0, 2)
    }
    columns["phase_mjd"] = anchors.last_time
    for quantity, name in enumerate(FORECAST_COLUMNS, layers.FIRST_FORECAST):
        columns[name] = origin_mag + evaluation.compute_quantiles(quantity, weights, (0.5,))[0]
    return pd.DataFrame(columns).where(
        pd.Series((evaluation.status == OK) & (weights.sum(axis=1) > 0)), axis=0
    )
