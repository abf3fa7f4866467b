"""BBC and w: agreement with SNANA, speed, and the recovery of an input w.

python benchmarks/cosmology.py DATA [agreement] [speed] [recovery] [dark-energy] [des] [photo-z]
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import snsieve
from fit_des_sn5yr import METADATA
from snsieve.core.parallel import count_cores
from snsieve.cosmology.measure import format_headline
from snsieve.cosmology.published import BUILT_IN_DIAGRAMS
from snsieve.workflows.corrections import (
    DES_SN5YR,
    DES_SN5YR_CUTS,
    DES_SN5YR_SURVEYS,
    DUSTY_SCENARIO,
    PLANCK_OMEGA_M_PRIOR,
    SIMULATION_BBC,
    load_default_contaminants,
    simulate_fits,
)

UNIVERSE = snsieve.Universe(omega_m=PLANCK_OMEGA_M_PRIOR)
NAMES = ["n_fitted", "alpha", "beta", "sigma_int", "scale_non_ia", "w", "w_err"]
EVOLVING_UNIVERSE = snsieve.Universe("w0wa", bao="desi-dr2", cmb="planck")
TRUE_BBC = SIMULATION_BBC.replace(
    alpha=0.167, sigma_int=0.09, fixed=("alpha", "beta", "gamma", "sigma_int")
)
REALISATIONS = 150


def check_agreement(data: Path) -> None:
    """Print our results for the SNANA runs and published diagrams in `data`."""
    for path in sorted(data.glob("snana-reference/*.input")):
        run = snsieve.read_salt2mu(path)
        result = snsieve.measure(run.table.fits, run.bbc, run.bias, run.contaminants, UNIVERSE)
        print(path.stem, result[NAMES].to_pandas().round(5).to_dict())
    directory = data / "real/pantheon_2018"
    pantheon = snsieve.read_diagram(
        directory / "lcparam_DS17f.txt", systematics=directory / "sys_DS17f.txt"
    )
    for diagram in [*map(snsieve.read_diagram, ["pantheon-plus", "des-sn5yr"]), pantheon]:
        result = snsieve.measure_published(diagram, snsieve.Universe("lcdm"))
        print(diagram.name, format_headline(result))


def print_timing(label: str, function: Callable[[], object]) -> None:
    """Print `label` and the median duration of five calls of `function`, after one warm-up."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    print(f"{label}: {1e3 * statistics.median(times[1:]):.0f} ms")


def measure_speed(data: Path) -> None:
    """Time the command on SNANA's run C in `data`, and fits of simulated samples."""
    with tempfile.TemporaryDirectory() as directory:
        input_path = data / "snana-reference/C_beams_sim.input"
        arguments = ["cosmology", "--from-salt2mu", str(input_path), "-o", f"{directory}/c.json"]
        for _ in range(3):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(
                [sys.executable, "-m", "snsieve", *arguments],
                check=True,
                capture_output=True,
            )
            cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            print(f"Run C: {cpu_seconds:.1f} CPU s")
    sample, bias = snsieve.draw_sample(), snsieve.prepared_bias()
    mask = (
        snsieve.Cuts().compute_mask(sample.table) & (sample.table["rate_threshold"] <= 1).to_numpy()
    )
    small = sample.table[mask].assign(p_ia=sample.classify_events("base", mask).p_ia)
    large = simulate_fits(snsieve.SCENARIOS["baseline"], 25, 8, classifiers=["base"])
    for table in (small, large.rename(columns={"base": "p_ia"})):
        for name, model in {"simulated": load_default_contaminants(), "H12": "h12"}.items():
            function = partial(snsieve.measure, table, SIMULATION_BBC, bias, model, UNIVERSE)
            print_timing(f"BEAMS and w, {len(table):,} events, {name} contaminants", function)
    scales = iter(np.linspace(0.2, 0.6, 6))

    def change_dust_prior() -> None:
        priors = snsieve.POPULATION.replace(dust=snsieve.Dust(next(scales)))
        snsieve.analyse_sample(sample, snsieve.Choices("templates", priors, bias=bias))

    print_timing("From the dust prior to w, with the templates", change_dust_prior)


def check_dark_energy(data: Path) -> None:
    """Print w0 and wa for each built-in diagram with BAO and the CMB. `data` is not used."""
    for name in BUILT_IN_DIAGRAMS:
        result = snsieve.measure_published(snsieve.read_diagram(name), EVOLVING_UNIVERSE)
        print(
            name,
            result[["w", "w_err", "wa", "wa_err", "preference"]].to_pandas().round(3).to_dict(),
        )


