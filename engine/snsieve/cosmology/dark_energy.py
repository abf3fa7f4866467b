"""The posterior of Ωm, w and wa, on a grid that is refined around its peak."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from contourpy import contour_generator
from scipy.interpolate import PchipInterpolator
from scipy.optimize import OptimizeResult, least_squares
from scipy.special import ndtri_exp

from snsieve.core.errors import InputError
from snsieve.core.statistics import compute_credible_levels
from snsieve.cosmology.diagram import Diagram
from snsieve.cosmology.probes import BAO_DATA, CMB_DATA, load_probes
from snsieve.models.cosmology import Cosmology, DistanceSeries, compute_cmb_shift

# Of the flat priors, as in wfit.
PRIOR_RANGES = {"omega_m": (0.0, 1.0), "w": (-2.0, 0.0), "wa": (-4.0, 4.0)}
FIXED_VALUES = {"w": -1.0, "wa": 0.0}
FREE_PARAMETERS = {"lcdm": ["omega_m"], "wcdm": ["omega_m", "w"], "w0wa": ["omega_m", "w", "wa"]}
NODES_PER_AXIS = {"lcdm": 201, "wcdm": 71, "w0wa": 41}
MAX_DELTA_CHI2 = 22.0  # a refined grid encloses the nodes below this
MAX_REFINEMENTS = 8
GROWTH_FRACTION = 0.25  # of its span, by which a grid that cuts off the posterior is extended
FIRST_GRID_SIGMAS = 6.5
CMB_OMEGA_M_NODES = {False: 161, True: 61}  # without and with BAO, which narrow the range of Ωm
DEFAULT_CMB_SHIFT_PRIOR = (1.756, 0.007)  # R of the simulated cosmology, and Planck's σ
MAX_PRIOR_MEANS = {"omega_m": 1.0, "cmb_shift": 2.0}  # R is below 2 in every flat universe
MIN_PRIOR_SIGMA = 1e-8
MAX_EDGE_DENSITY = np.exp(-2)  # relative to the peak; above it, the prior's edge is within 2σ


@dataclass(frozen=True)
class Universe:
    """The model and the priors of a fit of a flat cosmology.

    Attributes
    ----------
    model : {"lcdm", "wcdm", "w0wa"}
        The free parameters are Ωm; Ωm and w; or Ωm, w and wa.
    omega_m, cmb_shift : tuple of float, optional
        The mean and σ of a Gaussian prior on Ωm, and of one on the CMB shift parameter R.
    bao : {"desi-dr2"}, optional
        The baryon acoustic oscillations to fit with the supernovae.
    cmb : {"planck"}, optional
        The compressed CMB likelihood. It replaces `cmb_shift`.
    centre : Cosmology, optional
        For a simulation: `bao` and `cmb` are replaced by what this cosmology predicts.
    """

    model: Literal["lcdm", "wcdm", "w0wa"] = "wcdm"
    omega_m: tuple[float, float] | None = None
    cmb_shift: tuple[float, float] | None = None
    bao: str | None = None
    cmb: str | None = None
    centre: Cosmology | None = None

    def __post_init__(self) -> None:
        if self.model not in FREE_PARAMETERS:
            choices = ", ".join(FREE_PARAMETERS)
            raise InputError(f"unknown model {self.model!r}; choose from {choices}")
        for name, names in {"bao": BAO_DATA, "cmb": CMB_DATA}.items():
            if (value := getattr(self, name)) not in (None, *names):
                raise InputError(f"{name} must be {' or '.join(names)}, got {value!r}")
        if self.cmb and self.cmb_shift:
            raise InputError(f"cmb_shift would count the CMB twice, beside {self.cmb!r}")
        for name, max_mean in MAX_PRIOR_MEANS.items():
            prior = getattr(self, name)
            if prior and not (0 < prior[0] < max_mean and MIN_PRIOR_SIGMA <= prior[1] < np.inf):
                raise InputError(
                    f"{name} needs a mean between 0 and {max_mean:g} and a finite, positive σ of "
                    f"at least {MIN_PRIOR_SIGMA:g}, got {prior[0]:g} {prior[1]:g}"
                )


class _Likelihood:
    """The χ² of a `diagram`, and of the priors and other probes of a `universe`."""

    def __init__(self, diagram: Diagram, universe: Universe) -> None:
        self._universe, self._series = universe, DistanceSeries(diagram.z)
        data = diagram.mu - 5 * np.log10(diagram.z * (1 + diagram.z))
        columns = np.c_[np.ones(data.size), self._series.interpolation, data - data.mean()]
        # Dropping the constant's row and column marginalises the offset.
        self._triangle = np.linalg.qr(diagram.whiten_columns(columns)).R[1:, 1:]
        self.probes = None
        if universe.bao or universe.cmb:
            self.probes = load_probes(universe.bao, universe.cmb, universe.centre)

    def _list_pulls(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return arrays of residuals over their errors, at the `values` of the first parameters."""
        fixed = [np.array([value]) for value in FIXED_VALUES.values()]
        omega_m, w, wa = [*values, *fixed[len(values) - 1 :]]
        mu = self._series.compute_moduli(omega_m, w, wa)
        pulls = [mu @ self._triangle[:, :-1].T - self._triangle[:, -1]]
        if prior := self._universe.omega_m:
            pulls.append((omega_m - prior[0]) / prior[1])
        if prior := self._universe.cmb_shift:
            pulls.append((compute_cmb_shift(omega_m, w, wa)[..., None] - prior[0]) / prior[1])
        return [*pulls, self.probes.compute_pulls(omega_m, w, wa)] if self.probes else pulls

    def compute_chi2(self, axes: Sequence[np.ndarray]) -> np.ndarray:
        """Return χ² on the grid whose `axes` are those of Ωm, and of any of w and wa."""
        pulls = self._list_pulls([axis[..., None] for axis in np.ix_(*axes)])
        return reduce(np.add, (np.vecdot(values, values) for values in pulls))

    def find_minimum(self, parameter_count: int) -> OptimizeResult:
        """Minimise χ², which is twice the result's `cost`, over the first `parameter_count`."""
        bounds = np.array(list(PRIOR_RANGES.values()))[:parameter_count].T
        start = [Cosmology.omega_m, *FIXED_VALUES.values()][:parameter_count]
        return least_squares(
            lambda x: np.concatenate(self._list_pulls(x[:, None])), start, bounds=bounds
        )


