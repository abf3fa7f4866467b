"""Saving, loading and validation of network files."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import snsieve
import snsieve_assets
from snsieve.classify.neural.network import BUILT_IN_NETWORKS, DES_CADENCE_DAYS
from snsieve.training.config import load_recipe
from support.networks import SAMPLES

FORMAT_1 = SAMPLES / "54f63f3/network.npz"
FORMAT_2 = SAMPLES / "network-format-2.npz"  # FORMAT_1's weights, with no limits and a cadence


def read_archive(path):
    """Return the arrays in `path` by name, with the parsed JSON header under "network"."""
    with np.load(path) as archive:
        return {**archive, "network": json.loads(str(archive["network"]))}


def load_archive(archive, directory):
    np.savez(directory / "edited.npz", **archive | {"network": json.dumps(archive["network"])})
    return snsieve.load_network(directory / "edited.npz")


def classify_example(network):
    return snsieve.classify_with_network(snsieve.read_example("03D1au"), network)["p_ia"].item()


def test_format_1_sample_loads_unchanged():
    expected = json.loads(FORMAT_1.with_name("expected.json").read_bytes())["network.npz"]
    network = snsieve.load_network(FORMAT_1)
    assert classify_example(network) == pytest.approx(expected.pop("p_ia")["03D1au"], abs=1e-6)
    assert expected.pop("weights") == {
        name: {"shape": list(array.shape), "sum": pytest.approx(array.sum(dtype=float))}
        for name, array in network.weights.items()
    }
    for key, value in expected.items():
        np.testing.assert_equal(getattr(network, key), value, key)
    assert network.cadence == 0


def test_format_2_sample_loads_unchanged():
    network = snsieve.load_network(FORMAT_2)
    assert (network.name, network.norm, network.cadence) == ("tiny", "cosmo", 4.5)
    assert network.bands == ("megacam6::g", "megacam6::r", "megacam6::i", "megacam6::z")
    assert (network.redshifts, network.phases) == ((0.1, 1.1), (-np.inf, np.inf))
    assert network.max_zerr == network.max_mwebv == np.inf
    assert classify_example(network) == pytest.approx(0.76376044, abs=1e-6)


def test_save_reproduces_format_2_sample(tmp_path):
    snsieve.load_network(FORMAT_2).save(tmp_path / "copy.npz")
    np.testing.assert_equal(read_archive(tmp_path / "copy.npz"), read_archive(FORMAT_2))


def test_save_preserves_cadence(tmp_path):
    replace(snsieve.load_network(), cadence=2.5).save(tmp_path / "network.npz")
    assert snsieve.load_network(tmp_path / "network.npz").cadence == 2.5


@pytest.mark.parametrize("name", BUILT_IN_NETWORKS)
def test_built_in_file_passes_validation(name):
    """Loading by name skips the validation that loading by path does."""
    validated = snsieve.load_network(snsieve_assets.NETWORKS / f"{name}.npz")
    for key, value in vars(validated).items():
        np.testing.assert_equal(getattr(snsieve.load_network(name), key), value, key)
    assert validated.cadence == DES_CADENCE_DAYS


@pytest.mark.parametrize("name", BUILT_IN_NETWORKS)
def test_built_in_file_records_recipe_and_accuracy(name):
    about = snsieve.load_network(name).about
    assert about["recipe"]["epochs"] == load_recipe(name).epochs
    assert "published baseline" in about["per_cent_after_cuts"]


@pytest.mark.slow
def test_load_built_in_network_does_not_import_pydantic():
    script = "import sys, snsieve; snsieve.load_network(); assert 'pydantic' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("max_z_err", 0.1, "unknown key 'max_z_err'"),
        ("norm", "local", "norm must be 'cosmo' or 'global', got 'local'"),
        ("redshifts", [0.1, "1"], r"redshifts\[1\] must be .*, got '1'"),
        ("format", 3, "format must be 1 or 2, got 3"),
    ],
)
def test_load_network_reports_invalid_key(tmp_path, key, value, message):
    archive = read_archive(FORMAT_2)
    archive["network"][key] = value
    with pytest.raises(snsieve.InputError, match=f"edited.npz: {message}"):
        load_archive(archive, tmp_path)


@pytest.mark.parametrize("key", ["format", "bands", "about", "max_zerr", "cadence"])
def test_load_network_reports_missing_key(tmp_path, key):
    archive = read_archive(FORMAT_2)
    del archive["network"][key]
    with pytest.raises(snsieve.InputError, match=f"edited.npz: {key} "):
        load_archive(archive, tmp_path)


def test_load_network_reports_unknown_array(tmp_path):
    with pytest.raises(snsieve.InputError, match="unknown array 'gain'"):
        load_archive(read_archive(FORMAT_2) | {"gain": np.ones(2)}, tmp_path)


@pytest.mark.parametrize("name", ["output_layer.bias", "rnn_layer.weight_hh_l1_reverse"])
def test_load_network_reports_missing_array(tmp_path, name):
    archive = read_archive(FORMAT_2)
    del archive[name]
    with pytest.raises(snsieve.InputError, match=f"missing array '{name}'"):
        load_archive(archive, tmp_path)


def test_load_network_refuses_corrupt_file(write_file):
    content = FORMAT_2.read_bytes()
    with pytest.raises(snsieve.InputError, match="not a network"):
        snsieve.load_network(write_file(content[:100] + bytes(20) + content[120:], "corrupt.npz"))
