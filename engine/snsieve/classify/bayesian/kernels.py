"""The two likelihoods, for every cell of a grid at one redshift, and their sums.

The innermost loops run over cells and have no branches, so that they compile to vector
instructions. docs/method.md gives the formulae, under "Likelihood", "Selection" and "χ²".

Throughout, "brightness" is ln of the factor by which a cell's model fluxes are multiplied, and
`grey` is its prior standard deviation. The private functions write to preallocated `Buffers`.
"""

import math
from typing import NamedTuple

import numpy as np

from snsieve.core.fastmath import exp, f32, log
from snsieve.core.jit import inner, kernel, merged
from snsieve.populations.variability import (
    DEFICIT_FLUX_RATIO,
    DEGREES_OF_FREEDOM,
    MAX_DEFICIT_SNR,
    NEGATIVE_SCATTER,
    NOISE_SNR,
)

PAPER_MIN_SNR = 1.0  # below it a point has no useful magnitude
NU = f32(DEGREES_OF_FREEDOM)
SELECTION_POWER = 4  # the follow-up probability rises as the peak flux to this power
SELECTION_FLOOR = 0.1  # the weight of a complete list, which holds even the faintest

# Rows of `Buffers.work`. The first three are also the rows of `Buffers.results`.
LN_LIKE, CHI2, BRIGHTNESS, AMPLITUDE, SLOPE, CURVATURE, TRIAL, TRIAL_CHI2, WIDTH, TOTAL = range(10)
# Rows of `Buffers.points`.
FLUX, ERROR, SCATTER, ASINH, COUPLING, DEFICIT = range(6)
BLOCK_SIZE = 256  # cells at a time, so that a light curve's residuals stay in the CPU cache

# The precision levels of `integrate_cells`.
POOR_FITS, BEST_FIT, ESTIMATE, EVIDENCE, PRECISE = range(5)
CHI2_TOLERANCE = 0.2  # a search for the best fit skips nodes that cannot lower χ² by this much
GOOD_CHI2 = 2.0

# Quadrature nodes in brightness, in σ. The likelihood of a faint source is far from Gaussian.
# Each row is a node and its weight.
BRIGHT_NODES = np.c_[np.linspace(-4.5, 4.5, 7), np.ones(7)]
_FAINT_STEPS = np.linspace(-2.9, 1.7, 11)  # the nodes spread out in the long faint tail
FAINT_NODES = np.c_[2 * np.sinh(_FAINT_STEPS), np.cosh(_FAINT_STEPS)].copy()
FAINT_SNR = 8.0


class Nodes(NamedTuple):
    """The redshift nodes of all objects, end to end, for one component.

    Attributes
    ----------
    counts : ndarray of int, shape (n_objects,)
        The number of nodes of each object.
    row : ndarray of int, shape (n_nodes,)
        Index into the table of model fluxes.
    scale : ndarray, shape (n_nodes,)
        Converts the table's fluxes to the data's units.
    grey : ndarray, shape (n_nodes,)
        The scatter that all points share, in ln(flux).
    penalty : ndarray, shape (n_nodes,)
        The redshift prior's term of χ².
    ln_weight : ndarray, shape (n_nodes,)
        ln of the selection's weight on the redshift.
    """

    counts: np.ndarray
    row: np.ndarray
    scale: np.ndarray
    grey: np.ndarray
    penalty: np.ndarray
    ln_weight: np.ndarray


class Buffers(NamedTuple):
    """The work arrays of one call of `integrate_cells`.

    Attributes
    ----------
    points : ndarray of float32, shape (6, n_points)
        The rows `FLUX` and `ERROR` (in the units of the table of model fluxes), `SCATTER` (the
        model's, in ln flux), `ASINH` (the transformed flux), `COUPLING` (the derivative of the
        residual with respect to ln flux; 0 for a point that is treated as uncorrelated) and
        `DEFICIT` (the further residual of a detection if the model has no flux).
    indices : ndarray of int, shape (n_points,)
        The index of each correlated point, which has one row in each of the next three arrays.
    cholesky : ndarray, shape (n_points, n_points)
        The lower factor of their correlation matrix, with reciprocals on the diagonal.
    residual, response : ndarray of float32, shape (n_points, BLOCK_SIZE)
        The whitened residuals, and minus their derivatives with respect to the brightness.
    work : ndarray of float32, shape (10, BLOCK_SIZE)
        Intermediate values for one block of cells.
    results : ndarray of float32, shape (3, n_cells)
        The rows `LN_LIKE`, `CHI2` and `BRIGHTNESS`.
    ln_prior : ndarray of float32, shape (n_cells,)
        Includes the follow-up probability.
    """

    points: np.ndarray
    indices: np.ndarray
    cholesky: np.ndarray
    residual: np.ndarray
    response: np.ndarray
    work: np.ndarray
    results: np.ndarray
    ln_prior: np.ndarray


