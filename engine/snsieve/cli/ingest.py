"""`snsieve ingest`."""

from pathlib import Path
from typing import Annotated

import typer

from snsieve.cli import options as opt
from snsieve.cli.classify import find_classifier_name
from snsieve.cli.reading import read_and_report
from snsieve.cli.reading_options import ReadingOptions, add_reading_options
from snsieve.core.errors import InputError
from snsieve.core.parallel import count_cores
from snsieve.populations.priors import MODELS
from snsieve.storage.team.store import TeamStore
from snsieve.workflows.team import create_settings, get_account_name, reclassify_candidates

app = opt.create_app()


@app.command()
@add_reading_options
def ingest(
    files: Annotated[
        list[Path], typer.Argument(help="Photometry, in any format of docs/inputs.md.")
    ],
    store: opt.Store,
    objects: opt.Objects = None,
    add: Annotated[bool, typer.Option("--add", help="Also add the objects that it lacks.")] = False,
    model: Annotated[
        str | None, typer.Option(help="As for classify. By default, each one's own.")
    ] = None,
    priors: opt.PriorsFile = None,
    workers: opt.Workers = None,
    *,
    reading: ReadingOptions,
) -> None:
    if not (add or store.is_file()):
        raise InputError(f"{store} does not exist; --add creates it")
    name = find_classifier_name(model)
    settings = create_settings(
        name, opt.build_priors(model if model in MODELS else None, priors, None)
    )
    team_store, author, errors = TeamStore(store), get_account_name(), []
    for path in files:
        try:
            photometry = read_and_report(path, objects=objects, **reading | {"baseline": False})
            added = team_store.add_photometry(photometry, author, settings if add else None)
        except (InputError, OSError) as error:  # the other files are still ingested
            errors.append(f"{path.name}: {error}")
            continue
        typer.echo(
            f"{path.name}: {added.new_point_count:,} new points, {added.repeated_point_count:,} "
            f"repeated; {added.new_object_count:,} objects added, "
            f"{added.unknown_object_count:,} unknown",
            err=True,
        )
    with opt.show_progress("classified") as progress:
        override = settings if model or priors else None
        done = reclassify_candidates(
            team_store, author, override, workers=workers or count_cores(), progress=progress
        )
    typer.echo(
        f"{done.classified_count:,} classified, of which {done.changed_count:,} changed type",
        err=True,
    )
    if errors:
        raise InputError(f"{len(errors)} of {len(files)} files were not ingested; {errors[0]}")
