"""The accuracy of `snsieve rates`: on SNPhotCC, and on our own simulation of DES.

PYTHONPATH=assets/build python benchmarks/type_counts.py DATA [combined]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import snsieve
from real_samples import Sample, read_sample, select_objects
from snsieve.simulate.scenarios import CORE_COLLAPSE
from snsieve.workflows import rates

EDGES = np.array([0, 0.4, 0.7, 1.2])
SNPHOTCC_COUNT = 1000
SIMULATED_COUNT = 2400
SUBSAMPLE_SIZE = 200


def compute_likelihoods(photometry: snsieve.Photometry, classifier: str) -> np.ndarray:
    """Compute those of `photometry` by `classifier`, of shape (n_objects, n_types, n_bins + 2)."""
    results = rates.compute_likelihoods(photometry, EDGES, snsieve.POPULATION, classifier, 1, None)
    return np.stack(results["likelihood"].tolist())


def count_with_truth(likelihood: np.ndarray, truth: pd.DataFrame) -> pd.DataFrame:
    """Count Ia and CC from `likelihood`, beside the `true_count` from the table `truth`."""
    table = rates.tabulate_counts(
        rates.sample_counts(likelihood)[..., 1:-1], snsieve.POPULATION, EDGES
    )
    table = table[table["type"].isin(["Ia", "CC"])]
    true_counts = [
        ((truth["type"] == row.type) & truth["z"].between(row.z_low, row.z_high)).sum()
        for row in table.itertuples()
    ]
    return table.assign(true_count=true_counts)


def measure_snphotcc(data: Path, classifier: str) -> None:
    """Print the counts by `classifier` in SNPhotCC in `data`, from one visit and from all."""
    for visit_bands in [("desr", "desi", "desz"), ()]:
        sample = Sample("snphotcc", visit_bands=visit_bands, max_count=SNPHOTCC_COUNT)
        objects = select_objects(data, sample)
        photometry = read_sample(data, sample, objects)
        ids = photometry.objects.index.to_series().sample(frac=1, random_state=0)
        names = ids.str.split("@").str[0].drop_duplicates()
        truth = objects.set_index("id").loc[names]
        truth["type"] = truth["type"].where(truth["type"] == "Ia", "CC")
        table = count_with_truth(
            compute_likelihoods(photometry.only(names.index), classifier), truth
        )
        print(
            f"{sample}, {len(truth)} objects",
            table.round(1),
            table.groupby("type")[["count", "true_count"]].sum().round(),
            sep="\n",
        )


def measure_simulation(classifier: str) -> None:
    """Print the coverage and the recovered rates by `classifier`, in a simulation of DES."""
    curves = snsieve.simulate_light_curves("baseline", ["des"], seed=7)
    fraction, curves = (
        SIMULATED_COUNT / len(curves),
        curves.select_objects(np.arange(SIMULATED_COUNT)),
    )
    truth = curves.objects.replace({"type": dict.fromkeys(CORE_COLLAPSE, "CC")})
    objects = curves.objects[["id", "z", "zerr", "mwebv"]]
    likelihood = compute_likelihoods(
        snsieve.read_photometry(curves.points(), objects=objects), classifier
    )
    parts = [
        slice(start, start + SUBSAMPLE_SIZE) for start in range(0, len(curves), SUBSAMPLE_SIZE)
    ]
    table = pd.concat(count_with_truth(likelihood[part], truth[part]) for part in parts)
    is_covered = table["true_count"].between(table["count_low"], table["count_high"])
    print(f"{is_covered.mean():.0%} of {len(table)} intervals cover the true count")
    table = snsieve.compute_volumetric_rates(count_with_truth(likelihood, truth), "des")
    print(
        table.assign(recovered=table["rate"] / fraction / table["published_rate"])[
            ["z_low", "type", "count", "count_low", "count_high", "true_count", "recovered"]
        ].round(2)
    )


if __name__ == "__main__":
    name = sys.argv[2] if sys.argv[2:] else "templates"
    measure_snphotcc(Path(sys.argv[1]), name)
    measure_simulation(name)
