"""The prior probability of each type, and the type that posterior probabilities imply."""

import numpy as np

from snsieve.classify.bayesian.grid import build_components
from snsieve.core.constants import MAG_PER_LN_FLUX
from snsieve.populations.priors import Priors, TypePrior


def _compute_volume_time(prior: TypePrior, priors: Priors) -> float:
    """Compute the volume times the days in which a survey detects a type, in arbitrary units.

    The type's priors describe detected supernovae, which are weighted by their luminosity. The
    result is therefore the harmonic mean of that weight.
    """
    slope, total = priors.selection.slope / MAG_PER_LN_FLUX, 0.0
    for component in build_components(prior, priors):
        dimming = component.av_prior @ np.exp(slope * component.av.nodes)
        peak = component.template.v_band.max() ** priors.selection.slope
        total += peak * (component.visible_days or 1) / dimming / len(prior.templates)
    return total * np.exp(-slope * prior.abs_mag - (slope * prior.grey_scatter) ** 2 / 2)


def compute_type_fractions(priors: Priors, z: np.ndarray) -> np.ndarray:
    """Compute the prior probability of each type.

    Parameters
    ----------
    priors : Priors
        If `priors.rates` is set, a type with no volumetric rate, such as AGN, keeps its value in
        `priors.fractions`. The other types divide the remainder by their expected numbers.
    z : ndarray, shape (n_redshifts,)

    Returns
    -------
    ndarray, shape (n_types, n_redshifts)
        Without `priors.rates` the shape is (n_types, 1).
    """
    fixed = priors.fractions[:, None]
    if not priors.rates:
        return fixed
    counts, has_rate = np.zeros((fixed.size, z.size)), np.zeros(fixed.shape, bool)
    for index, prior in enumerate(priors.types):
        if rate := prior.transient_class.rate:
            counts[index], has_rate[index] = rate(z) * _compute_volume_time(prior, priors), True
    return np.where(has_rate, counts / counts.sum(axis=0) * (1 - fixed[~has_rate].sum()), fixed)


def find_likeliest_types(p_type: np.ndarray, priors: Priors) -> np.ndarray:
    """Find each object's type: Ia if P(Ia) > 0.5, else the likeliest of the likeliest other family.

    Parameters
    ----------
    p_type : ndarray, shape (n_types, n_objects)
    priors : Priors

    Returns
    -------
    ndarray of int, shape (n_objects,)
        Indices into the types of `priors`.
    """
    families = np.array([prior.transient_class.family for prior in priors.types])
    ranks = (families[:, None] == families) @ p_type + 1e-9 * p_type
    ranks[priors.ia_index] = np.where(p_type[priors.ia_index] > 0.5, 2, -1)
    return ranks.argmax(axis=0)
