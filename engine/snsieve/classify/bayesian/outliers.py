"""Rejection of a light curve's outliers, which would favour the type with the widest scatter."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snsieve.classify.bayesian.evidence import Evidence
from snsieve.classify.bayesian.integration import LightCurveIntegrator, integrate_adaptively
from snsieve.classify.bayesian.likelihood import ObservationBatch, ObservationLayout
from snsieve.classify.bayesian.posterior import find_likeliest_fit
from snsieve.classify.bayesian.residuals import compute_residuals
from snsieve.classify.candidate import Candidate
from snsieve.core.diagnostics import Diagnostic
from snsieve.populations.priors import Priors

OUTLIER_SIGMA = 3.5
POINTS_PER_OUTLIER = 12  # at most one in this many is left out
TIME_TOLERANCE_DAYS = 1e-6  # above the rounding error of an MJD


class RobustEvidence(NamedTuple):
    """The `data` less its outliers, their `evidence`, and `diagnostics` that name the outliers."""

    data: ObservationBatch
    evidence: Evidence
    diagnostics: tuple[Diagnostic, ...] = ()


def _find_outliers(data: ObservationBatch, evidence: Evidence, is_ia: bool) -> np.ndarray:
    """Return the mask, of shape (n_points,), of the outliers in `data` from one fit.

    The fit is the best Ia of `evidence` if `is_ia`, and else its best other transient.
    """
    is_kept = np.ones(data.flux.size, bool)
    if fit := find_likeliest_fit(evidence, is_ia):
        model, prior = fit.compute_flux(data.layout), fit.priors[fit.type]
        for _ in range(is_kept.size // POINTS_PER_OUTLIER):
            kept = data.select_points(is_kept)
            pulls = np.abs(compute_residuals(kept, prior, fit.redshift, model[is_kept]).pulls)
            if pulls.max() < OUTLIER_SIGMA:
                break
            is_kept[np.flatnonzero(is_kept)[pulls.argmax()]] = False
    return ~is_kept


def integrate_robustly(
    data: ObservationBatch, priors: Priors, *, keep_cells: bool = False, precise: bool = False
) -> RobustEvidence:
    """Compute one object's evidence, without the outliers if it has several epochs.

    An outlier from the best Ia or from the best other transient is left out for every type.

    Parameters
    ----------
    data : ObservationBatch
    priors : Priors
    keep_cells, precise : bool
        As for `integrate_adaptively`.

    Returns
    -------
    RobustEvidence
    """
    if (layout := data.layout).is_one_epoch:
        evidence = integrate_adaptively(data, priors, keep_cells=keep_cells, precise=precise)
        return RobustEvidence(data, evidence)
    integrator = LightCurveIntegrator(data, priors, precise=precise)
    evidence = integrator.estimate_evidence()
    is_outlier = _find_outliers(data, evidence, True) | _find_outliers(data, evidence, False)
    if not is_outlier.any():
        return RobustEvidence(data, integrator.converge_evidence())
    points = ", ".join(
        f"{layout.bands[index].name} at {layout.mjd + layout.delays[index]:.1f}"
        for index in np.flatnonzero(is_outlier)
    )
    diagnostic = Diagnostic("outliers", f"left out as outliers: {points}")
    data = data.select_points(~is_outlier)
    integrator.replace_data(data)
    return RobustEvidence(data, integrator.converge_evidence(), (diagnostic,))


def remove_outliers(
    candidate: Candidate, compared: ObservationLayout, kept: ObservationLayout
) -> Candidate:
    """Remove from a candidate's epochs the points that `integrate_robustly` rejected.

    A rejected point may be the mean of a bin, so every point of its band is removed that lies
    strictly between the kept points on either side of it.

    Parameters
    ----------
    candidate : Candidate
        The object, with all of its points.
    compared, kept : ObservationLayout
        Of the data that `integrate_robustly` received and returned.

    Returns
    -------
    Candidate
        Without the rejected points, and without the epochs that held no others.
    """
    epochs = candidate.epochs
    kept_points = set(zip(kept.bands, kept.delays, strict=True))
    for band, delay in set(zip(compared.bands, compared.delays, strict=True)) - kept_points:
        delays = [other for other_band, other in kept_points if other_band == band]
        start = max((other for other in delays if other < delay), default=-np.inf)
        end = min((other for other in delays if other > delay), default=np.inf)
        start, end = kept.mjd + start + TIME_TOLERANCE_DAYS, kept.mjd + end - TIME_TOLERANCE_DAYS
        masks = [
            (epoch.times < start) | (epoch.times > end) | [other != band for other in epoch.bands]
            for epoch in epochs
        ]
        epochs = tuple(
            epoch if mask.all() else epoch.select_points(mask)
            for epoch, mask in zip(epochs, masks, strict=True)
            if mask.any()
        )
    return replace(candidate, epochs=epochs)
