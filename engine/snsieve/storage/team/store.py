"""The operations on a team's candidates. Each is one transaction, so processes can share it."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from snsieve.core.constants import MAX_REDSHIFT
from snsieve.core.errors import InputError
from snsieve.core.validation import check_range
from snsieve.core.version import __version__
from snsieve.io.inputs import Inputs
from snsieve.io.photometry import DEFAULT_ID, Photometry
from snsieve.io.reader import read_table
from snsieve.io.schemas import OBJECTS, PHOTOMETRY
from snsieve.storage.team.database import open_transaction

STATUSES = ("new", "watch", "follow up", "rejected", "confirmed")
OBJECT_COLUMNS = ["z", "zerr", "mwebv", "ra", "dec", "host_logmass", "host_logmass_err", "host_sep"]
POINT_COLUMNS = ["id", "mjd", "band", "flux", "fluxerr", "zp", "zpsys"]
RESULT_COLUMNS = ["p_ia", "type", "z_post", "phase", "last_mjd", "last_mag"]
EDITABLE_FIELDS = ("status", "spectroscopic_type", "z", "zerr")
SAME_EXPOSURE_DAYS = 1e-4  # 9 s: above the rounding of a time, and below any survey's exposure
MAX_OFFSET_ARCSEC = 10.0  # between two positions of one object
MAX_NOTE_LENGTH = 10_000
MAX_TYPE_LENGTH = 40
RECENT_HOURS = 24
SORT_ORDERS = {"updated": "updated_at DESC", "p_ia": "p_ia DESC", "last_mag": "last_mag NULLS LAST"}
EXPORTED_QUERIES = {
    "candidates": "SELECT * FROM candidates",
    "photometry": "SELECT * FROM photometry ORDER BY id, mjd",
    "results": "SELECT * FROM results JOIN settings USING (settings_id)",
    "notes": "SELECT * FROM notes",
    "edits": "SELECT * FROM edits",
    "filters": """SELECT band, wave.value AS wave, curve ->> 1 ->> wave.key AS trans
        FROM filters, json_each(curve, '$[0]') AS wave""",
}
IN_IDS = "id IN (SELECT value FROM json_each(?))"


class Settings(NamedTuple):
    """How a candidate is classified: a registered `classifier`, and its `priors` as JSON."""

    classifier: str
    priors: str


class Addition(NamedTuple):
    """What `TeamStore.add_photometry` did.

    Attributes
    ----------
    new_object_count, new_point_count : int
    repeated_point_count : int
        The points that the store already had.
    unknown_object_count : int
        The objects that were skipped, as the store lacks them.
    """

    new_object_count: int
    new_point_count: int
    repeated_point_count: int
    unknown_object_count: int


class CandidateRecord(NamedTuple):
    """A candidate's `values` by column, with its `notes`, `results` and `edits`, newest first."""

    values: dict[str, Any]
    notes: pd.DataFrame
    results: pd.DataFrame
    edits: pd.DataFrame


