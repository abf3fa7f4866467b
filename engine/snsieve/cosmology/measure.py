"""The measurement of w from light-curve fits or published distances, with its warnings."""

import json
from dataclasses import replace
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.core.diagnostics import join_messages
from snsieve.core.errors import InputError
from snsieve.core.version import __version__
from snsieve.cosmology.bbc import count_excluded_events, fit_bbc
from snsieve.cosmology.bias import BiasMap
from snsieve.cosmology.contaminants import H12
from snsieve.cosmology.dark_energy import PRIOR_RANGES, Universe, fit_cosmology
from snsieve.cosmology.diagnostics import MODEL_DEPENDENT_CODES, check_bbc_fit, check_result
from snsieve.cosmology.diagram import Diagram, compute_blinding_shift
from snsieve.cosmology.published import MIN_REDSHIFT, Published
from snsieve.cosmology.settings import Bbc
from snsieve.fit.provenance import INPUT_PREFIX, decode_warnings, encode_warnings
from snsieve.fit.redshifts import check_redshift_frames
from snsieve.models.cosmology import Cosmology

# Every summary has these and their errors, whether or not they were fitted.
SUMMARY_PARAMETERS = ["alpha", "beta", "gamma", "scale_non_ia", "omega_m", "w", "wa"]


class MeasurementWarning(UserWarning):
    """A fit's inputs, losses or parameters make its w unreliable."""


def measure(
    table: pd.DataFrame,
    bbc: Bbc | None = None,
    bias: BiasMap | None = None,
    contaminants: pd.DataFrame | str | None = H12,
    universe: Universe | None = None,
    *,
    blind: str = "",
    emit_warnings: bool = True,
) -> xr.Dataset:
    """Run `fit_bbc`, and then `fit_cosmology` on its binned distances.

    Parameters
    ----------
    table, bbc, bias, contaminants
        As for `fit_bbc`.
    universe : Universe, optional
        The cosmological model and its priors.
    blind : str
        A phrase, which shifts the distances so that w moves by a secret amount.
    emit_warnings : bool
        Whether heliocentric redshifts, a doubtful bias map, many lost events or an implausible
        parameter issue a `MeasurementWarning`.

    Returns
    -------
    Dataset
        The variables of both fits; see docs/cosmology.md. The attributes `warnings` and
        `warning_codes`, of the dataset and of its `w`, list every warning.

    Raises
    ------
    InputError
        If `bbc.requires_blinding` is set and `blind` is empty.
    """
    if bbc and bbc.requires_blinding and not blind:
        raise InputError(
            "SALT2mu blinds real data unless blindflag=0: give a phrase (--blind), or set "
            "blindflag=0 in the input file"
        )
    fit = fit_bbc(table, bbc, bias, contaminants)
    if blind:
        for name, z in [("mu", "z"), ("residual", "z"), ("bin_offset", "bin_z")]:
            fit[name] = fit[name] + compute_blinding_shift(fit[z].values, blind)
    fit.attrs["blinded"] = int(bool(blind))
    return _add_cosmology(fit, Diagram.binned(fit), universe, emit_warnings)


def measure_published(
    published: Published,
    universe: Universe | None = None,
    *,
    blind: str = "",
    emit_warnings: bool = True,
) -> xr.Dataset:
    """Fit a cosmology to the distances of a published Hubble diagram.

    Parameters
    ----------
    published : Published
        From `read_diagram`. Distances at z ≤ 0.01 are excluded.
    universe, blind, emit_warnings
        As for `measure`.

    Returns
    -------
    Dataset
        As from `measure`, without the parameters and bins of BBC.
    """
    selected = published.select_redshift_range(MIN_REDSHIFT)
    diagram, events = selected.diagram, selected.events
    if blind:
        diagram = replace(diagram, mu=diagram.mu + compute_blinding_shift(diagram.z, blind))
    z, mu, error = diagram.z, diagram.mu, diagram.errors
    residual = mu - Cosmology().compute_distance_modulus(z)
    offset = np.average(residual, weights=error**-2) if z.size else 0
    columns = {"z": z, "mu": mu - offset, "mu_err": error, "residual": residual - offset}
    columns |= {"p_beams": events.get("p_beams", np.ones(z.size)), "fate": np.zeros(z.size, int)}
    fit = xr.Dataset({name: ("event", np.asarray(values)) for name, values in columns.items()})
    fit["n_fitted"] = z.size
    warnings = [w for w in decode_warnings(events.attrs) if w.code not in MODEL_DEPENDENT_CODES]
    if "z_hd" in events:
        warnings += check_redshift_frames(events, np.ones(z.size, bool))
    fit.attrs = {"bias_correction": "as published", "converged": 1, "unconstrained": ""}
    fit.attrs |= {"blinded": int(bool(blind))} | encode_warnings(warnings, INPUT_PREFIX)
    return _add_cosmology(fit, diagram, universe, emit_warnings)


