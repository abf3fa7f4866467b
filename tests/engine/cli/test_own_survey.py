"""`snsieve describe` and `snsieve analyse`, on a simulated survey whose description is known."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w

import snsieve
from snsieve.cosmology.comparison import check_comparison, compare_distributions
from snsieve.workflows import corrections
from snsieve.workflows.own_survey import analysis
from support.cosmology import load_classified_fits


def write_survey_data(name, number):
    curves = snsieve.simulate_light_curves(
        corrections.DUSTY_SCENARIO, [name], number=number, seed=4
    )
    curves.points().to_parquet(f"{name}.parquet")
    objects = curves.objects[["id", "z", "mwebv", "host_logmass"]].assign(z_hd=curves.objects["z"])
    objects.to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize(
    ("column", "expected"), [(None, []), ("c_err", ["c_err"]), ("z_hd", ["z"])]
)
def test_comparison_names_the_quantity_that_differs(column, expected):
    table = load_classified_fits().query("idsurvey == 10")
    data = table[::2].assign(**{column: 0.75 * table[column]} if column else {})
    comparison = compare_distributions(data, table[1::2]).assign(survey="DES")
    assert comparison.query("probability < 1e-3")["quantity"].unique().tolist() == expected
    assert len(check_comparison(comparison)) == len(expected)
    assert np.allclose(*comparison.groupby("quantity")[["data", "simulation"]].sum().T.values)


def test_describe_needs_enough_ia_and_keeps_existing_file(run_command):
    write_survey_data("foundation", 10)
    command = "describe foundation.parquet --objects foundation.csv --spectroscopic -o own.toml"
    assert "needs 20 likely Ia" in run_command(command)
    Path("own.toml").write_text("name = 'mine'")
    assert "own.toml exists" in run_command(command)
    assert "own.toml: " in run_command("analyse own.toml -o results")


@pytest.mark.slow
def test_analyse_recovers_w_resumes_and_reports_wrong_description(run_command, monkeypatch):
    monkeypatch.setattr(analysis, "SIMULATED_COUNT_RANGE", (6000, 6000))
    write_survey_data("foundation", 300)
    write_survey_data("des-sn5yr", 1000)
    assert not run_command(
        "describe foundation.parquet --objects foundation.csv --spectroscopic -o near.toml"
    )
    assert not run_command("describe des-sn5yr.parquet --objects des-sn5yr.csv -o far.toml")
    near = tomllib.loads(Path("near.toml").read_text())
    assert near["spectroscopic_limit"] == pytest.approx(17.2, abs=0.3)
    assert near["first_phase"] == pytest.approx(-9, abs=2)
    assert near["fields"][0]["cadence"] == pytest.approx(8, abs=1)

    command = "analyse near.toml far.toml --classifier neural --omega-m-prior 0.311 0.01 -o out"
    command += " --workers 1"
    assert not run_command(command)
    result = json.loads(Path("out/result.json").read_bytes())
    assert result["w"] == pytest.approx(-1, abs=2.5 * result["w_err"])
    assert "simulation of near" not in " ".join(result["warnings"])
    assert Path("out/comparison.png").read_bytes().startswith(b"\x89PNG")

    checkpoints = {path: path.stat().st_mtime_ns for path in Path("out/checkpoints").iterdir()}
    (removed := max(checkpoints)).unlink()
    assert not run_command(command)
    assert json.loads(Path("out/result.json").read_bytes()) == result
    assert [path for path, time in checkpoints.items() if path.stat().st_mtime_ns != time] == [
        removed
    ]

    Path("near.toml").write_text(tomli_w.dumps(near | {"spectroscopic_limit": 19.5}))
    assert not run_command(command)
    warnings = json.loads(Path("out/result.json").read_bytes())["warnings"]
    assert any(
        text.startswith("the simulation of near disagrees with its data in z") for text in warnings
    )
    assert set(pd.read_csv("out/comparison.csv")["survey"]) == {"near", "far"}
