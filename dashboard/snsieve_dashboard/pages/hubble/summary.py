"""A result as text and plain values: its headline figures, its settings, and what Pin keeps."""

import math
from collections.abc import Iterator
from typing import Any

from snsieve.cosmology.dark_energy import trace_contours
from snsieve.cosmology.measure import list_warnings
from snsieve.workflows.cosmology import CosmologyResult
from snsieve.workflows.purity import BIN_EDGES
from snsieve_dashboard.state.fitting import FitState
from snsieve_dashboard.state.hubble import HubbleResult
from snsieve_dashboard.state.hubble_choices import HubbleChoices
from snsieve_dashboard.widgets.messages import format_number

# By the name of a number of `CosmologyResult`, its label and format.
FIGURE_FORMATS = {
    "preference": ("From ΛCDM, σ", ".1f"),
    "delta_w": ("Δw from contamination", "+.4f"),
    "contamination": ("Contamination", ".1%"),
    "efficiency": ("Efficiency", ".1%"),
    "omega_m": ("Ωm", ".3f"),
    "gamma": ("Mass step, mag", ".3f"),
}
PURITY_QUANTITIES = ("contamination", "efficiency")


def has_purity(outcome: CosmologyResult) -> bool:
    """Return whether contamination is known, from the truth or from probabilities below 1."""
    return outcome.perfect is not None or bool((outcome.result.variables["p_ia"].values < 1).any())


def format_figures(outcome: CosmologyResult) -> dict[str, str]:
    """Return the text of each headline figure that `outcome` has, by the number's name."""
    numbers = outcome.collect_scalars()
    figures = {"w": f"{format_number(numbers['w'], '.3f')} ± {numbers['w_err']:.3f}"}
    if "wa" in numbers:
        figures = {
            "w0": figures["w"],
            "wa": f"{format_number(numbers['wa'], '.2f')} ± {numbers['wa_err']:.2f}",
        }
    for name, (_, specification) in FIGURE_FORMATS.items():
        if math.isfinite(numbers.get(name, math.nan)) and (
            name not in PURITY_QUANTITIES or has_purity(outcome)
        ):
            figures[name] = format_number(numbers[name], specification)
    return figures


def list_caveats(result: HubbleResult) -> list[str]:
    """Return the warnings and notes of `result`, which are shown beside w."""
    notes = list(map(str, getattr(result.sample, "notes", [])))
    if result.outcome.result.attrs["probes"] and getattr(result.sample, "is_drawn", False):
        notes.append("BAO and the CMB are centred on the simulated cosmology")
    return [*list_warnings(result.outcome.result), *notes]


def describe_settings(settings: dict[str, Any]) -> str:
    """Return the sample, the classifier, and each other setting that is not the default."""
    texts = [settings["sample"]]
    parameters = HubbleChoices().param  # only an instance lists the registered classifiers
    for key, value in settings.items():
        if key in HubbleChoices.saved_keys:
            parameter = parameters[key]
            if key == "classifier" or value != parameter.default:
                names = {option: name for name, option in getattr(parameter, "names", {}).items()}
                texts.append(f"{parameter.label}: {names.get(value, value)}")
    for key, value in settings.get("fitting", {}).items():
        if key != "salt" and value != FitState.param[key].default:
            texts.append(f"{FitState.param[key].label}: {value}")
    priors = dict(settings.get("priors", {}))
    if priors.get("model") == "population":
        del priors["model"]
    return "; ".join([*texts, *_flatten_values(priors)])


def summarise_result(result: HubbleResult) -> dict[str, Any]:
    """Return what Pin keeps of `result`, as JSON values, which a workspace can hold."""
    return {
        "description": describe_settings(result.settings),
        "figures": format_figures(result.outcome),
        "model": result.outcome.result.attrs["model"],
        "contours": list_contours(result.outcome.result),
        "purity": list_purity_curves(result.outcome),
    }


def list_contours(fit: Any) -> list[list[list[float]]]:
    """Return the coordinates of each credible contour of the dataset `fit`."""
    return [line.T.tolist() for line in trace_contours(fit) if line is not None]


def list_purity_curves(outcome: CosmologyResult) -> dict[str, list[list[float]]]:
    """Return the bin centres and percentages of each curve, such as "efficiency_by_z"."""
    variables = outcome.purity.variables
    return {
        key: [variables[f"{name}_bin"].values.tolist(), (100 * variables[key].values).tolist()]
        for quantity in PURITY_QUANTITIES
        for name in BIN_EDGES
        if (key := f"{quantity}_by_{name}") in variables and has_purity(outcome)
    }


def _flatten_values(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flatten_values(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {value}"
