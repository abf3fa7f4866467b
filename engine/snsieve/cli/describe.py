"""`snsieve describe`."""

import os
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Annotated

import tomli_w
import typer

from snsieve.cli import options as opt
from snsieve.cli.reading import read_and_report
from snsieve.core.errors import InputError
from snsieve.io.batches import locate_inputs
from snsieve.io.writers import check_destination, write_file_atomically
from snsieve.workflows.own_survey.description import describe_survey

HEADER = """\
# A first description, by `snsieve describe`. Correct it with what you know of the survey.
# docs/simulations.md explains the keys.
"""

app = opt.create_app()


@app.command()
def describe(
    photometry: Annotated[list[Path], typer.Argument(help="One survey's light curves.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new .toml file.")],
    objects: Annotated[
        list[Path] | None, typer.Option(help="Their id, z, zerr, mwebv; one for each table.")
    ] = None,
    filters: opt.Filters = None,
    survey: opt.Survey = None,
    spectroscopic: Annotated[
        bool, typer.Option("--spectroscopic", help="All are Ia, typed by their spectra.")
    ] = False,
) -> None:
    """Derive a survey description from its light curves."""
    check_destination(output, ".toml", allow_tables=False)
    if output.exists():  # it may have been corrected by hand
        raise InputError(f"{output} exists; delete it, or give another name")
    if objects and len(objects) != len(photometry):
        raise InputError(
            f"give --objects once for each of {len(photometry)} tables, got {len(objects)}"
        )
    inputs = list(starmap(locate_inputs, zip_longest(photometry, objects or [])))
    tables = [read_and_report(p, objects=o, filters=filters, survey=survey) for p, o in inputs]
    with opt.show_progress("simulated") as progress:
        values = describe_survey(
            tables, output.stem, is_spectroscopic=spectroscopic, progress=progress
        )
    values["light_curves"] = []
    for pair in inputs:
        paths = zip(["photometry", "objects", "filters"], [*pair, filters], strict=True)
        entry = {
            key: os.path.relpath(path.resolve(), output.resolve().parent)
            for key, path in paths
            if path
        }
        values["light_curves"].append(entry | ({"survey": survey} if survey else {}))
    write_file_atomically(
        output, lambda path: path.write_text(HEADER + tomli_w.dumps(values), "utf-8")
    )
    typer.echo(f"Wrote {output}", err=True)
