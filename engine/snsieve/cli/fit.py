"""`snsieve fit`."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import pandas as pd
import typer

from snsieve.cli import options as opt
from snsieve.cli.reading import process_batches, protect_inputs, read_batches
from snsieve.cli.reading_options import ReadingOptions, add_reading_options
from snsieve.fit.cuts import Cuts
from snsieve.fit.fitres import combine_fits, convert_to_fitres, select_fitres_columns
from snsieve.fit.salt import Fitter
from snsieve.io.batches import locate_inputs, read_object_details
from snsieve.io.writers import FITRES_SUFFIX, check_destination, write_tables
from snsieve.models.salt import DEFAULT_SALT
from snsieve.workflows.fits import fit_catalogue, join_details

BATCH_OBJECT_COUNT = 10_000
MAX_TYPES_SHOWN = 12

app = opt.create_app()


@app.command()
@add_reading_options
def fit(
    photometry: opt.Photometry,
    output: opt.Output,
    objects: opt.Objects = None,
    salt: opt.Salt = DEFAULT_SALT,
    phases: Annotated[tuple[float, float], typer.Option(help="Rest-frame days.")] = Fitter.phases,
    waves: Annotated[tuple[float, float] | None, typer.Option(help="Rest-frame Å.")] = None,
    cuts: Annotated[str | None, typer.Option(help="As max_c=0.15,min_fitprob=0.01.")] = None,
    fixed_redshift: Annotated[
        bool, typer.Option("--fixed-redshift", help="Hold photometric redshifts fixed too.")
    ] = False,
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
    *,
    reading: ReadingOptions,
) -> None:
    """Fit SALT to every light curve, and apply the cuts."""
    photometry, objects = locate_inputs(photometry, objects)
    check_destination(output, FITRES_SUFFIX)
    protect_inputs(output, photometry, objects, reading["filters"])
    selection = Cuts.from_mapping(opt.parse_named_numbers(cuts, "max_c=0.15") if cuts else {})
    fit_batch = partial(
        fit_catalogue, fitter=Fitter(salt, phases, waves, fixed_redshift), cuts=selection
    )
    batches = read_batches(photometry, BATCH_OBJECT_COUNT, objects=objects, **reading)
    details = read_object_details(objects)
    is_fitres = output.suffix.lower() == FITRES_SUFFIX
    batch_counts = []

    def iterate_fits() -> Iterator[pd.DataFrame]:
        for table in process_batches(fit_batch, batches, "fitted", workers, scheduler):
            table = join_details(table, details)
            batch_counts.append(selection.removed(table, table["type"].fillna("no type")))
            yield select_fitres_columns(table[table["passes_cuts"]]) if is_fitres else table

    tables = iterate_fits()
    write_tables([convert_to_fitres(combine_fits(tables))] if is_fitres else tables, output)
    counts = pd.concat(batch_counts).groupby(level=0, sort=False).sum().astype(int)
    types = counts.iloc[0].nlargest(MAX_TYPES_SHOWN).index.drop("no type", errors="ignore")
    summary = counts[types].assign(all=counts.sum(axis=1)).rename_axis(columns="removed by")
    typer.echo(summary.to_string())
    remark = ", with only the fits that pass the cuts" if is_fitres else ""
    typer.echo(f"Wrote {output}{remark}", err=True)
