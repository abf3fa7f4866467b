"""The spectroscopically typed light curves to which the population model is fitted."""

import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import sncosmo

import snsieve
import v19_library
from snsieve.classify.bayesian.likelihood import ObservationBatch, ObservationLayout
from snsieve.classify.candidate import iterate_candidates
from snsieve.classify.epochs import DETECTION_SNR, Points, concatenate_epochs
from snsieve.core.constants import FLUX_ZERO_POINT
from snsieve.data.bandpass import Bandpass
from snsieve.data.light_curves import LightCurveBatch
from snsieve.data.redshift import RedshiftNodes
from snsieve.models.cosmology import Cosmology
from snsieve.models.templates import compute_interpolation_weights

# A transient that is in several surveys is taken from the first.
SURVEYS = ["ztf_atlas_forced", "sdss2", "ps1_mds", "tde", "slsn", "ztf_bts", "yse_ia"]
SURVEYS += ["lowz_cc", "osc_nonia", "des3yr_ia", "snls_ia"]
LIBRARY = v19_library.DIRECTORY
# These hold nearby events of targeted searches, which are fainter than a flux-limited survey's.
TARGETED_SURVEYS = {"lowz_cc", "osc_nonia", LIBRARY}
# These mix telescopes under generic names of bands.
COMPILATIONS = {"osc_nonia", "slsn"}
COMPILATION_ERROR = 0.04  # of each flux
# The types that each published label may be. Labels that are not here are not used.
LABELS = {
    **dict.fromkeys(["Ia", "Ia-91T", "Ia-91T-like"], ("Ia",)),
    **dict.fromkeys(["Ia-91bg", "Ia-91bg-like"], ("91bg",)),
    "Iax": ("Iax",),
    **dict.fromkeys(["II", "IIP", "IIL", "II-pec"], ("II-P", "II-L")),
    "IIn": ("IIn",),
    **dict.fromkeys(["Ib", "Ic", "Ibc", "Ib/c", "IIb", "Ic-BL"], ("Ibc",)),
    **dict.fromkeys(["Ibn", "Icn"], ("Ibn",)),
    **dict.fromkeys(["SLSN", "SLSN-I", "SLSN-II"], ("SLSN",)),
    "TDE": ("TDE",),
}
MAX_IA_PER_SURVEY = 120  # so that no survey's systematics dominate
MIN_REDSHIFT = 0.003
MIN_REST_WAVE_ANGSTROM = 2000.0
MIN_SECURE_POINTS = 4  # with S/N > 5
MAX_POINTS = 60
FOLDS = 5

# The synthetic photometry of each template of Vincenzi et al. (2019).
LIBRARY_REDSHIFT = 0.02
LIBRARY_WAVES_ANGSTROM = (2200, 2650, 3150, 3700, 4400, 5500, 6600, 8000)  # in the rest frame
LIBRARY_PHASES_DAYS = (-8, -3, 3, 12, 25, 45, 75)
LIBRARY_ERROR = 0.05  # of each flux


def get_fold(name: str) -> int:
    """Return the cross-validation fold of the transient `name`, as `read_objects` spells it."""
    return zlib.crc32(name.encode()) % FOLDS


def normalise_name(name: str) -> str:
    """Return `name` in lower case, without hyphens or a leading SN or AT."""
    return re.sub(r"^(sn|at)(?=\d{4}[a-z])|[- ]", "", name.casefold())


@dataclass(frozen=True, eq=False)
class Transient:
    """One light curve of the training set.

    Attributes
    ----------
    name, survey : str
    types : tuple of str
        The classes that its published label allows.
    z : float
    data : ObservationBatch
    """

    name: str
    survey: str
    types: tuple[str, ...]
    z: float
    data: ObservationBatch

    @classmethod
    def from_points(
        cls, name: str, survey: str, label: str, z: float, points: Points, mwebv: float
    ) -> Transient:
        """Create the transient whose times count from the brightest of `points`."""
        # The fit rejects only two outliers of a light curve, so its bins absorb the others.
        mjd, points = points.brightest_mjd, points.bin_points(MAX_POINTS, max_error_growth=np.inf)
        layout = ObservationLayout(points.bands, tuple(points.times - mjd), mwebv)
        nodes = RedshiftNodes.from_redshifts(np.array([z]))
        data = ObservationBatch(layout, points.flux[None], points.fluxerr[None], nodes)
        return cls(name, survey, LABELS[label], z, data)


def find_survey(data: Path, survey: str) -> Path:
    """Return the directory of `survey` in the reference data in `data`."""
    return next(data.glob(f"[rt]*/{survey}"))


def read_points(data: Path, survey: str) -> pd.DataFrame:
    """Read the table of photometry of `survey` from the reference data in `data`."""
    columns = ["id", "mjd", "band", "flux", "fluxerr", "zp", "zpsys"]
    path = find_survey(data, survey) / "photometry.csv.gz"
    return pd.read_csv(path, dtype={"id": str}, usecols=columns)


