"""Contamination and efficiency of the built-in networks, in per cent.

Where a network misses its target, a strict expected failure states the target and a regression
test holds the measured value.
"""

from functools import cache

import pytest

import snsieve
from networks import apply_salt_cuts, compute_scores, load_real_sample
from snsieve.classify.neural.network import BUILT_IN_NETWORKS
from support.networks import simulate_baseline_after_cuts


@cache
def score_baseline(name):
    return compute_scores(snsieve.load_network(name), simulate_baseline_after_cuts())


@pytest.fixture(scope="module")
def snphotcc_scores(data_directory):
    return compute_scores(
        snsieve.load_network(), apply_salt_cuts(load_real_sample(data_directory, "snphotcc"))
    )


@pytest.fixture(scope="module")
def des3yr_scores(data_directory):
    return compute_scores(
        snsieve.load_network(), apply_salt_cuts(load_real_sample(data_directory, "des3yr_ia"))
    )


@pytest.mark.parametrize("name", BUILT_IN_NETWORKS)
def test_baseline_contamination_meets_target(name):
    assert score_baseline(name)["contamination"] < (1 if name == "base" else 4)


def mark_missed(measured):
    return pytest.mark.xfail(strict=True, raises=AssertionError, reason=f"it is {measured}%")


@pytest.mark.parametrize(
    "name",
    [
        *("base", "des-cc", "global"),
        pytest.param("j17", marks=mark_missed(98.35)),
        pytest.param("random-host", marks=mark_missed(98.28)),
    ],
)
def test_baseline_efficiency_meets_target(name):
    assert score_baseline(name)["efficiency"] > (99 if name == "base" else 98.5)


@mark_missed(97.65)
def test_des3yr_efficiency_meets_target(des3yr_scores):
    assert des3yr_scores["efficiency"] >= 98


@mark_missed(6.89)
@pytest.mark.parametrize("target", [6.7, 3.5, 2])
def test_snphotcc_contamination_meets_target(snphotcc_scores, target):
    assert snphotcc_scores["contamination"] <= target


@mark_missed(95.75)
@pytest.mark.parametrize("target", [95.8, 97])
def test_snphotcc_efficiency_meets_target(snphotcc_scores, target):
    assert snphotcc_scores["efficiency"] >= target


def test_scores_match_those_in_the_networks_file(snphotcc_scores, des3yr_scores):
    recorded = snsieve.load_network().about["per_cent_after_cuts"]
    for name in ["contamination", "efficiency"]:
        assert snphotcc_scores[name] == pytest.approx(recorded["snphotcc"][name], abs=0.15)
        assert des3yr_scores[name] == pytest.approx(recorded["des3yr_ia"][name], abs=0.15)
