"""Published Hubble diagrams, with their covariances."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

import snsieve_assets
from snsieve.core.errors import InputError
from snsieve.core.memory import cache_arrays
from snsieve.cosmology.diagram import MIN_EVENTS_PER_BIN, Diagram
from snsieve.fit import redshifts
from snsieve.fit.fitres import SCHEMA_NAMES
from snsieve.fit.tables import parse_result_table
from snsieve.io.covariance import parse_covariance
from snsieve.io.schemas import DISTANCES
from snsieve.io.tables.table import InputTable

BUILT_IN_DIAGRAMS = {"pantheon-plus": "Pantheon+", "des-sn5yr": "DES-SN5YR", "union3": "Union3"}
MIN_REDSHIFT = 0.01  # below it peculiar velocities outweigh the expansion
MAX_MODULUS_MAG = 60.0
# Of `Published.events`. `z_hd` is NaN where `z` is not known to be in the CMB frame.
COLUMNS = ["z", "mu", "mu_err", "z_hel", "z_hd", "id", "idsurvey", "p_beams", "count"]
# By name in `schemas.DISTANCES`, the name in memory.
DISTANCE_NAMES = SCHEMA_NAMES | {"MU": "mu", "MUERR": "mu_err", "MUREF": "mu_ref", "NFIT": "count"}
DISTANCE_NAMES |= {"MUDIF": "offset", "PROBIA_BEAMS": "p_beams", "PROBCC_BEAMS": "p_non_ia"}


@dataclass(frozen=True, eq=False)
class Published:
    """Distance moduli that need no light-curve fit or bias correction.

    Attributes
    ----------
    name : str
        Of the release or file.
    diagram : Diagram
    events : DataFrame
        One row for each distance of `diagram`, with those of `COLUMNS` that the file has. Its
        `attrs` hold the file's warnings.
    understood : tuple of str
        Sentences that name the columns that were used and ignored.
    """

    name: str
    diagram: Diagram
    events: pd.DataFrame
    understood: tuple[str, ...] = ()

    def select_redshift_range(self, low: float, high: float = np.inf) -> Published:
        """Select `low` < z ≤ `high`, less the bins of under `MIN_EVENTS_PER_BIN` events."""
        mask = self.events["z"].between(low, high, "right")
        mask &= self.events.get("count", MIN_EVENTS_PER_BIN) >= MIN_EVENTS_PER_BIN
        if mask.all():
            return self
        diagram = self.diagram.select_rows(mask.to_numpy())
        return replace(self, diagram=diagram, events=self.events[mask])


def extract_distances(table: pd.DataFrame) -> pd.DataFrame | None:
    """Return the `COLUMNS` of `table`, or None unless it has redshifts, distances and errors."""
    names = DISTANCES.map_names(table)
    table = table[list(names)].rename(columns=names).rename(columns=DISTANCE_NAMES)
    table = redshifts.complete_redshifts(table)
    if not {"z_hd", "z", "z_hel"}.isdisjoint(table):
        table["z"] = redshifts.select_hubble_redshifts(table)
    if "z_hel" in table:
        table["z_hd"] = redshifts.get_redshifts(table, "z_hd")
    else:
        table = table.drop(columns="z_hd", errors="ignore")
    if {"mu_ref", "offset"} <= set(table):
        table["mu"] = table["mu_ref"] + table["offset"]
    if "p_non_ia" in table:
        table["p_beams"] = 1 - table["p_non_ia"]
    if not _has_light_curve_shapes(table):  # `mb` is then already standardised
        renamed = {"mb": "mu", "mb_err": "mu_err"}
        table = table.rename(columns={k: v for k, v in renamed.items() if v not in table})
    events = pd.DataFrame({name: table[name] for name in COLUMNS if name in table})
    return events if {"z", "mu", "mu_err"} <= set(events) else None


def _has_light_curve_shapes(table: pd.DataFrame) -> bool:
    """Return whether any x1 is non-zero. Pantheon's table has x1 and c, but they are all zero."""
    names = [name for name, column in DISTANCES.map_names(table).items() if column == "x1"]
    return bool(table[names].any(axis=None))


def has_only_distances(table: pd.DataFrame) -> bool:
    """Return whether `table` has distances, and no SALT parameters to fit."""
    return extract_distances(table) is not None and not _has_light_curve_shapes(table)


