"""The number of each type in bins of redshift, and the volumetric rates."""

from functools import partial

import holoviews as hv
import numpy as np
import pandas as pd

from snsieve.classify.registry import COMBINED, TEMPLATES
from snsieve.core.errors import InputError
from snsieve.io.writers import encode_table
from snsieve.populations.registry import IA
from snsieve.workflows import rates
from snsieve_dashboard.pages.catalogue.state import CatalogueResult, CatalogueRun
from snsieve_dashboard.plots.holoviews_style import create_curve, create_overlay
from snsieve_dashboard.plots.legend import DASHES, POINT, LegendItem
from snsieve_dashboard.runtime.tasks import Priority, Task
from snsieve_dashboard.theme import NEUTRAL_COLOUR, get_type_colour
from snsieve_dashboard.widgets.card_view import CardView
from snsieve_dashboard.widgets.files import create_download
from snsieve_dashboard.widgets.inputs import create_button, create_select, create_text_field
from snsieve_dashboard.widgets.layouts import create_row

PLOTTED_TYPES = {IA: "Ia", rates.CORE_COLLAPSE_LABEL: "Core collapse"}
RATE_UNIT = 1e-4  # per Mpc³ per year
PROMPT = "Count fits the types' fractions in each bin, with every object of the table."


class RatesView(CardView):
    title = "Rates"
    caption = "The counts do not depend on the assumed shares of the types. Bars are 68% intervals."

    def __init__(self, run: CatalogueRun) -> None:
        settings = run.session.catalogue.param
        super().__init__(run.session.tasks)
        self._run = run
        self.counts: pd.DataFrame | None = None
        button = create_button(
            "Count", self.submit_counts, variant="contained", disabled=self.status.param.is_running
        )
        download = create_download("Table", "rates.csv", self.export_counts, self.status)
        self._controls = [
            create_row(
                create_text_field(settings.bins), create_select(settings.control), button, download
            )
        ]
        run.param.watch(self._clear_counts, "result")
        self._clear_counts()

    def submit_counts(self) -> None:
        """Count the objects of the classified table."""
        settings = self._run.session.catalogue
        classifier = COMBINED if self._run.session.classifier == COMBINED else TEMPLATES
        compute = partial(
            _count_objects, self._run.result, settings.bins, settings.control, classifier
        )
        self.tasks.submit(
            self.status, compute, self._set_counts, status=self.status, priority=Priority.BATCH
        )

    def export_counts(self) -> bytes:
        """Return the counts and rates as CSV."""
        if self.counts is None:
            raise InputError("nothing has been counted yet")
        return encode_table(self.counts, ".csv")

    def _clear_counts(self, *_: object) -> None:
        self.tasks.cancel(self.status)
        self.counts = None
        self.hide_plot()
        self.show_message(PROMPT)

    def _set_counts(self, counts: pd.DataFrame) -> None:
        self.counts = counts
        self.defer(partial(self._draw_counts, counts))

    def _draw_counts(self, counts: pd.DataFrame) -> None:
        totals = counts.groupby("type")["count"].sum()
        self.card.summary = ", ".join(
            f"{label}: {totals[name]:,.0f}" for name, label in PLOTTED_TYPES.items()
        )
        legend = [
            LegendItem(label, get_type_colour(name), POINT) for name, label in PLOTTED_TYPES.items()
        ]
        plots = [
            create_overlay(
                "counts", _create_points(counts, "count", 1), "Redshift", "Objects in the bin"
            )
        ]
        if "rate" in counts:
            z = np.linspace(counts["z_low"].min(), counts["z_high"].max())
            layers = [
                create_curve(
                    z,
                    rates.compute_published_rate(name, z) / RATE_UNIT,
                    get_type_colour(name),
                    "dashed",
                )
                for name in PLOTTED_TYPES
            ]
            layers += _create_points(counts, "rate", RATE_UNIT)
            plots.append(create_overlay("rates", layers, "Redshift", "Rate, 10⁻⁴ Mpc⁻³ yr⁻¹"))
            legend.append(LegendItem("As the DES simulations adopt them", NEUTRAL_COLOUR, DASHES))
        self.show_legend(legend)
        self.show_holoviews(*plots)


def _create_points(counts: pd.DataFrame, column: str, unit: float) -> list[hv.Element]:
    """Return the points and error bars of `column` of `counts`, divided by `unit`."""
    layers = []
    for name in PLOTTED_TYPES:
        rows, colour = counts[counts["type"] == name], get_type_colour(name)
        z = rows["z_mean"] if column == "rate" else (rows["z_low"] + rows["z_high"]) / 2
        value, low, high = (rows[column + suffix] / unit for suffix in ("", "_low", "_high"))
        layers.append(hv.Segments((z, low, z, high)).opts(color=colour, line_width=2))
        layers.append(hv.Scatter((z, value)).opts(color=colour, size=8))
    return layers


def _count_objects(
    result: CatalogueResult, bins: str, survey: str, classifier: str, task: Task
) -> pd.DataFrame:
    counts = rates.count_types(
        result.photometry,
        rates.parse_bins(bins),
        result.priors,
        classifier=classifier,
        progress=task.report_progress,
    )
    return rates.compute_volumetric_rates(counts, survey) if survey else counts
