"""Counts of each type in bins of redshift, and the volumetric rates that they imply."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from snsieve.classify.any_band_classifier import CombinedClassifier
from snsieve.classify.base import OK, Classifier
from snsieve.classify.batch_analysis import analyse_candidates
from snsieve.classify.candidate import iterate_candidates
from snsieve.classify.registry import COMBINED, TEMPLATES
from snsieve.classify.template_classifier import bin_redshift_posterior, get_probability_column
from snsieve.core.constants import MAX_REDSHIFT
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback
from snsieve.data.light_curves import LightCurveBatch
from snsieve.io.photometry import Photometry
from snsieve.populations.priors import POPULATION, Priors
from snsieve.populations.registry import IA, Group, get_class
from snsieve.simulate.rolling import Simulation
from snsieve.simulate.scenarios import CORE_COLLAPSE, SCENARIOS
from snsieve.simulate.surveys import RollingSurvey, load_survey
from snsieve.workflows.catalogue import classify_catalogue

CORE_COLLAPSE_LABEL = "CC"
MAX_BIN_COUNT = 50
CONCENTRATION = 0.2  # of each type, in the symmetric Dirichlet prior on a bin's fractions
BURN_IN_STEPS, SAMPLE_STEPS = 500, 2000
INTERVAL = (0.16, 0.84)
CONTROL_LIGHT_CURVES = 30_000
MAX_CHUNKS = 100  # for a survey that finds few


@dataclass
class BinnedEvidence(Classifier):
    """Gives each object a column `likelihood`, over (type, bin of the redshift `edges`).

    It is the evidence of the type, times the share of the redshift posterior that is in the bin.
    If `is_combined`, the evidence is stacked with the any-band network's.
    """

    edges: np.ndarray
    is_combined: bool = False
    label: str = "Template evidence"

    def predict(self, curves: LightCurveBatch, priors: Priors) -> pd.DataFrame:
        """Compute the likelihoods of `curves`, under `priors` whose fractions are all equal."""
        rows: list[dict[str, Any]] = []
        columns = [*map(get_probability_column, priors.type_names)]
        for _, outcome in analyse_candidates(iterate_candidates(curves), priors):
            if isinstance(outcome, InputError):
                rows.append({"p_ia": np.nan, "status": str(outcome)})
                continue
            shares = bin_redshift_posterior(outcome.evidence, outcome.index, 1.0, self.edges)
            p_type = dict(zip(columns, outcome.evidence.p_type[:, outcome.index], strict=True))
            rows.append(p_type | {"status": OK, "shares": np.nan_to_num(shares)})
        templates = pd.DataFrame(rows).reindex(columns=[*columns, "status", "shares"])
        table = templates = templates.assign(diagnostics=[()] * len(rows))
        if self.is_combined:
            table = CombinedClassifier().combine_results(curves, priors, templates)
        pairs = zip(table[columns].to_numpy(float), templates["shares"], strict=True)
        return templates[["p_ia", "status"]].assign(likelihood=[p[:, None] * s for p, s in pairs])


def sample_counts(likelihood: np.ndarray, seed: int = 0) -> np.ndarray:
    """Draw the numbers of objects from their posterior, with each bin's fractions of types free.

    This Gibbs sampler alternates between each object's type and bin, and those fractions.

    Parameters
    ----------
    likelihood : ndarray, shape (n_objects, n_types, n_bins)
        In any normalisation for each object.
    seed : int

    Returns
    -------
    ndarray of int, shape (SAMPLE_STEPS, n_types, n_bins)
    """
    rng, (object_count, *shape) = np.random.default_rng(seed), likelihood.shape
    # Most cells are negligible, and above all those of other bins than a spectroscopic redshift's.
    flat = likelihood.reshape(object_count, -1)
    owners, cells = np.nonzero(flat > 1e-9 * flat.max(axis=1, keepdims=True))
    values, starts = flat[owners, cells], owners.searchsorted(np.arange(object_count))
    ends, fractions, draws = np.append(starts[1:], cells.size), np.ones(shape), []
    for _ in range(BURN_IN_STEPS + SAMPLE_STEPS):
        weights = values * fractions.ravel()[cells]
        cumulative = (weights / np.add.reduceat(weights, starts)[owners]).cumsum()
        choice = cumulative.searchsorted(np.arange(object_count) + rng.random(object_count))
        counts = np.bincount(cells[choice.clip(starts, ends - 1)], minlength=flat.shape[1])
        draws.append(counts.reshape(shape))
        fractions = rng.gamma(CONCENTRATION + draws[-1]).clip(1e-200)
        fractions /= fractions.sum(axis=0)
    return np.array(draws[BURN_IN_STEPS:])


def tabulate_counts(draws: np.ndarray, priors: Priors, edges: np.ndarray) -> pd.DataFrame:
    """Summarise the `draws` of `sample_counts`, for the types of `priors` and the bins' `edges`."""
    by_type = dict(zip(priors.type_names, draws.swapaxes(0, 1), strict=True))
    is_core_collapse = [t.transient_class.group is Group.CORE_COLLAPSE for t in priors.types]
    by_type = {
        IA: by_type[IA],
        CORE_COLLAPSE_LABEL: draws[:, is_core_collapse].sum(axis=1),
    } | by_type
    tables = []
    for name, counts in by_type.items():
        mean, (low, high) = counts.mean(axis=0), np.quantile(counts, INTERVAL, axis=0)
        low, high = np.minimum(low, mean), np.maximum(high, mean)  # a rare draw can move the mean
        columns = {
            "z_low": edges[:-1],
            "z_high": edges[1:],
            "type": name,
            "count": mean,
        }
        tables.append(pd.DataFrame(columns | {"count_low": low, "count_high": high}))
    return pd.concat(tables).sort_values("z_low", kind="stable", ignore_index=True)


