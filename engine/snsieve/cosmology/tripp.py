"""Distances from SALT parameters (Tripp 1998), and their errors."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from snsieve.core.constants import MAG_PER_LN_FLUX, SPEED_OF_LIGHT_KM_S
from snsieve.cosmology.settings import Bbc, Coefficients
from snsieve.fit.redshifts import find_fitted_redshifts, get_numbers, select_hubble_redshifts
from snsieve.io.surveys import format_survey_id
from snsieve.models.salt import MAG_OFFSET
from snsieve.populations.ia import compute_tripp_weights

NOMINAL_OFFSET_MAG = -30.0  # the residual of a Ia with M_B = −19.365
REPAIRED_EIGENVALUE = 1e-4  # as in SNANA
FIELD_GROUP_STRIDE = 10_000  # above every IDSURVEY
LOGMASS_RANGE = (1.0, 14.0)  # outside it, a host's mass is a placeholder such as -9, 0 or 99
REDSHIFT_COVARIANCE_COLUMNS = ["cov_z_x0", "cov_z_x1", "cov_z_c"]


class Events(NamedTuple):
    """A table of fits, as arrays. A bias axis may be any attribute of shape (n_events,).

    Attributes
    ----------
    z : ndarray, shape (n_events,)
        The Hubble-diagram redshift.
    survey : ndarray of int, shape (n_events,)
        The subsample: IDSURVEY after `Bbc.groups` is applied, plus `FIELD_GROUP_STRIDE` times the
        number of its group in `Bbc.field_groups`, counted from 1.
    salt : ndarray, shape (n_events, 3)
        (m, x1, c), with m from `convert_to_magnitude`.
    covariance : ndarray, shape (n_events, 3, 3)
        Of `salt`. Where the redshift was fitted, it is that of (m − `reference_mu`, x1, c).
    reference_mu : ndarray, shape (n_events,)
        The reference cosmology's distance modulus, in mag.
    lensing_variance, velocity_variance : ndarray, shape (n_events,)
        What lensing and peculiar velocities add to the variance of a distance, in mag².
    host_step : ndarray, shape (n_events,)
        The weight of γ: 0.5 for a massive host, −0.5 for a low-mass one, and 0 for an unknown mass.
    """

    z: np.ndarray
    survey: np.ndarray
    salt: np.ndarray
    covariance: np.ndarray
    reference_mu: np.ndarray
    lensing_variance: np.ndarray
    velocity_variance: np.ndarray
    host_step: np.ndarray

    @classmethod
    def from_table(cls, table: pd.DataFrame, bbc: Bbc) -> Self:
        """Convert the fits in `table`, with the reference cosmology and the scatters of `bbc`."""

        def get_column(name: str, default: float = 0.0) -> np.ndarray:
            return table[name].to_numpy(float) if name in table else np.full(len(table), default)

        z, x0 = select_hubble_redshifts(table).to_numpy(), get_column("x0")
        cov_m_x1 = -MAG_PER_LN_FLUX * get_column("cov_x0_x1") / x0
        cov_m_c = -MAG_PER_LN_FLUX * get_column("cov_x0_c") / x0
        covariance = [
            [(MAG_PER_LN_FLUX * get_column("x0_err") / x0) ** 2, cov_m_x1, cov_m_c],
            [cov_m_x1, get_column("x1_err") ** 2, get_column("cov_x1_c")],
            [cov_m_c, get_column("cov_x1_c"), get_column("c_err") ** 2],
        ]
        z_hel = np.where(get_column("z_hel") > 0, get_column("z_hel"), z)
        z_error = get_column("vpec_err", bbc.velocity_error) / SPEED_OF_LIGHT_KM_S
        matrices = _repair_covariances(np.array(covariance))
        if set(REDSHIFT_COVARIANCE_COLUMNS) <= set(table):
            matrices += _compute_redshift_covariances(table, z, bbc)
        return cls(
            z,
            _assign_subsamples(table, get_column("idsurvey").astype(int), bbc),
            np.column_stack([convert_to_magnitude(x0), get_column("x1"), get_column("c")]),
            matrices,
            bbc.reference.compute_distance_modulus(z) + 5 * np.log10((1 + z_hel) / (1 + z)),
            (bbc.lensing * z) ** 2,
            (2 * MAG_PER_LN_FLUX * z_error * (1 + z) / (z * (1 + z / 2))) ** 2,
            _compute_host_steps(get_numbers(table, "host_logmass").to_numpy(), bbc),
        )

    @property
    def x1(self) -> np.ndarray:
        """The fitted stretch, shape (n_events,)."""
        return self.salt[:, 1]

    @property
    def c(self) -> np.ndarray:
        """The fitted colour in mag, shape (n_events,)."""
        return self.salt[:, 2]

    def select_rows(self, rows: np.ndarray) -> Self:
        """Return the events at `rows`, which are indices or a mask of shape (n_events,)."""
        return type(self)(*(column[rows] for column in self))

    def compute_residuals(
        self, coefficients: Coefficients, salt_bias: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Compute the standardised distance moduli, less the reference cosmology's.

        Parameters
        ----------
        coefficients : dict of float
            By standardisation term.
        salt_bias : float or ndarray, shape (n_events, 3)
            Subtracted from `salt`.

        Returns
        -------
        ndarray, shape (n_events,)
            In mag. The absolute magnitude is not subtracted: see `NOMINAL_OFFSET_MAG`.
        """
        mu = (self.salt - salt_bias) @ compute_salt_weights(coefficients)
        return mu + coefficients["gamma"] * self.host_step - self.reference_mu

    def compute_measurement_variance(self, weights: np.ndarray) -> np.ndarray:
        """Compute the variance of each distance from the SALT fit and from lensing.

        Parameters
        ----------
        weights : ndarray, shape (3,) or (n_events, 3)
            (1, α, −β).

        Returns
        -------
        ndarray, shape (n_events,)
            In mag².
        """
        weights = np.broadcast_to(weights, self.salt.shape)
        return np.einsum("ni,nij,nj->n", weights, self.covariance, weights) + self.lensing_variance

    def find_in_range(self, bbc: Bbc) -> np.ndarray:
        """Return the mask, shape (n_events,), of events in the ranges of z, x1 and c of `bbc`."""
        ranges = [(self.z, bbc.redshifts), (self.x1, bbc.x1), (self.c, bbc.c)]
        return np.all([(low <= x) & (x <= high) for x, (low, high) in ranges], axis=0)


