"""Priors on a candidate's redshift."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from snsieve.core.constants import DEFAULT_MAX_REDSHIFT, MAX_REDSHIFT
from snsieve.core.errors import InputError
from snsieve.core.quadrature import GAUSSIAN_NODES, GAUSSIAN_WEIGHTS, REDSHIFT_SPACING, Spacing
from snsieve.core.ragged import compute_offsets
from snsieve.io.photoz import read_photoz

MIN_REDSHIFT = 0.001  # nearer than about 4 Mpc, a redshift says nothing of the distance
GAUSSIAN_SUPPORT_SIGMA = 5.0
MAX_NARROW_SIGMA_STEPS = 0.08  # three Gauss-Hermite nodes cover a narrower prior


@dataclass(frozen=True)
class RedshiftNodes:
    """Quadrature over the redshift priors of one or more objects, end to end.

    Attributes
    ----------
    z : ndarray, shape (n_nodes,)
    weight : ndarray, shape (n_nodes,)
        Each node's fraction of its object's prior.
    penalty : ndarray, shape (n_nodes,)
        −2 ln of the prior's density over its peak: the redshift's term of χ².
    counts : ndarray of int, shape (n_objects,)
        The number of nodes of each object.
    """

    z: np.ndarray
    weight: np.ndarray
    penalty: np.ndarray
    counts: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        """The index of each object's first node, with shape (n_objects,)."""
        return compute_offsets(self.counts)[:-1]

    @cached_property
    def means(self) -> np.ndarray:
        """Each object's mean redshift, with shape (n_objects,)."""
        return np.add.reduceat(self.weight * self.z, self.starts)

    @cached_property
    def widths(self) -> np.ndarray:
        """Each object's standard deviation, with shape (n_objects,)."""
        offsets = self.z - self.means.repeat(self.counts)
        return np.sqrt(np.add.reduceat(self.weight * offsets**2, self.starts))

    @cached_property
    def ln_nearness(self) -> np.ndarray:
        """ln(1 / z), less ln of its mean under the object's prior; shape (n_nodes,)."""
        mean = np.add.reduceat(self.weight / self.z, self.starts)
        return -np.log(self.z * mean.repeat(self.counts))

    def select_nodes(self, mask: np.ndarray) -> Self:
        """Select nodes by `mask`, of shape (n_nodes,), keeping their weights."""
        counts = np.add.reduceat(mask, self.starts, dtype=int)
        selected = type(self)(self.z[mask], self.weight[mask], self.penalty[mask], counts)
        vars(selected)["ln_nearness"] = self.ln_nearness[mask]
        return selected

    def get_slice(self, index: int) -> slice:
        """Return the range of the nodes of the object at `index`."""
        return slice(self.starts[index], self.starts[index] + self.counts[index])

    @classmethod
    def concatenate_nodes(cls, parts: Iterable[Self]) -> Self:
        """Join the objects of `parts`."""
        columns = zip(*((p.z, p.weight, p.penalty, p.counts) for p in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @classmethod
    def from_density(
        cls, z: np.ndarray, width: np.ndarray, density: np.ndarray, counts: np.ndarray
    ) -> Self:
        """Build the quadrature of tabulated densities.

        Parameters
        ----------
        z, width : ndarray, shape (n_nodes,)
            The nodes, and the interval of redshift that each represents.
        density : ndarray, shape (n_nodes,)
            The prior at each node, normalised to 1 at its peak.
        counts : ndarray of int, shape (n_objects,)

        Returns
        -------
        RedshiftNodes
        """
        weight = width * density
        weight /= np.add.reduceat(weight, compute_offsets(counts)[:-1]).repeat(counts)
        return cls(z, weight, -2 * np.log(density), counts)

    @classmethod
    def from_redshifts(cls, z: np.ndarray) -> Self:
        """Build one node for each exact redshift of `z`, which has shape (n_objects,)."""
        return cls(z, np.ones(z.size), np.zeros(z.size), np.ones(z.size, int))

    @classmethod
    def from_gaussians(
        cls, mean: np.ndarray, sigma: float, low: np.ndarray, high: np.ndarray, spacing: Spacing
    ) -> Self:
        """Build the quadrature of truncated Gaussians.

        Parameters
        ----------
        mean : ndarray, shape (n_objects,)
        sigma : float
        low, high : ndarray, shape (n_objects,)
            The redshifts at which each is truncated.
        spacing : Spacing

        Returns
        -------
        RedshiftNodes
        """
        z, width, counts = spacing.compute_ragged_quadrature(low, high)
        density = np.exp(-0.5 * ((z - mean.repeat(counts)) / sigma) ** 2)
        return cls.from_density(z, width, density.clip(1e-300), counts)

    def repeat_nodes(self, times: int) -> Self:
        """Repeat one object's nodes for `times` objects."""
        if times == 1:
            return self
        arrays = (self.z, self.weight, self.penalty, self.counts)
        return type(self)(*(np.tile(array, times) for array in arrays))

    def compute_quantiles(
        self, fractions: ArrayLike, weight: np.ndarray | None = None, index: int = 0
    ) -> np.ndarray:
        """Compute quantiles of one object's redshift.

        Parameters
        ----------
        fractions : array_like
            The cumulative probabilities.
        weight : ndarray, shape (counts[index],), optional
            Replaces the prior's weights, for a posterior.
        index : int
            Of the object.

        Returns
        -------
        ndarray
            With the shape of `fractions`.
        """
        nodes = self.get_slice(index)
        weight = self.weight[nodes] if weight is None else weight
        cumulative = (weight.cumsum() - weight / 2) / weight.sum()
        return np.interp(np.asarray(fractions), cumulative, self.z[nodes])


class RedshiftPrior(ABC):
    """What is known of the redshift before the candidate's own light is used."""

    @property
    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The redshifts outside which the prior is negligible."""

    @abstractmethod
    def build_nodes(self, low: float, high: float, spacing: Spacing) -> RedshiftNodes:
        """Build the quadrature of the prior, truncated and normalised to a range of redshift.

        Parameters
        ----------
        low, high : float
            The range, which lies within `support`.
        spacing : Spacing
            The steps between nodes.

        Returns
        -------
        RedshiftNodes
        """

    @abstractmethod
    def compute_density(self, z: np.ndarray) -> np.ndarray:
        """Compute the prior at the redshifts `z`, of any shape, relative to its peak."""

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        nodes = self.build_nodes(*self.support, REDSHIFT_SPACING)
        return float(nodes.means[0]), float(nodes.widths[0])

    @property
    def width(self) -> float:
        """The photo-z error that the prior amounts to."""
        return self.moments[1]


def _check_redshift(name: str, z: float) -> None:
    if not 0 < z <= MAX_REDSHIFT:
        raise InputError(
            f"the redshift {name} must be above 0 and at most {MAX_REDSHIFT:g}, got {z:g}"
        )


@dataclass(frozen=True)
class Gaussian(RedshiftPrior):
    """A measured redshift, truncated at zero.

    Attributes
    ----------
    z : float
        The heliocentric redshift.
    sigma : float
        Its error. With 0 it is exact.
    """

    z: float
    sigma: float

    def __post_init__(self) -> None:
        _check_redshift("z", self.z)
        if not 0 <= self.sigma < np.inf:
            raise InputError(
                f"the redshift's error sigma must be zero or positive, got {self.sigma:g}"
            )

    def __str__(self) -> str:
        return f"z = {self.z:g} ± {self.sigma:g}" if self.sigma else f"z = {self.z:g}"

    @property
    def width(self) -> float:
        return self.sigma

    @property
    def support(self) -> tuple[float, float]:
        margin = GAUSSIAN_SUPPORT_SIGMA * self.sigma
        # Only a prior with weight above DEFAULT_MAX_REDSHIFT justifies the larger flux tables.
        is_near = self.z + 3 * self.sigma <= DEFAULT_MAX_REDSHIFT
        top = DEFAULT_MAX_REDSHIFT if is_near else MAX_REDSHIFT
        return max(self.z - margin, min(MIN_REDSHIFT, self.z / 2)), min(self.z + margin, top)

    def compute_density(self, z: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * ((z - self.z) / max(self.sigma, 1e-9)) ** 2)

    def build_nodes(self, low: float, high: float, spacing: Spacing) -> RedshiftNodes:
        if high - low < 1e-7:
            return RedshiftNodes.from_redshifts(np.array([self.z]))
        is_narrow = self.sigma < MAX_NARROW_SIGMA_STEPS * spacing.compute_step(self.z)
        if is_narrow and low < self.z - 2 * self.sigma < high:
            z = self.z + self.sigma * GAUSSIAN_NODES
            return RedshiftNodes(z, GAUSSIAN_WEIGHTS, GAUSSIAN_NODES**2, np.array([3]))
        mean, lows, highs = np.array([[self.z], [low], [high]])
        return RedshiftNodes.from_gaussians(mean, self.sigma, lows, highs, spacing)


@dataclass(frozen=True)
class Spectroscopic(Gaussian):
    """A redshift from a spectrum.

    Attributes
    ----------
    z : float
        The heliocentric redshift.
    sigma : float
        Its error. By default it is exact.
    """

    sigma: float = 0.0


@dataclass(frozen=True)
class Range(RedshiftPrior):
    """A flat prior on the redshift.

    Attributes
    ----------
    low, high : float
        Its limits.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        _check_redshift("high", self.high)
        if not 0 <= self.low <= self.high:
            raise InputError(f"the redshift low must be from 0 to {self.high:g}, got {self.low:g}")

    def __str__(self) -> str:
        return f"z from {self.low:g} to {self.high:g}"

    @property
    def support(self) -> tuple[float, float]:
        return max(self.low, min(MIN_REDSHIFT, self.high / 2)), self.high

    def compute_density(self, z: np.ndarray) -> np.ndarray:
        return 1.0 * ((self.low <= z) & (z <= self.high))

    def build_nodes(self, low: float, high: float, spacing: Spacing) -> RedshiftNodes:
        z, width = spacing.compute_quadrature(low, high)
        return RedshiftNodes.from_density(z, width, np.ones(z.size), np.array([z.size]))


NO_REDSHIFT = Range(0.0, DEFAULT_MAX_REDSHIFT)


class Tabulated(RedshiftPrior):
    """A tabulated P(z): linear between the given redshifts, and zero outside them.

    Parameters
    ----------
    z : ndarray, shape (n_redshifts,)
        Distinct redshifts, in any order.
    p : ndarray, shape (n_redshifts,)
        The density at each, in any normalisation.
    """

    def __init__(self, z: np.ndarray, p: np.ndarray) -> None:
        z, p = np.asarray(z, float), np.asarray(p, float)
        if z.shape != p.shape or z.size < 2 or np.unique(z).size < z.size:
            raise InputError(
                "P(z) needs two or more distinct redshifts, each with a probability; got "
                f"{z.size} redshifts ({np.unique(z).size} distinct) and {p.size} probabilities"
            )
        if not (np.isfinite([z, p]).all() and p.min() >= 0 and p.max() > 0):
            raise InputError("P(z) must be finite, nowhere negative and somewhere positive")
        order = z.argsort()
        self.z, self.p = z[order], p[order] / p.max()
        mass = np.diff(self.z) * (self.p[1:] + self.p[:-1])
        if mass[(self.z[1:] > MIN_REDSHIFT) & (self.z[:-1] < MAX_REDSHIFT)].sum() < mass.sum() / 2:
            raise InputError(f"most of P(z) lies outside redshifts 0 to {MAX_REDSHIFT:g}")

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Read the file `path`, which holds one object's P(z)."""
        return cls.from_tables(read_photoz(path))

    @classmethod
    def from_tables(cls, tables: dict[str, np.ndarray]) -> Self:
        """Convert the one P(z) in `tables`, an array of shape (2, n_redshifts) by id."""
        if len(tables) != 1:
            raise InputError(f"the file has P(z) of {len(tables)} objects; read it as photoz")
        return cls(*next(iter(tables.values())))

    def __str__(self) -> str:
        return "tabulated P(z) with mean {:.3g} and width {:.2g}".format(*self.moments)

    def __repr__(self) -> str:
        return f"Tabulated(z={self.z.tolist()}, p={self.p.tolist()})"

    @cached_property
    def support(self) -> tuple[float, float]:
        """The redshifts outside which P(z) is below 1e-6 of its peak."""
        inside = np.flatnonzero(self.p > 1e-6)
        low, high = self.z[[max(inside[0] - 1, 0), min(inside[-1] + 1, self.z.size - 1)]]
        return float(max(low, MIN_REDSHIFT)), float(min(high, MAX_REDSHIFT))

    def compute_density(self, z: np.ndarray) -> np.ndarray:
        return np.interp(z, self.z, self.p, 0, 0)

    def build_nodes(self, low: float, high: float, spacing: Spacing) -> RedshiftNodes:
        # Two-point Gauss rules for the prior itself, one per panel, are exact however spiky the
        # table is, and need no more nodes for a finely sampled one.
        edges, _ = spacing.compute_quadrature(low, high)
        knots = np.union1d(edges, self.z[(self.z > low) & (self.z < high)])
        x, w = np.polynomial.legendre.leggauss(3)
        half = np.diff(knots)[:, None] / 2
        z = (knots[:-1, None] + half * (1 + x)).ravel()
        density = np.interp(z, self.z, self.p) + 1e-30
        mass = (half * w).ravel() * density
        panel = edges.searchsorted(z) - 1

        total = np.bincount(panel, mass)
        mean = np.bincount(panel, mass * z) / total
        offset = z - mean[panel]
        variance, third = (np.bincount(panel, mass * offset**n) / total for n in (2, 3))
        skew = third / (2 * variance)
        half_gap = np.sqrt(variance + skew**2)
        nodes = np.column_stack([mean + skew - half_gap, mean + skew + half_gap]).ravel()
        distances = np.column_stack([half_gap + skew, half_gap - skew])
        weight = (distances * (total / half_gap)[:, None]).ravel()
        height = (np.bincount(panel, mass * density) / total).repeat(2)
        penalty = -2 * np.log(height / height.max())
        return RedshiftNodes(nodes, weight / weight.sum(), penalty, np.array([nodes.size]))
