"""Fit `DUSTY_IA` and the limits of the DES-SN5YR surveys to that sample's SALT fits.

    python fit_des_sn5yr.py DATA

It prints the values for populations/ia.py and surveys/*.toml, and takes two minutes on two cores.
As in Popovic et al. (2023), one wide simulation is reweighted until it has the data's distributions
of c and x1, and their mean and scatter of Hubble residuals against c, in each class of host.
Residuals are taken from their own mean in narrow bins of redshift, so no cosmology enters.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.special import expit

import snsieve
from snsieve.core.parallel import count_cores, map_in_order
from snsieve.populations import hosts
from snsieve.populations.ia import DUSTY_IA, STEP_LOGMASS, HostDust, IaPopulation, Skewed
from snsieve.simulate.fluxes import OLD_LOG_MASS
from snsieve.simulate.rolling import Simulation
from snsieve.simulate.selection import compute_selection_weights, fit_limit_shift, shift_limits
from snsieve.workflows.corrections import DES_SN5YR_CUTS, DES_SN5YR_SURVEYS

METADATA = "real/des5yr_dovekie/4_DISTANCES_COVMAT/DES-Dovekie_Metadata.csv"
CHUNK_COUNT = 50
LIMIT_MARGIN_MAG = 0.5
MIN_REDSHIFT = 0.025
# It is wider than the result, so that no event has a large weight.
PROPOSAL = replace(
    DUSTY_IA,
    alphas=(0.16,),
    betas=(2.1,),
    grey_scatter=0.09,
    x1_young=Skewed(0.45, 0.95, 0.75),
    x1_old=Skewed(-1.0, 1.0, 1.1),
    c=Skewed(-0.085, 0.055, 0.055),
    dust=(HostDust(0.15, 2.6, 1.2), HostDust(0.15, 2.1, 1.2)),
    mass_step=0.03,
)
# By subsample, the index of its survey and its values of IDSAMPLE.
SUBSAMPLES = {
    "deep": (0, [2, 3]),
    "shallow": (0, [4, 5, 6]),
    "foundation": (1, [1]),
    "cfa": (2, [0]),
}
C_EDGES = np.array([-0.15, -0.1, -0.06, -0.02, 0.02, 0.07, 0.13, 0.2])
X1_EDGES = np.array([-2, -1.4, -0.9, -0.4, 0, 0.4, 0.8, 1.3, 1.8])
Z_STEP = 0.05
MAX_RESIDUAL_MAG = 0.8  # beyond it, a real event is likely to be taken for a non-Ia
MIN_BIN_COUNT = 10
# α, β, γ, the grey scatter, c, the two classes of dust and of x1, and a weak prior's σ for each
START = np.array(
    [
        0.16,
        2.1,
        0.03,
        0.06,
        -0.075,
        0.045,
        0.11,
        3,
        1,
        0.11,
        2.2,
        1,
        0.5,
        0.8,
        0.55,
        -0.95,
        0.85,
        0.95,
    ]
)
PRIOR_SIGMAS = np.array([0.1, 1, 0.1, 0.05, 0.1, 0.05, 0.1, 2, 0.5, 0.1, 2, 0.5, *[0.3] * 6])
MIN_VALUES = np.array(
    [0, 0, -1, 0.03, -1, 0.025, 0.03, 1, 0.3, 0.03, 1, 0.3, -3, 0.2, 0.2, -3, 0.2, 0.2]
)


def create_population(values: np.ndarray) -> IaPopulation:
    """Return the population whose parameters are `values`, in the order of `START`."""
    alpha, beta, step, grey, c_mean, c_sigma, *others = values.tolist()
    return IaPopulation(
        alphas=(alpha,),
        betas=(beta,),
        grey_scatter=grey,
        x1_young=Skewed(*others[6:9]),
        x1_old=Skewed(*others[9:]),
        c=Skewed(c_mean, c_sigma, c_sigma),
        dust=(HostDust(*others[:3]), HostDust(*others[3:6])),
        mass_step=step,
    )


def compute_skewed_density(x: np.ndarray, shape: Skewed) -> np.ndarray:
    """Return the density of `shape` at `x`, up to a universal constant."""
    sigma = np.where(x < shape.peak, shape.below, shape.above)
    return np.exp(-(((x - shape.peak) / sigma) ** 2) / 2) / (shape.below + shape.above)


def compute_density(events: dict[str, np.ndarray], ia: IaPopulation) -> np.ndarray:
    """Return the density under `ia` of the true values of `events`, which `PROPOSAL` simulated."""
    x1, c, rv, is_massive = (events[key] for key in ["sim_x1", "sim_c", "sim_rv", "is_massive"])
    # Other coefficients are equivalent to another grey offset.
    offset = (ia.betas[0] - PROPOSAL.betas[0]) * c - (ia.alphas[0] - PROPOSAL.alphas[0]) * x1
    offset += (ia.mass_step - PROPOSAL.mass_step) * (0.5 - is_massive)
    density = compute_skewed_density(events["sim_grey"] - offset, Skewed(0, *[ia.grey_scatter] * 2))
    young, old = (compute_skewed_density(x1, shape) for shape in (ia.x1_young, ia.x1_old))
    density *= compute_skewed_density(c, ia.c) * (young + events["p_old"] * (old - young))
    for dust, rows in zip(ia.dust or (), [~is_massive, is_massive], strict=True):
        shape = Skewed(dust.rv_mean, dust.rv_scatter, dust.rv_scatter)
        density[rows] *= compute_skewed_density(rv[rows], shape) / np.ptp(dust.rv_probabilities)
        density[rows] *= np.exp(-(events["sim_av"] / rv)[rows] / dust.ebv_scale) / dust.ebv_scale
    return density


def tabulate_events(fits: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return the columns of `fits` as arrays, with the residuals, weights and bins to compare."""
    events = {name: column.to_numpy() for name, column in fits.select_dtypes("number").items()}
    mu = snsieve.Cosmology().compute_distance_modulus(fits["z"])  # it cancels within each bin
    residual = fits["mb"] + 0.15 * fits["x1"] - 3.1 * fits["c"] - mu + fits.get("lensing", 0)
    z_bin = (fits["z"] / Z_STEP).astype(int) + 100 * fits["subsample"]
    residual -= residual.groupby(z_bin).transform("median")
    is_massive = events["host_logmass"] > STEP_LOGMASS
    return events | {
        "residual": residual.to_numpy(),
        "z_bin": z_bin.to_numpy(),
        "is_massive": is_massive,
        "precision": (
            (residual.abs() < MAX_RESIDUAL_MAG) / (0.1**2 + (3 * fits["c_err"]) ** 2)
        ).to_numpy(),
        "c_bin": 2 * C_EDGES.searchsorted(fits["c"]) + is_massive,
        "x1_bin": 2 * X1_EDGES.searchsorted(fits["x1"]) + is_massive,
    }


