"""Adaptive grids for one epoch of any number of objects."""

import math
from dataclasses import replace

import numpy as np

from snsieve.classify.bayesian.evidence import Evidence, combine_components
from snsieve.classify.bayesian.grid import Component, build_components, has_broad_likelihood
from snsieve.classify.bayesian.kernels import GOOD_CHI2, PRECISE
from snsieve.classify.bayesian.likelihood import ComponentIntegrals, LikelihoodEvaluator
from snsieve.classify.bayesian.likelihood_model import get_likelihood_model
from snsieve.classify.bayesian.variables import compute_variable_likelihoods
from snsieve.core.ragged import concatenate_ranges
from snsieve.data.redshift import RedshiftNodes
from snsieve.populations.priors import Priors, TypePrior

# A grid is refined if its estimated error, several times the true one, exceeds these tolerances.
LN_EVIDENCE_TOLERANCE = 0.003
P_IA_TOLERANCE = 0.006
FULL_TOLERANCE_NODE_COUNT = 30  # with fewer redshifts refining is cheap, so the tolerance shrinks
ERROR_ESTIMATE_FLOOR = 0.03  # the sums over odd and even ages can agree by chance
NEGLIGIBLE_PROBABILITY = 1e-6
MAX_CELL_COUNT = 600_000

# Redshift nodes are skipped at these strides, and ln likelihood is interpolated between them.
NARROW_STRIDE, BROAD_STRIDE, RARE_STRIDE = 2, 4, 6
RARE_FRACTION = 0.02  # of the prior
STENCIL_SIZE = 4
MAX_OVERSHOOT_LN_LIKE = 1.0
MAX_INTERPOLATED_PROBABILITY = 0.003  # of one component at one node; above it, it is evaluated
MAX_UNREFINED_PROBABILITY = 3e-5  # likewise, for a finer grid of ages

type Results = dict[Component, ComponentIntegrals]


