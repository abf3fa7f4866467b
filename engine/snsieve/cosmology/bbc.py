"""BEAMS with bias corrections: from a table of fits to a binned Hubble diagram."""

from enum import IntEnum

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.core.diagnostics import Diagnostic
from snsieve.core.errors import InputError
from snsieve.cosmology.beams import BeamsFit, Likelihood, compute_distances
from snsieve.cosmology.bias import BiasMap, Corrections
from snsieve.cosmology.contaminants import H12, SimulatedContaminants
from snsieve.cosmology.settings import STANDARDISATION_TERMS, Bbc
from snsieve.cosmology.tripp import Events, compute_salt_weights, find_chauvenet_outliers
from snsieve.fit.fitres import standardise_fits
from snsieve.fit.provenance import INPUT_PREFIX, decode_warnings, encode_warnings
from snsieve.fit.redshifts import check_redshift_frames, find_fitted_redshifts


class EventStatus(IntEnum):
    """Whether an event is fitted, or the first reason to exclude it. Results store it as `fate`."""

    FITTED = 0
    OUT_OF_RANGE = 1
    LOW_P_IA = 2
    OUTLIER = 3
    UNCORRECTED = 4
    SPARSE_BIN = 5
    LARGE_CHI2 = 6


EVENT_STATUS_TEXTS = {
    EventStatus.OUT_OF_RANGE: "outside the ranges of z, x1 or c",
    EventStatus.LOW_P_IA: "P(Ia) cut",
    EventStatus.OUTLIER: "Chauvenet's criterion",
    EventStatus.UNCORRECTED: "no valid bias correction",
    EventStatus.SPARSE_BIN: "too few in its bin",
    EventStatus.LARGE_CHI2: "too large a χ²",
}
MIN_EVENTS = 10  # in addition to one for each occupied bin
MAX_UNCOVERED_FRACTION = 0.99
MIN_HOSTS_PER_SIDE = 10  # of the mass step, for γ to be fitted


