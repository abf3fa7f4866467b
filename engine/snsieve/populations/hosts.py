"""Host galaxies: their masses, star-formation rates and magnitudes, weighted by a class's rate."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

LOG_MASS_STEP = 0.02
LOG_MASSES = np.arange(7.5, 12.0, LOG_MASS_STEP)  # log10(stellar mass / solar mass)
# Schechter functions at z ≈ 0.5, rounded from Muzzin et al. (2013). Rows: star-forming, passive.
BREAK_LOG_MASS = np.array([[10.75], [10.85]])
LOW_MASS_SLOPE = np.array([[-1.3], [-0.45]])
RELATIVE_DENSITY = np.array([[1.0], [0.8]])
PASSIVE_SFR_DEX = -2.0  # relative to the main sequence
SFR_SCATTER_DEX = 0.3


class HostWeighting(NamedTuple):
    """A class's rate in a galaxy: ``(per_mass * mass + per_sfr * sfr) * mass**mass_power``.

    Attributes
    ----------
    per_mass, per_sfr : float
        Per solar mass, and per solar mass per year of star formation. Only their ratio matters.
    mass_power : float
    star_forming, passive : bool
        Whether the class occurs in star-forming and in passive galaxies.
    """

    per_mass: float = 0.0
    per_sfr: float = 1.0
    mass_power: float = 0.0
    star_forming: bool = True
    passive: bool = True


STAR_FORMATION = HostWeighting()
ANY_GALAXY = HostWeighting(per_mass=1.0, per_sfr=0.0, mass_power=-1.0)


def compute_log_sfr(log_mass: np.ndarray, is_passive: np.ndarray | float) -> np.ndarray:
    """Compute the mean log10(solar masses per year); `log_mass` and `is_passive` broadcast."""
    return 0.5 + 0.7 * (log_mass - 10) + PASSIVE_SFR_DEX * is_passive


@cache
def _compute_host_cdf(weighting: HostWeighting) -> np.ndarray:
    """Compute the CDF of `weighting` over `LOG_MASSES`, star-forming and then passive, flat."""
    mass, ratio = 10**LOG_MASSES, 10 ** (LOG_MASSES - BREAK_LOG_MASS)
    sfr = 10 ** compute_log_sfr(LOG_MASSES, np.array([[False], [True]]))
    rate = (weighting.per_mass * mass + weighting.per_sfr * sfr) * mass**weighting.mass_power
    rate = np.where([[weighting.star_forming], [weighting.passive]], rate, 0)
    weights = (RELATIVE_DENSITY * ratio ** (LOW_MASS_SLOPE + 1) * np.exp(-ratio) * rate).cumsum()
    return weights / weights[-1]


def draw_hosts(
    weighting: HostWeighting, z: np.ndarray, mu: np.ndarray, rng: Generator
) -> dict[str, np.ndarray]:
    """Draw host galaxies, whose magnitudes are tuned to the DES five-year simulation's.

    Parameters
    ----------
    weighting : HostWeighting
    z, mu : ndarray, shape (n_objects,)
        Redshifts and distance moduli.
    rng : Generator

    Returns
    -------
    dict of ndarray, each of shape (n_objects,)
        `host_logmass`, `host_logsfr`, `host_passive`, `host_mag` in r, and `host_sb`, the surface
        brightness at the transient in r mag per square arcsecond.
    """
    cell = _compute_host_cdf(weighting).searchsorted(rng.random(z.size))
    is_passive = cell >= LOG_MASSES.size
    log_mass = LOG_MASSES[cell % LOG_MASSES.size] + LOG_MASS_STEP * rng.random(z.size)
    sfr_deviate, mag_deviate, offset_deviate = rng.standard_normal((3, z.size))
    k_correction = np.where(is_passive, 0.45 + 1.3 * z, 0.1 * z)
    mag = mu - 20.25 - 1.6 * (log_mass - 10) + k_correction - 0.3 * sfr_deviate + 0.3 * mag_deviate
    return {
        "host_logmass": log_mass,
        "host_logsfr": compute_log_sfr(log_mass, is_passive) + SFR_SCATTER_DEX * sfr_deviate,
        "host_passive": is_passive,
        "host_mag": mag,
        "host_sb": mag + 1.45 + 0.2 / (z + 0.02) + 1.1 * offset_deviate,  # near hosts are extended
    }


def compute_host_colours(waves: np.ndarray) -> np.ndarray:
    """Compute a typical host's flux at `waves` (Å, any shape), relative to its flux in r."""
    return (waves / 6400) ** np.where(waves < 6400, 3.5, 2.4)
