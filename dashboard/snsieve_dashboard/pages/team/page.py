"""The layout of the Team page."""

from snsieve_dashboard.pages.team.candidates import CandidatesView
from snsieve_dashboard.pages.team.record import RecordView
from snsieve_dashboard.pages.team.state import TeamRun
from snsieve_dashboard.state.session import CATALOGUE_PAGE, Session
from snsieve_dashboard.state.team import NO_STORE_MESSAGE
from snsieve_dashboard.widgets.components import create_text
from snsieve_dashboard.widgets.files import create_error_text
from snsieve_dashboard.widgets.inputs import (
    create_button,
    create_select,
    create_switch,
    create_text_field,
)
from snsieve_dashboard.widgets.layouts import LayoutView, create_column, create_grid, create_row


class TeamPage(LayoutView):
    """The candidates of the server's store."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.run, team = TeamRun(session), session.team
        if team.services.store is None:
            self._layout, self.sidebar = create_text(NO_STORE_MESSAGE, "notice"), create_column()
            return
        self.candidates, self.record = CandidatesView(self.run), RecordView(self.run)
        error = create_error_text(self.run.status)  # a card's own would hide its table
        self._layout = create_column(error, create_grid(self.candidates, self.record))
        self.sidebar = create_column(
            create_text("Filters", "heading"),
            create_text_field(team.param.search),
            create_row(create_select(team.param.status), create_select(team.param.order)),
            create_switch(team.param.is_recent),
            create_button("Rank the listed candidates for tonight", self.open_catalogue),
            create_text(
                f"Your notes and changes are signed {team.author}, and everyone sees them."
            ),
            gap=10,
        )
        self.run.poll_store()

    def open_catalogue(self) -> None:
        """Show the listed candidates on the Catalogue page, which has the follow-up list."""
        if (snapshot := self.run.snapshot) and len(snapshot.rows):
            self.run.open_objects(
                snapshot.rows["id"].tolist(), "Team: the listed candidates", CATALOGUE_PAGE
            )
