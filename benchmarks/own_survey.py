"""`snsieve describe` and `snsieve analyse` on the real Pan-STARRS and Foundation light curves.

python benchmarks/own_survey.py DATA DIRECTORY
"""

import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

# By survey, its directories of the reference data and its further options.
SURVEYS = {
    "PS1MD": (["ps1_mds", "ps1_mds_untyped"], []),
    "FOUNDATION": (["foundation_ia"], ["--spectroscopic"]),
}
MAX_MWEBV = 0.25


def write_objects(source: Path, path: Path) -> None:
    """Copy the objects of `source` to `path`, with Pantheon+'s redshifts where it has them.

    Variable objects, those with no redshift, and those behind much Galactic dust are left out.
    """
    table = pd.read_csv(source, dtype={"id": str}).dropna(subset="z")
    table = table[table["mwebv"] < MAX_MWEBV]
    if "variable_flag" in table:
        table = table[table["variable_flag"].isna()]
    if "pub_zhel" in table:
        table = table.assign(z=table["pub_zhel"].fillna(table["z"]), z_hd=table["pub_zhd"])
    if "host_logmass" in table:  # Foundation's redshifts are low, and need their velocities
        table = table.dropna(subset="z_hd")
    table.filter(["id", "z", "z_hd", "mwebv", "host_logmass"]).to_csv(path, index=False)


def run_command(directory: Path, *arguments: str | Path) -> None:
    """Run snsieve with `arguments` in `directory`, and print the time that it took."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "snsieve", *arguments], cwd=directory, check=True)
    print(f"{arguments[0]}: {time.perf_counter() - start:.0f} s", flush=True)


def main(data: Path, directory: Path) -> None:
    """Describe and analyse the surveys of the reference `data`, in `directory`."""
    directory.mkdir(exist_ok=True)
    for survey, (names, options) in SURVEYS.items():
        arguments = ["--filters", str(data / "real" / names[0] / "filters.csv.gz"), *options]
        for name in names:
            objects, photometry = directory / f"{name}-objects.csv", directory / f"{name}.csv"
            write_objects(data / "real" / name / "objects.csv", objects)
            points = pd.read_csv(data / "real" / name / "photometry.csv.gz", dtype={"id": str})
            points[points["id"].isin(pd.read_csv(objects, dtype=str)["id"])].to_csv(
                photometry, index=False
            )
            arguments += [photometry.name, "--objects", objects.name]
        if not (directory / f"{survey}.toml").exists():
            run_command(directory, "describe", *arguments, "-o", f"{survey}.toml")
    files = [f"{survey}.toml" for survey in SURVEYS]
    run_command(directory, "analyse", *files, "--cmb", "planck", "-o", "results")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
