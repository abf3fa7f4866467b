"""The Team page's view of the store, which follows other people's changes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
import param

from snsieve.core.errors import InputError
from snsieve.io.inputs import Inputs
from snsieve.storage.team.store import CandidateRecord, TeamStore
from snsieve.workflows.team import reclassify_candidates
from snsieve_dashboard.runtime.tasks import Priority, TaskStatus
from snsieve_dashboard.state.session import CANDIDATE_PAGE, CATALOGUE_PAGE, TEAM_PAGE, Session
from snsieve_dashboard.state.tables import TableEntry

POLL_SECONDS = 0.6
MAX_ROWS = 500


class Snapshot(NamedTuple):
    """The store as one `query` found it at one `revision`. `record` is the open candidate's."""

    query: tuple[Any, ...]
    revision: int
    rows: pd.DataFrame
    match_count: int
    record: CandidateRecord | None


class TeamRun(param.Parameterized):
    snapshot = param.ClassSelector(class_=Snapshot)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.team, self._tasks = session, session.team, session.tasks
        self.status, self.action_status = TaskStatus(), TaskStatus()
        self.team.param.watch(
            self.poll_store, ["candidate_id", "search", "status", "order", "is_recent"]
        )
        session.param.watch(self.poll_store, "page")

    def poll_store(self, *_: object) -> None:
        """Read the store again if it or the query has changed, for as long as the page is shown."""
        team = self.team
        if self.session.page != TEAM_PAGE or (store := team.services.store) is None:
            return
        query, old = (
            (team.candidate_id, team.status, team.search.strip(), team.is_recent, team.order),
            self.snapshot,
        )
        self._tasks.submit(
            self,
            lambda _: _read_snapshot(store, query, old),
            self._set_snapshot,
            status=TaskStatus(),
            priority=Priority.UPLOAD,
        )

    def submit_write(
        self, write: Callable[[TeamStore], object], on_written: Callable[[], object] = lambda: None
    ) -> None:
        """Call `write` with the store, in a task that nothing supersedes; then `on_written`."""
        store = self.team.get_store()

        def finish_write(_: object) -> None:
            on_written()
            self.poll_store()

        self._tasks.submit(write, lambda _: write(store), finish_write, status=self.action_status)

    def edit_candidate(self, changes: dict[str, Any], seen: dict[str, Any]) -> None:
        """Apply `changes` to the candidate that had the values `seen`, and update its result."""
        candidate_id, author = seen["id"], self.team.author

        def write_changes(store: TeamStore) -> None:
            store.edit_candidate(candidate_id, changes, author, seen)
            reclassify_candidates(store, author, ids=[candidate_id])

        self.submit_write(write_changes)

    def open_objects(self, ids: list[str], label: str, page: str) -> None:
        """Copy the candidates `ids` to a table called `label`, and show it on `page`."""
        session, store = self.session, self.team.get_store()

        def show_table(inputs: Inputs) -> None:
            unique_label = session.tables.add_entry(label, TableEntry(inputs))
            if page == CANDIDATE_PAGE:
                session.photometry.open_table(unique_label)
            elif page == CATALOGUE_PAGE:
                session.catalogue.select_table(unique_label)
            session.page = page

        self._tasks.submit(
            (self, "open"),
            lambda _: store.read_inputs(ids),
            show_table,
            status=self.action_status,
            priority=Priority.UPLOAD,
        )

    def _set_snapshot(self, outcome: tuple[Snapshot | None, str]) -> None:
        snapshot, self.status.error = outcome
        if snapshot is not self.snapshot:
            self.snapshot = snapshot
        if self._tasks.is_served:
            self._tasks.schedule((self, "poll"), self.poll_store, POLL_SECONDS)


def _read_snapshot(
    store: TeamStore, query: tuple[Any, ...], old: Snapshot | None
) -> tuple[Snapshot | None, str]:
    """Return the snapshot of `store` for `query`, or `old` if that is current, and any error."""
    candidate_id, status, search, is_recent, order = query
    snapshot = old
    try:
        revision = store.get_revision()
        if (
            old
            and (old.query, old.revision) == (query, revision)
            and (old.record or not candidate_id)
        ):
            return old, ""
        listing = store.list_candidates(status, search, is_recent, order, MAX_ROWS)
        snapshot = Snapshot(query, revision, *listing, None)
        return snapshot._replace(
            record=store.read_candidate(candidate_id) if candidate_id else None
        ), ""
    except InputError as error:
        is_same = old and snapshot and old[:2] == snapshot[:2] and not old.record
        return old if is_same else snapshot, str(error)
