"""The construction of bias corrections from a large simulation of Ia."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from snsieve.core.errors import InputError
from snsieve.cosmology import bias
from snsieve.cosmology.bias import BIAS_AXES, GRID_TERMS, SCALE_C_AXIS, BiasMap, NodeCells
from snsieve.cosmology.cells import Axis, Cells
from snsieve.cosmology.scope import BiasScope
from snsieve.cosmology.settings import MAX_REDSHIFT, Bbc, Coefficients
from snsieve.cosmology.tripp import (
    FIELD_GROUP_STRIDE,
    NOMINAL_OFFSET_MAG,
    Events,
    compute_salt_weights,
    convert_to_magnitude,
)
from snsieve.fit.fitres import SNANA_NAMES, standardise_fits
from snsieve.fit.redshifts import get_numbers
from snsieve.fit.tables import as_fit_table, is_fitter_output
from snsieve.fit.truth import find_true_ia
from snsieve.models.salt import MB_ZERO
from snsieve.populations.ia import compute_tripp_weights

BIAS_TRUTH_COLUMNS = ["sim_x1", "sim_c", *(f"sim_{name}" for name in GRID_TERMS)]
X1_AXIS_4D = Axis(-4.0, 1.0, 8)
BRIGHT_SNR = 60.0  # above this S/N, the scatter of events is the simulation's intrinsic scatter
MIN_BRIGHT_EVENTS = 100
Z_STEP = 0.05
LOW_Z_STEP = 0.02  # for a survey that ends below `LOW_Z_LIMIT`
LOW_Z_LIMIT = 0.15
RECENTRING_PASSES = 2
VARIANCE_PASSES = 4
MIN_VARIANCE_SCALE = 0.25


def map_biases(
    simulation: pd.DataFrame, bbc: Bbc | None = None, data: pd.DataFrame | None = None
) -> BiasMap:
    """Build the bias corrections of each survey in a simulation.

    Parameters
    ----------
    simulation : DataFrame
        Fits with their true values, under our names or SNANA's. By default, those on a grid of α
        and β give 5D corrections, and any others give 4D ones.
    bbc : Bbc, optional
        The settings of the fits that will use the map.
    data : DataFrame, optional
        If given, each survey's cells span its redshifts in this table, as SALT2mu's do.

    Returns
    -------
    BiasMap

    Raises
    ------
    InputError
        If a column of true values is missing, or for 5D if α or β does not take two values.
    """
    bbc = bbc or Bbc()
    simulation = _select_simulated_ia(simulation, bbc)
    events = Events.from_table(simulation, bbc)
    is_usable = events.find_in_range(bbc.replace(redshifts=(bbc.redshifts[0], MAX_REDSHIFT)))
    target = events if data is None else Events.from_table(standardise_fits(data), bbc)
    target = target.select_rows(target.find_in_range(bbc))
    z_axes = {}
    for key in np.intersect1d(events.survey, target.survey).tolist():
        step = bbc.bias_steps.get(key % FIELD_GROUP_STRIDE)
        z_axes[key] = _build_z_axis(target.z[target.survey == key], step)
    is_used = is_usable & np.isin(events.survey, list(z_axes))
    scope = BiasScope.from_simulation(simulation, events, is_used, bbc)
    grid = {name: np.unique(get_numbers(simulation, f"sim_{name}")) for name in GRID_TERMS}
    is_on_grid = any(values.size == 2 for values in grid.values())
    if bbc.bias_method == "5D" or (bbc.bias_method == "auto" and is_on_grid):
        cells = _map_salt_biases(simulation, events, is_usable, z_axes, grid, bbc)
        return BiasMap(grid, cells, scope, bias.get_map_settings(bbc))
    coefficients = bbc.coefficients
    if not bbc.as_salt2mu:  # Ia with dust have no single true β, so theirs stays that of `bbc`
        names = GRID_TERMS[: 1 if _has_dust(simulation) else 2]
        coefficients |= {name: round(simulation[f"sim_{name}"].mean(), 6).item() for name in names}
    cells = _map_distance_biases(simulation, events, is_usable, z_axes, coefficients, bbc)
    settings = bias.get_map_settings(bbc) | {name: coefficients[name] for name in GRID_TERMS}
    return BiasMap({}, cells, scope, settings)


def _select_simulated_ia(simulation: pd.DataFrame, bbc: Bbc) -> pd.DataFrame:
    """Return the true Ia of `simulation` that pass its own cuts and `bbc.min_p_ia`."""
    simulation = standardise_fits(simulation)
    if is_fitter_output(simulation) and "passes_cuts" in simulation:
        simulation = as_fit_table(simulation).fits
    _require_columns(simulation, *BIAS_TRUTH_COLUMNS)
    if (is_ia := find_true_ia(simulation)) is not None:
        simulation = simulation[is_ia]
    if bbc.min_p_ia and "p_ia" in simulation:
        simulation = simulation[simulation["p_ia"] > bbc.min_p_ia]
    return simulation


def _require_columns(simulation: pd.DataFrame, *names: str) -> None:
    for name in names:
        if name not in simulation:
            column = SNANA_NAMES[name]
            raise InputError(f"a simulation for bias corrections needs a column {column}")


def _build_z_axis(z: np.ndarray, step: float | None) -> Axis:
    """Return an axis that spans the redshifts `z`, in cells of width `step` or the default."""
    low, high = np.floor(100 * z.min()) / 100, np.ceil(100 * z.max()) / 100
    step = step or (LOW_Z_STEP if high < LOW_Z_LIMIT else Z_STEP)
    return Axis(low, step, int((high - low) / step + 0.01) + 2)


def _has_dust(simulation: pd.DataFrame) -> bool:
    return bool((get_numbers(simulation, "sim_av") > 0).any())


def _map_salt_biases(
    simulation: pd.DataFrame,
    events: Events,
    is_usable: np.ndarray,
    z_axes: dict[int, Axis],
    grid: dict[str, np.ndarray],
    bbc: Bbc,
) -> dict[int, list[NodeCells]]:
    """Build the cells of a 5D map (Kessler & Scolnic 2017).

    Parameters
    ----------
    simulation : DataFrame
    events : Events
        Of `simulation`.
    is_usable : ndarray of bool, shape (n_events,)
    z_axes : dict of Axis
        By subsample.
    grid : dict of ndarray
        The simulated values of α and of β.
    bbc : Bbc
    """
    for name, values in grid.items():
        if values.size != 2:
            problem = f"two values of {SNANA_NAMES[f'sim_{name}']}, got {values.size}"
            raise InputError(f"5D bias corrections need {problem}: simulate --bias-grid")
    if _has_dust(simulation):
        raise InputError("5D bias corrections need Ia with no SIM_AV: simulate one α and one β")
    x1, c, alpha, beta = simulation[BIAS_TRUTH_COLUMNS].to_numpy(float).T
    if "sim_x0" in simulation:
        m = convert_to_magnitude(simulation["sim_x0"].to_numpy(float))
    else:
        _require_columns(simulation, "sim_mb")
        m = simulation["sim_mb"] - MB_ZERO
    weights, salt_errors = compute_tripp_weights(alpha, beta), events.salt - np.c_[m, x1, c]
    variance = events.compute_measurement_variance(weights)
    is_bright = is_usable & (np.asarray(simulation.get("snr_max", np.inf)) > BRIGHT_SNR)
    rows = is_bright if is_bright.sum() > MIN_BRIGHT_EVENTS else is_usable
    variance += _fit_intrinsic_variance(np.vecdot(salt_errors, weights)[rows], variance[rows])
    variance += events.velocity_variance
    cells: dict[int, list[NodeCells]] = {key: [] for key in z_axes}
    for key, node in product(z_axes, product(*grid.values())):
        rows = is_usable & (events.survey == key) & (alpha == node[0]) & (beta == node[1])
        selected, coefficients = events.select_rows(rows), dict(zip(grid, node, strict=True))
        axes = np.array([z_axes[key], *BIAS_AXES.values()])
        biases = _average_errors(selected, axes, salt_errors[rows], variance[rows], bbc)
        salt_bias, is_valid = bias.interpolate_biases(biases, selected)
        residuals = selected.compute_residuals(bbc.coefficients | coefficients, salt_bias)
        pulls = ((residuals - NOMINAL_OFFSET_MAG) / np.sqrt(variance[rows]))[is_valid]
        moments = _average_by_colour(selected.select_rows(is_valid), axes, np.c_[pulls, pulls**2])
        mean, mean_square = moments.values.T
        scales = moments._replace(values=(mean_square - mean**2)[:, None])
        cells[key].append(NodeCells(biases, scales))
    return cells


def _map_distance_biases(
    simulation: pd.DataFrame,
    events: Events,
    is_usable: np.ndarray,
    z_axes: dict[int, Axis],
    coefficients: Coefficients,
    bbc: Bbc,
) -> dict[int, list[NodeCells]]:
    """Build the cells of a 4D map (Popovic et al. 2021), of the distances at `coefficients`.

    The other parameters are as for `_map_salt_biases`. The simulation's own mass step is removed,
    so that the fitted γ is the part of the step that dust does not explain.
    """
    _require_columns(simulation, "sim_mu")
    weights = compute_salt_weights(coefficients)
    true_mu = simulation["sim_mu"] + get_numbers(simulation, "sim_mass_step").fillna(0)
    errors = events.salt @ weights - NOMINAL_OFFSET_MAG - true_mu.to_numpy(float)
    variance = events.compute_measurement_variance(weights)
    mass_classes = [events.host_step < 0, events.host_step > 0, np.ones(errors.size, bool)]
    cells: dict[int, list[NodeCells]] = {key: [] for key in z_axes}
    for key, is_member in product(z_axes, mass_classes):
        rows = is_usable & (events.survey == key) & is_member
        axes = np.array([z_axes[key], X1_AXIS_4D, BIAS_AXES["c"]])
        selected = events.select_rows(rows), axes, errors[rows], variance[rows]
        cells[key].append(_build_distance_cells(*selected, bbc))
    return cells


def _build_distance_cells(
    events: Events, axes: np.ndarray, errors: np.ndarray, variance: np.ndarray, bbc: Bbc
) -> NodeCells:
    """Average the `errors` of the distances of `events` on `axes`, and model their scatter.

    Where the scatter exceeds the fit's `variance`, the excess is a floor that is added to it. Where
    it is smaller, a factor below 1 scales it.
    """
    total_variance = variance + Bbc.sigma_int**2
    for _ in range(2):  # the second pass weights each event as the fit will
        biases = _average_errors(events, axes, errors[:, None], total_variance, bbc)
        corrections, is_valid = bias.interpolate_biases(biases, events)
        valid, fit_variance = events.select_rows(is_valid), variance[is_valid]
        squares = (errors - corrections[:, 0])[is_valid] ** 2
        scales = _average_by_colour(valid, axes, (squares / fit_variance)[:, None])
        floor = np.full(len(scales.counts), Bbc.sigma_int**2)
        cell = scales.locate_positions(bias.get_scale_positions(valid))
        for _ in range(VARIANCE_PASSES):  # Fisher scoring of the Gaussian likelihood
            weights = (fit_variance + floor[cell]) ** -2.0
            excess = (squares - fit_variance)[:, None]
            floor = _average_by_colour(valid, axes, excess, weights).values[:, 0].clip(0)
        scale = np.where(floor > 0, 1, scales.values[:, 0].clip(MIN_VARIANCE_SCALE, 1))
        scales = scales._replace(values=np.c_[scale, floor])
        total_variance[is_valid] = scale[cell] * fit_variance + floor[cell]
        total_variance[is_valid] += valid.velocity_variance
    return NodeCells(biases, scales)


def _average_errors(
    events: Events, axes: np.ndarray, errors: np.ndarray, variance: np.ndarray, bbc: Bbc
) -> Cells:
    """Average `errors`, shape (n_events, n_quantities), in the cells of `axes`.

    They are weighted by the inverse of `variance`. Interpolation between cells does not conserve a
    mean, so unless `bbc.as_salt2mu`, each redshift's cells are then shifted to restore it.
    """
    positions = bias.get_bias_positions(events, len(axes))
    cells = Cells.from_samples(axes, positions, errors, 1 / variance)
    for _ in range(0 if bbc.as_salt2mu else RECENTRING_PASSES):
        corrections, is_valid = bias.interpolate_biases(cells, events)
        remainder = positions[:, :1], errors - corrections, is_valid / variance
        shifts = Cells.from_samples(axes[:1], *remainder).values
        cells.values[:] += shifts.repeat(len(cells.values) // len(shifts), axis=0)
    return cells


def _average_by_colour(
    events: Events, axes: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
) -> Cells:
    """Average `values` of `events`, with `weights`, over the redshift of `axes` and coarse c."""
    weights = np.ones(len(values)) if weights is None else weights
    positions = bias.get_scale_positions(events)
    return Cells.from_samples(np.array([axes[0], SCALE_C_AXIS]), positions, values, weights)


def _fit_intrinsic_variance(mu_errors: np.ndarray, variance: np.ndarray) -> float:
    """Return what has to be added to `variance`, in mag², to give `mu_errors` pulls of width 1."""

    def compute_excess(scatter: float) -> float:
        return float(np.var(mu_errors / np.sqrt(variance + scatter**2)) - 1)

    has_root = mu_errors.size and compute_excess(1e-6) > 0
    return brentq(compute_excess, 1e-6, 100) ** 2 if has_root else 1e-12
