"""The 67 templates of Vincenzi et al. (2019) in the reference data.

    python v19_library.py DATA DIRECTORY

This copies sncosmo's cache from DATA to DIRECTORY, and adds the V19 files that it lacks. With
SNCOSMO_DATA_DIR set to DIRECTORY, `--templates published` then needs no network.
"""

import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from snsieve.models.published_templates import get_v19_path

DIRECTORY = "v19"


class Spectra(NamedTuple):
    """Rest-frame `days` and `wave` in Å, and f_λ at 10 pc as `flux`, (n_days, n_wavelengths)."""

    days: np.ndarray
    wave: np.ndarray
    flux: np.ndarray


def read_index(data: Path) -> pd.DataFrame:
    """Read each template's `name`, `type` and `sncosmo` name from the reference `data`."""
    return pd.read_csv(data / DIRECTORY / "index.csv")


def read_spectra(data: Path, name: str, has_host_dust: bool) -> Spectra:
    """Read the template `name` from the reference `data`, over the wavelengths that it covers."""
    with np.load(data / DIRECTORY / f"{name}.npz") as saved:
        flux = saved["flux_nohostcorr" if has_host_dust else "flux_hostcorr"]
        is_covered = np.isfinite(flux).all(axis=0)
        return Spectra(saved["phase"], saved["wave"][is_covered], flux[:, is_covered].clip(0))


def complete_cache(data: Path, output_directory: Path) -> None:
    """Copy the sncosmo cache of `data` to `output_directory`, with every V19 template."""
    shutil.copytree(data / "sncosmo", output_directory, dirs_exist_ok=True)
    for name, source in read_index(data)[["name", "sncosmo"]].to_numpy():
        for suffix in ["", "-corr"]:
            if not (path := output_directory / get_v19_path(source + suffix)).exists():
                days, wave, flux = read_spectra(data, name, has_host_dust=not suffix)
                columns = days.repeat(wave.size), np.tile(wave, days.size), flux.ravel()
                np.savetxt(path, np.column_stack(columns), "%.6g")


if __name__ == "__main__":
    complete_cache(*map(Path, sys.argv[1:]))
