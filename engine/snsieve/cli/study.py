"""`snsieve study`: the experiments of Poznanski et al. (2007) and Vincenzi et al. (2021)."""

from pathlib import Path
from typing import Annotated

import typer

from snsieve.cli import options as opt
from snsieve.core.errors import InputError
from snsieve.core.parallel import count_cores
from snsieve.core.validation import MAX_SEED, check_range
from snsieve.data.bandpass import get_bandpass
from snsieve.io.bands import read_filters
from snsieve.io.writers import NETCDF_SUFFIX, check_destination, write_dataset
from snsieve.populations.priors import MAX_SHARE
from snsieve.simulate.single_epoch import Survey
from snsieve.studies.contamination.plan import MAX_REALISATIONS, load_plan
from snsieve.studies.contamination.study import contamination_study, discard_checkpoints
from snsieve.studies.single_epoch import (
    PRESETS,
    check_mix,
    compute_contamination,
    single_epoch_study,
)

app = opt.create_app("Repeat a paper's experiments.")

DEFAULT_MIX = "Ia=3,II-P=1,Ibc=1,IIn=1"


@app.command("single-epoch")
def run_single_epoch_study(
    output: Annotated[Path | None, typer.Option("--output", "-o", help=".nc or a table")] = None,
    preset: Annotated[str, typer.Option(help=", ".join(PRESETS))] = "GOODS",
    depths: Annotated[str | None, typer.Option(help="Instead, 5σ AB depths: desr=23,…")] = None,
    filters: opt.Filters = None,
    n_bands: Annotated[
        int, typer.Option(min=1, max=100, help="How many of the reddest bands to use.")
    ] = 3,
    photoz_sigma: Annotated[float, typer.Option(help="The error of host redshifts.")] = 0.1,
    model: opt.ModelName = None,
    priors: opt.PriorsFile = None,
    templates: opt.Templates = None,
    mix: Annotated[str, typer.Option(help="Weights of the detected types.")] = DEFAULT_MIX,
    number: Annotated[
        int, typer.Option(min=100, max=1_000_000, help="Supernovae to simulate.")
    ] = 20_000,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED)] = 0,
) -> None:
    """Section 4 of Poznanski, Maoz & Gal-Yam (2007): classify a simulated survey."""
    if output:
        check_destination(output, NETCDF_SUFFIX)
    check_range("--photoz-sigma", photoz_sigma, 0, 1)
    presets = {name.lower(): values for name, values in PRESETS.items()}
    if (band_depths := presets.get(preset.lower())) is None:
        raise InputError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    if depths:
        band_depths = opt.parse_named_numbers(depths, "desr=23.3,desi=23.1")
    for band, depth in band_depths.items():
        check_range(f"--depths {band}", depth, 5, 40)
    curves = read_filters(filters) if filters else None
    survey = Survey.from_depths({get_bandpass(b, curves): mag for b, mag in band_depths.items()})
    weights = opt.parse_named_numbers(mix, DEFAULT_MIX)
    for name, weight in weights.items():
        check_range(f"--mix {name}", weight, 0, MAX_SHARE)
    check_mix(weights)
    if not any(weights.values()):
        raise InputError(f"--mix needs a share above 0, got {mix}")
    selected_priors = opt.build_priors(model, priors, templates)
    options: dict = {"n_bands": n_bands, "number": number, "photoz_sigma": photoz_sigma}
    with opt.show_progress("classified") as progress:
        study = single_epoch_study(survey, selected_priors, seed=seed, progress=progress, **options)
    study["contamination"] = compute_contamination(study, weights)
    study.attrs["mix"] = mix
    if output:
        write_dataset(study, output)

    table = study[["called_ia", "impostors"]].to_pandas()
    table["success, young"] = study["overall_young"].to_pandas()
    table = table.join(study["overall_by_bands"].T.to_pandas().add_prefix("success, bands: "))
    typer.echo(table.T.to_string(float_format="{:.1%}".format, na_rep=""))
    for test, fraction in study["agn_rejected"].sel(loss=0.05).to_series().dropna().items():
        typer.echo(f"AGN rejected by the {test} test, losing 5% of supernovae: {fraction:.1%}")
    typer.echo(f"Contamination for {mix}: {float(study['contamination']):.1%}")


@app.command("contamination")
def run_contamination_study(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .nc file.")],
    plan: Annotated[Path | None, typer.Argument(help="TOML. The default is built in.")] = None,
    scenario: Annotated[list[str] | None, typer.Option(help="Only these. Repeatable.")] = None,
    realisations: Annotated[
        int | None, typer.Option(min=2, max=MAX_REALISATIONS, help="Overrides the plan's.")
    ] = None,
    templates: Annotated[
        list[str] | None, typer.Option(help="published, or as for simulate. May download.")
    ] = None,
    networks_only: Annotated[
        bool, typer.Option("--networks-only", help="Skip the slow template classifier.")
    ] = False,
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Vincenzi et al. (2021): how far contamination moves w. An interrupted study resumes."""
    check_destination(output, NETCDF_SUFFIX, allow_tables=False)
    settings, checkpoint_directory = load_plan(plan), output.with_name(f".{output.name}.parts")
    settings = settings.replace(scenarios=scenario or settings.scenarios)
    settings = settings.replace(realisations=realisations or settings.realisations)
    settings = settings.replace(templates=templates or settings.templates)
    settings = settings.exclude_templates() if networks_only else settings
    options: dict = {"workers": workers or count_cores(), "scheduler": scheduler}
    with opt.show_progress("realised") as progress:
        study = contamination_study(settings, checkpoint_directory, progress=progress, **options)
    write_dataset(study, output)
    discard_checkpoints(settings, checkpoint_directory)
    for name in ["contamination", "efficiency"]:
        table = study[name].sel(stage="SALT cuts").T.to_pandas().rename_axis(None)
        typer.echo(table.rename_axis(columns=name).to_string(float_format="{:.2%}".format))
    cells = study["delta_w"].T.to_pandas().map("{:+.4f} ± ".format)
    cells += study["delta_w_err"].T.to_pandas().map("{:.4f}".format)
    typer.echo(cells.rename_axis(None).rename_axis(columns="Δw").to_string())
    typer.echo(f"Wrote {output}", err=True)
