"""`snsieve fetch`."""

from typing import Annotated

import typer

from snsieve.cli import options as opt
from snsieve.cli.reading import report_set_aside
from snsieve.io.brokers import fetch_photometry
from snsieve.io.photometry import read_photometry
from snsieve.io.writers import check_destination, write_table

app = opt.create_app()


@app.command()
def fetch(
    object_id: Annotated[str, typer.Argument(metavar="ID", help="A ZTF name, or a diaObjectId.")],
    output: opt.Output,
) -> None:
    check_destination(output)
    photometry = read_photometry(fetch_photometry(object_id), baseline=False)
    report_set_aside(photometry.set_aside)
    write_table(photometry.to_frame(), output)
    typer.echo(f"{len(photometry.points)} points from ALeRCE. Wrote {output}", err=True)
