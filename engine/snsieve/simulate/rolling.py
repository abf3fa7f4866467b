"""The simulator of rolling surveys, in chunks that depend only on the seed and their index."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd

from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback, map_in_order
from snsieve.core.validation import check_integer
from snsieve.core.version import __version__
from snsieve.data.light_curves import LightCurveBatch
from snsieve.populations.registry import IA
from snsieve.simulate.events import count_explosions, draw_explosions, list_populations
from snsieve.simulate.fluxes import simulate_salt_fluxes, simulate_template_fluxes
from snsieve.simulate.noise import observe_events
from snsieve.simulate.scenarios import Population, Scenario, get_scenario
from snsieve.simulate.surveys import RollingSurvey, load_survey

CHUNK_EXPLOSIONS = 400_000  # this and the next bound a chunk's memory
CHUNK_VISITS = 3e8  # explosions times the visits to a field
CHUNKS_PER_WORKER = 5  # fewer finish before a worker process has started
MAX_EMPTY_CHUNKS = 20
MAX_LIGHT_CURVES = 100_000_000  # about 140 GB of Parquet for DES
DEFAULT_SURVEYS = ("des", "low-z")
SPECTROSCOPIC_ZERR = 1e-4
COLUMNS = [
    *["id", "z", "zerr", "mwebv", "survey", "idsurvey", "field", "spectroscopic"],
    *["host_logmass", "host_logsfr", "host_mag", "host_sb", "type", "template"],
    *["sim_z", "sim_mu", "sim_t0", "sim_x0", "sim_x1", "sim_c", "sim_grey", "sim_alpha"],
    *["sim_beta", "sim_abs_mag", "sim_av", "sim_stretch", "sim_rv", "sim_mass_step"],
    "sim_peak_mag",
]


@dataclass(frozen=True, eq=False)
class Simulation:
    """A scenario as observed by some surveys.

    Attributes
    ----------
    scenario : Scenario
    surveys : sequence of RollingSurvey
        Each needs a distinct `name` and `idsurvey`.
    seed : int
    """

    scenario: Scenario
    surveys: Sequence[RollingSurvey]
    seed: int = 0

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise InputError(f"seed must not be negative, got {self.seed}")
        for key in ["name", "idsurvey"]:
            values = [getattr(survey, key) for survey in self.surveys]
            if not 0 < len(set(values)) == len(values):
                raise InputError(f"give one survey or more, each with its own {key}, got {values}")

    @cached_property
    def chunk_count(self) -> int:
        """The number of chunks in one realisation of all the surveys."""
        load = 0.0
        for survey in self.surveys:
            populations = list_populations(self.scenario, survey)
            total = sum(count_explosions(p, self.scenario, survey).counts[-1] for p in populations)
            visits_per_field = len(survey.visits) / len(survey.fields)
            load += total * max(1 / CHUNK_EXPLOSIONS, visits_per_field / CHUNK_VISITS)
        return int(np.ceil(load))

    def simulate_chunk(self, index: int) -> LightCurveBatch:
        """Simulate chunk `index`, shuffled so that any slice is unbiased, with ids from 1."""
        rng = np.random.default_rng([self.seed, index])
        batches = []
        for survey in self.surveys:
            for population in list_populations(self.scenario, survey):
                batches += self._simulate_population(population, survey, rng)
        curves = LightCurveBatch.concatenate_batches(batches)
        curves = curves.select_objects(rng.permutation(len(curves)))
        return _assign_ids(replace(curves, objects=curves.objects.reindex(columns=COLUMNS)))

    def simulate_realisation(self, index: int) -> LightCurveBatch:
        """Simulate realisation `index` of all the surveys, with ids from 1."""
        chunk_indices = range(index * self.chunk_count, (index + 1) * self.chunk_count)
        chunks = [self.simulate_chunk(chunk_index) for chunk_index in chunk_indices]
        return _assign_ids(LightCurveBatch.concatenate_batches(chunks))

    def stream_chunks(
        self,
        number: int | None = None,
        workers: int = 1,
        scheduler: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> Iterator[LightCurveBatch]:
        """Yield non-empty chunks in order, with consecutive ids.

        Parameters
        ----------
        number : int, optional
            The total number of light curves. By default, one realisation.
        workers : int
            The maximum number of processes. The result does not depend on it.
        scheduler : str, optional
            The address of a Dask scheduler.
        progress : callable, optional
            Called with the fraction that is complete.
        """
        if number is not None:
            check_integer("number", number, 1, MAX_LIGHT_CURVES)
        first = self.simulate_chunk(0)  # its length predicts the number of chunks
        expected_chunks = number / max(len(first), 1) if number else self.chunk_count
        workers = min(workers, int(expected_chunks / CHUNKS_PER_WORKER))
        indices = count(1) if number else range(1, self.chunk_count)
        total, remaining = 0, map_in_order(self.simulate_chunk, indices, workers, scheduler)
        for chunk_count, curves in enumerate(chain([first], remaining), 1):
            if number and total + len(curves) > number:
                curves = curves.select_objects(np.arange(number - total))
            if len(curves):
                yield _assign_ids(curves, total + 1)
            total += len(curves)
            if total == 0 and chunk_count >= (MAX_EMPTY_CHUNKS if number else self.chunk_count):
                raise InputError("the survey finds no supernova: it is too small, or too shallow")
            if progress:
                progress(total / number if number else chunk_count / self.chunk_count)
            if total == number:
                return

    def describe_settings(self) -> dict[str, Any]:
        """Return the settings that the output files record."""
        scenario = self.scenario
        return {
            "scenario": scenario.name,
            "templates": scenario.describe_templates(),
            "surveys": ", ".join(survey.name for survey in self.surveys),
            "omega_m": scenario.cosmology.omega_m,
            "w": scenario.cosmology.w,
            "seed": self.seed,
            "version": __version__,
        }

    def _simulate_population(
        self, population: Population, survey: RollingSurvey, rng: np.random.Generator
    ) -> list[LightCurveBatch]:
        """Simulate one chunk's detected events of `population`, in one batch per template."""
        events = draw_explosions(population, self.scenario, survey, 1 / self.chunk_count, rng)
        if population.prior.name == IA and not self.scenario.ia.from_template:
            truths = [simulate_salt_fluxes(events, self.scenario.ia, survey, rng)]
        else:
            templates = population.templates or population.prior.templates
            if weights := [member.weight for member in population.members]:
                choice = rng.choice(len(weights), len(events), p=np.divide(weights, sum(weights)))
            else:
                choice = rng.integers(len(templates), size=len(events))
            truths = [
                simulate_template_fluxes(events[choice == index], population, index, survey, rng)
                for index in range(len(templates))
            ]
        batches = [observe_events(truth, survey, rng) for truth in truths]
        return [_label_events(batch, population.prior.name, survey) for batch in batches]