def compute_likelihoods(
    photometry: Photometry,
    edges: np.ndarray,
    priors: Priors,
    classifier: str,
    workers: int,
    progress: ProgressCallback | None,
) -> pd.DataFrame:
    """Return a catalogue of `photometry` with the `likelihood` of `BinnedEvidence`.

    Its first and last bins hold the redshifts outside `edges`. The other parameters are those of
    `classify_catalogue`.
    """
    equal = priors.with_fractions(dict.fromkeys(priors.type_names, 1.0))
    if classifier not in (TEMPLATES, COMBINED) or priors.model != POPULATION.model:
        raise InputError(
            f"counts need the population model, alone or {COMBINED}, "
            f"got {classifier!r} with the {priors.model} model"
        )
    binned = BinnedEvidence(
        np.concatenate([[-1], edges, [2 * MAX_REDSHIFT]]), classifier == COMBINED
    )
    return classify_catalogue(
        photometry, equal, classifier=binned, workers=workers, progress=progress
    )


def parse_bins(text: str) -> list[float]:
    """Parse the edges in `text`, such as "0,0.4,0.7,1.2"."""
    try:
        return [float(edge) for edge in text.split(",")]
    except ValueError:
        raise InputError(f"bins must be like 0,0.4,0.7,1.2, got {text!r}") from None