def compute_statistics(events: dict[str, np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Return the statistics of `events` under `weights`, and their errors; shape (2, n)."""
    precision = weights * events["precision"]

    def compute_means(bins: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(bins, precision * values) / np.bincount(bins, precision).clip(1e-99)

    residual = (
        events["residual"] - compute_means(events["z_bin"], events["residual"])[events["z_bin"]]
    )
    statistics = []
    for bins in (events["c_bin"], events["x1_bin"]):
        counts = np.bincount(bins, weights)
        totals = np.resize(counts.reshape(-1, 2).sum(axis=0), counts.size)
        mean = compute_means(bins, residual)
        scatter = np.sqrt(compute_means(bins, residual**2) - mean**2)
        error = np.where(counts < MIN_BIN_COUNT, 1, scatter / np.sqrt(counts))
        statistics += [(counts / totals, np.sqrt(counts + 1) / totals), (mean, error)]
        statistics += [(scatter, error / np.sqrt(2))] if bins is events["c_bin"] else []
    return np.concatenate(statistics, axis=1)


def read_data(data: Path) -> pd.DataFrame:
    """Read the likely Ia of DES-SN5YR from the reference `data`."""
    fits = snsieve.read_fit_table(data / METADATA, probability=[]).fits.query("PROBCC_BEAMS < 0.5")
    subsamples = {key: n for n, (_, keys) in enumerate(SUBSAMPLES.values()) for key in keys}
    return fits.assign(z=fits["z_hd"], subsample=fits["IDSAMPLE"].map(subsamples))


def fit_chunk(simulation: Simulation, index: int) -> pd.DataFrame:
    """Return the fits that pass the cuts in the chunk `index` of `simulation`."""
    fits = snsieve.fit_sample(simulation.simulate_chunk(index), cuts=DES_SN5YR_CUTS)
    return fits[fits["passes_cuts"] & (fits["z"] > MIN_REDSHIFT)]


def simulate_proposal(simulation: Simulation) -> pd.DataFrame:
    """Simulate and fit `simulation`, and add the columns that the weights and residuals need."""
    chunks = map_in_order(partial(fit_chunk, simulation), range(CHUNK_COUNT), count_cores())
    fits = pd.concat(chunks, ignore_index=True)
    conditions = [
        fits["field"].isin(["X3", "C3"]),
        *(fits["survey"] == s.name for s in simulation.surveys),
    ]
    mass, rng = fits["host_logmass"], np.random.default_rng(0)
    is_passive = fits["host_logsfr"] < hosts.compute_log_sfr(mass, 0.5)
    return fits.assign(
        subsample=np.select(conditions, list(range(len(SUBSAMPLES)))),
        p_old=np.where(is_passive, 1, expit((mass - OLD_LOG_MASS[0]) / OLD_LOG_MASS[1])),
        lensing=rng.normal(0, snsieve.Bbc.lensing * fits["z"]),
    )


def main(data: Path) -> None:
    """Print the population and the limits that fit the sample in the reference `data`."""
    surveys = [shift_limits(snsieve.load_survey(n), LIMIT_MARGIN_MAG) for n in DES_SN5YR_SURVEYS]
    scenario = snsieve.SCENARIOS["ia-only"].replace(ia=PROPOSAL)
    real, fits = read_data(data), simulate_proposal(Simulation(scenario, surveys, 1))
    observed, errors = compute_statistics(tabulate_events(real), np.ones(len(real)))
    events, selection, values = tabulate_events(fits), np.ones(len(fits)), START
    proposal_density = compute_density(events, PROPOSAL)

    def compute_weights(values: np.ndarray) -> np.ndarray:
        return compute_density(events, create_population(values)) / proposal_density

    def compute_pulls(values: np.ndarray) -> np.ndarray:
        simulated = compute_statistics(events, selection * compute_weights(values))[0]
        return np.append((simulated - observed) / errors, (values - START) / PRIOR_SIGMAS)

    for _ in range(2):
        for index, (name, (survey_index, _)) in enumerate(SUBSAMPLES.items()):
            rows, survey = (fits["subsample"] == index).to_numpy(), surveys[survey_index]
            z, weights = real["z"][real["subsample"] == index], compute_weights(values)[rows]
            shift = fit_limit_shift(z.to_numpy(), fits[rows], survey, weights)
            selection[rows] = compute_selection_weights(fits[rows], survey, shift)
            selection[rows] *= len(z) / (selection[rows] @ weights)
            print(f"{name}: add {shift + LIMIT_MARGIN_MAG:+.2f} mag to its limit")
        fit = least_squares(
            compute_pulls, values, bounds=(MIN_VALUES, np.inf), x_scale=PRIOR_SIGMAS, ftol=1e-3
        )
        values, weights = fit.x, selection * compute_weights(fit.x)
    print(create_population(values.round(3)))
    print("errors:", np.sqrt(np.linalg.inv(fit.jac.T @ fit.jac).diagonal()).round(3))
    print(f"χ² = {2 * fit.cost:.0f} for {observed.size} statistics and {values.size} parameters")
    print(f"{weights.sum() ** 2 / (weights**2).sum():,.0f} effective events of {len(fits):,}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
