"""Training recipes, and the simulated sample that a recipe describes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

import snsieve_assets
from snsieve.classify.neural.network import BUILT_IN_NETWORKS, Normalisation
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback, map_in_order
from snsieve.core.validation import MAX_SEED
from snsieve.data.light_curves import LightCurveBatch
from snsieve.fit.cuts import LOOSE_CUTS
from snsieve.io.config import parse_toml, validate_settings
from snsieve.models.salt import DEFAULT_SALT
from snsieve.populations.registry import IA
from snsieve.simulate.rolling import MAX_LIGHT_CURVES, Simulation
from snsieve.simulate.scenarios import PUBLISHED, Scenario, get_scenario
from snsieve.simulate.surveys import RollingSurvey, load_survey
from snsieve.workflows.fits import fit_sample

# Cosmology needs the light curves that SALT can fit, so only this fraction of the others is kept.
# It is the same for every type, and so does not change P(Ia).
THINNING_FRACTION = 0.15
MIN_TRAINING_SEED = 1_000_000  # above the seed of any test sample
MAX_EPOCHS = 10_000


# Checkpoints store the repr of a recipe, so the names and the order of these fields are fixed.
@dataclass(frozen=True)
class Source:
    """One component of a training sample: a `[[sources]]` table of a recipe.

    Attributes
    ----------
    number : int
        The number of light curves before thinning.
    ia : str
        A SALT model, "population" for the classifier's Ia template, or empty for non-Ia.
    scenario : str
        The name of the scenario that gives the rates and populations.
    templates : sequence of str
        For non-Ia, as `Scenario.with_templates` takes them. Each is stretched and varied, unless it
        is of the "published" library.
    spread : float
        For Ia from a SALT model, a factor on the widths of x1 and c.
    mag_offset : float
        For the "published" library, added to its magnitudes.
    """

    number: Annotated[int, Field(ge=1, le=MAX_LIGHT_CURVES)]
    ia: str = ""
    scenario: str = "baseline"
    templates: Sequence[str] = ()
    spread: Annotated[float, Field(ge=0.001, le=5)] = 1.0
    mag_offset: Annotated[float, Field(ge=-3, le=3)] = field(default=0.0, repr=False)

    def __post_init__(self) -> None:
        if self.spread != 1 and self.ia in ("", "population"):
            raise InputError(f"spread = {self.spread:g} needs a SALT model as ia, got {self.ia!r}")
        if self.mag_offset and PUBLISHED not in self.templates:
            raise InputError(f"mag_offset = {self.mag_offset:g} needs {PUBLISHED!r} in templates")

    def build_scenario(self) -> Scenario:
        """Build the scenario that holds only this source's Ia, or only its contaminants."""
        scenario = get_scenario(self.scenario)
        if self.ia:
            salt = DEFAULT_SALT if self.ia == "population" else self.ia
            ia = scenario.ia.widen_distributions(self.spread)
            ia = replace(ia, salt=salt, from_template=salt != self.ia)
            return scenario.replace(contaminants={}, ia=ia)
        scenario = scenario.replace(
            library_mag_offset=scenario.library_mag_offset + self.mag_offset
        )
        contaminants = scenario.with_templates(*self.templates).contaminants
        varied = {
            name: replace(value, varied=not value.members) for name, value in contaminants.items()
        }
        return scenario.replace(contaminants=varied).with_ia(rate=0.0)