def count_types(
    photometry: Photometry,
    bins: Sequence[float],
    priors: Priors = POPULATION,
    *,
    classifier: str = TEMPLATES,
    workers: int = 1,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Count the objects of each type in bins of redshift, without assuming the types' fractions.

    Parameters
    ----------
    photometry : Photometry
    bins : sequence of float
        The edges in redshift, increasing.
    priors : Priors
        Their fractions of the types are not used.
    classifier : {"templates", "combined"}
    workers, progress
        As for `classify_catalogue`.

    Returns
    -------
    DataFrame
        `z_low`, `z_high`, `type`, and the posterior's mean `count` and 68% interval `count_low` to
        `count_high`. The type "CC" is all core collapse. The attribute `excluded_count` is the
        number of objects that could not be classified.
    """
    edges = np.array(bins, float)
    is_increasing = 1 < edges.size <= MAX_BIN_COUNT + 1 and (np.diff(edges) > 0).all()
    if not (is_increasing and edges[0] >= 0 and edges[-1] <= MAX_REDSHIFT):
        raise InputError(
            f"bins must be 2 to {MAX_BIN_COUNT + 1} increasing redshifts from 0 to "
            f"{MAX_REDSHIFT:g}, got {edges.tolist()}"
        )
    results = compute_likelihoods(photometry, edges, priors, classifier, workers, progress)
    if not (is_ok := results["status"] == OK).any():
        raise InputError(f"no object could be classified: {results['status'].iloc[0]}")
    draws = sample_counts(np.stack(results["likelihood"][is_ok].tolist()))
    table = tabulate_counts(draws[..., 1:-1], priors, edges)
    table.attrs["excluded_count"] = int((~is_ok).sum())
    return table


def compute_published_rate(type_name: str, z: np.ndarray) -> np.ndarray:
    """Compute the registry's rate of `type_name`, or of "CC", per Mpc³ per year at `z`."""
    names = list(CORE_COLLAPSE) if type_name == CORE_COLLAPSE_LABEL else [type_name]
    return np.sum([get_class(name).compute_rate(z) for name in names], axis=0)


def compute_volumetric_rates(counts: pd.DataFrame, survey: str | RollingSurvey) -> pd.DataFrame:
    """Divide counts by the volume and time in which a survey would find each type.

    Parameters
    ----------
    counts : DataFrame
        From `count_types`, for every transient that the survey found.
    survey : str or RollingSurvey
        Its description, as `load_survey` takes it. Its selection is simulated, with the luminosity
        functions of the scenario "baseline".

    Returns
    -------
    DataFrame
        `counts` with `control` in Mpc³ years, and `rate`, `rate_low`, `rate_high` and
        `published_rate` per Mpc³ per year at the bin's mean redshift `z_mean`. They are given for
        Ia and CC, where the simulation finds any. The interval includes Poisson noise.
    """
    survey = load_survey(survey) if isinstance(survey, str) else survey
    simulation, found = Simulation(SCENARIOS["baseline"], [survey]), list[pd.DataFrame]()
    while sum(len(chunk) for chunk in found) < CONTROL_LIGHT_CURVES and len(found) < MAX_CHUNKS:
        found.append(simulation.simulate_chunk(len(found)).objects[["type", "z"]])
    events = pd.concat(found).replace({"type": dict.fromkeys(CORE_COLLAPSE, CORE_COLLAPSE_LABEL)})
    table = counts.assign(z_mean=np.nan, control=np.nan, published_rate=np.nan)
    for row in counts[counts["type"].isin([IA, CORE_COLLAPSE_LABEL])].itertuples():
        z = events["z"][
            (events["type"] == row.type) & events["z"].between(row.z_low, row.z_high)
        ].to_numpy()
        if z.size:
            exposure = simulation.chunk_count / len(found) / compute_published_rate(row.type, z)
            z_mean = np.average(z, weights=exposure)
            values = z_mean, exposure.sum(), compute_published_rate(row.type, np.array([z_mean]))[0]
            table.loc[row.Index, ["z_mean", "control", "published_rate"]] = values
    count, control = table["count"], table["control"]
    # Gehrels' (1986) approximations to the limits of a Poisson mean.
    below = np.hypot(count - table["count_low"], np.sqrt((count - 0.25).clip(0)))
    above = np.hypot(table["count_high"] - count, 1 + np.sqrt(count + 0.75))
    return table.assign(
        rate=count / control,
        rate_low=(count - below).clip(0) / control,
        rate_high=(count + above) / control,
    )