def _add_cosmology(
    fit: xr.Dataset, diagram: Diagram, universe: Universe | None, emit_warnings: bool
) -> xr.Dataset:
    """Return `fit` with the cosmology of `diagram`, replacing any earlier one, and all warnings."""
    warnings = decode_warnings(fit.attrs, INPUT_PREFIX)
    warnings += check_bbc_fit(fit) if "bin_z" in fit.variables else []
    if warnings and emit_warnings:
        warn(join_messages(warnings), MeasurementWarning, stacklevel=3)
    cosmology = fit_cosmology(diagram, universe)
    bbc_names = [name for name in fit.attrs["unconstrained"].split() if name not in PRIOR_RANGES]
    unconstrained = " ".join([*bbc_names, cosmology.attrs["unconstrained"]]).strip()
    attrs = fit.attrs | cosmology.attrs | {"unconstrained": unconstrained}
    result = xr.Dataset({**fit.variables, **cosmology.variables}, attrs=attrs)
    by_message = {warning.message: warning for warning in [*warnings, *check_result(result)]}
    for target in (result, result.variables["w"]):
        target.attrs |= encode_warnings(by_message.values())
    return result


def compute_systematic_error(total: Any, statistical: Any) -> Any:
    """Subtract `statistical` from `total` in quadrature: Vincenzi et al. (2021), equation 11."""
    return (total**2 - statistical**2).clip(0) ** 0.5


def add_systematics(
    result: xr.Dataset, diagram: Diagram, covariance: np.ndarray, universe: Universe | None = None
) -> xr.Dataset:
    """Refit a cosmology with a systematic covariance.

    Parameters
    ----------
    result : Dataset
        From `measure` or `measure_published`.
    diagram : Diagram
        The distances that `result` was fitted to.
    covariance : ndarray, shape (n_distances, n_distances)
        In mag². It is added to that of `diagram`.
    universe : Universe, optional

    Returns
    -------
    Dataset
        As `result`, with `w_err` split into `w_err_stat` and `w_err_syst`.
    """
    refit = _add_cosmology(result, diagram.with_systematics(covariance), universe, False)
    systematic_error = compute_systematic_error(refit["w_err"], result["w_err"])
    return refit.assign(w_err_stat=result["w_err"], w_err_syst=systematic_error)


def list_warnings(result: xr.Dataset) -> list[str]:
    """Return the message of each warning of `result`, from `measure` or `measure_published`."""
    return [warning.message for warning in decode_warnings(result.attrs)]


def format_headline(result: xr.Dataset) -> str:
    """Return w of `result`, or Ωm for ΛCDM, with its error and warnings, as one line."""
    name, symbol = ("omega_m", "Ωm") if result.attrs["model"] == "lcdm" else ("w", "w")
    headline = f"{symbol} = {float(result[name]):.3f} ± {float(result[f'{name}_err']):.3f}"
    return f"{headline} ({result.attrs['warnings']})" if result.attrs["warnings"] else headline


def summarise_result(result: xr.Dataset) -> dict[str, Any]:
    """Return the scalars and attributes of `result` as JSON values, with None where not fitted."""
    values: dict[str, Any] = dict.fromkeys(["n_fitted", "sigma_int"])
    values |= {name + suffix: None for name in SUMMARY_PARAMETERS for suffix in ("", "_err")}
    for name, variable in result.variables.items():
        if not variable.ndim:
            values[str(name)] = variable.values.item() if np.isfinite(variable.values) else None
    return values | {
        **{key: value for key, value in result.attrs.items() if not key.startswith(INPUT_PREFIX)},
        "bias_scope": json.loads(result.attrs.get("bias_scope", "null")),
        "converged": bool(result.attrs["converged"]),
        "blinded": bool(result.attrs["blinded"]),
        "unconstrained": result.attrs["unconstrained"].split(),
        "warnings": list_warnings(result),
        "warning_codes": result.attrs["warning_codes"].split(),
        "left_out": count_excluded_events(result["fate"].values),
        "version": __version__,
    }