def fit_bbc(
    table: pd.DataFrame,
    bbc: Bbc | None = None,
    bias: BiasMap | None = None,
    contaminants: pd.DataFrame | str | None = H12,
) -> xr.Dataset:
    """Fit α, β, γ, σ_int, S and a distance offset for each redshift bin.

    Parameters
    ----------
    table : DataFrame
        Fits as `read_fit_table` gives them, or under SNANA's names. With no `p_ia`, all are Ia; an
        event whose P(Ia) is NaN is cut.
    bbc : Bbc, optional
    bias : BiasMap, optional
        From `map_biases` or `prepared_bias`. By default there is no bias correction.
    contaminants : DataFrame, "h12" or None
        Fits of simulated non-Ia; the polynomials of Hlozek et al. (2012); or None to treat every
        event as a Ia.

    Returns
    -------
    Dataset
        The parameters, and variables over `event`, in the order of `table`, and over `bin`; see
        docs/cosmology.md. Distances and residuals are in mag.

    Raises
    ------
    InputError
        If too few events pass the cuts, or `bias` or `contaminants` does not describe `table`.
    """
    table, bbc = standardise_fits(table), bbc or Bbc()
    if isinstance(contaminants, str) and contaminants != H12:
        raise InputError(f"contaminants must be a table, {H12!r} or None, got {contaminants!r}")
    bbc = bias.apply_settings(bbc) if bias else bbc
    events = Events.from_table(table, bbc)
    p_ia = table["p_ia"].to_numpy(float) if "p_ia" in table else np.ones(len(table))
    warnings = decode_warnings(table.attrs) + (bias.check_data(table, events, bbc) if bias else [])
    corrections = Corrections.from_map(bias, events)
    edges = bbc.edges
    bins = edges[1:-1].searchsorted(events.z, "right")
    status = _assign_statuses(events, p_ia, corrections.is_valid, bins, bbc)
    _check_event_count(status, bins)
    model, model_name = contaminants, "none" if contaminants is None else H12
    if isinstance(contaminants, pd.DataFrame):
        model = SimulatedContaminants.from_table(standardise_fits(contaminants), bbc, bias)
        model_name = "simulated"
    steps = events.host_step[status == EventStatus.FITTED]
    if min((steps < 0).sum(), (steps > 0).sum()) < MIN_HOSTS_PER_SIDE:
        bbc = bbc.replace(fixed=(*bbc.fixed, "gamma"))
    for is_first_pass in [True, False]:
        is_used = status == EventStatus.FITTED
        fitted_bins = np.unique_inverse(bins[is_used]).inverse_indices
        fitted = events.select_rows(is_used), p_ia[is_used], fitted_bins
        fit = Likelihood(*fitted, corrections.select_rows(is_used), model, bbc).find_maximum()
        if not (is_first_pass and (fit.chi2 > bbc.max_chi2).any()):
            break
        status[np.flatnonzero(is_used)[fit.chi2 > bbc.max_chi2]] = EventStatus.LARGE_CHI2
        _check_event_count(status, bins)
    bin_counts = np.bincount(bins[is_used], minlength=bbc.n_bins)
    is_occupied = bin_counts > 0

    coefficients = {name: fit.values[name] for name in STANDARDISATION_TERMS}
    distances = compute_distances(events, corrections, **coefficients)
    variance = distances.compute_variance(fit.values["sigma_int"])
    offset_weights = bin_counts[is_occupied] * (fit.offset_errors < 1) + 1e-9
    mean_offset = np.average(fit.offsets, weights=offset_weights)
    bin_z = (edges[1:] + edges[:-1]) / 2
    if not bbc.midpoints:
        weights = 1 / variance[is_used]
        total_mu = np.bincount(fitted_bins, weights * events.reference_mu[is_used])
        mean_mu = total_mu / np.bincount(fitted_bins, weights)
        z_grid = np.geomspace(0.9 * edges[0], 1.1 * edges[-1], 2000)
        mu_grid = bbc.reference.compute_distance_modulus(z_grid)
        bin_z[is_occupied] = np.interp(mean_mu, mu_grid, z_grid)
    by_event = {
        "z": events.z,
        "mu": events.reference_mu + distances.residual - mean_offset,
        "mu_err": np.sqrt(variance),
        "mu_bias": distances.salt_bias @ compute_salt_weights(coefficients),
        "residual": distances.residual - mean_offset,
        "p_ia": p_ia,
        "p_beams": _expand_to_mask(fit.p_ia, is_used),
        "contaminant_mean": _expand_to_mask(fit.contaminants.mean, is_used),
        "contaminant_width": _expand_to_mask(np.sqrt(fit.contaminants.variance), is_used),
        "fate": status,
    }
    by_bin = {
        "bin_low": edges[:-1],
        "bin_high": edges[1:],
        "bin_z": bin_z,
        "bin_mu_ref": bbc.reference.compute_distance_modulus(bin_z),
        "bin_offset": _expand_to_mask(fit.offsets - mean_offset, is_occupied),
        "bin_err": _expand_to_mask(fit.offset_errors, is_occupied),
        "bin_count": bin_counts,
    }
    is_uncorrected = (is_used & ~corrections.is_valid) | (status == EventStatus.UNCORRECTED)
    scalars = fit.values | {f"{name}_err": error for name, error in fit.errors.items()}
    scalars |= {"n_fitted": is_used.sum(), "reduced_chi2": fit.reduced_chi2}
    scalars |= {"n_uncorrected": is_uncorrected.sum(), "uncovered": 0.0}
    if "gamma" in bbc.fixed and not bbc.gamma:
        scalars["gamma"] = np.nan
    if model_name == "simulated":
        scalars["uncovered"] = _compute_uncovered_fraction(fit, p_ia[is_used])
    variables: dict[str, tuple] = {name: ((), value) for name, value in scalars.items()}
    variables |= {name: ("event", values) for name, values in by_event.items()}
    variables |= {name: ("bin", values) for name, values in by_bin.items()}
    attrs: dict = {"bias_correction": bias.method if bias else "none", "contaminants": model_name}
    warnings += check_redshift_frames(table, is_used)
    if count := (find_fitted_redshifts(table) & is_used).sum():
        message = f"{count} redshifts are fitted to the light curves, and their bias is uncorrected"
        warnings.append(Diagnostic("fitted_redshifts", message))
    attrs |= encode_warnings(warnings, INPUT_PREFIX)
    attrs |= {"converged": int(fit.converged), "unconstrained": " ".join(_list_unconstrained(fit))}
    if bias and bias.scope:
        attrs["bias_scope"] = bias.scope.to_json()
    return xr.Dataset(variables, attrs=attrs)


