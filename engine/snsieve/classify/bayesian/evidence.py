"""The evidence for each type, for any number of objects with the same bands."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from snsieve.classify.bayesian.fractions import compute_type_fractions, find_likeliest_types
from snsieve.classify.bayesian.grid import Component
from snsieve.classify.bayesian.likelihood import (
    LN_ZERO,
    ComponentIntegrals,
    LikelihoodEvaluator,
)
from snsieve.core.constants import MAG_PER_LN_FLUX
from snsieve.data.redshift import RedshiftNodes
from snsieve.populations.environment import Environment
from snsieve.populations.priors import Priors
from snsieve.populations.registry import AGN, IA


class _RedshiftIntegral(NamedTuple):
    """ln of the integrals, shape (n_types, n_objects), and each node's fraction of its own."""

    ln_total: np.ndarray
    node_fractions: np.ndarray


@dataclass(frozen=True)
class Evidence:
    """Each type's likelihood, integrated over stretch, A_V, age and brightness.

    Every type axis is in the order of `priors.types`.

    Attributes
    ----------
    priors : Priors
    nodes : RedshiftNodes
        The redshift nodes of all objects, end to end.
    ln_like : ndarray, shape (n_types, n_nodes)
    chi2 : ndarray, shape (n_objects,)
        χ² of the best supernova, with the redshift prior counted as a measurement. The limits of
        the χ² test apply only to that of one epoch.
    results : dict of Component to ComponentIntegrals
        The terms of the transients' `ln_like`.
    environment : Environment
        It changes the prior probabilities of the types.
    """

    priors: Priors
    nodes: RedshiftNodes
    ln_like: np.ndarray
    chi2: np.ndarray
    results: dict[Component, ComponentIntegrals]
    environment: Environment

    def _integrate_redshift(self, ln_like: np.ndarray) -> _RedshiftIntegral:
        """Integrate `ln_like`, of shape (n_types, n_nodes), over each object's redshift prior."""
        starts, counts = self.nodes.starts, self.nodes.counts
        peak = np.maximum.reduceat(ln_like, starts, axis=1)
        weight = self.nodes.weight * np.exp(ln_like - peak.repeat(counts, axis=1))
        total = np.add.reduceat(weight, starts, axis=1)
        return _RedshiftIntegral(peak + np.log(total), weight / total.repeat(counts, axis=1))

    @cached_property
    def ln_evidence(self) -> np.ndarray:
        """ln of each type's evidence, with shape (n_types, n_objects)."""
        if self.priors.rates or not self.priors.fractions.all():
            return self._integrate_redshift(self.ln_like).ln_total
        return self._joint.ln_total - self._ln_object_fractions

    @cached_property
    def _type_weights(self) -> np.ndarray:
        """The environment's factors, with shape (n_types, n_objects or 1)."""
        return np.atleast_2d(self.environment.compute_weights(self.priors)).T

    @cached_property
    def ln_fractions(self) -> np.ndarray:
        """ln of each type's prior probability, with shape (n_types, n_nodes or 1)."""
        weights = self._type_weights
        weights = weights.repeat(self.nodes.counts, axis=1) if weights.shape[1] > 1 else weights
        fractions = compute_type_fractions(self.priors, self.nodes.z) * weights
        fractions /= fractions.sum(axis=0)
        return np.log(fractions, out=np.full(fractions.shape, 1e3 * LN_ZERO), where=fractions > 0)

    @property
    def _ln_object_fractions(self) -> np.ndarray:
        """`ln_fractions` at each object's first node, with shape (n_types, n_objects)."""
        return self.ln_fractions.take(self.nodes.starts, axis=1, mode="clip")

    @cached_property
    def _joint(self) -> _RedshiftIntegral:
        return self._integrate_redshift(self.ln_like + self.ln_fractions)

    @cached_property
    def node_posterior(self) -> np.ndarray:
        """The posterior of each redshift node given the type, with shape (n_types, n_nodes)."""
        if self.priors.fractions.all():
            return self._joint.node_fractions
        return self._integrate_redshift(self.ln_like).node_fractions

    @cached_property
    def p_type(self) -> np.ndarray:
        """The posterior probability of each type, with shape (n_types, n_objects)."""
        odds = np.exp(self._joint.ln_total - self._joint.ln_total.max(axis=0))
        return odds / odds.sum(axis=0)

    @property
    def p_ia(self) -> np.ndarray:
        """The posterior probability of Ia, with shape (n_objects,)."""
        return self.p_type[self.priors.ia_index]

    @cached_property
    def likeliest_type(self) -> np.ndarray:
        """Each object's index into the types; see `find_likeliest_types`."""
        return find_likeliest_types(self.p_type, self.priors)

    @cached_property
    def ln_agn_factor(self) -> np.ndarray:
        """Each object's ln Bayes factor of an AGN over the supernovae; NaN with no AGN type.

        The host's properties count as data, if the priors use them.
        """
        if AGN not in self.priors.type_names:
            return np.full(self.nodes.counts.size, np.nan)
        index, others = self.priors.get_index(AGN), self.priors.is_supernova
        ln_weights = np.log(self._type_weights)
        ln_prior = np.logaddexp.reduce((self._ln_object_fractions - ln_weights)[others])
        ln_joint = np.logaddexp.reduce(self._joint.ln_total[others])
        return self.ln_evidence[index] + ln_weights[index] + ln_prior - ln_joint

    @cached_property
    def transient_chi2(self) -> np.ndarray:
        """Each object's χ² as in `chi2`, but of the best transient of any class."""
        return np.min([result.chi2 for result in self.results.values()], axis=0)

    @property
    def has_cells(self) -> bool:
        """Whether `results` hold every cell of their grids."""
        return all(result.cells.size for result in self.results.values())

    def select_components(self, ia: bool | None, other_type: str = "") -> list[Component]:
        """Return the components of Ia if `ia`, of the other transients if not, or all if None.

        `other_type`, if given, is the only other transient to include.
        """
        grids = (grid for grid in self.results if ia in (None, grid.prior.name == IA))
        return [grid for grid in grids if grid.prior.name in (IA, other_type) or not other_type]

    def compute_mean_abs_mag(self, index: int) -> np.ndarray:
        """Compute the posterior mean M_B of the type at `index`, with shape (n_nodes,)."""
        mean = np.zeros(self.nodes.z.size)
        for component, result in self.results.items():
            if component.prior.name == self.priors.type_names[index]:
                weight = np.exp(result.ln_like - self.ln_like[index])
                mean += weight * (result.abs_mag - MAG_PER_LN_FLUX * result.brightness)
        return mean

    def compute_redshift_quantiles(self, levels: ArrayLike, index: int = 0) -> np.ndarray:
        """Compute the posterior redshift of the object at `index`, at the quantiles `levels`."""
        by_type = self._joint.node_fractions[:, self.nodes.get_slice(index)]
        return self.nodes.compute_quantiles(levels, self.p_type[:, index] @ by_type, index)


def combine_components(
    evaluator: LikelihoodEvaluator,
    results: dict[Component, ComponentIntegrals],
    by_variable: np.ndarray | float,
) -> Evidence:
    """Sum the `results` of each type, and add the ln likelihood `by_variable` type and node."""
    data, priors = evaluator.data, evaluator.priors
    ln_like = np.full((len(priors.types), data.nodes.z.size), LN_ZERO)
    for component, result in results.items():
        row = ln_like[priors.get_index(component.prior.name)]
        np.logaddexp(row, result.ln_like, out=row)
    ln_like[[priors.get_index(prior.name) for prior in priors.variables]] = by_variable
    by_supernova = [result.chi2 for grid, result in results.items() if grid.prior.is_supernova]
    chi2 = np.min(by_supernova or [np.full(len(data.flux), -LN_ZERO)], 0)
    return Evidence(priors, data.nodes, ln_like, chi2, results, data.environment)
