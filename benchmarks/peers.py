"""Other programs on the input files of speed.py. It imports nothing of snsieve.

python benchmarks/peers.py NAME STEM
"""

import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from astropy.table import Table

PAPER_TEMPLATES = {"nugent-sn1a": -19.34, "nugent-sn2p": -16.66}  # with their peak M_B
PAPER_BAND_SCATTER = 0.065
SALT_PARAMETERS = ["t0", "x0", "x1", "c"]


def iterate_objects(
    points: pd.DataFrame, objects: pd.DataFrame
) -> Iterator[tuple[Table, pd.Series]]:
    """Yield each object's `points`, and its row of `objects`."""
    rows = objects.set_index("id")
    for object_id, table in points.groupby("id", sort=False):
        yield Table.from_pandas(table.drop(columns="id").astype({"band": str})), rows.loc[object_id]


def run_sncosmo_evidence(points: pd.DataFrame, objects: pd.DataFrame) -> int:
    """Integrate the two types of Poznanski et al. (2007) by nested sampling; return the count."""
    import sncosmo
    from scipy.stats import norm

    dust = {"effects": [sncosmo.CCM89Dust()], "effect_names": ["host"], "effect_frames": ["rest"]}
    points = points.assign(fluxerr=np.hypot(points["fluxerr"], PAPER_BAND_SCATTER * points["flux"]))
    for table, row in iterate_objects(points, objects):
        for source, abs_mag in PAPER_TEMPLATES.items():
            model, z, zerr = sncosmo.Model(source, **dust), row["z"], row["zerr"]
            model.set(z=z)
            model.set_source_peakabsmag(abs_mag, "bessellb", "vega")
            mjd, amplitude = table["mjd"].mean(), model["amplitude"]
            bounds = {"z": (max(z - 3 * zerr, 0.01), z + 3 * zerr), "hostebv": (0, 1 / 3.1)}
            bounds |= {
                "t0": (mjd - 90 * (1 + z), mjd),
                "amplitude": (amplitude / 10, amplitude * 10),
            }
            priors = {"z": norm(z, zerr).pdf}
            sncosmo.nest_lc(table, model, list(bounds), bounds, priors=priors, method="multi")
    return len(objects)


def run_sncosmo_fits(points: pd.DataFrame, objects: pd.DataFrame) -> int:
    """Fit SALT3 with its model covariance; return the number of successful fits."""
    import sncosmo

    dust = {"effects": [sncosmo.F99Dust()], "effect_names": ["mw"], "effect_frames": ["obs"]}
    model, count = sncosmo.Model(sncosmo.get_source("salt3", "2.0"), **dust), 0
    for table, row in iterate_objects(points, objects):
        model.set(z=row["z"], mwebv=row["mwebv"], x1=0, c=0)
        try:
            count += sncosmo.fit_lc(table, model, SALT_PARAMETERS, modelcov=True, minsnr=3)[
                0
            ].success
        except RuntimeError as error:
            print(error)
    return count


def run_jax_snana_fits(points: pd.DataFrame, objects: pd.DataFrame) -> int:
    """Fit SALT3 to DES light curves; return the number of successful fits."""
    from jax_snlc_fit import LightCurveFitter

    result = LightCurveFitter("SALT3.K21").fit(
        points.drop(columns=["zp", "zpsys"]).astype({"band": str}),
        objects=objects,
        column_map={"snid": "id", "flux_err": "fluxerr", "redshift": "z"},
        band_map={f"des{letter}": f"{letter}_DES" for letter in "griz"},
        zp=points["zp"].iloc[0],
    )
    return int(np.isfinite(result.chi_squared).sum())


def run_parsnip(points: pd.DataFrame, objects: pd.DataFrame) -> int:
    """Encode Pan-STARRS light curves with the published model; return their number."""
    import lcdata
    import parsnip

    scale = 10 ** (0.4 * (25 - points["zp"]))
    points = points.assign(flux=points["flux"] * scale, fluxerr=points["fluxerr"] * scale, zp=25.0)
    tables, rows = zip(
        *iterate_objects(points.rename(columns={"mjd": "time"}), objects), strict=True
    )
    metadata = pd.DataFrame(rows).rename(columns={"z": "redshift"}).rename_axis("object_id")
    dataset = lcdata.Dataset(Table.from_pandas(metadata.reset_index()), list(tables))
    return len(parsnip.load_model("ps1", threads=1).predict_dataset(dataset))


PEERS = {
    "sncosmo-evidence": run_sncosmo_evidence,
    "sncosmo-fits": run_sncosmo_fits,
    "jax-snana-fits": run_jax_snana_fits,
    "parsnip": run_parsnip,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _, name, stem = sys.argv
    inputs = (
        pd.read_parquet(f"{stem}.parquet"),
        pd.read_csv(f"{stem}-objects.csv", dtype={"id": str}),
    )
    print(PEERS[name](*inputs), "results")
