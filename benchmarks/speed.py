"""Every interface as a whole process, on small and large real inputs, beside other programs.

    python benchmarks/speed.py DATA [GROUP ...]

It prints Markdown rows. By default it runs every group of `JOBS` but "million", and "pages", which
needs Chromium. The peers need `pip install nestle jax-snana astro-parsnip`; set PEER_PYTHON if they
are in another environment.
"""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import browser
from process_usage import Usage, measure_command
from speed_inputs import INPUT_SETS, write_inputs


class Job(NamedTuple):
    """A `command` on the input set `inputs`, which runs once for each of `counts` of objects."""

    label: str
    command: str
    inputs: str = ""
    counts: tuple[int, ...] = (1,)


SNSIEVE = f"{shlex.quote(sys.executable)} -m snsieve"
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
PEER = shlex.join([PEER_PYTHON, str(Path(__file__).with_name("peers.py").resolve())])
FILES = "{stem}.parquet --objects {stem}-objects.csv {filters}"
CLASSIFY = f"{SNSIEVE} classify {FILES} -o out.csv"
PYTHON = shlex.join([sys.executable, "-c"]) + (
    """ 'import snsieve; snsieve.%s(snsieve.read_photometry("{stem}.parquet","""
    """ objects="{stem}-objects.csv", filters={filter_path}))'"""
)
JOBS = {
    "visits": [
        Job("`classify --model paper`", f"{CLASSIFY} --model paper", "visits", (10, 12_000)),
        Job("`classify`", CLASSIFY, "visits", (10, 1200, 12_000)),
        Job(
            "sncosmo's `nest_lc`, two types",
            f"{PEER} sncosmo-evidence {{stem}}",
            "des-visits",
            (1, 4),
        ),
        Job("`classify -o out.nc`", f"{SNSIEVE} classify {FILES} -o out.nc", "visits", (10, 390)),
        Job(
            "`rates`", f"{SNSIEVE} rates {FILES} --bins 0,0.4,1.2 -o out.csv", "visits", (10, 1200)
        ),
    ],
    "light-curves": [
        Job("`classify`", CLASSIFY, "sdss", (1, 400)),
        Job("`classify`", CLASSIFY, "sdss-no-z", (1, 100)),
        Job("`classify_catalogue`", PYTHON % "classify_catalogue", "forced", (1, 300)),
        Job("`classify_catalogue`", PYTHON % "classify_catalogue", "early", (1, 150)),
        Job("`classify`", CLASSIFY, "foundation", (1, 180)),
        Job("`classify`", CLASSIFY, "untyped", (1, 400)),
    ],
    "networks": [
        Job("`classify --model neural`", f"{CLASSIFY} --model neural", "untyped", (1, 20_000)),
        Job("ParSNIP", f"{PEER} parsnip {{stem}}", "untyped", (1, 400)),
        Job("`classify --model rnn`", f"{CLASSIFY} --model rnn", "des", (1, 50_000)),
    ],
    "fits": [
        Job("`fit`", f"{SNSIEVE} fit {FILES} -o out.csv", "des", (1, 50_000)),
        Job("`fit_catalogue`", PYTHON % "fit_catalogue", "des", (1, 50_000)),
        Job("jax-snana's fitter", f"{PEER} jax-snana-fits {{stem}}", "des", (200, 2000)),
        Job("sncosmo's `fit_lc`", f"{PEER} sncosmo-fits {{stem}}", "des", (1, 60)),
    ],
    "others": [
        Job(
            "`simulate`",
            f"{SNSIEVE} simulate baseline --number {{count}} -o sample",
            "",
            (1, 200_000),
        ),
        Job("`convert`", f"{SNSIEVE} convert {FILES} -o out.csv", "des", (1, 10_000)),
        Job(
            "`cosmology`, real DES",
            f"{SNSIEVE} cosmology --from-salt2mu E_des5yr_h12.input -o out.json",
        ),
        Job("`cosmology`, 5D", f"{SNSIEVE} cosmology --from-salt2mu C_beams_sim.input -o out.json"),
        Job("`study single-epoch`", f"{SNSIEVE} study single-epoch -o out.nc"),
        Job("`--help`", f"{SNSIEVE} --help"),
    ],
    "million": [
        Job("`classify --model paper`", f"{CLASSIFY} --model paper", "visits", (1_000_000,))
    ],
}
FIRST_RUN = Job("The first `classify` ever", CLASSIFY, "visits")
DEFAULT_GROUPS = ["first-run", *(group for group in JOBS if group != "million"), "pages"]


def run_job(job: Job, count: int, data: Path, directory: Path, **variables: str) -> Usage:
    """Measure `job` on `count` objects of `data`, in `directory`, with environment `variables`."""
    stem = directory / f"{job.inputs}-{count}"
    if job.inputs and not stem.with_suffix(".parquet").exists():
        write_inputs(data, INPUT_SETS[job.inputs], count, stem)
    filters = f"{stem.name}-filters.csv" if Path(f"{stem}-filters.csv").exists() else None
    options = {
        "filters": f"--filters {filters}" if filters else "",
        "filter_path": f'"{filters}"' if filters else None,
    }
    command = shlex.split(job.command.format(stem=stem.name, count=count, **options))
    variables |= {"SNCOSMO_DATA_DIR": str(data / "sncosmo")}
    variables.setdefault("SNSIEVE_CACHE", str(directory / "cache"))
    for output in ["sample", "cache/limits"]:  # each run simulates its own limits of χ²
        shutil.rmtree(directory / output, ignore_errors=True)
    return measure_command(command, directory, os.environ | variables)


def format_job(job: Job, data: Path, directory: Path) -> str:
    """Measure `job` on `data` in `directory`, after a run that fills the caches; return its row."""
    try:
        usages = [run_job(job, count, data, directory) for count in job.counts[:1] + job.counts][1:]
    except (RuntimeError, FileNotFoundError) as error:
        return f"| {job.label} | {job.inputs} | failed: {error} |"
    small, large, rate = usages[0], usages[-1], ""
    if len(usages) > 1:
        rate = f"{(job.counts[-1] - job.counts[0]) / (large.cpu_seconds - small.cpu_seconds):,.2f}"
    runs = "; ".join(
        f"{count:,}: {usage.wall_seconds:.1f} s ({usage.cpu_seconds:.1f})"
        for count, usage in zip(job.counts, usages, strict=True)
    )
    return f"| {job.label} | {job.inputs} | {runs} | {rate} | {large.peak_mb:,.0f} |"


def main(data: Path, groups: list[str]) -> None:
    """Print the measurements of `groups`, on the reference `data`."""
    print("| Job | Input | Objects: wall time (CPU time) | Further objects a CPU second | MB |")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        shutil.copytree(
            data / "snana-reference", directory, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        for group in groups:
            if group == "pages":
                browser.main()
            elif group == "first-run":
                caches = dict.fromkeys(
                    ["NUMBA_CACHE_DIR", "SNSIEVE_CACHE"], str(directory / "empty")
                )
                usage = run_job(FIRST_RUN, 1, data, directory, **caches)
                print(f"| {FIRST_RUN.label} | visits | 1: {usage.wall_seconds:.1f} s |", flush=True)
            elif group == "million":
                print(
                    run_job(JOBS[group][0], JOBS[group][0].counts[0], data, directory), flush=True
                )
            else:
                for job in JOBS[group]:
                    print(format_job(job, data, directory), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] or DEFAULT_GROUPS)
