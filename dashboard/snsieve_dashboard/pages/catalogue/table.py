"""The table of results."""

from typing import Any

import pandas as pd

from snsieve_dashboard.pages.catalogue.state import CatalogueRun
from snsieve_dashboard.widgets.card_view import CardView
from snsieve_dashboard.widgets.data_table import create_data_table, prepare_rows
from snsieve_dashboard.widgets.messages import replace_option_names

COLUMN_TITLES = {
    "id": "Object",
    "p_ia": "P(Ia)",
    "type": "Type",
    "z_post": "Redshift",
    "chi2": "χ²",
    "fit_probability": "P(fit)",
    "impostor_test": "Test that fired",
    "n_points": "Points",
    "status": "Status",
}
NUMBER_FORMATS = {"p_ia": "0.000", "z_post": "0.000", "chi2": "0.0", "n_points": "0"}
NUMBER_FORMATS |= {"fit_probability": "0.000"}


class TableView(CardView):
    title = "Results"
    caption = "Click a title to sort, or a row to open that object on the Candidate page."
    plot_height = "auto"
    redraw_delay_seconds = 0

    def __init__(self, run: CatalogueRun) -> None:
        super().__init__(run.session.tasks)
        self._run = run
        self.table: Any = None
        run.param.watch(lambda _: self.redraw_plot(self._draw_rows, run.listed_rows), "listed_rows")

    def _draw_rows(self, listed_rows: pd.DataFrame) -> None:
        rows = prepare_rows(listed_rows, COLUMN_TITLES, NUMBER_FORMATS)
        rows["status"] = rows["status"].map(replace_option_names).astype(object)
        self.card.is_stale = False
        if self.table is not None:
            self.table.param.update(value=rows, page=1)
            return
        self.slot.content = self.table = create_data_table(
            rows, COLUMN_TITLES, NUMBER_FORMATS, "catalogue"
        )
        self.table.on_click(lambda event: self._run.open_object(self.table.value["id"][event.row]))
