"""The likelihood of one component at each redshift: the kernels' inputs and outputs."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from snsieve.classify.bayesian.grid import Component
from snsieve.classify.bayesian.kernels import FAINT_SNR, integrate_cells
from snsieve.classify.bayesian.likelihood_model import get_likelihood_model
from snsieve.classify.epochs import EPOCH_SPAN_DAYS, Points
from snsieve.core.constants import FLUX_ZERO_POINT, MAG_PER_LN_FLUX
from snsieve.data.bandpass import Bandpass
from snsieve.data.redshift import RedshiftNodes
from snsieve.models.cosmology import compute_distance_scatter
from snsieve.models.cube import fill_grid
from snsieve.models.synthetic import LN_REDSHIFT_STEP, get_band_terms
from snsieve.populations.environment import Environment
from snsieve.populations.priors import Priors
from snsieve.populations.variability import ERROR_FLOOR, ScatterModel, compute_covariance

BLIND_SCATTER_LN_FLUX = 5.0  # about the observed brightness; so wide a prior is uninformative
SECURE_POINT_COUNT = 3  # the median of so many is not an outlier
LN_ZERO = -1e30  # stands for ln 0 where the priors allow a type no age, and keeps sums finite


@dataclass(frozen=True)
class ObservationLayout:
    """The bands and times of the points.

    Attributes
    ----------
    bands : tuple of Bandpass
        One per point. Those of one epoch run from blue to red.
    delays : tuple of float
        Each point's time after `mjd`, in observer-frame days.
    mwebv : float
        Galactic E(B−V), in mag.
    mjd : float
        The time at which the prior on age applies.
    """

    bands: tuple[Bandpass, ...]
    delays: tuple[float, ...]
    mwebv: float = 0.0
    mjd: float = 0.0

    @cached_property
    def is_one_epoch(self) -> bool:
        """Whether all points lie within the span of one epoch."""
        return max(self.delays) - min(self.delays) <= EPOCH_SPAN_DAYS

    @cached_property
    def by_band(self) -> dict[Bandpass, np.ndarray]:
        """The indices of each band's points."""
        indices_by_band: dict[Bandpass, list[int]] = {}
        for index, band in enumerate(self.bands):
            indices_by_band.setdefault(band, []).append(index)
        return {band: np.array(indices) for band, indices in indices_by_band.items()}

    @cached_property
    def waves(self) -> np.ndarray:
        """The effective wavelengths in Å, with shape (n_points,)."""
        return np.array([band.effective_wavelength for band in self.bands])


class ObservationBatch(NamedTuple):
    """Objects that were observed in the same bands.

    Attributes
    ----------
    layout : ObservationLayout
    flux, fluxerr : ndarray, shape (n_objects, n_points)
        At AB zero point 27.5.
    nodes : RedshiftNodes
        The quadrature over each object's redshift prior.
    distant_points : Points, optional
        Those of a single object that lie outside the templates' phases.
    environment : Environment
    layouts : tuple of ObservationLayout
        Each object's own times and dust, or empty if `layout` applies to all.
    """

    layout: ObservationLayout
    flux: np.ndarray
    fluxerr: np.ndarray
    nodes: RedshiftNodes
    distant_points: Points | None = None
    environment: Environment = Environment()
    layouts: tuple[ObservationLayout, ...] = ()

    @classmethod
    def concatenate_objects(cls, objects: Sequence[ObservationBatch]) -> ObservationBatch:
        """Join `objects`, each of which is one epoch of one object in the same bands."""
        layouts, flux, fluxerr, nodes, _, environments, _ = zip(*objects, strict=True)
        environment = Environment(*np.array(environments, float).T)
        arrays = np.concatenate(flux), np.concatenate(fluxerr)
        return cls(
            layouts[0], *arrays, RedshiftNodes.concatenate_nodes(nodes), None, environment, layouts
        )

    @property
    def delays(self) -> np.ndarray:
        """The delays of `layouts` or else of `layout`, with shape (n_layouts, n_points)."""
        return np.array([layout.delays for layout in self.layouts or [self.layout]])

    @property
    def mwebv(self) -> np.ndarray:
        """The Galactic E(B−V) of `layouts` or else of `layout`, with shape (n_layouts,)."""
        return np.array([layout.mwebv for layout in self.layouts or [self.layout]], float)

    def select_points(self, mask: np.ndarray) -> ObservationBatch:
        """Select the points at which the Boolean `mask`, of shape (n_points,), is true."""
        bands, delays = compress(self.layout.bands, mask), compress(self.layout.delays, mask)
        layout = replace(self.layout, bands=tuple(bands), delays=tuple(delays))
        flux, fluxerr = self.flux.compress(mask, 1), self.fluxerr.compress(mask, 1)
        return self._replace(layout=layout, flux=flux, fluxerr=fluxerr)

    @property
    def floored_error(self) -> np.ndarray:
        """`fluxerr`, with `ERROR_FLOOR` times the band's highest flux added in quadrature."""
        max_flux = self.flux.clip(0)
        if len(self.layout.by_band) < len(self.layout.bands):
            for points in self.layout.by_band.values():
                max_flux[:, points] = max_flux[:, points].max(axis=1, keepdims=True)
        return np.hypot(self.fluxerr, ERROR_FLOOR * max_flux)


