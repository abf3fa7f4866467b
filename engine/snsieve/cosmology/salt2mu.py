"""The input file of SNANA's SALT2mu."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from snsieve.core.diagnostics import Diagnostic
from snsieve.core.errors import InputError
from snsieve.core.validation import check_range
from snsieve.cosmology.bias import BiasMap
from snsieve.cosmology.bias_builder import map_biases
from snsieve.cosmology.contaminants import H12
from snsieve.cosmology.settings import Bbc, SettingError
from snsieve.fit.fitres import convert_to_fitres
from snsieve.fit.provenance import add_warnings, get_provenance
from snsieve.fit.tables import (
    CUTWIN_REASON,
    FAILED_CUT_REASON,
    FitTable,
    add_loss_warning,
    read_fit_table,
)
from snsieve.fit.truth import has_true_types
from snsieve.io.schemas import FITS
from snsieve.io.surveys import SURVEYS
from snsieve.io.tables.delimited import split_lines
from snsieve.models.cosmology import Cosmology

# These change only what SALT2mu prints or writes, or a parameter that has to stay off.
IGNORED_KEY = re.compile(
    r"prefix|h0|mag0|errmask_write|nthread|write_\w+|\w+_write|ndump\w*|\w+_dump\w*|debug_\w+"
    r"|surveygroup_biascor_abortflag|append_varname_missing"
)
BIASCOR_4D = 4336  # the bits of opt_biascor for biases of the distance itself, and a variance floor
# Any other value of these keys selects a feature that is not implemented.
SUPPORTED_VALUES = {
    **dict.fromkeys(["p3", "p4", "p6", "p10", "p12"], (0,)),
    **{f"u{n}": (0,) for n in [3, 4, *range(6, 13), *range(14, 20)]},
    **dict.fromkeys(["u1", "u2"], (0, 1, 3)),  # 3 fits only where it is not given by the simulation
    **dict.fromkeys(["u5", "u13", "iflag_duplicate", "interp_biascor_logmass"], (0, 1)),
    **dict.fromkeys(["uave", "um0", "prescale_biascor"], (1,)),
    "nbin_logmass": (1, 2),
    "opt_biascor": (0, 112, BIASCOR_4D),  # SALT2mu takes 0 for 112 if there is a simfile_biascor
    "blindflag": tuple(range(128)),
    "fitflag_sigmb": (0, 1, 2),
}
# The defaults are those of `set_defaults` in SALT2mu.c, but for the redshifts, which are required.
NUMBER_DEFAULTS = {
    **dict.fromkeys(["zmin", "zmax", "nzbin", "nlogzbin"], 0.0),
    **{"x1min": -3.0, "x1max": 3.0, "cmin": -0.3, "cmax": 0.3, "min_per_zbin": 1.0},
    **dict.fromkeys(["p1", "p2", "p9", "p11", "p13", "sig1", "lensing_zpar"], 0.0),
    **{"p5": 0.0, "p7": 10.0, "p8": 0.02, "logmass_min": -20.0, "logmass_max": 20.0},
    **{"redchi2_tol": 0.02, "chi2max": 1e9, "powzbin": 0.0},
}
FLAG_DEFAULTS = {"u1": 0, "u2": 0, "u5": 0, "u13": 0, "fitflag_sigmb": 0}
FLAG_DEFAULTS |= {"iflag_duplicate": 1, "blindflag": 2}
BLIND_SIMULATION_BIT = 64  # of blindflag; without it SALT2mu blinds only real data
H11 = "H11"
SYNONYMS = {"file": "datafile", "sigmb": "sig1", "sig1fit": "fitflag_sigmb"}
SYNONYMS |= {"sig1tol": "redchi2_tol", "alpha0": "p1", "beta0": "p2", "ol": "p9", "w": "p11"}
SYNONYMS |= {"scalepcc": "p13", "gamma0": "p5"}
# By the name of a setting of `Bbc`, the keys that an error about it has to name.
KEYS_BY_SETTING = {"redshifts": "zmin and zmax", "x1": "x1min and x1max", "c": "cmin and cmax"}
KEYS_BY_SETTING |= {"n_bins": "nzbin or nlogzbin", "min_per_bin": "min_per_zbin", "alpha": "p1"}
KEYS_BY_SETTING |= {"beta": "p2", "sigma_int": "sig1", "scale_non_ia": "p13"}
KEYS_BY_SETTING |= {"tolerance": "redchi2_tol", "lensing": "lensing_zpar"}
KEYS_BY_SETTING |= {"gamma": "p5", "step_logmass": "p7", "step_width": "p8", "max_chi2": "chi2max"}
KEYS_BY_SETTING |= {"bin_power": "powzbin"}
# The defaults of these settings are seldom what a user intends, so their use is reported.
NOTABLE_DEFAULTS = ("p1", "p2", "u1", "u2", "sig1", "fitflag_sigmb")
TEXT_KEYS = ["datafile", "simfile_biascor", "simfile_ccprior", "varname_pia"]
TEXT_KEYS += ["surveygroup_biascor", "idsurvey_list_probcc0", "fieldgroup_biascor"]
TEXT_KEYS += ["cid_reject_file"]


@dataclass(frozen=True)
class BbcInputs:
    """The arguments of `fit_bbc`, and the files that they came from.

    Attributes
    ----------
    table : FitTable
        The data.
    bbc, bias, contaminants
        As for `fit_bbc`.
    paths : tuple of Path
        Every file that was read.
    notes : tuple of Diagnostic
        Which of SALT2mu's defaults apply.
    """

    table: FitTable
    bbc: Bbc
    bias: BiasMap | None
    contaminants: pd.DataFrame | str | None
    paths: tuple[Path, ...] = ()
    notes: tuple[Diagnostic, ...] = ()


def _parse_input_file(path: Path) -> dict[str, Any]:
    """Return the settings in `path` by key. `CUTWIN` maps each column to its last (low, high)."""
    text = "\n".join(split_lines(path.read_bytes(), path.name)).rpartition("#END_YAML")[2]
    values: dict[str, Any] = {"CUTWIN": {}}
    refused = []
    for line in filter(None, (line.partition("#")[0].strip() for line in text.split("\n"))):
        name, _, value = (field.strip(" \t'\"") for field in line.partition("="))
        key = SYNONYMS.get(name.lower(), name.lower())
        try:
            if line.split()[0] == "CUTWIN":
                _, column, low, high = line.split()
                values["CUTWIN"][column] = float(low), float(high)
            elif key in TEXT_KEYS:
                values[key] = "" if value.upper() == "NONE" else value
            elif IGNORED_KEY.fullmatch(key):
                continue
            elif key in NUMBER_DEFAULTS or float(value) in SUPPORTED_VALUES.get(key, ()):
                values[key] = float(value)
            else:
                refused.append(line)
        except ValueError:
            refused.append(line)
    if refused:
        raise InputError(f"{path.name} has settings that are not supported: {'; '.join(refused)}")
    return values


def _apply_defaults(given: dict[str, Any], file_name: str) -> dict[str, Any]:
    """Return every setting, and refuse the combinations on which SALT2mu aborts."""
    values: dict[str, Any] = NUMBER_DEFAULTS | FLAG_DEFAULTS | dict.fromkeys(TEXT_KEYS, "") | given
    for key in NUMBER_DEFAULTS:
        if not math.isfinite(values[key]):
            raise InputError(f"{file_name}: {key} must be finite, got {values[key]}")
    check_range(f"{file_name}: p9", values["p9"], 0, 1)
    check_range(f"{file_name}: p11", values["p11"], -5, 1)
    for key in ["datafile", "zmin", "zmax"]:
        if not values[key]:
            raise InputError(f"{file_name} needs {key}, got {given.get(key, 'none')!r}")
    if (values["nzbin"] >= 1) == (values["nlogzbin"] >= 1):
        message = f"{file_name} needs exactly one of nzbin and nlogzbin to be at least 1"
        raise InputError(f"{message}, got {values['nzbin']:g} and {values['nlogzbin']:g}")
    if values.get("opt_biascor") and not values["simfile_biascor"]:
        raise InputError(f"{file_name} needs simfile_biascor beside opt_biascor")
    is_4d = values.get("opt_biascor") == BIASCOR_4D
    mass_edge = (values["logmass_min"] + values["logmass_max"]) / 2
    if is_4d != (values.get("nbin_logmass") == 2) or (is_4d and mass_edge != values["p7"]):
        raise InputError(
            f"{file_name} needs opt_biascor={BIASCOR_4D} and nbin_logmass=2 together, with p7 "
            "halfway from logmass_min to logmass_max"
        )
    if is_4d and values.get("interp_biascor_logmass", 1):
        raise InputError(
            f"{file_name} needs interp_biascor_logmass=0 beside opt_biascor={BIASCOR_4D}"
        )
    if bool(values["simfile_ccprior"]) != bool(values["varname_pia"]):
        raise InputError(f"{file_name} needs both varname_pIa and simfile_ccprior, or neither")
    return values


def _check_defaults(given: dict[str, Any], values: dict[str, Any]) -> Iterator[Diagnostic]:
    """Yield a warning for each default that changes what is fitted."""
    if absent := [key for key in ["p9", "p11"] if key not in given]:
        message = f"without {' and '.join(absent)}, the reference cosmology has no dark energy"
        yield Diagnostic("default_reference_cosmology", message)
    if values["simfile_ccprior"] and not (values["p13"] or values["u13"]):
        message = "p13=0 and u13=0 turn simfile_ccprior off, so every event counts as a Ia"
        yield Diagnostic("contaminants_disabled", message)


def _refuse_duplicates(table: FitTable) -> None:
    keys = table.fits.filter(["id", "z_hd", "z_hel"])
    if (is_duplicate := keys.duplicated()).any():
        remedy = "remove the duplicates, or set iflag_duplicate=0 to fit them all"
        raise InputError(f"{table.name} repeats CID {keys['id'][is_duplicate].iloc[0]}; {remedy}")


def _parse_survey_ids(text: str, directory: Path) -> list[int]:
    """Return the IDSURVEY of each name or number in `text`, using any SURVEY.DEF."""
    ids = {entry.name.upper(): entry.idsurvey for entry in SURVEYS}
    for root in [Path(os.environ.get("SNDATA_ROOT", directory)), directory]:
        if (file := root / "SURVEY.DEF").is_file():
            pairs = re.findall(r"^\s*SURVEY:\s+(\S+)\s+(\d+)", file.read_text("latin-1"), re.M)
            ids |= {name.upper(): int(number) for name, number in pairs}
    names = re.findall(r"[^\s,+]+", text.upper())
    if unknown := [name for name in names if name not in ids and not name.isdigit()]:
        raise InputError(f"the survey {unknown[0]} has no number; put a SURVEY.DEF in {directory}")
    return [ids.get(name) or int(name) for name in names]


def _build_bbc(values: dict[str, Any], directory: Path, fits: pd.DataFrame) -> Bbc:
    n_bins = int(values["nlogzbin"] or values["nzbin"])
    groups: dict[int, int] = {}
    surveys = fits.get("idsurvey", pd.Series([0])).astype(int).unique().tolist()
    steps = dict.fromkeys(surveys, (values["zmax"] - values["zmin"]) / n_bins)
    for group in filter(None, values["surveygroup_biascor"].split(",")):
        if not (match := re.fullmatch(r"\s*([^()]+)(?:\(zbin=(\d*\.?\d+)\))?", group)):
            raise InputError(f"surveygroup_biascor supports only zbin, not {group}")
        first, *others = _parse_survey_ids(match[1], directory)
        groups |= dict.fromkeys(others, first)
        steps |= {first: float(match[2])} if match[2] else {}
    blindflag = int(values["blindflag"]) & (BLIND_SIMULATION_BIT if has_true_types(fits) else ~0)
    flags = {"alpha": values["u1"], "beta": values["u2"], "sigma_int": values["fitflag_sigmb"]}
    flags |= {
        "gamma": values["u5"],
        "scale_non_ia": values["u13"] or values["simfile_ccprior"] == H11,
    }
    if is_4d := values.get("opt_biascor") == BIASCOR_4D:  # the map's floor replaces σ_int
        flags["sigma_int"] = False
    field_groups = filter(None, values["fieldgroup_biascor"].replace(" ", "").split(","))
    return Bbc(
        redshifts=(values["zmin"], values["zmax"]),
        x1=(values["x1min"], values["x1max"]),
        c=(values["cmin"], values["cmax"]),
        n_bins=n_bins,
        log_bins=bool(values["nlogzbin"]),
        min_per_bin=int(values["min_per_zbin"]),
        alpha=values["p1"],
        beta=values["p2"],
        sigma_int=0.0 if is_4d else values["sig1"],
        scale_non_ia=values["p13"] or 1.0,  # the fit is of ln S, which cannot start from S = 0
        fixed=tuple(name for name, free in flags.items() if not free),
        tolerance=values["redchi2_tol"],
        lensing=values["lensing_zpar"],
        velocity_error=0.0,
        groups=groups,
        bias_steps=steps,
        contaminants_pull=True,
        midpoints=not values["simfile_biascor"],
        reference=Cosmology(omega_m=1 - values["p9"], w=values["p11"]),
        requires_blinding=bool(blindflag),
        gamma=values["p5"],
        step_logmass=values["p7"],
        step_width=values["p8"],
        unknown_mass_is_low=True,
        field_groups=tuple(tuple(group.split("+")) for group in field_groups),
        bias_method="4D" if is_4d else "5D",
        as_salt2mu=True,
        max_chi2=values["chi2max"],
        bin_power=values["powzbin"],
    )


def _locate_file(name: str, directory: Path) -> Path:
    """Find `name` in `directory` or the working directory, or else gzipped, as SALT2mu does."""
    name = os.path.expandvars(name.strip())
    candidate_paths = [root / f"{name}{end}" for root in (directory, Path()) for end in ("", ".gz")]
    return next(filter(Path.is_file, candidate_paths), candidate_paths[0])


def _apply_window(table: FitTable, column: str, low: float, high: float) -> FitTable:
    """Apply a CUTWIN, whose `column`, `low` and `high` follow SNANA's names and conventions."""
    column, fitres = FITS.map_names([column]).get(column, column), convert_to_fitres(table.fits)
    if column not in fitres:
        raise InputError(f"{table.name} has no column {column} for CUTWIN")
    outside = fitres.index[~fitres[column].between(low, high)]
    return table.exclude_rows(pd.Series(CUTWIN_REASON + column, outside))


