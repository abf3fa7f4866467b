"""Help texts, and errors as one line."""

import socket
import subprocess
import sys

import pytest

import snsieve
from snsieve.cli.main import COMMANDS
from support.inputs import CASES, CLEAN


@pytest.mark.parametrize("command", COMMANDS)
def test_command_help_is_the_text_in_the_overview(run_command, capsys, command):
    for line in ["--help", f"{command} --help"]:
        assert not run_command(line)
        assert COMMANDS[command] in " ".join(capsys.readouterr().out.split())


def test_overview_imports_no_command():
    code = "import sys, snsieve.cli.main; assert 'snsieve.cli.options' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("classify absent.csv -o out.csv", "absent.csv: No such file"),
        ("classify table.csv -o out.docx", "choose an extension"),
        ("classify table.csv -o nowhere/out.csv", "does not exist"),
        ("classify table.csv -o table.csv", "is an input"),
        (
            "classify table.csv --model magic -o out.csv",
            "--model must be one of population, paper, rnn, neural, combined, got 'magic'",
        ),
        ("classify table.csv --survey moon -o out.csv", "unknown survey"),
        ("classify table.csv --band V -o out.csv", "--band must be like V=bessellv, got 'V'"),
        ("classify table.csv", "--output"),
        ("classify table.csv --fractions Ia=1,Ic=1 -o out.csv", "no type 'Ic'"),
        ("classify table.csv --fractions half -o out.csv", "write it like"),
        ("classify table.csv --templates mine -o out.csv", "no template is called"),
        ("study single-epoch --preset moon -o out.csv", "unknown preset"),
        ("study single-epoch --depths desr=2 -o out.csv", "--depths desr must be from 5 to 40"),
        ("study single-epoch --number 400 --mix LFBOT=1 -o out.csv", "a mix needs"),
        ("serve absent.csv", "absent.csv: No such file"),
    ],
)
def test_failure_is_one_line_and_changes_no_file(run_command, write_file, line, cause):
    table, older = write_file(CLEAN), write_file("older results", "out.csv")
    message = run_command(line)
    assert cause in message
    assert "\n" not in message
    assert (table.read_text(), older.read_text()) == (CLEAN, "older results")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("simulate baseline --number 1000000000000", ["--number", "1000000000000", "100000000"]),
        ("simulate baseline --seed 99999999999999999999", ["--seed", "99999999999999999999"]),
        ("simulate baseline --workers 0", ["--workers", "got 0"]),
        ("simulate baseline --omega-m nan", ["omega_m", "got nan"]),
        ("study single-epoch --number 1000001", ["--number", "1000001", "1000000"]),
        ("study single-epoch --n-bands 0", ["--n-bands", "got 0"]),
        ("study single-epoch --photoz-sigma nan", ["--photoz-sigma", "got nan"]),
        ("study single-epoch --mix Ia=inf", ["--mix Ia", "got inf"]),
        ("study single-epoch --mix Ia=0", ["--mix", "got Ia=0"]),
        ("study contamination --realisations 0", ["--realisations", "got 0"]),
        ("study contamination --realisations 10001", ["--realisations", "10001", "10000"]),
        ("train base --epochs 10001", ["--epochs", "10001", "10000"]),
        ("train model.pt --redshifts 1 nan", ["--redshifts", "got nan"]),
        ("classify CASES/mags.csv --fractions Ia=nan", ["fraction of Ia", "got nan"]),
        ("classify CASES/mags.csv --peak-snr -5", ["peak_snr", "got -5"]),
        (
            "classify CASES/mags.csv --priors CASES/priors_huge_alpha.toml",
            ["types.Ia.alpha", "got 1000000000"],
        ),
        (
            "classify CASES/mags.csv --priors CASES/priors_negative_age.toml",
            ["types.Ia.max_age", "got -100"],
        ),
    ],
)
def test_option_is_refused_by_name_and_value(run_command, tmp_path, line, expected):
    (tmp_path / "CASES").symlink_to(CASES)
    message = run_command(f"{line} -o out.{'npz' if line.startswith('train') else 'nc'}")
    assert all(text in message for text in expected), message
    assert [path.name for path in tmp_path.iterdir()] == ["CASES"]


@pytest.mark.parametrize("number", [0, -1, 10**12, 2.5])
def test_simulate_light_curves_refuses_an_invalid_number(number):
    with pytest.raises(snsieve.InputError, match=f"number must be .*, got {number}"):
        snsieve.simulate_light_curves(number=number)


def test_serve_names_a_port_in_use(run_command):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "in use" in run_command(f"serve --no-browser --port {server.getsockname()[1]}")
