"""Rebuild hubble/: the Hubble diagram page's first sample, and the simulations that correct it.

    python build_hubble.py [bias] [contaminants] [sample] [des-sn5yr]

All take fifteen minutes on two cores. Run it again whenever the simulator, the fitter or the
population model changes; `contaminants` also depends on the Base network. `des-sn5yr` downloads
the V19 templates.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from distributions import OUTPUT_DIRECTORY
from snsieve import SCENARIOS, Cuts
from snsieve.classify.registry import BASE_NETWORK, TEMPLATES
from snsieve.core.parallel import count_cores
from snsieve.cosmology.bias import BiasMap
from snsieve.cosmology.bias_builder import map_biases
from snsieve.fit.tables import COVARIANCE_COLUMNS, DISTANCE_INPUT_COLUMNS
from snsieve.workflows import corrections
from snsieve.workflows.corrections import (
    BIAS_SEED,
    CONTAMINANT_SEED,
    CUT_COLUMNS,
    SAVED_COLUMNS,
    SIMULATION_BBC,
    simulate_fits,
)
from snsieve.workflows.precomputed import (
    LN_ERROR_STEP,
    LN_LIKELIHOOD_STEP,
    SNR_STEP,
    assign_rate_thresholds,
    draw_light_curves,
    list_precomputed_bases,
)
from snsieve.workflows.samples import Sample

HUBBLE_DIRECTORY = OUTPUT_DIRECTORY / "hubble"
FLOAT_COLUMNS = [
    *DISTANCE_INPUT_COLUMNS,
    *COVARIANCE_COLUMNS,
    *CUT_COLUMNS,
    BASE_NETWORK,
    TEMPLATES,
]


def write_bias_map(bias_map: BiasMap, name: str) -> None:
    """Write `bias_map` in single precision, as the file of `prepared_bias(name)`."""
    tree = bias_map.to_tree()
    float_encoding = {"dtype": "float32", "zlib": True}
    by_name = dict.fromkeys(["centroids", "values", "percentiles"], float_encoding)
    by_name["counts"] = float_encoding | {"dtype": "int32"}
    encoding = {
        group.path: {name: by_name[name] for name in by_name if name in group}
        for group in tree.leaves
    }
    tree.to_netcdf(
        HUBBLE_DIRECTORY / corrections.BIAS_FILES[name], engine="h5netcdf", encoding=encoding
    )


def build_bias_map() -> None:
    """Write bias.nc."""
    scenario = SCENARIOS["baseline"].for_bias_corrections()
    fits = simulate_fits(scenario, 500, BIAS_SEED, workers=count_cores())
    bias_map = map_biases(fits, SIMULATION_BBC)
    assert bias_map.scope
    scope = replace(bias_map.scope, is_synthetic=True)
    write_bias_map(replace(bias_map, scope=scope), corrections.BUILT_IN_SIMULATION)
    print(f"{len(fits):,} Ia in the bias map")


def build_contaminants() -> None:
    """Write contaminants.parquet, with wider limits of c than the default cuts."""
    scenario, cuts = SCENARIOS["baseline"].with_ia(rate=0.0), Cuts(min_c=-0.45, max_c=0.45)
    options = {"cuts": cuts, "classifiers": [BASE_NETWORK, TEMPLATES], "workers": count_cores()}
    fits = simulate_fits(scenario, 50, CONTAMINANT_SEED, **options)  # type: ignore[arg-type]
    write_contaminants(fits.drop(columns=corrections.HOST_COLUMNS), "contaminants.parquet")


def write_contaminants(fits: pd.DataFrame, file_name: str) -> None:
    """Write `fits` in single precision, as the file `file_name`."""
    fits = fits.astype(dict.fromkeys(fits.select_dtypes("float64"), np.float32))
    fits.attrs = {}  # each analysis applies its own cuts
    encodings = {"use_dictionary": ["type", "field"], "use_byte_stream_split": FLOAT_COLUMNS}
    fits.to_parquet(HUBBLE_DIRECTORY / file_name, compression="zstd", **encodings)


def build_des_sn5yr() -> None:
    """Write the bias map and the contaminants of DES-SN5YR."""
    simulate = partial(simulate_fits, cuts=corrections.DES_SN5YR_CUTS, workers=count_cores())
    scenario, (des, *anchors) = corrections.DUSTY_SCENARIO, corrections.DES_SN5YR_SURVEYS
    tables = [simulate(scenario, 280, BIAS_SEED, surveys=[des])]
    tables.append(simulate(scenario, 300, BIAS_SEED + 1, surveys=anchors))
    fits = pd.concat(tables, ignore_index=True)
    fits.attrs = tables[0].attrs | {"surveys": ", ".join(corrections.DES_SN5YR_SURVEYS)}
    write_bias_map(map_biases(fits, corrections.DES_SN5YR_BBC), des)
    print(f"{len(fits):,} Ia in the bias map")
    scenario = SCENARIOS["baseline"].with_templates("published").with_ia(rate=0.0)
    fits = simulate(scenario, 30, CONTAMINANT_SEED, surveys=[des], classifiers=[BASE_NETWORK])
    write_contaminants(fits, f"contaminants-{des}.parquet")


def round_values(values: np.ndarray, steps_per_unit: int) -> np.ndarray:
    """Round `values`, of any shape, to `steps_per_unit` levels per unit, for compression."""
    return np.rint(steps_per_unit * values) / values.dtype.type(steps_per_unit)


def build_sample() -> None:
    """Write fits.parquet and sample.npz, which workflows/precomputed.py decodes."""
    curves = draw_light_curves("baseline", 0)
    fluxerr = np.exp(LN_ERROR_STEP * np.rint(np.log(curves.fluxerr) / LN_ERROR_STEP))
    flux = SNR_STEP * np.rint(curves.flux / fluxerr / SNR_STEP) * fluxerr
    curves = replace(curves, flux=flux, fluxerr=fluxerr)
    sample = assign_rate_thresholds(Sample.from_light_curves(curves))
    rows = np.flatnonzero(Cuts().compute_mask(sample.table) & ~sample.table["spectroscopic"])
    assert sample.likelihoods
    bases = list_precomputed_bases()
    tables = sample.likelihoods.compute_tables(bases, rows, workers=count_cores())
    ln_evidence, by_av, by_age = (
        np.array([getattr(table, name) for table in tables])
        for name in ["ln_evidence", "by_av", "by_age"]
    )
    columns = ["id", "z_hel", "mwebv", "host_logmass", "spectroscopic", "p_ia", "rate_threshold"]
    table = sample.table[SAVED_COLUMNS + columns]
    table = table.astype(dict.fromkeys(table.select_dtypes("float64"), np.float32))
    table.attrs = {}  # as for the contaminants
    table.to_parquet(HUBBLE_DIRECTORY / "fits.parquet", compression="zstd")
    assert sample.curves
    curves = sample.curves
    dates, date_indices = np.unique(curves.mjd, return_inverse=True)
    by_av_levels = np.rint(by_av / LN_LIKELIHOOD_STEP).astype(np.uint8)
    np.savez_compressed(
        HUBBLE_DIRECTORY / "sample",
        allow_pickle=False,
        bands=[band.name for band in curves.bands],
        counts=curves.counts,
        dates=dates,
        date_steps=np.diff(date_indices, prepend=0).astype(np.int32),
        band=curves.band,
        ln_error=np.rint(np.log(curves.fluxerr) / LN_ERROR_STEP).astype(np.int16),
        snr=np.rint(curves.flux / curves.fluxerr / SNR_STEP).astype(np.int16),
        ln_evidence=round_values(ln_evidence, 64),
        by_av_steps=np.diff(by_av_levels, prepend=np.uint8(0)),
        by_age=np.asfortranarray(round_values(by_age, 8)),
    )


if __name__ == "__main__":
    HUBBLE_DIRECTORY.mkdir(exist_ok=True)
    builders = {"bias": build_bias_map, "contaminants": build_contaminants, "sample": build_sample}
    builders["des-sn5yr"] = build_des_sn5yr
    for target in sys.argv[1:] or builders:
        builders[target]()
