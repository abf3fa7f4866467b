"""The answer, in numbers and in a sentence."""

import math
from collections.abc import Mapping
from html import escape

import xarray as xr

from snsieve.classify.base import OK
from snsieve.classify.bayesian.goodness import Detection
from snsieve.classify.bayesian.impostors import ImpostorDecision
from snsieve.populations.registry import AGN, STAR, UNKNOWN, Group, get_class
from snsieve.workflows.candidate import SecondOpinion
from snsieve_dashboard.pages.candidate.state import CandidateState
from snsieve_dashboard.theme import IA_COLOUR, NON_IA_COLOUR, get_type_colour
from snsieve_dashboard.widgets.headline import create_headline, format_figure, format_headline
from snsieve_dashboard.widgets.layouts import LayoutView
from snsieve_dashboard.widgets.messages import format_probability

MAX_TYPES_SHOWN = 4
MAX_ID_LENGTH = 28
MAX_QUOTED_BAYES_FACTOR = 1000
MIN_QUOTED_PULL_SIGMA = 2.0
UNKNOWN_CONCLUSIONS = {
    Detection.NONE: "Unknown: these fluxes could be pure noise.",
    Detection.ONE_NIGHT: "Unknown: it was detected on only one night, and was gone soon after.",
}


class VerdictView(LayoutView):
    def __init__(self, state: CandidateState) -> None:
        super().__init__()
        self._state, self.text = state, create_headline("verdict-text")
        self._layout = self.text
        state.param.watch(self._show_verdict, ["result", "decision"])
        state.status.param.watch(self._show_verdict, ["is_overdue", "error"])
        self._show_verdict()

    def _show_verdict(self, *_: object) -> None:
        result, status = self._state.result, self._state.status
        if result:
            self.text.value = format_verdict(
                result.analysis.result, self._state.decision, result.second_opinion
            )
        else:
            self.text.value = "" if status.error else format_headline("Classifying…")
        self.text.is_busy = status.is_overdue and result is not None


def format_verdict(
    result: xr.Dataset, decision: ImpostorDecision, second_opinion: SecondOpinion | None = None
) -> str:
    """Return the HTML of the templates' verdict, and beside it another classifier's."""
    variables = result.variables
    p_type = dict(zip(variables["type"].values, variables["p_type"].values, strict=True))
    ranked_types = sorted(p_type, key=lambda name: -p_type[name])
    colour = IA_COLOUR if p_type["Ia"] > 0.5 else NON_IA_COLOUR
    colour = get_type_colour(UNKNOWN) if decision.type == UNKNOWN else colour
    object_id = result.attrs["id"]
    if len(object_id) > MAX_ID_LENGTH:
        object_id = f"{object_id[:MAX_ID_LENGTH]}…"
    parts = [
        f"<div><div class='label'>P(Ia) of {escape(object_id)}</div><div class='large' id='p-ia' "
        f"style='color:{colour}'>{escape(format_probability(p_type['Ia']))}</div></div>"
    ]
    notes, disagreement = result.attrs["notes"].splitlines(), ""
    if second_opinion:
        label, p_ia, status, type_name, disagreement = second_opinion
        if status == OK:
            caption = f"P(Ia); its type is {type_name}" if type_name else ""
            parts.append(format_figure(label, format_probability(p_ia), "second-opinion", caption))
        else:
            notes.insert(0, f"“{label}” refuses it: {status}")
    bars = "".join(
        f"<span>{escape(name)}</span>"
        f"<div class='bar' style='background:{escape(get_type_colour(name))};"
        f"width:{p_type[name]:.1%}'></div><span>{escape(format_probability(p_type[name]))}</span>"
        for name in ranked_types[:MAX_TYPES_SHOWN]
    )
    parts.append(f"<div class='types'>{bars}</div>")
    if decision.type != STAR:
        parts.append(_format_redshift(result))
    if not math.isnan(decision.fit_probability):
        probability = format_probability(decision.fit_probability)
        parts.append(
            format_figure("Fit probability", probability, "fit-probability", "as a transient")
        )

    if decision.is_impostor:
        conclusion, reasons = _describe_impostor(result, decision, p_type)
        sentence = f"<b class='warning'>{escape(conclusion)}</b> {escape(reasons)}"
    else:
        other_type = next(name for name in ranked_types if name != "Ia")
        sentence = escape(describe_type(p_type["Ia"], other_type))
    warning = f" <b class='warning' id='disagreement'>{escape(disagreement)}</b>"
    parts.append(
        f"<div class='sentence'><span id='sentence'>{sentence}</span>{disagreement and warning}"
        f"<div class='label'>{escape('; '.join(notes))}</div></div>"
    )
    return format_headline("".join(parts), "verdict")


