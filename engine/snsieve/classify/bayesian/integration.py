"""The integration of each type's likelihood, on fixed or adaptive grids."""

import numpy as np

from snsieve.classify.bayesian.epoch_refinement import integrate_epoch
from snsieve.classify.bayesian.evidence import Evidence, combine_components
from snsieve.classify.bayesian.fractions import compute_type_fractions
from snsieve.classify.bayesian.grid import Component, build_components
from snsieve.classify.bayesian.kernels import EVIDENCE, PRECISE
from snsieve.classify.bayesian.likelihood import (
    LN_ZERO,
    ComponentIntegrals,
    LikelihoodEvaluator,
    ObservationBatch,
)
from snsieve.classify.bayesian.refinement import (
    GridRefiner,
    converge_grids,
    has_wide_redshift_range,
    select_search_points,
)
from snsieve.classify.bayesian.variables import compute_variable_likelihoods
from snsieve.populations.priors import Priors
from snsieve.populations.registry import IA

PRECISE_POINT_LIMIT = 20  # from this many points, the brightness integral needs no correction
LIGHT_CURVE_COARSENESS = 1.5  # of a light curve's first age grid, and of its A_V grid


def _list_components(priors: Priors, coarseness: float) -> list[Component]:
    """List the other supernovae, then Ia, and then the transients that are no supernova.

    The widest scatters come first, as their good fits prune the later searches. Each result's χ² is
    the lowest so far, so those of the supernovae must not follow another transient.
    """
    types = sorted(
        priors.transients,
        key=lambda p: (not p.is_supernova, p.name == IA, -p.grey_scatter * p.colour_scatter),
    )
    return [grid for prior in types for grid in build_components(prior, priors, coarseness)]


def integrate_on_fixed_grids(
    data: ObservationBatch, priors: Priors, precision: int, coarseness: float = 1.0
) -> Evidence:
    """Compare every type with one epoch of every object, on fixed grids.

    Parameters
    ----------
    data : ObservationBatch
    priors : Priors
    precision : int
        One of the levels of `kernels.integrate_cells`, from `ESTIMATE` on.
    coarseness : float
        Multiplies the steps in age and A_V.

    Returns
    -------
    Evidence
    """
    evaluator = LikelihoodEvaluator(data, priors, precision)
    results = evaluator.integrate_all(_list_components(priors, coarseness))
    return combine_components(evaluator, results, compute_variable_likelihoods(evaluator))


def find_best_chi2(data: ObservationBatch, priors: Priors, precision: int) -> np.ndarray:
    """Find the χ² of each object's best supernova, with shape (n_objects,).

    `data` has one epoch, and `precision` is `BEST_FIT` or `POOR_FITS`.
    """
    grids = [grid for grid in _list_components(priors, 1.0) if grid.prior.is_supernova]
    results = LikelihoodEvaluator(data, priors, precision).integrate_all(grids)
    return results[grids[-1]].chi2 if grids else np.full(len(data.flux), -LN_ZERO)


class LightCurveIntegrator:
    """Locates each type's posterior for one light curve, and then converges on it.

    Points can be removed in between. See `integrate_adaptively` for the parameters.
    """

    def __init__(
        self, data: ObservationBatch, priors: Priors, coarseness: float = 1.0, precise: bool = False
    ) -> None:
        precision = PRECISE if precise and data.flux.size < PRECISE_POINT_LIMIT else EVIDENCE
        self._evaluator = LikelihoodEvaluator(data, priors, precision, keep_cells=True)
        self._precise = precise
        grids = _list_components(priors, LIGHT_CURVE_COARSENESS * coarseness)
        fractions = compute_type_fractions(priors, data.nodes.means)[:, 0]
        fractions = fractions * data.environment.compute_weights(priors)
        indices = [priors.get_index(grid.prior.name) for grid in grids]
        self._ln_fractions = np.log(fractions[indices].clip(1e-300))
        is_search, evaluator = has_wide_redshift_range(data) and not precise, self._evaluator
        if is_search:
            evaluator = LikelihoodEvaluator(select_search_points(data), priors, precision, True)
        self._refiners = [GridRefiner(evaluator, grid, coarseness, is_search) for grid in grids]
        if is_search and grids:
            ln_posterior = self._ln_fractions + [refiner.ln_evidence for refiner in self._refiners]
            for refiner, deficit in zip(
                self._refiners, ln_posterior.max() - ln_posterior, strict=True
            ):
                refiner.finish_search(self._evaluator, deficit)
        converge_grids(self._refiners, self._ln_fractions, LN_ZERO, precise, max_iterations=1)

    def _collect_results(self) -> dict[Component, ComponentIntegrals]:
        return {refiner.component: refiner.result for refiner in self._refiners}

    def estimate_evidence(self) -> Evidence:
        """Return the evidence of the present grids, with none for the variable types."""
        return combine_components(self._evaluator, self._collect_results(), LN_ZERO)

    def replace_data(self, data: ObservationBatch) -> None:
        """Continue with `data`, which holds some of the points."""
        old = self._evaluator
        self._evaluator = LikelihoodEvaluator(data, old.priors, old.precision, keep_cells=True)
        for refiner in self._refiners:
            refiner.replace_evaluator(self._evaluator)

    def converge_evidence(self) -> Evidence:
        """Refine the grids, and return the evidence of every type."""
        by_variable = compute_variable_likelihoods(self._evaluator)
        ln_rival = (by_variable + np.log(self._evaluator.data.nodes.weight)).max(initial=LN_ZERO)
        converge_grids(self._refiners, self._ln_fractions, ln_rival, self._precise)
        return combine_components(self._evaluator, self._collect_results(), by_variable)


def integrate_adaptively(
    data: ObservationBatch,
    priors: Priors,
    coarseness: float = 1.0,
    *,
    keep_cells: bool = False,
    precise: bool = False,
) -> Evidence:
    """Compare every type with the data, refining the grids that are too coarse for it.

    Parameters
    ----------
    data : ObservationBatch
        One epoch or a light curve of one object, or a result of `concatenate_objects`.
    priors : Priors
    coarseness : float
        Multiplies the steps in age, stretch and A_V.
    keep_cells : bool
        Whether the results are to hold every cell. Those of a light curve always do.
    precise : bool
        Whether to converge every type's evidence, and not only P(Ia).

    Returns
    -------
    Evidence
    """
    if not data.layout.is_one_epoch:
        return LightCurveIntegrator(data, priors, coarseness, precise).converge_evidence()

    evaluator = LikelihoodEvaluator(data, priors, PRECISE if precise else EVIDENCE)
    return integrate_epoch(evaluator, _list_components(priors, coarseness), coarseness, keep_cells)