def format_time(hours_ago: float = 0) -> str:
    """Return the time `hours_ago`, as the store writes it."""
    return (datetime.now(UTC) - timedelta(hours=hours_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def _list_rows(table: pd.DataFrame) -> list[list[Any]]:
    """Return the rows of `table` as Python values, with None where one is missing."""
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def _find_settings_id(connection: sqlite3.Connection, settings: Settings) -> int:
    connection.execute(
        "INSERT OR IGNORE INTO settings (classifier, priors) VALUES (?, ?)", settings
    )
    query = "SELECT settings_id FROM settings WHERE classifier = ? AND priors = ?"
    return int(connection.execute(query, settings).fetchone()[0])


def _check_identities(objects: pd.DataFrame, known: pd.DataFrame) -> None:
    """Raise `InputError` unless `objects` are the store's `known` ones of the same id."""
    if DEFAULT_ID in objects.index:
        raise InputError("an object needs a name to be shared; add an id column to its table")
    new = objects.loc[known.index]
    east = ((new["ra"] - known["ra"] + 180) % 360 - 180) * np.cos(np.radians(known["dec"]))
    arcseconds = 3600 * np.hypot(east, new["dec"] - known["dec"])
    if (arcseconds > MAX_OFFSET_ARCSEC).any():
        offset = f"{arcseconds.max():,.0f} arcseconds away"
        raise InputError(f"the team's {arcseconds.idxmax()!r} is {offset}; rename this object")


def _insert_filters(connection: sqlite3.Connection, filters: Mapping[str, np.ndarray]) -> None:
    for band, values in filters.items():
        curve = json.dumps(np.asarray(values, float).tolist())
        connection.execute("INSERT OR IGNORE INTO filters VALUES (?, ?)", [band, curve])
        if connection.execute(
            "SELECT curve != ? FROM filters WHERE band = ?", [curve, band]
        ).fetchone()[0]:
            raise InputError(f"the team store has another curve called {band!r}; rename yours")


def _insert_points(connection: sqlite3.Connection, points: pd.DataFrame) -> int:
    """Insert the `points` of known candidates that are new, and return their number."""
    connection.execute("CREATE TEMP TABLE arrivals AS SELECT * FROM photometry LIMIT 0")
    rows = _list_rows(points[POINT_COLUMNS])
    connection.executemany("INSERT INTO arrivals VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    connection.execute(
        """DELETE FROM arrivals WHERE EXISTS (
            SELECT 1 FROM photometry AS old WHERE old.id = arrivals.id AND old.band = arrivals.band
            AND old.mjd BETWEEN arrivals.mjd - :days AND arrivals.mjd + :days)""",
        {"days": SAME_EXPOSURE_DAYS},
    )
    connection.execute(
        """UPDATE candidates SET input_revision = input_revision + 1, updated_at = ?
        WHERE id IN (SELECT id FROM arrivals)""",
        [format_time()],
    )
    return connection.execute("INSERT INTO photometry SELECT * FROM arrivals").rowcount


@dataclass(frozen=True, init=False)
class TeamStore:
    """The candidates that a team shares, in one SQLite file.

    Parameters
    ----------
    path : str or path-like
        The first write creates the file.
    """

    path: Path

    def __init__(self, path: str | PathLike[str]) -> None:
        object.__setattr__(self, "path", Path(path))

    def get_revision(self) -> int:
        """Return a number that every write increments."""
        with open_transaction(self.path, is_write=False) as connection:
            return int(connection.execute("SELECT value FROM revision").fetchone()[0])

    def add_photometry(
        self, photometry: Photometry, author: str, settings: Settings | None
    ) -> Addition:
        """Add the points that the store lacks. The values that a candidate has are kept.

        Parameters
        ----------
        photometry : Photometry
        author : str
        settings : Settings or None
            How to classify the objects that are new to the store. With None, they are skipped.

        Returns
        -------
        Addition
        """
        objects = photometry.objects[photometry.objects.index.isin(photometry.points["id"])]
        with open_transaction(self.path, is_write=True) as connection:
            query = f"SELECT id, ra, dec FROM candidates WHERE {IN_IDS}"
            known = pd.read_sql(query, connection, "id", params=[json.dumps([*objects.index])])
            _check_identities(objects, known.astype(float))
            known_ids = known.index
            new, points = objects[~objects.index.isin(known_ids)], photometry.points
            if settings is None:
                points = points[points["id"].isin(known_ids)]
            else:
                if problems := new["problem"][new["problem"] != ""].tolist():
                    raise InputError(
                        f"{len(problems)} of the objects cannot be saved: {problems[0]}"
                    )
                photoz = {
                    k: json.dumps(np.asarray(v).tolist()) for k, v in photometry.photoz.items()
                }
                table = (
                    new[OBJECT_COLUMNS]
                    .reset_index(names="id")
                    .assign(
                        photoz=new.index.map(photoz.get),
                        added_by=author,
                        added_at=format_time(),
                        updated_at=format_time(),
                        settings_id=_find_settings_id(connection, settings),
                    )
                )
                markers = ", ".join("?" * table.shape[1])
                statement = f"INSERT INTO candidates ({', '.join(table)}) VALUES ({markers})"
                connection.executemany(statement, _list_rows(table))
            used_bands = set(points["band"].unique())
            _insert_filters(
                connection, {k: v for k, v in photometry.filters.items() if k in used_bands}
            )
            point_count = _insert_points(connection, points)
        new_count = len(new) if settings else 0
        return Addition(new_count, point_count, len(points) - point_count, len(new) - new_count)

    def read_inputs(self, ids: Sequence[str]) -> Inputs:
        """Return the tables of the candidates `ids`, whose `read` gives their `Photometry`."""
        parameters = [json.dumps([*ids])]
        with open_transaction(self.path, is_write=False) as connection:
            query = f"SELECT id, photoz, {', '.join(OBJECT_COLUMNS)} FROM candidates WHERE {IN_IDS}"
            objects = pd.read_sql(query, connection, params=parameters)
            points = pd.read_sql(
                f"SELECT * FROM photometry WHERE {IN_IDS}", connection, params=parameters
            )
            curves = connection.execute("SELECT band, curve FROM filters").fetchall()
        if objects.empty:
            raise InputError(f"the team store has no candidate {next(iter(ids), '')!r}")
        photoz = objects[["id", "photoz"]].dropna().to_numpy()
        objects = objects[["id"]].join(objects[OBJECT_COLUMNS].astype(float))
        table = replace(read_table(points, PHOTOMETRY), name="the team store")
        arrays = (
            {key: np.array(json.loads(text)) for key, text in pairs} for pairs in (curves, photoz)
        )
        return Inputs(table, read_table(objects, OBJECTS), *arrays)

    def list_stale_candidates(self) -> pd.DataFrame:
        """List the candidates whose points or redshift are newer than their result.

        Returns
        -------
        DataFrame
            `id`, `input_revision`, and the `classifier` and `priors` of each.
        """
        query = """SELECT id, input_revision, classifier, priors FROM candidates
            JOIN settings USING (settings_id) WHERE input_revision > result_revision"""
        with open_transaction(self.path, is_write=False) as connection:
            return pd.read_sql(query, connection)

    def add_results(self, results: pd.DataFrame, author: str, settings: Settings) -> int:
        """Add to the candidates' histories, and return how many changed their type.

        Parameters
        ----------
        results : DataFrame
            From `classify_catalogue`, with the `input_revision` of what was classified. A result
            never replaces that of a later revision.
        author : str
        settings : Settings
        """
        time, results = (
            format_time(),
            results.reindex(
                columns=["id", "input_revision", "status", "n_points", *RESULT_COLUMNS]
            ),
        )
        with open_transaction(self.path, is_write=True) as connection:
            common = {"time": time, "author": author, "version": __version__}
            common["settings_id"] = _find_settings_id(connection, settings)  # type: ignore[assignment]
            rows = [common | dict(zip(results, row, strict=True)) for row in _list_rows(results)]
            connection.executemany(
                """INSERT INTO results VALUES (:id, :time, :author, :version, :settings_id,
                :status, :p_ia, :type, :z_post, :n_points)""",
                rows,
            )
            is_current = "id = :id AND result_revision <= :input_revision"
            changed_count = connection.executemany(
                f"""UPDATE candidates SET previous_type = type, type_changed_at = :time
                WHERE {is_current} AND type != :type""",
                rows,
            ).rowcount
            assignments = ", ".join(
                f"{name} = :{name}" for name in [*RESULT_COLUMNS, "settings_id"]
            )
            connection.executemany(
                f"""UPDATE candidates SET {assignments}, result_revision = :input_revision,
                updated_at = :time WHERE {is_current}""",
                rows,
            )
        return changed_count

    def add_note(self, candidate_id: str, text: str, author: str) -> None:
        """Add the note `text` by `author` to the candidate `candidate_id`."""
        if not 0 < len(text.strip()) <= MAX_NOTE_LENGTH:
            raise InputError(
                f"a note needs 1 to {MAX_NOTE_LENGTH:,} characters, got {len(text.strip()):,}"
            )
        with open_transaction(self.path, is_write=True) as connection:
            self._mark_updated(connection, candidate_id)
            row = candidate_id, format_time(), author, text.strip()
            connection.execute("INSERT INTO notes VALUES (?, ?, ?, ?)", row)

    def edit_candidate(
        self,
        candidate_id: str,
        changes: Mapping[str, Any],
        author: str,
        seen: Mapping[str, Any] | None = None,
    ) -> None:
        """Change values of a candidate, and log each change.

        Parameters
        ----------
        candidate_id : str
        changes : mapping
            Any of `status`, `spectroscopic_type`, `z` and `zerr`. None removes a redshift.
        author : str
        seen : mapping, optional
            The values that `author` saw. If someone has since changed one that `changes` would
            replace, nothing is changed.

        Raises
        ------
        InputError
            If a value is invalid, or conflicts with another person's.
        """
        _check_changes(changes)
        with open_transaction(self.path, is_write=True) as connection:
            self._mark_updated(connection, candidate_id)
            for name, value in changes.items():
                query = f"SELECT {name} FROM candidates WHERE id = ?"
                if (old_value := connection.execute(query, [candidate_id]).fetchone()[0]) == value:
                    continue
                if seen is not None and old_value != seen[name]:
                    raise InputError(
                        f"someone has just set {name} to {old_value!r}; save again to replace it"
                    )
                row = candidate_id, format_time(), author, name, old_value, value
                connection.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", row)
                extra = (
                    ", photoz = NULL, input_revision = input_revision + 1"
                    if name in ("z", "zerr")
                    else ""
                )
                connection.execute(
                    f"UPDATE candidates SET {name} = ?{extra} WHERE id = ?", [value, candidate_id]
                )

    def list_candidates(
        self,
        status: str = "",
        search: str = "",
        is_recent: bool = False,
        order: str = "updated",
        limit: int = 200,
    ) -> tuple[pd.DataFrame, int]:
        """List candidates.

        Parameters
        ----------
        status : str
            If given, only those that have it.
        search : str
            Only those whose id contains this, in any case.
        is_recent : bool
            Only those that were added, or changed their type, in the last 24 hours.
        order : {"updated", "p_ia", "last_mag"}
        limit : int

        Returns
        -------
        table : DataFrame
            The first `limit` of them. Its column `news` says what happened in those hours.
        count : int
            The number of them all.
        """
        source = """FROM candidates WHERE (:status IN ('', status))
            AND (:search = '' OR instr(lower(id), lower(:search)))
            AND (NOT :is_recent OR added_at > :since OR type_changed_at > :since)"""
        news = """CASE WHEN type_changed_at > :since THEN 'was ' || previous_type
            WHEN added_at > :since THEN 'new' ELSE '' END AS news"""
        values = {"status": status, "search": search, "is_recent": is_recent, "limit": limit}
        values["since"] = format_time(RECENT_HOURS)
        with open_transaction(self.path, is_write=False) as connection:
            query = f"SELECT *, {news} {source} ORDER BY {SORT_ORDERS[order]} LIMIT :limit"
            count = connection.execute(f"SELECT count(*) {source}", values).fetchone()[0]
            return pd.read_sql(query, connection, params=values), count

    def read_candidate(self, candidate_id: str) -> CandidateRecord:
        """Read all but the photometry of the candidate `candidate_id`, or raise `InputError`."""
        with open_transaction(self.path, is_write=False) as connection:
            cursor = connection.execute("SELECT * FROM candidates WHERE id = ?", [candidate_id])
            if (row := cursor.fetchone()) is None:
                raise InputError(f"the team store has no candidate {candidate_id!r}")
            values = {
                column[0]: value for column, value in zip(cursor.description, row, strict=True)
            }
            tables = [
                pd.read_sql(
                    f"{EXPORTED_QUERIES[name]} WHERE id = ? ORDER BY {name}.rowid DESC",
                    connection,
                    params=[candidate_id],
                )
                for name in ["notes", "results", "edits"]
            ]
        return CandidateRecord(values, *tables)

    def read_tables(self) -> dict[str, pd.DataFrame]:
        """Read the whole store at one moment, as plain tables by name."""
        with open_transaction(self.path, is_write=False) as connection:
            return {
                name: pd.read_sql(query, connection) for name, query in EXPORTED_QUERIES.items()
            }

    def _mark_updated(self, connection: sqlite3.Connection, candidate_id: str) -> None:
        statement = "UPDATE candidates SET updated_at = ? WHERE id = ?"
        if not connection.execute(statement, [format_time(), candidate_id]).rowcount:
            raise InputError(f"the team store has no candidate {candidate_id!r}")


def _check_changes(changes: Mapping[str, Any]) -> None:
    """Raise `InputError` unless `changes` are valid for `TeamStore.edit_candidate`."""
    if unknown := changes.keys() - set(EDITABLE_FIELDS):
        raise InputError(
            f"changes may have only {', '.join(EDITABLE_FIELDS)}, got {min(unknown)!r}"
        )
    if changes.get("status", STATUSES[0]) not in STATUSES:
        raise InputError(f"status must be one of {', '.join(STATUSES)}, got {changes['status']!r}")
    if len(changes.get("spectroscopic_type", "")) > MAX_TYPE_LENGTH:
        raise InputError(f"spectroscopic_type must have at most {MAX_TYPE_LENGTH} characters")
    for name, minimum in [("z", 1e-6), ("zerr", 0)]:
        if changes.get(name) is not None:
            check_range(name, changes[name], minimum, MAX_REDSHIFT)
