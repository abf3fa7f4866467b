"""The files for Cobaya and GetDist."""

from pathlib import Path

import numpy as np
import pytest

import snsieve
from support.cosmology import load_classified_fits, run_cosmology


def read_dataset(name):
    """Read `name`.dataset as Cobaya's `SN` likelihood does."""
    settings = dict(line.split(" = ") for line in Path(f"{name}.dataset").read_text().splitlines())
    z, mu, error = np.loadtxt(settings["data_file"], usecols=(1, 4, 5)).T
    count, *values = np.loadtxt(settings["mag_covmat_file"])
    return snsieve.Diagram(z, mu, np.reshape(values, [int(count)] * 2) + np.diag(error**2))


def test_exports_of_published_diagram_give_the_same_fit(run_command):
    result = run_cosmology(run_command, "union3 --cmb planck -o sn.dataset --samples chain.txt")
    refit = snsieve.fit_cosmology(read_dataset("sn"), snsieve.Universe(cmb="planck"))
    assert [refit["w"], refit["w_err"]] == pytest.approx([result["w"], result["w_err"]], abs=1e-4)
    assert Path("chain.paramnames").read_text().split()[::2] == ["omegam", "w"]
    weight, _, _, w = np.loadtxt("chain.txt").T
    assert (weight == 1).all()
    assert [w.mean(), w.std()] == pytest.approx([result["w"], result["w_err"]], abs=0.002)


def test_unbinned_distances_carry_beams_weights_and_systematics(run_command):
    load_classified_fits()[::4].to_csv("fits.csv", index=False)
    options = "fits.csv --omega-m-prior 0.311 0.01 --bins 8"
    run_cosmology(run_command, f"{options} --blind x -o variant.M0DIF")
    result = run_cosmology(run_command, f"{options} --variant variant.M0DIF -o sn.dataset")
    diagram = read_dataset("sn")
    refit = snsieve.fit_cosmology(diagram, snsieve.Universe(omega_m=(0.311, 0.01)))
    assert diagram.z.size == result["n_fitted"]
    assert refit["w"] == pytest.approx(result["w"], abs=0.3 * result["w_err"])
    assert refit["w_err"] == pytest.approx(result["w_err"], rel=0.2)
    assert result["w_err"] > 1.3 * result["w_err_stat"]
