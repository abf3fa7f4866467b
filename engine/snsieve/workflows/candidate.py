"""Classification of one object, with its posteriors, best fits and impostor tests."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.classify.analysis import Analysis, analyse_candidate
from snsieve.classify.any_band_classifier import CombinedClassifier, NeuralClassifier
from snsieve.classify.base import OK, get_status
from snsieve.classify.bayesian.best_fit import TemplateFit
from snsieve.classify.bayesian.impostor_simulation import (
    CONFIDENCE_LEVELS,
    Conditions,
    simulate_chi2_distributions,
)
from snsieve.classify.bayesian.impostors import ImpostorDecision, get_default_confidence
from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.classify.bayesian.posterior import build_posterior_dataset, find_best_fit_at_av
from snsieve.classify.candidate import Candidate, iterate_candidates
from snsieve.classify.registry import TEMPLATES, get_classifier
from snsieve.classify.template_classifier import get_probability_column
from snsieve.core.errors import InputError
from snsieve.data.light_curves import LightCurveBatch
from snsieve.data.redshift import RedshiftNodes, RedshiftPrior
from snsieve.io.photometry import Photometry
from snsieve.populations.priors import AGE_RANGE_DAYS, POPULATION, Age, Priors
from snsieve.populations.registry import IA

MIN_DISAGREEMENT = 0.5  # between two probabilities of the same family


class SecondOpinion(NamedTuple):
    """Another classifier's result for a candidate.

    Attributes
    ----------
    label : str
        The classifier's.
    p_ia : float
        NaN unless `status` is "ok".
    status : str
    type : str
        Empty if the classifier gives only P(Ia).
    disagreement : str
        A sentence if the any-band network and the templates contradict each other, else empty.
    """

    label: str
    p_ia: float
    status: str
    type: str = ""
    disagreement: str = ""


def read_candidate(photometry: Photometry, object_id: str) -> Candidate:
    """Return the object `object_id` of `photometry`, even if it has a `Candidate.problem`."""
    if object_id not in photometry.objects.index:
        raise InputError(f"the table has no object {object_id!r}")
    if len(photometry.objects) > 1:
        photometry = photometry.only([object_id])
    return next(iterate_candidates(LightCurveBatch.from_photometry(photometry)))


def pick_candidate(
    photometry: Photometry,
    *,
    id: str | None = None,
    mjd: float | None = None,
    until: float | None = None,
    redshift: RedshiftPrior | None = None,
) -> Candidate:
    """Select one object of a table, by default with all of its epochs.

    Parameters
    ----------
    photometry : Photometry
    id : str, optional
        The object, if the table holds several.
    mjd : float, optional
        Use only the epoch nearest to this time.
    until : float, optional
        Use only the epochs that began by this MJD.
    redshift : RedshiftPrior, optional
        Replaces the table's redshift.

    Returns
    -------
    Candidate
    """
    ids = photometry.objects.index
    if id is None and len(ids) > 1:
        raise InputError("the table has several objects; give an id, or use classify_catalogue")
    candidate = read_candidate(photometry, ids[0] if id is None else id)
    return candidate.select_epochs(mjd, redshift, until)


def convert_to_candidate(subject: Photometry | Candidate) -> Candidate:
    """Return `subject` if it is a candidate, and else the table's one object."""
    return subject if isinstance(subject, Candidate) else pick_candidate(subject)


def classify_candidate(
    subject: Photometry | Candidate, priors: Priors = POPULATION, *, precise: bool = True
) -> xr.Dataset:
    """Classify one object, with its posteriors and the tests for impostors.

    Parameters
    ----------
    subject : Photometry or Candidate
        A table of one object, or what `pick_candidate` returned.
    priors : Priors
    precise : bool
        Whether to converge each type's evidence, and not only P(Ia) as the dashboard does.

    Returns
    -------
    Dataset
        The variables that docs/python.md lists. The attribute `notes` says what was left out.
    """
    analysis = analyse_candidate(convert_to_candidate(subject), priors, precise=precise)
    tests = simulate_chi2_distributions(Conditions.from_observations(analysis.epoch), priors)
    decision = decide_impostor(analysis, tests)
    fails_chi2 = [decide_impostor(analysis, tests, level).fails_chi2 for level in CONFIDENCE_LEVELS]
    result = analysis.result.merge(tests)
    result = result.assign(fails_chi2=("confidence", fails_chi2), impostor=decision.is_impostor)
    return result.assign_attrs(impostor_test=decision.failed_tests, type=decision.type)


def compute_second_opinion(
    candidate: Candidate, analysis: Analysis, name: str
) -> SecondOpinion | None:
    """Classify `candidate` with the classifier `name`, under the priors of its `analysis`.

    The result is None for the templates, which made that analysis.
    """
    if name == TEMPLATES:
        return None
    classifier, curves, priors = (
        get_classifier(name),
        candidate.to_batch(),
        analysis.evidence.priors,
    )
    p_type = analysis.evidence.p_type[:, 0]
    if isinstance(classifier, CombinedClassifier) and priors.model == POPULATION.model:
        templates = dict(zip(map(get_probability_column, priors.type_names), p_type, strict=True))
        templates_table = pd.DataFrame([templates | {"status": OK, "diagnostics": ()}])
        table = classifier.combine_results(curves, priors, templates_table)
    else:
        table = classifier.predict(curves, priors)
    row, status, disagreement = table.iloc[0], get_status(table).iloc[0], ""
    if isinstance(classifier, NeuralClassifier) and status == OK:
        network_row = NeuralClassifier(classifier.path).predict(curves, priors).iloc[0]
        disagreement = _describe_disagreement(network_row, priors, p_type)
    type_name = row["type"] if isinstance(row.get("type"), str) else ""
    return SecondOpinion(classifier.label, float(row["p_ia"]), status, type_name, disagreement)


