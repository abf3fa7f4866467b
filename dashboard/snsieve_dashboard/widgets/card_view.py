"""The base class of every view: a card whose plot is drawn only while it is on the screen."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

import panel as pn

from snsieve_dashboard.plots.bokeh_style import isolate_layout
from snsieve_dashboard.plots.legend import LegendItem, format_legend
from snsieve_dashboard.runtime.tasks import TaskRunner, TaskStatus
from snsieve_dashboard.widgets.components import FULL_WIDTH, Card, Slot
from snsieve_dashboard.widgets.layouts import GRID_COLUMN_COUNT, create_plot_row
from snsieve_dashboard.widgets.messages import format_error

# A page's main plot is sent first. Its other plots follow after this delay.
SECONDARY_DELAY_SECONDS = 0.07


class CardView(pn.viewable.Viewer):
    """A subclass changes its plot only in callbacks that it passes to `defer`.

    Those run with the document locked, and never between sending a Bokeh figure and the browser's
    acknowledgement of it. A change to a model that the browser lacks would break the tab.
    """

    title: ClassVar[str] = ""
    caption: ClassVar[str] = ""
    wide_span: ClassVar[int] = GRID_COLUMN_COUNT
    narrow_span: ClassVar[int] = GRID_COLUMN_COUNT
    plot_height: ClassVar[str] = "260px"
    phone_row_count: ClassVar[int] = 1
    redraw_delay_seconds: ClassVar[float] = SECONDARY_DELAY_SECONDS
    is_drawn_at_load: ClassVar[bool] = False

    def __init__(self, tasks: TaskRunner, *controls: Any) -> None:
        super().__init__()
        self.tasks, self.status = tasks, TaskStatus()
        self._deferred: dict[str, Callable[[], object]] = {}
        self._needs_acknowledgement = False
        has_fixed_height = self.plot_height != "auto"
        self.slot = Slot(margin=0, sizing_mode=f"stretch_{'both' if has_fixed_height else 'width'}")
        self.card = Card(
            title=self.title,
            caption=self.caption,
            is_in_view=self.is_drawn_at_load,
            styles={
                "--wide-span": str(self.wide_span),
                "--narrow-span": str(self.narrow_span),
                "--plot-height": self.plot_height,
                "--phone-row-count": str(self.phone_row_count),
                "--slot-position": "absolute" if has_fixed_height else "static",
            },
            **FULL_WIDTH,
        )
        self._controls = list(controls)
        self.card.param.watch(self._schedule_deferred, "is_in_view")
        self.card.param.watch(self._schedule_children, "is_in_view")
        self.slot.param.watch(self._schedule_deferred, "has_content")
        self.follow_status(self.status)
        self._add_children()

    def __panel__(self) -> Card:
        return self.card

    def defer(self, callback: Callable[[], object], key: str = "draw") -> None:
        """Run the latest `callback` of each `key` as soon as the card is on the screen."""
        self._deferred[key] = callback
        self._schedule_deferred()

    def redraw_plot[Value](self, draw: Callable[[Value], object], value: Value | None) -> None:
        """Defer a call of `draw` with `value`, or hide the plot if `value` is None."""
        if value is None:
            self.hide_plot()
        else:
            self.defer(partial(draw, value))

    def follow_status(self, status: TaskStatus) -> None:
        """Show on the card whether the task of `status` is running, and its error."""

        def show_status(*_: object) -> None:
            self.card.param.update(is_busy=status.is_overdue, error=format_error(status.error))

        status.param.watch(show_status, ["is_overdue", "error"])

    def hide_plot(self) -> None:
        """Hide the plot, which is out of date, and drop the callbacks that would draw it."""
        self._deferred.clear()
        self.show_message("")

    def show_message(self, message: str) -> None:
        """Show `message` in place of the plot."""
        self.card.param.update(is_stale=True, summary=message)

    def show_figure(self, figure: Any) -> None:
        """Show a Bokeh `figure`, which is then updated in place."""
        self.card.is_stale = False
        if self.slot.content is None:
            self._needs_acknowledgement = self.tasks.is_served
            self.slot.content = pn.pane.Bokeh(isolate_layout(figure), margin=0)

    def show_holoviews(self, *plots: Any) -> None:
        """Show the HoloViews `plots` side by side, in place of the previous ones."""
        self.card.is_stale = False
        panes = self.slot.content.objects if self.slot.content else []
        if len(panes) != len(plots):
            self.slot.content = create_plot_row([_create_holoviews_pane(plot) for plot in plots])
            return
        for pane, plot in zip(panes, plots, strict=True):
            pane.object = plot

    def show_legend(self, items: Iterable[LegendItem]) -> None:
        """Show `items` above the plot, where they cover no data."""
        self.card.legend = format_legend(items)

    def set_styles(self, styles: dict[str, str]) -> None:
        """Change CSS properties of the card, such as its `order` in the grid."""
        self.card.styles = self.card.styles | styles

    def _schedule_children(self, *_: object) -> None:
        """Add the children after a pending first draw, so that the slot is sent with its plot.

        A plot that is sent separately can arrive while the browser is still creating the slot.
        """
        self.tasks.schedule((self, "children"), self._add_children)

    def _add_children(self) -> None:
        """Every component in a new document adds to its load time, so these wait to be seen."""
        if self.card.is_in_view and not self.card.parts:
            self.card.parts = [self.slot, *self._controls]

    def _can_draw(self) -> bool:
        return self.card.is_in_view and (self.slot.has_content or not self._needs_acknowledgement)

    def _schedule_deferred(self, *_: object) -> None:
        if self._deferred and self._can_draw():
            delay_seconds = 0 if self.slot.content is None else self.redraw_delay_seconds
            self.tasks.schedule((self, "deferred"), self._run_deferred, delay_seconds)

    def _run_deferred(self) -> None:
        while self._deferred and self._can_draw():
            self._deferred.pop(next(iter(self._deferred)))()
        if not self.tasks.is_served:
            pn.io.push_notebook(self.card)


def _create_holoviews_pane(plot: Any) -> pn.pane.HoloViews:
    return pn.pane.HoloViews(
        plot, backend="bokeh", linked_axes=False, sizing_mode="stretch_both", margin=0
    )


def feature_view(views: Iterable[CardView], title: str) -> None:
    """Move the view called `title` to the first row of its grid, and any other back."""
    for view in views:
        is_featured = view.title == title
        order = "-2" if is_featured else "var(--order, 0)"
        span = str(GRID_COLUMN_COUNT) if is_featured else "initial"
        view.set_styles({"order": order, "--featured-span": span})
