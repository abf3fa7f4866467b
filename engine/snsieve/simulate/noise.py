"""Measurement noise, and the detection of events."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from snsieve.core.constants import FLUX_ZERO_POINT
from snsieve.core.ragged import compute_offsets
from snsieve.data.light_curves import LightCurveBatch
from snsieve.io.cadence import FWHM_PER_SIGMA
from snsieve.populations.hosts import compute_host_colours
from snsieve.simulate.fluxes import TrueFluxes, find_visit_rows
from snsieve.simulate.photometry import convert_mag_to_flux
from snsieve.simulate.surveys import SELECTION_WIDTH_MAG, RollingSurvey

# Subtracting a bright host leaves more than its photon noise (Kessler et al. 2015).
HOST_VARIANCE_FACTOR = 2.0
DETECTION_WIDTH = 0.1  # of the logistic detection efficiency, as a fraction of the threshold
MIN_DETECTION_GAP_DAYS = 0.4  # two detections must be on different nights


def observe_events(truth: TrueFluxes, survey: RollingSurvey, rng: Generator) -> LightCurveBatch:
    """Add the noise of sky, host and source, and keep the events detected on two nights.

    Parameters
    ----------
    truth : TrueFluxes
    survey : RollingSurvey
        If it has a `spectroscopic_limit`, events are also selected by their peak magnitude.
    rng : Generator
    """
    events, true_flux = truth
    visits, rows, counts = survey.visits, find_visit_rows(events), events["count"].to_numpy()
    colours = compute_host_colours(np.array([band.effective_wavelength for band in survey.bands]))
    psf_area = 4 * np.pi * (visits["seeing"].to_numpy() / FWHM_PER_SIGMA) ** 2
    sky_variance = (convert_mag_to_flux(visits["depth"]) / 5) ** 2
    electron_flux = convert_mag_to_flux(visits["zero_point"])
    host_gain = HOST_VARIANCE_FACTOR * psf_area * colours[visits["band"]] * electron_flux
    host_variance = host_gain[rows] * convert_mag_to_flux(events["host_sb"]).repeat(counts)
    source_variance = true_flux * (electron_flux[rows] + survey.calibration_error**2 * true_flux)
    error = np.sqrt(sky_variance[rows] + host_variance + source_variance)
    flux = true_flux + error * rng.standard_normal(rows.size)

    offsets, mjd = compute_offsets(counts), visits["mjd"].to_numpy()[rows]
    detections = np.flatnonzero(flux > 0.4 * survey.detection_snr * error)
    threshold = survey.detection_snr * rng.logistic(1, DETECTION_WIDTH, detections.size)
    detections = detections[flux[detections] > threshold * error[detections]]
    first, end = detections.searchsorted([offsets[:-1], offsets[1:]])
    times = np.append(mjd[detections], 0)
    is_selected = (end > first) & (times[end - 1] - times[first] > MIN_DETECTION_GAP_DAYS)
    if survey.spectroscopic_limit and len(events):
        peak_flux = np.maximum.reduceat(true_flux, offsets[:-1]).clip(1e-9)
        events = events.assign(sim_peak_mag=FLUX_ZERO_POINT - 2.5 * np.log10(peak_flux))
        margin_mag = survey.spectroscopic_limit - events["sim_peak_mag"].to_numpy()
        is_selected &= rng.random(len(events)) < expit(margin_mag / SELECTION_WIDTH_MAG)
    band = visits["band"].to_numpy()[rows]
    curves = LightCurveBatch(events, survey.bands, counts, mjd, band, flux, error)
    return curves.select_objects(is_selected)
