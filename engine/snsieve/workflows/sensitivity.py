"""The sensitivity of P(Ia) to each prior."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from snsieve.classify.bayesian.grid import get_redshift_spacing
from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.classify.candidate import Candidate
from snsieve.data.redshift import Gaussian
from snsieve.io.photometry import Photometry
from snsieve.models.templates import find_usable_redshifts
from snsieve.populations.priors import MODELS, POPULATION, YOUNG, Priors, Selection
from snsieve.populations.registry import IA
from snsieve.workflows.candidate import Analysis, analyse_candidate, convert_to_candidate

MAX_SPECTROSCOPIC_ZERR = 0.002  # a redshift with no larger an error is not varied
# Varied values are clipped to the ranges that `TypePrior` accepts.
LIMITS_MAG = {"mag_scatter": (0.05, 3), "colour_scatter": (0.02, 1), "dust_scale": (0.01, np.inf)}


class Variation(NamedTuple):
    """One prior at two values.

    Attributes
    ----------
    prior, first, second : str
        Labels of the prior and of its two values.
    values : list of Priors or list of Gaussian
        The two replacements, of the priors or of the candidate's redshift prior.
    """

    prior: str
    first: str
    second: str
    values: list[Priors] | list[Gaussian]


def prior_sensitivity(subject: Photometry | Candidate, priors: Priors = POPULATION) -> pd.DataFrame:
    """Compute P(Ia) with each prior in turn set to two plausible values.

    Parameters
    ----------
    subject : Photometry or Candidate
        One object.
    priors : Priors
        The baseline, from which one prior is varied at a time.

    Returns
    -------
    DataFrame
        One row per `prior`, the largest `range` first. `first` and `second` describe its two
        values, and `p_first` and `p_second` are P(Ia) at them. `p_ia` is the baseline, and
        `range` is the span of the three probabilities.
    """
    return compute_sensitivity(analyse_candidate(convert_to_candidate(subject), priors))


def compute_sensitivity(
    analysis: Analysis, check_cancelled: Callable[[], None] = lambda: None
) -> pd.DataFrame:
    """Compute the table of `prior_sensitivity` from an existing analysis.

    Parameters
    ----------
    analysis : Analysis
    check_cancelled : callable
        Called before each integral. It may raise to abort the computation.

    Returns
    -------
    DataFrame
    """
    data, priors = analysis.data, analysis.evidence.priors

    def compute_p_ia(value: Priors | Gaussian) -> float:
        check_cancelled()
        if isinstance(value, Priors):
            return float(integrate_adaptively(data, value).p_ia[0])
        usable = find_usable_redshifts(data.layout.by_band, priors.coverage)
        low, high = np.clip(value.support, *usable)
        nodes = value.build_nodes(low, high, get_redshift_spacing(priors))
        return float(integrate_adaptively(data._replace(nodes=nodes), priors).p_ia[0])

    rows = [(*labels, *map(compute_p_ia, values)) for *labels, values in _list_variations(analysis)]
    table = pd.DataFrame(rows, columns=["prior", "first", "second", "p_first", "p_second"])
    table["p_ia"] = analysis.evidence.p_ia[0]
    table["range"] = np.ptp(table[["p_first", "p_second", "p_ia"]].to_numpy(float), axis=1)
    return table.sort_values("range", ascending=False, ignore_index=True)


def _list_variations(analysis: Analysis) -> Iterator[Variation]:
    priors, redshift = analysis.evidence.priors, analysis.candidate.redshift
    non_ia = [transient.name for transient in priors.transients if transient.name != IA]

    def vary_setting(section: str, field: str, *values: float) -> list[Priors]:
        sections = (replace(getattr(priors, section), **{field: value}) for value in values)
        return [priors.replace(**{section: value}) for value in sections]

    def vary_types(names: list[str], field: str, *changes: float) -> list[Priors]:
        return [_adjust_types(priors, names, field, change) for change in changes]

    fractions = [priors.replace(ia_fraction=value, rates=False) for value in (0.3, 0.7)]
    yield Variation("Share of Ia", "30%", "70%", fractions)
    if isinstance(redshift, Gaussian) and redshift.sigma > MAX_SPECTROSCOPIC_ZERR:
        z, sigma = redshift.z, redshift.sigma
        low, high = max(z - sigma, z / 4), min(z + sigma, redshift.support[1])
        shifted = [Gaussian(low, sigma), Gaussian(high, sigma)]
        yield Variation("Redshift", f"{low:.3g}", f"{high:.3g}", shifted)
        rescaled = [Gaussian(z, sigma / 2), Gaussian(z, sigma * 2)]
        yield Variation("Redshift error", "halved", "doubled", rescaled)
    if analysis.data.layout.is_one_epoch:
        ages = [priors.replace(age=age) for age in (YOUNG, MODELS[priors.model].age)]
        yield Variation("Age", "found young", "any", ages)
    if priors.model == "population":
        selections = [priors.replace(selection=s) for s in (Selection(0.5, 0), Selection(1.5, 30))]
        yield Variation("Selection", "any detection", "bright peaks", selections)
    if "IIn" in non_ia and not priors.rates:
        yield Variation("Share of IIn", "÷3", "×3", vary_types(["IIn"], "share", 1 / 3, 3))
    dust = priors.dust
    if dust.scale is None:
        dust_priors = vary_types([IA, *non_ia], "dust_scale", 0.5, 2)
    elif np.isfinite(dust.scale):
        dust_priors = vary_setting("dust", "scale", max(dust.scale / 2, 0.01), dust.scale * 2)
    else:
        dust_priors = vary_setting("dust", "max_av", dust.max_av / 2, min(dust.max_av * 2, 3))
    yield Variation("Host dust", "halved", "doubled", dust_priors)
    yield Variation("Host R_V", "2", "4", vary_setting("dust", "rv", 2.0, 4.0))
    for label, names, shift in [("Ia", [IA], 0.15), ("Non-Ia", non_ia, 0.5)]:
        magnitudes = vary_types(names, "abs_mag", -shift, shift)
        yield Variation(f"{label} brightness", f"−{shift} mag", f"+{shift} mag", magnitudes)
        for field, quantity in [("mag_scatter", "brightness"), ("colour_scatter", "colour")]:
            scatters = vary_types(names, field, 0.7, 1.4)
            yield Variation(f"{label} {quantity} scatter", "×0.7", "×1.4", scatters)
    yield Variation("H₀", "67", "73", vary_setting("cosmology", "h0", 67.0, 73.0))
    yield Variation("w", "−1.2", "−0.8", vary_setting("cosmology", "w", -1.2, -0.8))


def _adjust_types(priors: Priors, names: list[str], field: str, change: float) -> Priors:
    """Add `change` to the `field` "abs_mag" of the types `names`, or scale any other by it."""
    for name in names:
        value = getattr(priors[name], field)
        value = value + change if field == "abs_mag" else value * change
        value = float(np.clip(value, *LIMITS_MAG.get(field, (-25, 1e9))))
        priors = priors.with_type(name, **{field: value})
    return priors
