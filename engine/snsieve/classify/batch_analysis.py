"""The analysis of many candidates. Single visits in the same bands are integrated together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import batched

from snsieve.classify.analysis import Analysis, analyse_candidate
from snsieve.classify.bayesian.integration import integrate_adaptively
from snsieve.classify.bayesian.likelihood import ObservationBatch
from snsieve.classify.bayesian.likelihood_model import get_likelihood_model
from snsieve.classify.candidate import Candidate
from snsieve.classify.preprocess import prepare_observations
from snsieve.core.errors import InputError
from snsieve.populations.priors import Priors

MAX_BATCH_SIZE = 250  # bounds the memory of the model fluxes


def _analyse_visits(candidates: Sequence[Candidate], priors: Priors) -> dict[int, Analysis]:
    """Analyse those of `candidates` of which `priors` use one epoch; return them by position."""
    groups, analyses = defaultdict(list), {}
    for position, candidate in enumerate(candidates):
        if len(candidate.epochs) > 1 and get_likelihood_model(priors).supports_light_curves:
            continue
        with suppress(InputError):  # `analyse_candidates` reports it
            selected = candidate.select_epochs()
            data, diagnostics = prepare_observations(selected, priors)
            if data.flux.all():  # an upper limit changes the likelihood of a variable
                groups[data.layout.bands].append((position, selected, data, diagnostics))
    for group in groups.values():
        batch = ObservationBatch.concatenate_objects([data for _, _, data, _ in group])
        evidence = integrate_adaptively(batch, priors)
        for index, (position, selected, data, diagnostics) in enumerate(group):
            chi2 = float(evidence.chi2[index])
            analyses[position] = Analysis(selected, data, evidence, data, chi2, diagnostics, index)
    return analyses


def analyse_candidates(
    candidates: Iterable[Candidate], priors: Priors, keep_cells: bool = False
) -> Iterator[tuple[Candidate, Analysis | InputError]]:
    """Yield each of `candidates`, with its analysis or the reason why it has none.

    `priors` and `keep_cells` are as for `analyse_candidate`.
    """
    for batch in batched(candidates, MAX_BATCH_SIZE, strict=False):
        visits = {} if keep_cells else _analyse_visits(batch, priors)
        for position, candidate in enumerate(batch):
            outcome: Analysis | InputError
            try:
                outcome = visits.get(position) or analyse_candidate(
                    candidate.select_epochs(), priors, keep_cells=keep_cells
                )
            except InputError as error:
                outcome = error
            yield candidate, outcome
