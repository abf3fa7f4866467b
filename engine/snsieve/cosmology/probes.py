"""The likelihoods of baryon acoustic oscillations (BAO) and of the compressed CMB.

Both depend on the physical densities ω_b and ω_bc, which the CMB fixes to 1%. Over that range each
observable is a power law in them, so they are marginalised analytically. With BAO alone, the scale
H0 r_d is free instead. The universe is flat, and has one neutrino of 0.06 eV.
"""

import tomllib
from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg

import snsieve_assets
from snsieve.core.constants import SPEED_OF_LIGHT_KM_S
from snsieve.models.cosmology import Cosmology, compute_dark_energy_density

BAO_DATA = ("desi-dr2",)
CMB_DATA = ("planck",)
# The pivot of the power laws: ω_b and ω_bc. The next five values are CAMB 2.1's there.
PIVOT_DENSITIES = (0.02223208, 0.14207901)
DRAG_HORIZON_MPC = 147.2968
RECOMBINATION_HORIZON_MPC = 144.5878
RECOMBINATION_REDSHIFT = 1090.07
THETA_POWERS = (-0.0772, 0.2392)  # of ω_b and ω_bc in θ*, at a fixed Ωm
BAO_POWERS = (0.1285, -0.2423)  # the same in a distance over r_d
NEUTRINO_DENSITY = 0.0006449  # ω of the massive neutrino today
PHOTON_DENSITY = 2.4728e-5  # ω at 2.7255 K
RADIATION_PER_NEUTRINO = 3.044 / 3 * 7 / 8 * (4 / 11) ** (4 / 3)  # relative to the photons
MATTER_DENSITY = PIVOT_DENSITIES[1] + NEUTRINO_DENSITY
NODES_PER_BAO_INTERVAL = 2
NODES_TO_RECOMBINATION = 12


def _compute_early_density(z: np.ndarray) -> np.ndarray:
    """Return the density of matter, photons and neutrinos at `z`, over that of matter today."""
    photons = PHOTON_DENSITY * (1 + z) ** 4
    massive = np.hypot(NEUTRINO_DENSITY * (1 + z) ** 3, RADIATION_PER_NEUTRINO * photons)
    radiation = photons * (1 + 2 * RADIATION_PER_NEUTRINO)
    return (PIVOT_DENSITIES[1] * (1 + z) ** 3 + radiation + massive) / MATTER_DENSITY


