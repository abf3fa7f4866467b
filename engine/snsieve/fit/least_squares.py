"""The kernel of the SALT fit: Levenberg-Marquardt, with the model's covariance fixed in each pass.

That covariance is a diagonal plus one rank-one term for each band. Its inverse (Sherman-Morrison)
costs one sum per band, so the time of a fit is proportional to its number of points.

`fit` is always the vector of parameters, shape (N_PARAMETERS,), with t0 in rest-frame days.
"""

from typing import NamedTuple

import numpy as np

from snsieve.core.jit import inner, kernel
from snsieve.models import salt_flux
from snsieve.models.salt import SaltModel
from snsieve.models.salt_flux import BandTable, Integrals, evaluate_spline, update_curves

N_PARAMETERS = 4
T0, X0, X1, C = range(N_PARAMETERS)
RESIDUAL = N_PARAMETERS  # the column that follows those of the Jacobian
N_COLUMNS = RESIDUAL + 1
CORRELATED = N_COLUMNS  # the last column of `FitBuffers.band_sums`
X1_LIMIT = 10.0
C_LIMITS = (-1.0, 2.0)
MIN_POINTS = 5

OK, FEW_BANDS, FEW_POINTS, NO_FLUX, DEGENERATE, AT_X1_LIMIT, AT_C_LIMIT, NOT_CONVERGED = range(8)
STATUSES = (
    "ok",
    "fewer than two bands lie within the fitted wavelengths and phases",
    f"fewer than {MIN_POINTS} points lie within the fitted wavelengths and phases",
    "no supernova is seen",
    "the points cannot fix all four parameters",
    f"x1 ran to its limit of ±{X1_LIMIT:g}",
    f"c ran to its limit of {C_LIMITS[0]:g} or {C_LIMITS[1]:g}",
    "the fit did not converge",
)

MAX_PASSES = 5
MAX_STEPS = 60
STEP_TOLERANCE_CHI2 = 1e-3
PASS_TOLERANCE_CHI2 = 0.02
SEARCH_RADIUS_DAYS = 48.0  # days are in the rest frame
SEARCH_STEP_DAYS = 3.0
DETECTION_WINDOW_DAYS = 20.0
SEARCH_RELATIVE_ERROR = 0.15  # these two replace the model's errors until there is a fit
FIRST_PASS_RELATIVE_ERROR = 0.04


class FitPoints(NamedTuple):
    """One object's points in the fitted bands. Each array has shape (n_points,).

    Attributes
    ----------
    day : ndarray
        Rest-frame days since the model's first phase, for t0 = 0.
    band : ndarray of int
    flux, error : ndarray
        At AB zero point 27.5.
    weight : ndarray
        A buffer: the inverse of the uncorrelated variance, or 0 outside the fitted phases.
    correlated : ndarray
        A buffer: the flux error that is fully correlated within the band.
    """

    day: np.ndarray
    band: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    weight: np.ndarray
    correlated: np.ndarray


class FitBuffers(NamedTuple):
    """The work buffers of a fit.

    Attributes
    ----------
    integrals : Integrals
    bands : ndarray of int
        The indices of the bands in which the object has points.
    band_sums : ndarray, shape (n_bands, N_COLUMNS + 1)
        The weighted products of the correlated error with the Jacobian, the residual and itself.
    normal, trial_normal : ndarray, shape (N_COLUMNS, N_COLUMNS)
        The lower triangle of JᵀC⁻¹J bordered by JᵀC⁻¹r and χ², at the fit and at `trial`.
    trial : ndarray, shape (N_PARAMETERS,)
        The parameters after a proposed step.
    """

    integrals: Integrals
    bands: np.ndarray
    band_sums: np.ndarray
    normal: np.ndarray
    trial_normal: np.ndarray
    trial: np.ndarray


class KernelFits(NamedTuple):
    """The results of `fit_objects`.

    Attributes
    ----------
    status : ndarray of int8, shape (n_objects,)
        An index in `STATUSES`. The other results are valid only where it is `OK`.
    values : ndarray, shape (n_objects, N_PARAMETERS)
        t0 as an MJD, x0, x1 and c.
    covariance : ndarray, shape (n_objects, N_PARAMETERS, N_PARAMETERS)
    chi2, ln_determinant : ndarray, shape (n_objects,)
        The latter is of the covariance of the fitted points.
    is_used : ndarray of bool, shape (n_points,)
    """

    status: np.ndarray
    values: np.ndarray
    covariance: np.ndarray
    chi2: np.ndarray
    ln_determinant: np.ndarray
    is_used: np.ndarray


