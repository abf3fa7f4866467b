"""Adaptive grids for a light curve, whose posterior is narrow in age and stretch."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snsieve.classify.bayesian.grid import Axis, Component
from snsieve.classify.bayesian.kernels import ESTIMATE, LN_LIKE
from snsieve.classify.bayesian.likelihood import (
    LN_ZERO,
    ComponentIntegrals,
    LikelihoodEvaluator,
    ObservationBatch,
)
from snsieve.populations.registry import IA

MAX_STRETCH_SIGMA = 4.5
INITIAL_STRETCH_SIGMA = 3.15
INITIAL_STRETCH_COUNT = 7
SEARCH_STRETCH_SIGMAS = np.array([-1.5, 0.0, 1.5])
MIN_STRETCH_COUNT = 9
MIN_AGE_COUNT = 18
MAX_NODE_COUNT = 200
PRUNE_LN_POSTERIOR = 8.0  # the next grid excludes the cells that are this far below the highest
MAX_BRIGHTNESS_CHI2 = 36.0  # a redshift is not searched if the peak flux alone adds this much
MAX_ITERATIONS = 7
SEARCH_STRIDE = 3  # between the redshift nodes that are used until the posterior needs them all
# A wide range of redshift is first searched with some of the points: the most significant, and
# about as many more that are spread over the bands and the times.
SEARCH_POINT_COUNT = 8
# After the search, the redshifts are kept that lie within the first range, in ln of the posterior,
# of the best of all components, or within the second of the component's own best.
SEARCH_LN_RANGES = (11.0, 2.5)
EDGE_LN_POSTERIOR = 4.0  # the neighbours of a redshift that is this near to the best are evaluated
# How far below the best, in ln of the posterior, a component is no longer refined. A margin is
# added: for a first grid that is too coarse, one that followed a search, or one that is resolved.
NEGLIGIBLE_LN_POSTERIOR = 6.0
COARSE_LN_MARGIN = 14.0
SEARCHED_LN_MARGIN = 4.0
RESOLVED_LN_MARGIN = 1.5
PRECISE_LN_EVIDENCE = 25.0  # the same limit where every type is to converge
HOPELESS_LN_POSTERIOR = 18.0  # the same limit after the search
CONTESTED_LN_ODDS = 3.0  # within these odds, an error in the Ia's evidence changes P(Ia) the most
DOMINANT_LN_POSTERIOR = 2.5  # within this of the best, a component's posterior is itself a result


class Tolerance(NamedTuple):
    """How well a grid must resolve a posterior.

    Attributes
    ----------
    imbalance : float
        Between the sums over alternate ages or stretches. The integral's error is about its fourth
        power.
    node_fraction : float
        The largest fraction of the posterior at one redshift, while only some nodes are used.
    """

    imbalance: float
    node_fraction: float


PRECISE_TOLERANCE = Tolerance(0.15, 0.0)
BEST_TOLERANCE = Tolerance(0.25, 0.3)
DOMINANT_TOLERANCE = Tolerance(0.25, 0.5)
MINOR_TOLERANCE = Tolerance(0.45, 0.55)


class _Proposal(NamedTuple):
    axis: Axis
    is_needed: bool  # whether the present axis is too coarse, or truncates the posterior


def _build_uniform_axis(low: float, high: float, count: float) -> Axis:
    step = (high - low) / (round(count) - 1)
    nodes, widths = low + step * np.arange(round(count)), np.full(round(count), step)
    widths[0] = widths[-1] = step / 2
    return Axis(nodes, widths)


def _choose_axis(
    axis: Axis,
    mass: np.ndarray,
    limits: tuple[float, float],
    min_count: float,
    max_imbalance: float,
) -> _Proposal:
    """Choose an axis that covers and resolves a posterior.

    Parameters
    ----------
    axis : Axis
        The present axis.
    mass : ndarray, shape (n_lines, n_nodes)
        The unnormalised posterior along `axis`. Every line must be resolved, because a ridge may
        cross the lines.
    limits : tuple of float
        The range that the prior allows.
    min_count : float
        The least number of nodes.
    max_imbalance : float
        See `Tolerance`.
    """
    nodes = axis.nodes
    if nodes.size == 1:
        return _Proposal(axis, False)
    peaks, totals = mass.max(axis=0), mass.sum(axis=0).tolist()
    inside = (peaks > peaks.max() * math.exp(-PRUNE_LN_POSTERIOR)).nonzero()[0]
    values, total = nodes.tolist(), sum(totals)
    span = values[-1] - values[0]
    padded = [values[0] - span / 2, *values, values[-1] + span / 2]
    low, high = max(padded[inside[0]], limits[0]), min(padded[inside[-1] + 2], limits[1])
    edge_mass = totals[0] * (low < values[0]) + totals[-1] * (high > values[-1])
    is_truncated = edge_mass > max_imbalance**4 * total
    imbalance = np.abs(mass @ (1 - 2 * (np.arange(nodes.size) % 2))).sum() / total
    is_coarse = imbalance > max_imbalance
    step = span / (nodes.size - 1) / (2 if is_coarse else 1)
    count = min(max((high - low) / step + 1, min_count), MAX_NODE_COUNT)
    return _Proposal(_build_uniform_axis(low, high, count), bool(is_truncated or is_coarse))


def select_search_points(data: ObservationBatch) -> ObservationBatch:
    """Select the points of the one light curve `data` with which its redshift is first searched."""
    is_selected = np.zeros(point_count := data.flux.size, bool)
    is_selected[np.argsort(-data.flux[0] / data.fluxerr[0])[:SEARCH_POINT_COUNT]] = True
    order = np.lexsort(np.array([data.layout.delays, data.layout.waves]))
    is_selected[order[:: -(-point_count // SEARCH_POINT_COUNT)]] = True
    return data.select_points(is_selected)


def has_wide_redshift_range(data: ObservationBatch) -> bool:
    """Return whether `data` has so many redshift nodes that they are searched in strides."""
    return data.nodes.z.size >= 8 * SEARCH_STRIDE


class GridRefiner:
    """One component's grid and integrals, which converge on one object's posterior.

    Parameters
    ----------
    evaluator : LikelihoodEvaluator
        Supplies the data, the priors and the precision.
    grid : Component
        Its age axis is the initial one. The constructor evaluates it.
    coarseness : float
        Divides the least numbers of ages and stretches, and multiplies the tolerances.
    is_search : bool
        Whether `evaluator` has only some of the points, and serves to locate the posterior on a
        coarser grid. `finish_search` must then follow.

    Attributes
    ----------
    component : Component
        The present grid.
    ln_evidence : float
        Its integral.
    """

    def __init__(
        self, evaluator: LikelihoodEvaluator, grid: Component, coarseness: float, is_search: bool
    ) -> None:
        self._evaluator, self._coarseness, self._is_search = evaluator, coarseness, is_search
        sigma = grid.prior.stretch_scatter
        self._stretch_limits = -MAX_STRETCH_SIGMA * sigma, MAX_STRETCH_SIGMA * sigma
        if sigma:
            limit = INITIAL_STRETCH_SIGMA * sigma
            grid = replace(grid, stretch=_build_uniform_axis(-limit, limit, INITIAL_STRETCH_COUNT))
        self._initial_grid, self._refinement_count = grid, 0
        self._stride = SEARCH_STRIDE if has_wide_redshift_range(evaluator.data) else 1
        self._is_used = np.arange(evaluator.data.nodes.z.size) % self._stride == 0
        if self._stride > 1:
            chi2 = evaluator.compute_brightness_chi2(grid)[self._is_used]
            self._is_used[self._is_used] = chi2 < chi2.min() + MAX_BRIGHTNESS_CHI2
        self._is_rejected = np.zeros(self._is_used.size, bool)
        if is_search:
            grid = replace(grid, av=Axis(grid.av.nodes[::2].copy(), 2 * grid.av.widths[::2]))
        if is_search and sigma:
            nodes = sigma * SEARCH_STRETCH_SIGMAS
            grid = replace(grid, stretch=Axis(nodes, np.full(nodes.size, nodes[1] - nodes[0])))
        self._evaluate_grid(grid, ESTIMATE)

    @property
    def is_refined(self) -> bool:
        """Whether the first grid has been replaced."""
        return self._refinement_count > 0

    def _evaluate_grid(self, component: Component, precision: int) -> None:
        evaluator = self._evaluator.select_nodes(self._is_used, precision)
        self.component, self._result = component, evaluator.integrate_component(component)
        self._ln_weight = np.log(evaluator.data.nodes.weight * self._stride)
        self._by_node = self._result.ln_like + self._ln_weight
        self.ln_evidence = np.logaddexp.reduce(self._by_node)
        self._is_stale = False
        self._proposals: dict[Tolerance, tuple[_Proposal, _Proposal]] = {}
        vars(self).pop("result", None)

    def _propose_axes(self, tolerance: Tolerance) -> tuple[_Proposal, _Proposal]:
        """Return the next axes of age and of stretch, for `tolerance`."""
        if tolerance not in self._proposals:
            grid, coarseness = self.component, self._coarseness
            ln_mass = self._result.cells[LN_LIKE] + self._ln_weight[:, None].astype(np.float32)
            mass = np.exp((ln_mass - ln_mass.max()).clip(-60)).sum(axis=0)
            mass, imbalance = mass.reshape(grid.shape).sum(axis=1), coarseness * tolerance.imbalance
            age_limits = grid.window[0], min(grid.window[1], grid.prior.max_age)
            stretch_arguments = mass.sum(axis=1)[None], self._stretch_limits
            self._proposals[tolerance] = (
                _choose_axis(grid.age, mass, age_limits, MIN_AGE_COUNT / coarseness, imbalance),
                _choose_axis(
                    grid.stretch, *stretch_arguments, MIN_STRETCH_COUNT / coarseness, imbalance
                ),
            )
        return self._proposals[tolerance]

    def _prune_redshifts(self, ln_range: float) -> None:
        self._is_used[self._is_used] = self._by_node >= self._by_node.max() - ln_range

    def _find_missing_redshifts(self) -> np.ndarray:
        """Return the mask of the nodes that the search dropped, beside probable ones."""
        is_probable = self._is_used.copy()
        is_probable[self._is_used] = self._by_node > self._by_node.max() - EDGE_LN_POSTERIOR
        is_near = np.convolve(is_probable, np.ones(2 * self._stride + 1), "same") > 0
        is_on_stride = np.arange(is_near.size) % self._stride == 0
        return is_near & is_on_stride & ~self._is_used & ~self._is_rejected

    def finish_search(self, evaluator: LikelihoodEvaluator, deficit: float) -> None:
        """Evaluate all points, those of `evaluator`, where the search found the posterior.

        `deficit` is ln of the best component's posterior over this one's. If that is hopeless, only
        the search's grid at its best redshift is evaluated.
        """
        grid, is_hopeless = self.component, deficit > HOPELESS_LN_POSTERIOR
        if not is_hopeless:
            grid = replace(self._initial_grid, age=self._propose_axes(MINOR_TOLERANCE)[0].axis)
        ln_range = max(SEARCH_LN_RANGES[0] - deficit, SEARCH_LN_RANGES[1])
        self._prune_redshifts(0 if is_hopeless else ln_range)
        self._evaluator = evaluator
        self._evaluate_grid(grid, ESTIMATE)
        if is_hopeless and grid.prior.name != IA:
            self._refinement_count = MAX_ITERATIONS

    def replace_evaluator(self, evaluator: LikelihoodEvaluator) -> None:
        """Use `evaluator`, whose data has fewer points, from the next grid on."""
        self._evaluator, self._is_stale = evaluator, True

    def update_integrals(self, is_negligible: bool) -> bool:
        """Evaluate the present grid again if the evaluator was replaced; return whether it was.

        If the component `is_negligible`, only its most probable redshifts are evaluated.
        """
        if is_stale := self._is_stale:
            self._prune_redshifts(SEARCH_LN_RANGES[1] if is_negligible else np.inf)
            self._evaluate_grid(self.component, self._evaluator.precision)
        return is_stale

    def estimate_ln_margin(self) -> float:
        """Return by how much `ln_evidence` might rise if the grid were refined."""
        if self.is_refined:
            return RESOLVED_LN_MARGIN
        if any(axis.is_needed for axis in self._propose_axes(MINOR_TOLERANCE)):
            return COARSE_LN_MARGIN / (2 if self._is_search else 1)
        return SEARCHED_LN_MARGIN if self._stride > 1 else RESOLVED_LN_MARGIN

    def refine_grid(self, tolerance: Tolerance) -> bool:
        """Evaluate the next grid if this one does not meet `tolerance`; return whether it did."""
        if self._refinement_count >= MAX_ITERATIONS:
            return False
        age, stretch = self._propose_axes(tolerance)
        is_first, is_coarse = not self.is_refined, age.is_needed or stretch.is_needed
        node_fraction = np.exp(self._by_node.max() - self.ln_evidence)
        is_sparse = self._stride > 1 and node_fraction > self._coarseness * tolerance.node_fraction
        is_missing = self._find_missing_redshifts() if self._is_search else np.False_
        # The first grid has few ages unless it followed a search, and estimates the brightness.
        has_few_ages = tolerance != MINOR_TOLERANCE and not self._is_search
        is_estimate = is_first and (has_few_ages or self._evaluator.is_faint)
        if not (is_estimate or is_coarse or is_sparse or is_missing.any()):
            return False
        is_unresolved, was_used = is_first and is_coarse, self._is_used.copy()
        self._prune_redshifts((1.5 if is_unresolved else 1) * PRUNE_LN_POSTERIOR)
        self._is_rejected |= was_used & ~self._is_used
        self._is_used |= is_missing
        if is_sparse and not is_unresolved and not is_missing.any():
            self._is_used = np.convolve(self._is_used, np.ones(2 * self._stride - 1), "same") > 0
            self._stride = 1
        stretch_axis = stretch.axis if stretch.is_needed or is_first else self.component.stretch
        av = self._initial_grid.av
        self._refinement_count += 1
        grid = replace(self.component, age=age.axis, stretch=stretch_axis, av=av)
        self._evaluate_grid(grid, self._evaluator.precision)
        return True

    @cached_property
    def result(self) -> ComponentIntegrals:
        """The integrals at all redshift nodes.

        Between the strides the likelihood is interpolated, and at pruned nodes it is zero.
        """
        if self._is_used.all():
            return self._result
        ln_like, *node_arrays, cells, chi2 = self._result
        used, indices = np.flatnonzero(self._is_used), np.arange(self._is_used.size)
        distances = np.abs(indices[:, None] - used)
        weights, nearest = (1 - distances / self._stride).clip(0), distances.argmin(axis=1)
        # The last nodes lie beyond the last stride, and take its value.
        last = (indices.size - 1) // self._stride * self._stride
        weights[last:] = weights[last]
        total = weights @ np.exp((ln_like - ln_like.max()).clip(-600))
        all_ln_like = np.where(total > 0, ln_like.max() + np.log(total.clip(1e-300)), LN_ZERO)
        cells = cells[:, nearest]
        cells[LN_LIKE] += (all_ln_like - ln_like[nearest]).astype(np.float32)[:, None]
        arrays = (values[nearest] for values in node_arrays)
        return ComponentIntegrals._make([all_ln_like, *arrays, cells, chi2])


def converge_grids(
    refiners: list[GridRefiner],
    ln_fractions: np.ndarray,
    ln_rival: float,
    precise: bool,
    max_iterations: int = MAX_ITERATIONS,
) -> None:
    """Refine those of `refiners` that affect the result, until their integrals have converged.

    The best Ia and the best other transient always count, as their fits are reported.

    Parameters
    ----------
    refiners : list of GridRefiner
    ln_fractions : ndarray, shape (n_refiners,)
        ln of the prior probability of each one's type.
    ln_rival : float
        A lower bound on the highest ln evidence of the types that have no grid.
    precise : bool
        Whether improbable types are to converge too.
    max_iterations : int
    """
    is_ia = np.array([refiner.component.prior.name == IA for refiner in refiners], bool)
    for _ in range(max_iterations):
        ln_evidence = np.array([refiner.ln_evidence for refiner in refiners])
        ln_posterior, has_changed = ln_evidence + ln_fractions, False
        ln_ia, ln_others = (
            np.logaddexp.reduce(ln_posterior[mask], initial=LN_ZERO) for mask in (is_ia, ~is_ia)
        )
        is_contested = abs(ln_ia - ln_others) < CONTESTED_LN_ODDS
        for index in np.argsort(-ln_posterior):  # the best gain first, and so prune the others
            refiner, tolerance = refiners[index], None
            deficit = ln_posterior.max() - ln_posterior[index]
            is_reported = ln_posterior[index] == ln_posterior[is_ia == is_ia[index]].max()
            is_possible = (
                ln_evidence[index] > ln_evidence.max(initial=ln_rival) - PRECISE_LN_EVIDENCE
            )
            if precise:
                tolerance = PRECISE_TOLERANCE if is_possible or not refiner.is_refined else None
            elif is_ia[index] and is_contested and is_possible:
                tolerance = PRECISE_TOLERANCE
            elif deficit < DOMINANT_LN_POSTERIOR and (is_possible or not refiner.is_refined):
                tolerance = DOMINANT_TOLERANCE if deficit else BEST_TOLERANCE
            elif is_reported and not refiner.is_refined:
                tolerance = MINOR_TOLERANCE
            elif deficit < NEGLIGIBLE_LN_POSTERIOR + COARSE_LN_MARGIN and is_possible:
                is_needed = deficit < NEGLIGIBLE_LN_POSTERIOR + refiner.estimate_ln_margin()
                tolerance = MINOR_TOLERANCE if is_needed else None
            has_changed |= bool(tolerance and refiner.refine_grid(tolerance))
            has_changed |= refiner.update_integrals(tolerance is None and not precise)
            ln_posterior[index] = refiner.ln_evidence + ln_fractions[index]
        if not has_changed:
            break
