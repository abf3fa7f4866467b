"""Random tensors on the default device."""

import math

import torch
from torch import Tensor

type Limit = float | Tensor


def draw_uniform(low: Limit, high: Limit, *shape: int) -> Tensor:
    """Draw a tensor of `shape` uniformly between `low` and `high`, which broadcast to it."""
    return low + (high - low) * torch.rand(shape)


def draw_log_uniform(low: float, high: float, *shape: int) -> Tensor:
    """Draw a tensor of `shape` whose logarithm is uniform, between `low` and `high`."""
    return draw_uniform(math.log(low), math.log(high), *shape).exp()


def draw_flags(probability: Limit, *shape: int) -> Tensor:
    """Draw a boolean tensor of `shape` that is true with `probability`."""
    return torch.rand(shape) < probability


def draw_heavy_tailed(*shape: int) -> Tensor:
    """Draw a tensor of `shape` that is about standard normal, with a log-normal scale."""
    return torch.randn(shape) * (0.3 * torch.randn(shape)).exp()


def draw_indices(weights: Tensor) -> Tensor:
    """Draw an index of the last axis of `weights`, (..., n), for each row; the shape is (...)."""
    return (weights / torch.empty_like(weights).exponential_().clip(1e-12)).argmax(-1)


def interpolate_table(x: Tensor, knots: Tensor, values: Tensor) -> Tensor:
    """Interpolate `values` at the increasing `knots`, both (n,), linearly to `x` of any shape."""
    upper = torch.searchsorted(knots, x.contiguous()).clip(1, len(knots) - 1)
    fraction = (x - knots[upper - 1]) / (knots[upper] - knots[upper - 1])
    return torch.lerp(values[upper - 1], values[upper], fraction.clip(0, 1))


def draw_band_normals(ln_wave: Tensor) -> Tensor:
    """Draw a standard normal value for each band of each object.

    Parameters
    ----------
    ln_wave : Tensor, shape (n_objects, n_points)
        Points of equal value are in the same band, and get the same draw.
    """
    bins = (ln_wave * 200).long() % 61
    return torch.randn(len(ln_wave), 61).gather(1, bins)