@inner
def _fill_normal(points: FitPoints, buffers: FitBuffers, fit: np.ndarray, out: np.ndarray) -> None:
    """Compute the normal matrix of `points` at `fit` into `out`, which is one of `buffers`."""
    sums = buffers.band_sums
    out[:], sums[:] = 0, 0
    for b in buffers.bands:
        update_curves(buffers.integrals, b, fit[X1], fit[C])
    for i in range(points.day.size):
        weight, b, day = points.weight[i], points.band[i], points.day[i] - fit[T0]
        if weight == 0:
            continue
        curves = buffers.integrals.curves[b]
        model, slope = evaluate_spline(curves[0], day)
        by_x1, by_c = evaluate_spline(curves[1], day)[0], evaluate_spline(curves[2], day)[0]
        residual = points.flux[i] - fit[X0] * model
        row = -fit[X0] * slope, model, fit[X0] * by_x1, fit[X0] * by_c, residual
        for j in range(N_COLUMNS):
            sums[b, j] += weight * points.correlated[i] * row[j]
            for k in range(j + 1):
                out[j, k] += weight * row[j] * row[k]
        sums[b, CORRELATED] += weight * points.correlated[i] ** 2
    for b in buffers.bands:
        for j in range(N_COLUMNS):
            for k in range(j + 1):
                out[j, k] -= sums[b, j] * sums[b, k] / (1 + sums[b, CORRELATED])


@inner
def _invert_normal(normal: np.ndarray, damping: float, out: np.ndarray) -> bool:
    """Invert JᵀC⁻¹J by Gauss-Jordan elimination.

    Parameters
    ----------
    normal : ndarray, shape (N_COLUMNS, N_COLUMNS)
    damping : float
        The diagonal is multiplied by ``1 + damping``.
    out : ndarray, shape (N_PARAMETERS, N_PARAMETERS)
        The output buffer.

    Returns
    -------
    bool
        False if the matrix is singular.
    """
    for j in range(N_PARAMETERS):
        for k in range(j + 1):
            out[j, k] = out[k, j] = normal[j, k] * (1 + damping * (j == k))
    for j in range(N_PARAMETERS):
        pivot = out[j, j]
        if not pivot > 1e-10 * normal[j, j]:
            return False
        out[j, j] = 1
        for k in range(N_PARAMETERS):
            out[j, k] /= pivot
        for i in range(N_PARAMETERS):
            if i != j:
                factor, out[i, j] = out[i, j], 0
                for k in range(N_PARAMETERS):
                    out[i, k] -= factor * out[j, k]
    return True


@inner
def _run_pass(points: FitPoints, buffers: FitBuffers, fit: np.ndarray, inverse: np.ndarray) -> int:
    """Minimise the χ² of `points` at a fixed covariance, and return the status.

    `fit` and the normal matrix in `buffers` are updated in place. `inverse` is a work buffer of
    shape (N_PARAMETERS, N_PARAMETERS).
    """
    normal, trial, damping = buffers.normal, buffers.trial, 1e-4
    for _ in range(MAX_STEPS):
        if not _invert_normal(normal, damping, inverse):
            return DEGENERATE
        predicted_gain = 0.0
        for j in range(N_PARAMETERS):
            step = 0.0
            for k in range(N_PARAMETERS):
                step += inverse[j, k] * normal[RESIDUAL, k]
            trial[j], predicted_gain = fit[j] + step, predicted_gain + step * normal[RESIDUAL, j]
        if predicted_gain < STEP_TOLERANCE_CHI2:
            return OK
        trial[X1] = min(max(trial[X1], -X1_LIMIT), X1_LIMIT)
        trial[C] = min(max(trial[C], C_LIMITS[0]), C_LIMITS[1])
        _fill_normal(points, buffers, trial, buffers.trial_normal)
        gain = normal[RESIDUAL, RESIDUAL] - buffers.trial_normal[RESIDUAL, RESIDUAL]
        # A step that reduces χ² much less than predicted has overshot, and would oscillate.
        damping = damping / 5 if gain / predicted_gain > 0.5 else max(damping * 4, 0.02)
        if gain / predicted_gain > 0:
            for j in range(N_COLUMNS):
                for k in range(j + 1):
                    normal[j, k] = buffers.trial_normal[j, k]
            for j in range(N_PARAMETERS):
                fit[j] = trial[j]
    return NOT_CONVERGED


