"""The list of the team's candidates."""

from typing import Any

from snsieve_dashboard.pages.team.state import Snapshot, TeamRun
from snsieve_dashboard.widgets.card_view import CardView
from snsieve_dashboard.widgets.data_table import create_data_table, prepare_rows

COLUMN_TITLES = {
    "id": "Object",
    "news": "News",
    "status": "Status",
    "type": "Type",
    "p_ia": "P(Ia)",
    "z_post": "Redshift",
    "last_mag": "Last mag",
    "phase": "Phase, days",
    "spectroscopic_type": "Spectrum",
    "updated_at": "Updated, UTC",
}
NUMBER_FORMATS = {"p_ia": "0.000", "z_post": "0.000", "last_mag": "0.0", "phase": "0.0"}
EMPTY_MESSAGE = "No candidate is listed. Save some from the Candidate or the Catalogue page."


class CandidatesView(CardView):
    title = "Candidates"
    caption = "Click a row to open it below. News is an addition or a new type, within 24 hours."
    plot_height = "auto"
    redraw_delay_seconds = 0

    def __init__(self, run: TeamRun) -> None:
        super().__init__(run.session.tasks)
        self._team = run.team
        self.table: Any = None
        run.param.watch(lambda _: self.redraw_plot(self._draw_rows, run.snapshot), "snapshot")

    def _draw_rows(self, snapshot: Snapshot) -> None:
        rows = prepare_rows(snapshot.rows, COLUMN_TITLES, NUMBER_FORMATS)
        rows["updated_at"] = rows["updated_at"].map(format_time).astype(object)
        if rows.empty:
            self.show_message(EMPTY_MESSAGE)
            return
        summary = f"Matches: {snapshot.match_count:,}"
        summary += (
            f"; the first {len(rows):,} are listed." if len(rows) < snapshot.match_count else "."
        )
        self.card.param.update(summary=summary, is_stale=False)
        if self.table is None:
            self.slot.content = self.table = create_data_table(
                rows, COLUMN_TITLES, NUMBER_FORMATS, "team"
            )
            self.table.on_click(self._open_row)
        elif not rows.equals(self.table.value):
            self.table.value = rows

    def _open_row(self, event: Any) -> None:
        self._team.candidate_id = self.table.value["id"][event.row]


def format_time(time: str) -> str:
    """Return the store's `time` to the minute, as in "2027-01-31 23:59"."""
    return time[:16].replace("T", " ")
