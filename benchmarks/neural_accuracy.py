"""The accuracy of `--model neural` and `--model combined` on real transients.

    PYTHONPATH=assets/build python benchmarks/neural_accuracy.py DATA DIRECTORY

For each fold of objects, the population model is fitted and the network is fine-tuned without it.
The network is also fine-tuned without each whole survey. Every slow step is saved in DIRECTORY, and
is not repeated.
"""

import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

import snsieve
from fit_population import fit_population
from neural_training_set import NEURAL_LABELS, load_library, load_real_set
from non_transients import KINDS, simulate_sources
from real_samples import Sample, classify_sample, compute_scores, read_sample, select_objects
from snsieve.classify.any_band.network import load_any_band_network
from snsieve.classify.any_band.stacking import NETWORK_WEIGHT, Stacking
from snsieve.classify.any_band_classifier import CombinedClassifier, NeuralClassifier
from snsieve.classify.template_classifier import get_probability_column
from snsieve.data.light_curves import LightCurveBatch
from snsieve.populations.priors import POPULATION, Priors, build_population_priors
from snsieve.training.any_band.tables import select_rows
from train_neural import fine_tune_network, pretrain_network
from training_set import FOLDS, get_fold

SOURCE_COUNT = 100  # of each kind that is no transient
SDSS_GRI = ("sdssg", "sdssr", "sdssi")
SAMPLES = [
    *(Sample("ztf_atlas_forced"), Sample("ztf_atlas_forced", "none")),
    Sample("ztf_atlas_forced", "none", detection_count=5),
    *(Sample("ztf_bts"), Sample("ztf_bts", "none")),
    *(Sample("sdss2"), Sample("sdss2", "host"), Sample("ps1_mds")),
    *(Sample("ps1_single_epoch", sigma) for sigma in (0.01, 0.1)),
    *(Sample("sdss2", redshift, visit_bands=SDSS_GRI) for redshift in (0.0, "host")),
]
# By the name of each test, the domains that training leaves out and the surveys that are scored.
SURVEY_TESTS = {
    "ztf": (["forced", "alerts"], ["ztf_atlas_forced", "ztf_bts"]),
    "sdss": (["sdss"], ["sdss2"]),
    "ps1": (["ps1"], ["ps1_mds", "ps1_single_epoch"]),
}
# Neither part is ever ignored, and no type is ruled out by the templates alone.
WEIGHT_RANGE, FLOOR_RANGE = (0.1, 2.0), (1e-4, 1.0)
P_COLUMNS = [get_probability_column(name) for name in POPULATION.type_names]
REPORTED_SCORES = [
    "n",
    "auc",
    "balanced_error",
    "calibration_error",
    "macro_f1",
    "five_class_f1",
    "lost",
]


class SavedSteps:
    """The reference `data`, and the `directory` of the saved steps."""

    def __init__(self, data: Path, directory: Path) -> None:
        self.data, self.directory = data, directory
        directory.mkdir(parents=True, exist_ok=True)

    def get_priors(self, fold: int) -> Priors:
        """Return the population model as fitted without `fold`."""
        if not (path := self.directory / f"fit-{fold}.json").exists():
            path.write_text(json.dumps(fit_population(self.data, lambda n, _: get_fold(n) != fold)))
        return build_population_priors(json.loads(path.read_text()))

    def get_template_results(self, fold: int) -> pd.DataFrame:
        """Return the templates' results for the objects of `fold`, in every sample."""
        if not (path := self.directory / f"templates-{fold}.parquet").exists():
            priors = self.get_priors(fold)
            tables = (
                classify_sample(self.data, s, priors, lambda n: get_fold(n) == fold)
                for s in SAMPLES
            )
            pd.concat(tables).to_parquet(path)
        return pd.read_parquet(path)

    def get_network_path(self, held_out: int | str) -> Path:
        """Return the network that lacks `held_out`: a fold, or one of `SURVEY_TESTS`."""
        if (path := self.directory / f"network-{held_out}.npz").exists():
            return path
        library, (table, rows) = load_library(self.data), load_real_set(self.data)
        if not (pretrained_path := self.directory / "pretrained.npz").exists():
            pretrain_network(library).save(pretrained_path)
        if isinstance(held_out, int):
            is_excluded, priors = rows["name"].map(get_fold) == held_out, self.get_priors(held_out)
        else:
            names = rows["name"][rows["domain"].isin(SURVEY_TESTS[held_out][0])]
            is_excluded, priors = rows["name"].isin(names), None
        real = select_rows(table, ~is_excluded.to_numpy())
        fine_tune_network(load_any_band_network(pretrained_path), library, real, priors).save(path)
        return path


@cache
def read_curves(data: Path, sample: Sample, fold: int | None = None) -> LightCurveBatch:
    """Read `sample` from `data`, or only its `fold`. Its objects have a `label` and a `fold`."""
    objects = select_objects(data, sample)
    objects = objects if fold is None else objects[objects["name"].map(get_fold) == fold]
    curves = LightCurveBatch.from_photometry(read_sample(data, sample, objects))
    objects = objects.set_index("id").loc[curves.objects["id"].str.split("@").str[0]]
    curves.objects["label"] = objects["type"].to_numpy()
    curves.objects["fold"] = objects["name"].map(get_fold).to_numpy()
    return curves


