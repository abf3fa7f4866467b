"""Real objects, most from the training set. benchmarks/ has the cross-validated figures."""

import numpy as np
import pytest

import snsieve
from real_samples import Sample, classify_sample, compute_scores, read_sample, select_objects
from snsieve import PAPER, POPULATION
from training_set import read_objects


def score_sample(data, priors, *fields, **options):
    results = classify_sample(data, Sample(*fields, **options), priors)
    assert (results["status"] == "ok").all()
    return compute_scores(results).to_dict() | {"impostors": results["impostor"].mean()}


@pytest.mark.parametrize(("sigma", "target"), [(0.01, 0.955), (0.1, 0.91)])
def test_paper_model_recognises_snls_ia(data_directory, sigma, target):
    runs = [score_sample(data_directory, PAPER, "snls_single_epoch", sigma, n) for n in range(3)]
    assert np.mean([run["ia_called_ia"] for run in runs]) >= target


def test_population_model_halves_the_error_on_pan_starrs_visits(data_directory):
    scores = score_sample(data_directory, POPULATION, "ps1_single_epoch", 0.01)
    assert scores["balanced_error"] <= 0.14
    assert scores["auc"] >= 0.94
    assert scores["calibration_error"] <= 0.07
    assert scores["impostors"] < 0.05


def test_population_model_classifies_pan_starrs_light_curves(data_directory):
    scores = score_sample(data_directory, POPULATION, "ps1_mds")
    assert scores["balanced_error"] <= 0.06
    assert scores["auc"] >= 0.98
    assert scores["lost"] <= 0.03


def test_population_model_rejects_the_agn_of_sdss(data_directory):
    objects = read_objects(data_directory, "sdss2").query("type == 'AGN'")
    results = classify_sample(
        data_directory, Sample("sdss2"), POPULATION, set(objects["name"]).__contains__
    )
    assert len(results) == 29
    assert compute_scores(results)["agn_rejected"] >= 0.9


def test_neural_classifies_another_groups_simulation(data_directory):
    """No SNPhotCC light curve was in the training, though most of its templates were."""
    sample = Sample("snphotcc", max_count=1000)
    objects = select_objects(data_directory, sample)
    photometry = read_sample(data_directory, sample, objects)
    results = snsieve.classify_catalogue(photometry, classifier="neural")
    scores = compute_scores(
        results.assign(label=results["id"].map(objects.set_index("id")["type"]))
    )
    assert scores["auc"] >= 0.98
    assert scores["lost"] <= 0.03