@inner
def _find_minimum(values: np.ndarray) -> np.float32:
    """Return the minimum of `values`, shape (n,), or 0 if that is negative.

    A minimum of floats does not vectorise, but that of their bit patterns as integers does.
    """
    minimum = np.int32(2**31 - 1)
    for i in range(values.size):
        minimum = min(minimum, f32(max(values[i], f32(0))).view(np.int32))
    return np.int32(minimum).view(np.float32)


@inner
def _compare_magnitudes(ln_model: np.ndarray, grey: np.float32, buffers: Buffers) -> None:
    """Fill `buffers.results` from equation 1 of Poznanski et al. (2007), as printed.

    It has one magnitude, the colours of neighbouring bands, and no factor ½.

    Parameters
    ----------
    ln_model : ndarray of float32, shape (n_points, n_cells)
        ln of the model fluxes.
    grey : float32
    buffers : Buffers
    """
    points, results = buffers.points, buffers.results
    chi2, brightness, previous = results[CHI2], results[BRIGHTNESS], results[LN_LIKE]
    flux, error = points[FLUX], points[ERROR]
    usable_count = 0
    for point in range(flux.size):
        usable_count += flux[point] >= PAPER_MIN_SNR * error[point]
    for cell in range(chi2.size):
        chi2[cell] = brightness[cell] = previous[cell] = 0

    rank, previous_variance = 0, f32(0)
    for point in range(flux.size):
        if flux[point] < PAPER_MIN_SNR * error[point]:
            continue
        variance = (error[point] / flux[point]) ** 2
        observed = log(flux[point])
        colour_weight = f32(rank > 0) / (variance + previous_variance + points[SCATTER, point] ** 2)
        mag_weight = f32(rank == usable_count // 2) / (variance + grey * grey)
        shrinkage = mag_weight * grey * grey
        for cell in range(chi2.size):
            residual = observed - ln_model[point, cell]
            colour = residual - previous[cell]
            chi2[cell] += colour_weight * colour * colour + mag_weight * residual * residual
            brightness[cell] += shrinkage * residual
            previous[cell] = residual
        rank, previous_variance = rank + 1, variance
    for cell in range(chi2.size):
        results[LN_LIKE, cell] = -chi2[cell]


@inner
def _factorise_correlations(covariance: np.ndarray, buffers: Buffers) -> float:
    """Transform the fluxes with asinh, and factorise the correlations of their residuals.

    Parameters
    ----------
    covariance : ndarray of float32, shape (n_points, n_points)
        The model's covariance of ln(flux).
    buffers : Buffers
        Receives `indices`, `cholesky`, and the last three rows of `points`.

    Returns
    -------
    float
        ln of the Jacobian from flux over error to whitened residuals.
    """
    points, cholesky, indices = buffers.points, buffers.cholesky, buffers.indices
    ln_norm, row, coupling = 0.0, 0, points[COUPLING]
    for i in range(len(covariance)):
        softening = points[SCATTER, i] if points[FLUX, i] >= 0 else f32(NEGATIVE_SCATTER)
        x = softening * points[FLUX, i] / points[ERROR, i]
        root = np.sqrt(f32(1) + x * x)
        points[ASINH, i] = np.sign(x) * log(abs(x) + root) * points[SCATTER, i] / softening
        snr = max(points[FLUX, i] / points[ERROR, i], NOISE_SNR)
        excess_snr = snr * np.sqrt(max(1 - (NOISE_SNR / snr) ** 4, 0)) if snr > NOISE_SNR else 0.0
        coupling[i], indices[row] = excess_snr / root, i
        points[DEFICIT, i] = min(excess_snr, MAX_DEFICIT_SNR)
        ln_norm -= log(root)
        if coupling[i] > 0:
            for column in range(row + 1):
                j = indices[column]
                total = 1.0 if i == j else coupling[i] * coupling[j] * covariance[i, j]
                for k in range(column):
                    total -= cholesky[row, k] * cholesky[column, k]
                cholesky[row, column] = (
                    1 / np.sqrt(max(total, 1e-6)) if i == j else total * cholesky[column, column]
                )
            ln_norm += log(f32(cholesky[row, row]))
            row += 1
    return ln_norm


@inner
def _guess_brightness(
    model: np.ndarray, start: int, size: int, grey: np.float32, buffers: Buffers
) -> None:
    """Set the row `TRIAL` by least squares in flux, with the model scatter set by the data.

    See `_compare_fluxes` for `model`, `start`, `size`, `grey` and `buffers`.
    """
    points, overlap, norm = buffers.points, buffers.work[SLOPE], buffers.work[CURVATURE]
    for cell in range(size):
        overlap[cell], norm[cell] = 0, 1e-30
    for point in range(len(model)):
        flux, error, scatter = points[FLUX, point], points[ERROR, point], points[SCATTER, point]
        weight = f32(1) / (error * np.sqrt(f32(1) + (scatter * flux / error) ** 2))
        observed, fluxes = flux * weight, model[point, start:]
        for cell in range(size):
            expected = fluxes[cell] * weight
            overlap[cell] += expected * observed
            norm[cell] += expected * expected
    variance = grey * grey
    for cell in range(size):
        noise = f32(1) / np.sqrt(norm[cell])
        snr = overlap[cell] * noise
        matched_snr = max(snr, f32(1))
        excess = log(matched_snr * noise)
        brightness = excess - excess / (f32(1) + matched_snr * matched_snr * variance)
        # A source below the noise may explain faint data better than a brightened one.
        is_undetected = excess > f32(0) and max(snr, f32(0)) ** 2 * variance < brightness * excess
        buffers.work[TRIAL, cell] = f32(0) if is_undetected else brightness


@inner
def _whiten_row(rows: np.ndarray, factors: np.ndarray, index: int, size: int) -> None:
    """Apply one step of forward substitution. Four earlier rows per pass save most stores.

    Parameters
    ----------
    rows : ndarray of float32, shape (n_points, BLOCK_SIZE)
        Row `index` is whitened in place. The earlier rows must be whitened already.
    factors : ndarray, shape (n_points,)
        Row `index` of `Buffers.cholesky`.
    index : int
    size : int
        The number of cells in use.
    """
    row, remainder = rows[index], index % 4
    for k in range(remainder):
        a, earlier = f32(factors[k]), rows[k]
        for cell in range(size):
            row[cell] -= a * earlier[cell]
    for k in range(remainder, index, 4):
        a, b, c, d = f32(factors[k]), f32(factors[k + 1]), f32(factors[k + 2]), f32(factors[k + 3])
        p, q, r, s = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        for cell in range(size):
            row[cell] -= a * p[cell] + b * q[cell] + c * r[cell] + d * s[cell]
    scale = f32(factors[index])
    for cell in range(size):
        row[cell] *= scale


@inner
def _compute_chi2(
    model: np.ndarray, start: int, size: int, grey: np.float32, buffers: Buffers
) -> None:
    """Set the rows `TRIAL_CHI2`, `SLOPE` and `CURVATURE` at the brightness in the row `TRIAL`.

    The last two are −½ the gradient and ½ the Gauss-Newton Hessian of χ² in the brightness. See
    `_compare_fluxes` for `model`, `start`, `size`, `grey` and `buffers`.
    """
    points, work = buffers.points, buffers.work
    trial, amplitude, chi2 = work[TRIAL], work[AMPLITUDE], work[TRIAL_CHI2]
    slope, curvature = work[SLOPE], work[CURVATURE]
    prior_weight = f32(1) / (grey * grey)
    for cell in range(size):
        amplitude[cell] = exp(min(trial[cell], f32(20)))
        chi2[cell] = prior_weight * trial[cell] * trial[cell]
        slope[cell] = -prior_weight * trial[cell]
        curvature[cell] = prior_weight
    row = 0
    for point in range(len(model)):
        residual, response = buffers.residual[row], buffers.response[row]
        observed, weight = points[ASINH, point], f32(1) / points[SCATTER, point]
        fluxes, gain = model[point, start:], points[SCATTER, point] / points[ERROR, point]
        for cell in range(size):
            x = min(gain * amplitude[cell] * fluxes[cell], f32(1e15))
            root = np.sqrt(f32(1) + x * x)
            residual[cell] = weight * (observed - log(x + root))
            response[cell] = weight * x / root
        if points[COUPLING, point] > 0:
            limit, gain = points[DEFICIT, point], f32(1 / DEFICIT_FLUX_RATIO) / points[FLUX, point]
            for cell in range(size):
                reached = limit * gain * amplitude[cell] * fluxes[cell]
                deficit = max(limit - reached, f32(0))
                reached = reached if deficit > 0 else f32(0)
                chi2[cell] += deficit * deficit
                slope[cell] += deficit * reached
                curvature[cell] += reached * reached
            _whiten_row(buffers.residual, buffers.cholesky[row], row, size)
            _whiten_row(buffers.response, buffers.cholesky[row], row, size)
            row += 1
        for cell in range(size):
            chi2[cell] += residual[cell] * residual[cell]
            slope[cell] += residual[cell] * response[cell]
            curvature[cell] += response[cell] * response[cell]


@merged
def _compare_fluxes(
    model: np.ndarray, start: int, grey: np.float32, precision: int, faint: bool, buffers: Buffers
) -> None:
    """Fill `buffers.results` for one block of cells from the population model's likelihood.

    The brightness is fitted by Gauss-Newton steps, and then integrated out.

    Parameters
    ----------
    model : ndarray of float32, shape (n_points, n_cells)
        Model fluxes.
    start : int
        The block's first cell. The block has `size` cells, at most `BLOCK_SIZE`.
    grey : float32
    precision : int
        See `integrate_cells`.
    faint : bool
        Whether the S/N of all points together is below `FAINT_SNR`.
    buffers : Buffers
        As `_factorise_correlations` left them.
    """
    work, size = buffers.work, min(BLOCK_SIZE, model.shape[1] - start)
    ln_like, chi2 = buffers.results[LN_LIKE, start:], buffers.results[CHI2, start:]
    brightness, trial = buffers.results[BRIGHTNESS, start:], work[TRIAL]
    _guess_brightness(model, start, size, grey, buffers)
    for _ in range(3 if faint or precision == PRECISE else 1):
        _compute_chi2(model, start, size, grey, buffers)
        for cell in range(size):
            slope, curvature = work[SLOPE, cell], work[CURVATURE, cell]
            step = min(max(slope / curvature, f32(-1)), f32(1))
            trial[cell] += step
            decrease = step * (f32(2) * slope - step * curvature)
            chi2[cell] = max(work[TRIAL_CHI2, cell] - decrease, f32(0))
    if precision <= BEST_FIT:
        return

    # This is exact where the residuals are linear in the brightness, as a bright source's are.
    dof = NU + f32(len(model))
    for cell in range(size):
        brightness[cell] = trial[cell]
        ln_variance_ratio = log(work[CURVATURE, cell] * grey * grey)
        ln_like[cell] = f32(-0.5) * (dof * log(f32(1) + chi2[cell] / NU) + ln_variance_ratio)
    if precision < (EVIDENCE if faint else PRECISE):
        return

    # Correct it by the ratio of two sums: over the true integrand, and over the linear one.
    power, linear_total = f32(-0.5) * (dof + f32(1)), f32(0)
    for cell in range(size):
        work[WIDTH, cell] = np.sqrt((NU + chi2[cell]) / (dof * work[CURVATURE, cell]))
        work[TOTAL, cell] = 0
    nodes = FAINT_NODES if faint else BRIGHT_NODES
    for index in range(len(nodes)):
        node, weight = nodes[index, 0], f32(nodes[index, 1])
        linear_total += weight * exp(power * log(f32(1 + node * node / dof)))
        for cell in range(size):
            trial[cell] = brightness[cell] + f32(node) * work[WIDTH, cell]
        _compute_chi2(model, start, size, grey, buffers)
        for cell in range(size):
            ratio = (NU + work[TRIAL_CHI2, cell]) / (NU + chi2[cell])
            work[TOTAL, cell] += weight * exp(power * log(ratio))
    for cell in range(size):
        ln_like[cell] += log(work[TOTAL, cell] / linear_total)


@inner
def _sum_cells(parity: np.ndarray, buffers: Buffers, out: np.ndarray) -> None:
    """Sum the cells of one redshift node.

    Parameters
    ----------
    parity : ndarray of float32, shape (n_cells,)
        1 and −1 on alternate ages.
    buffers : Buffers
        The row `LN_LIKE` of `results` is overwritten.
    out : ndarray, shape (3,)
        Receives ln of the prior mean of the likelihood, and the posterior means of the brightness
        and of `parity`.
    """
    cost = buffers.results[LN_LIKE]
    for cell in range(cost.size):
        cost[cell] = -cost[cell] - buffers.ln_prior[cell]
    min_cost = _find_minimum(cost)
    total, brightness, imbalance = f32(0), f32(0), f32(0)
    for cell in range(cost.size):
        weight = exp(max(min_cost - cost[cell], f32(-50)))
        total += weight
        brightness += weight * buffers.results[BRIGHTNESS, cell]
        imbalance += weight * parity[cell]
    out[0], out[1], out[2] = log(total) - min_cost, brightness / total, imbalance / total


@inner
def _compute_followup_probability(flux_ratio: np.float32) -> np.float32:
    """Evaluate the selection at `flux_ratio`: the flux that follow-up needs, over the peak's."""
    odds = min(flux_ratio, f32(1e6)) ** SELECTION_POWER
    return (f32(1) + f32(SELECTION_FLOOR) * odds) / (f32(1) + odds)


@kernel
def average_followup_probability(
    faintness: np.ndarray, luminosity: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Average each object's follow-up probability over a prior on age.

    Parameters
    ----------
    faintness : ndarray, shape (n_objects,)
        See `integrate_cells`.
    luminosity, prior : ndarray, shape (n_ages,)
        Each age's luminosity relative to the peak, and its weight in any normalisation.

    Returns
    -------
    ndarray, shape (n_objects,)
    """
    total = np.zeros(faintness.size)
    for i in range(faintness.size):
        for k in range(prior.size):
            total[i] += prior[k] * _compute_followup_probability(f32(faintness[i] * luminosity[k]))
    return total / prior.sum()


@inner
def _load_points(
    flux: np.ndarray, error: np.ndarray, scale: float, covariance: np.ndarray, points: np.ndarray
) -> None:
    """Set the first three rows of `points` from `flux`, `error`, `scale` and `covariance`."""
    for point in range(flux.size):
        points[FLUX, point], points[ERROR, point] = flux[point] / scale, error[point] / scale
        points[SCATTER, point] = np.sqrt(covariance[point, point])


@merged
def _integrate_object(
    model: tuple[np.ndarray, np.ndarray, np.ndarray, int],
    data: tuple[np.ndarray, np.ndarray, float],
    nodes: Nodes,
    span: tuple[int, int],
    options: tuple[bool, int],
    best_chi2: float,
    buffers: Buffers,
    outputs: tuple[np.ndarray, np.ndarray],
) -> float:
    """Evaluate the redshift nodes of one object. `integrate_cells` describes the arrays.

    Parameters
    ----------
    model : tuple
        The table of model fluxes, the covariances, the parities, and the number of unpadded cells.
    data : tuple
        The object's fluxes and errors, and ln of the normalisation of Student's t.
    nodes : Nodes
    span : tuple of int
        The object's first node and its number of nodes.
    options : tuple
        `use_magnitudes` and `precision`.
    best_chi2 : float
        The object's lowest χ² so far.
    buffers : Buffers
    outputs : tuple
        `sums` and `by_cell`, which are written at the object's nodes.

    Returns
    -------
    float
        The lower of `best_chi2` and this component's lowest χ².
    """
    (table, covariance, parity, cell_count), (flux, error, ln_constant) = model, data
    (start, count), (use_magnitudes, precision), (sums, by_cell) = span, options, outputs
    snr_squared, peak = 0.0, 0
    for point in range(flux.size):
        snr = flux[point] / error[point]
        snr_squared += max(snr, -snr - NOISE_SNR, 0) ** 2  # negative noise does not count
        ln_constant -= np.log(error[point])
    # Starting at the prior's peak finds a good fit early, which prunes the most nodes.
    for step in range(count):
        peak = step if nodes.penalty[start + step] < nodes.penalty[start + peak] else peak
    for step in range(count):
        node = start + (peak + step) % count
        row, grey, penalty = nodes.row[node], f32(nodes.grey[node]), nodes.penalty[node]
        if precision == POOR_FITS and best_chi2 <= GOOD_CHI2:
            break
        if precision <= BEST_FIT and penalty + CHI2_TOLERANCE >= best_chi2:
            continue
        _load_points(flux, error, nodes.scale[node], covariance[row], buffers.points)
        ln_norm, faint = nodes.ln_weight[node], snr_squared < FAINT_SNR**2
        if use_magnitudes:
            _compare_magnitudes(table[row], grey, buffers)
        else:
            ln_norm += ln_constant + _factorise_correlations(covariance[row], buffers)
            for block_start in range(0, table.shape[2], BLOCK_SIZE):
                _compare_fluxes(table[row], block_start, grey, precision, faint, buffers)
        best_chi2 = min(best_chi2, _find_minimum(buffers.results[CHI2, :cell_count]) + penalty)

        for cell in range(cell_count if len(by_cell[0]) else 0):
            by_cell[LN_LIKE, node, cell] = buffers.results[LN_LIKE, cell] + buffers.ln_prior[cell]
            by_cell[LN_LIKE, node, cell] += f32(ln_norm)
            by_cell[CHI2, node, cell] = buffers.results[CHI2, cell]
            by_cell[BRIGHTNESS, node, cell] = buffers.results[BRIGHTNESS, cell]
        if precision > BEST_FIT:
            _sum_cells(parity, buffers, sums[:, node])
            sums[0, node] += ln_norm
    return best_chi2


@kernel
def integrate_cells(
    table: np.ndarray,
    cells: np.ndarray,
    covariance: np.ndarray,
    flux: np.ndarray,
    error: np.ndarray,
    faintness: np.ndarray,
    node_arrays: tuple[np.ndarray, ...],
    use_magnitudes: bool,
    precision: int,
    keep_cells: bool,
    best_chi2: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Integrate one component over its cells and its brightness, at each redshift node.

    Parameters
    ----------
    table : ndarray of float32, shape (n_rows, n_points, n_padded_cells)
        Model fluxes; their logarithms if `use_magnitudes`.
    cells : ndarray of float32, shape (3, n_padded_cells)
        ln prior, parity, and luminosity relative to the peak. Cells that only pad the table to
        whole vectors have a luminosity of −1.
    covariance : ndarray of float32, shape (n_rows, n_points, n_points)
        Of ln(flux). If `use_magnitudes`, its diagonal is the variance of a colour.
    flux, error : ndarray, shape (n_objects, n_points)
    faintness : ndarray, shape (n_objects,)
        See `LikelihoodEvaluator.faintness`.
    node_arrays : tuple of ndarray
        `Nodes` as a plain tuple, which Numba unboxes much faster.
    use_magnitudes : bool
        See `LikelihoodModel.compares_magnitudes`.
    precision : int
        `BEST_FIT` only lowers `best_chi2`, and `POOR_FITS` only as far as `GOOD_CHI2`. `ESTIMATE`
        integrates the brightness analytically, `EVIDENCE` corrects that by quadrature for faint
        objects, and `PRECISE` for all.
    keep_cells : bool
        Whether to return every cell.
    best_chi2 : ndarray, shape (n_objects,)
        Each object's lowest χ² so far. It is updated in place.

    Returns
    -------
    sums : ndarray, shape (3, n_nodes)
        ln likelihood, posterior mean brightness and posterior mean parity.
    by_cell : ndarray of float32, shape (3, n_nodes or 0, n_cells)
        The rows `LN_LIKE` (of prior times likelihood), `CHI2` and `BRIGHTNESS`.
    """
    nodes, options = Nodes(*node_arrays), (use_magnitudes, precision)
    _, point_count, padded_count = table.shape
    cell_count = (cells[2] >= 0).sum()
    sums = np.zeros((3, nodes.row.size))
    by_cell = np.empty((3, nodes.row.size if keep_cells else 0, cell_count), np.float32)
    buffers = Buffers(
        np.empty((6, point_count), np.float32),
        np.empty(point_count, np.int64),
        np.empty((point_count, point_count)),
        np.empty((point_count, BLOCK_SIZE), np.float32),
        np.empty((point_count, BLOCK_SIZE), np.float32),
        np.empty((10, BLOCK_SIZE), np.float32),
        np.empty((3, padded_count), np.float32),
        np.empty(padded_count, np.float32),
    )
    ln_norm = math.lgamma((NU + point_count) / 2) - math.lgamma(NU / 2)
    ln_norm -= point_count / 2 * np.log(NU * np.pi)
    model, outputs, start = (table, covariance, cells[1], cell_count), (sums, by_cell), 0
    for i, count in enumerate(nodes.counts):
        for cell in range(padded_count if precision > BEST_FIT and count else 0):
            followup = _compute_followup_probability(f32(faintness[i]) * cells[2, cell])
            buffers.ln_prior[cell] = cells[0, cell] + log(followup)
        data, span, chi2 = (flux[i], error[i], ln_norm), (start, count), best_chi2[i]
        best_chi2[i] = _integrate_object(model, data, nodes, span, options, chi2, buffers, outputs)
        start += count
    return outputs
