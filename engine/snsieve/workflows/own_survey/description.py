"""A first description of a survey, derived from its light curves.

Cadence, depth and selection are measured on the likely Ia. A small simulation is then measured in
the same way, and the description is corrected by the differences.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from snsieve.classify.registry import NEURAL
from snsieve.core.constants import FLUX_ZERO_POINT
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback
from snsieve.data.light_curves import LightCurveBatch
from snsieve.fit.salt import Fitter
from snsieve.io.photometry import Photometry
from snsieve.io.surveys import get_survey_id
from snsieve.simulate import surveys
from snsieve.simulate.selection import compute_selection_weights, fit_limit_shift, shift_limits
from snsieve.workflows.corrections import DUSTY_SCENARIO, create_bias_simulation
from snsieve.workflows.fits import fit_catalogue, fit_sample
from snsieve.workflows.purity import P_IA_THRESHOLD
from snsieve.workflows.samples import Sample

MIN_IA_COUNT = 20
MIN_BAND_FRACTION = 0.2  # of the points of the commonest band; a rarer band is not simulated
SEASON_GAP_DAYS = 40.0
SEASON_RANGE_DAYS = (90.0, 330.0)
LATEST_ROLLING_PHASE = -15.0  # a survey whose median first point is later follows others' finds
ELECTRONS_BELOW_DEPTH_MAG = 8.5  # the zero point less the depth, as in DES's shallow fields
MAX_CALIBRATION_ERROR = 0.03
HOST_LIMIT_ABOVE_DEPTH_MAG = 0.5  # the faintest limit that is considered
FAINT_QUANTILE = 0.15  # of the peak S/N, which sets the threshold of detection
DETECTION_SNR_RANGE = (3.0, 30.0)
PILOT_COUNT = 5
PILOT_CHUNKS = 2
REDSHIFT_BIN_COUNT = 5
FIRST_IDSURVEY = 1000  # of a name that SNANA does not have


def _tabulate_points(curves: LightCurveBatch, fits: pd.DataFrame) -> pd.DataFrame:
    """Return the points of `curves` within the fitted phases, with their `object` and depth."""
    owner = np.arange(len(curves)).repeat(curves.counts)
    z, t0 = (fits[name].to_numpy()[owner] for name in ["z", "t0"])
    names = np.array([band.name for band in curves.bands])
    columns = {"band": names[curves.band], "flux": curves.flux, "fluxerr": curves.fluxerr}
    points = pd.DataFrame(columns | {"object": owner, "z": z})
    points["depth"] = FLUX_ZERO_POINT - 2.5 * np.log10(5 * points["fluxerr"])
    phase, (low, high) = (curves.mjd - t0) / (1 + z), Fitter.phases
    return points[(low < phase) & (phase < high)]


def _measure_season_days(curves: LightCurveBatch) -> float:
    """Return the length in days of the longer runs of points of `curves` with no seasonal gap."""
    is_start = np.diff(curves.mjd, prepend=-np.inf) > SEASON_GAP_DAYS
    is_start[curves.starts[:-1]] = True
    times = pd.Series(curves.mjd).groupby(is_start.cumsum())
    return float(np.clip((times.max() - times.min()).quantile(0.95), *SEASON_RANGE_DAYS))


def _create_first_values(
    name: str, curves: LightCurveBatch, fits: pd.DataFrame, is_spectroscopic: bool
) -> dict[str, Any]:
    """Return the values of a survey file called `name`, from the likely Ia `curves` and `fits`."""
    points = _tabulate_points(curves, fits)
    band_counts = points["band"].value_counts()
    bands = band_counts.index[band_counts > MIN_BAND_FRACTION * band_counts.max()]
    by_band = points[points["band"].isin(bands)].groupby("band")["depth"]
    depths, quartiles = by_band.median(), by_band.quantile([0.25, 0.75]).unstack()
    field = {"name": "field", "count": 10, "area": 1.0, "cadence": 7.0, "seeing": 1.3}
    field |= {"mwebv": fits["mwebv"].fillna(0).median(), "depth": depths.to_dict()}
    field["zero_point"] = (depths + ELECTRONS_BELOW_DEPTH_MAG).to_dict()
    z_limits = np.clip(
        [0.7 * fits["z"].min(), 1.2 * fits["z"].max()], surveys.MIN_REDSHIFT, surveys.MAX_REDSHIFT
    )
    snr = points["flux"] / points["fluxerr"]
    values = {
        "name": name,
        "idsurvey": get_survey_id(name) or FIRST_IDSURVEY + zlib.crc32(name.encode()) % 8000,
        "redshifts": z_limits.tolist(),
        "detection_snr": 5.0,
        "calibration_error": min(1 / snr.quantile(0.998), MAX_CALIBRATION_ERROR),
        "seasons": {"first_mjd": 58000, "days": _measure_season_days(curves), "count": 3},
        "weather": {"scatter": (quartiles[0.75] - quartiles[0.25]).median() / 1.349, "moon": {}},
        "fields": [field],
    }
    if (first_phase := fits["first_phase"].median()) > LATEST_ROLLING_PHASE:
        values["first_phase"], values["seasons"]["days"] = first_phase, SEASON_RANGE_DAYS[1]
    if is_spectroscopic:
        peaks = FLUX_ZERO_POINT - 2.5 * np.log10(points.groupby("object")["flux"].max())
        values["spectroscopic_limit"] = peaks.quantile(0.9)
    else:
        field["host_limit"] = depths.max() + HOST_LIMIT_ABOVE_DEPTH_MAG
    return values


def _compare_with_pilot(
    values: dict[str, Any], curves: LightCurveBatch, fits: pd.DataFrame, seed: int
) -> None:
    """Correct `values` in place, so that their simulation with `seed` resembles the data."""
    field, is_spectroscopic = values["fields"][0], "spectroscopic_limit" in values
    survey = surveys.create_survey(values, curves.get_custom_filters())
    # A host limit starts at its faintest, as redshifts can hardly tell a fainter one from none.
    margin_mag = 1.0 if is_spectroscopic else 0.0
    simulation = create_bias_simulation(DUSTY_SCENARIO, shift_limits(survey, margin_mag), seed)
    pilot = LightCurveBatch.concatenate_batches(
        [*map(simulation.simulate_chunk, range(PILOT_CHUNKS))]
    )
    pilot_fits, (pilot_survey,) = fit_sample(pilot), simulation.surveys
    if (is_kept := pilot_fits["passes_cuts"].to_numpy()).sum() < MIN_IA_COUNT:
        raise InputError(
            f"a simulation of {survey.name} finds no Ia: write its description by hand"
        )
    shift = fit_limit_shift(fits["z"].to_numpy(), pilot_fits[is_kept], pilot_survey)
    probability = compute_selection_weights(pilot_fits, pilot_survey, shift)
    is_kept = is_kept & (np.random.default_rng(seed).random(is_kept.size) < probability)
    pilot_fits = pilot_fits[is_kept]
    real, simulated = (
        _tabulate_points(curves, fits),
        _tabulate_points(pilot.select_objects(is_kept), pilot_fits),
    )
    edges = np.quantile(fits["z"], np.linspace(0, 1, REDSHIFT_BIN_COUNT + 1))[1:-1]
    real_depth, simulated_depth = (
        points.groupby(["band", edges.searchsorted(points["z"])])["depth"].median()
        for points in (real, simulated)
    )
    for band, gain in (real_depth - simulated_depth).dropna().groupby("band").mean().items():
        field["depth"][band] += gain
        field["zero_point"][band] += gain
    field["cadence"] *= len(simulated) / len(pilot_fits) / (len(real) / len(fits))
    field["cadence"] = float(np.clip(field["cadence"], 1, 60))
    chunk_area = pilot_survey.fields["area"].iloc[0] / simulation.chunk_count
    field["area"] = PILOT_CHUNKS * chunk_area * len(fits) / len(pilot_fits)
    if "first_phase" in values:
        change = fits["first_phase"].median() - pilot_fits["first_phase"].median()
        values["first_phase"] = float(np.clip(values["first_phase"] + change, -40, 0))
    if is_spectroscopic:
        values["spectroscopic_limit"] += margin_mag + shift
        return
    real_snr, simulated_snr = (t["snr_max"].quantile(FAINT_QUANTILE) for t in (fits, pilot_fits))
    threshold = values["detection_snr"] * real_snr / simulated_snr
    values["detection_snr"] = float(np.clip(threshold, *DETECTION_SNR_RANGE))
    if seed == PILOT_COUNT - 1:
        field["host_limit"] += shift


def _round_values(value: Any) -> Any:
    """Return `value`, and any mappings and lists in it, with Python floats of four digits."""
    if isinstance(value, dict):
        return {key: _round_values(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_round_values, value))
    return float(f"{value:.4g}") if isinstance(value, float | np.floating) else value


def fit_photometry(
    tables: Sequence[Photometry], fitter: Fitter | None = None
) -> tuple[LightCurveBatch, pd.DataFrame]:
    """Return the light curves of all `tables`, and their `fit_catalogue` with `fitter`."""
    curves = LightCurveBatch.concatenate_batches([*map(LightCurveBatch.from_photometry, tables)])
    if (is_repeat := curves.objects["id"].duplicated()).any():
        raise InputError(f"the id {curves.objects['id'][is_repeat].iloc[0]} is in several tables")
    return curves, pd.concat([fit_catalogue(table, fitter) for table in tables], ignore_index=True)


def describe_survey(
    tables: Sequence[Photometry],
    name: str,
    *,
    is_spectroscopic: bool = False,
    progress: ProgressCallback | None = None,
) -> dict[str, Any]:
    """Derive the values of a survey file from that survey's light curves.

    Parameters
    ----------
    tables : sequence of Photometry
        With redshifts.
    name : str
        Of the survey.
    is_spectroscopic : bool
        Whether every object is a Ia that was selected for a spectrum by its own brightness.
        Otherwise objects are selected by their hosts' redshifts, and are classified.
    progress : callable, optional
        Takes the completed fraction.

    Returns
    -------
    dict
        The keys of a TOML file for `load_survey`.

    Raises
    ------
    InputError
        If too few likely Ia pass the default cuts.
    """
    curves, fits = fit_photometry(tables, Fitter(fixed_redshift=True))
    is_ia = fits["passes_cuts"].to_numpy(copy=True)
    if is_ia.any() and not is_spectroscopic:
        sample = Sample.from_fits(fits, curves)
        is_ia[is_ia] = sample.classify_events(NEURAL).p_ia > P_IA_THRESHOLD
    if is_ia.sum() < MIN_IA_COUNT:
        problem = f"got {is_ia.sum()} of {len(fits)} objects; `snsieve fit` shows the cuts"
        raise InputError(f"a description needs {MIN_IA_COUNT} likely Ia with redshifts, {problem}")
    curves, fits = curves.select_objects(is_ia), fits[is_ia]
    values = _create_first_values(name, curves, fits, is_spectroscopic)
    for seed in range(PILOT_COUNT):
        _compare_with_pilot(values, curves, fits, seed)
        if progress:
            progress((seed + 1) / PILOT_COUNT)
    return _round_values(values)
