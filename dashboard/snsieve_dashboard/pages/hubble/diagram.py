"""The Hubble diagram and its residuals."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from bokeh.models import CustomJSHover, HoverTool, LinearColorMapper, PrintfTickFormatter, TapTool
from bokeh.transform import transform

from snsieve.cosmology.bbc import EVENT_STATUS_TEXTS, EventStatus
from snsieve.fit.truth import find_true_ia
from snsieve.models.cosmology import Cosmology
from snsieve_dashboard.pages.hubble.base_view import HubbleCardView, get_true_types
from snsieve_dashboard.plots.bokeh_style import add_colour_bar, arrange_figures, create_figure
from snsieve_dashboard.plots.legend import AREA, POINT, LegendItem
from snsieve_dashboard.plots.sources import create_source, set_data
from snsieve_dashboard.state.hubble import HubbleResult
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.theme import (
    CANDIDATE_COLOUR,
    NEUTRAL_COLOUR,
    NON_IA_COLOUR,
    OUTLINE_COLOUR,
    P_IA_PALETTE,
    get_type_colour,
)
from snsieve_dashboard.widgets.inputs import create_button_group

MAX_POINTS = 5000  # more only hide each other, and slow the page
# By the reason for which an event is not fitted, its marker and the legend's symbol.
MARKER_NAMES = ["y", "cross", "x", "square", "triangle", "diamond"]
MARKERS = dict(zip(EVENT_STATUS_TEXTS, MARKER_NAMES, strict=True))
SYMBOLS = dict(zip(EVENT_STATUS_TEXTS, "Y+×□△◇", strict=True))
REDSHIFT_TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2]
RESIDUAL_RANGE_MAG = (-1.2, 2.2)
MAX_DRAWN_BIN_ERROR_MAG = 3
MAX_BAND_VERTICES = 200
BORDERS_PIXELS = {"min_border_left": 46, "min_border_right": 62}  # so that the two frames align
EVENT_COLUMNS = ["z", "mu", "residual", "value", "event"]
TOOLTIPS = [("z", "@z{0.000}"), ("Residual", "@residual{0.00}"), ("Colour", "@value{custom}")]
TYPE_LABEL = "True type"
HEIGHT = "clamp(280px, 39vh, 560px)"


class EventColours(NamedTuple):
    """`values`, shape (n_events,), are indices into any `type_names`, or else probabilities."""

    label: str
    values: np.ndarray
    type_names: Sequence[str] = ()


class DiagramPlot:
    """The distances and the residuals, on one redshift axis."""

    def __init__(self, on_click: Callable[[int], None]) -> None:
        """`on_click` receives the index of an event in the result."""
        self._fitted = create_source(*EVENT_COLUMNS)
        self._excluded = create_source(*EVENT_COLUMNS, "marker")
        self._contaminant_band = create_source("z", "low", "high")
        self._bins = create_source("z", "offset", "low", "high")
        self._model = create_source("z", "mu")
        self._type_names: Sequence[str] = ()
        self._mapper = LinearColorMapper(P_IA_PALETTE, low=0, high=1, nan_color=NEUTRAL_COLOUR)
        distances = create_figure("distances", "", "μ, mag", x_axis_type="log")
        residuals = create_figure(
            "residuals",
            "Redshift",
            "Residual, mag (up is fainter)",
            x_axis_type="log",
            x_range=distances.x_range,
            y_range=RESIDUAL_RANGE_MAG,
        )
        distances.x_range.range_padding, distances.yaxis.ticker.desired_num_ticks = 0.03, 4
        distances.line("z", "mu", source=self._model, color=NEUTRAL_COLOUR)
        band_style = {"color": NON_IA_COLOUR, "alpha": 0.13}
        residuals.varea("z", "low", "high", source=self._contaminant_band, **band_style)
        residuals.hspan(y=[0], color=NEUTRAL_COLOUR)
        self._add_events(distances, "mu")
        self._formatter = CustomJSHover(
            args={"types": []}, code="return types[value] ?? value.toFixed(3)"
        )
        renderers = self._add_events(residuals, "residual")
        hover = HoverTool(renderers=renderers, tooltips=TOOLTIPS, limit=1, visible=False)
        hover.formatters = {"@value": self._formatter}
        residuals.add_tools(hover)
        bin_style = {"source": self._bins, "color": CANDIDATE_COLOUR}
        residuals.segment("z", "low", "z", "high", line_width=2, **bin_style)
        residuals.scatter("z", "offset", size=7, line_color=OUTLINE_COLOUR, **bin_style)
        self._colour_bar = add_colour_bar(residuals, self._mapper, "P(Ia)")
        for source in (self._fitted, self._excluded):
            source.selected.on_change("indices", partial(_report_click, source, on_click))
        self.figure = arrange_figures({distances: 1, residuals: 2.6}, is_vertical=True)

    def set_events(self, fit: xr.Dataset, colours: EventColours) -> list[LegendItem]:
        """Draw the events of `fit` in their `colours`, and return the legend."""
        values = colours.values
        columns = {name: fit.variables[name].values for name in ["z", "mu", "residual"]}
        columns |= {"value": values, "event": np.arange(values.size)}
        statuses, is_drawn = fit.variables["fate"].values, columns["event"] % get_stride(fit) == 0
        fitted = np.flatnonzero(is_drawn & (statuses == EventStatus.FITTED))
        # The rare contaminants are drawn last, and so on top.
        draw_order = values[fitted] if colours.type_names else -values[fitted]
        fitted = fitted[np.argsort(draw_order, kind="stable")]
        set_data(self._fitted, **{name: column[fitted] for name, column in columns.items()})
        excluded = np.flatnonzero(is_drawn & (statuses != EventStatus.FITTED))
        excluded_columns = {name: column[excluded] for name, column in columns.items()}
        markers = [MARKERS[status] for status in statuses[excluded]]
        set_data(self._excluded, **excluded_columns, marker=markers)
        redshifts = np.geomspace(columns["z"].min(), columns["z"].max(), 40)
        set_data(self._model, z=redshifts, mu=Cosmology().compute_distance_modulus(redshifts))
        legend = self._set_colours(colours) + self._set_fit(fit)
        return legend + [
            LegendItem(f"Left out: {EVENT_STATUS_TEXTS[status]}", NEUTRAL_COLOUR, SYMBOLS[status])
            for status in np.unique(statuses[excluded])
        ]

    def _add_events(self, plot: Any, y_column: str) -> list[Any]:
        colour = transform("value", self._mapper)
        alpha = {"alpha": 0.75, "nonselection_alpha": 0.75}
        fitted_style = {"size": 4, "fill_color": colour, "line_color": None}
        excluded_style = {"size": 6, "marker": "marker", "line_color": colour, "fill_color": None}
        renderers = [
            plot.scatter("z", y_column, source=self._fitted, **fitted_style, **alpha),
            plot.scatter("z", y_column, source=self._excluded, **excluded_style, **alpha),
        ]
        plot.add_tools(TapTool(renderers=renderers, visible=False))
        plot.update(**BORDERS_PIXELS)
        plot.below[0].update(ticker=REDSHIFT_TICKS, formatter=PrintfTickFormatter(format="%g"))
        return renderers

    def _set_colours(self, colours: EventColours) -> list[LegendItem]:
        """Types have a legend, and probabilities the colour bar."""
        label, values, types = colours
        palette = [get_type_colour(name) for name in types] or P_IA_PALETTE
        low, high = (-0.5, len(types) - 0.5) if types else (0, 1)
        if (label, types) != (self._colour_bar.title, self._type_names):
            self._mapper.update(palette=palette, low=low, high=high)
            self._colour_bar.update(title=label, visible=not types)
            self._formatter.args, self._type_names = {"types": list(types)}, types
        names = [types[index] for index in np.unique(values)] if types else []
        return [LegendItem(name, get_type_colour(name), POINT) for name in names]

    def _set_fit(self, fit: xr.Dataset) -> list[LegendItem]:
        bin_z, offset, error = _get_finite_columns(fit, "bin_z", "bin_offset", "bin_err")
        error = error.clip(max=MAX_DRAWN_BIN_ERROR_MAG)
        set_data(self._bins, z=bin_z, offset=offset, low=offset - error, high=offset + error)
        z, mean, width = _get_finite_columns(fit, "z", "contaminant_mean", "contaminant_width")
        order = z.argsort()[np.linspace(0, z.size - 1, min(z.size, MAX_BAND_VERTICES)).astype(int)]
        low, high = (mean - width)[order], (mean + width)[order]
        set_data(self._contaminant_band, z=z[order], low=low, high=high)
        legend = [LegendItem("Binned offsets", CANDIDATE_COLOUR, POINT)] if bin_z.size else []
        return legend + (
            [LegendItem("Contaminant model, ±1σ", "#D55E0055", AREA)] if z.size else []
        )


def get_stride(fit: xr.Dataset) -> int:
    """Return n, where one event in n of `fit` is drawn."""
    return math.ceil(fit.variables["z"].size / MAX_POINTS)


def _get_finite_columns(fit: xr.Dataset, *names: str) -> list[np.ndarray]:
    if names[-1] not in fit:
        return [np.empty(0) for _ in names]
    columns = np.array([fit.variables[name].values for name in names])
    return list(columns[:, np.isfinite(columns).all(axis=0)])


def _report_click(
    source: Any, on_click: Callable[[int], None], attr: str, old: Any, new: Any
) -> None:
    if new:
        event_index, source.selected.indices = int(source.data["event"][new[0]]), []
        on_click(event_index)


class DiagramView(HubbleCardView):
    title = "Hubble diagram"
    caption = "Residuals are from Ωm = 0.3, w = −1. Click a point to open its light curve."
    wide_span, narrow_span = 4, 6
    plot_height = HEIGHT
    redraw_delay_seconds = 0
    is_drawn_at_load = True

    def __init__(self, session: Session, on_click: Callable[[HubbleResult, int], None]) -> None:
        super().__init__(session, create_button_group(session.hubble.choices.param.colour))
        self._drawn_result: HubbleResult
        self.plot = DiagramPlot(lambda event_index: on_click(self._drawn_result, event_index))

    def draw_result(self, result: HubbleResult) -> None:
        self._drawn_result, outcome = result, result.outcome
        colours = self._select_colours(result)
        self.show_legend(self.plot.set_events(outcome.result, colours))
        counts = [f"{int(outcome.result['n_fitted']):,} of {colours.values.size:,} events fitted"]
        counts += [f"{n:,} lost to {reason}" for reason, n in outcome.excluded_counts.items() if n]
        if (stride := get_stride(outcome.result)) > 1:
            counts.append(f"one in {stride} is drawn")
        is_fallback = colours.label == "BEAMS" and self.state.choices.colour == TYPE_LABEL
        note = " The true types are unknown." if is_fallback else ""
        self.card.summary = f"{', '.join(counts)}.{note}"
        self.show_figure(self.plot.figure)

    def _select_colours(self, result: HubbleResult) -> EventColours:
        """Return the selected colours, or the nearest that `result` has."""
        choice, variables = self.state.choices.colour, result.outcome.result.variables
        if choice == "P(Ia)":
            return EventColours(choice, variables["p_ia"].values)
        if choice == TYPE_LABEL:
            if (types := get_true_types(result)) is not None:
                return EventColours(choice, types.codes.astype(int), list(types.categories))
            if (is_ia := find_true_ia(result.outcome.table)) is not None:
                return EventColours("True Ia", is_ia.astype(float))
        return EventColours("BEAMS", variables["p_beams"].values)