def _tabulate_chi2(
    likelihood: _Likelihood, limits: np.ndarray, node_counts: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the axes and the χ² of a grid that closely encloses the posterior.

    Parameters
    ----------
    likelihood : _Likelihood
    limits : ndarray, shape (n_parameters, 2)
        Of the first grid.
    node_counts : ndarray of int, shape (n_parameters,)
    """
    prior_limits = np.array(list(PRIOR_RANGES.values()))[: len(limits)]
    for _ in range(MAX_REFINEMENTS):
        limits = limits.clip(prior_limits[:, :1], prior_limits[:, 1:])
        axes = [
            np.linspace(low, high, count)
            for (low, high), count in zip(limits, node_counts, strict=True)
        ]
        chi2 = likelihood.compute_chi2(axes)
        indices = np.argwhere(chi2 < chi2.min() + MAX_DELTA_CHI2)
        ends = np.c_[indices.min(axis=0) - 1, indices.max(axis=0) + 1] / (node_counts[:, None] - 1)
        is_cut = ((ends < 0) | (ends > 1)) & (limits != prior_limits)
        ends = ends.clip(0, 1) + is_cut * np.array([-GROWTH_FRACTION, GROWTH_FRACTION])
        if np.ptp(ends, axis=1).min() > 0.6 and not is_cut.any():
            break
        limits = limits[:, :1] + ends * np.diff(limits)
    return axes, chi2


def fit_cosmology(diagram: Diagram, universe: Universe | None = None) -> xr.Dataset:
    """Fit a flat cosmology to a Hubble diagram, as SNANA's wfit does.

    Parameters
    ----------
    diagram : Diagram
    universe : Universe, optional
        By default wCDM, with no prior but the flat ones of `PRIOR_RANGES`.

    Returns
    -------
    xarray.Dataset
        Each free parameter has its marginal mean and, as ``NAME_err``, half of its central 68%
        interval. ``posterior`` sums to 1 over their grids, ``NAME_grid``. ``chi2`` is the minimum
        on the grid, with ``ndof`` degrees of freedom. The attribute ``unconstrained`` lists the
        parameters whose posterior reaches the edge of the prior. For "w0wa", ``delta_chi2`` is the
        minimum χ² of ΛCDM less its own, and ``preference`` is the same as a number of σ.

    Raises
    ------
    InputError
        If `diagram` leaves no degree of freedom.
    """
    universe = universe or Universe()
    free, node_count = FREE_PARAMETERS[universe.model], NODES_PER_AXIS[universe.model]
    if (count := diagram.z.size) < (minimum := len(free) + 2):
        raise InputError(f"{count} distances are too few: {universe.model} needs {minimum}")
    likelihood, scalars = _Likelihood(diagram, universe), {"w": FIXED_VALUES["w"], "w_err": np.nan}
    limits, node_counts = (
        np.array([PRIOR_RANGES[name] for name in free]),
        np.full(len(free), node_count),
    )
    if universe.cmb or universe.model == "w0wa":
        best = likelihood.find_minimum(len(free))
    if universe.cmb:  # its posterior is a thin sheet, which a grid over the whole prior would miss
        errors = np.sqrt(np.linalg.pinv(best.jac.T @ best.jac).diagonal())
        limits = best.x[:, None] + errors[:, None] * [-FIRST_GRID_SIGMAS, FIRST_GRID_SIGMAS]
        node_counts[0] = max(node_count, CMB_OMEGA_M_NODES[bool(universe.bao)])
    if universe.model == "w0wa":
        delta_chi2 = max(2 * (likelihood.find_minimum(1).cost - best.cost), 0)
        # With two degrees of freedom, the probability of a larger Δχ² is exp(−Δχ² / 2).
        preference = abs(ndtri_exp(-delta_chi2 / 2 - np.log(2)))
        scalars |= {"delta_chi2": delta_chi2, "preference": preference}
    axes, chi2 = _tabulate_chi2(likelihood, limits, node_counts)

    posterior = np.exp((chi2.min() - chi2) / 2)
    posterior /= posterior.sum()
    unconstrained = []
    for n, (name, axis) in enumerate(zip(free, axes, strict=True)):
        marginal = np.moveaxis(posterior, n, 0).reshape(axis.size, -1).sum(axis=1)
        fine_axis = np.linspace(axis[0], axis[-1], 1001)
        cumulative = PchipInterpolator(axis, marginal + 1e-30).antiderivative()(fine_axis)
        low, high = np.interp([0.158655, 0.841345], cumulative / cumulative[-1], fine_axis)
        scalars |= {name: marginal @ axis, f"{name}_err": (high - low) / 2}
        if marginal[[0, -1]].max() > MAX_EDGE_DENSITY * marginal.max():
            unconstrained.append(name)
    prior_count = bool(universe.omega_m) + bool(universe.cmb_shift)
    prior_count += likelihood.probes.count if likelihood.probes else 0
    scalars |= {"chi2": chi2.min(), "ndof": diagram.z.size + prior_count - len(free) - 1}
    grids = {f"{name}_grid": axis for name, axis in zip(free, axes, strict=True)}
    attrs = {"model": universe.model, "unconstrained": " ".join(unconstrained)}
    attrs["probes"] = " ".join(filter(None, [universe.bao, universe.cmb]))
    return xr.Dataset({**scalars, "posterior": (list(grids), posterior)}, grids, attrs)


def draw_posterior_samples(result: xr.Dataset, count: int, seed: int = 0) -> pd.DataFrame:
    """Draw independent samples of a posterior.

    Parameters
    ----------
    result : xarray.Dataset
        From `fit_cosmology`.
    count, seed : int

    Returns
    -------
    DataFrame
        Each free parameter, and the `ln_posterior` of the sample's cell, relative to the peak.
    """
    posterior, rng = result["posterior"], np.random.default_rng(seed)
    cells = rng.choice(posterior.size, count, p=posterior.values.ravel())
    samples = {"ln_posterior": np.log(posterior.values.flat[cells] / posterior.values.max())}
    for name, index in zip(posterior.dims, np.unravel_index(cells, posterior.shape), strict=True):
        position, axis = index + rng.uniform(-0.5, 0.5, count), result[name].values
        samples[str(name).removesuffix("_grid")] = np.interp(position, np.arange(axis.size), axis)
    return pd.DataFrame(samples)


def trace_contours(
    result: xr.Dataset, fractions: tuple[float, ...] = (0.68, 0.95)
) -> list[np.ndarray]:
    """Trace the credible contours of Ωm and w, or for the model "w0wa" of w and wa.

    Parameters
    ----------
    result : xarray.Dataset
        From `fit_cosmology`.
    fractions : tuple of float
        The fraction of the posterior that each contour encloses.

    Returns
    -------
    list of ndarray, each of shape (n_points, 2)
        The two parameters along each contour. A row of NaN separates disjoint lines.
    """
    variable = result.variables["posterior"]
    axes = [result.variables[name].values for name in variable.dims[-2:]]
    posterior = variable.values.reshape(-1, *variable.shape[-2:]).sum(axis=0)
    ln_posterior = np.log(posterior.T + 1e-300)  # nearly quadratic, so it interpolates well
    generator = contour_generator(axes[0], axes[1], ln_posterior, line_type="ChunkCombinedNan")
    levels = compute_credible_levels(posterior, fractions)
    return [generator.lines(np.log(level))[0][0] for level in levels]  # type: ignore[misc]
