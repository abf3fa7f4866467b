"""The any-band network as a `Classifier`, alone or stacked with the templates."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from snsieve.classify.any_band.forecasts import tabulate_forecasts
from snsieve.classify.any_band.network import BUILT_IN_PATH, Evaluation, load_any_band_network
from snsieve.classify.any_band.stacking import NETWORK_WEIGHT, stack_likelihoods
from snsieve.classify.base import OK, Classifier, CosmologyRequest, PriorUse, Probabilities
from snsieve.classify.bayesian.fractions import compute_type_fractions, find_likeliest_types
from snsieve.classify.bayesian.goodness import Detection
from snsieve.classify.bayesian.posterior import REDSHIFT_QUANTILES
from snsieve.classify.template_classifier import TemplateClassifier, get_probability_column
from snsieve.core.diagnostics import Diagnostic
from snsieve.data.light_curves import LightCurveBatch
from snsieve.populations.environment import Environment
from snsieve.populations.priors import POPULATION, Priors
from snsieve.populations.registry import STAR, UNKNOWN
from snsieve.storage.priors import describe_priors

MIN_PROBABILITY = 1e-300


def _select_population_priors(priors: Priors) -> Priors:
    """Return `priors`, or for those of the 2007 model, the population model's with their odds."""
    if priors.model == POPULATION.model:
        return priors
    return POPULATION.replace(ia_fraction=priors.ia_fraction, blind=priors.blind)


def _compute_ln_fractions(priors: Priors, z: np.ndarray) -> np.ndarray:
    """Compute ln of the types' `priors` at `z`, (n_objects,); the shape is (n_objects, n_types)."""
    fractions = compute_type_fractions(priors, z).T
    return np.log(np.broadcast_to(fractions, (z.size, len(priors.types))).clip(MIN_PROBABILITY))


