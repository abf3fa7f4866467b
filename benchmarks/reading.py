"""Times of the reader, and what its baseline correction does to real light curves.

python benchmarks/reading.py DATA
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import snsieve
from snsieve.io.baselines import measure_baselines
from speed_inputs import write_simulated_visits

ROW_COUNT = 1_000_000
REPEAT_COUNT = 3
SAMPLES = ("transients/ztf_atlas_forced", "transients/sdss2", "real/des3yr_ia", "real/ps1_mds")
NON_SUPERNOVA_SAMPLES = ("transients/s82_qso",)
OFFSET_FRACTION, EARLY_DAYS, EARLY_POINT_COUNT = 0.1, 30, 5


def read_points(directory: Path) -> pd.DataFrame:
    """Return the points of one sample of the reference data."""
    return pd.read_csv(directory / "photometry.csv.gz", dtype={"id": str})


def print_read_time(label: str, path: Path) -> None:
    """Print the median time to read and validate the file `path`."""
    durations = []
    for _ in range(REPEAT_COUNT):
        start = time.perf_counter()
        point_count = len(snsieve.read_photometry(path).points)
        durations.append(time.perf_counter() - start)
    print(f"{label}, {point_count:,} points: {np.median(durations):.2f} s")


def print_baseline_rates(directory: Path, *, injects_offsets: bool) -> None:
    """Print how many objects change as they are, and how many injected offsets are recovered."""
    points = read_points(directory)
    is_changed = snsieve.read_photometry(points).notes["baseline"] != ""
    print(f"{directory.name}: {is_changed.sum()} of {len(is_changed)} changed")
    if not injects_offsets:
        return
    scale = 10 ** (0.4 * (27.5 - points["zp"]))
    points = points.assign(flux=points["flux"] * scale, fluxerr=points["fluxerr"] * scale)
    objects = pd.read_csv(directory / "objects.csv", dtype={"id": str}, index_col="id")
    is_early = points["mjd"] < points["id"].map(objects["peak_mjd"]) - EARLY_DAYS
    early_counts = is_early.groupby([points["id"], points["band"]]).sum().groupby("id").max()
    peaks = points[points["flux"] > 5 * points["fluxerr"]].groupby("id")["flux"].quantile(0.95)
    peaks = peaks[early_counts.reindex(peaks.index) >= EARLY_POINT_COUNT]
    offsets = OFFSET_FRACTION * peaks * np.random.default_rng(0).choice([-1, 1], len(peaks))
    points = points[points["id"].isin(offsets.index)]
    shifted = points.assign(series=points["band"], flux=points["flux"] + points["id"].map(offsets))
    baselines = measure_baselines(shifted)
    errors = (baselines["offset"] / baselines["id"].map(offsets) - 1).abs()
    print(f"  {baselines['id'].nunique()} of {len(offsets)} recovered, to {errors.median():.0%}")


def main(data_directory: Path) -> None:
    """Print every figure."""
    with tempfile.TemporaryDirectory() as name:
        directory, points = Path(name), read_points(data_directory / SAMPLES[0])
        copies = (
            points.assign(id=points["id"] + f"_{n}") for n in range(ROW_COUNT // len(points) + 1)
        )
        light_curves = pd.concat(copies).head(ROW_COUNT)
        light_curves.to_csv(directory / "curves.csv", index=False)
        light_curves.to_parquet(directory / "curves.parquet", index=False)
        print_read_time("Light curves, CSV", directory / "curves.csv")
        print_read_time("Light curves, Parquet", directory / "curves.parquet")
        print_read_time(
            "Single visits, CSV", write_simulated_visits(directory / "visits.csv", 333_336)
        )
    print_read_time("Rubin alerts, Avro", data_directory / "alerts/rubin_alerts/part-2-918301.avro")
    print_read_time("ATLAS", data_directory / "formats/atlas_forced/atlas_forced_phot.txt")
    for sample in (*SAMPLES, *NON_SUPERNOVA_SAMPLES):
        print_baseline_rates(data_directory / sample, injects_offsets=sample in SAMPLES)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