def describe_type(p_ia: float, other_type: str) -> str:
    """Return the conclusion for `p_ia`, given the likeliest type that is not a normal Ia."""
    other_class = get_class(other_type)
    other = other_class.description
    ia = "a normal type Ia" if other_class.group is Group.PECULIAR_IA else "a type Ia"
    if p_ia >= 0.9:
        return "Very likely a type Ia supernova."
    if p_ia >= 0.7:
        return f"Probably {ia} supernova, though {other} could look like this."
    if p_ia > 0.3:
        return f"These data cannot tell {ia} from {other}."
    if p_ia > 0.1:
        return f"Probably not {ia}; {other} fits best."
    return f"Very unlikely to be {ia}; {other} fits best."


def format_bayes_factor(ln_factor: float) -> str:
    """Return exp(|`ln_factor`|) as words, such as "35 times"."""
    if abs(ln_factor) > math.log(MAX_QUOTED_BAYES_FACTOR):
        return f"over {MAX_QUOTED_BAYES_FACTOR:,} times"
    factor = math.exp(abs(ln_factor))
    return f"{factor:.{0 if factor >= 10 else 1}f} times"


def _describe_impostor(
    result: xr.Dataset, decision: ImpostorDecision, p_type: Mapping[str, float]
) -> tuple[str, str]:
    """Return the conclusion and its reasons, in words that agree with the types' probabilities."""
    if decision.detection != Detection.SECURE and decision.type == UNKNOWN:
        return UNKNOWN_CONCLUSIONS[decision.detection], "The probabilities assume a real transient."
    conclusion, reasons = "No supernova fits well.", []
    if decision.type == UNKNOWN:
        conclusion = "None of these classes fits well."
    elif not get_class(decision.type).group.is_supernova:
        adverb = "Probably" if p_type[decision.type] > 0.5 else "Possibly"
        conclusion = f"{adverb} {get_class(decision.type).description}."
    if decision.fails_agn and decision.type == AGN:
        factor = format_bayes_factor(decision.ln_agn_factor)
        reasons.append(f"AGN test: a nucleus explains it {factor} better than a supernova.")
        if p_type[AGN] <= 0.5:
            remainder = format_probability(p_type[AGN])
            reasons.append(f"The priors expect few AGN, which leaves {remainder}.")
    if decision.fails_chi2:
        reasons.append(f"χ² test: it fits worse than {decision.confidence}% of supernovae.")
    if decision.fails_fit:
        reasons.append("No transient fits all of its points.")
    pull = float(result.variables["worst_pull"])
    if reasons and abs(pull) >= MIN_QUOTED_PULL_SIGMA:
        deviation = f"{abs(pull):.1f}σ too {'bright' if pull > 0 else 'faint'}"
        reasons.append(f"The oddest band is {result.attrs['worst_band']}, {deviation}.")
    return conclusion, " ".join(reasons)


def _format_redshift(result: xr.Dataset) -> str:
    low, median, high = (float(result.variables[name]) for name in ["z_low", "z_post", "z_high"])
    digits = 3 if high - low > 0.004 else 4
    is_given = result.sizes["redshift"] == 1
    interval = "as given" if is_given else f"68%: {low:.{digits}f} to {high:.{digits}f}"
    return format_figure("Redshift", f"{median:.{digits}f}", "z-post", interval)
