"""The residuals about a fit, as the likelihood defines them, for outliers and predictions."""

from typing import NamedTuple

import numpy as np

from snsieve.classify.bayesian.likelihood import ObservationBatch, ObservationLayout
from snsieve.core.constants import MAG_PER_LN_FLUX
from snsieve.populations.priors import TypePrior
from snsieve.populations.variability import (
    DEGREES_OF_FREEDOM,
    NEGATIVE_SCATTER,
    NOISE_SNR,
    compute_covariance,
)


class Residuals(NamedTuple):
    """The residuals of one object about models of one type.

    Attributes
    ----------
    values : ndarray, shape (..., n_points)
        In units of each point's total error.
    response : ndarray, shape (n_points,)
        The derivative of each residual with respect to ln(flux).
    inverse_covariance : ndarray, shape (n_points, n_points)
    """

    values: np.ndarray
    response: np.ndarray
    inverse_covariance: np.ndarray

    @property
    def pulls(self) -> np.ndarray:
        """Each point's deviation from what the other points predict, in σ."""
        return self.compute_pulls(np.eye(self.response.size))

    def compute_pulls(self, groups: np.ndarray) -> np.ndarray:
        """Compute each group's common deviation from what the other points predict, in σ.

        `groups`, of shape (n_groups, n_points), is 1 at the members of each group, and else 0.
        """
        weighted = self.values @ self.inverse_covariance
        chi2 = (weighted * self.values).sum(axis=-1, keepdims=True)
        pulls = weighted @ groups.T / np.sqrt(np.vecdot(groups @ self.inverse_covariance, groups))
        dof = DEGREES_OF_FREEDOM + self.response.size - 1
        return pulls * np.sqrt(dof / (DEGREES_OF_FREEDOM + (chi2 - pulls**2).clip(0)))


def compute_model_covariance(prior: TypePrior, layout: ObservationLayout, z: float) -> np.ndarray:
    """Compute the covariance of ln(flux) of the type `prior` at the points of `layout` and `z`.

    Its shape is (n_points, n_points). It excludes `prior.mag_scatter`.
    """
    delays = np.array([layout.delays])
    return compute_covariance(tuple(prior.scatter_model), layout.waves, delays, np.array([z]))[0]


def compute_residuals(
    data: ObservationBatch, prior: TypePrior, z: float, models: np.ndarray
) -> Residuals:
    """Compute residuals whose covariance includes the type's scatter in brightness.

    Parameters
    ----------
    data : ObservationBatch
        One object.
    prior : TypePrior
        The type of the models.
    z : float
        Their redshift.
    models : ndarray, shape (..., n_points)
        Their fluxes, at AB zero point 27.5.

    Returns
    -------
    Residuals
    """
    flux, error = data.flux[0], data.floored_error[0]
    model_covariance = compute_model_covariance(prior, data.layout, z).astype(float)
    softening = np.sqrt(model_covariance.diagonal()) / error
    flux_softening = np.where(flux < 0, NEGATIVE_SCATTER / error, softening)
    values = np.arcsinh(flux_softening * flux) / flux_softening
    values = (values - np.arcsinh(softening * models) / softening) / error
    snr = (flux / error).clip(NOISE_SNR)
    excess_snr = snr * np.sqrt(1 - (NOISE_SNR / snr) ** 4)
    response = excess_snr / np.hypot(1, softening * flux)
    covariance = np.outer(response, response) * model_covariance
    np.fill_diagonal(covariance, 1)
    covariance += np.outer(response, response) * (prior.mag_scatter / MAG_PER_LN_FLUX) ** 2
    return Residuals(values, response, np.linalg.inv(covariance))
