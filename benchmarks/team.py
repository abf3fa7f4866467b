"""The speed of the team store with 100,000 candidates, which are copies of ZTF's alerts.

PYTHONPATH=assets/build python benchmarks/team.py DATA
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import snsieve
from real_samples import Sample, read_sample, select_objects
from snsieve.data.light_curves import LightCurveBatch

CANDIDATE_COUNT = 100_000
ALERT_COUNT = 10_000
POINT_COUNT = 10  # the last is tonight's


def main(data: Path) -> None:
    """Fill a store from the reference `data`, and time a list and a night's ingestion."""
    sample = Sample("ztf_bts")
    curves = LightCurveBatch.from_photometry(
        read_sample(data, sample, select_objects(data, sample))
    )
    curves = curves.select_objects(
        np.resize(np.flatnonzero(curves.counts >= POINT_COUNT), CANDIDATE_COUNT)
    )
    curves.objects["id"] = curves.objects.index.astype("str")
    points = curves.points().astype({"id": "str"})
    index = points.groupby("id").cumcount()
    photometry = snsieve.read_photometry(
        points[index < POINT_COUNT - 1],
        objects=curves.objects[["id", "z", "mwebv"]],
        baseline=False,
    )
    with tempfile.TemporaryDirectory() as directory:
        store, start = snsieve.TeamStore(Path(directory, "team.sqlite")), time.perf_counter()
        snsieve.save_candidates(store, photometry, "benchmark", classifier="neural")
        print(f"Saving and classifying {CANDIDATE_COUNT:,}: {time.perf_counter() - start:.0f} s")
        for order in ["updated", "p_ia"]:
            start = time.perf_counter()
            store.list_candidates(order=order, limit=500)
            print(f"Listing by {order}: {time.perf_counter() - start:.2f} s")
        points[index == POINT_COUNT - 1].head(ALERT_COUNT).to_csv(
            Path(directory, "alerts.csv"), index=False
        )
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "snsieve", "ingest", "alerts.csv", "--store", store.path],
            cwd=directory,
            check=True,
        )
        print(f"Ingesting {ALERT_COUNT:,} alerts: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
