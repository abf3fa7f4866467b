"""The study of Vincenzi et al. (2021): how far contamination moves w."""

import hashlib
import json
import shutil
import tomllib
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr

import snsieve_assets
from snsieve.classify.registry import get_classifier
from snsieve.core.parallel import ProgressCallback, map_in_order
from snsieve.core.statistics import SelectionMetrics
from snsieve.core.version import __version__
from snsieve.cosmology.bias import BiasMap
from snsieve.cosmology.bias_builder import map_biases
from snsieve.cosmology.diagram import Diagram
from snsieve.cosmology.measure import compute_systematic_error
from snsieve.io.writers import write_dataset, write_table
from snsieve.simulate.surveys import get_survey_path, load_survey
from snsieve.studies.contamination.plan import NO_CUT, Plan
from snsieve.studies.contamination.realisation import RealisationRunner, fit_dark_energy
from snsieve.workflows import corrections

SHIFTED_NAMES = ["w", "w0", "wa", "alpha", "beta", "sigma_int", "bin_offset"]
# The forecast multiplies the number of events by these factors.
FORECAST_FACTOR = 25
ANCHOR_FORECAST_FACTOR = 10
MAX_ANCHOR_REDSHIFT = 0.11
SCENARIO_COST = 10  # the approximate time of one scenario's realisation, in bias realisations


