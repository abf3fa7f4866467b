"""A rolling survey: its fields, its visits and its detection limits."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, Self

import numpy as np
import pandas as pd

import snsieve_assets
from snsieve.core.errors import InputError
from snsieve.core.validation import check_range
from snsieve.data.bandpass import Bandpass, get_bandpass
from snsieve.io.cadence import read_cadence
from snsieve.io.config import create_schema, parse_toml, validate_settings

BUILT_IN = ("des", "low-z", "lsst", "des-sn5yr", "foundation", "cfa-csp")
YEAR_DAYS = 365.25
LUNAR_MONTH_DAYS = 29.530588
NEW_MOON_MJD = 51550.1
MIN_REDSHIFT = 0.005
MAX_REDSHIFT = 2.0
MAX_VISIT_COUNT = 5_000_000
GAP_SHAPE = 4.0  # of the gamma distribution of gaps, which then scatter by half their mean
VARIED_FIELD_COUNT = 60
SELECTION_WIDTH_MAG = 0.35  # of the logistic efficiencies of host redshifts and of spectra
CALIBRATION_ERROR = 0.005
WEATHER_SKEW = 0.5
WEATHER_CORRELATION = 0.9  # of a band's depth with its night's

# The keys of a survey file. The comments in the built-in des.toml give their meanings and units.
FIELD_KEYS = {
    "name": str,
    "count": int,
    "names": NotRequired[list[str]],
    "area": float,
    "mwebv": float,
    "host_limit": NotRequired[float],
    "cadence": float,
    "seeing": float,
    "depth": {str: float},
    "zero_point": {str: float},
}
LIGHT_CURVE_KEYS = {"photometry": str, "objects": NotRequired[str], "filters": NotRequired[str]}
LIGHT_CURVE_KEYS |= {"survey": NotRequired[str]}
SURVEY_KEYS = {
    "name": str,
    "idsurvey": int,
    "redshifts": tuple[float, float],
    "detection_snr": float,
    "spectroscopic_limit": NotRequired[float],
    "calibration_error": NotRequired[float],
    "first_phase": NotRequired[float],
    "seasons": {"first_mjd": float, "days": float, "count": int},
    "weather": {"scatter": float, "moon": {str: float}},
    "fields": [FIELD_KEYS],
    "light_curves": NotRequired[create_schema([LIGHT_CURVE_KEYS])],
}
SURVEY_SCHEMA = create_schema(SURVEY_KEYS)


@dataclass(frozen=True, eq=False)
class RollingSurvey:
    """A survey that revisits its fields. `load_survey` creates one.

    Attributes
    ----------
    name : str
    idsurvey : int
        SNANA's number for the survey.
    redshifts : (float, float)
        The range in which events are simulated.
    detection_snr : float
        The S/N at which half of the points are detected.
    spectroscopic_limit : float or None
        If set, only Ia are kept: half of those that peak at this magnitude.
    bands : tuple of Bandpass
        In order of wavelength.
    fields : pandas.DataFrame
        `name`, `area` in square degrees, `mwebv`, and `host_limit`, the r magnitude at which half
        of the hosts get a redshift.
    visits : pandas.DataFrame
        `field`, `mjd`, `band`, `depth` (5σ, AB), `zero_point` (AB) and `seeing` (FWHM, arcsec),
        sorted by field and time. `field` and `band` are indices into `fields` and `bands`.
    calibration_error : float
        The relative error of each image's zero point.
    first_phase : float or None
        For a survey that follows up others' discoveries, the mean rest-frame day from the peak at
        which it starts to observe an event.
    """

    name: str
    idsurvey: int
    redshifts: tuple[float, float]
    detection_snr: float
    spectroscopic_limit: float | None
    bands: tuple[Bandpass, ...]
    fields: pd.DataFrame
    visits: pd.DataFrame
    calibration_error: float = CALIBRATION_ERROR
    first_phase: float | None = None

    @cached_property
    def mjd_range(self) -> tuple[float, float]:
        """The MJDs of the first and the last visit."""
        return float(self.visits["mjd"].min()), float(self.visits["mjd"].max())

    @cached_property
    def best_depths(self) -> np.ndarray:
        """The 90th percentile of the visits' depths, in mag, with shape (n_fields, n_bands)."""
        depths = self.visits.groupby(["field", "band"])["depth"].quantile(0.9)
        return depths.unstack(fill_value=0).reindex(self.fields.index, fill_value=0).to_numpy()

    def find_visit_indices(self, field: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Find each event's first visit at or after a time.

        Parameters
        ----------
        field : ndarray of int, shape (n_events,)
            Indices into `fields`.
        times : ndarray, shape (..., n_events)
            MJDs.

        Returns
        -------
        ndarray of int, shape (..., n_events)
            Row indices into `visits`. A time after the field's last visit gives the row after it.
        """
        start, span = self.mjd_range[0] - 1, self.mjd_range[1] - self.mjd_range[0] + 2
        keys = self.visits["field"].to_numpy() * span + self.visits["mjd"].to_numpy() - start
        return keys.searchsorted(field * span + (times - start).clip(0, span))

    def with_varied_fields(self, rng: np.random.Generator) -> Self:
        """Return a copy with extra fields, whose depth, dust and cadence are drawn from `rng`.

        A network that is trained on one cadence fails on any other, the real one included.
        """
        fields, visits = [self.fields], [self.visits]
        for n in range(VARIED_FIELD_COUNT):
            index = rng.integers(len(self.fields))
            field, rows = self.fields.loc[[index]], self.visits[self.visits["field"] == index]
            depth_gain, host_gain = rng.uniform(-0.3, 1.2), rng.choice([0, 0, 3])  # mag
            # A deeper field finds more events per square degree, so its area is reduced.
            area = field["area"] * len(self.fields) / VARIED_FIELD_COUNT
            area *= 10 ** (-0.3 * depth_gain - 0.07 * host_gain)
            field = field.assign(name=f"varied{n}", area=area, mwebv=rng.exponential(0.04))
            fields.append(field.assign(host_limit=field["host_limit"] + host_gain))
            delays = rng.integers(1, 4, len(rows)) * (rng.random(len(rows)) < rng.uniform(0, 0.6))
            gains = depth_gain + rng.normal(0, 0.25, len(self.bands))[rows["band"]]
            rows = rows.assign(depth=rows["depth"] + gains, zero_point=rows["zero_point"] + gains)
            visits.append(rows.assign(field=len(self.fields) + n, mjd=rows["mjd"] + delays))
        all_visits = pd.concat(visits).sort_values(["field", "mjd"], ignore_index=True)
        return replace(self, fields=pd.concat(fields, ignore_index=True), visits=all_visits)

    def with_visits(self, visits: pd.DataFrame, filters: Mapping[str, np.ndarray]) -> Self:
        """Return a copy with other visits, whose fields divide the same area equally.

        Parameters
        ----------
        visits : pandas.DataFrame
            As `read_cadence` returns it, with names in `field` and `band`.
        filters : mapping of str to ndarray, shape (2, n_wavelengths)
            By band, the user's wavelengths in Å and transmissions.
        """
        fields = visits.groupby("field", sort=False)["mwebv"].first().rename_axis("name")
        fields = fields.reset_index().assign(
            area=self.fields["area"].sum() / len(fields),
            host_limit=self.fields["host_limit"].median(),
        )
        return replace(self, **_index_visits(fields, visits, filters))


def _index_visits(
    fields: pd.DataFrame, visits: pd.DataFrame, filters: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """Return a survey's `fields`, `bands` and `visits`, with indices for the names in `visits`.

    `filters` is as in `RollingSurvey.with_visits`.
    """
    bands = {name: get_bandpass(name, filters) for name in visits["band"].unique()}
    names = sorted(bands, key=lambda name: bands[name].effective_wavelength)
    visits = visits.assign(
        field=pd.Index(fields["name"]).get_indexer(visits["field"]),
        band=pd.Index(names).get_indexer(visits["band"]).astype(np.int16),
    ).sort_values(["field", "mjd"], ignore_index=True)
    return {"fields": fields, "visits": visits, "bands": tuple(map(bands.get, names))}


def get_survey_path(name: str | PathLike[str]) -> Path:
    """Return the file of the built-in survey `name`, or `name` itself if it is a file."""
    if name in BUILT_IN:
        return snsieve_assets.SURVEYS / f"{name}.toml"
    if not Path(name).is_file():
        raise InputError(f"no survey is called {str(name)!r}; give {', '.join(BUILT_IN)} or a file")
    return Path(name)


def load_survey(
    name: str | PathLike[str],
    *,
    cadence: str | PathLike[str] | None = None,
    filters: Mapping[str, np.ndarray] | None = None,
) -> RollingSurvey:
    """Load a rolling survey. Its visits depend on its file alone, and not on any seed.

    Parameters
    ----------
    name : str or path-like
        One of `BUILT_IN`, or a TOML file like theirs.
    cadence : str or path-like, optional
        A SIMLIB file or a table of visits, which replaces the survey's fields and seasons.
    filters : mapping of str to ndarray, shape (2, n_wavelengths), optional
        By band, the user's wavelengths in Å and transmissions.

    Returns
    -------
    RollingSurvey

    Raises
    ------
    InputError
        If the file has an unknown or missing key, or an invalid value.
    """
    path, filters = get_survey_path(name), filters or {}

    def build_survey(values: dict[str, Any]) -> RollingSurvey:
        if name not in BUILT_IN:  # tests validate those, which saves the import of pydantic
            values = validate_settings(SURVEY_SCHEMA, values)
            _check_ranges(values)
        return create_survey(values, filters)

    survey = parse_toml(path.read_bytes(), path.name, build_survey)
    return survey.with_visits(read_cadence(cadence, list(filters)), filters) if cadence else survey


class LightCurveFiles(NamedTuple):
    """One table of a survey's real light curves, with the arguments of `read_photometry`."""

    photometry: Path
    objects: Path | None
    filters: Path | None
    survey: str | None


def list_light_curves(path: Path) -> list[LightCurveFiles]:
    """Return the `light_curves` that the survey file `path` names, relative to its directory."""
    values = parse_toml(path.read_bytes(), path.name, partial(validate_settings, SURVEY_SCHEMA))
    if not values.get("light_curves"):
        raise InputError(f"{path.name} needs a table [[light_curves]] that names its photometry")
    inputs = []
    for entry in values["light_curves"]:
        photometry = path.parent / entry["photometry"]
        objects, filters = (
            path.parent / entry[key] if key in entry else None for key in ["objects", "filters"]
        )
        inputs.append(LightCurveFiles(photometry, objects, filters, entry.get("survey")))
    return inputs


def _check_ranges(values: Mapping[str, Any]) -> None:
    (low, high), seasons = values["redshifts"], values["seasons"]
    if not MIN_REDSHIFT <= low < high <= MAX_REDSHIFT:
        limits = f"{MIN_REDSHIFT} to {MAX_REDSHIFT:g}"
        raise InputError(f"redshifts must rise within {limits}, got {[low, high]}")
    check_range("calibration_error", values.get("calibration_error", 0), 0, 0.5)
    check_range("first_phase", values.get("first_phase", 0), -40, 20)
    for index, group in enumerate(values["fields"]):
        path = f"fields[{index}]"
        numbers = {f"{path}.{key}": group[key] for key in ("count", "area", "cadence")}
        numbers |= {f"seasons.{key}": seasons[key] for key in ("days", "count")}
        for key, number in numbers.items():
            if not number > 0:
                raise InputError(f"{key} must be positive, got {number}")
        if (
            "names" in group
            and not len(set(group["names"])) == len(group["names"]) == group["count"]
        ):
            raise InputError(f"{path}.names must be {group['count']} different names")
        check_range(f"{path}.mwebv", group["mwebv"], 0, 3)
        visit_count = group["count"] * seasons["count"] * seasons["days"] / group["cadence"]
        check_range(f"the number of visits of {path}", visit_count, 0, MAX_VISIT_COUNT)
        if missing_bands := group["depth"].keys() - group["zero_point"].keys():
            raise InputError(f"{path}.zero_point.{min(missing_bands)} is required")


def create_survey(values: Mapping[str, Any], filters: Mapping[str, np.ndarray]) -> RollingSurvey:
    """Create the survey that a file's `values` describe; `filters` is as in `load_survey`."""
    rng = np.random.default_rng(zlib.crc32(values["name"].encode()))
    fields, visits = [], []
    for group in values["fields"]:
        properties = {key: float(group.get(key, np.inf)) for key in ("area", "mwebv", "host_limit")}
        numbered = [f"{group['name']}{number + 1}" for number in range(group["count"])]
        for name in group.get("names", numbered):
            fields.append({"name": name, **properties})
            visits.append(_draw_visits(group, values, rng).assign(field=name))
    return RollingSurvey(
        values["name"],
        values["idsurvey"],
        tuple(values["redshifts"]),
        values["detection_snr"],
        values.get("spectroscopic_limit"),
        **_index_visits(pd.DataFrame(fields), pd.concat(visits), filters),
        calibration_error=values.get("calibration_error", CALIBRATION_ERROR),
        first_phase=values.get("first_phase"),
    )


def _draw_visits(
    group: Mapping[str, Any], survey: Mapping[str, Any], rng: np.random.Generator
) -> pd.DataFrame:
    """Draw the visits of one field of `group`, which is among the file's values `survey`."""
    seasons, weather = survey["seasons"], survey["weather"]
    shape = seasons["count"], int(2 * seasons["days"] / group["cadence"]) + 10
    days = rng.gamma(GAP_SHAPE, group["cadence"] / GAP_SHAPE, shape).cumsum(axis=1)
    days -= rng.random((shape[0], 1)) * days[:, :1]
    season_starts = seasons["first_mjd"] + YEAR_DAYS * np.arange(shape[0])[:, None]
    nights = np.unique((season_starts + days)[days < seasons["days"]].round()) + 0.2
    # Illumination relative to the half moon, so that the file's depths remain medians.
    moon = -np.cos(2 * np.pi * (nights - NEW_MOON_MJD) / LUNAR_MONTH_DAYS) / 2
    night_deviates, tables = WEATHER_CORRELATION * rng.normal(size=nights.size), []
    for index, (band, depth) in enumerate(group["depth"].items()):
        deviates = night_deviates + rng.normal(0, np.sqrt(1 - WEATHER_CORRELATION**2), nights.size)
        loss = weather["scatter"] * np.expm1(WEATHER_SKEW * deviates) / WEATHER_SKEW
        loss += weather["moon"].get(band, 0) * moon
        columns = {"mjd": nights + 0.004 * index, "band": band, "depth": depth - loss}
        columns |= {"zero_point": float(group["zero_point"][band]), "seeing": group["seeing"]}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)
