"""The time and the memory of a process, with those of its workers."""

import resource
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

POLL_SECONDS = 0.2


class Usage(NamedTuple):
    """The `wall_seconds`, `cpu_seconds` and `peak_mb` of resident memory of one command."""

    wall_seconds: float
    cpu_seconds: float
    peak_mb: float


def measure_resident_mb(pid: int) -> float:
    """Return the resident memory of the process `pid` and its descendants; 0 if one has ended."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return sum(each.memory_info().rss for each in [parent, *parent.children(True)]) / 1e6
    return 0.0


def measure_command(
    command: Sequence[str], directory: Path, environment: Mapping[str, str]
) -> Usage:
    """Run `command` in `directory` with `environment`. A failure raises with its last line."""
    start, peak_mb = time.perf_counter(), 0.0
    start_cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=directory, env=environment, stdout=log, stderr=log)
        while process.poll() is None:
            peak_mb = max(peak_mb, measure_resident_mb(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read().strip().rpartition("\n")[2])
    cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_cpu
    return Usage(time.perf_counter() - start, cpu_seconds, peak_mb)
