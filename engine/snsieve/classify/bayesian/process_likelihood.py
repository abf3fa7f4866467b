"""The likelihood of fluxes under Gaussian processes of unknown amplitude."""

import math

import numpy as np

from snsieve.core.jit import inner, kernel
from snsieve.populations.variability import DEGREES_OF_FREEDOM as NU


@inner
def _tridiagonalise_matrix(matrix: np.ndarray, v: np.ndarray, p: np.ndarray) -> None:
    """Reduce the symmetric `matrix`, shape (n, n), in place by Householder reflections.

    The diagonal then holds that of the tridiagonal form, and `matrix[i, i + 1]` the square of the
    next diagonal. The first basis vector is unchanged. `v` and `p`, shape (n,), are work buffers.
    """
    for column in range(len(matrix) - 1):
        start = column + 1
        row, size = matrix[column, start:], len(matrix) - start
        norm_squared = 0.0
        for i in range(size):
            v[i] = row[i]
            norm_squared += row[i] * row[i]
        row[0] = norm_squared
        if size == 1 or norm_squared < 1e-100:
            continue
        norm = math.copysign(math.sqrt(norm_squared), v[0])
        v[0] += norm
        beta, overlap = 1 / (norm * v[0]), 0.0
        for i in range(size):
            total, row = 0.0, matrix[start + i, start:]
            for j in range(size):
                total += row[j] * v[j]
            p[i] = beta * total
            overlap += p[i] * v[i]
        for i in range(size):
            p[i] -= 0.5 * beta * overlap * v[i]
        for i in range(size):
            row, a, b = matrix[start + i, start:], v[i], p[i]
            for j in range(size):
                row[j] -= a * p[j] + b * v[j]


@kernel
def evaluate_processes(
    covariances: np.ndarray, flux: np.ndarray, error: np.ndarray, amplitudes: np.ndarray
) -> np.ndarray:
    """Compute Student's t density of the fluxes, for each process and amplitude.

    The covariance is diag(`error`²) + amplitude² × that of the process. One tridiagonalisation,
    of the whitened covariance bordered by the data, then serves every amplitude in linear time.

    Parameters
    ----------
    covariances : ndarray, shape (n_objects or 1, n_processes, n_points, n_points)
    flux, error : ndarray, shape (n_objects, n_points)
    amplitudes : ndarray, shape (n_objects, n_amplitudes)
        In the units of `flux`.

    Returns
    -------
    ndarray, shape (n_objects, n_processes, n_amplitudes)
        ln of the density.
    """
    size = flux.shape[1]
    ln_like = np.empty((len(flux), covariances.shape[1], amplitudes.shape[1]))
    matrix, v, p = np.empty((size + 1, size + 1)), np.empty(size + 1), np.empty(size + 1)
    weight = np.empty(size)
    ln_norm = math.lgamma((NU + size) / 2) - math.lgamma(NU / 2) - size / 2 * math.log(NU * math.pi)
    for n in range(len(flux)):
        ln_constant = ln_norm
        for i in range(size):
            weight[i] = 1 / error[n, i]
            ln_constant += math.log(weight[i])
        for k in range(covariances.shape[1]):
            covariance = covariances[min(n, len(covariances) - 1), k]
            for i in range(size):
                matrix[0, i + 1] = flux[n, i] * weight[i]
                for j in range(size):
                    matrix[i + 1, j + 1] = covariance[i, j] * weight[i] * weight[j]
            _tridiagonalise_matrix(matrix, v, p)
            for a in range(amplitudes.shape[1]):
                variance = amplitudes[n, a] ** 2
                pivot = determinant = 1 + variance * max(matrix[size, size], 0.0)
                ln_determinant = 0.0
                for i in range(size - 1, 0, -1):
                    reduced = matrix[i, i] - variance * matrix[i, i + 1] / pivot
                    pivot = 1 + variance * max(reduced, 0.0)  # rounding can make it negative
                    determinant *= pivot
                    if determinant > 1e200:
                        ln_determinant, determinant = ln_determinant + math.log(determinant), 1.0
                ln_determinant += math.log(determinant)
                misfit = (NU + size) * math.log(1 + matrix[0, 1] / (pivot * NU))
                ln_like[n, k, a] = ln_constant - 0.5 * (ln_determinant + misfit)
    return ln_like
