"""The calibration of the network's likelihoods, alone and with the templates'.

benchmarks/neural_accuracy.py fits these values to held-out objects.
"""

from typing import NamedTuple

import numpy as np


class Stacking(NamedTuple):
    """A weighted product of the two likelihoods.

    Attributes
    ----------
    network_weight, template_weight : float
        The powers to which each is raised.
    template_floor : float
        Added to the templates' likelihood of each type, over that of the best type. It keeps one
        bad point from overruling the network.
    """

    network_weight: float
    template_weight: float = 0.0
    template_floor: float = 1.0

    def combine_likelihoods(self, ln_network: np.ndarray, ln_templates: np.ndarray) -> np.ndarray:
        """Combine `ln_network` and `ln_templates`; all three have shape (n_objects, n_types)."""
        relative = np.exp(ln_templates - ln_templates.max(axis=1, keepdims=True))
        ln_floored = np.log(relative + self.template_floor)
        return self.network_weight * ln_network + self.template_weight * ln_floored


NETWORK_WEIGHT = 0.76  # the power of the network's likelihoods when it is used alone
VISIT_STACKING = Stacking(0.1, 1.06, 0.015)
LIGHT_CURVE_STACKING = Stacking(0.6, 0.1, 0.0001)


def stack_likelihoods(
    ln_network: np.ndarray,
    has_network: np.ndarray,
    ln_templates: np.ndarray,
    is_one_visit: np.ndarray | np.bool,
) -> np.ndarray:
    """Combine the likelihoods that each object has, to shape (n_objects, n_types).

    Parameters
    ----------
    ln_network, ln_templates : ndarray, shape (n_objects, n_types)
        The second is NaN where the templates have no result.
    has_network, is_one_visit : ndarray of bool, shape (n_objects,)
    """
    has_templates = ~np.isnan(ln_templates).any(axis=1, keepdims=True)
    ln_templates = np.where(has_templates, ln_templates, 0)
    visit, light_curve = (
        s.combine_likelihoods(ln_network, ln_templates)
        for s in (VISIT_STACKING, LIGHT_CURVE_STACKING)
    )
    stacked = np.where(np.reshape(is_one_visit, (-1, 1)), visit, light_curve)
    with_network = np.where(has_templates, stacked, NETWORK_WEIGHT * ln_network)
    return np.where(has_network[:, None], with_network, ln_templates)
