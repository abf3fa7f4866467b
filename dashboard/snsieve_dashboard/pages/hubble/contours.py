"""Credible contours of Ωm and w, or of w0 and wa."""

from functools import cached_property

from snsieve_dashboard.pages.hubble.base_view import HubbleCardView
from snsieve_dashboard.pages.hubble.diagram import HEIGHT
from snsieve_dashboard.pages.hubble.summary import list_contours
from snsieve_dashboard.plots.lines import Line, LinePlot
from snsieve_dashboard.state.hubble import HubbleResult
from snsieve_dashboard.theme import NEUTRAL_COLOUR, PINNED_COLOUR, RESULT_COLOUR

AXIS_LABELS = {"wcdm": ("Ωm", "w"), "w0wa": ("w0", "wa")}
LAMBDA_CROSS = Line([-1.02, -0.98, -1, -1, -1], [0, 0, 0, -0.1, 0.1], "#d55e00", "ΛCDM")


class ContoursView(HubbleCardView):
    title = "Ωm and w"
    caption = "Lines enclose 68% and 95%. Contamination shifts them from the perfect sample's."
    plot_height = HEIGHT

    @cached_property
    def plot(self) -> LinePlot:
        plot = LinePlot("contours", "Ωm", "w")
        plot.figure.xaxis.ticker.desired_num_ticks = 4
        return plot

    def draw_result(self, result: HubbleResult) -> None:
        perfect, pinned = result.outcome.perfect, self.state.pinned
        model = result.outcome.result.attrs["model"]
        self.card.title = " and ".join(labels := AXIS_LABELS[model])
        self.plot.figure.xaxis.axis_label, self.plot.figure.yaxis.axis_label = labels
        is_comparable = pinned and pinned.get("model", "wcdm") == model
        groups = [
            ([] if perfect is None else list_contours(perfect), NEUTRAL_COLOUR, "True Ia alone"),
            (pinned["contours"] if is_comparable else [], PINNED_COLOUR, "Pinned"),
            (list_contours(result.outcome.result), RESULT_COLOUR, "This sample"),
        ]
        lines = [Line(x, y, colour, label) for group, colour, label in groups for x, y in group]
        lines += [LAMBDA_CROSS] if model == "w0wa" else []
        self.show_legend(self.plot.set_lines(lines))
        self.show_figure(self.plot.figure)
