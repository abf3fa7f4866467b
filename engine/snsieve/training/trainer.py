"""The training loop, and the checkpoints from which it resumes."""

import contextlib
import io
import re
import time
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import nn

from snsieve.classify.neural.features import NIGHT_DAYS, compute_log_scaling
from snsieve.classify.neural.network import MIN_STEPS, Network
from snsieve.core.cache import ARCHIVE_ERRORS
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback
from snsieve.core.version import __version__
from snsieve.data.light_curves import LightCurveBatch
from snsieve.io.writers import write_file_atomically
from snsieve.training.augment import MAX_ZERR, augment_light_curves
from snsieve.training.config import Recipe

HIDDEN_SIZE = 32
DROPOUT = 0.05
BATCH_SIZE = 128
LEARNING_RATE = 1e-3
SHARD_SIZE = 50_000  # light curves between checkpoints
PHASE_RANGE_DAYS = (-30.0, 60.0)
# An Adam step changes a weight by about the learning rate, so large weights take many steps.
INPUT_STD = 5.0
OUTPUT_GAIN = 8.0
MIN_VARIANCE = 1e-4  # limits the amplification of a nearly constant input
MWEBV_MARGIN_MAG = 0.02  # changes a colour by about as much as the augmentation does


class Lstm(nn.Module):
    """The PyTorch model, for steps of `input_size` features. Its layers have SuperNNova's names."""

    def __init__(self, input_size: int) -> None:
        super().__init__()
        options = {"num_layers": 2, "bidirectional": True, "batch_first": True}
        self.rnn_layer = nn.LSTM(input_size, HIDDEN_SIZE, dropout=DROPOUT, **options)
        self.dropout, self.output_layer = nn.Dropout(DROPOUT), nn.Linear(2 * HIDDEN_SIZE, 2)
        self.output_layer.weight.data *= OUTPUT_GAIN

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Map `inputs`, shape (batch, step, feature), to logits of Ia and non-Ia, (batch, 2)."""
        return self.output_layer(self.dropout(self.rnn_layer(inputs)[0].mean(dim=1)))


class Whitening(NamedTuple):
    """An affine map that decorrelates the inputs during training.

    The bands' fluxes are strongly correlated, and colours are their small differences. Adam learns
    those much faster from uncorrelated inputs. The map is then folded into the first layer.

    Attributes
    ----------
    mean : ndarray of float32, shape (n_features,)
    matrix : ndarray of float32, shape (n_features, n_features)
    """

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def from_curves(cls, network: Network, curves: LightCurveBatch) -> Self:
        """Fit the map to the inputs that `network` computes from `curves`."""
        inputs = network.compute_inputs(curves).values
        columns = slice(2 * len(network.bands) + 2)  # fluxes, errors, the time step and z
        variances, axes = np.linalg.eigh(np.cov(inputs[:, columns].T))
        matrix = np.eye(inputs.shape[1], dtype=np.float32)
        matrix[columns, columns] = INPUT_STD * axes / np.sqrt(variances.clip(MIN_VARIANCE)) @ axes.T
        return cls(inputs.mean(axis=0, dtype=float).astype(np.float32), matrix)

    def transform_inputs(self, inputs: np.ndarray) -> np.ndarray:
        """Whiten `inputs`, of shape (n_steps, n_features). The result has the same shape."""
        return (inputs - self.mean) @ self.matrix

    def export_weights(self, model: Lstm) -> dict[str, np.ndarray]:
        """Return the weights of `model` by name, with the map folded into its first layer."""
        weights = {name: values.numpy() for name, values in model.state_dict().items()}
        for layer in ["l0", "l0_reverse"]:
            weight, bias = f"rnn_layer.weight_ih_{layer}", f"rnn_layer.bias_ih_{layer}"
            weights[weight] = weights[weight] @ self.matrix.T
            weights[bias] = weights[bias] - weights[weight] @ self.mean
        return weights


def _initialise_network(recipe: Recipe, sample: LightCurveBatch) -> Network:
    """Build a network with no weights: the limits of `recipe`, and the scaling of `sample`."""
    survey = recipe.build_survey()
    bands = tuple(band.name for band in survey.bands)
    limits = {"max_zerr": MAX_ZERR, "max_mwebv": survey.fields["mwebv"].max() + MWEBV_MARGIN_MAG}
    gaps = survey.visits.groupby(["field", "band"])["mjd"].diff()
    limits["cadence"] = round(float(np.nan_to_num(gaps[gaps > NIGHT_DAYS].median())), 2)
    network = Network(recipe.name, bands, survey.redshifts, recipe.norm, np.empty(0), {})
    network = replace(network, phases=PHASE_RANGE_DAYS, **limits)
    return replace(network, scaling=compute_log_scaling(network.extract_steps(sample).values))


def _generate_batches(
    network: Network, whitening: Whitening, curves: LightCurveBatch, rng: np.random.Generator
) -> Iterator[tuple[torch.Tensor, ...]]:
    """Yield the inputs, labels (0 for Ia) and weights of each batch, in random order.

    A batch is cut to its shortest sequence, as PyTorch is several times slower on ragged ones.
    """
    inputs, counts = network.compute_inputs(curves)
    inputs = whitening.transform_inputs(inputs)
    starts, order = counts.cumsum() - counts, np.argsort(counts, kind="stable")
    order = order[counts[order] >= MIN_STEPS]
    labels, weight = np.where(curves.objects["is_ia"], 0, 1), curves.objects["weight"].to_numpy()
    weight = (weight / weight.mean()).astype(np.float32)
    for batch_start in rng.permutation(np.arange(0, order.size, BATCH_SIZE)):
        batch = order[batch_start : batch_start + BATCH_SIZE]
        rows = starts[batch, None] + np.arange(counts[batch[0]])
        yield tuple(map(torch.from_numpy, [inputs[rows], labels[batch], weight[batch]]))


def _save_checkpoint(state: dict[str, Any], path: Path) -> None:
    torch.save(state, buffer := io.BytesIO())  # PyTorch reports a failed write as RuntimeError
    write_file_atomically(path, lambda temporary: temporary.write_bytes(buffer.getvalue()))


def _load_checkpoint(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    with contextlib.suppress(*ARCHIVE_ERRORS), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if archive.testzip() is None:  # PyTorch does not verify the checksums
            return torch.load(io.BytesIO(content), weights_only=True)
    raise InputError(f"{path} is corrupt; delete it to restart the training")


def train_network(
    recipe: Recipe,
    sample: LightCurveBatch,
    checkpoint: Path,
    progress: ProgressCallback | None = None,
) -> Network:
    """Train a network, writing a checkpoint after each shard of the sample.

    Parameters
    ----------
    recipe : Recipe
    sample : LightCurveBatch
        The sample that `recipe` simulates.
    checkpoint : Path
        If it exists, training resumes from it and gives the weights of an uninterrupted run.
    progress : callable, optional
        Called with the completed fraction.

    Returns
    -------
    Network

    Raises
    ------
    InputError
        If `checkpoint` is corrupt or belongs to another recipe.
    """
    torch.set_num_threads(1)  # more threads do not speed up so small a network
    torch.manual_seed(recipe.seed)
    shard_count = -(-len(sample) // SHARD_SIZE)
    subsample = sample.select_objects(np.arange(0, len(sample), shard_count))
    network = _initialise_network(recipe, subsample)
    whitening = Whitening.from_curves(network, subsample)
    model = Lstm(whitening.mean.size)
    adam = torch.optim.Adam(model.parameters(), LEARNING_RATE, weight_decay=1e-7, fused=True)
    state: dict[str, Any] = {"recipe": recipe.describe_settings(), "done": 0, "seconds": 0.0}
    if checkpoint.exists():
        state = _load_checkpoint(checkpoint)
        # Older checkpoints hold an integer spread as the TOML file gave it.
        if re.sub(r"(spread=\d+)\)", r"\1.0)", state["recipe"]) != recipe.describe_settings():
            raise InputError(f"{checkpoint} is of another recipe; delete it to restart")
        model.load_state_dict(state["model"])
        adam.load_state_dict(state["adam"])

    iteration_count = recipe.epochs * shard_count
    for iteration in range(state["done"], iteration_count):
        start_seconds, (epoch, shard) = time.process_time(), divmod(iteration, shard_count)
        order = np.random.default_rng([recipe.seed, epoch]).permutation(len(sample))
        rng = np.random.default_rng([recipe.seed, epoch, shard + 1])
        torch.manual_seed(int(rng.integers(2**31)))
        adam.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2.5 * (1 - iteration / iteration_count))
        curves = augment_light_curves(sample.select_objects(order[shard::shard_count]), rng)
        for inputs, labels, weights in _generate_batches(network, whitening, curves, rng):
            adam.zero_grad()
            losses = nn.functional.cross_entropy(model(inputs), labels, reduction="none")
            (losses * weights).mean().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            adam.step()
        state |= {"model": model.state_dict(), "adam": adam.state_dict(), "done": iteration + 1}
        state["seconds"] += time.process_time() - start_seconds
        _save_checkpoint(state, checkpoint)
        if progress:
            progress((iteration + 1) / iteration_count)

    about = {"recipe": asdict(recipe), "light_curves": len(sample), "version": __version__}
    about["cpu_seconds"] = round(state["seconds"])
    return replace(network, weights=whitening.export_weights(model), about=about)
