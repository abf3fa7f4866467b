"""The listed objects, ranked for one night of follow-up."""

from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from snsieve.core.errors import InputError
from snsieve.data.light_curves import LightCurveBatch
from snsieve.io.photometry import Photometry
from snsieve.io.writers import encode_table
from snsieve.workflows.follow_up import (
    NO_FORECASTS_MESSAGE,
    choose_night,
    create_target_list,
    rank_targets,
)
from snsieve_dashboard.pages.catalogue.state import CatalogueRun
from snsieve_dashboard.plots.sparklines import format_sparklines
from snsieve_dashboard.state.catalogue import FOLLOW_UP_KEYS
from snsieve_dashboard.widgets.card_view import CardView
from snsieve_dashboard.widgets.data_table import create_data_table, prepare_rows
from snsieve_dashboard.widgets.files import create_download
from snsieve_dashboard.widgets.inputs import create_select, create_slider, create_text_field
from snsieve_dashboard.widgets.layouts import create_row

MAX_ROWS = 200
COLUMN_TITLES = {
    "rank": "Rank",
    "id": "Object",
    "light_curve": "Light curve",
    "score": "Score",
    "night_mag": "Magnitude",
    "last_band": "Band",
    "night_phase": "Phase, days",
    "observable_hours": "Hours up",
    "z_post": "Redshift",
    "type": "Type",
}
NUMBER_FORMATS = {"rank": "0", "score": "0.00", "z_post": "0.000"}
NUMBER_FORMATS |= dict.fromkeys(["night_mag", "night_phase", "observable_hours"], "0.0")


class FollowUpView(CardView):
    title = "Follow-up"
    caption = "The best of the listed objects, with the magnitude and phase expected that night."
    plot_height = "auto"

    def __init__(self, run: CatalogueRun) -> None:
        settings = run.session.catalogue.param
        super().__init__(run.session.tasks)
        self._run = run
        self.table: Any = None
        self.ranked: pd.DataFrame | None = None
        download = create_download("Target list", "targets.csv", self.export_targets, self.status)
        fields = map(create_text_field, (settings.night, settings.site))
        self._controls = [
            create_row(
                create_select(settings.purpose),
                *fields,
                create_slider(settings.limit_mag),
                download,
            )
        ]
        run.param.watch(self._request_ranking, "listed_rows")
        settings.watch(self._request_ranking, list(FOLLOW_UP_KEYS))

    def export_targets(self) -> bytes:
        """Return every ranked object as CSV."""
        if self.ranked is None:
            raise InputError("no object is ranked")
        return encode_table(create_target_list(self.ranked), ".csv")

    def _request_ranking(self, *_: object) -> None:
        self.ranked = None
        self.tasks.cancel(self.status)
        self.redraw_plot(self._submit_ranking, self._run.listed_rows)

    def _submit_ranking(self, rows: pd.DataFrame) -> None:
        if "phase_mjd" not in rows:
            self.show_message(f"There is no list, as {NO_FORECASTS_MESSAGE}.")
            return
        values = [getattr(self._run.session.catalogue, key) for key in FOLLOW_UP_KEYS]
        compute = partial(_rank_rows, rows, self._run.result.photometry, *values)
        self.tasks.submit(self.status, lambda _: compute(), self._show_ranking, status=self.status)

    def _show_ranking(self, ranking: tuple[date, pd.DataFrame, pd.DataFrame]) -> None:
        night, self.ranked, rows = ranking
        reasons = self.ranked["excluded"].value_counts().drop("", errors="ignore")
        parts = [f"Targets on the night of {night}: {self.ranked['rank'].count():,}"]
        parts += [f"{reason}: {count:,}" for reason, count in reasons.items()]
        self.card.param.update(summary=f"{'; '.join(parts)}.", is_stale=False)
        if self.table is not None:
            self.table.param.update(value=rows, page=1)
            return
        self.slot.content = self.table = create_data_table(
            rows, COLUMN_TITLES, NUMBER_FORMATS, "targets", "light_curve"
        )
        self.table.on_click(lambda event: self._run.open_object(self.table.value["id"][event.row]))


def _rank_rows(
    rows: pd.DataFrame,
    photometry: Photometry,
    purpose: str,
    night_text: str,
    site: str,
    limit_mag: float,
) -> tuple[date, pd.DataFrame, pd.DataFrame]:
    """Return the night, `rank_targets` of `rows`, and its first rows as the table shows them."""
    night = choose_night(night_text, rows)
    ranked = rank_targets(rows, purpose, night, limit_mag=limit_mag, site=site.strip() or None)
    shown = ranked[ranked["rank"].notna()].head(MAX_ROWS)
    curves = LightCurveBatch.from_photometry(photometry.only(shown["id"].tolist()))
    return (
        night,
        ranked,
        prepare_rows(
            shown.assign(light_curve=format_sparklines(curves)), COLUMN_TITLES, NUMBER_FORMATS
        ),
    )
