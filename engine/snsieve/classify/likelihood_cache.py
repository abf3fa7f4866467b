"""A sample's brightness-blind template likelihoods, each computed when it is first needed."""

import contextlib
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.classify.bayesian.outliers import integrate_robustly
from snsieve.classify.bayesian.reweighting import LikelihoodTable
from snsieve.classify.candidate import iterate_candidates
from snsieve.classify.preprocess import prepare_observations
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback, map_in_order
from snsieve.data.light_curves import LightCurveBatch
from snsieve.data.redshift import Gaussian
from snsieve.populations.priors import YOUNG, Priors

MAX_NEGLIGIBLE_ZERR = 1e-3  # so small an error moves no colour
BATCH_SIZE = 10  # light curves between reports of progress
BATCHES_PER_WORKER = 20  # fewer are done before another process has started

# Tables by their basis. The first basis sets the outliers and the zero of ln evidence for all.
type TableFamily = dict[Priors, LikelihoodTable]


@dataclass(frozen=True, eq=False)
class LikelihoodCache:
    """Light curves, and the likelihoods that have been computed for them.

    Attributes
    ----------
    curves : LightCurveBatch
    precomputed : dict of Priors to LikelihoodTable
        A family of tables that is never evicted, and that other samples may share. Of the other
        families, only the latest is kept.
    """

    curves: LightCurveBatch
    precomputed: TableFamily = field(default_factory=dict)
    _latest: TableFamily = field(default_factory=dict)

    def compute_tables(
        self,
        bases: list[Priors],
        rows: np.ndarray,
        progress: ProgressCallback | None = None,
        workers: int = 1,
    ) -> list[LikelihoodTable]:
        """Compute any missing likelihoods, and return one table per basis.

        Parameters
        ----------
        bases : list of Priors
            The first sets the outlier mask and the offset of ln evidence.
        rows : ndarray of int, shape (n_selected,)
            Indices into `curves`.
        progress : callable, optional
            Takes the completed fraction, and may raise to cancel.
        workers : int
            The number of processes.

        Returns
        -------
        list of LikelihoodTable
        """
        family = self._get_family(bases[0])
        for basis in bases:
            if basis not in family:
                family[basis] = LikelihoodTable.create_empty(basis, len(self.curves))
        first, *others = tables = [family[basis] for basis in bases]
        missing = rows[~np.all([table.is_computed[rows] for table in tables], axis=0)]
        incomplete = [first, *(table for table in others if not table.is_computed[missing].all())]
        batches = [missing[i : i + BATCH_SIZE] for i in range(0, missing.size, BATCH_SIZE)]
        results = map_in_order(
            partial(_compute_batch, [table.basis for table in incomplete]),
            map(self.curves.select_objects, batches),
            min(workers, len(batches) // BATCHES_PER_WORKER),
        )
        for count, (batch, batch_tables) in enumerate(zip(batches, results, strict=True), 1):
            for table, batch_table in zip(incomplete, batch_tables, strict=True):
                table.merge_rows(batch, batch_table)
            if progress:
                progress(count / len(batches))
        return tables

    def _get_family(self, first_basis: Priors) -> TableFamily:
        for family in (self.precomputed, self._latest):
            if next(iter(family), None) == first_basis:
                return family
        self._latest.clear()
        return self._latest


def _compute_batch(bases: list[Priors], curves: LightCurveBatch) -> list[LikelihoodTable]:
    """Compute a table of `curves` for each of `bases`, with NaN where one cannot be classified."""
    tables = [LikelihoodTable.create_empty(basis, len(curves)) for basis in bases]
    for row, candidate in enumerate(iterate_candidates(curves)):
        redshift = candidate.redshift
        if isinstance(redshift, Gaussian) and redshift.sigma <= MAX_NEGLIGIBLE_ZERR:
            candidate = replace(candidate, redshift=Gaussian(redshift.z, 0.0))
        with contextlib.suppress(InputError):
            data = prepare_observations(candidate.select_epochs(), bases[0]).data
            at_discovery = prepare_observations(candidate, bases[0].replace(age=YOUNG)).data
            days = (data.layout.mjd - at_discovery.layout.mjd) / (1 + data.nodes.means[0])
            data, first, _ = integrate_robustly(data, bases[0], keep_cells=True)
            others = [integrate_adaptively(data, basis, keep_cells=True) for basis in bases[1:]]
            for table, evidence in zip(tables, [first, *others], strict=True):
                table.store_evidence(row, evidence, first.ln_evidence.max(), days)
    return tables
