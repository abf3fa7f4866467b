"""Each event's light-curve parameters, and its true flux at the visits that cover it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from snsieve.core.constants import MAG_PER_LN_FLUX
from snsieve.core.ragged import concatenate_ranges
from snsieve.models.cube import compute_model_flux
from snsieve.models.dust import compute_reddening_law
from snsieve.models.salt import compute_amplitude, load_salt
from snsieve.models.salt_flux import compute_salt_fluxes
from snsieve.models.synthetic import MAX_AV_MAG
from snsieve.populations.ia import STEP_LOGMASS, IaPopulation, compute_tripp_weights
from snsieve.populations.variability import draw_deviations
from snsieve.simulate import photometry
from snsieve.simulate.events import PHASE_RANGE_DAYS
from snsieve.simulate.scenarios import Population
from snsieve.simulate.surveys import RollingSurvey

# Location and scale of the logistic log mass above which even a star-forming host has old Ia.
OLD_LOG_MASS = (10.8, 0.3)
X1_RANGE = (-4.0, 3.0)
C_RANGE = (-0.3, 0.6)
MAX_LN_SCATTER = 0.5  # SALT's far-ultraviolet errors reflect a lack of data, not a real scatter
KNOT_AGES = np.linspace(*PHASE_RANGE_DAYS, 18)  # deviations are interpolated between these days
PEAK_AGES = np.array([[-7.0], [0.0], [10.0]])  # template days at which a band's peak is sought
# A half-Gaussian and an exponential in A_V, from Rodney et al. (2014); see docs/simulations.md.
HATANO_SIGMA_MAG = 0.6
HATANO_TAU_MAG = 1.7
HATANO_CORE_FRACTION = 0.64
DETECTION_MARGIN_MAG = 1.25  # a peak this far below a field's best depth is never detected


class TrueFluxes(NamedTuple):
    """`events`, and their noise-free `flux` at each of `find_visit_rows`, at zero point 27.5."""

    events: pd.DataFrame
    flux: np.ndarray


def find_visit_rows(events: pd.DataFrame) -> np.ndarray:
    """Find the row in the survey's visits of each point of `events`, with shape (n_points,)."""
    return concatenate_ranges(events["first"].to_numpy(), events["count"].to_numpy())


def simulate_salt_fluxes(
    events: pd.DataFrame, ia: IaPopulation, survey: RollingSurvey, rng: Generator
) -> TrueFluxes:
    """Draw SALT parameters for normal Ia, and compute their fluxes.

    Parameters
    ----------
    events : DataFrame
        From `draw_explosions`. Those drawn outside `X1_RANGE` or `C_RANGE` are dropped.
    ia : IaPopulation
    survey : RollingSurvey
    rng : Generator
    """
    size = len(events)
    young, old = ia.x1_young.draw_values(size, rng), ia.x1_old.draw_values(size, rng)
    is_old = events["host_passive"] | (events["host_logmass"] > rng.logistic(*OLD_LOG_MASS, size))
    x1, c = np.where(is_old, old, young), ia.c.draw_values(size, rng)
    alpha, beta = rng.choice(ia.alphas, size), rng.choice(ia.betas, size)
    correction = np.vecdot(compute_tripp_weights(alpha, beta)[:, 1:], np.column_stack([x1, c]))
    is_massive = events["host_logmass"].to_numpy() > STEP_LOGMASS
    step = ia.mass_step * (0.5 - is_massive) + 0.0  # the sum turns -0 into 0
    x0 = compute_amplitude(ia.abs_mag + events["sim_mu"] - correction + step)
    grey = rng.normal(0, ia.grey_scatter, size)
    truth = {"x0": x0, "x1": x1, "c": c, "grey": grey, "alpha": alpha, "beta": beta}
    truth["mass_step"] = step
    if ia.dust:
        low_mass, massive = (dust.draw_values(size, rng) for dust in ia.dust)
        ebv, rv = np.where(is_massive, massive, low_mass)
        truth |= {"av": ebv * rv, "rv": rv}
    events = events.assign(template=ia.salt, **{f"sim_{k}": v for k, v in truth.items()})
    events = events[events["sim_x1"].between(*X1_RANGE) & events["sim_c"].between(*C_RANGE)]

    rows, counts, model = find_visit_rows(events), events["count"].to_numpy(), load_salt(ia.salt)
    mjd, band = (survey.visits[column].to_numpy()[rows] for column in ["mjd", "band"])
    values = events[["z", "mwebv", "sim_t0", "sim_x0", "sim_x1", "sim_c"]].to_numpy(copy=True)
    values[:, 3] *= np.exp(-events["sim_grey"] / MAG_PER_LN_FLUX)
    flux, error, dispersion = compute_salt_fluxes(model, survey.bands, values, counts, mjd, band)
    flux = flux.clip(0)
    flux += np.minimum(error, MAX_LN_SCATTER * flux) * rng.normal(size=flux.size)
    band_deviates = rng.standard_normal((len(events), len(survey.bands)))
    cells = np.arange(len(events)).repeat(counts), band
    if ia.dust:
        z, av, rv = events[["z", "sim_av", "sim_rv"]].to_numpy().T[..., None]
        waves = np.array([bandpass.effective_wavelength for bandpass in survey.bands])
        ln_gain = -(av / rv * compute_reddening_law(waves / (1 + z), rv))[cells] / MAG_PER_LN_FLUX
    else:
        ln_gain = dispersion.clip(max=MAX_LN_SCATTER) * band_deviates[cells]
    return TrueFluxes(events, flux.clip(0) * np.exp(ln_gain))


