"""The network's estimates of redshift and phase: mixtures, over the classes, of logistic laws."""

from typing import NamedTuple

import numpy as np

BISECTION_STEPS = 14
MIN_LN_SCALE, MAX_LN_SCALE = -5.0, 5.0


class LogisticMixture(NamedTuple):
    """One distribution for each object. All attributes have shape (n_objects, n_classes).

    Attributes
    ----------
    weights : ndarray
        Each class's probability, in any normalisation.
    location, ln_scale : ndarray
    """

    weights: np.ndarray
    location: np.ndarray
    ln_scale: np.ndarray

    def compute_quantiles(self, levels: tuple[float, ...]) -> np.ndarray:
        """Compute the quantiles at the probabilities `levels`, with shape (n_levels, n_objects)."""
        weights = self.weights / self.weights.sum(axis=1, keepdims=True).clip(1e-300)
        weights, location = weights.T.astype(np.float32, order="C"), self.location.T.copy()
        scale = np.exp(self.ln_scale.T.clip(MIN_LN_SCALE, MAX_LN_SCALE), order="C")
        level = np.array(levels, np.float32)[:, None]
        # A mixture's quantile lies between those of its components.
        bounds = location + scale * np.log(level / (1 - level))[:, None]
        is_relevant = weights >= 1e-4 * weights.max(axis=0)
        low = bounds.min(axis=1, where=is_relevant, initial=np.inf)
        high = bounds.max(axis=1, where=is_relevant, initial=-np.inf)
        for _ in range(BISECTION_STEPS):
            middle = (low + high) / 2
            signed = (weights * np.tanh((middle[:, None] - location) / (2 * scale))).sum(axis=1)
            is_below = signed < 2 * level - 1
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return ((low + high) / 2).astype(float)