def _describe_disagreement(network: pd.Series, priors: Priors, p_type: np.ndarray) -> str:
    """Say if the `network`'s row contradicts the templates' `p_type`, over the types of `priors`.

    They disagree if their probabilities of any family differ by `MIN_DISAGREEMENT`.
    """
    if network["status"] != OK:
        return f"Only the templates count: {network['status']}."
    names = priors.type_names if priors.model == POPULATION.model else [IA]
    p_network = [network[get_probability_column(name)] for name in names]
    table = pd.DataFrame(
        {"templates": p_type[[*map(priors.get_index, names)]], "network": p_network}
    )
    table = table.groupby([priors[name].transient_class.family for name in names]).sum()
    gaps = (table["templates"] - table["network"]).abs()
    if gaps.max() < MIN_DISAGREEMENT:
        return ""
    family = IA if gaps[IA] >= MIN_DISAGREEMENT else gaps.idxmax()
    p_templates, p_neural = table.loc[family]
    return (
        f"The templates and the network disagree: P({family}) is {p_templates:.0%} by the "
        f"templates, and {p_neural:.0%} by the network."
    )


def decide_impostor(
    analysis: Analysis, test: xr.Dataset | None, confidence: int | None = None
) -> ImpostorDecision:
    """Apply every test for impostors to a candidate.

    Parameters
    ----------
    analysis : Analysis
        The result of `analyse_candidate`.
    test : Dataset or None
        The result of `simulate_impostor_tests` or `simulate_chi2_distributions` for the candidate's
        `Conditions`. With None the χ² limit is NaN, and only the other tests can fire.
    confidence : {95, 99}, optional
        Confidence of the χ² limit, in percent. The default is the model's.

    Returns
    -------
    ImpostorDecision
    """
    if confidence is None:
        confidence = get_default_confidence(analysis.evidence.priors)
    if confidence not in CONFIDENCE_LEVELS:
        raise InputError(f"confidence must be one of {CONFIDENCE_LEVELS}, got {confidence!r}")
    limit = np.nan
    if test is not None:
        limit = float(test.variables["chi2_limit"].values[CONFIDENCE_LEVELS.index(confidence)])
    return analysis.decide_impostor(limit, confidence)


def get_best_fit(
    result: xr.Dataset, priors: Priors, ia: bool, other_type: str = ""
) -> TemplateFit | None:
    """Return a best fit from the `result` of an analysis under `priors`; None if there is none.

    It is the best Ia if `ia`, and else the best fit of the transient `other_type`, which by
    default is the likeliest.
    """
    p_type = result.variables["p_type"].values
    others = [prior.name for prior in priors.transients if prior.name != IA]
    name = other_type or max(others, key=lambda other: p_type[priors.get_index(other)])
    fit = TemplateFit.from_result(result, priors, IA if ia else name)
    return None if np.isnan(fit.age) else fit


def find_variable_type(analysis: Analysis, other_type: str = "") -> str:
    """Return the variable type that stands for "not Ia" in `analysis`; empty if transients do.

    That is `other_type` if it is a variable. If it is empty, it is the likeliest variable, provided
    that variables hold most of the probability that is not Ia's.
    """
    priors, p_type = analysis.evidence.priors, analysis.evidence.p_type[:, 0]
    by_name = {prior.name: p_type[priors.get_index(prior.name)] for prior in priors.variables}
    if other_type:
        return other_type if other_type in by_name else ""
    is_likelier = sum(by_name.values()) > np.delete(p_type, priors.ia_index).sum() / 2
    return max(by_name, key=by_name.__getitem__) if is_likelier else ""


def find_best_fit_at(
    analysis: Analysis,
    redshift: float,
    age: float,
    ia: bool,
    av: float | None = None,
    other_type: str = "",
) -> TemplateFit | None:
    """Find the model behind one cell of a posterior map.

    Parameters
    ----------
    analysis : Analysis
        The result of `analyse_candidate`.
    redshift : float
        Redshift of the fit.
    age : float
        Rest-frame days from B maximum, at the result's `age_mjd`.
    ia : bool
        Whether to fit a Ia, or the other transient that is most probable in this cell.
    av : float, optional
        Host extinction in mag. The fit takes the nearest node of its type's A_V grid. By default
        A_V is free.
    other_type : str, optional
        The only transient to consider if not `ia`.

    Returns
    -------
    TemplateFit or None
        The best fit, with its age at the result's `fit_mjd`; None if the priors allow no fit.
    """
    elapsed = analysis.result.attrs["age_mjd"] - analysis.data.layout.mjd
    age = float(np.clip(age - elapsed / (1 + redshift), *AGE_RANGE_DAYS))
    pinned = analysis.evidence.priors.replace(age=Age(age, age), ia_fraction=0.5)
    if other_type:
        pinned = pinned.replace(types=(pinned[IA], replace(pinned[other_type], share=1.0)))
    for prior in pinned.transients if elapsed else ():  # a stretch would move the age
        pinned = pinned.with_type(prior.name, stretch_scatter=0.0)
    nodes = RedshiftNodes.from_redshifts(np.array([redshift]))
    data = analysis.data._replace(nodes=nodes)
    evidence = integrate_adaptively(data, pinned, keep_cells=True)
    if av is not None:
        return find_best_fit_at_av(evidence, av, ia)
    return get_best_fit(build_posterior_dataset(data, evidence, {}), pinned, ia)