def simulate_light_curves(
    scenario: str | Scenario = "baseline",
    surveys: Sequence[str | RollingSurvey] = DEFAULT_SURVEYS,
    *,
    number: int | None = None,
    seed: int = 0,
) -> LightCurveBatch:
    """Simulate in memory the light curves that ``snsieve simulate`` writes.

    Parameters
    ----------
    scenario : str or Scenario
        A key of `SCENARIOS`, or a modified scenario.
    surveys : sequence of str or RollingSurvey
        Built-in names, paths of TOML files, or results of `load_survey`.
    number : int, optional
        The number of light curves. By default, one realisation of all the surveys.
    seed : int

    Returns
    -------
    LightCurveBatch
        Its `objects` has the true `type` and `sim_` columns, and the settings in `attrs`.
    """
    loaded = [load_survey(survey) if isinstance(survey, str) else survey for survey in surveys]
    simulation = Simulation(get_scenario(scenario), loaded, seed)
    curves = LightCurveBatch.concatenate_batches(list(simulation.stream_chunks(number)))
    curves.objects.attrs = simulation.describe_settings()
    return curves


def simulate_with_shared_ia(
    scenarios: Sequence[Scenario], surveys: Sequence[RollingSurvey], seed: int, realisation: int
) -> LightCurveBatch:
    """Simulate the first scenario's Ia, followed by each scenario's contaminants.

    Parameters
    ----------
    scenarios : sequence of Scenario
    surveys : sequence of RollingSurvey
    seed, realisation : int

    Returns
    -------
    LightCurveBatch
        Its column `scenario` holds a contaminant's index in `scenarios`, and -1 for a Ia.
    """
    simulations = {-1: Simulation(scenarios[0].replace(contaminants={}), surveys, seed)}
    for index, scenario in enumerate(scenarios):
        if scenario.contaminants:
            # The seed depends on the name, so a scenario's events do not depend on the others.
            scenario_seed = seed + (zlib.crc32(scenario.name.encode()) << 32)
            simulations[index] = Simulation(scenario.with_ia(rate=0.0), surveys, scenario_seed)
    batches = []
    for index, simulation in simulations.items():
        curves = simulation.simulate_realisation(realisation)
        batches.append(replace(curves, objects=curves.objects.assign(scenario=index)))
    return _assign_ids(LightCurveBatch.concatenate_batches(batches))


def _label_events(curves: LightCurveBatch, name: str, survey: RollingSurvey) -> LightCurveBatch:
    objects = curves.objects.assign(
        zerr=SPECTROSCOPIC_ZERR,
        survey=survey.name,
        idsurvey=survey.idsurvey,
        field=survey.fields["name"].array.take(curves.objects["field"].to_numpy()),
        spectroscopic=bool(survey.spectroscopic_limit),
        type=name,
    )
    return replace(curves, objects=objects)


def _assign_ids(curves: LightCurveBatch, first_id: int = 1) -> LightCurveBatch:
    ids = pd.RangeIndex(first_id, first_id + len(curves)).astype("str")
    return replace(curves, objects=curves.objects.assign(id=ids))