def _check_event_count(status: np.ndarray, bins: np.ndarray) -> None:
    """Raise `InputError` if too few events have the `status` of being fitted for their `bins`."""
    fitted_bins = bins[status == EventStatus.FITTED]
    if fitted_bins.size < MIN_EVENTS + (bin_count := np.unique(fitted_bins).size):
        problem = f"{fitted_bins.size} events are too few to fit in {bin_count} bins"
        losses = [f"{n} lost to {cause}" for cause, n in count_excluded_events(status).items()]
        raise InputError("; ".join([problem, *losses]))


def _expand_to_mask(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return an array that holds `values` where `mask` is true, and NaN elsewhere."""
    expanded = np.full(mask.size, np.nan)
    expanded[mask] = values
    return expanded


def _assign_statuses(
    events: Events, p_ia: np.ndarray, has_correction: np.ndarray, bins: np.ndarray, bbc: Bbc
) -> np.ndarray:
    """Return the `EventStatus` of each of `events` under the cuts of `bbc`.

    `p_ia`, `has_correction`, the redshift `bins` and the result have shape (n_events,).
    """
    status = np.where(events.find_in_range(bbc), EventStatus.FITTED, EventStatus.OUT_OF_RANGE)

    def exclude_events(reason: EventStatus, mask: np.ndarray) -> None:
        status[(status == EventStatus.FITTED) & mask] = reason

    exclude_events(EventStatus.LOW_P_IA, ~(p_ia > (bbc.min_p_ia or -1)))
    if bbc.chauvenet and (rows := np.flatnonzero(status == EventStatus.FITTED)).size:
        status[rows[find_chauvenet_outliers(events.select_rows(rows), bbc)]] = EventStatus.OUTLIER
    exclude_events(EventStatus.UNCORRECTED, ~(has_correction | bbc.keep_uncorrected))
    bin_counts = np.bincount(bins, status == EventStatus.FITTED)
    exclude_events(EventStatus.SPARSE_BIN, bin_counts[bins] < bbc.min_per_bin)
    return status


def count_excluded_events(fate: np.ndarray) -> dict[str, int]:
    """Count each exclusion that occurs in `fate`, shape (n_events,), by its description."""
    counts = {text: int((fate == status).sum()) for status, text in EVENT_STATUS_TEXTS.items()}
    return {text: count for text, count in counts.items() if count}


def _compute_uncovered_fraction(fit: BeamsFit, p_ia: np.ndarray) -> float:
    """Return the fraction of the non-Ia expected from `p_ia` where `fit` has no contaminants."""
    fraction = (1 - p_ia) @ np.isnan(fit.contaminants.variance) / max((1 - p_ia).sum(), 1)
    if fraction > MAX_UNCOVERED_FRACTION:
        problem = "the simulated contaminants are of other surveys (IDSURVEY) or redshifts"
        raise InputError(f"{problem}; try H12")
    return fraction


def _list_unconstrained(fit: BeamsFit) -> list[str]:
    max_errors = {name: term.max_error for name, term in STANDARDISATION_TERMS.items()}
    max_errors["scale_non_ia"] = 2 * fit.values["scale_non_ia"]
    return [name for name, max_error in max_errors.items() if fit.errors[name] > max_error]
