"""Options that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.progress import Progress

from snsieve.core.errors import InputError
from snsieve.models.template_library import load_templates
from snsieve.populations.priors import MODELS, Priors
from snsieve.storage.priors import load_priors

Model = Literal["population", "paper"]  # the keys of MODELS
Photometry = Annotated[Path, typer.Argument(help="In any format of docs/inputs.md.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The extension picks the format.")]
Objects = Annotated[Path | None, typer.Option(help="A table of id, z, zerr, mwebv, ra, dec.")]
Workers = Annotated[int | None, typer.Option(min=1, help="By default, every core.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler to work on.")]
Filters = Annotated[Path | None, typer.Option(help="A table of band, wave, trans.")]
Survey = Annotated[str | None, typer.Option(help="The survey of bare bands like g, e.g. des.")]
Bands = Annotated[list[str] | None, typer.Option("--band", help="Like V=bessellv. Repeatable.")]
ModelName = Annotated[Model | None, typer.Option(help="population, or paper (Poznanski+ 2007).")]
Salt = Annotated[str, typer.Option(help="salt2, salt3, or one of sncosmo's, as salt2:2.4.")]
Store = Annotated[Path, typer.Option(help="The team's SQLite file.")]
PriorsFile = Annotated[Path | None, typer.Option(help="A TOML file of priors.")]
Templates = Annotated[
    list[str] | None,
    typer.Option(help="nugent-*, v19-*, snana-*, a name, or TYPE=FILE. Repeatable; may download."),
]


def create_app(help: str | None = None) -> typer.Typer:
    """Return a command's application. `main.COMMANDS` replaces its `help`."""
    return typer.Typer(help=help, add_completion=False, pretty_exceptions_enable=False)


def build_priors(model: str | None, file: Path | None, templates: list[str] | None) -> Priors:
    """Return the priors in `file`, or else those of `model`, with `templates` added."""
    priors = load_priors(file) if file else MODELS[model or "population"]
    if model and model != priors.model:
        raise InputError(f"{file} is for the {priors.model} model, not for {model}")
    return priors.with_templates(load_templates(*templates or []))


def parse_band_names(pairs: list[str] | None) -> dict[str, str]:
    """Parse the `pairs` of `--band`, such as "V=bessellv", into a mapping."""
    for pair in pairs or []:
        if "=" not in pair:
            raise InputError(f"--band must be like V=bessellv, got {pair!r}")
    return dict(pair.rsplit("=", 1) for pair in pairs or [])


def parse_named_numbers(text: str, example: str) -> dict[str, float]:
    """Parse `text` such as "a=1,b=2" into a mapping. An error message shows `example`."""
    try:
        return {k.strip(): float(v) for k, v in (pair.split("=") for pair in text.split(","))}
    except ValueError:
        raise InputError(f"cannot read {text!r}; write it like {example}") from None


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show a bar named `label`, on a terminal only; yield a function that sets its fraction."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label.capitalize(), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)
