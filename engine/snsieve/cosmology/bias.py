"""Bias corrections: their maps, and their values at each event."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.core.diagnostics import Diagnostic
from snsieve.core.errors import InputError
from snsieve.cosmology.cells import Axis, Cells, Interpolation
from snsieve.cosmology.scope import BiasScope
from snsieve.cosmology.settings import Bbc, Coefficients
from snsieve.cosmology.tripp import Events, format_subsample
from snsieve.fit.truth import is_simulation

# By attribute of `Events`, the axes of the biases that follow each survey's redshift axis. Saved
# maps hold no axis names, and a map with n axes has the first n: add a new axis at the end.
BIAS_AXES = {"x1": Axis(-4.0, 0.5, 16), "c": Axis(-0.3, 0.05, 16)}
SCALE_C_AXIS = Axis(-0.3, 0.2, 3)  # the variance scale depends on z and c
GRID_TERMS = ("alpha", "beta")  # the standardisation terms that are simulated at two values each
MIN_EVENTS_PER_BIAS_CELL = 3
MIN_EVENTS_PER_SCALE_CELL = 5
MAP_SETTINGS = ("groups", "field_groups", "step_logmass")  # the fields of `Bbc` that define cells
CORNER_WIDTH = 0.02  # as a fraction of the grid's span in α or β
# By field of `Cells`, its dimensions in a saved map.
SAVED_DIMENSIONS = {
    "axes": ("node", "axis", "low_step_count"),
    "counts": ("node", "cell"),
    "centroids": ("node", "cell", "axis"),
    "values": ("node", "cell", "quantity"),
}


class NodeCells(NamedTuple):
    """One subsample's cells at one node of a 5D map or one host mass of a 4D map.

    The fields are keys of saved maps.

    Attributes
    ----------
    bias : Cells
        Fitted minus true (m, x1, c), or for 4D the distance alone, over redshift and `BIAS_AXES`.
    scale : Cells
        The factor on the variance of a distance, and for 4D a floor to add to it in mag², over
        redshift and `SCALE_C_AXIS`.
    """

    bias: Cells
    scale: Cells


class Corrections(NamedTuple):
    """Each event's bias correction at each node of a grid of coefficients.

    Attributes
    ----------
    grid : dict of ndarray, shape (2,)
        As in `BiasMap`. It is empty if there is no 5D map, and there is then one node.
    salt_bias : ndarray, shape (n_nodes, n_events, 3)
        Fitted minus true (m, x1, c), or 0 where the correction is invalid. A 4D map has only m.
    variance_scale : ndarray, shape (n_nodes, n_events)
        The factor on the variance of a distance, or 1 where the correction is invalid.
    variance_floor : ndarray, shape (n_events,)
        The intrinsic variance according to a 4D map, in mag², or else 0.
    is_valid : ndarray of bool, shape (n_events,)
    has_map : bool
    variance_coefficients : dict of float
        The α and β at which a 4D map models the variance, whatever their fitted values; else empty.
    """

    grid: dict[str, np.ndarray]
    salt_bias: np.ndarray
    variance_scale: np.ndarray
    variance_floor: np.ndarray
    is_valid: np.ndarray
    has_map: bool
    variance_coefficients: Coefficients

    @classmethod
    def from_map(cls, bias: BiasMap | None, events: Events) -> Self:
        """Interpolate `bias` at `events`. With no map, every correction is null and valid."""
        grid, cells = (bias.grid, bias.cells) if bias else ({}, {})
        shape = (2 ** len(grid), events.z.size)
        salt_bias, variance = np.zeros((*shape, events.salt.shape[1])), np.zeros((*shape, 2))
        is_valid = np.isin(events.survey, list(cells)) | (bias is None)
        mass_class = np.select([events.host_step < 0, events.host_step > 0], [0, 1], 2)
        for survey, nodes in cells.items():
            for index, node in enumerate(nodes):
                rows = np.flatnonzero(
                    (events.survey == survey) & (bool(grid) | (mass_class == index))
                )
                selected, index = events.select_rows(rows), index if grid else 0
                biases, positions = (
                    interpolate_biases(node.bias, selected),
                    get_scale_positions(selected),
                )
                scales = node.scale.interpolate_values(positions, MIN_EVENTS_PER_SCALE_CELL).values
                salt_bias[index, rows, : biases.values.shape[1]] = biases.values
                variance[index, rows, : scales.shape[1]] = scales
                is_valid[rows] &= biases.is_valid & (scales[:, 0] > 0)
        salt_bias[:, ~is_valid], variance[:, ~is_valid | (bias is None)] = 0, (1, 0)
        if bias and not grid:
            variance[:, ~is_valid, 1] = Bbc.sigma_int**2
        scale, floor = variance[..., 0].copy(), variance[0, :, 1].copy()
        coefficients = {k: v for k, v in bias.settings.items() if k in GRID_TERMS} if bias else {}
        return cls(grid, salt_bias, scale, floor, is_valid, bias is not None, coefficients)

    def select_rows(self, mask: np.ndarray) -> Self:
        """Return the corrections of the events in `mask`, shape (n_events,)."""
        return self._replace(
            salt_bias=self.salt_bias.compress(mask, axis=1),
            variance_scale=self.variance_scale.compress(mask, axis=1),
            variance_floor=self.variance_floor[mask],
            is_valid=self.is_valid[mask],
        )

    def compute_node_weights(self, coefficients: Coefficients) -> np.ndarray:
        """Return the multilinear interpolation weights at `coefficients`, shape (n_nodes,).

        They level off smoothly beyond the grid: at a sharp corner the fit stalls, and its error
        is underestimated.
        """
        weights = np.ones(1)
        for name, (low, high) in self.grid.items():
            x = (coefficients[name] - low) / (high - low)
            ramp = np.logaddexp(0, x / CORNER_WIDTH) - np.logaddexp(0, (x - 1) / CORNER_WIDTH)
            weights = np.outer(weights, [1 - CORNER_WIDTH * ramp, CORNER_WIDTH * ramp]).ravel()
        return weights


def get_bias_positions(events: Events, axis_count: int) -> np.ndarray:
    """Return the coordinates of `events` on the first `axis_count` axes of the biases."""
    return np.column_stack([getattr(events, name) for name in ["z", *BIAS_AXES][:axis_count]])


def interpolate_biases(cells: Cells, events: Events) -> Interpolation:
    """Interpolate `cells`, a `NodeCells.bias`, at `events`."""
    positions = get_bias_positions(events, len(cells.axes))
    return cells.interpolate_values(positions, MIN_EVENTS_PER_BIAS_CELL)


def get_map_settings(bbc: Bbc) -> dict[str, Any]:
    """Return those `MAP_SETTINGS` of `bbc` that differ from the defaults."""
    default = Bbc()
    return {k: getattr(bbc, k) for k in MAP_SETTINGS if getattr(bbc, k) != getattr(default, k)}


def get_scale_positions(events: Events) -> np.ndarray:
    """Return the (z, c) of `events`, shape (n_events, 2), with c clipped to `SCALE_C_AXIS`."""
    low, step, cell_count = SCALE_C_AXIS
    return np.column_stack([events.z, events.c.clip(low, low + step * cell_count - 1e-6)])


@dataclass(frozen=True, eq=False)
class BiasMap:
    """The biases of distances, and the corrections to their variances.

    Attributes
    ----------
    grid : dict of ndarray, shape (2,)
        By name in `GRID_TERMS`, its lower and upper simulated value. It is empty for a 4D map.
    cells : dict of list of NodeCells
        By `Events.survey`, and then by node of `grid`, with the last term varying fastest. A 4D map
        has instead those of low-mass, of massive and of all hosts.
    scope : BiasScope or None
        What the map was made for. It is None in a map that was saved without it.
    settings : dict
        The fields of `Bbc` that a fit takes from the map: any `MAP_SETTINGS`, and for 4D the α and
        β at which its distances were computed.
    """

    grid: dict[str, np.ndarray]
    cells: dict[int, list[NodeCells]]
    scope: BiasScope | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def method(self) -> str:
        """Its kind of correction: "5D" or "4D"."""
        return "5D" if self.grid else "4D"

    def apply_settings(self, bbc: Bbc) -> Bbc:
        """Return `bbc` with the map's `settings`, apart from a coefficient that `bbc` fixes."""
        return bbc.replace(**{k: v for k, v in self.settings.items() if k not in bbc.fixed})

    def check_data(self, table: pd.DataFrame, events: Events, bbc: Bbc) -> list[Diagnostic]:
        """Refuse data that this map does not describe.

        Parameters
        ----------
        table : DataFrame
            The data's fits.
        events : Events
            Of `table`.
        bbc : Bbc
            With `keep_uncorrected`, some events may be of other surveys, or outside the map's
            ranges of x1 and c. With `allow_bias_mismatch`, a mismatch is only a warning.

        Returns
        -------
        list of Diagnostic
            The warnings to report with w.

        Raises
        ------
        InputError
            If the surveys, selection, SALT model or cuts differ.
        """
        is_used, mismatches = events.find_in_range(bbc), []
        surveys = set(np.unique(events.survey[is_used]).tolist())
        unmapped = surveys - set(self.cells)
        if unmapped and (unmapped == surveys or not bbc.keep_uncorrected):
            names = ", ".join(format_subsample(key, bbc) for key in sorted(unmapped))
            mismatches.append(f"it has no simulation of IDSURVEY {names}")
        if self.scope:
            mismatches += self.scope.list_mismatches(table, events, is_used, bbc)
        if mismatches:
            message = f"the bias map does not describe these data: {', and '.join(mismatches)}"
            if bbc.allow_bias_mismatch:
                return [Diagnostic("bias_map_mismatch", message)]
            raise InputError(
                f"{message}. Use a simulation of these data or no bias correction, or allow a "
                "bias mismatch (--allow-bias-mismatch)"
            )
        if self.scope is None:
            message = "the bias map records no selection, SALT model or cuts to check"
            return [Diagnostic("bias_map_without_scope", message)]
        if self.scope.is_synthetic and not is_simulation(table):
            message = "the bias map is only for simulated data, and the table has no SIM_ columns"
            return [Diagnostic("synthetic_bias_map", message)]
        return []

    def to_tree(self) -> xr.DataTree:
        """Return the saved form: the groups `bias`, `scale` and `profile` under each IDSURVEY."""
        attrs = {"scope": self.scope.to_json()} if self.scope else {}
        attrs |= {"settings": json.dumps(self.settings)} if self.settings else {}
        groups = {"/": xr.Dataset(coords=self.grid, attrs=attrs)}
        for survey, nodes in self.cells.items():
            if self.scope and survey in self.scope.profiles:
                groups[f"{survey}/profile"] = self.scope.profiles[survey].to_dataset()
            for group_name, cells in zip(NodeCells._fields, zip(*nodes, strict=True), strict=True):
                variables = {
                    name: (dimensions, np.array([getattr(node, name) for node in cells]))
                    for name, dimensions in SAVED_DIMENSIONS.items()
                }
                groups[f"{survey}/{group_name}"] = xr.Dataset(variables)
        return xr.DataTree.from_dict(groups)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read the NetCDF file `path`, which holds the result of `to_tree`."""
        tree = xr.load_datatree(path, engine="h5netcdf")
        if not tree.children or any(
            "bias" not in group.children for group in tree.children.values()
        ):
            raise InputError(f"{path.name} is no bias map")

        def read_cells(group: str) -> list[Cells]:
            """Return the cells of each node in `group`."""
            axes, counts, *means = (np.asarray(tree[f"{group}/{name}"]) for name in Cells._fields)
            arrays = axes.astype(float), counts.astype(int), *(x.astype(float) for x in means)
            return list(map(Cells, *arrays, strict=True))

        cells = {}
        for survey in tree.children:
            biases, scales = read_cells(f"{survey}/bias"), read_cells(f"{survey}/scale")
            cells[int(survey)] = list(map(NodeCells, biases, scales, strict=True))
        grid = {name: np.asarray(tree[name]) for name in GRID_TERMS if name in tree.coords}
        settings = json.loads(tree.attrs.get("settings", "{}"))
        if "groups" in settings:
            settings["groups"] = {int(key): value for key, value in settings["groups"].items()}
        if "field_groups" in settings:
            settings["field_groups"] = tuple(map(tuple, settings["field_groups"]))
        return cls(grid, cells, BiasScope.from_tree(tree), settings)
