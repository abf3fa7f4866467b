"""The typed samples on which accuracy is measured, and their scores."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import snsieve
from snsieve.core.statistics import compute_binary_scores
from snsieve.populations.registry import AGN, STAR, UNKNOWN
from training_set import LABELS, find_survey, read_objects, read_points, read_survey

VISIT_SNR = 3.0  # in each band
VISITS_PER_OBJECT = 3
EARLY_DETECTION_SNR = 5.0
SCORE_NAMES = ["n", "ia_called_ia", "others_called_ia", "balanced_error", "auc"]
SCORE_NAMES += ["calibration_error", "macro_f1", "five_class_f1", "lost", "agn_rejected"]
SIX_CLASSES = ["Ia", "II", "IIn", "Ibc", "SLSN", "TDE"]
# The types that count as one of `SIX_CLASSES`, in both the labels and the results.
MERGED_TYPES = {"91bg": "Ia", "Iax": "Ia", "II-P": "II", "II-L": "II", "Ibn": "Ibc"}


class Sample(NamedTuple):
    """One survey, as it is given to the classifier.

    Attributes
    ----------
    survey : str
        A directory of the reference data.
    redshift : float or {"host", "none"}
        The error of the prior, the survey's photo-z of the host, or no redshift. As in section 3.1
        of Poznanski et al. (2007), an error above 0.01 also scatters the prior's centre.
    seed : int
    visit_bands : tuple of str
        If given, light curves are cut into single visits that are detected in these bands.
    max_count : int, optional
        Only this many objects are used, drawn at random.
    detection_count : int, optional
        Each light curve ends at this detection. Earlier non-detections are kept.
    """

    survey: str
    redshift: float | str = 0.0
    seed: int = 0
    visit_bands: tuple[str, ...] = ()
    max_count: int | None = None
    detection_count: int | None = None

    def __str__(self) -> str:
        part = f" to detection {self.detection_count}" if self.detection_count else ""
        return f"{self.survey}{' visits' if self.visit_bands else part}, z: {self.redshift}"


def select_objects(data: Path, sample: Sample) -> pd.DataFrame:
    """Return the objects of `sample` under `data`, with its redshift prior as `z` and `zerr`."""
    objects = read_objects(data, sample.survey)
    if "in_random_sample" in objects:
        objects = objects[objects["in_random_sample"] == 1]
    if sample.max_count:
        objects = objects.sample(sample.max_count, random_state=0)
    if sample.redshift == "none":
        return objects.assign(z=np.nan, zerr=np.nan)
    if sample.redshift == "host":
        objects = objects[(objects["host_photoz"] > 0) & (objects["host_photoz_err"] > 0)]
        return objects.assign(z=objects["host_photoz"], zerr=objects["host_photoz_err"])
    objects, sigma = objects[objects["z"] > 0], float(sample.redshift)
    if sigma <= 0.01:
        return objects.assign(zerr=sigma)
    z = objects["z"] + np.random.default_rng(sample.seed).normal(0, sigma, len(objects))
    return objects.assign(z=z.clip(lower=0.002), zerr=sigma)


def read_sample(data: Path, sample: Sample, objects: pd.DataFrame) -> snsieve.Photometry:
    """Read the photometry of `objects` of `sample`. A visit's id is "OBJECT@DATE"."""
    columns = objects[["id", "z", "zerr", "mwebv"]]
    if not (sample.visit_bands or sample.detection_count):
        return read_survey(data, sample.survey, columns)
    points = read_points(data, sample.survey)
    filters = next(find_survey(data, sample.survey).glob("filters.csv.gz"), None)
    if sample.detection_count:
        points = points[points["id"].isin(objects["id"])].sort_values(["id", "mjd"])
        is_detected = points["flux"] > EARLY_DETECTION_SNR * points["fluxerr"]
        earlier_count = is_detected.groupby(points["id"]).cumsum() - is_detected
        points = points[earlier_count < sample.detection_count]
        return snsieve.read_photometry(points, objects=columns, filters=filters)
    points = points[points["band"].isin(sample.visit_bands) & points["id"].isin(objects["id"])]
    points = points[points["flux"] > VISIT_SNR * points["fluxerr"]]
    points["visit"] = points["id"] + "@" + np.floor(points["mjd"] + 0.3).astype(int).astype(str)
    is_complete = points.groupby("visit")["band"].transform("nunique") == len(sample.visit_bands)
    visits = points.loc[is_complete, ["id", "visit"]].drop_duplicates()
    visits = visits.sample(frac=1, random_state=0).groupby("id").head(VISITS_PER_OBJECT)
    points, columns = (
        table.drop(columns="id").rename(columns={"visit": "id"})
        for table in (points.merge(visits), columns.merge(visits))
    )
    return snsieve.read_photometry(points, objects=columns, filters=filters)


def classify_sample(
    data: Path,
    sample: Sample,
    priors: snsieve.Priors,
    is_included: Callable[[str], bool] = lambda _: True,
) -> pd.DataFrame:
    """Classify the objects of `sample` whose name `is_included` accepts, and add their `label`."""
    objects = select_objects(data, sample)
    objects = objects[objects["name"].map(is_included)]
    results = snsieve.classify_catalogue(read_sample(data, sample, objects), priors)
    labels = results["id"].str.split("@").str[0].map(objects.set_index("id")["type"])
    return results.assign(label=labels, sample=str(sample), seed=sample.seed)


def compute_macro_f1(results: pd.DataFrame, classes: list[str] = SIX_CLASSES) -> float:
    """Compute the mean F1 score over the objects of `classes`; NaN unless `results` has each."""
    truth = results["label"].map(LABELS).astype(object).str[0].replace(MERGED_TYPES)
    truth = truth.where(truth.isin(classes))
    called = results["type"].replace(MERGED_TYPES)[truth.notna()]
    if not set(classes) <= set(truth):
        return np.nan
    counts = [(truth.dropna() == name, called == name) for name in classes]
    return float(np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in counts]))


def compute_scores(results: pd.DataFrame) -> pd.Series:
    """Score the rows of `results` whose status is "ok".

    Returns
    -------
    Series
        Those of `compute_binary_scores`, for normal Ia against ordinary core collapse, and their
        number `n`. For the same supernovae, `lost` is the fraction whose type is unknown, star or
        AGN. `agn_rejected` is the fraction of the AGN that are impostors.
    """
    results = results[results["status"] == "ok"]
    types = results["label"].map(LABELS).astype(object).str[0]
    is_counted = types.isin(["Ia", "II-P", "IIn", "Ibc"])
    is_impostor = results["impostor"].astype(float)
    is_rejected = results["type"].isin([UNKNOWN, STAR, AGN])
    p_ia, is_ia = results["p_ia"][is_counted].to_numpy(), (types[is_counted] == "Ia").to_numpy()
    scores = {"n": is_counted.sum()} | compute_binary_scores(p_ia, is_ia)
    scores |= {"macro_f1": compute_macro_f1(results), "lost": is_rejected[is_counted].mean()}
    scores["five_class_f1"] = compute_macro_f1(results, SIX_CLASSES[:-1])
    return pd.Series(
        scores | {"agn_rejected": is_impostor[results["label"] == AGN].mean()}, SCORE_NAMES
    )