@dataclass(frozen=True)
class Recipe:
    """The configuration of a training run, and the schema of its TOML file.

    Attributes
    ----------
    name : str
        The network's name.
    sources : tuple of Source
        At least one of Ia and one of other types.
    epochs : int
        The number of passes over the sample.
    survey : str
        As `load_survey` takes it. It sets the network's bands and redshift range.
    norm : {"cosmo", "global"}
        See `Network`.
    ia_share : float
        The prior fraction of Ia among all that the survey finds.
    random_hosts : bool
        Whether host galaxies are drawn at random, irrespective of type.
    seed : int
    """

    name: str
    sources: tuple[Source, ...]
    epochs: Annotated[int, Field(ge=1, le=MAX_EPOCHS)]
    survey: str = "des"
    norm: Normalisation = "cosmo"
    ia_share: Annotated[float, Field(ge=0.001, le=0.999)] = 0.5
    random_hosts: bool = False
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0

    def __post_init__(self) -> None:
        if not any(models := [source.ia for source in self.sources]) or all(models):
            raise InputError(f"sources needs one with ia and one without, got ia = {models}")

    def describe_settings(self) -> str:
        """Return the text by which a checkpoint recognises its recipe."""
        offsets = [source.mag_offset for source in self.sources]
        return repr(self) + (f" mag_offset={offsets}" if any(offsets) else "")

    def build_survey(self) -> RollingSurvey:
        """Build the survey with added fields of other depths, dust and cadences."""
        return load_survey(self.survey).with_varied_fields(np.random.default_rng(self.seed))

    def simulate_sample(
        self, workers: int = 1, progress: ProgressCallback | None = None
    ) -> LightCurveBatch:
        """Simulate the training sample.

        Parameters
        ----------
        workers : int
            The number of processes.
        progress : callable, optional
            Called with the completed fraction.

        Returns
        -------
        LightCurveBatch
            Its objects have `z`, `zerr`, `mwebv`, `is_ia`, `passes_loose_cuts`, and a `weight`
            that makes the weighted fraction of Ia before thinning equal to `ia_share`.
        """
        survey, batches = self.build_survey(), []
        count_by_is_ia, total = {True: 0, False: 0}, sum(source.number for source in self.sources)
        for n, source in enumerate(self.sources):
            scenario = source.build_scenario().replace(random_hosts=self.random_hosts)
            simulation = Simulation(scenario, [survey], MIN_TRAINING_SEED + 1000 * self.seed + n)
            for chunk in _simulate_chunks(simulation, source.number, workers):
                batches.append(chunk.curves)
                count_by_is_ia[bool(source.ia)] += chunk.count_before_thinning
                if progress:
                    progress(min(sum(count_by_is_ia.values()) / total, 1))
        curves = LightCurveBatch.concatenate_batches(batches)
        weight = self.ia_share / (1 - self.ia_share) * count_by_is_ia[False] / count_by_is_ia[True]
        curves.objects["weight"] = np.where(curves.objects["is_ia"], weight, 1)
        return curves


class _Chunk(NamedTuple):
    curves: LightCurveBatch
    count_before_thinning: int


def _simulate_chunks(simulation: Simulation, number: int, workers: int) -> Iterator[_Chunk]:
    """Yield chunks of about `number` light curves in all, judging by the size of the first."""
    if not (first := _simulate_chunk(simulation, 0)).count_before_thinning:
        raise InputError(f"the survey detects nothing in scenario {simulation.scenario.name!r}")
    yield first
    indices = range(1, round(number / first.count_before_thinning))
    workers = workers if len(indices) > 10 else 1
    yield from map_in_order(partial(_simulate_chunk, simulation), indices, workers)


def _simulate_chunk(simulation: Simulation, index: int) -> _Chunk:
    curves = simulation.simulate_chunk(index)
    passes_cuts = fit_sample(curves, cuts=LOOSE_CUTS)["passes_cuts"].to_numpy()
    labels = {"is_ia": curves.objects["type"] == IA, "passes_loose_cuts": passes_cuts}
    objects = curves.objects[["z", "zerr", "mwebv"]].assign(**labels)
    is_sampled = np.arange(len(curves)) < THINNING_FRACTION * len(curves)  # the order is random
    thinned = replace(curves, objects=objects).select_objects(passes_cuts | is_sampled)
    return _Chunk(thinned, len(curves))


def load_recipe(name: str | PathLike[str]) -> Recipe:
    """Load and validate a recipe.

    Parameters
    ----------
    name : str or path
        The name of a built-in network, or a TOML file.

    Returns
    -------
    Recipe
        Its `name` defaults to the stem of the file.

    Raises
    ------
    InputError
        If the file is absent, or has an unknown, missing or invalid key.
    """
    path = snsieve_assets.NETWORKS / f"{name}.toml" if name in BUILT_IN_NETWORKS else Path(name)
    if not path.is_file():
        choices = ", ".join(BUILT_IN_NETWORKS)
        raise InputError(f"recipe must be {choices} or a file, got {str(name)!r}")
    content, defaults = path.read_bytes(), {"name": path.stem}
    return parse_toml(content, path.name, lambda data: validate_settings(Recipe, defaults | data))