def _assign_subsamples(table: pd.DataFrame, idsurvey: np.ndarray, bbc: Bbc) -> np.ndarray:
    """Return `Events.survey` for the rows of `table`, whose surveys are `idsurvey`."""
    for member, group in bbc.groups.items():
        idsurvey[idsurvey == member] = group
    if not (bbc.field_groups and "field" in table):
        return idsurvey
    codes, fields = pd.factorize(table["field"], use_na_sentinel=False)
    # An event in overlapping fields, such as "C2+C3", belongs to the first group with either.
    is_member = [
        [not set(group).isdisjoint(str(field).split("+")) for field in fields]
        for group in bbc.field_groups
    ]
    numbers = np.any(is_member, axis=0) * (np.argmax(is_member, axis=0) + 1)
    return idsurvey + FIELD_GROUP_STRIDE * numbers[codes]


def format_subsample(key: int, bbc: Bbc) -> str:
    """Return `key`, a value of `Events.survey` under `bbc`, as text: "10 (DES) in X3+C3"."""
    number, idsurvey = divmod(key, FIELD_GROUP_STRIDE)
    fields = f" in {'+'.join(bbc.field_groups[number - 1])}" if number else ""
    return format_survey_id(idsurvey) + fields


def _compute_host_steps(logmass: np.ndarray, bbc: Bbc) -> np.ndarray:
    """Return `Events.host_step` for `logmass`, shape (n_events,)."""
    is_known = (LOGMASS_RANGE[0] < logmass) & (logmass < LOGMASS_RANGE[1])
    steps = expit((logmass - bbc.step_logmass) / bbc.step_width) - 0.5
    return np.where(is_known, steps, -0.5 * bbc.unknown_mass_is_low)


def _compute_redshift_covariances(table: pd.DataFrame, z: np.ndarray, bbc: Bbc) -> np.ndarray:
    """Return what a fitted redshift adds to `Events.covariance`, shape (n_events, 3, 3).

    It is 0 for the rows of `table` whose redshift `z` was fixed.
    """
    values = np.column_stack([get_numbers(table, name) for name in REDSHIFT_COVARIANCE_COLUMNS])
    is_fitted = np.isfinite(values).all(axis=1) & find_fitted_redshifts(table)
    values[:, 0] *= -MAG_PER_LN_FLUX / table["x0"].to_numpy(float)
    slope = np.diff(bbc.reference.compute_distance_modulus([0.99 * z, 1.01 * z]), axis=0)[0]
    slope /= 0.02 * z
    added = np.zeros((z.size, 3, 3))
    added[:, 0] = -slope[:, None] * values
    added = added + added.mT
    added[:, 0, 0] += (slope * get_numbers(table, "zerr").to_numpy()) ** 2
    return np.where(is_fitted[:, None, None], added, 0)


def compute_salt_weights(coefficients: Coefficients) -> np.ndarray:
    """Return the weights of (m, x1, c) in the distance modulus at `coefficients`, shape (3,)."""
    return compute_tripp_weights(coefficients["alpha"], coefficients["beta"])


def convert_to_magnitude(x0: np.ndarray) -> np.ndarray:
    """Return SALT2mu's m, which is mB less `MB_ZERO`, for each `x0` in sncosmo's convention."""
    return -MAG_PER_LN_FLUX * np.log(x0) - MAG_OFFSET


def _repair_covariances(covariance: np.ndarray) -> np.ndarray:
    """Replace the negative eigenvalues that rounding leaves in some published covariances.

    `covariance` has shape (3, 3, n_events), and the result (n_events, 3, 3).
    """
    (a, b, c), (_, d, e), (*_, f) = covariance
    determinant = a * (d * f - e**2) - b * (b * f - c * e) + c * (b * e - c * d)
    is_indefinite = (determinant < 0) | (a * d < b**2)
    repaired = covariance.transpose(2, 0, 1).copy()
    eigenvalues, eigenvectors = np.linalg.eigh(repaired[is_indefinite])
    eigenvalues[eigenvalues < 0] = REPAIRED_EIGENVALUE
    repaired[is_indefinite] = eigenvectors * eigenvalues[:, None] @ eigenvectors.mT
    return repaired


def find_chauvenet_outliers(events: Events, bbc: Bbc) -> np.ndarray:
    """Find the residuals beyond which a Gaussian sample of this size expects under half an event.

    Parameters
    ----------
    events : Events
    bbc : Bbc
        Its starting values of the coefficients and of σ_int are used.

    Returns
    -------
    ndarray of bool, shape (n_events,)
    """
    residual = events.compute_residuals(bbc.coefficients)
    variance = events.compute_measurement_variance(compute_salt_weights(bbc.coefficients))
    error = np.sqrt(variance + bbc.sigma_int**2 + events.velocity_variance)
    return np.abs(residual - np.median(residual)) > -ndtri(0.25 / residual.size) * error