@inner
def _guess_start(salt: SaltModel, points: FitPoints, buffers: FitBuffers, fit: np.ndarray) -> None:
    """Set `fit` to the t0 and x0 at which `salt`, with x1 = c = 0, best matches `points`.

    The search is centred on the window with the most significant detections. Their significance is
    logarithmic, so that one outlier has little effect. The curves in `buffers` are overwritten.
    """
    significance, curves = points.correlated, buffers.integrals.curves
    window_sum, best, centre, first = 0.0, -np.inf, 0.0, 0
    for i in range(points.day.size):
        flux, error = points.flux[i], points.error[i]
        points.weight[i] = 1 / (error**2 + (SEARCH_RELATIVE_ERROR * flux) ** 2)
        significance[i] = np.sign(flux) * np.log1p((flux / error) ** 2)
        window_sum += significance[i]
        while points.day[first] < points.day[i] - DETECTION_WINDOW_DAYS:
            window_sum, first = window_sum - significance[first], first + 1
        if window_sum > best:
            best, centre = window_sum, (points.day[first] + points.day[i]) / 2 + salt.first_phase
    for b in buffers.bands:
        update_curves(buffers.integrals, b, 0.0, 0.0)
    fit[:], best = 0, 0.0
    for n in range(int(2 * SEARCH_RADIUS_DAYS / SEARCH_STEP_DAYS) + 1):
        t0, overlap, norm = centre - SEARCH_RADIUS_DAYS + n * SEARCH_STEP_DAYS, 0.0, 1e-30
        for i in range(points.day.size):
            day = points.day[i] - t0
            if 0 < day < curves.shape[2] - 1:
                model = curves[points.band[i], 0, int(day + 0.5)]
                overlap += points.weight[i] * model * points.flux[i]
                norm += points.weight[i] * model**2
        if overlap > 0 and overlap**2 / norm > best:
            best, fit[T0], fit[X0] = overlap**2 / norm, t0, overlap / norm


@inner
def _set_covariance(
    salt: SaltModel,
    points: FitPoints,
    buffers: FitBuffers,
    fit: np.ndarray,
    phases: tuple[float, float],
    is_first_pass: bool,
) -> int:
    """Select the `points` within `phases`, set their covariance at `fit`, and return the status.

    The errors of `salt` are approximated if `is_first_pass`. The curves in `buffers` are updated.
    """
    integrals, used_count, first_band, has_two_bands = buffers.integrals, 0, -1, False
    for b in buffers.bands:
        update_curves(integrals, b, fit[X1], fit[C])
    for i in range(points.day.size):
        b, day = points.band[i], points.day[i] - fit[T0]
        points.weight[i] = 0
        if not phases[0] < day + salt.first_phase < phases[1]:
            continue
        error = FIRST_PASS_RELATIVE_ERROR * integrals.curves[b, 0, int(-salt.first_phase)]
        if not is_first_pass:
            error = salt_flux.compute_model_error(salt, integrals, b, day, fit[X1], fit[C])
        points.weight[i] = 1 / (points.error[i] ** 2 + (fit[X0] * error) ** 2)
        model = fit[X0] * evaluate_spline(integrals.curves[b, 0], day)[0]
        points.correlated[i] = model * salt.dispersion[integrals.wave_index[b]]
        first_band = b if used_count == 0 else first_band
        used_count, has_two_bands = used_count + 1, has_two_bands or b != first_band
    return FEW_POINTS if used_count < MIN_POINTS else OK if has_two_bands else FEW_BANDS


