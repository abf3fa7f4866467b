"""The template evidence as a `Classifier`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from snsieve.classify.analysis import Analysis
from snsieve.classify.base import OK, Classifier, CosmologyRequest, Probabilities
from snsieve.classify.batch_analysis import analyse_candidates
from snsieve.classify.bayesian import impostors
from snsieve.classify.bayesian.evidence import Evidence
from snsieve.classify.bayesian.fractions import compute_type_fractions
from snsieve.classify.bayesian.impostor_simulation import CONFIDENCE_LEVELS, find_chi2_limits
from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.classify.bayesian.interpolation import compute_anchor_weights, interpolate_ln_evidence
from snsieve.classify.bayesian.posterior import REDSHIFT_QUANTILES
from snsieve.classify.bayesian.reweighting import get_basis_priors
from snsieve.classify.candidate import Candidate, iterate_candidates
from snsieve.core.errors import InputError
from snsieve.data.light_curves import LightCurveBatch
from snsieve.io.netcdf import convert_to_group
from snsieve.populations.priors import Priors
from snsieve.populations.registry import UNKNOWN
from snsieve.storage.priors import describe_priors

REDSHIFT_EDGES = np.linspace(0, 2, 101)
SINGLE_PRECISION_VARIABLES = ("posterior", "posterior_age_av")
NO_BAND_STATUS = "the templates cover none of its bands"


@dataclass
class TemplateClassifier(Classifier):
    """The Bayesian evidence for each type of the priors, with the impostor tests.

    Attributes
    ----------
    bins_redshifts : bool
        Whether `predict` adds the column `redshift_posterior`: for each object with a result, an
        array of its probability over (type, bin of `REDSHIFT_EDGES`).
    keeps_posteriors : bool
        Whether it adds the column `posteriors`, with each such object's result as a NetCDF `Group`.
    """

    bins_redshifts: bool = False
    keeps_posteriors: bool = False
    label: str = "Template evidence"

    def predict(self, curves: LightCurveBatch, priors: Priors) -> pd.DataFrame:
        """Classify `curves` under `priors`, filling every column of a catalogue."""
        rows = []
        outcomes = analyse_candidates(iterate_candidates(curves), priors, self.keeps_posteriors)
        for candidate, outcome in outcomes:
            try:
                if isinstance(outcome, InputError):
                    raise outcome
                rows.append(self._tabulate_analysis(candidate, outcome))
            except InputError as error:
                rows.append({"status": str(error), "diagnostics": ()})
        table, p_columns = pd.DataFrame(rows), map(get_probability_column, priors.type_names)
        return table.assign(**{name: np.nan for name in p_columns if name not in table})

    def predict_for_cosmology(self, request: CosmologyRequest) -> Probabilities:
        """Classify the events of `request` by reweighting their cached likelihoods."""
        ln_fractions = np.log(compute_type_fractions(request.priors, request.z).T.clip(1e-300))
        p_type = softmax(self.compute_ln_evidence(request) + ln_fractions, axis=1)
        p_ia = p_type[:, request.priors.ia_index]
        return Probabilities(p_ia, np.where(np.isnan(p_ia), NO_BAND_STATUS, OK))

    def compute_ln_evidence(self, request: CosmologyRequest) -> np.ndarray:
        """Compute ln of the evidence of the events of `request`, shape (n_selected, n_types).

        With `request.interpolate`, they are interpolated between a few R_V and colour scatters,
        which takes longer at first and then serves any.
        """
        priors, rows, likelihoods = request.priors, request.rows, request.get_likelihoods()
        weights = {get_basis_priors(priors): np.ones(len(priors.types))}
        weights = compute_anchor_weights(priors) if request.interpolate else weights
        tables = likelihoods.compute_tables(list(weights), rows, request.progress, request.workers)
        by_basis = np.array([table.reweight_evidence(priors, rows) for table in tables])
        return interpolate_ln_evidence(weights, by_basis)

    def describe_settings(self, priors: Priors) -> dict[str, str]:
        """Return the `priors` that differ from their model's defaults, as JSON."""
        return {"priors": describe_priors(priors, include_defaults=False)}

    def _tabulate_analysis(self, candidate: Candidate, analysis: Analysis) -> dict[str, object]:
        """Test the `analysis` of `candidate` for an impostor, and return its row."""
        data, evidence, chi2 = analysis.data, analysis.evidence, analysis.chi2
        priors, index = evidence.priors, analysis.index
        z_low, z_post, z_high = evidence.compute_redshift_quantiles(REDSHIFT_QUANTILES, index)
        limits = find_chi2_limits(chi2, analysis.epoch, priors).tolist()
        decisions = {
            confidence: analysis.decide_impostor(limit, confidence)
            for confidence, limit in zip(CONFIDENCE_LEVELS, limits, strict=True)
        }
        decision, band = decisions[impostors.get_default_confidence(priors)], ""
        if decision.is_impostor:
            gridded = (
                evidence
                if evidence.has_cells
                else integrate_adaptively(data, priors, keep_cells=True)
            )
            band = impostors.find_worst_band(data, gridded).name
        p_columns = map(get_probability_column, priors.type_names)
        added = analysis.candidate.diagnostics[len(candidate.diagnostics) :]
        row = {
            "type": decision.type,
            "z_post": z_post,
            "chi2": chi2,
            "impostor": decision.is_impostor,
            "status": OK,
            "impostor_test": decision.failed_tests,
            "impostor_band": band,
            **{f"fails_chi2_{level}": decisions[level].fails_chi2 for level in CONFIDENCE_LEVELS},
            "ln_agn_factor": decision.ln_agn_factor,
            "fit_probability": decision.fit_probability,
            "z_low": z_low,
            "z_high": z_high,
            "n_points": len(data.layout.bands),
            "n_bands": len(data.layout.by_band),
            "diagnostics": added + analysis.diagnostics,
            **dict(zip(p_columns, evidence.p_type[:, index].tolist(), strict=True)),
        }
        if self.bins_redshifts:
            row["redshift_posterior"] = _bin_redshifts(evidence, index, decision.type)
        if self.keeps_posteriors:
            row["posteriors"] = convert_to_group(analysis.result, SINGLE_PRECISION_VARIABLES)
        return row


