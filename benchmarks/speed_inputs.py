"""The input files of speed.py, written from the reference data."""

from pathlib import Path

import numpy as np
import pandas as pd

import snsieve
from real_samples import Sample, read_sample, select_objects
from snsieve.simulate.single_epoch import convert_sample_to_table

SDSS_GRI = ("sdssg", "sdssr", "sdssi")
DES_RIZ = ("desr", "desi", "desz")


VISITS = (
    Sample("ps1_single_epoch", 0.1),
    Sample("snls_single_epoch", 0.1),
    Sample("sdss2", "host", visit_bands=SDSS_GRI),
    Sample("des3yr_ia", 0.1, visit_bands=DES_RIZ),
)
INPUT_SETS = {
    "visits": VISITS,
    "des-visits": VISITS[3:],
    "sdss": (Sample("sdss2"),),
    "sdss-no-z": (Sample("sdss2", "none"),),
    "forced": (Sample("ztf_atlas_forced"),),
    "early": (Sample("ztf_atlas_forced", "none", detection_count=5),),
    # No setting of the grids was chosen on this one.
    "foundation": (Sample("foundation_ia"),),
    "untyped": (Sample("ps1_mds_untyped"),),
    "des": (Sample("des3yr_ia"),),
}


def write_inputs(data: Path, samples: tuple[Sample, ...], count: int, stem: Path) -> None:
    """Write `count` objects of the `samples` of `data`, repeated with fresh noise if too few.

    The files are `stem`.parquet, `stem`-objects.csv and any `stem`-filters.csv.
    """
    points, objects, filters = [], [], dict[str, np.ndarray]()
    for sample in samples:
        photometry = read_sample(data, sample, select_objects(data, sample))
        points.append(photometry.points[["id", "mjd", "band", "flux", "fluxerr", "zp", "zpsys"]])
        objects.append(photometry.objects.loc[points[-1]["id"].unique(), ["z", "zerr", "mwebv"]])
        filters |= photometry.filters
    rng, originals = np.random.default_rng(0), pd.concat(objects)
    indices = np.resize(rng.permutation(len(originals)), count)
    selected = originals.iloc[indices].rename_axis("id").reset_index().assign(copy=np.arange(count))
    table = selected[["id", "copy"]].merge(pd.concat(points))
    is_repeat = table["copy"] >= len(originals)
    table["flux"] += is_repeat * table["fluxerr"] * rng.normal(0, 0.5, len(table))
    for frame in (table, selected):
        frame["id"] = frame.pop("copy").astype("str")
    table.to_parquet(f"{stem}.parquet", index=False)
    selected.to_csv(f"{stem}-objects.csv", index=False)
    used = [pd.DataFrame({"band": k, "wave": v[0], "trans": v[1]}) for k, v in filters.items()]
    if used:
        pd.concat(used).to_csv(f"{stem}-filters.csv", index=False)


def write_simulated_visits(path: Path, count: int) -> Path:
    """Write `count` visits in three bands, with a photo-z of 0.1, as the CSV file `path`."""
    survey = snsieve.Survey.from_depths(dict(zip(DES_RIZ, [23.3, 23.1, 22.9], strict=True)))
    mix = {"Ia": count // 2, "II-P": count // 4, "Ibc": count // 4}
    convert_sample_to_table(snsieve.simulate_survey(survey, mix)).to_csv(path, index=False)
    return path