class _NodeInterpolator:
    """Cubic interpolation in ln z, from every `stride`-th of `nodes` to all of them.

    Attributes
    ----------
    is_used : ndarray of bool, shape (n_nodes,)
        The nodes to evaluate. They include all those of an object that has few.
    """

    def __init__(self, nodes: RedshiftNodes, stride: int) -> None:
        position = concatenate_ranges(0 * nodes.counts, nodes.counts)
        counts = nodes.counts.repeat(nodes.counts)
        strides = ((counts - 1) // STENCIL_SIZE).clip(1, stride)
        self.is_used = (position % strides == 0) | (position == counts - 1)
        used, skipped = np.flatnonzero(self.is_used), np.flatnonzero(~self.is_used)
        self._next = used.searchsorted(np.arange(nodes.z.size))
        start = (skipped - position[skipped], skipped - position[skipped] + counts[skipped])
        first, end = used.searchsorted(start)
        lowest = (self._next[skipped] - STENCIL_SIZE // 2).clip(first, end - STENCIL_SIZE)
        self._stencil = lowest[:, None] + np.arange(STENCIL_SIZE)
        x = np.log(nodes.z[used])[self._stencil] - np.log(nodes.z[skipped, None])
        identity = np.eye(STENCIL_SIZE)
        factors = x[:, None] / (x[:, None] - x[:, :, None] + identity)
        self._weights = np.where(identity, 1, factors).prod(axis=2)

    def expand_integrals(self, result: ComponentIntegrals) -> ComponentIntegrals:
        """Extend `result`, of the nodes `is_used`, to all nodes."""
        ln_like, *others = (values[self._next] for values in result[:4])
        upper = self._next[~self.is_used]
        limit = np.maximum(result.ln_like[upper - 1], result.ln_like[upper]) + MAX_OVERSHOOT_LN_LIKE
        cubic = np.vecdot(result.ln_like[self._stencil], self._weights)
        ln_like[~self.is_used] = np.minimum(cubic, limit)
        return ComponentIntegrals._make([ln_like, *others, *result[4:]])


def _compute_node_probabilities(evidence: Evidence, component: Component) -> np.ndarray:
    """Compute the posterior probability of `component` at each node, with shape (n_nodes,)."""
    index = evidence.priors.get_index(component.prior.name)
    fraction = np.exp(evidence.results[component].ln_like - evidence.ln_like[index])
    p_type = evidence.p_type[index].repeat(evidence.nodes.counts)
    return fraction * evidence.node_posterior[index] * p_type


def _replace_nodes(
    result: ComponentIntegrals, evaluator: LikelihoodEvaluator, grid: Component, mask: np.ndarray
) -> ComponentIntegrals:
    """Return `result`, with the nodes in `mask` evaluated on `grid` by `evaluator`."""
    if not mask.any():
        return result
    update = evaluator.select_nodes(mask, evaluator.precision).integrate_component(grid)
    arrays = [values.copy() for values in result[:4]]
    for values, new_values in zip(arrays, update[:4], strict=True):
        values[mask] = new_values
    return ComponentIntegrals._make([*arrays, result.cells, np.minimum(result.chi2, update.chi2)])


def _choose_stride(prior: TypePrior, priors: Priors) -> int:
    """Return the stride between the redshift nodes for the type `prior` of `priors`."""
    if not has_broad_likelihood(prior):
        return NARROW_STRIDE
    is_rare = priors.fractions[priors.get_index(prior.name)] < RARE_FRACTION
    return RARE_STRIDE if is_rare else BROAD_STRIDE


def _integrate_in_strides(
    evaluator: LikelihoodEvaluator, grids: list[Component], by_variable: np.ndarray
) -> Results:
    """Integrate `grids` at some nodes, and then at the others that affect a result."""
    strides = {grid: _choose_stride(grid.prior, evaluator.priors) for grid in grids}
    by_stride = {n: _NodeInterpolator(evaluator.data.nodes, n) for n in set(strides.values())}
    results = {}
    for grid, stride in strides.items():
        selected = evaluator.select_nodes(by_stride[stride].is_used, evaluator.precision)
        results[grid] = by_stride[stride].expand_integrals(selected.integrate_component(grid))
    estimate = combine_components(evaluator, results, by_variable)
    chi2 = estimate.chi2.repeat(estimate.nodes.counts)
    may_lower_chi2 = (chi2 > GOOD_CHI2) & (estimate.nodes.penalty < chi2)
    for grid, stride in strides.items():
        mask = _compute_node_probabilities(estimate, grid) > MAX_INTERPOLATED_PROBABILITY
        mask |= may_lower_chi2
        results[grid] = _replace_nodes(
            results[grid], evaluator, grid, mask & ~by_stride[stride].is_used
        )
    return results


def _estimate_errors(evidence: Evidence, level: int, precise: bool) -> np.ndarray:
    """Bound the quadrature errors in units of the tolerance, with shape (n_components, n_objects).

    The odd and the even ages each give an integral, and their difference bounds the error.
    """
    priors, p_type, nodes = evidence.priors, evidence.p_type, evidence.nodes
    if precise:
        leverage = (p_type > NEGLIGIBLE_PROBABILITY) / LN_EVIDENCE_TOLERANCE
    else:
        is_ia = np.arange(len(p_type))[:, None] == priors.ia_index
        leverage = p_type * np.where(is_ia, 1 - evidence.p_ia, evidence.p_ia)
        leverage /= P_IA_TOLERANCE * (nodes.counts / FULL_TOLERANCE_NODE_COUNT).clip(max=1)
    types = [priors.get_index(component.prior.name) for component in evidence.results]
    sums = np.array([(result.ln_like, result.parity) for result in evidence.results.values()])
    weight = nodes.weight * np.exp(sums[:, 0] - evidence.ln_evidence[types].repeat(nodes.counts, 1))
    imbalance, total = np.add.reduceat([weight * sums[:, 1], weight], nodes.starts, axis=2)
    return (np.abs(imbalance) + ERROR_ESTIMATE_FLOOR / 3**level * total) * leverage[types]


def integrate_epoch(
    evaluator: LikelihoodEvaluator, grids: list[Component], coarseness: float, keep_cells: bool
) -> Evidence:
    """Integrate every type, and refine the grids that are too coarse for an object.

    No object's result depends on the other objects.

    Parameters
    ----------
    evaluator : LikelihoodEvaluator
    grids : list of Component
        The first grids.
    coarseness : float
        That of `grids`.
    keep_cells : bool
        Whether the results are to hold every cell. It needs `evaluator` to have one object.

    Returns
    -------
    Evidence
    """
    priors, counts = evaluator.priors, evaluator.data.nodes.counts
    precise, by_variable = evaluator.precision == PRECISE, compute_variable_likelihoods(evaluator)
    has_few_nodes = counts.max() <= 2 * STENCIL_SIZE
    if precise or has_few_nodes or get_likelihood_model(priors).compares_magnitudes:
        results = evaluator.integrate_all(grids)
    else:
        results = _integrate_in_strides(evaluator, grids, by_variable)
    evidence = first = combine_components(evaluator, results, by_variable)
    finest_grids = {grid: grid for grid in grids}
    for level in (1, 2):
        masks, results = _estimate_errors(evidence, level, precise) > 1, dict(evidence.results)
        if not masks.any():
            break
        for grid, is_coarse in zip(grids, masks, strict=True):
            finer_grids = build_components(grid.prior, priors, coarseness, level)
            finer = next(other for other in finer_grids if other.template is grid.template)
            is_coarse &= math.prod(finer.shape) * counts <= MAX_CELL_COUNT / coarseness**3
            if is_coarse.any():
                is_probable = (
                    _compute_node_probabilities(evidence, grid) > MAX_UNREFINED_PROBABILITY
                )
                mask = is_coarse.repeat(counts) & (is_probable | precise)
                results[grid] = _replace_nodes(results[grid], evaluator, finer, mask)
                finest_grids[grid] = finer
        evidence = combine_components(evaluator, results, by_variable)
    results = evidence.results
    if keep_cells:  # the totals are kept, so that they do not depend on this option
        evaluator = LikelihoodEvaluator(evaluator.data, priors, evaluator.precision, keep_cells)
        results = {
            finest: evaluator.integrate_component(finest)._replace(
                ln_like=results[grid].ln_like, chi2=results[grid].chi2
            )
            for grid, finest in finest_grids.items()
        }
    # χ² stays that of the standard grids, on which its limits are simulated.
    return replace(evidence, results=results, chi2=first.chi2)
