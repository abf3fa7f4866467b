"""The simulator and the training loop of the any-band network."""

import numpy as np
import pytest

from snsieve import POPULATION
from snsieve.classify.any_band.features import MAX_POINTS, PointSets, compute_features, find_anchors
from snsieve.classify.any_band.layers import apply_layers
from snsieve.classify.any_band.network import load_any_band_network
from snsieve.classify.any_band.points import compute_top_hat
from snsieve.data.bandpass import get_bandpass
from snsieve.training.any_band.spectra import build_instrument_table, build_source_table
from snsieve.training.any_band.tables import RealTable
from support.any_band import DAYS, DES_BANDS, simulate_points
from support.networks import import_torch

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def torch():
    torch = import_torch()
    torch.set_num_threads(1)
    return torch


@pytest.fixture(scope="module")
def sources():
    return build_source_table(POPULATION, {}, is_fitted=False)


def draw_sets(size):
    rng, shape = np.random.default_rng(0), (size, MAX_POINTS)
    time, ln_wave = np.sort(rng.uniform(0, 60, shape)), rng.choice([8.5, 8.8], shape)
    points = time, ln_wave, np.full(shape, 0.2), rng.normal(100, 30, shape), np.full(shape, 5.0)
    z = rng.choice([0, 0.3], size).astype(np.float32)
    return PointSets(
        *np.float32(points), rng.random(shape) < 0.8, z, z / 10, rng.random(size) < 0.3
    )


def test_numpy_and_pytorch_give_the_same_outputs(torch):
    sets, weights = draw_sets(16), load_any_band_network().weights
    expected = apply_layers(weights, compute_features(sets, find_anchors(sets, np), np), np)
    sets = PointSets(*map(torch.tensor, sets))
    weights = {name: torch.tensor(values) for name, values in weights.items()}
    outputs = apply_layers(weights, compute_features(sets, find_anchors(sets, torch), torch), torch)
    for values, expected_values in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(values, expected_values, atol=2e-3)


def test_simulated_fluxes_match_sncosmo(torch):
    from snsieve.training.any_band.sources import SourceLibrary, Transients

    priors = POPULATION.with_type("Ia", templates=("hsiao",))
    library = SourceLibrary(build_source_table(priors, {}))
    transients = Transients(library, torch.tensor([0]), torch.tensor([21.0]))
    transients.rows[:], transients.z[:], transients.stretch[:] = 0, 0.3, 1
    transients.av[:], transients.gain[:] = 0, 0
    transients.amplitude[:] = 10 ** (0.4 * (27.5 + 19.3 - library.compute_moduli(transients.z)))
    bands = np.repeat([compute_top_hat(get_bandpass(name)) for name in DES_BANDS], DAYS.size, 0)
    points = torch.tensor(np.array([np.tile(DAYS, 4), *bands.T]), dtype=torch.float32)[:, None]
    expected = simulate_points()
    flux = transients.compute_fluxes(*points)[0].numpy()
    assert np.std((flux - expected["flux"]) / expected["fluxerr"]) < 1.15


def test_domain_of_one_class_adds_no_loss_for_that_class(torch, sources):
    from snsieve.training.any_band.examples import RealSampler
    from snsieve.training.any_band.sources import SourceLibrary

    label, domain = np.array([0, 0, 0, 6]), np.array([0, 0, 1, 1])
    table = RealTable(draw_sets(4), label[:, None] == np.arange(14), domain, np.ones(4))
    p_ia = RealSampler(table, SourceLibrary(sources)).ln_prior.softmax(1)[:, 0]
    assert p_ia.tolist() == pytest.approx([1, 1, 0.5, 0.5], abs=0.02)


def test_training_lowers_the_loss(torch, sources, monkeypatch):
    from snsieve.training.any_band import trainer

    monkeypatch.setattr(trainer, "CHUNK_SIZE", 1280)
    real = RealTable(draw_sets(8), np.eye(8, 14, dtype=bool), np.zeros(8, int), np.ones(8))
    weights, losses = trainer.initialise_weights(14), []
    schedule, instruments = trainer.Schedule(20, 96, 32, 3e-3), build_instrument_table()
    trainer.train_weights(
        weights, schedule, sources, instruments, real, lambda *v: losses.append(v[1])
    )
    assert np.mean(losses[-5:]) < np.mean(losses[:5]) - 0.1
