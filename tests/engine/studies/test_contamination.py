"""The contamination study: its numbers, resuming it, and running it on a cluster."""

import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snsieve
from snsieve.studies.contamination.realisation import RealisationRunner
from snsieve.studies.contamination.study import load_built_in_study, load_published_values
from support.classifiers import register_point_count  # noqa: F401
from support.processes import wait_until

PLAN = """
scenarios = ["baseline", "pec-ia-only"]
realisations = 4
bias_realisations = 0
contaminant_realisations = 2
[configurations]
Perfect = { classifier = "perfect" }
Base = { classifier = "base" }
Cut = { classifier = "base", contaminants = "h12", min_p_ia = 0.5 }
AllSNIa = { classifier = "all-ia" }
[systematics]
Both = ["Base", "Cut"]
"""


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    (path := tmp_path_factory.mktemp("plan") / "plan.toml").write_text(PLAN)
    return snsieve.load_plan(path)


@pytest.fixture(scope="module")
def checkpoint_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("checkpoints")


@pytest.fixture(scope="module")
def study(plan, checkpoint_directory):
    return snsieve.contamination_study(plan, checkpoint_directory)


@pytest.fixture
def baseline(study):
    return study.sel(scenario="baseline", stage="SALT cuts")


@pytest.fixture
def computed_indices(study, monkeypatch):
    """The index of each realisation that is computed after those of `study`."""
    indices, run_realisation = [], RealisationRunner.__call__

    def record_index(runner, index):
        indices.append(index)
        return run_realisation(runner, index)

    monkeypatch.setattr(RealisationRunner, "__call__", record_index)
    return indices


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and its two workers, all on loopback."""
    with ExitStack() as stack:

        def start_process(role, *options, ready_pattern):
            log_path = tmp_path / f"{len(list(tmp_path.iterdir()))}.log"
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *options]
            log = stack.enter_context(log_path.open("w"))
            process = stack.enter_context(subprocess.Popen(command, stderr=log))
            stack.callback(process.kill)

            def find_ready_line():
                assert process.poll() is None, log_path.read_text()
                return re.search(ready_pattern, log_path.read_text())

            wait_until(find_ready_line)
            return process, find_ready_line()[1]

        pattern = r"Scheduler at: +(\S+)\n"
        _, address = start_process("scheduler", "--port", "0", ready_pattern=pattern)
        options = [address, "--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path)]
        pattern = "(Registered) to"
        workers = [start_process("worker", *options, ready_pattern=pattern)[0] for _ in range(2)]
        yield address, workers


@pytest.mark.slow
@pytest.mark.parametrize(("configuration", "max_shift"), [("Perfect", 0.002), ("Base", 0.01)])
def test_study_classifier_limits_shift_of_w(baseline, configuration, max_shift):
    assert abs(baseline["delta_w"].sel(configuration=configuration)) < max_shift


@pytest.mark.slow
@pytest.mark.parametrize("min_shift", [0.008, 0.01])
@pytest.mark.xfail(strict=True, reason="measured 0.0075")
def test_study_unclassified_contamination_shifts_w(baseline, min_shift):
    """These are four realisations; see the built-in study's tests for fifty."""
    assert abs(baseline["delta_w"].sel(configuration="AllSNIa")) > min_shift


@pytest.mark.slow
def test_study_unclassified_contamination_inflates_scatter(baseline):
    result = baseline.sel(configuration="AllSNIa")
    assert result["delta_w_err"] > 0.003
    assert result["delta_sigma_int"] > 0.05


@pytest.mark.slow
def test_study_contamination_depends_on_classifier(baseline):
    fractions = baseline["contamination"].to_series()
    assert fractions["Perfect"] == 0 < fractions["Base"] < 0.01
    assert 0.06 < fractions["AllSNIa"] < 0.1
    assert baseline["contamination_uncut"].mean() > fractions["AllSNIa"]


@pytest.mark.slow
def test_study_summaries_follow_from_realisations(baseline):
    assert baseline["delta_w"].equals((baseline["w"] - baseline["pure_w"]).mean("realisation"))
    assert baseline["forecast_wa_err"] < baseline["pure_wa_err"].mean() / 2
    assert np.allclose(baseline["type_share"].sum("group"), 1)


@pytest.mark.slow
def test_study_resumes_after_interruption(plan, study, computed_indices, tmp_path):
    def interrupt_study(_):
        if len(computed_indices) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        snsieve.contamination_study(plan, tmp_path, progress=interrupt_study)
    xr.testing.assert_identical(snsieve.contamination_study(plan, tmp_path), study)
    assert computed_indices == [0, 1, 2, 3]