def get_probability_column(type_name: str) -> str:
    """Return the column of the probability of `type_name`, such as "p_iip" for "II-P"."""
    return f"p_{type_name.lower().replace('-', '')}"


def _bin_redshifts(evidence: Evidence, index: int, type_name: str) -> np.ndarray:
    """Bin the posterior of the object at `index` of `evidence`, to shape (n_types, n_bins).

    If its final `type_name` is no supernova's, it counts only towards the other types, or if that
    is unknown, towards none.
    """
    priors, p_type = evidence.priors, evidence.p_type[:, index, None]
    if type_name == UNKNOWN:
        p_type = 0 * p_type
    elif not priors[type_name].is_supernova:
        p_type = np.where(priors.is_supernova[:, None], 0, p_type)
        p_type = p_type / (p_type.sum() or 1)
    return bin_redshift_posterior(evidence, index, p_type, REDSHIFT_EDGES)


def bin_redshift_posterior(
    evidence: Evidence, index: int, p_type: np.ndarray | float, edges: np.ndarray
) -> np.ndarray:
    """Divide each type's probability among bins of redshift.

    Parameters
    ----------
    evidence : Evidence
    index : int
        Of the object.
    p_type : float or ndarray, shape (n_types, 1)
    edges : ndarray, shape (n_bins + 1,)

    Returns
    -------
    ndarray, shape (n_types, n_bins)
    """
    nodes = evidence.nodes.get_slice(index)
    z, mass = evidence.nodes.z[nodes], p_type * evidence.node_posterior[:, nodes]
    bounds = np.concatenate([z[:1] - 1e-9, (z[1:] + z[:-1]) / 2, z[-1:] + 1e-9])
    return np.diff([np.interp(edges, bounds, np.append(0, row.cumsum())) for row in mass])
