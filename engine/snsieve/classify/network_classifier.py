"""A recurrent network as a `Classifier`."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from snsieve.classify.base import OK, Classifier, CosmologyRequest, PriorUse, Probabilities
from snsieve.classify.neural.network import Network, load_network
from snsieve.core.diagnostics import Diagnostic
from snsieve.data.light_curves import LightCurveBatch
from snsieve.populations.priors import MODELS, Priors

MAX_LN_ODDS = 30.0


class NetworkClassifier(Classifier):
    """A recurrent network, which tells only Ia from the rest.

    Parameters
    ----------
    source : str or Network
        A network, or its name or file, which is loaded when it is first used.
    """

    prior_use = PriorUse.IA_FRACTION
    batch_size = 10_000

    def __init__(self, source: str | Network) -> None:
        self.source = source
        self.label = f"Network: {source if isinstance(source, str) else source.name}"

    @cached_property
    def network(self) -> Network:
        """The loaded network."""
        return load_network(self.source) if isinstance(self.source, str) else self.source

    def predict(self, curves: LightCurveBatch, priors: Priors) -> pd.DataFrame:
        """Classify `curves` at the odds of the training, whatever the `priors`."""
        p_ia, status, is_dense = self.network.predict_details(curves)
        message = f"points averaged in {self.network.cadence:g}-day bins, as in training"
        averaged = (Diagnostic("points_averaged", message),)
        diagnostics = [averaged if flag else () for flag in (is_dense & (status == OK)).tolist()]
        return pd.DataFrame({"p_ia": p_ia, "status": status, "diagnostics": diagnostics})

    def predict_for_cosmology(self, request: CosmologyRequest) -> Probabilities:
        """Classify the events of `request`. The default `ia_fraction` keeps the trained odds."""
        if not request.rows.size:
            return Probabilities(np.empty(0), np.empty(0, object))
        if self.source not in request.cache:
            request.cache[self.source] = self.network.classify(request.get_likelihoods().curves)
        p_ia, status = (column[request.rows] for column in request.cache[self.source])
        return Probabilities(apply_ia_fraction(p_ia, request.priors), status)

    def describe_settings(self, priors: Priors) -> dict[str, str]:
        """Return the network's name. The `priors` have no effect."""
        return {"network": self.network.name}


def apply_ia_fraction(p_ia: np.ndarray, priors: Priors) -> np.ndarray:
    """Scale the odds of `p_ia` by those of `priors.ia_fraction`, over those of its default."""
    default_ln_odds = _compute_ln_odds(MODELS[priors.model].ia_fraction)
    return expit(_compute_ln_odds(p_ia) + _compute_ln_odds(priors.ia_fraction) - default_ln_odds)


def _compute_ln_odds(probability: np.ndarray | float) -> np.ndarray:
    """Compute the ln odds of `probability`, of any shape, within ±`MAX_LN_ODDS`."""
    return logit(probability).clip(-MAX_LN_ODDS, MAX_LN_ODDS)
