"""Saving candidates to a team's store, and keeping their results up to date."""

import getpass
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from snsieve.classify.candidate import Candidate
from snsieve.classify.registry import TEMPLATES
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback
from snsieve.data.redshift import NO_REDSHIFT, REDSHIFT_SPACING, Gaussian
from snsieve.io.inputs import Inputs
from snsieve.io.photometry import Photometry
from snsieve.populations.priors import POPULATION, Priors
from snsieve.storage.priors import (
    describe_priors,
    find_changed_priors,
    list_custom_templates,
    priors_from_values,
)
from snsieve.storage.team.store import Addition, Settings, TeamStore
from snsieve.workflows.catalogue import classify_catalogue

BATCH_SIZE = 5000  # candidates per transaction, so that other writers wait only briefly


class Reclassification(NamedTuple):
    """The `classified_count` of candidates, and the `changed_count` of new types."""

    classified_count: int
    changed_count: int


def get_default_store_path() -> Path:
    """Return the store that `snsieve serve` uses on loopback: in the user's data directory."""
    return platformdirs.user_data_path("snsieve") / "team.sqlite"


def get_account_name() -> str:
    """Return the name of this process's account, which is the author where there is no login."""
    try:
        return getpass.getuser()
    except OSError:  # as in a container whose user has no name
        return "local"


def create_settings(classifier: str, priors: Priors) -> Settings:
    """Return the record of `classifier` and `priors` from which a candidate is reclassified."""
    if list_custom_templates(priors):
        raise InputError("the team store cannot hold loaded templates; use the built-in ones")
    return Settings(classifier, describe_priors(priors))


def read_without_baseline(inputs: Inputs) -> Photometry:
    """Read `inputs` as the store holds them. A baseline is found from all of an object's nights."""
    return replace(inputs, options={**inputs.options, "baseline": False}).read()


def describe_settings(classifier: str, priors_json: str) -> str:
    """Return a phrase with `classifier`, and the values of `priors_json` that are no default."""
    try:
        changed = find_changed_priors(priors_from_values(json.loads(priors_json)))
    except InputError:  # they have a class that this process has not registered
        changed = json.loads(priors_json)
    changed = {
        k: v for k, v in changed.items() if k != "format" and (k, v) != ("model", POPULATION.model)
    }
    return f"{classifier}, with {json.dumps(changed) if changed else 'the default priors'}"


def read_candidate_to_save(inputs: Inputs, candidate: Candidate) -> Photometry:
    """Read every point of `candidate` from `inputs`, with its own redshift prior and reddening."""
    photometry, prior = read_without_baseline(inputs).only([candidate.id]), candidate.redshift
    values = {"z": np.nan, "zerr": np.nan} | dict(candidate.metadata) | {"mwebv": candidate.mwebv}
    photoz = {}
    if isinstance(prior, Gaussian):
        values |= {"z": prior.z, "zerr": prior.sigma}
    elif prior != NO_REDSHIFT:
        nodes = prior.build_nodes(*prior.support, REDSHIFT_SPACING)
        photoz[candidate.id] = np.array([nodes.z, nodes.weight / np.gradient(nodes.z)])
    return replace(photometry, objects=photometry.objects.assign(**values), photoz=photoz)


def save_candidates(
    store: TeamStore,
    photometry: Photometry,
    author: str,
    priors: Priors = POPULATION,
    *,
    classifier: str = TEMPLATES,
    progress: ProgressCallback | None = None,
) -> Addition:
    """Add objects and their points to a team's store, and classify those that changed.

    Parameters
    ----------
    store : TeamStore
    photometry : Photometry
        Read it with ``baseline=False`` if later nights will be added. A candidate that the store
        has keeps its redshift, status and notes.
    author : str
    priors : Priors
    classifier : str
        A registered name. New candidates keep it and `priors` when they are reclassified.
    progress : callable, optional
        Takes the completed fraction, and may raise to cancel the classification.

    Returns
    -------
    Addition
        The numbers of new objects, of new points and of repeated points.
    """
    addition = store.add_photometry(photometry, author, create_settings(classifier, priors))
    reclassify_candidates(store, author, ids=photometry.objects.index.tolist(), progress=progress)
    return addition


def reclassify_candidates(
    store: TeamStore,
    author: str,
    settings: Settings | None = None,
    *,
    ids: list[str] | None = None,
    workers: int = 1,
    progress: ProgressCallback | None = None,
) -> Reclassification:
    """Classify the candidates of `store` whose points or redshift are newer than their result.

    Parameters
    ----------
    store : TeamStore
    author : str
    settings : Settings, optional
        By default, each candidate's own.
    ids : list of str, optional
        Only these are considered.
    workers, progress
        As for `classify_catalogue`.
    """
    stale = store.list_stale_candidates()
    stale = stale if ids is None else stale[stale["id"].isin(ids)]
    stale = stale.assign(**settings._asdict()) if settings else stale
    done_count = changed_count = 0
    for (classifier, priors_json), group in stale.groupby(["classifier", "priors"]):
        priors = priors_from_values(json.loads(priors_json))
        for start in range(0, len(group), BATCH_SIZE):
            batch = group[start : start + BATCH_SIZE]

            def report_progress(
                fraction: float, done: int = done_count, size: int = len(batch)
            ) -> None:
                if progress:
                    progress((done + fraction * size) / len(stale))

            photometry = store.read_inputs(batch["id"].tolist()).read()
            results = classify_catalogue(
                photometry, priors, classifier=classifier, workers=workers, progress=report_progress
            )
            results = results.merge(batch[["id", "input_revision"]])
            changed_count += store.add_results(results, author, Settings(classifier, priors_json))
            done_count += len(batch)
    return Reclassification(done_count, changed_count)
