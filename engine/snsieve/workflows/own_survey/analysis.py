"""From survey descriptions and real light curves to w, with checkpoints."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.classify.registry import DEFAULT_CLASSIFIER
from snsieve.core.diagnostics import Diagnostic
from snsieve.core.errors import InputError
from snsieve.core.parallel import map_in_order
from snsieve.core.version import __version__
from snsieve.cosmology.bbc import EventStatus
from snsieve.cosmology.bias import BiasMap, Corrections
from snsieve.cosmology.bias_builder import map_biases
from snsieve.cosmology.comparison import check_comparison, compare_distributions
from snsieve.cosmology.contaminants import H12
from snsieve.cosmology.dark_energy import Universe
from snsieve.cosmology.measure import measure
from snsieve.cosmology.settings import Bbc
from snsieve.cosmology.tripp import Events
from snsieve.fit.cuts import Cuts
from snsieve.fit.provenance import add_warnings
from snsieve.fit.tables import MAX_LOST_FRACTION
from snsieve.io.bands import read_filters
from snsieve.io.photometry import read_photometry
from snsieve.io.writers import write_table
from snsieve.simulate.rolling import Simulation
from snsieve.simulate.surveys import LightCurveFiles, RollingSurvey, list_light_curves, load_survey
from snsieve.workflows import corrections
from snsieve.workflows.own_survey.description import fit_photometry
from snsieve.workflows.purity import P_IA_THRESHOLD
from snsieve.workflows.samples import Sample

# The noise of the corrections then adds about 1% to the error of w.
SIMULATED_PER_REAL_IA = 50
SIMULATED_COUNT_RANGE = (20_000, 500_000)
MIN_CORRECTED_FRACTION = 0.98  # of the likely Ia; below it, the simulation is doubled
MAX_DOUBLINGS = 2
MAX_CHUNKS = 2000


class SurveyAnalysis(NamedTuple):
    """The result of `analyse_surveys`.

    Attributes
    ----------
    result : Dataset
        As from `measure`. Its warnings name each disagreement of a simulation with its data.
    fits : DataFrame
        The real events of `result`.
    bias : BiasMap
    comparison : DataFrame
        As from `compare_distributions`, with a column `survey`.
    """

    result: xr.Dataset
    fits: pd.DataFrame
    bias: BiasMap
    comparison: pd.DataFrame


@dataclass
class _Run:
    """The checkpoint `directory` and the settings that the steps of an analysis share."""

    directory: Path
    classifier: str
    workers: int
    scheduler: str | None
    report: Callable[[str], None]
    warnings: list[Diagnostic] = field(default_factory=list)

    def get_checkpoint_stem(self, setting: str, paths: Iterable[Path]) -> str:
        """Return a name that changes with `setting`, the version and the content of `paths`."""
        digest = hashlib.sha256(f"{__version__} {setting}".encode())
        for path in paths:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    def fit_data(self, survey: RollingSurvey, inputs: Sequence[LightCurveFiles]) -> pd.DataFrame:
        """Return the classified fits of the `inputs` of `survey` that pass the cuts."""
        is_spectroscopic = bool(survey.spectroscopic_limit)
        paths = [path for files in inputs for path in files[:3] if path]
        paths += [Path(self.classifier)] if Path(self.classifier).is_file() else []
        setting = f"{self.classifier} {is_spectroscopic} {[files.survey for files in inputs]}"
        path = self.directory / f"data-{self.get_checkpoint_stem(setting, paths)}.parquet"
        if not path.exists():
            tables = [
                read_photometry(f.photometry, objects=f.objects, filters=f.filters, survey=f.survey)
                for f in inputs
            ]
            for files, table in zip(inputs, tables, strict=True):
                summary = f"{files.photometry.name}: {len(table.set_aside):,} rows set aside"
                self.report("\n".join([*table.understood, summary]))
            curves, fits = fit_photometry(tables)
            count = fits["passes_cuts"].sum()
            message = f"{survey.name}: {count:,} of {len(fits):,} light curves pass the cuts"
            if not count:
                raise InputError(f"{message}; most lack {fits['failed_cut'].mode()[0]}")
            self.report(message)
            sample = Sample.from_fits(
                fits.assign(spectroscopic=is_spectroscopic, idsurvey=0), curves
            )
            p_ia = sample.classify_events(self.classifier, workers=self.workers).p_ia
            write_table(sample.table.assign(p_ia=p_ia), path)
        fits = pd.read_parquet(path).assign(idsurvey=survey.idsurvey)
        if count := fits["p_ia"].isna().sum():
            message = (
                f"the classifier gives no P(Ia) for {count} of {len(fits)} events of {survey.name}"
            )
            self.report(message)
            if count > MAX_LOST_FRACTION * len(fits):
                self.warnings.append(Diagnostic("unclassified_events", message))
        return fits.dropna(subset="p_ia")

    def simulate_chunks(self, simulation: Simulation, stem: str, indices: range) -> pd.DataFrame:
        """Return the fits of the chunks `indices` of `simulation`, saved under `stem`."""
        paths = {index: self.directory / f"simulation-{stem}-{index}.parquet" for index in indices}
        missing = [index for index, path in paths.items() if not path.exists()]
        fit_chunk = partial(corrections.fit_simulated_chunk, simulation, Cuts(), {})
        tables = map_in_order(fit_chunk, missing, min(self.workers, len(missing)), self.scheduler)
        for index, table in zip(missing, tables, strict=True):
            write_table(table, paths[index])
        return pd.concat(map(pd.read_parquet, paths.values()), ignore_index=True)

    def simulate_ia(
        self, survey: RollingSurvey, stem: str, data: pd.DataFrame, bbc: Bbc
    ) -> pd.DataFrame:
        """Simulate `survey` until its corrections at `bbc` are precise and cover its `data`."""
        seed = corrections.BIAS_SEED + survey.idsurvey
        simulation = corrections.create_bias_simulation(corrections.DUSTY_SCENARIO, survey, seed)
        events = Events.from_table(data, bbc)
        events = events.select_rows(
            events.find_in_range(bbc) & (data["p_ia"] > P_IA_THRESHOLD).to_numpy()
        )
        target = np.clip(SIMULATED_PER_REAL_IA * events.z.size, *SIMULATED_COUNT_RANGE)
        chunk_size = len(self.simulate_chunks(simulation, stem, range(1)))
        if chunk_size * MAX_CHUNKS < target:
            problem = f"the simulation of {survey.name} finds too few Ia"
            raise InputError(f"{problem}: check its depths, limits and redshifts")
        chunk_count, fraction = int(np.ceil(target / chunk_size)), 0.0
        for _ in range(MAX_DOUBLINGS + 1):
            self.report(f"{survey.name}: simulating about {chunk_count * chunk_size:,} Ia")
            fits, previous = self.simulate_chunks(simulation, stem, range(chunk_count)), fraction
            is_valid = Corrections.from_map(map_biases(fits, bbc), events).is_valid
            fraction = is_valid.sum() / max(is_valid.size, 1)
            if (
                fraction >= MIN_CORRECTED_FRACTION
                or fraction <= previous
                or 2 * len(fits) > SIMULATED_COUNT_RANGE[1]
            ):
                break
            chunk_count *= 2
        return fits


def analyse_surveys(
    surveys: Sequence[str | os.PathLike[str]],
    checkpoint_directory: str | os.PathLike[str],
    universe: Universe | None = None,
    *,
    classifier: str = DEFAULT_CLASSIFIER,
    blind: str = "",
    workers: int = 1,
    scheduler: str | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> SurveyAnalysis:
    """Fit and classify real light curves, correct them with a simulation, and fit a cosmology.

    The simulated Ia are those of DES-SN5YR, the corrections are 4D, and the contaminants are H12.

    Parameters
    ----------
    surveys : sequence of path-like
        Survey files, each of which names its `light_curves`.
    checkpoint_directory : path-like
        Each finished step is saved here, and is not repeated while its inputs stay the same.
    universe, blind
        As for `measure`.
    classifier : str
        A registered name, or a network's file. A spectroscopic survey is not classified.
    workers, scheduler
        The number of processes, or the address of a Dask scheduler. A script with more than one
        needs a `__main__` guard.
    report : callable
        Takes each message about the inputs and the progress.

    Returns
    -------
    SurveyAnalysis
    """
    run = _Run(Path(checkpoint_directory), classifier, workers, scheduler, report)
    loaded = []
    for path in map(Path, surveys):
        inputs = list_light_curves(path)
        filter_paths = [files.filters for files in inputs if files.filters]
        filters = {k: v for file in filter_paths for k, v in read_filters(file).items()}
        stem = run.get_checkpoint_stem(repr(corrections.DUSTY_SCENARIO.ia), [path, *filter_paths])
        loaded.append((load_survey(path, filters=filters), inputs, stem))
    Simulation(corrections.DUSTY_SCENARIO, [survey for survey, *_ in loaded])  # checks they differ
    run.directory.mkdir(parents=True, exist_ok=True)
    data = [run.fit_data(survey, inputs) for survey, inputs, _ in loaded]
    # The comparison below replaces the map's own test of the selection, and has no lensing.
    bbc = Bbc(allow_bias_mismatch=True)
    simulation_bbc = bbc.replace(lensing=0.0)
    simulated = [
        run.simulate_ia(s, stem, table, simulation_bbc)
        for (s, _, stem), table in zip(loaded, data, strict=True)
    ]
    bias = map_biases(pd.concat(simulated, ignore_index=True), simulation_bbc)
    fits = pd.concat(data, ignore_index=True)
    fits = fits.fillna({"vpec": 0.0})
    fit_table = partial(
        measure,
        bbc=bbc,
        bias=bias,
        contaminants=H12,
        universe=universe,
        blind=blind,
        emit_warnings=False,
    )
    result = fit_table(fits)
    # An event that the simulation cannot correct is the clearest sign of a wrong simulation.
    weights = (
        result["p_beams"]
        .fillna(result["p_ia"])
        .where(result["fate"] != EventStatus.OUT_OF_RANGE, 0)
        .values
    )
    tables = []
    for (survey, *_), table in zip(loaded, simulated, strict=True):
        rows, is_in_range = (
            (fits["idsurvey"] == survey.idsurvey).to_numpy(),
            table["z_hd"].between(*bbc.redshifts),
        )
        tables.append(
            compare_distributions(fits[rows], table[is_in_range], weights[rows]).assign(
                survey=survey.name
            )
        )
    comparison = pd.concat(tables, ignore_index=True)
    fits = add_warnings(
        fits, run.warnings + (check_comparison(comparison) if len(comparison) else [])
    )
    return SurveyAnalysis(fit_table(fits), fits, bias, comparison)
