"""Weighted means on a regular grid of any dimension, and SALT2mu's interpolation between them."""

from typing import NamedTuple, Self

import numpy as np

from snsieve.core.jit import kernel

# An interpolation is valid only if this many usable cells surround the point, and together hold
# this many events.
MIN_NEIGHBOUR_CELLS = 3
MIN_NEIGHBOUR_EVENTS = 10


class Axis(NamedTuple):
    """An axis of `cell_count` cells of width `step`, starting at `low`."""

    low: float
    step: float
    cell_count: int


class Interpolation(NamedTuple):
    """Interpolated `values`, shape (n_events, n_quantities), and `is_valid`, shape (n_events,)."""

    values: np.ndarray
    is_valid: np.ndarray


class Cells(NamedTuple):
    """Means in the cells of a grid, flattened in C order. The fields are keys of saved maps.

    Attributes
    ----------
    axes : ndarray, shape (n_axes, 3)
        Each row is an `Axis`. The first is the redshift.
    counts : ndarray of int, shape (n_cells,)
        The number of events.
    centroids : ndarray, shape (n_cells, n_axes)
        Their weighted mean position.
    values : ndarray, shape (n_cells, n_quantities)
    """

    axes: np.ndarray
    counts: np.ndarray
    centroids: np.ndarray
    values: np.ndarray

    @classmethod
    def from_samples(
        cls, axes: np.ndarray, positions: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Average samples in each cell. Those outside the grid are ignored.

        Parameters
        ----------
        axes : ndarray, shape (n_axes, 3)
        positions : ndarray, shape (n_events, n_axes)
        values : ndarray, shape (n_events, n_quantities)
        weights : ndarray, shape (n_events,)
        """
        indices, size = _locate_cells(axes, positions), int(axes[:, 2].prod())
        is_inside = indices >= 0
        indices, weights = indices[is_inside], weights[is_inside]
        total = np.bincount(indices, weights, size).clip(1e-300)
        columns = np.c_[positions, values][is_inside].T
        means = [np.bincount(indices, weights * column, size) / total for column in columns]
        centroids, mean_values = np.split(np.transpose(means), [len(axes)], axis=1)
        return cls(axes, np.bincount(indices, minlength=size), centroids.copy(), mean_values.copy())

    def locate_positions(self, positions: np.ndarray) -> np.ndarray:
        """Return the cell of each row of `positions`, shape (n_events, n_axes), or -1 if none."""
        return _locate_cells(self.axes, positions)

    def interpolate_values(self, positions: np.ndarray, min_count: int) -> Interpolation:
        """Interpolate `values` between the centroids that surround each position.

        Parameters
        ----------
        positions : ndarray, shape (n_events, n_axes)
        min_count : int
            Cells with fewer events are not used.

        Returns
        -------
        Interpolation
            It is valid where the position's own cell is usable, enough usable cells surround it,
            and one of them is at the higher redshift. Values are 0 where its own cell is unusable.
        """
        indices = self.locate_positions(positions)
        return Interpolation(*_interpolate_cells(self, positions, indices, min_count))


def _locate_cells(axes: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the flat cell index of each row of `positions`, or -1 if it is outside `axes`."""
    low, step, shape = axes[:, 0], axes[:, 1], axes[:, 2].astype(int)
    # As in SALT2mu, values have single precision, and one on an edge belongs to the lower cell.
    indices = np.floor((positions.astype(np.float32) - low) / step - 1e-12).astype(int)
    flat_indices = np.ravel_multi_index(tuple(indices.T), tuple(shape), mode="clip")
    return np.where(((indices >= 0) & (indices < shape)).all(axis=1), flat_indices, -1)


@kernel
def _interpolate_cells(
    cells: Cells, positions: np.ndarray, indices: np.ndarray, min_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Compute `Cells.interpolate_values` for `cells`, `positions` and `min_count`.

    `indices` are from `_locate_cells`.
    """
    axes, counts, centroids, values = cells
    axis_count, result = len(axes), np.zeros((len(positions), values.shape[1]))
    is_valid, neighbours = np.zeros(len(positions), np.bool_), np.empty(2**axis_count, np.int64)
    # By axis, the flat offset to the adjacent cell on the position's side, or 0 at an edge.
    offsets, widths = np.empty(axis_count, np.int64), np.empty(axis_count)
    for n, index in enumerate(indices):
        if index < 0 or counts[index] < min_count:
            continue
        stride = 1
        for axis in range(axis_count - 1, -1, -1):
            size = int(axes[axis, 2])
            sign = 1 if positions[n, axis] >= centroids[index, axis] else -1
            offsets[axis] = sign * stride if 0 <= index // stride % size + sign < size else 0
            widths[axis], stride = axes[axis, 1], stride * size
        cell_count, event_count, has_higher_z = 0, 0, False
        for corner in range(2**axis_count):
            cell, exists = index, True
            for axis in range(axis_count):
                if corner >> axis & 1:
                    cell, exists = cell + offsets[axis], exists and offsets[axis] != 0
            if exists and counts[cell] >= min_count:
                neighbours[cell_count] = cell
                cell_count, event_count = cell_count + 1, event_count + counts[cell]
                has_higher_z |= (corner & 1) == (offsets[0] > 0)
                for axis in range(axis_count):
                    separation = abs(centroids[cell, axis] - centroids[index, axis])
                    widths[axis] = max(widths[axis], separation)
        total = 0.0
        for cell in neighbours[:cell_count]:
            weight = 1.0
            for axis in range(axis_count):
                weight *= max(1 - abs(positions[n, axis] - centroids[cell, axis]) / widths[axis], 0)
            total += weight
            for column in range(values.shape[1]):
                result[n, column] += weight * values[cell, column]
        for column in range(values.shape[1]):
            result[n, column] /= max(total, 1e-300)
        is_populated = cell_count >= MIN_NEIGHBOUR_CELLS and event_count >= MIN_NEIGHBOUR_EVENTS
        is_valid[n] = is_populated and has_higher_z and total > 0
    return result, is_valid
