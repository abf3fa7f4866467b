"""The Gaussian-process scatter about a template."""

import numpy as np
import pytest

import snsieve
from snsieve.populations.variability import compute_covariance, draw_deviations


def test_draw_deviations_matches_compute_covariance():
    spread, z = snsieve.POPULATION["Ibc"].scatter_model, np.full(40_000, 0.4)
    waves, ages = np.array([4800.0, 6400, 9000]), np.array([0.0, 12])
    drawn = draw_deviations(spread, waves, z, ages, np.random.default_rng(0)).reshape(z.size, -1)
    expected = compute_covariance(
        tuple(spread), np.tile(waves, 2), 1.4 * ages.repeat(3)[None], z[:1]
    )[0]
    assert np.cov(drawn.T) == pytest.approx(expected, rel=0.05, abs=0.003)
