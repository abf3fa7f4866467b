"""The redshift that each row of a table of fits or distances has on the Hubble diagram."""

import numpy as np
import pandas as pd

from snsieve.core.diagnostics import Diagnostic
from snsieve.fit.truth import is_simulation
from snsieve.io import sky
from snsieve.io.objects import find_placeholder_coordinates


def get_numbers(table: pd.DataFrame, column: str) -> pd.Series:
    """Return a column as floats.

    Unlike `InputTable.get_numbers`, this takes a column of any dtype, and keeps infinities.

    Parameters
    ----------
    table : DataFrame
    column : str
        It need not be in `table`.

    Returns
    -------
    Series
        NaN where the column is absent or a cell is no number.
    """
    if column not in table:
        return pd.Series(np.nan, table.index)
    return pd.to_numeric(table[column], errors="coerce").astype(float)


def get_redshifts(table: pd.DataFrame, column: str) -> pd.Series:
    """Return a column of redshifts, with NaN in place of sentinels such as -9.

    Parameters
    ----------
    table : DataFrame
    column : str
        It need not be in `table`.

    Returns
    -------
    Series
    """
    values = get_numbers(table, column)
    return values.where(values > -1)


def convert_to_cmb_frame(z_hel: pd.Series, ra: pd.Series, dec: pd.Series) -> pd.Series:
    """Convert heliocentric redshifts to the CMB frame.

    Parameters
    ----------
    z_hel : Series
    ra, dec : Series
        In J2000 degrees.

    Returns
    -------
    Series
        NaN where the coordinates are missing or out of range, or are placeholders such as (0, 0).
    """
    is_known = ra.between(-180, 360) & ~find_placeholder_coordinates(ra, dec)
    return pd.Series(sky.convert_heliocentric_to_cmb(z_hel, ra.where(is_known), dec), z_hel.index)


def remove_peculiar_velocity(z_cmb: pd.Series, vpec: pd.Series) -> pd.Series:
    """Return z_hd by SNANA's convention, 1 + z_hd = (1 + z_cmb) / (1 + vpec / c).

    Parameters
    ----------
    z_cmb : Series
    vpec : Series
        In km/s. Where it is NaN or 0, the result is exactly `z_cmb`.

    Returns
    -------
    Series
    """
    return pd.Series(sky.correct_peculiar_velocity(z_cmb, vpec.fillna(0)), z_cmb.index)


def complete_redshifts(table: pd.DataFrame) -> pd.DataFrame:
    """Fill in the `z_cmb` and `z_hd` that follow from a table's other columns.

    Parameters
    ----------
    table : DataFrame
        `z_hel`, `z_cmb`, `z_hd`, `ra`, `dec` and `vpec` are read, and each may be absent.

    Returns
    -------
    DataFrame
        A copy in which a missing redshift is NaN. No column is added that would hold only NaN.
    """
    z_hel, z_cmb, z_hd = (get_redshifts(table, name) for name in ["z_hel", "z_cmb", "z_hd"])
    if z_hd.isna().any():
        ra, dec = get_numbers(table, "ra"), get_numbers(table, "dec")
        z_cmb = z_cmb.fillna(convert_to_cmb_frame(z_hel.where(z_hd.isna()), ra, dec))
        z_hd = z_hd.fillna(remove_peculiar_velocity(z_cmb, get_numbers(table, "vpec")))
    redshifts = {"z_hel": z_hel, "z_cmb": z_cmb, "z_hd": z_hd}
    return table.assign(**{k: z for k, z in redshifts.items() if k in table or z.notna().any()})


def select_hubble_redshifts(table: pd.DataFrame) -> pd.Series:
    """Return each row's `z_hd`, or else its `z_cmb`, its `z`, or its `z_hel`.

    Parameters
    ----------
    table : DataFrame

    Returns
    -------
    Series
        NaN where a row has none of them.
    """
    z = get_redshifts(table, "z_hd")
    for column in ["z_cmb", "z", "z_hel"]:
        if column in table and z.isna().any():
            z = z.fillna(get_redshifts(table, column))
    return z


def find_fitted_redshifts(table: pd.DataFrame) -> np.ndarray:
    """Return whether the redshift of each row of `table` was fitted to its light curve."""
    return (get_numbers(table, "cov_z_c").abs() < 1).to_numpy()  # a FITRES file has -9 for NaN


def check_redshift_frames(table: pd.DataFrame, is_fitted: np.ndarray) -> list[Diagnostic]:
    """Count the redshifts of `select_hubble_redshifts` that may not be in the CMB frame.

    Parameters
    ----------
    table : DataFrame
    is_fitted : ndarray of bool, shape (n_rows,)
        Which rows are counted.

    Returns
    -------
    list of Diagnostic
    """
    lacks_frame = get_redshifts(table, "z_hd").isna() & get_redshifts(table, "z_cmb").isna()
    lacks_frame &= is_fitted
    if not lacks_frame.any():
        return []
    z, z_hel = get_redshifts(table, "z"), get_redshifts(table, "z_hel")
    prefix, warnings = f"of {is_fitted.sum()} redshifts are", []
    if count := (lacks_frame & (z.isna() | (z == z_hel))).sum():
        message = f"{count} {prefix} heliocentric, which biases w: give ra and dec, or zCMB"
        warnings.append(Diagnostic("heliocentric_redshifts", message))
    if (count := (lacks_frame & z_hel.isna()).sum()) and not is_simulation(table):
        message = "from column z and may be heliocentric: name it zHD, zCMB or zHEL"
        warnings.append(Diagnostic("unstated_redshift_frame", f"{count} {prefix} {message}"))
    return warnings
