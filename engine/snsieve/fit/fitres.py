"""Conversion between a table of fits and the names and x0 convention of SNANA's FITRES files."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from snsieve.core.constants import MAG_PER_LN_FLUX, PECULIAR_VELOCITY_KM_S, SPEED_OF_LIGHT_KM_S
from snsieve.fit.provenance import FITTER_DESCRIPTION, get_provenance
from snsieve.fit.redshifts import get_numbers, get_redshifts, remove_peculiar_velocity
from snsieve.fit.truth import decode_types, encode_types, has_true_types, is_simulation
from snsieve.io.schemas import FIT_COLUMNS, X0_UNIT
from snsieve.models.salt import MAG_OFFSET, compute_amplitude, compute_peak_magnitude

TO_SNANA_X0 = 10 ** (0.4 * MAG_OFFSET)
ROUNDING_FACTOR = 0.98  # published values of zHDERR have two significant digits
# Of the columns whose two names differ: SNANA's name by ours, and ours by SNANA's.
SNANA_NAMES = {name: snana_name for name, snana_name, *_ in FIT_COLUMNS if name != snana_name}
SCHEMA_NAMES = {snana_name: name for name, snana_name in SNANA_NAMES.items()}
X0_COLUMNS = [column.name for column in FIT_COLUMNS if column.unit == X0_UNIT]
# By a name that the schema reserves, the name in memory of a file's unrelated column.
ESCAPED_NAMES = {name: f"input:{name}" for name in [*SNANA_NAMES, "has_true_type"]}
# By optional column, what stands for an unknown value. A FITRES file has -9 for NaN, which would be
# a valid declination or velocity.
UNKNOWN_VALUES = {
    **dict.fromkeys(["z_hel", "zerr", "z_cmb", "z_hd", "z_hd_err", "mwebv"], np.nan),
    **dict.fromkeys(["host_logmass", "host_logmass_err", "sim_av", "sim_rv"], np.nan),
    **dict.fromkeys(["cov_z_x0", "cov_z_x1", "cov_z_c"], np.nan),
    **dict.fromkeys(["ra", "dec"], -999.0),
    "vpec": 0.0,
}
# The fitter's columns that a FITRES file holds, in its order.
COPIED_COLUMNS = (
    *(*X0_COLUMNS, "mwebv", "ra", "dec", "host_logmass", "host_logmass_err", "snr_max"),
    *("snr_second_band", "t0", "t0_err", "x1", "x1_err", "c", "c_err", "cov_x1_c", "ndof", "chi2"),
    *("fitprob", "first_phase", "last_phase", "p_ia", "sim_z", "sim_mu", "sim_t0", "sim_x1"),
    *("sim_c", "sim_alpha", "sim_beta", "sim_av", "sim_rv", "cov_z_x1", "cov_z_c"),
)
# The columns that `select_fitres_columns` reads.
INPUT_NAMES = ["id", "idsurvey", "field", "z", "zerr", "z_hel", "z_cmb", "z_hd", "z_hd_err"]
INPUT_NAMES += ["vpec", "vpec_err", *COPIED_COLUMNS]


def convert_to_fitres(fits: pd.DataFrame) -> pd.DataFrame:
    """Give a table of fits SNANA's names, x0 convention and codes of true types.

    Parameters
    ----------
    fits : DataFrame
        Under the names of `FIT_COLUMNS`. Its other columns, and the `type` of real data, are kept.

    Returns
    -------
    DataFrame
    """
    names = SNANA_NAMES | {escaped: name for name, escaped in ESCAPED_NAMES.items()}
    if has_true_types(fits):
        codes = encode_types(fits["type"]).where(fits["has_true_type"].eq(True))
        fits = fits.assign(type=codes).drop(columns="has_true_type")
    else:
        del names["type"]
    return _rename_columns(_scale_x0(fits, TO_SNANA_X0), names)


def convert_from_fitres(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table`, which has SNANA's names and conventions, under those of `FIT_COLUMNS`.

    This is the inverse of `convert_to_fitres`. See `ESCAPED_NAMES` for names that would collide.
    """
    escaped_names = dict(ESCAPED_NAMES)
    if SNANA_NAMES["type"] not in table:
        del escaped_names["type"]
    return _scale_x0(rename_snana_columns(table.rename(columns=escaped_names)), 1 / TO_SNANA_X0)


def rename_snana_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with the schema's names for SNANA's, and with its true types decoded."""
    fits = _rename_columns(table, SCHEMA_NAMES)
    if SNANA_NAMES["type"] not in table:
        return fits
    types = decode_types(get_numbers(fits, "type"), _has_fitter_provenance(table))
    return fits.assign(type=types, has_true_type=True)


def standardise_fits(table: pd.DataFrame) -> pd.DataFrame:
    """Return a user's `table`, converted by `convert_from_fitres` if it has SNANA's names."""
    has_snana_names = "x0_err" not in table and not SCHEMA_NAMES.keys().isdisjoint(table)
    return convert_from_fitres(table) if has_snana_names else table


def import_foreign_fits(table: pd.DataFrame) -> pd.DataFrame:
    """Apply `convert_from_fitres` to `table`, and derive any missing ids, and x0 from mB."""
    fits = convert_from_fitres(table)
    if "id" not in fits:
        fits["id"] = "row " + fits.index.astype("str")
    if "x0" not in fits and {"mb", "mb_err"} <= set(fits.select_dtypes("number")):
        x0 = compute_amplitude(fits["mb"])
        fits = fits.assign(x0=x0, x0_err=x0 * fits["mb_err"] / MAG_PER_LN_FLUX)
        for name in ["x1", "c"]:
            if f"cov_mb_{name}" in fits:
                fits[f"cov_x0_{name}"] = -x0 * fits[f"cov_mb_{name}"] / MAG_PER_LN_FLUX
    return _drop_copied_redshifts(fits) if _has_fitter_provenance(table) else fits


def _has_fitter_provenance(table: pd.DataFrame) -> bool:
    return bool(FITTER_DESCRIPTION.fullmatch(get_provenance(table).get("model", "")))


def _drop_copied_redshifts(fits: pd.DataFrame) -> pd.DataFrame:
    """Remove the zCMB and zHD that older FITRES files of snsieve copied from zHEL.

    Those files have no zHELERR or RA.
    """
    has_old_columns = {"z_hel", "z_cmb", "z_hd", "vpec_err"} <= set(fits)
    if not has_old_columns or "zerr" in fits or "ra" in fits or is_simulation(fits):
        return fits
    is_copy = fits["z_hd"] == fits["z_hel"]
    return fits.assign(z_cmb=fits["z_cmb"].mask(is_copy), z_hd=fits["z_hd"].mask(is_copy))


def _rename_columns(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Rename columns, each of which replaces any other that already has its new name."""
    replaced = [new for old, new in names.items() if old in table and new not in names]
    return table.drop(columns=replaced, errors="ignore").rename(columns=names)


