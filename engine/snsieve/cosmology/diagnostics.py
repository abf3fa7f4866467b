"""The signs that a fit is no measurement: lost events, implausible parameters and a bad χ²."""

from collections.abc import Iterator

import xarray as xr
from scipy.special import chdtrc

from snsieve.core.diagnostics import Diagnostic
from snsieve.cosmology.bbc import EVENT_STATUS_TEXTS, EventStatus, count_excluded_events
from snsieve.fit.tables import MAX_LOST_FRACTION

SYMBOLS = {"omega_m": "Ωm", "alpha": "α", "beta": "β", "sigma_int": "σ_int", "scale_non_ia": "S"}
SYMBOLS["gamma"] = "γ"
# The bounds that SALT2mu sets.
BOUNDS = {"alpha": (0.02, 0.3), "beta": (1, 6), "sigma_int": (0, 0.5), "scale_non_ia": (0, 15)}
MAX_REDUCED_CHI2 = 1.5
MAX_CUT_FRACTION = 1 / 3  # of the events, for all causes, including the user's ranges
MAX_UNCOVERED_FRACTION = 0.25  # of the likely non-Ia, for which no contaminant is simulated
MIN_FIT_PROBABILITY = 1e-4  # of a larger χ²
# These warnings depend on the cosmological model, so a refit of the distances does not repeat them.
MODEL_DEPENDENT_CODES = ("unconstrained_parameters", "bad_fit")


def check_bbc_fit(fit: xr.Dataset) -> Iterator[Diagnostic]:
    """Yield the warnings about the lost events and the parameters of `fit`, from `fit_bbc`."""
    values = fit.variables
    event_count, fitted_count = values["fate"].size, int(values["n_fitted"])
    counts = count_excluded_events(values["fate"].values)
    dropped_count = counts.get(EVENT_STATUS_TEXTS[EventStatus.UNCORRECTED], 0)
    uncorrected_count, lost_count = int(values["n_uncorrected"]), event_count - fitted_count
    reported_count = 0
    if uncorrected_count > MAX_LOST_FRACTION * (fitted_count + dropped_count):
        reported_count = dropped_count
        outcome = "are left out" if dropped_count else "are fitted without one"
        message = f"{fitted_count + dropped_count} events have no valid bias correction"
        yield Diagnostic("uncorrected_events", f"{uncorrected_count} of {message}, and {outcome}")
    if lost_count - reported_count > MAX_CUT_FRACTION * event_count:
        causes = ", ".join(f"{count} ({cause})" for cause, count in counts.items())
        message = f"{lost_count} of {event_count} events are left out: {causes}"
        yield Diagnostic("excluded_events", message)
    for name, (low, high) in BOUNDS.items():
        if (value := float(values[name])) < low or value > high:  # NaN if it does not apply
            message = f"{SYMBOLS[name]} = {value:.3g} is implausible, outside {low:g} to {high:g}"
            yield Diagnostic(f"implausible_{name}", message)
    if (chi2 := float(values["reduced_chi2"])) > MAX_REDUCED_CHI2:
        message = f"the errors are too small: the events have a reduced χ² of {chi2:.1f}"
        yield Diagnostic("underestimated_errors", message)


def check_result(result: xr.Dataset) -> Iterator[Diagnostic]:
    """Yield the warnings about the settings, convergence and χ² of `result`, a fit of w."""
    if result.attrs["bias_correction"] == "none":
        yield Diagnostic("no_bias_correction", "no bias correction")
    if result.attrs["blinded"]:
        yield Diagnostic("blinded", "blinded")
    if (fraction := float(result.variables.get("uncovered", 0))) > MAX_UNCOVERED_FRACTION:
        message = f"the contaminant model misses {fraction:.0%} of the likely non-Ia"
        yield Diagnostic("uncovered_contaminants", message)
    if not result.attrs["converged"]:
        yield Diagnostic("not_converged", "the fit did not converge")
    if names := result.attrs["unconstrained"].split():
        symbols = ", ".join(SYMBOLS.get(name, name) for name in names)
        yield Diagnostic("unconstrained_parameters", f"the data do not constrain {symbols}")
    chi2, ndof = (float(result.variables[name]) for name in ["chi2", "ndof"])
    if chdtrc(ndof, chi2) < MIN_FIT_PROBABILITY:
        yield Diagnostic("bad_fit", f"a bad fit: χ² = {chi2:.0f} for {ndof:.0f} degrees of freedom")