def _reject_events(table: FitTable, path: Path) -> FitTable:
    """Set aside the rows of `table` whose CID is among the words of the file `path`."""
    lines = split_lines(path.read_bytes(), path.name)
    words = [word for line in lines for word in line.partition("#")[0].split()]
    if "VARNAMES:" in words:  # a table, whose CID follows each row's key
        words = [word for key, word in pairwise(words) if key in ("SN:", "ROW:")]
    rows = table.fits.index[table.fits["id"].isin(words)]
    return table.exclude_rows(pd.Series(f"{FAILED_CUT_REASON}it is in {path.name}", rows))


def read_salt2mu(path: str | os.PathLike[str]) -> BbcInputs:
    """Read an input file of SALT2mu, and the tables that it names.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    BbcInputs

    Raises
    ------
    InputError
        If a setting is invalid or not supported. The message names its key.
    """
    path = Path(path)
    directory, given, paths = path.parent, _parse_input_file(path), [path]
    values = _apply_defaults(given, path.name)
    confirmed = _parse_survey_ids(values["idsurvey_list_probcc0"], directory)

    def read_tables(key: str, *probability: str) -> FitTable:
        files = [_locate_file(name, directory) for name in values[key].split(",")]
        paths.extend(files)
        read_file = partial(read_fit_table, probability=probability, spectroscopic=confirmed)
        tables = [read_file(file).exclude_invalid_fits() for file in files]
        for name, (low, high) in values["CUTWIN"].items():
            column = values["varname_pia"] if name == "varname_pIa" else name
            tables = [_apply_window(table, column, low, high) for table in tables]
        fits = pd.concat([table.fits for table in tables], ignore_index=len(tables) > 1)
        if "vpec_err" in fits:  # SALT2mu takes 0 for a file without the column
            fits["vpec_err"] = fits["vpec_err"].fillna(0.0)
        fits.attrs = get_provenance(pd.DataFrame([table.fits.attrs for table in tables]))
        if values["CUTWIN"]:  # it changes the recorded cuts
            fits.attrs.pop("cuts", None)
        set_aside = pd.concat([table.set_aside for table in tables])
        return FitTable(add_loss_warning(fits, set_aside["reason"]), set_aside, tables[0].name)

    prior = values["simfile_ccprior"] if values["p13"] or values["u13"] else ""
    data = read_tables("datafile", *(values["varname_pia"].split(",") if prior else []))
    data = replace(data, fits=add_warnings(data.fits, list(_check_defaults(given, values))))
    if values["cid_reject_file"]:
        paths.append(_locate_file(values["cid_reject_file"], directory))
        data = _reject_events(data, paths[-1])
    if values["iflag_duplicate"]:
        _refuse_duplicates(data)
    try:
        bbc = _build_bbc(values, directory, data.fits)
    except SettingError as error:
        keys = KEYS_BY_SETTING.get(error.name, error.name)
        raise InputError(f"{path.name}: {keys} {error.problem}") from None
    bias, contaminants = None, H12 if prior else None
    if values["simfile_biascor"]:
        bias = map_biases(read_tables("simfile_biascor").fits, bbc, data.fits)
    if prior not in ("", H11):
        contaminants = read_tables("simfile_biascor" if prior == "same" else "simfile_ccprior").fits
    defaults = ", ".join(f"{key}={values[key]:g}" for key in NOTABLE_DEFAULTS if key not in given)
    note = Diagnostic("salt2mu_defaults", f"SALT2mu's defaults apply: {defaults}")
    return BbcInputs(data, bbc, bias, contaminants, tuple(paths), (note,) if defaults else ())
