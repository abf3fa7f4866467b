"""Each type as a mixture of components: one template on a grid of stretch, A_V and age."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from snsieve.classify.bayesian.likelihood_model import get_likelihood_model
from snsieve.core.constants import MAG_PER_LN_FLUX
from snsieve.core.fastmath import VECTOR_LANES
from snsieve.core.quadrature import (
    AV_SPACING,
    DECLINE_SPACING,
    REDSHIFT_SPACING,
    RISE_SPACING,
    Spacing,
)
from snsieve.models.templates import AGES_DAYS, Template, get_template
from snsieve.populations.priors import Age, Priors, TypePrior

MAX_AV_OVER_SCALE = 25.0
DUST_TAIL = 4.0
AV_REFINEMENT = (1.0, 1.6, 5.0)  # by level; the last resolves a fit at the largest A_V
# A type with at least these two scatters has a wide likelihood, and needs fewer nodes.
BROAD_GREY_SCATTER_MAG = 0.4
BROAD_COLOUR_SCATTER_MAG = 0.11
BROAD_COARSENESS = 1.9
# Steps in age suit a template that rises in this time, and scale with the rise of any other.
TYPICAL_RISE_DAYS = (4.0, 22.0)
MIN_RELATIVE_LUMINOSITY = 1e-7  # keeps ln of the weight of an age before the explosion finite


class Axis(NamedTuple):
    """Quadrature `nodes` and their weights, `widths`, each of shape (n_nodes,)."""

    nodes: np.ndarray
    widths: np.ndarray


ZERO_AXIS = Axis(np.zeros(1), np.ones(1))


@dataclass(frozen=True, eq=False)
class Component:
    """One template of a type, on a grid whose cells run over (stretch, av, age), age fastest.

    Attributes
    ----------
    prior : TypePrior
    template : Template
    window : tuple of float
        The lowest and highest age that the prior allows, in days on the template's time axis.
    slope : float
        See `Selection.slope`.
    dust_scale : float
        The scale of the prior on A_V, in mag.
    age : Axis
        In days on the template's time axis.
    av : Axis
        In mag.
    stretch : Axis
        In ln(stretch). With one node, stretch only adds to the scatter in brightness.
    """

    prior: TypePrior
    template: Template
    window: tuple[float, float]
    slope: float
    dust_scale: float
    age: Axis
    av: Axis
    stretch: Axis = ZERO_AXIS

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of stretches, extinctions and ages."""
        return self.stretch.nodes.size, self.av.nodes.size, self.age.nodes.size

    @cached_property
    def grid(self) -> tuple[np.ndarray, ...]:
        """The `axes` of `fill_grid`: stretches, their gains in ln(flux), extinctions and ages."""
        gains = self.prior.alpha / MAG_PER_LN_FLUX * self.stretch.nodes
        return np.exp(self.stretch.nodes), gains, self.av.nodes, self.age.nodes

    def compute_luminosity(self, ages: np.ndarray) -> np.ndarray:
        """Compute the V luminosity relative to the peak at `ages` in days, of any shape."""
        return _compute_luminosity(self.template, ages)

    @property
    def visible_days(self) -> float:
        """The length of `window`, with each day weighted as the selection weights it."""
        return _compute_visible_days(self.template, self.window, self.slope)

    @cached_property
    def age_luminosity(self) -> np.ndarray:
        """The V luminosity relative to the peak, with shape (n_ages,)."""
        return self.compute_luminosity(self.age.nodes)

    @cached_property
    def age_prior(self) -> np.ndarray:
        """The prior probability of each age, with shape (n_ages,)."""
        if self.window[0] == self.window[1]:
            return np.ones(1)
        return self.age.widths * self.age_luminosity**self.slope / self.visible_days

    @cached_property
    def av_prior(self) -> np.ndarray:
        """The prior probability of each extinction, with shape (n_avs,)."""
        weight = self.av.widths * compute_dust_density(self.av.nodes, self.dust_scale)
        return weight / weight.sum()

    @cached_property
    def cells(self) -> np.ndarray:
        """The `cells` of `kernels.integrate_cells`, with shape (3, n_padded_cells).

        The parity is 1 and −1 on alternate ages. Its posterior mean is near 0 if ages are dense.
        """
        weight = self.stretch.widths / len(self.prior.templates)
        if weight.size > 1:
            sigma = self.prior.stretch_scatter
            weight = weight * np.exp(-0.5 * (self.stretch.nodes / sigma) ** 2)
            weight /= sigma * np.sqrt(2 * np.pi)
        ln_prior = np.log(weight[:, None, None] * self.av_prior[:, None] * self.age_prior)
        size, age_count = ln_prior.size, self.age.nodes.size
        cells = np.empty((3, -(-size // VECTOR_LANES) * VECTOR_LANES), np.float32)
        cells[:, size:] = [[-1e20], [0], [-1]]
        cells[0, :size] = ln_prior.ravel()
        parity, luminosity = (row[:size].reshape(-1, age_count) for row in cells[1:])
        parity[:, ::2], parity[:, 1::2], luminosity[:] = age_count > 1, -1, self.age_luminosity
        return cells


def _compute_luminosity(template: Template, ages: np.ndarray) -> np.ndarray:
    """Return the V luminosity of `template` over its peak's, at `ages` in days, of any shape."""
    luminosity = np.interp(ages, AGES_DAYS, template.v_band) / template.v_band.max()
    return np.maximum(luminosity, MIN_RELATIVE_LUMINOSITY)


@lru_cache(maxsize=256)  # every refined grid of a light curve needs it
def _compute_visible_days(template: Template, window: tuple[float, float], slope: float) -> float:
    ages = np.linspace(*window, 1001)
    return float(np.trapezoid(_compute_luminosity(template, ages) ** slope, ages))


def compute_dust_density(av: np.ndarray, scale: float) -> np.ndarray:
    """Evaluate the unnormalised prior on A_V: like exp(−A_V / scale), but with a heavier tail.

    Parameters
    ----------
    av : ndarray
        Host extinction in mag, of any shape.
    scale : float
        In mag. If it is infinite, the prior is flat.

    Returns
    -------
    ndarray
        With the shape of `av`; 1 at A_V = 0.
    """
    return (1 + av / (DUST_TAIL * scale)) ** -(DUST_TAIL + 1)


def get_redshift_spacing(priors: Priors) -> Spacing:
    """Return steps that resolve the smallest scatters in brightness and colour of `priors`."""
    sharpness = get_likelihood_model(priors).sharpness
    mag_scatter = min(prior.grey_scatter for prior in priors.transients) / sharpness
    colour_scatter = min(prior.colour_scatter for prior in priors.transients) / sharpness
    ratio = min(max(0.95 * mag_scatter, 0.08), 0.22)
    max_step = min(max(0.24 * colour_scatter, 0.012), 0.03)
    return Spacing(REDSHIFT_SPACING.origin, ratio, max_step, REDSHIFT_SPACING.min_steps)


def has_broad_likelihood(prior: TypePrior) -> bool:
    """Return whether the type `prior` scatters so widely that it needs fewer nodes."""
    has_broad_colours = prior.colour_scatter >= BROAD_COLOUR_SCATTER_MAG
    return has_broad_colours and prior.grey_scatter >= BROAD_GREY_SCATTER_MAG


def _build_age_axis(low: float, high: float, explosion: float, rise: Spacing, scale: float) -> Axis:
    """Join pieces at the explosion and the peak, with steps multiplied by `scale`."""
    if low == high:
        return Axis(np.array([low], float), np.ones(1))
    scale *= max(-explosion, 1) / np.clip(-explosion, *TYPICAL_RISE_DAYS)
    start, peak = np.clip([explosion, 0], low, high)
    pieces = []
    if start > low:  # the flux is zero before the explosion, so one node suffices
        pieces.append((np.array([(low + start) / 2]), np.array([start - low])))
    if peak > start:
        days, widths = (rise * scale).compute_quadrature(start - explosion, peak - explosion)
        pieces.append((explosion + days, widths))
    if high > peak:
        pieces.append((DECLINE_SPACING * scale).compute_quadrature(peak, high))
    return Axis(*map(np.concatenate, zip(*pieces, strict=True)))


def build_components(
    prior: TypePrior, priors: Priors, coarseness: float = 1.0, level: int = 0
) -> tuple[Component, ...]:
    """Build the grids of one type. They are cached.

    Parameters
    ----------
    prior : TypePrior
        The type.
    priors : Priors
        Supplies the priors on age and dust, and the selection.
    coarseness : float
        Multiplies the steps in age and A_V.
    level : {0, 1, 2}
        Each level makes the ages three times denser, and A_V denser by `AV_REFINEMENT`.

    Returns
    -------
    tuple of Component
        One for each template that the prior on age allows.
    """
    dust = priors.dust.scale or prior.dust_scale, priors.dust.max_av
    return _build_components(prior, priors.age, *dust, priors.selection.slope, coarseness, level)


@lru_cache(maxsize=256)
def _build_components(
    prior: TypePrior,
    age: Age,
    dust_scale: float,
    max_av: float,
    slope: float,
    coarseness: float,
    level: int,
) -> tuple[Component, ...]:
    if has_broad_likelihood(prior):
        coarseness *= BROAD_COARSENESS
    max_av = min(max_av, MAX_AV_OVER_SCALE * dust_scale)
    spacing = replace(AV_SPACING, origin=max(AV_SPACING.origin, -3 * dust_scale))
    av = Axis(*(spacing * (coarseness / AV_REFINEMENT[level])).compute_quadrature(0, max_av))

    # A steep selection gives the first hours too little weight to need dense nodes.
    rise = replace(RISE_SPACING, origin=-0.7) if slope >= 0.5 else RISE_SPACING

    components = []
    for template in map(get_template, prior.templates):
        window = age.get_template_limits(template)
        high = min(window[1], prior.max_age)
        if high > window[0] or high == window[1]:
            ages = _build_age_axis(window[0], high, template.explosion, rise, coarseness / 3**level)
            components.append(Component(prior, template, window, slope, dust_scale, ages, av))
    return tuple(components)
