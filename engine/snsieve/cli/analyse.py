"""`snsieve analyse`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from snsieve.classify.registry import DEFAULT_CLASSIFIER, get_classifier
from snsieve.cli import cosmology_options
from snsieve.cli import options as opt
from snsieve.core.parallel import count_cores
from snsieve.cosmology.comparison import plot_comparison
from snsieve.cosmology.files import write_result
from snsieve.io.writers import write_dataset, write_table
from snsieve.workflows.own_survey.analysis import analyse_surveys

RESULT_NAMES = ("result.json", "result.M0DIF", "result.FITRES", "result.nc")

app = opt.create_app()


@app.command()
def analyse(
    surveys: Annotated[list[Path], typer.Argument(help="Survey files, as `describe` writes them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A directory.")],
    classifier: Annotated[str, typer.Option(help="As for `cosmology`.")] = DEFAULT_CLASSIFIER,
    model: cosmology_options.Model = "wcdm",
    omega_m_prior: cosmology_options.OmegaMPrior = None,
    bao: cosmology_options.Bao = None,
    cmb: cosmology_options.Cmb = None,
    blind: cosmology_options.Blind = "",
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Go from surveys' descriptions and light curves to w."""
    universe = cosmology_options.create_universe(model, omega_m_prior, None, bao, cmb)
    get_classifier(classifier)
    analysis = analyse_surveys(
        surveys,
        output / "checkpoints",
        universe,
        classifier=classifier,
        blind=blind,
        workers=workers or count_cores(),
        scheduler=scheduler,
        report=partial(typer.echo, err=True),
    )
    for name in RESULT_NAMES:
        write_result(analysis.result, analysis.fits, output / name, {})
    write_dataset(analysis.bias.to_tree(), output / "bias.nc")
    if len(analysis.comparison):
        write_table(analysis.comparison, output / "comparison.csv")
        plot_comparison(analysis.comparison, output / "comparison.png")
    cosmology_options.print_result(analysis.result)
    typer.echo(f"Wrote {output}; comparison.png shows the data against the simulation", err=True)
