"""The options and the printed result that the commands which fit a cosmology share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import typer
import xarray as xr

from snsieve.core.errors import InputError
from snsieve.cosmology.dark_energy import Universe
from snsieve.cosmology.measure import format_headline, summarise_result

Pair = tuple[float, float]
Model = Annotated[
    Literal["lcdm", "wcdm", "w0wa"], typer.Option(help="Ωm; with w; or with w and wa.")
]
OmegaMPrior = Annotated[Pair | None, typer.Option(help="Its mean and σ.")]
Bao = Annotated[Literal["desi-dr2"] | None, typer.Option(help="Add baryon acoustic oscillations.")]
Cmb = Annotated[Literal["planck"] | None, typer.Option(help="Add the compressed CMB likelihood.")]
Blind = Annotated[str, typer.Option(help="A phrase, which shifts w by a secret amount.")]
# By the name that starts an error of `Bbc` or `Universe`, the option that sets it.
OPTIONS = {name: f"--{name}" for name in ["redshifts", "x1", "c", "lensing"]}
OPTIONS |= {"n_bins": "--bins", "min_p_ia": "--min-p-ia", "max_chi2": "--max-chi2"}
OPTIONS |= {"omega_m": "--omega-m-prior", "cmb_shift": "--cmb-prior"}
PRINTED_PARAMETERS = ["omega_m", "wa", "alpha", "beta", "gamma", "sigma_int", "scale_non_ia"]


@contextmanager
def rename_settings() -> Iterator[None]:
    """Replace the setting that starts an `InputError` by its option in `OPTIONS`."""
    try:
        yield
    except InputError as error:
        name, _, problem = str(error).partition(" ")
        raise InputError(f"{OPTIONS.get(name, name)} {problem}") from None


@rename_settings()
def create_universe(*arguments: Any) -> Universe:
    """Return the `Universe` of `arguments`; an error names the option."""
    return Universe(*arguments)


def print_result(result: xr.Dataset) -> None:
    """Print the parameters, warnings and counts of `result`, from `measure`."""
    values = summarise_result(result)
    typer.echo(format_headline(result))
    for name in PRINTED_PARAMETERS:
        if values.get(name) is not None:
            error = values.get(f"{name}_err")
            typer.echo(f"{name} = {values[name]:.4f}" + (f" ± {error:.4f}" if error else ""))
    if "preference" in values:
        typer.echo(
            f"Preferred to ΛCDM by {values['preference']:.1f}σ (Δχ² = {values['delta_chi2']:.1f})"
        )
    losses = [f"{count} left out: {reason}" for reason, count in values["left_out"].items()]
    typer.echo("; ".join([f"{values['n_fitted']} fitted", *losses]))