def build_published(
    name: str, events: pd.DataFrame, covariance: np.ndarray | None = None
) -> Published:
    """Validate distances, and remove their factor (1 + z_hel) / (1 + z).

    Parameters
    ----------
    name : str
        Of the release or file.
    events : DataFrame
        From `extract_distances`.
    covariance : ndarray, shape (n_events, n_events), optional
        In mag². It replaces the column `mu_err`.

    Returns
    -------
    Published
    """
    if covariance is not None and len(covariance) == len(events) and not events["mu_err"].any():
        events = events.assign(mu_err=np.sqrt(covariance.diagonal().clip(0)))  # as in Union3
    z, mu, error = (redshifts.get_numbers(events, k).to_numpy() for k in ["z", "mu", "mu_err"])
    for i in np.flatnonzero(~(np.isfinite(z + mu + error) & (z > 0) & (error > 0))):
        problem = f"it needs z, a distance and its error, got {z[i]:g}, {mu[i]:g} ± {error[i]:g}"
        raise InputError(f"{name}, row {events.index[i]}: {problem}")
    for i in np.flatnonzero((mu <= 0) | (mu > MAX_MODULUS_MAG)):  # a sentinel, or a row of totals
        raise InputError(f"{name}, row {events.index[i]}: {mu[i]:g} is no distance modulus")
    if covariance is not None and len(covariance) != z.size:
        raise InputError(f"{name} has {z.size} distances, but its covariance has {len(covariance)}")
    z_hel = events["z_hel"].where(events["z_hel"] > 0, z).to_numpy() if "z_hel" in events else z
    mu = mu - 5 * np.log10((1 + z_hel) / (1 + z))
    return Published(name, Diagram(z, mu, error**2 if covariance is None else covariance), events)


def convert_to_published(source: InputTable, covariance: np.ndarray | None = None) -> Published:
    """Build a Hubble diagram from a file's table.

    Parameters
    ----------
    source : InputTable
        From `parse_result_table`.
    covariance : ndarray, shape (n_rows, n_rows), optional
        In mag². It replaces the table's errors.

    Returns
    -------
    Published

    Raises
    ------
    InputError
        If a row is invalid. It cannot be set aside, as `covariance` would then be misaligned.
    """
    name, table, row_errors = source.name, source.cells, source.row_errors
    if (events := extract_distances(table)) is None:
        raise InputError(f"{name} needs columns of redshift, distance modulus and its error")
    # Pantheon's header names a column that all its rows lack, which is no error.
    if 0 < len(row_errors) < len(table):
        raise InputError(f"{name}, row {min(row_errors)}: {row_errors[min(row_errors)]}")
    events.attrs = table.attrs
    names = DISTANCES.map_names(table)
    used = {*COLUMNS, "z_cmb", "ra", "dec", "vpec", "mu_ref", "offset", "p_non_ia"}
    if {"MU", "MUDIF"}.isdisjoint(names.values()):
        used |= {"mb", "mb_err"}
    used_names = {k: v for k, v in names.items() if DISTANCE_NAMES.get(v, v) in used}
    understood = tuple(source.mark_used_columns(used_names).describe_columns())
    return replace(build_published(name, events, covariance), understood=understood)


def read_diagram(
    path: str | PathLike[str],
    *,
    covariance: str | PathLike[str] | None = None,
    systematics: str | PathLike[str] | None = None,
) -> Published:
    """Read a published Hubble diagram.

    Parameters
    ----------
    path : path-like
        "pantheon-plus", "des-sn5yr", "union3", or a table of distances such as M0DIF.
    covariance : path-like, optional
        A file of the total covariance, in mag², which replaces the table's errors.
    systematics : path-like, optional
        A file of a covariance to add, in mag².

    Returns
    -------
    Published
    """
    name = Path(path).name
    total, systematic = (
        parse_covariance(Path(file).read_bytes(), Path(file).name) if file else None
        for file in (covariance, systematics)
    )
    if path not in BUILT_IN_DIAGRAMS:
        published = convert_to_published(parse_result_table(Path(path).read_bytes(), name), total)
    elif total is None:
        published = _load_built_in(name)
    else:
        published = build_published(BUILT_IN_DIAGRAMS[name], _load_built_in(name).events, total)
    if systematic is None:
        return published
    return replace(published, diagram=published.diagram.with_systematics(systematic))


@cache_arrays
def _load_built_in(name: str) -> Published:
    with np.load(snsieve_assets.DIAGRAMS / f"{name}.npz") as saved:
        events = pd.DataFrame({key: saved[key] for key in [*COLUMNS, "survey"] if key in saved})
        events = events.rename(columns={"survey": "idsurvey"})
        if "covariance" in saved:
            return build_published(BUILT_IN_DIAGRAMS[name], events, saved["covariance"])
        factors, scale = saved["factors"].astype(float), saved["scale"]
        correlation = factors @ factors.T
        correlation[tuple(saved["pairs"])] += saved["rest"]
    return build_published(BUILT_IN_DIAGRAMS[name], events, correlation * np.outer(scale, scale))
