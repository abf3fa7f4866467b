"""Where and when transients explode in a survey's fields, and which hosts yield a redshift."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from snsieve.core.constants import SPEED_OF_LIGHT_KM_S
from snsieve.populations.hosts import ANY_GALAXY, draw_hosts
from snsieve.simulate.scenarios import Population, Scenario
from snsieve.simulate.surveys import SELECTION_WIDTH_MAG, YEAR_DAYS, RollingSurvey

PHASE_RANGE_DAYS = (-40.0, 100.0)  # a light curve holds the visits at these rest-frame phases
MARGIN_DAYS = (60.0, 20.0)  # peaks are also drawn before the survey starts, and after it ends
REDSHIFT_SHELLS = 400
FIRST_PHASE_SCATTER_DAYS = 3.0


class CumulativeCounts(NamedTuple):
    """The expected `counts` of explosions below each `z`, of shape (REDSHIFT_SHELLS + 1,)."""

    z: np.ndarray
    counts: np.ndarray


def list_populations(scenario: Scenario, survey: RollingSurvey) -> list[Population]:
    """List the populations of `scenario` that have a rate, and that `survey` would keep."""
    contaminants = [] if survey.spectroscopic_limit else scenario.contaminants.values()
    return [population for population in [scenario.template_ia, *contaminants] if population.rate]


def count_explosions(
    population: Population, scenario: Scenario, survey: RollingSurvey
) -> CumulativeCounts:
    """Count the explosions of `population` during `survey`, in the cosmology of `scenario`."""
    edges = np.linspace(*survey.redshifts, REDSHIFT_SHELLS + 1)
    z = (edges[1:] + edges[:-1]) / 2
    comoving_mpc = 10 ** (scenario.cosmology.compute_distance_modulus(edges) / 5 - 5) / (1 + edges)
    volume = np.diff(comoving_mpc**3) / 3 * survey.fields["area"].sum() * np.radians(1) ** 2
    years = (survey.mjd_range[1] - survey.mjd_range[0] + sum(MARGIN_DAYS)) / YEAR_DAYS / (1 + z)
    rate = population.prior.transient_class.compute_rate(z) * population.rate
    return CumulativeCounts(edges, np.append(0, (rate * volume * years).cumsum()))


def draw_explosions(
    population: Population,
    scenario: Scenario,
    survey: RollingSurvey,
    fraction: float,
    rng: Generator,
) -> pd.DataFrame:
    """Draw the explosions whose hosts yield a redshift, and that at least one visit covers.

    Parameters
    ----------
    population : Population
    scenario : Scenario
    survey : RollingSurvey
    fraction : float
        Of the whole survey's explosions.
    rng : Generator

    Returns
    -------
    DataFrame
        `z`, `sim_z`, `sim_mu`, `sim_t0`, `field`, `mwebv` and the columns of `draw_hosts`. An
        event's visits are the `count` rows of `survey.visits` that start at `first`.
    """
    edges, cumulative = count_explosions(population, scenario, survey)
    size = rng.poisson(fraction * cumulative[-1])
    true_z = np.interp(np.sort(rng.uniform(0, cumulative[-1], size)), cumulative, edges)
    doppler = 1 + rng.normal(0, scenario.velocity_scatter / SPEED_OF_LIGHT_KM_S, size)
    z = ((1 + true_z) * doppler - 1).clip(1e-4)
    mu = scenario.cosmology.compute_distance_modulus(true_z)
    areas = survey.fields["area"].to_numpy()
    field = rng.choice(areas.size, size, p=areas / areas.sum())
    weighting = ANY_GALAXY if scenario.random_hosts else population.prior.transient_class.hosts
    hosts = draw_hosts(weighting, z, mu, rng)
    margin_mag = survey.fields["host_limit"].to_numpy()[field] - hosts["host_mag"]
    indices = np.flatnonzero(rng.random(size) < expit(margin_mag / SELECTION_WIDTH_MAG))

    columns = {"z": z, "sim_z": true_z, "sim_mu": mu + 5 * np.log10(doppler), "field": field}
    events = {name: values[indices] for name, values in (columns | hosts).items()}
    start, end = survey.mjd_range
    t0 = rng.uniform(start - MARGIN_DAYS[0], end + MARGIN_DAYS[1], indices.size)
    limits_mjd = t0 + np.outer(PHASE_RANGE_DAYS, 1 + events["z"])
    if survey.first_phase is not None:
        first_phase = rng.normal(survey.first_phase, FIRST_PHASE_SCATTER_DAYS, indices.size)
        limits_mjd[0] = t0 + first_phase * (1 + events["z"])
    first, last = survey.find_visit_indices(events["field"], limits_mjd)
    mwebv = survey.fields["mwebv"].to_numpy()[events["field"]]
    events |= {"sim_t0": t0, "mwebv": mwebv, "first": first, "count": last - first}
    return pd.DataFrame(events)[last > first]
