"""`--model neural` beside ParSNIP's Pan-STARRS model, on held-out objects.

    PYTHONPATH=assets/build python benchmarks/neural_peers.py DATA DIRECTORY

It needs `pip install astro-parsnip`, and the DIRECTORY of neural_accuracy.py. Superphot+ is not
compared, as its distribution has no trained weights.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from neural_accuracy import read_curves
from real_samples import MERGED_TYPES, Sample, compute_scores
from snsieve.data.light_curves import LightCurveBatch
from training_set import FOLDS, LABELS

SAMPLE = Sample("ps1_mds")
AUGMENTATION_COUNT = 20
MIN_CHILD_WEIGHT = 50.0  # ParSNIP's 1,000 is for 100 augmentations of 4 times as many objects


def classify_with_parsnip(curves: LightCurveBatch) -> pd.DataFrame:
    """Encode `curves` with ParSNIP, and classify each fold by gradient boosting on the others."""
    import lcdata
    import parsnip
    from astropy.table import Table
    from lightgbm import LGBMClassifier

    objects = curves.objects.assign(
        type=curves.objects["label"].map(LABELS).str[0].replace(MERGED_TYPES)
    )
    points = curves.points().rename(columns={"mjd": "time"}).astype({"band": str})
    points[["flux", "fluxerr"]] *= 0.1  # to ParSNIP's zero point of 25
    groups = points.groupby("id", observed=True)[["time", "flux", "fluxerr", "band"]]
    metadata = objects.rename(columns={"id": "object_id", "z": "redshift"})
    metadata = Table.from_pandas(metadata[["object_id", "redshift", "mwebv", "type"]])
    dataset = lcdata.Dataset(metadata, [Table.from_pandas(table) for _, table in groups])
    model = parsnip.load_model("ps1", threads=1)
    latents = model.predict_dataset_augmented(model.preprocess(dataset), AUGMENTATION_COUNT)
    features = parsnip.Classifier().extract_features(latents)
    truth = objects.set_index("id").loc[np.asarray(latents["original_object_id"], str)]
    tables = []
    for fold in range(FOLDS):
        is_held_out = (truth["fold"] == fold).to_numpy()
        trees = LGBMClassifier(
            min_child_weight=MIN_CHILD_WEIGHT, class_weight="balanced", verbose=-1, n_jobs=1
        )
        trees.fit(features[~is_held_out], truth["type"][~is_held_out])
        is_scored = is_held_out & ~np.asarray(latents["augmented"])
        p_type = pd.DataFrame(trees.predict_proba(features[is_scored]), columns=trees.classes_)
        labels = truth["label"][is_scored].to_numpy()
        tables.append(
            pd.DataFrame({"p_ia": p_type["Ia"], "type": p_type.idxmax(axis=1), "label": labels})
        )
    return pd.concat(tables, ignore_index=True).assign(status="ok", impostor=False)


def main(data: Path, directory: Path) -> None:
    """Compare them on the reference `data`, with snsieve's held-out results from `directory`."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    curves = read_curves(data, SAMPLE)
    curves = curves.select_objects(curves.objects["label"].isin(LABELS).to_numpy())
    results = pd.read_parquet(directory / "results.parquet")
    results = pd.concat(
        [
            results[results["sample"] == str(SAMPLE)],
            classify_with_parsnip(curves).assign(model="ParSNIP"),
        ],
        ignore_index=True,
    )
    print(results.groupby("model").apply(compute_scores).round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