@dataclass
class NeuralClassifier(Classifier):
    """The network for any bands, with any redshift prior. Only the types' fractions change it.

    Attributes
    ----------
    path : Path
        The network's file.
    """

    path: Path = BUILT_IN_PATH
    label: str = "Neural, any bands"
    prior_use = PriorUse.FRACTIONS
    batch_size = 10_000

    def predict(self, curves: LightCurveBatch, priors: Priors) -> pd.DataFrame:
        """Classify `curves`, with the fractions, hosts and blindness of `priors`."""
        priors = _select_population_priors(priors)
        evaluation = load_any_band_network(self.path).evaluate_curves(curves, priors.blind)
        ln_likelihood = NETWORK_WEIGHT * self._order_by_type(evaluation, priors)
        ln_prior = self._compute_ln_prior(curves, priors, evaluation)
        table = self._tabulate(
            curves, evaluation, priors, softmax(ln_likelihood + ln_prior, axis=1)
        )
        if missing := self._list_missing_types(priors):
            note = Diagnostic("type_excluded", f"the network has no type {', '.join(missing)}")
            table["diagnostics"] = [(*entry, note) for entry in table["diagnostics"]]
        return table

    def predict_for_cosmology(self, request: CosmologyRequest) -> Probabilities:
        """Classify the events of `request` by reweighting the network's cached outputs."""
        priors = _select_population_priors(request.priors)
        ln_network, status = self._evaluate_events(request, priors)
        ln_likelihood = NETWORK_WEIGHT * ln_network
        p_type = softmax(ln_likelihood + _compute_ln_fractions(priors, request.z), axis=1)
        return Probabilities(np.where(status == OK, p_type[:, priors.ia_index], np.nan), status)

    def describe_settings(self, priors: Priors) -> dict[str, str]:
        """Return the classifier's label, and the `priors` that differ from their defaults."""
        return {"classifier": self.label, "priors": describe_priors(priors, include_defaults=False)}

    def _list_missing_types(self, priors: Priors) -> list[str]:
        classes = load_any_band_network(self.path).classes
        return [name for name in priors.type_names if name not in classes]

    def _match_classes(self, priors: Priors) -> np.ndarray:
        """Return which of the network's classes each type of `priors` is, (n_types, n_classes)."""
        return np.equal.outer(priors.type_names, load_any_band_network(self.path).classes)

    def _order_by_type(self, evaluation: Evaluation, priors: Priors) -> np.ndarray:
        """Return ln of the likelihoods of `evaluation` over (object, type of `priors`)."""
        is_match = self._match_classes(priors)
        ln_likelihood = evaluation.outputs.ln_likelihood[:, is_match.argmax(axis=1)]
        return np.where(is_match.any(axis=1), ln_likelihood, np.log(MIN_PROBABILITY))

    def _evaluate_events(
        self, request: CosmologyRequest, priors: Priors
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `_order_by_type` of `priors` for the events of `request`, and their statuses."""
        if not request.rows.size:
            return np.empty((0, len(priors.types))), np.empty(0, object)
        if self.path not in request.cache:
            network, curves = load_any_band_network(self.path), request.get_likelihoods().curves
            request.cache[self.path] = network.evaluate_curves(curves, is_blind=True)
        evaluation = request.cache[self.path]
        return self._order_by_type(evaluation, priors)[request.rows], evaluation.status[
            request.rows
        ]

    def _compute_ln_prior(
        self, curves: LightCurveBatch, priors: Priors, evaluation: Evaluation
    ) -> np.ndarray:
        """Compute ln of each type's probability before the photometry, (n_objects, n_types)."""
        z = evaluation.redshifts[:, 0]
        if priors.rates:  # they depend on the redshift, which need not be given
            weights = softmax(evaluation.outputs.ln_likelihood, axis=1)
            z = evaluation.estimate_redshifts(weights, (0.5,))[0]
        environment = Environment.from_metadata(curves.objects.select_dtypes(float))
        return _compute_ln_fractions(priors, z) + np.log(environment.compute_weights(priors))

    def add_forecasts(
        self, curves: LightCurveBatch, priors: Priors, table: pd.DataFrame
    ) -> pd.DataFrame:
        """Add `tabulate_forecasts` of `curves` to `table`, the templates' result under `priors`."""
        if priors.model != POPULATION.model:  # its one non-Ia type is none of the network's
            network_table = self.predict(curves, priors)
            return table.join(network_table.loc[:, "phase":])
        evaluation = load_any_band_network(self.path).evaluate_curves(curves, priors.blind)
        p_type = table[[*map(get_probability_column, priors.type_names)]].fillna(0).to_numpy(float)
        results = table.reindex(columns=["type", "z_post"])
        return table.join(self._forecast_transients(curves, evaluation, priors, p_type, results))

    def _forecast_transients(
        self,
        curves: LightCurveBatch,
        evaluation: Evaluation,
        priors: Priors,
        p_type: np.ndarray,
        table: pd.DataFrame,
    ) -> pd.DataFrame:
        """Return `tabulate_forecasts` for the objects whose `type` in `table` is a transient's.

        The other parameters are those of `_tabulate`.
        """
        indices = priors.transient_indices
        is_transient = table["type"].isin([prior.name for prior in priors.transients]).to_numpy()
        weights = p_type[:, indices] @ self._match_classes(priors)[indices] * is_transient[:, None]
        return tabulate_forecasts(curves, evaluation, weights, table["z_post"].to_numpy(float))

    def _tabulate(
        self, curves: LightCurveBatch, evaluation: Evaluation, priors: Priors, p_type: np.ndarray
    ) -> pd.DataFrame:
        """Tabulate the `evaluation` of `curves`, and `p_type` over (object, type of `priors`)."""
        index = find_likeliest_types(p_type.T, priors)
        is_impostor = (p_type @ priors.is_supernova < 0.5) | ~priors.is_supernova[index]
        index = np.where(
            is_impostor, np.where(priors.is_supernova, -1, p_type).argmax(axis=1), index
        )
        types, is_match = np.array(priors.type_names, object)[index], self._match_classes(priors)
        z_low, z, z_high = evaluation.estimate_redshifts(p_type @ is_match, REDSHIFT_QUANTILES)
        has_redshift = (types != STAR) | (evaluation.redshifts[:, 0] > 0)
        columns: dict[str, Any] = {
            "type": types,
            "status": evaluation.status,
            "impostor": is_impostor,
            "impostor_test": np.where(is_impostor, "class", ""),
            "z_post": np.where(has_redshift, z, np.nan),
            "z_low": np.where(has_redshift, z_low, np.nan),
            "z_high": np.where(has_redshift, z_high, np.nan),
            "n_points": evaluation.point_counts,
            "n_bands": evaluation.band_counts,
            **dict(zip(map(get_probability_column, priors.type_names), p_type.T, strict=True)),
            "diagnostics": pd.Series(evaluation.diagnostics, dtype=object),
        }
        table = pd.DataFrame(columns)
        table["p_ia"] = table["p_ia"].where(evaluation.status == OK)
        return table.join(self._forecast_transients(curves, evaluation, priors, p_type, table))


@dataclass
class CombinedClassifier(NeuralClassifier):
    """The network's likelihoods times the templates', or either alone if the other has none."""

    label: str = "Neural and templates"
    prior_use = PriorUse.ALL
    batch_size = TemplateClassifier.batch_size

    def predict(self, curves: LightCurveBatch, priors: Priors) -> pd.DataFrame:
        """Classify `curves` under `priors`, with both components' P(Ia) beside the result."""
        priors = _select_population_priors(priors)
        return self.combine_results(curves, priors, TemplateClassifier().predict(curves, priors))

    def combine_results(
        self, curves: LightCurveBatch, priors: Priors, templates: pd.DataFrame
    ) -> pd.DataFrame:
        """Return `predict` of `curves` and `priors`, given the `templates`' table for the same."""
        evaluation = load_any_band_network(self.path).evaluate_curves(curves, priors.blind)
        if missing := self._list_missing_types(priors):
            evaluation.status[:] = f"the network has no type {', '.join(missing)}"
        ln_network = self._order_by_type(evaluation, priors)
        ln_prior = self._compute_ln_prior(curves, priors, evaluation)
        p_templates = templates[[*map(get_probability_column, priors.type_names)]].to_numpy(float)
        with np.errstate(divide="ignore"):
            ln_templates = np.log(p_templates) - ln_prior
        p_network = softmax(NETWORK_WEIGHT * ln_network + ln_prior, axis=1)
        has_network = evaluation.status == OK
        ln_likelihood = stack_likelihoods(
            ln_network, has_network, ln_templates, evaluation.is_one_visit
        )

        table = self._tabulate(
            curves, evaluation, priors, softmax(ln_likelihood + ln_prior, axis=1)
        )
        table = table.where(
            pd.Series(has_network), templates.reindex(columns=table.columns), axis=0
        )
        table = table.join(templates.drop(columns=table.columns, errors="ignore"))
        # Neither likelihood is valid for a source that may be noise, or that lasted one night.
        tests = templates.get("impostor_test", pd.Series("", table.index)).fillna("")
        is_doubtful = tests.str.contains(f"{Detection.NONE}|{Detection.ONE_NIGHT}") & (
            templates.get("type") == UNKNOWN
        )
        table.loc[is_doubtful, ["type", "impostor"]] = UNKNOWN, True
        table.loc[is_doubtful, "impostor_test"] = tests[is_doubtful]
        statuses = zip(templates["status"], evaluation.status, strict=True)
        diagnostics = zip(templates["diagnostics"], evaluation.diagnostics, statuses, strict=True)
        return table.assign(
            diagnostics=[_merge_diagnostics(*entry) for entry in diagnostics],
            p_ia_templates=templates["p_ia"],
            p_ia_neural=np.where(has_network, p_network[:, priors.ia_index], np.nan),
        )

    def predict_for_cosmology(self, request: CosmologyRequest) -> Probabilities:
        """Classify the events of `request` by reweighting both components' cached likelihoods."""
        priors = _select_population_priors(request.priors)
        ln_network, status = self._evaluate_events(request, priors)
        ln_templates = TemplateClassifier().compute_ln_evidence(request._replace(priors=priors))
        has_network = (status == OK) & (not self._list_missing_types(priors))
        has_templates = ~np.isnan(ln_templates).any(axis=1)
        # An event with a SALT fit has more than one visit.
        ln_likelihood = stack_likelihoods(ln_network, has_network, ln_templates, np.False_)
        p_type = softmax(ln_likelihood + _compute_ln_fractions(priors, request.z), axis=1)
        p_ia = np.where(has_network | has_templates, p_type[:, priors.ia_index], np.nan)
        return Probabilities(p_ia, np.where(has_templates, OK, status))


def _merge_diagnostics(
    templates: tuple[Diagnostic, ...], network: tuple[Diagnostic, ...], statuses: tuple[str, str]
) -> tuple[Diagnostic, ...]:
    """Join the diagnostics of `templates` and `network`, and say if `statuses` leave only one."""
    match statuses:
        case "ok", "ok":
            return tuple(dict.fromkeys(templates + network))
        case "ok", reason:
            return (*templates, Diagnostic("templates_only", f"templates only: {reason}"))
        case reason, "ok":
            return (*network, Diagnostic("network_only", f"network only: {reason}"))
    return ()