def check_des(data: Path) -> None:
    """Print our analysis of DES-SN5YR's fits in `data`, and our distances less DES's."""
    fits = snsieve.read_fit_table(data / METADATA, probability=["PROB_SNNV19"]).fits
    bias, bbc = snsieve.prepared_bias(DES_SN5YR), snsieve.Bbc(redshifts=(0.025, 1.2))
    for model in [load_default_contaminants(name=DES_SN5YR), "h12"]:
        result = snsieve.measure(fits, bbc, bias, model, snsieve.Universe("lcdm"))
        names = [*NAMES[:5], "gamma", "gamma_err", "omega_m", "omega_m_err", "reduced_chi2"]
        print(result[names].to_pandas().round(4).to_dict(), result.attrs["warnings"])
        print(compute_distance_differences(result, fits).round(4).tolist())


def compute_distance_differences(result: xr.Dataset, fits: pd.DataFrame) -> pd.Series:
    """Return mu of `result` less MU of `fits`, less its mean, in ten equal-count bins of z."""
    is_fitted = result["fate"].values == 0
    difference = (result["mu"].values - fits["MU"])[is_fitted]
    weight, bins = fits["MUERR_RENORM"][is_fitted] ** -2, pd.qcut(fits["z_hd"][is_fitted], 10)
    means = (weight * difference).groupby(bins).sum() / weight.groupby(bins).sum()
    return means - np.average(difference, weights=weight)


def check_recovery(data: Path) -> None:
    """Print one fit to many simulated surveys, for each kind of correction. `data` is not used."""
    universe, cuts = snsieve.Universe(omega_m=(0.311, 0.001)), DES_SN5YR_CUTS
    fits = simulate_fits(snsieve.SCENARIOS["ia-only"], REALISATIONS, 100, workers=count_cores())
    results = {"5D": snsieve.measure(fits, SIMULATION_BBC, snsieve.prepared_bias(), None, universe)}
    options = {"surveys": DES_SN5YR_SURVEYS, "cuts": cuts, "workers": count_cores()}
    fits = simulate_fits(DUSTY_SCENARIO, REALISATIONS, 101, **options)  # type: ignore[arg-type]
    bbc = snsieve.Bbc(redshifts=(0.025, 1.2), lensing=0.0)
    results["4D"] = snsieve.measure(fits, bbc, snsieve.prepared_bias(DES_SN5YR), None, universe)
    for method, result in results.items():
        print(method, result[[*NAMES, "gamma", "gamma_err"]].to_pandas().round(4).to_dict())


def check_fitted_redshifts(data: Path) -> None:
    """Print the speed and the pulls of SALT fits with a free redshift. `data` is not used."""
    curves = snsieve.simulate_light_curves("ia-only", ["des"], number=5000, seed=5)
    curves = curves.select_objects(snsieve.fit_sample(curves)["passes_cuts"].to_numpy())
    true_z, rng = curves.objects["z"], np.random.default_rng(0)
    for sigma in [0.02, 0.05, np.nan]:
        objects = curves.objects.assign(
            z=(true_z + sigma * rng.normal(size=len(curves))).clip(0.01), zerr=sigma
        )
        start = time.process_time()
        fits = snsieve.fit_sample(replace(curves, objects=objects))
        rate = len(fits) / (time.process_time() - start)
        result = snsieve.fit_bbc(snsieve.as_fit_table(fits).fits, TRUE_BBC, None, None)
        pulls = {
            name: (fits[name] - fits[f"sim_{name}"]) / fits[f"{name}_err"] for name in ["x1", "c"]
        }
        table = pd.DataFrame(pulls | {"z": (fits["z"] - true_z) / fits["zerr"]})[
            fits["passes_cuts"]
        ]
        table["mu"] = (result["residual"] / result["mu_err"]).values
        print(f"σ(z) = {sigma}: {rate:.0f} a second; median σ(z) {fits['zerr'].median():.3f}")
        print(table.agg(["mean", "std"]).round(2).to_string())


if __name__ == "__main__":
    jobs = {"agreement": check_agreement, "speed": measure_speed, "recovery": check_recovery}
    jobs |= {"dark-energy": check_dark_energy, "des": check_des, "photo-z": check_fitted_redshifts}
    for name in sys.argv[2:] or jobs:
        jobs[name](Path(sys.argv[1]).resolve())
