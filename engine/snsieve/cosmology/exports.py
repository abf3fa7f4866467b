"""Distances for Cobaya, and posterior samples for GetDist."""

from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from snsieve.core.errors import InputError
from snsieve.cosmology.dark_energy import PRIOR_RANGES, draw_posterior_samples
from snsieve.cosmology.diagram import Diagram
from snsieve.io.writers import write_file_atomically

MAX_COBAYA_DISTANCES = 10_000  # their covariance is then about 1 GB of text
SAMPLE_COUNT = 20_000
# By parameter, Cobaya's name and its LaTeX label.
GETDIST_NAMES = {
    "omega_m": ("omegam", r"\Omega_\mathrm{m}"),
    "w": ("w", "w_0"),
    "wa": ("wa", "w_a"),
}
DATASET_SETTINGS = {"pecz": 0, "intrinsicdisp": 0, "twoscriptmfit": "F", "has_mag_covmat": "T"}
DATASET_SUFFIX = ".dataset"
CHAIN_SUFFIX = ".txt"


def _write_text(path: Path, lines: list[str]) -> None:
    write_file_atomically(path, lambda file: file.write_text("\n".join([*lines, ""]), "utf-8"))


def write_cobaya_dataset(diagram: Diagram, path: Path) -> None:
    """Write distances as Cobaya's likelihood `sn.pantheon` reads them.

    Parameters
    ----------
    diagram : Diagram
    path : Path
        NAME.dataset. Beside it go NAME_lcparam.txt, with the distances and their errors, and
        NAME_covmat.txt, with the rest of their covariance.
    """
    if (count := diagram.z.size) > MAX_COBAYA_DISTANCES:
        raise InputError(
            f"{path.name} holds at most {MAX_COBAYA_DISTANCES:,} distances, got {count:,}"
        )
    table_path, matrix_path = (
        path.with_name(f"{path.stem}_{n}.txt") for n in ["lcparam", "covmat"]
    )
    columns = zip(diagram.z, diagram.mu, diagram.errors, strict=True)
    rows = [
        f"{n} {z:.6f} {z:.6f} 0 {mu:.6f} {error:.8g} 0 0 0 0"
        for n, (z, mu, error) in enumerate(columns, 1)
    ]
    _write_text(table_path, ["#name zcmb zhel dz mb dmb x1 dx1 color dcolor", *rows])
    matrix = diagram.with_systematics(np.zeros((count, count))).covariance * (1 - np.eye(count))
    write_matrix = partial(
        np.savetxt, X=matrix, fmt="%.8g", delimiter="\n", header=str(count), comments=""
    )
    write_file_atomically(matrix_path, write_matrix)
    settings = {
        "name": path.stem,
        "data_file": table_path.name,
        "mag_covmat_file": matrix_path.name,
    }
    _write_text(path, [f"{key} = {value}" for key, value in (settings | DATASET_SETTINGS).items()])


def write_getdist_chain(result: xr.Dataset, path: Path) -> None:
    """Write samples of a posterior as GetDist's `loadMCSamples` reads them.

    Parameters
    ----------
    result : Dataset
        From `fit_cosmology` or `measure`.
    path : Path
        NAME.txt. Beside it go NAME.paramnames and NAME.ranges.
    """
    samples = draw_posterior_samples(result, SAMPLE_COUNT)
    names = {key: GETDIST_NAMES[key] for key in samples if key in GETDIST_NAMES}
    columns = np.c_[np.ones(len(samples)), -samples["ln_posterior"], samples[list(names)]]
    write_file_atomically(path, partial(np.savetxt, X=columns, fmt="%.7g"))
    _write_text(path.with_suffix(".paramnames"), ["\t".join(pair) for pair in names.values()])
    ranges = ["{} {:g} {:g}".format(name, *PRIOR_RANGES[key]) for key, (name, _) in names.items()]
    _write_text(path.with_suffix(".ranges"), ranges)
