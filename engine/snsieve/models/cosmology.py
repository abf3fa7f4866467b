"""Distances in a flat universe of matter and dark energy.

astropy's integrals are too slow to follow a slider, or to fill a grid of cosmologies.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import ArrayLike

from snsieve.core.constants import PECULIAR_VELOCITY_KM_S, SPEED_OF_LIGHT_KM_S
from snsieve.core.errors import InputError
from snsieve.core.validation import check_range

RECOMBINATION_REDSHIFT = 1089.0
SERIES_DEGREE = 11  # gives distance moduli to 1e-6 mag
_REDSHIFTS = np.linspace(0, 10, 2001)


@dataclass(frozen=True)
class Cosmology:
    """A flat wCDM cosmology, with no radiation.

    Attributes
    ----------
    h0 : float
        The Hubble constant in km/s/Mpc, from 10 to 200.
    omega_m : float
        The present density of matter over the critical density, from 0 to 1.
    w : float
        The constant equation of state of dark energy, from -5 to 1.
    """

    h0: float = 70.0
    omega_m: float = 0.3
    w: float = -1.0

    def __post_init__(self) -> None:
        check_range("h0", self.h0, 10, 200)
        check_range("omega_m", self.omega_m, 0, 1)
        check_range("w", self.w, -5, 1)

    @classmethod
    def from_astropy(cls, cosmology: Any) -> Self:
        """Convert one of astropy's cosmologies.

        Photons and neutrinos are counted as matter: `omega_m` is ``Om0 + Onu0 + Ogamma0``. For
        `astropy.cosmology.Planck18` that changes distance moduli by under 0.001 mag to z = 5.

        Parameters
        ----------
        cosmology : astropy.cosmology.FLRW
            It must be flat, with a constant w.

        Returns
        -------
        Cosmology

        Raises
        ------
        InputError
            If it has curvature or an evolving w, or a parameter is out of range.
        """
        from astropy.cosmology import FLRW  # imported lazily, as the import is slow

        if not isinstance(cosmology, FLRW):
            raise InputError(f"cosmology must be an astropy.cosmology.FLRW, got {cosmology!r}")
        w = float(cosmology.w(0))
        unsupported = {name: getattr(cosmology, name, 0) for name in ["Ok0", "wa", "wz"]}
        for name, value in (unsupported | {"w(1) - w(0)": cosmology.w(1) - w}).items():
            if abs(value) > 1e-12:
                raise InputError(f"{name} must be 0 in a flat wCDM cosmology, got {value:g}")
        omega_m = cosmology.Om0 + cosmology.Onu0 + cosmology.Ogamma0
        return cls(float(cosmology.H0.to_value("km / (Mpc s)")), float(omega_m), w)

    def to_astropy(self) -> Any:
        """Convert to an `astropy.cosmology.FlatwCDM` with no photons or neutrinos (Tcmb0 = 0)."""
        from astropy.cosmology import FlatwCDM  # imported lazily, as the import is slow

        return FlatwCDM(self.h0, self.omega_m, w0=self.w, Tcmb0=0)

    def compute_distance_modulus(self, redshift: ArrayLike) -> np.ndarray:
        """Compute distance moduli.

        Parameters
        ----------
        redshift : array_like
            Above 0 and at most 10, of any shape.

        Returns
        -------
        ndarray
            In magnitudes, with the shape of `redshift`.
        """
        z = np.asarray(redshift)
        comoving = z * np.interp(z, _REDSHIFTS, _average_inverse_expansion(self.omega_m, self.w))
        return 5 * np.log10((1 + z) * comoving * (SPEED_OF_LIGHT_KM_S / self.h0)) + 25


class DistanceSeries:
    """Distances for a grid of cosmologies, as a Chebyshev series in ln(1 + z).

    The series is represented by its values at ``n_nodes = SERIES_DEGREE + 1`` redshifts, so the
    cost of a cosmology does not depend on the number of data.

    Parameters
    ----------
    z : ndarray, shape (n_data,)
        The redshifts of the data.

    Attributes
    ----------
    interpolation : ndarray, shape (n_data, n_nodes)
        Converts values at the nodes to values at `z`.
    """

    def __init__(self, z: np.ndarray) -> None:
        half_range = np.log1p(z.max()) / 2
        nodes = chebyshev.chebpts1(SERIES_DEGREE + 1)
        self._node_z = np.expm1(half_range * (nodes + 1))
        to_series = np.linalg.inv(chebyshev.chebvander(nodes, SERIES_DEGREE))
        integral = chebyshev.chebval(nodes, chebyshev.chebint(to_series, lbnd=-1, scl=half_range))
        self._averaging = integral * (1 + self._node_z[:, None]) / self._node_z
        polynomials = chebyshev.chebvander(np.log1p(z) / half_range - 1, SERIES_DEGREE)
        self.interpolation = polynomials @ to_series

    def compute_moduli(self, omega_m: np.ndarray, w: np.ndarray, wa: np.ndarray) -> np.ndarray:
        """Compute the distance moduli at the nodes, less 5 log10(z (1 + z)) and a constant.

        Parameters
        ----------
        omega_m, w, wa : ndarray, broadcastable to shape (..., 1)

        Returns
        -------
        ndarray, shape (..., n_nodes)
            In magnitudes.
        """
        inverse_expansion = compute_inverse_expansion(self._node_z, omega_m, w, wa)
        return 5 * np.log10(inverse_expansion @ self._averaging)


def compute_dark_energy_density(z: np.ndarray, w: np.ndarray, wa: np.ndarray) -> np.ndarray:
    """Compute the density of dark energy at `z` over today's. `z`, `w` and `wa` broadcast."""
    return np.exp(3 * (1 + w + wa) * np.log1p(z) - 3 * wa * z / (1 + z))


