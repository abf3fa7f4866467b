"""`snsieve rates`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from snsieve.cli import options as opt
from snsieve.cli.classify import find_classifier_name
from snsieve.cli.reading import protect_inputs, read_and_report
from snsieve.cli.reading_options import ReadingOptions, add_reading_options
from snsieve.core.parallel import count_cores
from snsieve.io.batches import locate_inputs
from snsieve.io.writers import check_destination, write_table
from snsieve.simulate.surveys import load_survey
from snsieve.workflows.rates import compute_volumetric_rates, count_types, parse_bins

app = opt.create_app()


@app.command()
@add_reading_options
def rates(
    photometry: opt.Photometry,
    output: opt.Output,
    bins: Annotated[str, typer.Option(help="The edges in redshift, like 0,0.4,0.7,1.2.")],
    objects: opt.Objects = None,
    photoz: Annotated[Path | None, typer.Option(help="A table of host P(z).")] = None,
    control: Annotated[
        str | None, typer.Option(help="A survey as for simulate; adds volumetric rates.")
    ] = None,
    model: Annotated[Literal["population", "combined"], typer.Option()] = "population",
    priors: opt.PriorsFile = None,
    workers: opt.Workers = None,
    *,
    reading: ReadingOptions,
) -> None:
    photometry, objects = locate_inputs(photometry, objects)
    check_destination(output)
    protect_inputs(output, photometry, objects, photoz, reading["filters"], priors)
    edges, survey = parse_bins(bins), load_survey(control) if control else None
    table = read_and_report(photometry, objects=objects, photoz=photoz, **reading)
    with opt.show_progress("classified") as progress:
        counts = count_types(
            table,
            edges,
            opt.build_priors(None, priors, None),
            classifier=find_classifier_name(model),
            workers=workers or count_cores(),
            progress=progress,
        )
    write_table(compute_volumetric_rates(counts, survey) if survey else counts, output)
    counted = len(table.objects) - counts.attrs["excluded_count"]
    typer.echo(
        f"{counted:,} of {len(table.objects):,} objects could be classified. Wrote {output}",
        err=True,
    )
