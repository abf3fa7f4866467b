"""`snsieve export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from snsieve.cli import options as opt
from snsieve.core.errors import InputError
from snsieve.io.writers import write_table
from snsieve.storage.team.store import TeamStore

app = opt.create_app()


@app.command()
def export(
    store: opt.Store,
    output: Annotated[Path, typer.Option("--output", "-o", help="A directory.")],
    file_format: Annotated[Literal["csv", "tsv"], typer.Option("--format")] = "csv",
) -> None:
    if not store.is_file():
        raise InputError(f"{store} does not exist")
    tables = TeamStore(store).read_tables()
    output.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        # A column of both numbers and text must be text, or its formulae would not be escaped.
        table = table.astype(dict.fromkeys(table.columns[table.dtypes == "object"], "str"))
        write_table(table, output / f"{name}.{file_format}")
    typer.echo(f"{len(tables['candidates']):,} candidates. Wrote {output}", err=True)