def compute_inverse_expansion(
    z: ArrayLike, omega_m: ArrayLike, w: ArrayLike, wa: ArrayLike = 0.0
) -> np.ndarray:
    """Compute H0 / H(z).

    Parameters
    ----------
    z, omega_m, w, wa : array_like
        They broadcast. The equation of state of dark energy is ``w + wa z / (1 + z)``.

    Returns
    -------
    ndarray
        With the broadcast shape.
    """
    z, omega_m, w, wa = map(np.asarray, (z, omega_m, w, wa))
    dark_energy = compute_dark_energy_density(z, w, wa)
    return 1 / np.sqrt(omega_m * (1 + z) ** 3 + (1 - omega_m) * dark_energy)


@lru_cache(maxsize=64)  # 16 kB each
def _average_inverse_expansion(omega_m: float, w: float) -> np.ndarray:
    """Average H0 / H from 0 to each of `_REDSHIFTS`, for `omega_m` and `w`.

    Unlike the distance, this mean interpolates well near z = 0.
    """
    inverse = compute_inverse_expansion((_REDSHIFTS[1:] + _REDSHIFTS[:-1]) / 2, omega_m, w)
    return np.append(1, np.cumsum(inverse) / np.arange(1, _REDSHIFTS.size))


def compute_cmb_shift(omega_m: np.ndarray, w: np.ndarray, wa: np.ndarray) -> np.ndarray:
    """Compute the CMB shift parameter R, with no radiation.

    The variable of integration is the square root of the scale factor, in which the integrand is
    smooth.

    Parameters
    ----------
    omega_m, w, wa : ndarray, broadcastable to shape (..., 1)

    Returns
    -------
    ndarray, shape (...)
    """
    nodes, weights = legendre.leggauss(16)
    lower_limit = (1 + RECOMBINATION_REDSHIFT) ** -0.5
    root = lower_limit + (1 - lower_limit) * (nodes + 1) / 2
    integrand = np.sqrt(omega_m) * compute_inverse_expansion(root**-2 - 1, omega_m, w, wa)
    return integrand @ (weights * (1 - lower_limit) / root**3)


def compute_distance_scatter(z: np.ndarray | float) -> np.ndarray | float:
    """Compute the scatter in ln(flux) that peculiar velocities cause.

    Parameters
    ----------
    z : ndarray or float
        Redshifts, of any shape.

    Returns
    -------
    ndarray or float
        With the shape of `z`.
    """
    return 2 * PECULIAR_VELOCITY_KM_S / SPEED_OF_LIGHT_KM_S / z
