"""sncosmo's fit of the same points as ours, for the benchmark and the tests."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sncosmo
from astropy.table import Table

import snsieve
from snsieve.data.light_curves import LightCurveBatch
from snsieve.fit.salt import PARAMETERS, Fitter, fit_curves
from snsieve.models.salt import compute_peak_magnitude


def read_real_curves(directory: Path) -> LightCurveBatch:
    tables: dict[str, Any] = {
        "objects": directory / "objects.csv",
        "filters": directory / "filters.csv.gz",
    }
    return LightCurveBatch.from_photometry(
        snsieve.read_photometry(directory / "photometry.csv.gz", **tables)
    )


def load_sncosmo_source(salt: str) -> sncosmo.Source:
    """Load model `salt`. A built-in name gives the built-in version, whatever sncosmo's default."""
    family, _, version = salt.partition(":")
    return sncosmo.get_source(family, version or {"salt2": "T23", "salt3": "2.0"}.get(family))


def compare_with_sncosmo(curves: LightCurveBatch, salt: str) -> pd.DataFrame:
    """Our fits that pass the cuts, with sncosmo's as `their_x1` and so on, and its `seconds`."""
    fits, used = fit_curves(curves, Fitter(salt))
    dust = {"effects": [sncosmo.F99Dust()], "effect_names": ["mw"], "effect_frames": ["obs"]}
    model = sncosmo.Model(load_sncosmo_source(salt), **dust)
    bands = np.array([sncosmo.Bandpass(b.wave, b.trans, name=b.name) for b in curves.bands])
    rows = {}
    for n, ours in fits[snsieve.Cuts().flag_fits(fits)["passes_cuts"]].iterrows():
        points = curves.starts[n] + np.flatnonzero(used[curves.starts[n] : curves.starts[n + 1]])
        columns = {name: getattr(curves, name)[points] for name in ["mjd", "flux", "fluxerr"]}
        table = Table(columns | {"band": bands[curves.band[points]]})
        table["zp"], table["zpsys"] = 27.5, "ab"
        model.set(z=ours["z"], mwebv=curves.objects["mwebv"][n], x1=0, c=0)
        start = time.perf_counter()
        with np.errstate(all="ignore"):  # its first steps overflow
            result, _ = sncosmo.fit_lc(table, model, PARAMETERS, modelcov=True, minsnr=3)
        theirs = dict(zip(result.param_names, result.parameters, strict=True))
        rows[n] = {
            **{name: theirs[name] for name in PARAMETERS},
            **{f"{name}_err": result.errors[name] for name in PARAMETERS},
            "chi2": result.chisq,
            "mb": compute_peak_magnitude(theirs["x0"]),
            "seconds": time.perf_counter() - start,
        }
    return fits.join(pd.DataFrame.from_dict(rows, "index").add_prefix("their_"), how="inner")


def compute_differences(both: pd.DataFrame) -> pd.DataFrame:
    """Absolute for the parameters, and relative for their errors."""
    values = {k: both[k] - both[f"their_{k}"] for k in ["mb", "x1", "c", "t0", "chi2"]}
    errors = {f"{k}_err": both[f"{k}_err"] / both[f"their_{k}_err"] - 1 for k in PARAMETERS}
    return pd.DataFrame(values | errors).abs()
