"""`snsieve serve`."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from snsieve.cli import options as opt
from snsieve.models.template_library import load_templates

app = opt.create_app()

MAX_THREADS = 1024


@app.command()
def serve(
    files: Annotated[list[Path] | None, Argument(help="Photometry or a workspace.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 5006,
    address: Annotated[str, Option(help="The interface to listen on.")] = "127.0.0.1",
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    templates: opt.Templates = None,
    basic_auth: Annotated[
        str | None,
        Option(
            envvar="PANEL_BASIC_AUTH", help="A password, or a JSON file of users and passwords."
        ),
    ] = None,
    oauth_provider: Annotated[
        str | None, Option(envvar="PANEL_OAUTH_PROVIDER", help="One of Panel's, such as github.")
    ] = None,
    public_demo: Annotated[
        bool, Option("--public-demo", help="Let anyone in, with no login.")
    ] = False,
    allow_websocket_origin: Annotated[
        list[str] | None, Option(help="The HOST[:PORT] that users type. Repeatable.")
    ] = None,
    prefix: Annotated[str, Option(help="The path behind a reverse proxy.")] = "",
    store: Annotated[
        Path | None, Option(help="The team's SQLite file. On loopback, yours by default.")
    ] = None,
    brokers: Annotated[
        bool | None, Option(help="Allow look-ups at ALeRCE. By default, only for one user.")
    ] = None,
    num_threads: Annotated[
        int | None,
        Option(min=1, max=MAX_THREADS, help="Computations of one priority at a time (default 2)."),
    ] = None,
) -> None:
    start = entry_points(group="snsieve")["serve"].load()
    start(
        files or [],
        load_templates(*templates or []),
        port=port,
        address=address,
        show=browser,
        basic_auth=basic_auth,
        oauth_provider=oauth_provider,
        public_demo=public_demo,
        origins=allow_websocket_origin or [],
        prefix=prefix,
        threads=num_threads,
        store_path=store,
        allows_brokers=brokers,
    )
