"""BAO and the compressed CMB, against CAMB and the published fits."""

import tomllib

import numpy as np
import pytest

import snsieve
import snsieve_assets
from snsieve.cosmology.dark_energy import draw_posterior_samples, trace_contours
from snsieve.cosmology.probes import Probes

EVOLVING = snsieve.Universe("w0wa", bao="desi-dr2", cmb="planck")
Z = np.linspace(0.02, 1.2, 20)
UNINFORMATIVE = snsieve.Diagram(Z, 5 * np.log10(Z), np.full(Z.size, 1e8))


# From CAMB 2.1: 100 θ*, D_M / r_d and D_H / r_d at z = 2.33, and D_M / r_d at z = 0.51.
@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ((0.31, -1, 0), (1.0428649, 39.0225951, 8.6065955, 13.4085008)),
        ((0.35, -0.45, -1.7), (1.0404798, 39.0631822, 8.7400851, 13.3398976)),
        ((0.26, -1.3, 0.6), (1.0478584, 38.6352385, 8.5891659, 12.9916504)),
    ],
)
def test_observables_match_camb(parameters, expected):
    values = np.exp(Probes("desi-dr2", "planck").predict_ln_observables(*np.c_[list(parameters)]))
    assert values[[13, 12, 11, 1]] * [100, 1, 1, 1] == pytest.approx(expected, rel=3e-5)


def test_bao_table_matches_release(data_directory):
    stem = data_directory / "cosmology/desi_dr2/desi_gaussian_bao_ALL_GCcomb"
    rows = tomllib.loads((snsieve_assets.PROBES / "desi-dr2.toml").read_text("utf-8"))["rows"]
    _, _, means, errors, correlations = map(np.array, zip(*rows, strict=True))
    covariance = np.loadtxt(f"{stem}_cov.txt")
    assert means == pytest.approx(np.loadtxt(f"{stem}_mean.txt", usecols=1), abs=1e-5)
    assert errors**2 == pytest.approx(covariance.diagonal(), rel=1e-3)
    off_diagonal = correlations[:-1] * errors[:-1] * errors[1:]
    assert off_diagonal == pytest.approx(covariance.diagonal(1), rel=1e-3)


def test_bao_alone_gives_published_omega_m():
    result = snsieve.fit_cosmology(UNINFORMATIVE, snsieve.Universe("lcdm", bao="desi-dr2"))
    assert result["omega_m"] == pytest.approx(0.2975, abs=0.001)
    assert result["omega_m_err"] == pytest.approx(0.0086, abs=0.0002)


@pytest.mark.parametrize(
    ("name", "w0", "wa"),
    [
        ("pantheon-plus", (-0.838, 0.055), (-0.62, 0.21)),
        ("des-sn5yr", (-0.803, 0.054), (-0.72, 0.21)),
        ("union3", (-0.667, 0.088), (-1.09, 0.29)),
    ],
)
def test_evolving_dark_energy_matches_published(name, w0, wa):
    result = snsieve.measure_published(snsieve.read_diagram(name), EVOLVING)
    for key, (mean, error) in {"w": w0, "wa": wa}.items():
        assert result[key] == pytest.approx(mean, abs=0.6 * error)
        assert result[f"{key}_err"] == pytest.approx(error, rel=0.15)
    assert result.attrs["warnings"] == ""


@pytest.mark.parametrize("seed", range(3))
def test_centred_probes_recover_their_cosmology(seed):
    rng = np.random.default_rng(seed)
    cosmology = snsieve.Cosmology(omega_m=rng.uniform(0.25, 0.35), w=rng.uniform(-1.2, -0.8))
    # With errors of 0.01 mag the posterior is nearly Gaussian, so that its mean is near its peak.
    diagram = snsieve.Diagram(Z, cosmology.compute_distance_modulus(Z), np.full(Z.size, 1e-4))
    universe = snsieve.Universe("w0wa", bao="desi-dr2", cmb="planck", centre=cosmology)
    result = snsieve.fit_cosmology(diagram, universe)
    for name, expected in {"omega_m": cosmology.omega_m, "w": cosmology.w, "wa": 0}.items():
        assert result[name] == pytest.approx(expected, abs=0.15 * result[f"{name}_err"].item())
    inner, outer = trace_contours(result)
    assert outer[:, 1].min() < inner[:, 1].min() < 0 < inner[:, 1].max()
    samples = draw_posterior_samples(result, 20_000)
    assert samples["wa"].std() == pytest.approx(result["wa_err"].item(), rel=0.04)


def test_preference_is_gaussian_equivalent_of_delta_chi2():
    from scipy import stats

    result = snsieve.fit_cosmology(UNINFORMATIVE, EVOLVING)
    expected = stats.norm.isf(stats.chi2.sf(result["delta_chi2"].item(), 2) / 2)
    assert result["preference"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "expected_pattern"),
    [
        ({"bao": "boss"}, "bao must be desi-dr2"),
        ({"cmb": "planck", "cmb_shift": (1.7, 0.1)}, "twice"),
    ],
)
def test_universe_rejects_invalid_probes(options, expected_pattern):
    with pytest.raises(snsieve.InputError, match=expected_pattern):
        snsieve.Universe(**options)
