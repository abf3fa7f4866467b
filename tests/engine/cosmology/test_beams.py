"""The BEAMS likelihood and its maximum."""

import numpy as np
import pytest
from scipy import optimize, stats

import snsieve
from snsieve import Bbc
from snsieve.cosmology.bbc import fit_bbc
from snsieve.fit.fitres import X0_COLUMNS
from snsieve.workflows.corrections import SIMULATION_BBC, load_default_contaminants
from support.cosmology import PLANCK_UNIVERSE, load_classified_fits


@pytest.fixture
def table():
    return load_classified_fits()


def test_likelihood_maximum_matches_scipy(table):
    """α, β, γ and σ_int are fixed, so that SciPy fits only the offset and S."""
    bbc = SIMULATION_BBC.replace(n_bins=1, fixed=("alpha", "beta", "gamma", "sigma_int"))
    fit = snsieve.fit_bbc(table, bbc, None, "h12")
    events = fit.drop_dims("bin").to_dataframe().query("fate == 0")
    r, error, p = (events[name].to_numpy() for name in ["residual", "mu_err", "p_ia"])

    def compute_densities(offset, ln_scale):
        ia = p / (p + np.exp(ln_scale) * (1 - p))
        other = stats.norm.pdf(r - offset, events["contaminant_mean"], events["contaminant_width"])
        return ia * stats.norm.pdf(r, offset, error), (1 - ia) * other

    best = optimize.minimize(
        lambda x: -np.log(sum(compute_densities(*x))).sum(), [0.05, 0.5], method="Nelder-Mead"
    ).x
    assert [best[0], np.exp(best[1])] == pytest.approx(
        [0, fit["scale_non_ia"].item()], abs=2e-3, rel=0.01
    )
    assert compute_densities(*best)[0] / sum(compute_densities(*best)) == pytest.approx(
        events["p_beams"].to_numpy(), abs=0.01
    )


def test_measure_is_invariant_to_row_order_and_flux_scale(table):
    expected = snsieve.measure(
        table, SIMULATION_BBC, snsieve.prepared_bias(), "h12", PLANCK_UNIVERSE
    )
    transformed = table.sample(frac=1, random_state=0)
    transformed[["x0", "x0_err", "cov_x0_x1", "cov_x0_c"]] *= 1.7
    transformed = snsieve.measure(
        transformed, SIMULATION_BBC, snsieve.prepared_bias(), "h12", PLANCK_UNIVERSE
    )
    for name in ["w", "alpha", "beta", "sigma_int"]:
        assert transformed[name] == pytest.approx(expected[name].item(), abs=1e-3)


def test_offsets_ignore_identified_contaminants_unless_they_pull(table):
    is_ia = table["type"] == "Ia"
    gain = np.where(is_ia, 1, 2)  # they are far brighter than their model says
    brightened = table.assign(
        p_ia=1.0 * is_ia, **{name: table[name] * gain for name in X0_COLUMNS if name in table}
    )

    def fit_offsets(fits, pull):
        bbc = Bbc(fixed=("alpha", "beta", "gamma", "sigma_int"), contaminants_pull=pull)
        return fit_bbc(fits, bbc, None, load_default_contaminants())["bin_offset"]

    pure = fit_offsets(brightened[is_ia], False)
    assert (fit_offsets(brightened, False) - pure).std() < 1e-4
    assert (fit_offsets(brightened, True) - pure).std() > 1e-3