def iterate_results(steps: SavedSteps) -> Iterator[pd.DataFrame]:
    """Yield each model's results for the held-out objects of each sample."""
    for fold in range(FOLDS):
        path, priors = steps.get_network_path(fold), steps.get_priors(fold)
        results = steps.get_template_results(fold)
        for sample in SAMPLES:
            curves = read_curves(steps.data, sample, fold)
            templates = results[results["sample"] == str(sample)].set_index("id")
            templates = (
                templates.loc[curves.objects["id"]]
                .assign(diagnostics=[()] * len(curves))
                .reset_index()
            )
            tables = {
                "population": templates,
                "neural": NeuralClassifier(path).predict(curves, priors),
                "combined": CombinedClassifier(path).combine_results(curves, priors, templates),
            }
            for model, table in tables.items():
                yield table.assign(
                    model=model, sample=str(sample), **curves.objects[["id", "label"]]
                )
    for name, (_, surveys) in SURVEY_TESTS.items():
        classifier = NeuralClassifier(steps.get_network_path(name))
        for sample in [sample for sample in SAMPLES if sample.survey in surveys]:
            curves = read_curves(steps.data, sample)
            labels = {"sample": str(sample), **curves.objects[["id", "label"]]}
            yield classifier.predict(curves, POPULATION).assign(
                model="neural, survey left out", **labels
            )


def fit_stacking(results: pd.DataFrame) -> tuple[Stacking, Stacking]:
    """Fit the calibration of the network alone, and with the templates, to the held-out `results`.

    Each sample counts equally, and is scored under its own fractions of the types.
    """
    network, templates = (
        results[results["model"] == m].reset_index() for m in ["neural", "population"]
    )
    is_used = (
        (network["status"] == "ok")
        & (templates["status"] == "ok")
        & network["label"].isin(NEURAL_LABELS)
    )
    network, templates = network[is_used], templates[is_used]
    is_allowed = np.array(
        [np.isin(POPULATION.type_names, NEURAL_LABELS[label]) for label in network["label"]]
    )
    membership = pd.DataFrame(is_allowed / is_allowed.sum(axis=1, keepdims=True))
    groups = membership.groupby(network["sample"].to_numpy())
    # Rare types are weighted up, halfway to equality.
    weights = 1 / np.sqrt((groups.transform("mean").to_numpy() * is_allowed).sum(axis=1))
    counts = (
        membership.mul(weights, axis=0)
        .groupby(network["sample"].to_numpy())
        .transform("sum")
        .to_numpy()
    )
    ln_prior, weights = np.log(counts + 0.5), weights / counts.sum(axis=1)
    ln_network, ln_templates = (
        np.log(table[P_COLUMNS].to_numpy(float).clip(1e-300) / POPULATION.fractions)
        for table in (network, templates)
    )

    ln_network /= NETWORK_WEIGHT

    def compute_loss(ln_values: np.ndarray) -> float:
        ln_likelihood = Stacking(*np.exp(ln_values)).combine_likelihoods(ln_network, ln_templates)
        return -weights @ logsumexp(
            log_softmax(ln_likelihood + ln_prior, axis=1), axis=1, b=is_allowed
        )

    bounds = np.log([WEIGHT_RANGE, WEIGHT_RANGE, FLOOR_RANGE])
    alone, both = (
        np.exp(minimize(compute_loss, start, bounds=bounds[: len(start)]).x).round(4).tolist()
        for start in ([0], [-0.5, -1, -5])
    )
    return Stacking(*alone), Stacking(*both)


def print_impostor_types(data: Path, results: pd.DataFrame) -> None:
    """Print the types of the AGN and novae in `results`, and of further impostors in `data`."""
    others = results[
        results["sample"].isin([str(Sample("sdss2")), str(Sample("ztf_bts"))])
        & results["label"].isin(["AGN", "nova"])
    ]
    print(
        others.groupby(["label", "model"])["type"].value_counts().unstack(fill_value=0).to_string()
    )
    sources = {kind: simulate_sources(kind, SOURCE_COUNT, False) for kind in KINDS}
    for name, source in (
        sources | {"ZTF stars": data / "alerts/ztf_alerts/fink_stars.csv"}
    ).items():
        table = snsieve.classify_catalogue(snsieve.read_photometry(source), classifier="neural")
        print(f"{name}: {(~table['impostor']).sum()} of {len(table)} are called supernovae")


def main(data: Path, directory: Path) -> None:
    """Print the scores on the reference `data`, with the slow steps saved in `directory`."""
    results = pd.concat(iterate_results(SavedSteps(data, directory)), ignore_index=True)
    scores = results.groupby(["sample", "model"], sort=False).apply(compute_scores)
    print(
        scores[REPORTED_SCORES]
        .sort_index(level=0, sort_remaining=False)
        .round(3)
        .to_string(na_rep="")
    )
    is_visit = results["sample"].str.contains("visits|single_epoch")
    for label, rows in {
        "All": results,
        "Visits": results[is_visit],
        "Others": results[~is_visit],
    }.items():
        print(f"{label}:", *fit_stacking(rows))
    print_impostor_types(data, results)
    results.drop(columns="diagnostics").to_parquet(directory / "results.parquet")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
