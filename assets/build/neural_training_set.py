"""The templates and the real light curves on which the any-band network is trained."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import v19_library
from snsieve.classify.any_band import points as any_band
from snsieve.classify.any_band.features import MAX_POINTS, PointSets
from snsieve.core.ragged import compute_offsets
from snsieve.data.light_curves import LightCurveBatch
from snsieve.models.published_templates import FAMILY_MEMBERS
from snsieve.models.template_library import Library, load_templates, make_template
from snsieve.models.templates import AGES_DAYS, Template, get_template
from snsieve.populations.priors import POPULATION
from snsieve.populations.registry import AGN, STAR
from snsieve.training.any_band.tables import RealTable
from training_set import LABELS, read_objects, read_survey

# Surveys share a domain if their light curves look alike. The network is not rewarded for telling
# domains apart, so a survey that holds one class teaches only redshifts unless it shares one.
DOMAINS = {
    "ztf_atlas_forced": "forced",
    "tde": "forced",
    "ztf_bts": "alerts",
    "sdss2": "sdss",
    "s82_qso": "sdss",
    "ps1_mds": "ps1",
    "osc_nonia": "compilation",
    "lowz_cc": "compilation",
    "slsn": "compilation",  # or "alerts", if ZTF observed it
    "yse_ia": "yse",
    "foundation_ia": "foundation",
    "des3yr_ia": "des",
    "snls_ia": "snls",
}
NEURAL_LABELS = LABELS | {
    **dict.fromkeys(["Ia-pec", "Ia-SC"], ("Ia", "91bg", "Iax")),
    **dict.fromkeys(["Ib-pec", "Ic-pec", "Ca-rich"], ("Ibc",)),
    "Ia-CSM": ("Ia", "IIn"),
    "AGN": (AGN,),
    "nova": (STAR,),
}
MAX_QUASARS = 400
# Each light curve is also binned as it stood at these detections, which keeps its early detail.
ENDINGS = {np.inf: 0.76, 6: 0.12, 20: 0.12}
ENDING_SNR = 5.0
V19_TYPES = {"II": "II", "IIn": "IIn"}  # the others are Ibc
PLATEAU_DAYS = 50.0
MAX_PLATEAU_DECLINE_MAG = 0.8  # in V; a type II that fades by more is taken as II-L
FURTHER_TEMPLATES = ["nugent-sn1a", "nugent-sn91t", "nugent-sn91bg", "nugent-sn1bc", "nugent-hyper"]
FURTHER_TEMPLATES += ["nugent-sn2p", "nugent-sn2l", "nugent-sn2n"]
# These files of SNANA's library are not in the reference data. V19 has the first four supernovae.
MISSING_SNANA = "2004fe 2004gv 2006ep 2007y 04d4jv 2006ez 2006ix 2007ny"


class RealSet(NamedTuple):
    """The `table` of real light curves, with the `name` and `domain` of each row in `rows`."""

    table: RealTable
    rows: pd.DataFrame


def _classify_type_ii(template: Template) -> str:
    """Return "II-P" or "II-L" for the type II `template`, by its decline."""
    later = np.interp(
        AGES_DAYS[template.v_band.argmax()] + PLATEAU_DAYS, AGES_DAYS, template.v_band
    )
    decline_mag = 2.5 * np.log10(template.v_band.max() / later)
    return "II-P" if decline_mag < MAX_PLATEAU_DECLINE_MAG else "II-L"


def load_library(data: Path) -> Library:
    """Load every published template in the reference `data` but SALT's, by type."""
    os.environ["SNCOSMO_DATA_DIR"] = str(data / "sncosmo")
    snana = {name for names in FAMILY_MEMBERS["snana"].values() for name in names.split()}
    names = [f"snana-{name}" for name in sorted(snana - set(MISSING_SNANA.split()))]
    library = load_templates(*FURTHER_TEMPLATES, *names)
    library["Ia"].append(get_template("hsiao"))
    for name, label in v19_library.read_index(data)[["name", "type"]].to_numpy():
        template = make_template(name, *v19_library.read_spectra(data, name, has_host_dust=False))
        type_name = V19_TYPES.get(label, "Ibc")
        library[_classify_type_ii(template) if label == "II" else type_name].append(template)
    return library


def _read_typed_objects(data: Path, survey: str) -> tuple[pd.DataFrame, LightCurveBatch]:
    """Read the objects of `survey` under `data` that have a usable label, and their points."""
    objects = read_objects(data, survey)
    if "pub_zhel" in objects:
        objects["z"] = objects["pub_zhel"].fillna(objects["z"])
    objects = objects[objects["type"].isin(NEURAL_LABELS)]
    objects = objects.sample(MAX_QUASARS, random_state=0) if survey == "s82_qso" else objects
    objects = objects.assign(z=objects["z"].where(objects["z"] > 0))
    photometry = read_survey(data, survey, objects[["id", "z", "mwebv"]])
    curves = LightCurveBatch.from_photometry(photometry)
    curves = curves.select_objects(curves.counts > 1)
    objects = objects.set_index("id").loc[curves.objects["id"], ["name", "type", "z"]]
    is_ztf = np.array([band.name.startswith("ztf") for band in curves.bands])[curves.band]
    is_alert = (np.add.reduceat(is_ztf, curves.starts[:-1]) > 0) & (survey == "slsn")
    domain = np.where(is_alert, "alerts", DOMAINS[survey])
    return objects.reset_index().assign(domain=domain), curves


def load_real_set(data: Path) -> RealSet:
    """Load the typed light curves of `DOMAINS` from the reference `data`."""
    frames, sets = [], []
    for survey in DOMAINS:
        objects, curves = _read_typed_objects(data, survey)
        points = any_band.extract_points(curves)
        earlier = compute_offsets(points.flux > ENDING_SNR * points.fluxerr)
        earlier_count = earlier[:-1] - earlier[compute_offsets(points.counts)[points.owners]]
        redshifts = np.column_stack([objects["z"].fillna(0), np.zeros(len(objects))])
        for ending, weight in ENDINGS.items():
            binned = any_band.bin_points(points.select_points(earlier_count < ending))
            sets.append(any_band.pad_points(binned, curves.bands, redshifts, False, MAX_POINTS))
            frames.append(objects.assign(weight=weight))
    rows = pd.concat(frames, ignore_index=True)
    names = [*POPULATION.type_names, ""]
    is_allowed = np.array([np.isin(names, NEURAL_LABELS[label]) for label in rows["type"]])
    columns = is_allowed, pd.factorize(rows["domain"])[0], rows["weight"].to_numpy()
    table = RealTable(PointSets(*map(np.concatenate, zip(*sets, strict=True))), *columns)
    return RealSet(table, rows[["name", "domain"]])
