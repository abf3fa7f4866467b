"""The training loop of the any-band network. It uses a GPU if there is one."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from snsieve.classify.any_band.features import Features
from snsieve.classify.any_band.layers import apply_layers, list_weight_shapes
from snsieve.training.any_band.examples import Examples, RealSampler, simulate_examples
from snsieve.training.any_band.muon import Muon
from snsieve.training.any_band.sources import SourceLibrary
from snsieve.training.any_band.tables import InstrumentTable, RealTable, SourceTable

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# Examples are drawn this many at a time, which amortises a GPU's kernel launches.
CHUNK_SIZE = 200_000 if DEVICE.type == "cuda" else 8192
WARM_UP_FRACTION = 0.03
WEIGHT_DECAY = 0.03
ESTIMATE_WEIGHT = 0.04  # of each quantity's loss, against 1 for the class
RESIDUAL_LAYERS = ("point_output", "state_output", "gain", "output")  # these start small


class Schedule(NamedTuple):
    """One stage of training.

    Attributes
    ----------
    step_count : int
    simulated_count, real_count : int
        The mean numbers of light curves that are drawn for each step. A tenth are unusable.
    learning_rate : float
        It rises linearly to this, and then falls linearly to 0.
    seed : int
    """

    step_count: int
    simulated_count: int
    real_count: int
    learning_rate: float
    seed: int = 0


def initialise_weights(class_count: int, seed: int = 0) -> dict[str, np.ndarray]:
    """Draw with `seed` the initial weights of a network with `class_count` classes."""
    rng, weights = np.random.default_rng(seed), {}
    for name, shape in list_weight_shapes(class_count).items():
        gain = 0.2 if name.endswith(RESIDUAL_LAYERS) else 1.0
        scale = gain / math.sqrt(shape[0]) if len(shape) > 1 else 0.0
        weights[name] = rng.normal(0, scale, shape).astype(np.float32)
    return weights


def compute_loss(weights: Mapping[str, Tensor], examples: Examples) -> Tensor:
    """Compute the mean negative log-likelihood of the truth of `examples` under `weights`."""
    with torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda"):
        outputs = apply_layers(weights, examples.features, torch)
    ln_likelihood, location, ln_scale = (values.float() for values in outputs)
    ln_posterior = (ln_likelihood + examples.ln_prior).log_softmax(1)
    ln_allowed = ln_posterior.masked_fill(~examples.is_allowed, -torch.inf)
    class_loss = -ln_allowed.logsumexp(1)

    # An ambiguous label trains the estimates of each of its classes by that class's probability.
    targets, ln_scale = examples.targets[:, None], ln_scale.clip(-5, 5)
    residual = (targets.nan_to_num() - location) * (-ln_scale).exp()
    losses = ln_scale + residual + 2 * torch.nn.functional.softplus(-residual)
    estimate_loss = ((losses * ~targets.isnan()).sum(2) * ln_allowed.softmax(1).detach()).sum(1)
    return (class_loss + ESTIMATE_WEIGHT * estimate_loss).mean()


def _concatenate_examples(first: Examples, second: Examples) -> Examples:
    features = Features(*map(torch.cat, zip(first.features, second.features, strict=True)))
    return Examples(features, *map(torch.cat, zip(first[1:], second[1:], strict=True)))


def _split_by_length(chunk: Examples, batch_count: int) -> Iterator[Examples]:
    """Yield `chunk` as `batch_count` batches of similar lengths, unpadded and in random order."""
    counts, order = chunk.features.mask.sum(1).sort()
    batches = order.tensor_split(batch_count)
    lengths = torch.stack([part[-1] for part in counts.tensor_split(batch_count)]).tolist()
    slots = (~chunk.features.mask).byte().argsort(dim=1, stable=True)
    for index in torch.randperm(batch_count).tolist():
        rows = batches[index]
        cells = rows[:, None], slots[rows, : lengths[index]]
        points, objects, mask = chunk.features
        features = Features(points[cells], objects[rows], mask[cells])
        yield Examples(features, *(column[rows] for column in chunk[1:]))


def _iterate_batches(
    schedule: Schedule, sources: SourceTable, instruments: InstrumentTable, real: RealTable | None
) -> Iterator[Examples]:
    """Yield batches of fresh examples for ever. The parameters are those of `train_weights`."""
    batch_count = CHUNK_SIZE // (schedule.simulated_count + schedule.real_count)
    with DEVICE:
        library = SourceLibrary(sources)
        sampler = RealSampler(real, library) if real and schedule.real_count else None
    while True:
        with DEVICE:
            chunk = simulate_examples(library, instruments, batch_count * schedule.simulated_count)
            if sampler:
                real_chunk = sampler.draw_examples(batch_count * schedule.real_count)
                chunk = _concatenate_examples(chunk, real_chunk)
        yield from _split_by_length(chunk, batch_count)


def _create_optimisers(weights: Mapping[str, Tensor]) -> list[torch.optim.Optimizer]:
    """Create Muon for the hidden matrices of `weights`, and AdamW for the rest."""
    hidden = [name for name in weights if name.endswith(("_hidden", "_output"))]
    others = [values for name, values in weights.items() if name not in hidden]
    return [
        Muon([weights[name] for name in hidden], WEIGHT_DECAY),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True),
    ]


def train_weights(
    initial_weights: Mapping[str, np.ndarray],
    schedule: Schedule,
    sources: SourceTable,
    instruments: InstrumentTable,
    real: RealTable | None = None,
    report_loss: Callable[[int, float], None] | None = None,
) -> dict[str, np.ndarray]:
    """Train the network for one stage.

    Parameters
    ----------
    initial_weights : mapping of str to ndarray
        From `initialise_weights`, or from an earlier stage.
    schedule : Schedule
    sources : SourceTable
    instruments : InstrumentTable
    real : RealTable, optional
        It is required if `schedule.real_count` is positive.
    report_loss : callable, optional
        Called twenty times, with the step and the mean loss since the last call.

    Returns
    -------
    dict of str to ndarray
    """
    torch.manual_seed(schedule.seed)
    torch.set_flush_denormal(True)  # they slow a CPU several times
    torch.set_float32_matmul_precision("high" if DEVICE.type == "cuda" else "highest")
    weights = {
        name: torch.tensor(values, dtype=torch.float32, device=DEVICE, requires_grad=True)
        for name, values in initial_weights.items()
    }
    batches = _iterate_batches(schedule, sources, instruments, real)
    optimisers, losses = _create_optimisers(weights), []
    for step, examples in zip(range(1, schedule.step_count + 1), batches, strict=False):
        progress = step / (schedule.step_count + 1)
        learning_rate = schedule.learning_rate * min(progress / WARM_UP_FRACTION, 1 - progress)
        loss = compute_loss(weights, examples)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.detach())
        if step % max(schedule.step_count // 20, 1) == 0:
            if report_loss:
                report_loss(step, torch.stack(losses).mean().item())
            losses.clear()
    torch.set_flush_denormal(False)
    return {name: values.detach().cpu().numpy() for name, values in weights.items()}
