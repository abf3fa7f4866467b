"""The population of normal Ia in SALT's parameters, and the Tripp formula."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from snsieve.models.salt import DEFAULT_SALT

STEP_LOGMASS = 10.0  # log10 of solar masses; a host above it is massive
RV_RANGE = (1.0, 7.0)


def compute_tripp_weights(alpha: float | np.ndarray, beta: float | np.ndarray) -> np.ndarray:
    """Compute the weights of (m_B, x1, c) in the formula of Tripp (1998).

    The distance modulus is ``(m_B, x1, c) @ weights - M_B``.

    Parameters
    ----------
    alpha, beta : float or ndarray, broadcastable to shape (...)
        The magnitudes per unit of x1 and of c.

    Returns
    -------
    ndarray, shape (..., 3)
        (1, α, −β).
    """
    return np.stack(np.broadcast_arrays(1.0, alpha, -beta), axis=-1)


class Skewed(NamedTuple):
    """An asymmetric Gaussian: two half-Gaussians that meet at the mode.

    Attributes
    ----------
    peak : float
        The mode.
    below, above : float
        The standard deviation on each side of it.
    """

    peak: float
    below: float
    above: float

    def draw_values(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draw `size` values with `rng`."""
        is_low = rng.random(size) < self.below / (self.below + self.above)
        return self.peak + np.abs(rng.normal(size=size)) * np.where(is_low, -self.below, self.above)


class HostDust(NamedTuple):
    """The dust in front of the Ia in one class of host (Brout & Scolnic 2021).

    Attributes
    ----------
    ebv_scale : float
        The mean of the exponential distribution of E(B−V), in mag.
    rv_mean, rv_scatter : float
        Of the Gaussian distribution of R_V, which is truncated to `RV_RANGE`.
    """

    ebv_scale: float
    rv_mean: float
    rv_scatter: float

    @property
    def rv_probabilities(self) -> np.ndarray:
        """The Gaussian's cumulative probability at each end of `RV_RANGE`."""
        return ndtr(np.subtract(RV_RANGE, self.rv_mean) / self.rv_scatter)

    def draw_values(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draw with `rng` E(B−V) and R_V, with shape (2, `size`)."""
        low, high = self.rv_probabilities
        rv = self.rv_mean + self.rv_scatter * ndtri(rng.uniform(low, high, size))
        return np.array([rng.exponential(self.ebv_scale, size), rv])


@dataclass(frozen=True)
class IaPopulation:
    """Normal Ia, as the rolling simulator draws them from a SALT model.

    Attributes
    ----------
    salt : str
        The SALT model. Its model errors and colour dispersion add to `grey_scatter`.
    abs_mag : float
        M_B in SNANA's convention, at H0 = 70.
    alphas, betas : tuple of float
        The Tripp coefficients. Each supernova takes one of each at random.
    grey_scatter : float
        Achromatic scatter, in mag.
    x1_young, x1_old, c : Skewed
        The distributions of x1 in young and in old stellar populations, and of c.
    rate : float
        Multiplies the volumetric rate.
    from_template : bool
        Whether the population model's Ia template replaces SALT, to vary a training set.
    dust : tuple of HostDust, optional
        Of low-mass and of massive hosts. With dust, `c` and `betas` are the intrinsic ones,
        and SALT's colour dispersion is not added.
    mass_step : float
        How much brighter a Ia is in a massive host, apart from dust, in mag.
    """

    salt: str = DEFAULT_SALT
    abs_mag: float = -19.365
    alphas: tuple[float, ...] = (0.167,)
    betas: tuple[float, ...] = (3.1,)
    grey_scatter: float = 0.09
    x1_young: Skewed = Skewed(0.5, 0.8, 0.55)  # noqa: RUF009
    x1_old: Skewed = Skewed(-0.95, 0.85, 0.95)  # noqa: RUF009
    c: Skewed = Skewed(-0.05, 0.05, 0.15)  # noqa: RUF009
    rate: float = 1.0
    from_template: bool = False
    dust: tuple[HostDust, HostDust] | None = None
    mass_step: float = 0.0

    def widen_distributions(self, factor: float) -> Self:
        """Return a copy whose distributions of x1 and c are `factor` times as wide."""
        young, old, c = (
            Skewed(peak, factor * below, factor * above)
            for peak, below, above in (self.x1_young, self.x1_old, self.c)
        )
        return replace(self, x1_young=young, x1_old=old, c=c)


# Fitted to the DES-SN5YR sample by assets/build/fit_des_sn5yr.py.
DUSTY_IA = IaPopulation(
    alphas=(0.175,),
    betas=(1.887,),
    grey_scatter=0.068,
    x1_young=Skewed(0.404, 0.766, 0.637),
    x1_old=Skewed(-0.927, 0.943, 0.527),
    c=Skewed(-0.089, 0.042, 0.042),
    dust=(HostDust(0.133, 2.365, 0.93), HostDust(0.145, 1.832, 0.644)),
    mass_step=0.045,
)
