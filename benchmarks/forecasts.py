"""The errors of the network's redshifts, peak dates and forecasts, on held-out real supernovae.

    PYTHONPATH=assets/build python benchmarks/forecasts.py DATA DIRECTORY

DIRECTORY is that of neural_accuracy.py.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import snsieve
from neural_accuracy import SavedSteps, read_curves
from real_samples import Sample
from snsieve.classify.any_band.forecasts import tabulate_last_detections
from snsieve.classify.any_band_classifier import NeuralClassifier
from snsieve.data.light_curves import LightCurveBatch
from snsieve.workflows.follow_up import predict_night
from training_set import FOLDS

MIN_SNR = 5.0
HORIZONS_DAYS = [(1, 7), (7, 30)]


def classify_held_out(steps: SavedSteps, curves: LightCurveBatch) -> pd.DataFrame:
    """Classify each of `curves` with the network of `steps` that was trained without it."""
    tables = []
    for fold in range(FOLDS):
        rows = np.flatnonzero(curves.objects["fold"] == fold)
        classifier = NeuralClassifier(steps.get_network_path(fold))
        tables.append(
            classifier.predict(curves.select_objects(rows), snsieve.POPULATION).set_axis(rows)
        )
    table = pd.concat(tables).sort_index().join(tabulate_last_detections(curves))
    return table[table["status"] == "ok"].assign(id=curves.objects["id"])


def print_errors(label: str, table: pd.DataFrame, names: list[str], truth: pd.Series) -> None:
    """Print how far the columns `names` of `table`, a median and its interval, are from `truth`."""
    median, low, high = (table[name].dropna() for name in names)
    truth = truth[median.index].dropna()
    error, is_covered = (
        (median - truth).abs().median(),
        truth.between(low[truth.index], high[truth.index]),
    )
    print(
        f"{label}: median error {error:.3g}; "
        f"{is_covered.mean():.0%} of {len(truth)} in the 68% interval"
    )


def main(data: Path, directory: Path) -> None:
    """Print the errors on the reference `data`, with the networks in `directory`."""
    steps = SavedSteps(data, directory)
    for survey in ["ztf_bts", "sdss2", "ps1_mds"]:
        curves = read_curves(data, Sample(survey))
        table = classify_held_out(steps, replace(curves, objects=curves.objects.assign(z=np.nan)))
        print_errors(f"{survey}, z", table, ["z_post", "z_low", "z_high"], curves.objects["z"])

    whole, early = (
        read_curves(data, Sample("ztf_bts", detection_count=count)) for count in (None, 5)
    )
    whole.objects["fit_t0"] = snsieve.fit_sample(whole).query("passes_cuts")["t0"]
    peak_mjd = whole.objects.query("label == 'Ia'").set_index("id")["fit_t0"]
    for label, curves in {"whole": whole, "five detections": early}.items():
        table, names = (
            classify_held_out(steps, curves),
            ["peak_mjd", "peak_mjd_low", "peak_mjd_high"],
        )
        print_errors(
            f"ztf_bts Ia, {label}, peak against SALT's", table, names, table["id"].map(peak_mjd)
        )

    later = whole.points().astype({"id": "str", "band": "str"}).query(f"flux > {MIN_SNR} * fluxerr")
    later = table.merge(later, left_on=["id", "last_band"], right_on=["id", "band"])
    days, mag = later["mjd"] - later["phase_mjd"], 27.5 - 2.5 * np.log10(later["flux"])
    errors = predict_night(later.assign(phase_mjd=-days), 0)["night_mag"] - mag
    for low, high in HORIZONS_DAYS:
        is_used = days.between(low, high)
        medians = [values[is_used].abs().median() for values in (errors, later["last_mag"] - mag)]
        print(f"{low} to {high} days on: {medians[0]:.2f} mag; {medians[1]:.2f} for no change")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