class ComponentIntegrals(NamedTuple):
    """One component's integrals over stretch, A_V, age and brightness.

    Attributes
    ----------
    ln_like : ndarray, shape (n_nodes,)
        ln of the prior mean of the likelihood, at each redshift node.
    brightness : ndarray, shape (n_nodes,)
        The posterior mean of ln(flux) relative to that of `abs_mag`.
    parity : ndarray, shape (n_nodes,)
        The posterior probability of the even age nodes minus that of the odd ones.
    abs_mag : ndarray, shape (n_nodes,)
        The M_B at which the brightness is 0.
    cells : ndarray of float32, shape (3, n_nodes or 0, n_cells)
        The `by_cell` of `kernels.integrate_cells`.
    chi2 : ndarray, shape (n_objects,)
        The lowest χ² of this component and of those that were integrated before it.
    """

    ln_like: np.ndarray
    brightness: np.ndarray
    parity: np.ndarray
    abs_mag: np.ndarray
    cells: np.ndarray
    chi2: np.ndarray


class LikelihoodEvaluator:
    """Compares components with one batch of data. No method changes its state.

    Parameters
    ----------
    data : ObservationBatch
    priors : Priors
    precision : int
        One of the levels of `kernels.integrate_cells`.
    keep_cells : bool
        Whether the integrals are to hold every cell.

    Attributes
    ----------
    faintness : ndarray, shape (n_objects,)
        The flux that a peak needs to be followed up, over each object's flux, in its best point.

    Notes
    -----
    The selection also weights each redshift. The priors describe supernovae of a given apparent
    magnitude, and a step in redshift holds more of them where it spans more magnitudes.
    """

    def __init__(
        self, data: ObservationBatch, priors: Priors, precision: int, keep_cells: bool = False
    ) -> None:
        self.data, self.priors, self.precision = data, priors, precision
        self._keep_cells, z = keep_cells, data.nodes.z
        self._use_magnitudes = get_likelihood_model(priors).compares_magnitudes
        if len(data.flux) == 1 or data.layouts:
            self._z, self._rows = z, np.arange(z.size)
        else:
            # For colours, objects share the redshifts of the flux table. Distances stay exact.
            steps = np.rint(np.log1p(z) / LN_REDSHIFT_STEP).astype(int)
            is_used = np.bincount(steps) > 0
            self._z = np.expm1(is_used.nonzero()[0] * LN_REDSHIFT_STEP)
            self._rows = (is_used.cumsum() - 1)[steps]
        self._max_z, repeats = float(z.max()), data.nodes.counts if data.layouts else self._z.size
        self._delays, self._mwebv = data.delays.repeat(repeats, 0), data.mwebv.repeat(repeats)
        modulus = priors.cosmology.compute_distance_modulus(z)
        self._dimming = np.exp((FLUX_ZERO_POINT - modulus) / MAG_PER_LN_FLUX)
        self._distance_variance = np.square(compute_distance_scatter(z)) * (
            not self._use_magnitudes
        )
        self._error = data.fluxerr if self._use_magnitudes else data.floored_error
        self.faintness, selection = np.zeros(len(data.flux)), priors.selection
        if selection.peak_snr and not priors.blind:  # both limits depend on the brightness
            min_flux = np.exp((FLUX_ZERO_POINT - selection.peak_mag) / MAG_PER_LN_FLUX)
            limits = np.maximum(selection.peak_snr * data.fluxerr, min_flux)
            self.faintness = 1 / (data.flux / limits).max(axis=1).clip(1e-4)
        self._ln_weight = min(priors.selection.slope, 1) * data.nodes.ln_nearness

    @property
    def is_faint(self) -> bool:
        """Whether the S/N of one object is so low that its brightness needs a quadrature."""
        return bool(np.square(self.data.flux.clip(0) / self._error).sum() < FAINT_SNR**2)

    def select_nodes(self, mask: np.ndarray, precision: int) -> LikelihoodEvaluator:
        """Return a copy for the nodes in `mask`, at `precision`. No objects may share a layout."""
        selected = copy(self)
        selected.precision = precision
        if not mask.all():
            selected.data = self.data._replace(nodes=self.data.nodes.select_nodes(mask))
            for name in ["_z", "_delays", "_mwebv", "_dimming", "_distance_variance", "_ln_weight"]:
                vars(selected)[name] = vars(self)[name][mask]
            vars(selected)["_rows"] = np.arange(selected.data.nodes.z.size)
        return selected

    def integrate_all(self, components: Iterable[Component]) -> dict[Component, ComponentIntegrals]:
        """Integrate `components` in order. Each result has the lowest χ² so far."""
        results, chi2 = {}, None
        for component in components:
            results[component] = self.integrate_component(component, chi2)
            chi2 = results[component].chi2
        return results

    def integrate_component(
        self, component: Component, best_chi2: np.ndarray | None = None
    ) -> ComponentIntegrals:
        """Integrate one component at each redshift node.

        Parameters
        ----------
        component : Component
        best_chi2 : ndarray, shape (n_objects,), optional
            The lowest χ² of earlier components. It is not modified.

        Returns
        -------
        ComponentIntegrals
        """
        (layout, flux, _, nodes, *_), prior = self.data, component.prior
        table = np.empty((self._z.size, len(layout.bands), component.cells.shape[1]), np.float32)
        for band, points in layout.by_band.items():
            terms = get_band_terms(component.template, band, self._max_z, self.priors.dust.rv)
            coordinates = self._z, component.grid, points, self._delays, self._mwebv
            fill_grid(terms, *coordinates, self._use_magnitudes, table)

        scatter_model, mag_scatter = prior.scatter_model, prior.mag_scatter
        if self._use_magnitudes:
            scatter_model = ScatterModel(features=prior.colour_scatter)
        elif layout.is_one_epoch:
            scatter_model, mag_scatter = scatter_model._replace(grey_drift=0.0), prior.grey_scatter
        if self.priors.blind:
            scale = self._scale_to_data(component, table)
            grey = np.full(nodes.z.size, BLIND_SCATTER_LN_FLUX)
            abs_mag = MAG_PER_LN_FLUX * np.log(self._dimming / scale)
        else:
            abs_mag = np.full(nodes.z.size, prior.abs_mag, float)
            scale = self._dimming * math.exp(-prior.abs_mag / MAG_PER_LN_FLUX)
            grey = np.sqrt((mag_scatter / MAG_PER_LN_FLUX) ** 2 + self._distance_variance)
        chi2 = np.full(len(flux), -LN_ZERO) if best_chi2 is None else best_chi2.copy()
        covariance = compute_covariance(tuple(scatter_model), layout.waves, self._delays, self._z)
        node_arrays = nodes.counts, self._rows, scale, grey, nodes.penalty, self._ln_weight
        inputs = table, component.cells, covariance, flux, self._error, self.faintness, node_arrays
        options = self._use_magnitudes, self.precision, self._keep_cells
        (ln_like, brightness, parity), cells = integrate_cells(*inputs, *options, chi2)
        return ComponentIntegrals(ln_like, brightness, parity, abs_mag, cells, chi2)

    def compute_brightness_chi2(self, component: Component) -> np.ndarray:
        """Bound χ² from below at each redshift node of one object, without evaluating a grid.

        The bound is that of the redshift prior, and of the amount by which a secure point is
        brighter than the peak of `component` with no dust. Its shape is (n_nodes,).
        """
        (layout, (flux,), (error,), nodes, *_), prior = self.data, component.prior
        best_points = np.argsort(-flux / error)[:SECURE_POINT_COUNT]
        if self.priors.blind or flux[best_points[-1]] <= 3 * error[best_points[-1]]:
            return nodes.penalty
        excesses = []
        for point in best_points:
            band, rv = layout.bands[point], self.priors.dust.rv
            peaks = get_band_terms(component.template, band, self._max_z, rv)[:, :, 0].max(axis=1)
            peak = np.interp(np.log1p(nodes.z) / LN_REDSHIFT_STEP, np.arange(peaks.size), peaks)
            excesses.append(np.log((flux[point] - 2 * error[point]) / (peak * self._dimming)))
        excess = (np.median(excesses, axis=0) + prior.abs_mag / MAG_PER_LN_FLUX).clip(0)
        sigma = np.hypot(prior.grey_scatter, 2 * prior.colour_scatter) / MAG_PER_LN_FLUX
        return nodes.penalty + excess**2 / (sigma**2 + self._distance_variance)

    def _scale_to_data(self, component: Component, table: np.ndarray) -> np.ndarray:
        """Compute the factors that make the brightest model flux equal the brightest point's.

        Parameters
        ----------
        component : Component
        table : ndarray of float32, shape (n_rows, n_points, n_padded_cells)
            Its model fluxes, or their logarithms.

        Returns
        -------
        ndarray, shape (n_nodes,)
        """
        max_flux = np.maximum(self.data.flux, self.data.fluxerr).max(axis=1)
        max_model = table[:, :, : math.prod(component.shape)].max(axis=(1, 2)).astype(float)
        max_model = np.exp(max_model) if self._use_magnitudes else max_model
        return max_flux.repeat(self.data.nodes.counts) / max_model[self._rows]
