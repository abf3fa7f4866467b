"""How likely an object's position and host are under each class. They need no photometry."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from snsieve.io.sky import compute_galactic_latitude
from snsieve.populations.priors import Priors
from snsieve.populations.registry import Group

# Stars are taken to be as common as the path through a plane-parallel disc is long, to this power.
LATITUDE_POWER = 1.5
TYPICAL_LATITUDE_DEGREES = 45.0  # the stars' share applies here
MIN_LATITUDE_DEGREES = 3.0
ASTROMETRIC_SIGMA_ARCSEC = 0.2  # in each coordinate
GALAXY_SIGMAS_ARCSEC = np.array([0.4, 1.2, 3.6, 11.0])  # equally likely extents of a host
# Some hosts are misidentified, so this fraction of every class has the masses of any galaxy.
WRONG_HOST_FRACTION = 0.03
ANY_HOST_LOGMASS = (9.8, 1.5)


class Environment(NamedTuple):
    """What is known of an object's surroundings. An unknown value is NaN.

    For many objects, each attribute may be an array of shape (n_objects,).

    Attributes
    ----------
    latitude : float
        Galactic, in degrees.
    host_logmass, host_logmass_err : float
        log₁₀ of the host's stellar mass in solar masses, and its error.
    host_sep : float
        The distance from the host's nucleus, in arcseconds.
    """

    latitude: Any = math.nan
    host_logmass: Any = math.nan
    host_logmass_err: Any = math.nan
    host_sep: Any = math.nan

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        """Read it from the `metadata` of a candidate, or from the columns of a table of objects."""
        values = {name: metadata[name] for name in cls._fields if name in metadata}
        if "ra" in metadata and "dec" in metadata:
            values["latitude"] = compute_galactic_latitude(metadata["ra"], metadata["dec"])[()]
        return cls(**values)

    def compute_weights(self, priors: Priors) -> np.ndarray:
        """Compute the factors on the prior odds of the types of `priors`, shape (..., n_types)."""
        classes = [prior.transient_class for prior in priors.types]
        latitude, mass, mass_error, separation = (np.asarray(v, float)[..., None] for v in self)
        sine = np.sin(np.radians(np.abs(latitude).clip(MIN_LATITUDE_DEGREES)))
        star_weight = (np.sin(np.radians(TYPICAL_LATITUDE_DEGREES)) / sine) ** LATITUDE_POWER
        factors = [np.where([entry.group is Group.STAR for entry in classes], star_weight, 1)]
        if priors.hosts:
            means, sigmas = np.transpose([*(c.host_logmass for c in classes), ANY_HOST_LOGMASS])
            sigmas = np.hypot(sigmas, np.nan_to_num(mass_error))
            density = np.exp(-0.5 * ((mass - means) / sigmas) ** 2) / sigmas
            odds = density[..., :-1] / density[..., -1:]
            factors.append(odds * (1 - WRONG_HOST_FRACTION) + WRONG_HOST_FRACTION)
            variances = ASTROMETRIC_SIGMA_ARCSEC**2 + np.append(0, GALAXY_SIGMAS_ARCSEC) ** 2
            density = np.exp(-0.5 * separation**2 / variances) / variances
            odds = density[..., :1] / density[..., 1:].mean(axis=-1, keepdims=True).clip(1e-300)
            factors.append(1 + np.array([entry.nuclear_fraction for entry in classes]) * (odds - 1))
        return math.prod(np.where(np.isnan(factor), 1, factor) for factor in factors)  # type: ignore[return-value]