def _scale_x0(fits: pd.DataFrame, factor: float) -> pd.DataFrame:
    columns = fits.filter(X0_COLUMNS).select_dtypes("number")
    return fits.assign(**{name: factor * values.astype(float) for name, values in columns.items()})


def select_fitres_columns(fits: pd.DataFrame) -> pd.DataFrame:
    """Reduce the fitter's table to the columns of a FITRES file, and derive those that it lacks.

    Parameters
    ----------
    fits : DataFrame
        As `fit_catalogue` or `fit_sample` returns it. Only `id`, `z`, `x0` and `x0_err` are needed.

    Returns
    -------
    DataFrame
        Under the names of `FIT_COLUMNS`. Its columns depend only on the columns of `fits`, so that
        batches can be combined. An unknown value is that of `UNKNOWN_VALUES`; see `combine_fits`.
    """
    table = {
        "id": fits["id"],
        "idsurvey": get_numbers(fits, "idsurvey").fillna(0).astype(int),
        "snana_type": 0,
        "field": fits.get("field", "VOID"),
        **_convert_redshifts(fits),
        "mb": compute_peak_magnitude(fits["x0"]),
        "mb_err": MAG_PER_LN_FLUX * fits["x0_err"] / fits["x0"],
        **{name: fits[name] for name in COPIED_COLUMNS if name in fits},
    }
    if "sim_x0" in fits:
        table["sim_mb"] = compute_peak_magnitude(fits["sim_x0"])
        table["sim_mass_step"] = get_numbers(fits, "sim_mass_step").fillna(0)
    if has_true_types(fits) or {"sim_x0", "type"} <= set(fits):
        table |= {"type": fits["type"].astype("str"), "has_true_type": True}
    # The classifier's own probability is written beside the P(Ia) that `as_fit_table` derives.
    selected = pd.DataFrame(table).rename(columns={"p_ia": "PROB_IA"})
    selected = selected.fillna({k: v for k, v in UNKNOWN_VALUES.items() if not np.isnan(v)})
    selected.attrs = fits.attrs
    return selected


def combine_fits(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate tables, and drop each optional column in which no value is known.

    Parameters
    ----------
    tables : iterable of DataFrame
        Under the names of `FIT_COLUMNS`. There is at least one.

    Returns
    -------
    DataFrame
        With the `attrs` of the first. A `vpec` of 0, for no correction, stays beside a `z_hd`.
    """
    tables = list(tables)
    combined = pd.concat(tables)
    optional = [(name, value) for name, value in UNKNOWN_VALUES.items() if name in combined]
    unknown = {k for k, value in optional if (combined[k].isna() | (combined[k] == value)).all()}
    if unknown.isdisjoint(["z_hd", "z_cmb"]):
        unknown.discard("vpec")
    combined = combined.drop(columns=list(unknown) if len(combined) else [])
    combined.attrs = tables[0].attrs
    return combined


def _convert_redshifts(fits: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the columns of redshift and peculiar velocity, with NaN for an unknown value."""
    z, z_cmb, z_hd = (get_redshifts(fits, column) for column in ["z", "z_cmb", "z_hd"])
    zerr, vpec, vpec_err = (get_numbers(fits, column) for column in ["zerr", "vpec", "vpec_err"])
    is_simulated = get_numbers(fits, "sim_z").notna()
    z_hel = get_redshifts(fits, "z_hel") if "z_hel" in fits else z
    z_cmb = z_cmb.fillna(z.where(is_simulated))  # the simulated observer is at rest in the CMB
    z_hd = z_hd.fillna(remove_peculiar_velocity(z_cmb, vpec))
    vpec = vpec.fillna(SPEED_OF_LIGHT_KM_S * ((1 + z_cmb) / (1 + z_hd) - 1))
    vpec_err = vpec_err.where(vpec_err > 0, PECULIAR_VELOCITY_KM_S)

    # The result includes the velocity's error, which a given z_hd_err that is smaller cannot.
    velocity_term = (1 + z_hd) * vpec_err / SPEED_OF_LIGHT_KM_S
    z_hd_err = get_numbers(fits, "z_hd_err")
    total_error = np.hypot(z_hd_err.fillna(zerr).fillna(0), velocity_term)
    z_hd_err = z_hd_err.where(z_hd_err > ROUNDING_FACTOR * velocity_term, total_error)
    redshifts = {"z_hel": z_hel, "zerr": zerr.where(z_hel.notna()), "z_cmb": z_cmb, "z_hd": z_hd}
    return redshifts | {"z_hd_err": z_hd_err, "vpec": vpec, "vpec_err": vpec_err}
