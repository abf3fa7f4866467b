"""What a user might have of a light curve: a part of it, with defects, and some redshift prior."""

import torch
from torch import Tensor

from snsieve.classify.any_band.features import MIN_REDSHIFT, PointSets
from snsieve.training.any_band.sampling import (
    draw_band_normals,
    draw_flags,
    draw_heavy_tailed,
    draw_indices,
    draw_log_uniform,
    draw_uniform,
)

VIEW_FRACTIONS = {"whole": 0.53, "early": 0.2, "until": 0.1, "since": 0.05, "visit": 0.12}
REDSHIFT_FRACTIONS = {"exact": 0.48, "photometric": 0.22, "none": 0.3}
BLIND_FRACTION = 0.15
VISIT_DAYS = 1.3


def _draw_choices(fractions: dict[str, float], size: int) -> dict[str, Tensor]:
    """Draw one key of `fractions` for each of `size` objects; return masks of shape (size, 1)."""
    choice = draw_indices(torch.tensor([*fractions.values()]).expand(size, -1))[:, None]
    return {name: choice == index for index, name in enumerate(fractions)}


def add_defects(sets: PointSets, strength: float) -> PointSets:
    """Add errors of calibration and subtraction, and outliers, to `sets`, scaled by `strength`."""
    size, shape = len(sets.z), sets.flux.shape
    calibration = strength * draw_log_uniform(0.005, 0.08, size, 1)
    gain = (calibration * (draw_band_normals(sets.ln_wave) + 0.4 * torch.randn(shape))).exp()
    is_noisy, has_outliers, has_offsets = draw_flags(0.4 * strength, 3, size, 1)
    noise = is_noisy * draw_uniform(0, 1.3, size, 1) * draw_heavy_tailed(*shape)
    is_outlier = has_outliers & draw_flags(0.025, *shape)
    noise += is_outlier * draw_log_uniform(2, 20, *shape) * torch.randn(shape)
    faintest_error = torch.where(sets.mask, sets.fluxerr, torch.inf).amin(1, True).nan_to_num(0, 0)
    offsets = (
        has_offsets
        * faintest_error
        * draw_uniform(0, 1.5, size, 1)
        * draw_band_normals(sets.ln_wave)
    )
    flux = gain * sets.flux + (sets.flux != 0) * (noise * sets.fluxerr + offsets)
    return sets._replace(flux=flux)


def select_points(sets: PointSets) -> PointSets:
    """Keep the whole of each of `sets`, its start, its end or one visit, perhaps without limits."""
    size, view = len(sets.z), _draw_choices(VIEW_FRACTIONS, len(sets.z))
    threshold = torch.where(draw_flags(0.5, size, 1), 3.0, 5.0)
    is_detected = sets.mask & (sets.flux.abs() > threshold * sets.fluxerr)
    earlier_count = is_detected.cumsum(1) - is_detected.long()
    mask = sets.mask & ~(view["early"] & (earlier_count >= torch.randint(2, 11, (size, 1))))
    days = sets.time - sets.time.gather(1, draw_indices(is_detected.float())[:, None])
    mask &= ~(view["until"] & (days > 0.3)) & ~(view["since"] & (days < -0.3))
    mask &= ~(view["visit"] & (days.abs() > VISIT_DAYS))
    faint = _draw_choices({"kept": 0.6, "dropped": 0.27, "limits": 0.09, "positive": 0.04}, size)
    mask &= ~(faint["dropped"] & ~is_detected) & ~(faint["positive"] & (sets.flux <= 0))
    return sets._replace(mask=mask, flux=torch.where(faint["limits"] & ~is_detected, 0, sets.flux))


def draw_redshift_priors(sets: PointSets) -> PointSets:
    """Replace the true redshifts of `sets` by random priors, and withhold some brightnesses."""
    size, z = len(sets.z), sets.z[:, None]
    prior = _draw_choices(REDSHIFT_FRACTIONS, size)
    exact_error = draw_log_uniform(1e-4, 0.01, size, 1) * draw_flags(0.5, size, 1)
    zerr = torch.where(
        prior["exact"], exact_error, draw_log_uniform(0.008, 0.35, size, 1) * (1 + z)
    )
    # The error of a spectroscopic redshift is often overstated.
    scatter = zerr * torch.where(prior["exact"], draw_flags(0.5, size, 1), 1)
    scatter = scatter * torch.where(prior["photometric"] & draw_flags(0.08, size, 1), 4, 1)
    measured = (z + scatter * draw_heavy_tailed(size, 1)).abs().clip(MIN_REDSHIFT)
    is_known = ~prior["none"] & (z > 0)
    is_blind = draw_flags(BLIND_FRACTION, size)
    return sets._replace(
        z=(measured * is_known)[:, 0], zerr=(zerr * is_known)[:, 0], is_blind=is_blind
    )
