"""The magnitude limit with which a survey selects hosts or spectra, fitted to its redshifts."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit

from snsieve.simulate.surveys import SELECTION_WIDTH_MAG, RollingSurvey

REDSHIFT_BIN_COUNT = 12
SEARCH_RANGE_MAG = 4.0


def shift_limits(survey: RollingSurvey, shift_mag: float) -> RollingSurvey:
    """Return `survey` with its limit for spectra, or else for hosts, `shift_mag` fainter."""
    if survey.spectroscopic_limit:
        return replace(survey, spectroscopic_limit=survey.spectroscopic_limit + shift_mag)
    limits = survey.fields["host_limit"] + shift_mag
    return replace(survey, fields=survey.fields.assign(host_limit=limits))


def compute_selection_weights(
    events: pd.DataFrame, survey: RollingSurvey, shift_mag: float
) -> np.ndarray:
    """Weight simulated events as if their survey's limit were different.

    Parameters
    ----------
    events : DataFrame
        The simulator's columns, for events of `survey`.
    survey : RollingSurvey
    shift_mag : float
        As for `shift_limits`. At most 0 keeps every weight below 1.

    Returns
    -------
    ndarray, shape (n_events,)
    """
    if survey.spectroscopic_limit:
        margin = survey.spectroscopic_limit - events["sim_peak_mag"].to_numpy()
    else:
        limits = events["field"].map(survey.fields.set_index("name")["host_limit"])
        margin = (limits - events["host_mag"]).to_numpy(float)
    return expit((margin + shift_mag) / SELECTION_WIDTH_MAG) / expit(margin / SELECTION_WIDTH_MAG)


def fit_limit_shift(
    z: np.ndarray, events: pd.DataFrame, survey: RollingSurvey, weights: np.ndarray | float = 1.0
) -> float:
    """Fit how much brighter a simulation's limit must be for it to have the data's redshifts.

    Parameters
    ----------
    z : ndarray, shape (n_data,)
        The redshifts of the real Ia.
    events, survey
        As for `compute_selection_weights`, with a limit that is too faint.
    weights : ndarray, shape (n_events,), or float
        Any further weight of each of `events`.

    Returns
    -------
    float
        In mag, from `-SEARCH_RANGE_MAG` to 0.
    """
    edges = np.quantile(z, np.linspace(0, 1, REDSHIFT_BIN_COUNT + 1))[1:-1]
    counts = np.bincount(edges.searchsorted(z), minlength=REDSHIFT_BIN_COUNT)
    bins = edges.searchsorted(events["z"])

    def compute_cost(shift_mag: float) -> float:
        total_weights = weights * compute_selection_weights(events, survey, shift_mag)
        expected = np.bincount(bins, total_weights, REDSHIFT_BIN_COUNT) + 1e-9
        return float(-counts @ np.log(expected / expected.sum()))

    return float(minimize_scalar(compute_cost, bounds=(-SEARCH_RANGE_MAG, 0)).x)