@inner
def _fit_object(
    salt: SaltModel,
    points: FitPoints,
    buffers: FitBuffers,
    phases: tuple[float, float],
    fit: np.ndarray,
    covariance: np.ndarray,
) -> int:
    """Fit `salt` to the `points` within `phases`, using `buffers`, and return the status.

    `fit` and `covariance`, shape (N_PARAMETERS, N_PARAMETERS), are the output buffers.
    """
    if buffers.bands.size < 2:
        return FEW_BANDS
    _guess_start(salt, points, buffers, fit)
    for n in range(MAX_PASSES):
        if not fit[X0] > 0:
            return NO_FLUX
        status = _set_covariance(salt, points, buffers, fit, phases, n == 0)
        if status != OK:
            return status
        _fill_normal(points, buffers, fit, buffers.normal)
        initial_chi2 = buffers.normal[RESIDUAL, RESIDUAL]
        status = _run_pass(points, buffers, fit, covariance)
        gain = initial_chi2 - buffers.normal[RESIDUAL, RESIDUAL]
        if n > 0 and (status != OK or gain < PASS_TOLERANCE_CHI2):
            break
    if abs(fit[X1]) >= X1_LIMIT:
        return AT_X1_LIMIT
    if not C_LIMITS[0] < fit[C] < C_LIMITS[1]:
        return AT_C_LIMIT
    if not fit[X0] > 0:
        return NO_FLUX
    return status if _invert_normal(buffers.normal, 0.0, covariance) else DEGENERATE


@kernel
def fit_objects(
    salt: SaltModel,
    bands: BandTable,
    objects: tuple[np.ndarray, np.ndarray, np.ndarray],
    offsets: np.ndarray,
    columns: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    phases: tuple[float, float],
) -> tuple[np.ndarray, ...]:
    """Fit a SALT model to each of many light curves.

    Parameters
    ----------
    salt : SaltModel
    bands : BandTable
    objects : tuple of ndarray
        The redshifts and the Galactic E(B-V), each of shape (n_objects,), and whether each band
        may be fitted, of shape (n_objects, n_bands).
    offsets : ndarray of int, shape (n_objects + 1,)
        Delimits each object's points, which are in order of time.
    columns : tuple of ndarray, each of shape (n_points,)
        MJD, index in `bands`, and flux and its error at AB zero point 27.5.
    phases : tuple of float
        The range of the fitted points, in rest-frame days from t0.

    Returns
    -------
    tuple of ndarray
        The fields of `KernelFits`.
    """
    (redshifts, mwebv, is_usable), (mjd, band, flux, fluxerr) = objects, columns
    n_objects, n_bands = is_usable.shape
    status, chi2 = np.zeros(n_objects, np.int8), np.zeros(n_objects)
    fits, is_used = np.zeros((n_objects, N_PARAMETERS)), np.zeros(mjd.size, np.bool_)
    covariances = np.zeros((n_objects, N_PARAMETERS, N_PARAMETERS))
    ln_determinant = np.zeros(n_objects)
    integrals, trial = salt_flux.allocate_integrals(salt, n_bands), np.zeros(N_PARAMETERS)
    band_sums, normals = np.zeros((n_bands, CORRELATED + 1)), np.zeros((2, N_COLUMNS, N_COLUMNS))
    for n, z in enumerate(redshifts):
        rows = offsets[n] + np.flatnonzero(is_usable[n][band[offsets[n] : offsets[n + 1]]])
        day, zeros = mjd[rows] / (1 + z) - salt.first_phase, np.zeros((2, rows.size))
        points = FitPoints(day, band[rows], flux[rows], fluxerr[rows], zeros[0], zeros[1])
        band_indices = np.flatnonzero(np.bincount(points.band))
        for b in band_indices:
            salt_flux.integrate_band(salt, bands, b, z, mwebv[n], integrals)
        buffers = FitBuffers(integrals, band_indices, band_sums, normals[0], normals[1], trial)
        status[n] = _fit_object(salt, points, buffers, phases, fits[n], covariances[n])
        chi2[n], is_used[rows] = buffers.normal[RESIDUAL, RESIDUAL], points.weight > 0
        for weight in points.weight:
            ln_determinant[n] -= np.log(weight) if weight > 0 else 0.0
        for b in band_indices:
            ln_determinant[n] += np.log1p(band_sums[b, CORRELATED])
        fits[n, T0] *= 1 + z
        covariances[n, T0] *= 1 + z
        covariances[n, :, T0] *= 1 + z
    return status, fits, covariances, chi2, ln_determinant, is_used
