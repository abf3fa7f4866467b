"""The template classifier's evidence and χ² for one candidate."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from snsieve.classify.bayesian.evidence import Evidence
from snsieve.classify.bayesian.impostors import ImpostorDecision, find_worst_band
from snsieve.classify.bayesian.integration import find_best_chi2
from snsieve.classify.bayesian.kernels import BEST_FIT
from snsieve.classify.bayesian.likelihood import ObservationBatch
from snsieve.classify.bayesian.likelihood_model import get_likelihood_model
from snsieve.classify.bayesian.outliers import integrate_robustly, remove_outliers
from snsieve.classify.bayesian.posterior import build_posterior_dataset
from snsieve.classify.candidate import Candidate
from snsieve.classify.hubble_residuals import compute_hubble_residuals
from snsieve.classify.preprocess import prepare_observations
from snsieve.core.diagnostics import Diagnostic, join_codes, join_messages
from snsieve.core.version import __version__
from snsieve.populations.priors import POPULATION, Priors


@dataclass(frozen=True)
class Analysis:
    """What can be said of a candidate with no simulation, which takes milliseconds.

    Attributes
    ----------
    candidate : Candidate
    data : ObservationBatch
        The points that were used.
    evidence : Evidence
    epoch : ObservationBatch
        The epoch of the χ² test.
    chi2 : float
        Of the best supernova at `epoch`.
    diagnostics : tuple of Diagnostic
        What the analysis left out, besides what the candidate's own diagnostics record.
    index : int
        Of the candidate among the objects of `evidence`. `result` needs it to be the only one.
    """

    candidate: Candidate
    data: ObservationBatch
    evidence: Evidence
    epoch: ObservationBatch
    chi2: float
    diagnostics: tuple[Diagnostic, ...]
    index: int = 0

    @cached_property
    def _untested_decision(self) -> ImpostorDecision:
        """The decision without a limit for the χ² test, which needs a simulation."""
        return ImpostorDecision.from_evidence(self.chi2, self.data, self.evidence, self.index)

    def decide_impostor(self, chi2_limit: float, confidence: int) -> ImpostorDecision:
        """Apply every test, given the `chi2_limit` at `confidence` percent; it may be NaN."""
        return replace(self._untested_decision, chi2_limit=chi2_limit, confidence=confidence)

    @cached_property
    def result(self) -> xr.Dataset:
        """The labelled posteriors and best fits."""
        z, residual = compute_hubble_residuals(self.data, self.evidence)
        band, pull = find_worst_band(self.data, self.evidence)
        extra = {
            "chi2": ((), self.chi2),
            "fit_probability": ((), self._untested_decision.fit_probability),
            "worst_pull": ((), pull),
            "z_ia": ((), z[0]),
            "hubble_residual": ((), residual[0], {"units": "mag"}),
        }
        result = build_posterior_dataset(self.data, self.evidence, extra)
        diagnostics = self.candidate.diagnostics + self.diagnostics
        result.attrs |= {
            "id": self.candidate.id,
            **self.candidate.metadata,
            "mwebv": self.candidate.mwebv,
            "redshift_prior": str(self.candidate.redshift),
            "worst_band": band,
            "notes": join_messages(diagnostics, "\n"),
            "note_codes": join_codes(diagnostics),
            "version": __version__,
        }
        return result


def analyse_candidate(
    candidate: Candidate, priors: Priors, *, precise: bool = False, keep_cells: bool = True
) -> Analysis:
    """Compute a candidate's evidence for each type, and the χ² of its best epoch.

    Parameters
    ----------
    candidate : Candidate
        As `pick_candidate` returns it.
    priors : Priors
    precise : bool
        Whether to converge each type's evidence, and not only P(Ia).
    keep_cells : bool
        Whether to keep every cell of the grids, which `Analysis.result` needs.

    Returns
    -------
    Analysis
    """
    compared, diagnostics = prepare_observations(candidate, priors)
    data, evidence, outliers = integrate_robustly(
        compared, priors, keep_cells=keep_cells, precise=precise
    )
    epoch, chi2, layout = data, evidence.chi2, data.layout
    if len(candidate.epochs) > 1 and get_likelihood_model(priors).supports_light_curves:
        cleaned = remove_outliers(candidate, compared.layout, layout)
        start, end = layout.mjd + np.array([min(layout.delays) - 1, max(layout.delays)])
        epochs = tuple(points for points in cleaned.epochs if start <= points.mjd <= end)
        best_epoch = replace(cleaned, epochs=epochs or cleaned.epochs).best_epoch
        if priors.age.since == "explosion":  # it was young when found, but need not be so still
            priors = priors.replace(age=POPULATION.age)
        epoch = prepare_observations(replace(cleaned, epochs=(best_epoch,)), priors).data
        chi2 = find_best_chi2(epoch, priors, BEST_FIT)
    return Analysis(candidate, data, evidence, epoch, float(chi2[0]), diagnostics + outliers)