def _build_quadrature(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return redshift nodes, and the weights that integrate from 0 to each of `edges`.

    The last of `edges` is recombination. The weights have shape (n_nodes, n_edges).
    """
    roots, nodes, weights = np.append(1, (1 + edges) ** -0.5), [], []
    for index in range(edges.size):  # the integrand is smooth in the root of the scale factor
        count = NODES_PER_BAO_INTERVAL if index < edges.size - 1 else NODES_TO_RECOMBINATION
        x, weight = legendre.leggauss(count)
        width = roots[index] - roots[index + 1]
        root = roots[index + 1] + width * (x + 1) / 2
        nodes.append(root**-2 - 1)
        weights.append(np.outer(weight * width / root**3, np.arange(edges.size) >= index))
    return np.concatenate(nodes), np.concatenate(weights)


def _read_values(name: str) -> dict:
    return tomllib.loads((snsieve_assets.PROBES / f"{name}.toml").read_text("utf-8"))


class Probes:
    """The joint likelihood of BAO and the CMB.

    Parameters
    ----------
    bao, cmb : str or None
        One of `BAO_DATA`, and one of `CMB_DATA`.
    centre : Cosmology or None
        If given, the data are replaced by what this cosmology predicts, and keep their errors.

    Attributes
    ----------
    count : int
        The number of data, less the number of marginalised parameters.
    """

    def __init__(self, bao: str | None, cmb: str | None, centre: Cosmology | None = None) -> None:
        rows = _read_values(bao or BAO_DATA[0])["rows"]
        z, labels, ratios, errors, correlations = map(np.array, zip(*rows, strict=True))
        self._z, self._rows = np.unique(z, return_inverse=True)
        self._nodes, self._weights = _build_quadrature(np.append(self._z, RECOMBINATION_REDSHIFT))
        # By row, the powers of D_M and of D_H in its distance.
        self._dm_power = np.select([labels == "DM", labels == "DV"], [1, 2 / 3])
        self._ln_factor = np.where(labels == "DV", np.log(z) / 3, 0)
        correlation = np.diag(correlations[:-1], 1)
        correlation += correlation.T + np.eye(z.size)
        values = _read_values(cmb or CMB_DATA[0])
        means = np.append(ratios, values["mean"])
        covariance = linalg.block_diag(correlation * np.outer(errors, errors), values["covariance"])
        self._ln_means = np.log(means)
        if centre:
            parameters = np.array([[centre.omega_m], [centre.w], [0]])
            self._ln_means = self.predict_ln_observables(*parameters)
        is_used = np.repeat([bool(bao), bool(cmb)], [z.size, 3])
        powers = np.vstack([np.tile(BAO_POWERS, (z.size, 1)), THETA_POWERS, np.eye(2)])
        relative_covariance = (covariance / np.outer(means, means))[np.ix_(is_used, is_used)]
        whitening = linalg.inv(linalg.cholesky(relative_covariance, lower=True))
        complement = linalg.null_space((whitening @ powers[is_used]).T, 1e-9)
        self.count = complement.shape[1]
        self._projection = np.zeros((means.size, self.count))
        self._projection[is_used] = whitening.T @ complement

    def predict_ln_observables(
        self, omega_m: np.ndarray, w: np.ndarray, wa: np.ndarray
    ) -> np.ndarray:
        """Predict ln of each BAO ratio, and of θ*, ω_b and ω_bc, at `PIVOT_DENSITIES`.

        Parameters
        ----------
        omega_m, w, wa : ndarray, broadcastable to shape (..., 1)

        Returns
        -------
        ndarray, shape (..., n_bao + 3)
        """
        z, omega_m = np.append(self._nodes, self._z), omega_m.clip(1e-6, 0.999)
        dark_energy = 1 - omega_m * _compute_early_density(np.zeros(1))
        density = dark_energy * compute_dark_energy_density(z, w, wa)
        density += omega_m * _compute_early_density(z)
        inverse_expansion = np.reciprocal(np.sqrt(density, out=density), out=density)
        ln_dm = np.log(inverse_expansion[..., : self._nodes.size] @ self._weights)
        ln_dh = np.log(inverse_expansion[..., self._nodes.size :])
        ln_hubble_mpc = np.log(SPEED_OF_LIGHT_KM_S / 100 * np.sqrt(omega_m / MATTER_DENSITY))
        ln_bao = (
            self._dm_power * ln_dm[..., self._rows] + (1 - self._dm_power) * ln_dh[..., self._rows]
        )
        ln_bao += self._ln_factor + ln_hubble_mpc - np.log(DRAG_HORIZON_MPC)
        ln_theta = np.log(RECOMBINATION_HORIZON_MPC) - ln_hubble_mpc - ln_dm[..., -1:]
        ln_densities = np.broadcast_to(np.log(PIVOT_DENSITIES), (*ln_theta.shape[:-1], 2))
        return np.concatenate([ln_bao, ln_theta, ln_densities], axis=-1)

    def compute_pulls(self, omega_m: np.ndarray, w: np.ndarray, wa: np.ndarray) -> np.ndarray:
        """Return residuals whose squares sum to χ², with shape (..., `count`).

        `omega_m`, `w` and `wa` are as for `predict_ln_observables`.
        """
        return (self.predict_ln_observables(omega_m, w, wa) - self._ln_means) @ self._projection


load_probes = lru_cache(maxsize=8)(Probes)
