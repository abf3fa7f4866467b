"""Hubble residuals of objects that are assumed to be Ia."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snsieve.classify.bayesian import kernels
from snsieve.classify.bayesian.evidence import Evidence
from snsieve.classify.bayesian.integration import integrate_adaptively, integrate_on_fixed_grids
from snsieve.classify.bayesian.likelihood import ObservationBatch
from snsieve.classify.bayesian.likelihood_model import get_likelihood_model
from snsieve.data.redshift import RedshiftNodes
from snsieve.populations.priors import POPULATION, Selection
from snsieve.populations.registry import IA

FREE_SCATTER_MAG = 2.0  # wide enough that the assumed distance does not constrain the fit


class HubbleResiduals(NamedTuple):
    """Positions on the Hubble diagram, given that each object is a Ia.

    Attributes
    ----------
    z : ndarray, shape (n_objects,)
        The posterior mean redshift.
    residual : ndarray, shape (n_objects,)
        The distance modulus minus that of the cosmology at `z`, in mag.
    """

    z: np.ndarray
    residual: np.ndarray


def compute_hubble_residuals(
    data: ObservationBatch, evidence: Evidence, coarseness: float = 1.0
) -> HubbleResiduals:
    """Fit each object as a Ia with a free distance, weighted by the volume.

    The colours constrain its age and its host extinction.

    Parameters
    ----------
    data : ObservationBatch
    evidence : Evidence
        Of `data`. It gives the priors and the posterior over redshift.
    coarseness : float
        Multiplies the grid steps in age and dust, if `data` has one epoch.

    Returns
    -------
    HubbleResiduals
    """
    priors = evidence.priors
    z = np.add.reduceat(evidence.node_posterior[priors.ia_index] * data.nodes.z, data.nodes.starts)
    ia = (POPULATION if get_likelihood_model(priors).compares_magnitudes else priors)[IA]
    # A flux-limited survey's weighting of ages equals the volume in which each age is detectable.
    free_priors = POPULATION.replace(
        types=(replace(ia, mag_scatter=FREE_SCATTER_MAG),),
        ia_fraction=1,
        age=priors.age,
        dust=priors.dust,
        selection=Selection(slope=1.5),
        cosmology=priors.cosmology,
    )
    data = data._replace(nodes=RedshiftNodes.from_redshifts(z))
    if data.layout.is_one_epoch:
        fit = integrate_on_fixed_grids(data, free_priors, kernels.ESTIMATE, coarseness)
    else:
        fit = integrate_adaptively(data, free_priors)
    return HubbleResiduals(z, fit.compute_mean_abs_mag(free_priors.ia_index) - priors[IA].abs_mag)