def read_survey(data: Path, survey: str, objects: pd.DataFrame) -> snsieve.Photometry:
    """Read the photometry of `objects` in `survey` under `data`, with the release's bandpasses."""
    os.environ["SNCOSMO_DATA_DIR"] = str(data / "sncosmo")
    table = read_points(data, survey)
    filters: Path | pd.DataFrame | None = next(find_survey(data, survey).glob("filters.*"), None)
    if survey == "lowz_cc":
        curves = map(sncosmo.get_bandpass, table["band"].unique())
        frames = [pd.DataFrame({"band": c.name, "wave": c.wave, "trans": c.trans}) for c in curves]
        filters = pd.concat(frames)
    table = table[table["id"].isin(objects["id"])]
    return snsieve.read_photometry(table, objects=objects, filters=filters)


def read_objects(data: Path, survey: str) -> pd.DataFrame:
    """Read the objects of `survey` under `data`, with a `name` that is the same in every survey."""
    objects = pd.read_csv(find_survey(data, survey) / "objects.csv", dtype={"id": str})
    names = objects.get("supernova", objects["id"])
    names = objects["iau"].fillna(names) if "iau" in objects else names
    return objects.assign(name=names.map(normalise_name))


def _iterate_survey(data: Path, survey: str, objects: pd.DataFrame) -> Iterator[Transient]:
    """Yield those of the `objects` of `survey` that have enough secure points."""
    photometry = read_survey(data, survey, objects[["id", "z", "mwebv"]])
    objects = objects.set_index("id")
    for curve in iterate_candidates(LightCurveBatch.from_photometry(photometry)):
        if curve.problem:
            continue
        name, label, z = objects.loc[curve.id, ["name", "type", "z"]]
        points = concatenate_epochs(curve.epochs)
        waves = np.array([band.effective_wavelength for band in points.bands])
        is_usable = points.is_in_window(z) & (waves / (1 + z) > MIN_REST_WAVE_ANGSTROM)
        if survey == "ps1_mds":  # its negative fluxes were dropped, which biases the faint ones
            is_usable &= points.snr > DETECTION_SNR
        if (points.snr[is_usable] > 5).sum() < MIN_SECURE_POINTS:
            continue
        points = points.select_points(is_usable)
        if survey in COMPILATIONS:
            error = np.hypot(points.fluxerr, COMPILATION_ERROR * points.flux)
            points = replace(points, fluxerr=error)
        yield Transient.from_points(name, survey, label, z, points, curve.mwebv)


def iterate_library(data: Path) -> Iterator[Transient]:
    """Yield light curves of the templates of Vincenzi et al. (2019), seen through host dust."""
    z, shape = LIBRARY_REDSHIFT, np.linspace(-0.1, 0.1, 21)
    bands = tuple(
        Bandpass(str(wave), wave * (1 + z) * (1 + shape), 1.001 - (10 * shape) ** 2)
        for wave in LIBRARY_WAVES_ANGSTROM
    )
    scale = 10 ** (0.4 * (FLUX_ZERO_POINT - Cosmology().compute_distance_modulus(z))) / (1 + z)
    for row in v19_library.read_index(data).itertuples():
        with np.load(data / LIBRARY / f"{row.name}.npz") as saved:
            days, wave = saved["phase"], saved["wave"]
            spectra = np.nan_to_num(saved["flux_nohostcorr"]).clip(0)
        phases = np.array([p for p in LIBRARY_PHASES_DAYS if days[0] + 1 < p < days[-1]], float)
        edges = np.append(wave - 5, wave[-1] + 5) * (1 + z)
        weights = np.array([band.compute_weights(edges) for band in bands])
        flux = scale * compute_interpolation_weights(phases, days) @ spectra @ weights.T
        error = LIBRARY_ERROR * flux + 1e-3 * flux.max()
        times = phases.repeat(len(bands)) * (1 + z)
        points = Points(bands * phases.size, times, flux.ravel(), error.ravel())
        name = normalise_name(str(row.name))
        yield Transient.from_points(name, LIBRARY, str(row.type), z, points, 0.0)


def iterate_transients(data: Path) -> Iterator[Transient]:
    """Yield the training set from the reference data in `data`."""
    names: set[str] = set()
    for survey in SURVEYS:
        objects = read_objects(data, survey)
        if "pub_zhel" in objects:
            objects["z"] = objects["pub_zhel"].fillna(objects["z"])
        is_usable = (objects["z"] > MIN_REDSHIFT) & objects["type"].isin(LABELS)
        objects = objects[is_usable & ~objects["name"].isin(names)].sample(frac=1, random_state=0)
        is_ia = objects["type"].map(LABELS).str[0] == "Ia"
        objects = objects[~is_ia | (is_ia.cumsum() <= MAX_IA_PER_SURVEY)]
        names |= set(objects["name"])
        yield from _iterate_survey(data, survey, objects)
    yield from iterate_library(data)