def _draw_av(population: Population, size: int, rng: Generator) -> np.ndarray:
    """Draw with `rng` the host A_V in mag of `size` events of `population`."""
    if population.hatano:
        core = np.abs(rng.normal(0, HATANO_SIGMA_MAG, size))
        tail = rng.exponential(HATANO_TAU_MAG, size)
        return np.where(rng.random(size) < HATANO_CORE_FRACTION, core, tail) % MAX_AV_MAG
    av = rng.exponential(population.prior.dust_scale, size) % MAX_AV_MAG
    return av if population.is_varied else np.zeros(size)


def simulate_template_fluxes(
    events: pd.DataFrame,
    population: Population,
    template_index: int,
    survey: RollingSurvey,
    rng: Generator,
) -> TrueFluxes:
    """Draw luminosities, dust and stretches for one template, and compute the fluxes.

    Parameters
    ----------
    events : DataFrame
        From `draw_explosions`. Those too faint for any detection are dropped.
    population : Population
    template_index : int
        Among the templates of `population`, or if it has none, of its prior.
    survey : RollingSurvey
    rng : Generator
    """
    prior, size = population.prior, len(events)
    stretch_scatter = prior.stretch_scatter if population.is_varied else 0.0
    template = (population.templates or prior.templates)[template_index]
    luminosity = population.members[template_index] if population.members else population
    abs_mag = rng.normal(luminosity.abs_mag, luminosity.mag_scatter, size)
    z, av = events["z"].to_numpy(), _draw_av(population, size, rng)
    events = events.assign(
        template=str(template) if population.templates else f"built-in {prior.name}",
        sim_abs_mag=abs_mag + photometry.AR_PER_AV * av if population.members else abs_mag,
        sim_av=av,
        sim_stretch=np.exp(stretch_scatter * rng.normal(size=size).clip(-2, 2)),
    )
    r_minus_b = photometry.AR_PER_AV * av + photometry.compute_peak_r_minus_b(template)
    scale = photometry.convert_mag_to_flux(events["sim_abs_mag"] - r_minus_b + events["sim_mu"])
    peaks = photometry.compute_band_fluxes(template, survey.bands, z, PEAK_AGES, av).max(axis=0)
    limits = photometry.convert_mag_to_flux(survey.best_depths + DETECTION_MARGIN_MAG)
    limits = limits[events["field"]] * survey.detection_snr / 5
    is_detectable = (peaks * scale[:, None] > limits).any(axis=1)
    events, scale = events[is_detectable], scale[is_detectable]

    z, t0, av, stretch, mwebv = events[["z", "sim_t0", "sim_av", "sim_stretch", "mwebv"]].values.T
    rows, owner = find_visit_rows(events), np.arange(len(events)).repeat(events["count"])
    mjd, band = (survey.visits[column].to_numpy()[rows] for column in ["mjd", "band"])
    age, flux = (mjd - t0[owner]) / (1 + z[owner]), np.empty(rows.size)
    for band_index, bandpass in enumerate(survey.bands):
        n = owner[points := np.flatnonzero(band == band_index)]
        flux[points] = scale[n] * compute_model_flux(
            template, bandpass, z[n], age[points] / stretch[n], av[n], mwebv[n]
        )
    if population.is_varied:
        waves = np.array([bandpass.effective_wavelength for bandpass in survey.bands])
        table = draw_deviations(prior.scatter_model, waves, z, KNOT_AGES, rng)
        # The luminosity function already includes the scatter at the peak.
        table -= table[:, np.abs(KNOT_AGES).argmin()].mean(axis=-1)[:, None, None]
        position = ((age - KNOT_AGES[0]) / np.diff(KNOT_AGES)[0]).clip(0, KNOT_AGES.size - 1.001)
        cell = (owner * KNOT_AGES.size + (knot := position.astype(int))) * waves.size + band
        before, after = table.take(cell), table.take(cell + waves.size)
        flux *= np.exp(before + (position - knot) * (after - before))
    return TrueFluxes(events, flux)
