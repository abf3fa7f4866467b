"""The decision whether a candidate is probably no supernova, and its resulting type."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from snsieve.classify.bayesian.evidence import Evidence
from snsieve.classify.bayesian.goodness import Detection, assess_detection, compute_fit_probability
from snsieve.classify.bayesian.likelihood import ObservationBatch
from snsieve.classify.bayesian.likelihood_model import get_likelihood_model
from snsieve.classify.bayesian.posterior import find_likeliest_fit
from snsieve.classify.bayesian.residuals import compute_residuals
from snsieve.populations.priors import Priors
from snsieve.populations.registry import AGN, STAR, UNKNOWN

LN_AGN_FACTOR_LIMIT = math.log(12.0)
MIN_FIT_PROBABILITY = 0.0002
CONFIDENCE_WITHOUT_AGN_TEST = 95  # percent
CONFIDENCE_WITH_AGN_TEST = 99  # percent; the χ² test then has to catch only the other impostors


@dataclass(frozen=True)
class ImpostorDecision:
    """The outcome of each test for impostors, for one object or for a sample.

    The statistics and the limit broadcast, and each outcome is a bool or a Boolean array to match.

    Attributes
    ----------
    chi2 : float or ndarray
        χ² of the best supernova fit at the epoch with the most detections.
    ln_agn_factor : float or ndarray
        ln Bayes factor of an AGN over the supernovae; NaN if the model has no AGN class.
    chi2_limit : float or ndarray
        The χ² test fires above this value. It is inf if the test has no power, and NaN if the
        limit is not known; the test does not fire in either case.
    confidence : int or ndarray
        Percentile of the simulated supernovae's χ² that `chi2_limit` represents.
    likeliest_type : str
        See `Evidence.likeliest_type`. This and the rest are only for one object.
    fit_probability : float
        Of the best transient, over all points; NaN if the model does not define it.
    detection : Detection
    other_type : str
        The likeliest type that is no supernova; unknown if the priors allow none.
    is_other_likelier : bool
        Whether such types are likelier than the supernovae, or one is the likeliest type.
    """

    chi2: Any
    chi2_limit: Any
    confidence: Any
    ln_agn_factor: Any
    likeliest_type: str = ""
    fit_probability: float = math.nan
    detection: Detection = Detection.SECURE
    other_type: str = UNKNOWN
    is_other_likelier: bool = False

    @property
    def fails_chi2(self) -> Any:
        """Whether `chi2` exceeds `chi2_limit`."""
        return self.chi2 > self.chi2_limit

    @property
    def fails_agn(self) -> Any:
        """Whether `ln_agn_factor` exceeds `LN_AGN_FACTOR_LIMIT`."""
        return self.ln_agn_factor > LN_AGN_FACTOR_LIMIT

    @property
    def fails_fit(self) -> bool:
        """Whether `fit_probability` is below `MIN_FIT_PROBABILITY`."""
        return self.fit_probability < MIN_FIT_PROBABILITY

    @property
    def is_impostor(self) -> Any:
        """Whether any test fires."""
        fails_other = self.fails_fit or self.is_other_likelier or self.detection != Detection.SECURE
        return self.fails_agn | self.fails_chi2 | fails_other

    @property
    def failed_tests(self) -> str:
        """The tests that fire for one object, such as "", "chi2" or "AGN and chi2"."""
        outcomes = {"AGN": self.fails_agn, "chi2": self.fails_chi2, "fit": self.fails_fit}
        outcomes["class"] = self.is_other_likelier and not self.fails_agn
        outcomes[self.detection] = self.detection != Detection.SECURE
        return " and ".join(name for name, failed in outcomes.items() if failed)

    @property
    def type(self) -> str:
        """The object's type. An impostor's is no supernova's.

        A model with no `fit_probability` has only supernovae, and keeps its likeliest.
        """
        if not self.is_impostor or math.isnan(self.fit_probability):
            return self.likeliest_type
        if self.detection == Detection.NONE or not (self.is_other_likelier or self.fails_agn):
            return UNKNOWN
        is_doubtful = self.fails_fit or self.detection == Detection.ONE_NIGHT
        return UNKNOWN if is_doubtful and self.other_type not in (AGN, STAR) else self.other_type

    @classmethod
    def from_evidence(
        cls, chi2: float, data: ObservationBatch, evidence: Evidence, index: int
    ) -> Self:
        """Test the object at `index` of `evidence`, of `data`, with no limit yet for `chi2`."""
        priors, p_type = evidence.priors, evidence.p_type[:, index]
        likeliest = priors.types[evidence.likeliest_type[index]]
        decision = cls(chi2, math.nan, 0, float(evidence.ln_agn_factor[index]), likeliest.name)
        if not get_likelihood_model(priors).judges_light_curves:
            return decision
        p_supernova = float(p_type[priors.is_supernova].sum())
        p_other = np.where(priors.is_supernova, 0, p_type)
        return replace(
            decision,
            fit_probability=compute_fit_probability(evidence.transient_chi2[index], data.flux.size),
            detection=assess_detection(data),
            other_type=priors.type_names[p_other.argmax()] if p_other.any() else UNKNOWN,
            is_other_likelier=p_supernova < 0.5 or not likeliest.is_supernova,
        )


class WorstBand(NamedTuple):
    """The `name` of the band that deviates most from a fit, and its `pull` in σ."""

    name: str
    pull: float


def get_default_confidence(priors: Priors) -> int:
    """Return the confidence, in percent, of the χ² limit that the model of `priors` applies."""
    return CONFIDENCE_WITH_AGN_TEST if AGN in priors.type_names else CONFIDENCE_WITHOUT_AGN_TEST


def find_worst_band(data: ObservationBatch, evidence: Evidence) -> WorstBand:
    """Find the band that is furthest from what the others predict, under the likeliest transient.

    Parameters
    ----------
    data : ObservationBatch
        One object.
    evidence : Evidence
        Of `data`, with its cells kept.

    Returns
    -------
    WorstBand
        An empty name and NaN if the priors allow no supernova.
    """
    if (fit := find_likeliest_fit(evidence)) is None:
        return WorstBand("", np.nan)
    model = fit.compute_flux(data.layout)
    bands = list(data.layout.by_band)
    groups = np.array([[other == band for other in data.layout.bands] for band in bands], float)
    pulls = compute_residuals(data, fit.priors[fit.type], fit.redshift, model).compute_pulls(groups)
    worst = np.abs(pulls).argmax()
    return WorstBand(bands[worst].name, float(pulls[worst]))
