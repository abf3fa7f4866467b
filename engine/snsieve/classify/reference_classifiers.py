"""The classifiers that read no light curve, against which a cosmology result is compared."""

import numpy as np

from snsieve.classify.base import OK, Classifier, CosmologyRequest, PriorUse, Probabilities
from snsieve.classify.network_classifier import apply_ia_fraction
from snsieve.core.errors import InputError
from snsieve.populations.priors import MODELS


class AllIaClassifier(Classifier):
    """Every event is a Ia."""

    label = "None: all are Ia"
    prior_use = PriorUse.NONE
    is_for_cosmology_only = True

    def predict_for_cosmology(self, request: CosmologyRequest) -> Probabilities:
        """Look up P(Ia) for the events of `request`."""
        return Probabilities(self._get_p_ia(request)[request.rows], np.full(request.rows.size, OK))

    def _get_p_ia(self, request: CosmologyRequest) -> np.ndarray:
        """Return P(Ia) for the whole sample of `request`, with shape (n_events,)."""
        return np.ones(len(request.table))


class PerfectClassifier(AllIaClassifier):
    """A simulation's true types."""

    label = "Perfect"

    def _get_p_ia(self, request: CosmologyRequest) -> np.ndarray:
        if request.is_ia is None:
            raise InputError("the perfect classifier needs a simulation, whose types are known")
        return request.is_ia


class ColumnClassifier(AllIaClassifier):
    """The probabilities in the table of fits. The default `ia_fraction` keeps their odds."""

    label = "Column"
    prior_use = PriorUse.IA_FRACTION

    def _get_p_ia(self, request: CosmologyRequest) -> np.ndarray:
        p_ia, priors = request.table["p_ia"].to_numpy(), request.priors
        if priors.ia_fraction == MODELS[priors.model].ia_fraction:
            return p_ia
        return np.where((p_ia > 0) & (p_ia < 1), apply_ia_fraction(p_ia, priors), p_ia)