def contamination_study(
    plan: Plan,
    checkpoint_directory: Path | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> xr.Dataset:
    """Simulate every scenario of a plan, and measure w under every configuration.

    Parameters
    ----------
    plan : Plan
        From `load_plan`.
    checkpoint_directory : Path, optional
        Finished simulations and realisations are saved there, and a later call with the same
        `plan` resumes from them.
    workers : int
        The number of processes. A script with more than one needs a `__main__` guard.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then replace the local processes.
    progress : callable, optional
        Takes the completed fraction, and may raise to cancel.

    Returns
    -------
    Dataset
        See docs/contamination.md for its variables.
    """
    with TemporaryDirectory() as temporary_directory:
        directory = Path(checkpoint_directory or temporary_directory, _hash_plan(plan))
        directory.mkdir(parents=True, exist_ok=True)
        _remove_damaged_checkpoints(directory)
        report_progress = progress or (lambda fraction: None)
        analysis_cost = plan.realisations * SCENARIO_COST * len(plan.scenarios)
        bias_fraction = plan.bias_realisations / (plan.bias_realisations + analysis_cost)
        runner = _create_runner(
            plan, directory, workers, scheduler, lambda done: report_progress(done * bias_fraction)
        )
        paths = [directory / f"realisation-{i}.nc" for i in range(plan.realisations)]
        missing_indices = [i for i, path in enumerate(paths) if not path.exists()]
        results = map_in_order(runner, missing_indices, workers, scheduler)
        for i, result in zip(missing_indices, results, strict=True):
            write_dataset(result, paths[i])
            report_progress(bias_fraction + (1 - bias_fraction) * (i + 1) / plan.realisations)
        datasets = [xr.load_dataset(path, engine="h5netcdf") for path in paths]
    # The first file's encoding may be an integer type, which cannot hold a later file's NaN.
    study = _summarise_realisations(xr.concat(datasets, "realisation").drop_encoding(), plan)
    templates = " | ".join(f"{s.name}: {s.describe_templates()}" for s in runner.scenarios)
    return study.assign_attrs(
        plan=json.dumps(asdict(plan)), templates=templates, version=__version__
    )


def discard_checkpoints(plan: Plan, checkpoint_directory: Path) -> None:
    """Delete the checkpoints of `plan`, and `checkpoint_directory` unless it has another plan's."""
    shutil.rmtree(checkpoint_directory / _hash_plan(plan))
    if not any(checkpoint_directory.iterdir()):
        checkpoint_directory.rmdir()


def load_built_in_study() -> xr.Dataset:
    """Load the built-in result of `contamination_study` for the default plan."""
    return xr.load_dataset(snsieve_assets.STUDY / "study.nc", engine="h5netcdf")


def load_published_values() -> xr.Dataset:
    """Load the results of Vincenzi et al. (2021).

    Returns
    -------
    Dataset
        Over (configuration, scenario), with the names and units of `contamination_study`. A value
        that they do not give is NaN.
    """
    tables = tomllib.loads((snsieve_assets.STUDY / "paper.toml").read_text("utf-8"))
    arrays = []
    for name, table in tables.items():
        array = xr.DataArray(pd.DataFrame(table).T, dims=["configuration", "scenario"], name=name)
        arrays.append(array / (1 if name.startswith("delta") else 100))
    return xr.merge(arrays, join="outer")


def _remove_damaged_checkpoints(directory: Path) -> None:
    """Delete each file of `directory` that cannot be loaded, so that it is computed again."""
    loaders = {".nc": partial(xr.load_datatree, engine="h5netcdf"), ".parquet": pd.read_parquet}
    for path in directory.iterdir():
        try:
            if path.suffix in loaders:
                loaders[path.suffix](path)
        except OSError, ValueError, KeyError, RuntimeError:
            path.unlink()


def _hash_plan(plan: Plan) -> str:
    """Hash the version, settings, surveys and networks that a realisation of `plan` depends on."""
    digest = hashlib.sha256(f"{__version__} {plan.replace(realisations=2)}".encode())
    for survey in plan.surveys:
        digest.update(get_survey_path(survey).read_bytes())
    for entry in plan.configurations.values():
        if network := entry.network:
            digest.update(network.weights["output_layer.weight"].tobytes())
    return digest.hexdigest()[:16]


def _create_runner(
    plan: Plan, directory: Path, workers: int, scheduler: str | None, progress: ProgressCallback
) -> RealisationRunner:
    """Simulate the bias maps and contaminants that `directory` lacks, and load them all."""
    scenarios = [plan.get_scenario(name) for name in plan.scenarios]
    baseline, entries = plan.get_scenario("baseline"), plan.configurations.values()
    cuts = sorted({NO_CUT, *(entry.probability_cut for entry in entries)})
    names = sorted({cut.classifier for cut in cuts if cut != NO_CUT})
    simulate = partial(corrections.simulate_fits, surveys=plan.surveys, classifiers=names)
    simulate = partial(simulate, workers=workers, scheduler=scheduler)
    paths = {cut: directory / f"bias-{i}.nc" for i, cut in enumerate(cuts)}
    if plan.bias_realisations and not all(path.exists() for path in paths.values()):
        seed, scenario = corrections.BIAS_SEED + plan.seed, baseline.for_bias_corrections()
        fits = simulate(scenario, plan.bias_realisations, seed, progress=progress)
        for cut, path in paths.items():
            selected = fits if cut == NO_CUT else fits[fits[cut.classifier] > cut.min_p_ia]
            write_dataset(map_biases(selected, corrections.SIMULATION_BBC).to_tree(), path)
    bias_maps = {
        cut: BiasMap.from_file(path) if plan.bias_realisations else corrections.prepared_bias()
        for cut, path in paths.items()
    }
    if not (path := directory / "contaminants.parquet").exists():
        seed, scenario = corrections.CONTAMINANT_SEED + plan.seed, baseline.with_ia(rate=0.0)
        count = plan.contaminant_realisations
        write_table(simulate(scenario, count, seed, progress=lambda _: progress(1)), path)
    surveys = [load_survey(name) for name in plan.surveys]
    classifiers = {entry.classifier: get_classifier(entry.classifier) for entry in entries}
    contaminants = pd.read_parquet(path)
    return RealisationRunner(plan, scenarios, surveys, classifiers, bias_maps, contaminants)


def _summarise_realisations(results: xr.Dataset, plan: Plan) -> xr.Dataset:
    """Reduce `results` over their dimension `realisation`, and add the forecast."""
    study = results.drop_vars(["tallies", "types", "bin_z", "bin_offset", "bin_err"])
    for name in SHIFTED_NAMES:  # equation 9 of Vincenzi et al. (2021)
        shift, label = results[name] - results[f"pure_{name}"], name.replace("bin_offset", "mu")
        study[f"delta_{label}"] = shift.mean("realisation")
        variance = shift.var("realisation") / (shift.count("realisation") - 1).clip(1)
        study[f"delta_{label}_err"] = variance**0.5
    counts = results["tallies"].sum("realisation")
    metrics = SelectionMetrics.from_counts(counts.transpose("tally", ...).values)
    for name, values in metrics._asdict().items():
        study[name] = (counts.dims[:-1], values)
    type_counts = results["types"].sum("realisation")
    study["type_share"] = type_counts / type_counts.sum("group")
    study["bin_z"] = results["pure_bin_z"].mean("realisation")
    labels = np.array([group[0] for group in plan.systematics.values()], str)
    references = xr.DataArray(labels, dims="systematic")
    statistical_error = results["w_err"].sel(configuration=references).drop_vars("configuration")
    error = compute_systematic_error(results["w_err_with_systematics"], statistical_error)
    study["w_err_systematic"] = (error**2).mean("realisation") ** 0.5
    return study.merge(_compute_forecast(study, plan))


def _compute_forecast(study: xr.Dataset, plan: Plan) -> xr.Dataset:
    """Compute the errors of a larger sample, as in section 5.3 of Vincenzi et al. (2021).

    Its biases would be the same.
    """
    z, bin_errors = study["bin_z"].values, study["pure_bin_err"].median("realisation").values
    factors = np.where(z < MAX_ANCHOR_REDSHIFT, ANCHOR_FORECAST_FACTOR, FORECAST_FACTOR)
    mu = plan.get_scenario("baseline").cosmology.compute_distance_modulus(z)
    diagram = Diagram(z, mu, bin_errors**2 / factors).select_rows(np.isfinite(bin_errors))
    values = fit_dark_energy(diagram, plan)
    return xr.Dataset({f"forecast_{name}": values[name] for name in ["w_err", "w0_err", "wa_err"]})
