import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import snsieve
from snsieve.cli.main import main
from support.inputs import CLEAN
from support.requirements import skip_or_fail

SHARED = Path(__file__).parents[2] / "shared"
MARKER_BY_FIXTURE = {"data_directory": pytest.mark.reference_data, "browser": pytest.mark.browser}


@pytest.hookimpl(tryfirst=True)  # before `-m` deselects by marker
def pytest_collection_modifyitems(items):
    """Mark each test that uses a fixture in `MARKER_BY_FIXTURE`, directly or indirectly."""
    for item in items:
        for fixture_name, marker in MARKER_BY_FIXTURE.items():
            if fixture_name in item.fixturenames:
                item.add_marker(marker)


@pytest.fixture(scope="session", autouse=True)
def _isolate_tests(tmp_path_factory):
    """Use a temporary cache directory, and refuse to resolve any host but the loopback."""
    resolve = socket.getaddrinfo

    def resolve_loopback_only(host, *args, **kwargs):
        if host not in ("127.0.0.1", "localhost"):
            raise OSError(f"tests may not reach {host}")
        return resolve(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SNSIEVE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))  # for the team store
        patch.setattr(socket, "getaddrinfo", resolve_loopback_only)
        yield


@pytest.fixture(scope="session", autouse=True)
def _limit_blas_threads():
    """Use one BLAS thread per process, so that parallel test processes do not oversubscribe."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # for libraries loaded later, and subprocesses
        yield


@pytest.fixture(scope="session")
def data_directory():
    """The unpacked reference data, with sncosmo pointed at it."""
    if configured := os.environ.get("SNSIEVE_DATA"):
        directory = Path(configured)
        if not (directory / "sncosmo").is_dir():
            skip_or_fail(f"needs the reference data: SNSIEVE_DATA={directory} has no sncosmo/")
    elif (SHARED / "unpack-data").exists():
        # One directory per test process, because concurrent unpacking is not safe.
        worker = os.environ.get("PYTEST_XDIST_WORKER", "gw0")
        directory = Path(tempfile.gettempdir()) / f"snsieve-reference-data-{worker}"
        subprocess.run(["bash", SHARED / "unpack-data", directory], check=True)
    else:
        skip_or_fail("needs the reference data: set SNSIEVE_DATA (see docs/development.md)")
    os.environ["SNCOSMO_DATA_DIR"] = str(directory / "sncosmo")
    return directory


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a file in `tmp_path` and returns its path."""

    def write_file(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write_file


@pytest.fixture
def clean_photometry(write_file):
    return snsieve.read_photometry(write_file(CLEAN, "clean.csv"))


@pytest.fixture
def run_command(monkeypatch, tmp_path):
    """A function that runs a command line in `tmp_path` and returns None or its error message."""
    monkeypatch.chdir(tmp_path)

    def run_command(line):
        monkeypatch.setattr(sys, "argv", ["snsieve", *line.split()])
        with pytest.raises(SystemExit) as raised:
            main()
        return raised.value.code

    return run_command
