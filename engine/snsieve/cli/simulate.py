"""`snsieve simulate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from snsieve.cli import options as opt
from snsieve.core.errors import InputError
from snsieve.core.parallel import count_cores
from snsieve.core.validation import MAX_SEED
from snsieve.io.bands import read_filters
from snsieve.models.cosmology import Cosmology
from snsieve.models.salt import DEFAULT_SALT
from snsieve.populations.ia import DUSTY_IA
from snsieve.simulate.files import check_output_directory, write_simulation
from snsieve.simulate.rolling import DEFAULT_SURVEYS, MAX_LIGHT_CURVES, Simulation
from snsieve.simulate.scenarios import SCENARIOS, get_scenario
from snsieve.simulate.surveys import BUILT_IN, load_survey

app = opt.create_app()


@app.command()
def simulate(
    scenario: Annotated[str, typer.Argument(help=", ".join(SCENARIOS))],
    output: Annotated[Path, typer.Option("--output", "-o", help="A directory.")],
    number: Annotated[
        int | None, typer.Option(min=1, max=MAX_LIGHT_CURVES, help="By default, one whole survey.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED)] = 0,
    survey: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(BUILT_IN)} or a TOML file. Repeatable.")
    ] = None,
    cadence: Annotated[Path | None, typer.Option(help="A SIMLIB, or a table of visits.")] = None,
    filters: opt.Filters = None,
    templates: Annotated[
        list[str] | None, typer.Option(help="published, or as for classify. May download.")
    ] = None,
    salt: opt.Salt = DEFAULT_SALT,
    omega_m: float = SCENARIOS["baseline"].cosmology.omega_m,
    w: Annotated[float, typer.Option("--w")] = -1.0,
    bias_grid: Annotated[bool, typer.Option("--bias-grid", help="Ia on a grid of α, β.")] = False,
    dust: Annotated[bool, typer.Option("--dust", help="Ia with dust and a mass step.")] = False,
    format: Literal["parquet", "snana"] = "parquet",
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Simulate a survey's light curves, with the truth alongside."""
    check_output_directory(output)
    if dust and bias_grid:
        raise InputError(
            "--dust needs no --bias-grid: its 4D corrections take the scenario ia-only"
        )
    model = get_scenario(scenario).with_templates(*templates or [])
    model = (model.replace(ia=DUSTY_IA) if dust else model).with_ia(salt=salt)
    model = model.replace(cosmology=Cosmology(omega_m=omega_m, w=w))
    bandpasses = read_filters(filters) if filters else None
    first_name, *other_names = survey or DEFAULT_SURVEYS[: 1 if cadence else None]
    surveys = [load_survey(first_name, cadence=cadence, filters=bandpasses)]
    surveys += [load_survey(name, filters=bandpasses) for name in other_names]
    simulation = Simulation(model.for_bias_corrections() if bias_grid else model, surveys, seed)
    with opt.show_progress("simulated") as progress:
        chunks = simulation.stream_chunks(number, workers or count_cores(), scheduler, progress)
        counts = write_simulation(simulation, chunks, output, format == "snana")
    typer.echo(counts.unstack(fill_value=0).to_string())
    typer.echo(f"Templates: {simulation.scenario.describe_templates()}")
    typer.echo(f"Wrote {counts.sum()} light curves to {output}", err=True)
