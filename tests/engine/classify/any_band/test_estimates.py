import numpy as np
from scipy.stats import logistic

from snsieve.classify.any_band.estimates import LogisticMixture


def test_compute_quantiles_inverts_scipys_distribution():
    rng, levels = np.random.default_rng(0), (0.16, 0.5, 0.84)
    weights = rng.dirichlet(np.full(13, 0.2), 200)
    location, ln_scale = rng.normal(0, [[[2]], [[0.7]]], (2, 200, 13)).astype(np.float32)
    quantiles = LogisticMixture(3 * weights, location, ln_scale).compute_quantiles(levels)
    cumulative = (weights * logistic.cdf(quantiles[..., None], location, np.exp(ln_scale))).sum(-1)
    np.testing.assert_allclose(cumulative.T, np.tile(levels, (200, 1)), atol=0.002)