@pytest.mark.slow
def test_study_recomputes_damaged_checkpoint(
    plan, study, checkpoint_directory, computed_indices, tmp_path
):
    directory = shutil.copytree(checkpoint_directory, tmp_path / "checkpoints")
    (path,) = directory.rglob("realisation-1.nc")
    path.write_bytes(path.read_bytes()[:1000])
    xr.testing.assert_identical(snsieve.contamination_study(plan, directory), study)
    assert computed_indices == [1]


@pytest.mark.slow
def test_study_runs_registered_classifier_in_worker_processes(point_count, write_file):
    text = PLAN.replace('"base"', f'"{point_count}"').replace("tions = 2", "tions = 1")
    plan = snsieve.load_plan(write_file(text, "plan.toml"))
    plan = plan.replace(scenarios=["baseline"], realisations=2)
    study = snsieve.contamination_study(plan, workers=2)
    # The classifier gives every event P(Ia) > 0.5, so it selects the same ones as "all-ia".
    fractions = study["contamination"].sel(scenario="baseline", stage="SALT cuts").to_series()
    assert fractions["Base"] == fractions["AllSNIa"] > 0
    assert np.isfinite(study["w"]).all()


@pytest.mark.slow
def test_cluster_gives_same_results_after_losing_worker(plan, study, cluster, run_command):
    address, workers = cluster

    def kill_worker(fraction):
        if fraction > 0:
            workers[0].kill()

    result = snsieve.contamination_study(plan, scheduler=address, progress=kill_worker)
    xr.testing.assert_allclose(result, study)
    assert workers[0].poll() is not None

    # The commands share this test's cluster, whose worker has already loaded the kernels.
    for directory, option in [("local", ""), ("cluster", f"--scheduler {address}")]:
        assert not run_command(
            f"simulate baseline --survey des --number 9000 {option} -o {directory}"
        )
        assert not run_command(f"fit {directory} {option} -o {directory}/fits.csv")
        assert not run_command(
            f"classify {directory} --model rnn {option} -o {directory}/types.csv"
        )
    for name in ["fits.csv", "types.csv"]:
        pd.testing.assert_frame_equal(pd.read_csv(f"local/{name}"), pd.read_csv(f"cluster/{name}"))


@pytest.mark.slow
def test_command_writes_study_and_removes_checkpoints(run_command, write_file, tmp_path):
    write_file(PLAN.replace("bias_realisations = 0", "bias_realisations = 12"), "plan.toml")
    options = "--scenario j17 --realisations 2 --workers 1"
    assert not run_command(f"study contamination plan.toml {options} -o s.nc")
    assert xr.load_dataset("s.nc")["w"].shape == (2, 1, 4)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plan.toml", "s.nc"]


@pytest.mark.parametrize(
    ("old", "new", "expected_pattern"),
    [
        ("perfect", "oracle", "Perfect: classifier must be one of templates, .* got 'oracle'"),
        ("realisations = 4", "runs = 4", "'runs'"),
        ('"base", cont', '"templates", cont', "min_p_ia needs a network.* got 'templates'"),
    ],
)
def test_command_rejects_invalid_plan(run_command, write_file, old, new, expected_pattern):
    write_file(PLAN.replace(old, new), "plan.toml")
    assert re.search(expected_pattern, run_command("study contamination plan.toml -o s.nc"))


def test_without_templates_removes_only_template_configurations():
    plan = snsieve.load_plan()
    removed_labels = plan.configurations.keys() - plan.exclude_templates().configurations.keys()
    assert removed_labels == {"Templates", "Combined"}


def test_built_in_study_matches_default_plan():
    plan, study = snsieve.load_plan(), load_built_in_study()
    assert study["configuration"].values.tolist() == list(plan.configurations)
    assert study["w"].shape == (plan.realisations, len(plan.scenarios), len(plan.configurations))
    assert (study["converged"] != 0).all()
    assert set(load_published_values()["configuration"].values) <= set(plan.configurations)


@pytest.fixture(scope="module")
def built_in_shifts():
    """Δw on "baseline" over the built-in study's fifty realisations, by configuration."""
    return load_built_in_study()["delta_w"].sel(scenario="baseline").to_series()


def test_built_in_study_perfect_classifier_leaves_w_unbiased(built_in_shifts):
    assert abs(built_in_shifts["Perfect"]) < 0.002


def test_built_in_study_unclassified_contamination_shifts_w(built_in_shifts):
    assert abs(built_in_shifts["AllSNIa"]) > 0.01


def test_built_in_study_base_network_meets_targets():
    base = load_built_in_study().sel(configuration="Base", stage="SALT cuts")
    assert base["contamination"].sel(scenario="baseline") <= 0.006
    assert base["efficiency"].sel(scenario="baseline") >= 0.995
    assert abs(base["delta_w"]).max() <= 0.004
