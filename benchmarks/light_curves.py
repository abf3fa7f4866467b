"""The SALT fitter and the simulator: agreement with sncosmo, and similarity to DES.

    python benchmarks/light_curves.py DATA [agreement] [similarity]

`similarity` redraws docs/des.png.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import snsieve
from salt_reference import compare_with_sncosmo, compute_differences, read_real_curves
from snsieve.fit.fitres import convert_to_fitres, select_fitres_columns
from snsieve.simulate.rolling import Simulation

REALISATIONS = 10
GROUPS = {"91bg": "peculiar", "Iax": "peculiar", "II-P": "II", "II-L": "II", "IIn": "II"}


def check_agreement(data: Path) -> None:
    for name in ["des3yr_ia", "snls_ia"]:
        curves = read_real_curves(data / "real" / name)
        published = pd.read_csv(data / "real" / name / "objects.csv")
        for salt in ["salt2", "salt3"]:
            both = compare_with_sncosmo(curves, salt)
            print(f"{name}, {salt}: {len(both)} fits; against sncosmo")
            print(compute_differences(both).quantile([0.5, 0.95]).round(4).to_string())
            pairs = {"mb": "pub_mB", "x1": "pub_x1", "c": "pub_c"}
            for ours, theirs in pairs.items():
                gap = (both[ours] - published[theirs]).dropna()
                spread = 1.48 * (gap - gap.median()).abs().median()
                print(f"  {ours} minus Pantheon+: {gap.median():+.3f}, scatter {spread:.3f}")


def fit_des_simulation(scenario: snsieve.Scenario) -> pd.DataFrame:
    simulation = Simulation(scenario, [snsieve.load_survey("des")])
    return pd.concat(
        snsieve.fit_sample(simulation.simulate_realisation(n)) for n in range(REALISATIONS)
    )


def read_snana(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep=r"\s+", comment="#")


def check_similarity(data: Path) -> None:
    samples = {name: fit_des_simulation(scenario) for name, scenario in snsieve.SCENARIOS.items()}
    for name, fits in samples.items():
        kinds = fits["type"][fits["passes_cuts"]].replace(GROUPS)
        shares = (100 * kinds.value_counts(normalize=True)).round(1).to_dict()
        print(f"{name}: {len(kinds) / REALISATIONS:.0f} after the cuts; per cent: {shares}")
    found = samples["baseline"]
    print("Found:", (found["type"].value_counts() / REALISATIONS).to_dict())
    real = read_snana(data / "real/des5yr_dovekie/4_DISTANCES_COVMAT/DES-Dovekie_Metadata.csv")
    real = real.query("IDSURVEY == 10")
    ours = convert_to_fitres(select_fitres_columns(found[found["passes_cuts"]]))
    truth = pd.concat(map(read_snana, sorted(data.glob("real/des5yr_sim_truth/*.DUMP.gz"))))
    cadence, visits = (
        pd.read_csv(data / "real/des_cadence/cadence.csv.gz"),
        snsieve.load_survey("des").visits,
    )
    is_ia, true_ia = (found["type"] == "Ia").to_numpy(), (truth["GENTYPE"] == 1).to_numpy()
    rows = {
        "DES-SN5YR": {
            "Redshift": (real["zHD"], ours["zHD"]),
            "x1": (real["x1"], ours["x1"]),
            "c": (real["c"], ours["c"]),
            "Host mass, log solar": (real["HOST_LOGMASS"], ours["HOST_LOGMASS"]),
            "Error of mB": (real["mBERR"], ours["mBERR"]),
            "Error of x1": (real["x1ERR"], ours["x1ERR"]),
            "Error of c": (real["cERR"], ours["cERR"]),
            "Error of t0, days": (real["PKMJDERR"], ours["PKMJDERR"]),
        },
        "DES's simulation": {
            "Redshift of every Ia found": (truth["GENZ"][true_ia], found["z"][is_ia]),
            "Redshift of the others": (truth["GENZ"][~true_ia], found["z"][~is_ia]),
            "Host r, mag": (truth["HOSTMAG_r"], found["host_mag"]),
            "5σ depth of a visit, mag": (
                27.5 - 2.5 * np.log10(5 * cadence["fluxerr_zp275"]),
                visits["depth"],
            ),
        },
    }
    figure = Figure(figsize=(11, 6.6), layout="constrained")
    panels = [(source, *item) for source, row in rows.items() for item in row.items()]
    for axes, (source, label, (theirs, mine)) in zip(
        figure.subplots(3, 4).flat, panels, strict=True
    ):
        bins = np.linspace(theirs.quantile(0.002), theirs.quantile(0.995), 22).tolist()
        axes.hist(theirs, bins, density=True, color="#BBBBBB", label=source)
        axes.hist(mine, bins, density=True, histtype="step", color="#0072B2", lw=2, label="snsieve")
        axes.set(xlabel=label, yticks=[])
        if label == next(iter(rows[source])):
            axes.legend(frameon=False, fontsize=8)
        print(label, *(x.quantile([0.16, 0.5, 0.84]).round(3).tolist() for x in (theirs, mine)))
    figure.savefig(Path(__file__).parents[1] / "docs/des.png", dpi=90)


if __name__ == "__main__":
    os.environ["SNCOSMO_DATA_DIR"] = str(Path(sys.argv[1], "sncosmo"))
    jobs = {"agreement": check_agreement, "similarity": check_similarity}
    for job_name in sys.argv[2:] or jobs:
        jobs[job_name](Path(sys.argv[1]))
