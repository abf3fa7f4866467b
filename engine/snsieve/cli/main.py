"""The `snsieve` command. Each of its commands is a module, which is imported only if it is run."""

import gc
import os
import sys
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from importlib import import_module
from typing import Annotated

import typer

from snsieve.cli.termination import exit_on_sigterm
from snsieve.core.errors import InputError

# The only copy of each command's help text. `snsieve --help` shows it without importing them.
COMMANDS = {
    "serve": "Open the dashboard.",
    "convert": "Write any photometry as id, mjd, band, flux, fluxerr, zp and zpsys.",
    "classify": "Give every object a probability of being a type Ia supernova.",
    "rates": "Count each type in bins of redshift, and derive volumetric rates.",
    "fetch": "Get a ZTF or Rubin object's photometry from the ALeRCE broker.",
    "ingest": "Add new points to a team's store, and reclassify what changed.",
    "export": "Write a team's store as plain tables.",
    "fit": "Fit SALT to every light curve, and apply the cuts.",
    "simulate": "Simulate a survey's light curves, with their true values.",
    "cosmology": "Fit BEAMS with bias corrections, and then w.",
    "describe": "Derive a description of your survey from its light curves.",
    "analyse": "Go from your surveys' descriptions and light curves to w. It can be resumed.",
    "train": "Train a network, or import one of SuperNNova's. An interrupted run resumes.",
    "study": "Repeat a published study's experiments.",
}

overview = typer.Typer(add_completion=False, rich_markup_mode=None)
for name, help_text in COMMANDS.items():
    overview.command(name, short_help=help_text)(lambda: None)


@overview.callback(invoke_without_command=True)
def show_overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Bayesian photometric classification of supernovae."""
    if context.invoked_subcommand:
        raise InputError("the command must come first")
    typer.echo(import_module("snsieve.core.version").__version__ if version else context.get_help())


def _import_command(command: str) -> typer.Typer:
    """Return the application of the module that defines `command`."""
    # Our matrices are small, and BLAS's idle threads would waste CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # it would walk each module many times over while the others are imported
    try:
        return import_module(f"snsieve.cli.{command}").app
    finally:
        gc.freeze()
        gc.enable()


def _format_usage_error(error: typer.TyperException) -> str:
    """Return the message of `error`, with the refused value if the message omits it."""
    message = error.format_message()
    if list_errors := getattr(error.__cause__, "errors", None):  # pydantic's ValidationError
        value = list_errors()[0]["input"]
        if repr(value) not in message:
            return f"{message}, got {value}"
    return message


def main() -> None:
    """Run the command; a failure is one line and a non-zero exit."""
    arguments = sys.argv[1:]
    name = arguments.pop(0) if arguments and arguments[0] in COMMANDS else ""
    command = typer.main.get_command(_import_command(name) if name else overview)
    command.help = COMMANDS.get(name, command.help)
    try:
        # The server has no worker processes, and its exit must not wait for its threads.
        with nullcontext() if name == "serve" else exit_on_sigterm():
            sys.exit(command.main(arguments, f"snsieve {name}".strip(), standalone_mode=False))
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except BrokenExecutor:
        message = "a worker process was killed; if memory ran out, lower --workers"
    except typer.Abort:
        message = "interrupted"
    except typer.TyperException as error:
        message = _format_usage_error(error)
    sys.exit(f"snsieve: {' '.join(message.splitlines())}")
