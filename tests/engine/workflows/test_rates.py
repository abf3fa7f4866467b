"""Counts of the types in bins of redshift, and volumetric rates."""

import numpy as np
import pandas as pd
import pytest

import snsieve
from snsieve.workflows import rates
from support.team import simulate_night


def draw_likelihoods(rng, ia_count, other_count):
    """Return those of two types whose one measured value differs by 1.5σ, in one bin."""
    values = rng.normal(np.repeat([1.5, 0], [ia_count, other_count]))
    return np.exp(-0.5 * (values[:, None] - [1.5, 0]) ** 2)[..., None]


def test_sample_counts_matches_a_plain_integration():
    likelihood = draw_likelihoods(np.random.default_rng(0), 40, 160)
    fraction = np.linspace(0, 1, 2001)[1:-1, None]
    ia, total = (
        fraction * likelihood[:, 0, 0],
        np.hstack([fraction, 1 - fraction]) @ likelihood[..., 0].T,
    )
    ln_prior = (rates.CONCENTRATION - 1) * np.log(fraction * (1 - fraction))[:, 0]
    posterior = np.exp(np.log(total / total.mean(axis=0)).sum(axis=1) + ln_prior)
    expected = np.average((ia / total).sum(axis=1), weights=posterior)
    assert rates.sample_counts(likelihood)[:, 0, 0].mean() == pytest.approx(expected, abs=1.5)
    assert (likelihood[:, 0] / likelihood.sum(axis=1)).sum() > expected + 25  # the naive count


@pytest.mark.parametrize("classifier", ["templates", "combined"])
def test_counts_do_not_depend_on_the_assumed_fractions(classifier):
    photometry = snsieve.read_photometry(
        pd.concat([simulate_night(0), simulate_night(0)[:1].assign(id="bad", z=9.0)])
    )
    first, second = (
        snsieve.count_types(
            photometry,
            [0, 0.2, 1],
            snsieve.POPULATION.replace(ia_fraction=share),
            classifier=classifier,
        )
        for share in (0.01, 0.99)
    )
    pd.testing.assert_frame_equal(first, second)
    assert first.attrs["excluded_count"] == 1
    assert first.query("type != 'CC'")["count"].sum() == pytest.approx(2)


def test_photometric_redshift_divides_an_object_between_bins(run_command):
    table = simulate_night(60).query("id == 'SN'")
    table.assign(zerr=0.002).to_csv("points.csv", index=False)
    assert not run_command("rates points.csv --bins 0,0.3,1 -o counts.csv")
    counts = pd.read_csv("counts.csv")
    assert list(counts)[:6] == ["z_low", "z_high", "type", "count", "count_low", "count_high"]
    assert counts.query("type == 'Ia'")["count"].tolist() == pytest.approx([0.5, 0.5], abs=0.2)
    assert counts.query("type == 'CC'")["count"].sum() < 0.05
    assert "increasing redshifts" in run_command("rates points.csv --bins 1,0 -o counts.csv")


def test_true_counts_give_back_the_input_rates(monkeypatch):
    monkeypatch.setattr(rates, "CONTROL_LIGHT_CURVES", 8000)
    events = snsieve.simulate_light_curves("baseline", ["des"], seed=5).objects.query(
        "0.1 < z < 0.7"
    )
    found = [(events["type"] == "Ia").sum(), events["type"].isin(rates.CORE_COLLAPSE).sum()]
    counts = pd.DataFrame({"z_low": 0.1, "z_high": 0.7, "type": ["Ia", "CC"], "count": found})
    table = snsieve.compute_volumetric_rates(
        counts.assign(count_low=found, count_high=found), "des"
    )
    np.testing.assert_allclose(table["rate"], table["published_rate"], rtol=0.1)
    assert table["rate"][0] == pytest.approx(2.27e-5 * (1 + table["z_mean"][0]) ** 1.7, rel=0.1)
