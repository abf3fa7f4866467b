"""The layout of the Candidate page."""

from collections.abc import Callable
from functools import partial

import xarray as xr

from snsieve.core.errors import InputError
from snsieve.io.photometry import Photometry
from snsieve.workflows.team import read_candidate_to_save
from snsieve_dashboard.pages.candidate.colours import ColoursView
from snsieve_dashboard.pages.candidate.evidence import EvidenceView, RatioView
from snsieve_dashboard.pages.candidate.forecast import ForecastView
from snsieve_dashboard.pages.candidate.impostor_tests import ImpostorTestsView
from snsieve_dashboard.pages.candidate.light_curve import LightCurveView
from snsieve_dashboard.pages.candidate.marginals import MarginalsView
from snsieve_dashboard.pages.candidate.photometry_controls import PhotometryControls
from snsieve_dashboard.pages.candidate.residuals import ResidualsView
from snsieve_dashboard.pages.candidate.salt_fit import SaltFitView
from snsieve_dashboard.pages.candidate.save_controls import create_save_controls
from snsieve_dashboard.pages.candidate.sensitivity import SensitivityView
from snsieve_dashboard.pages.candidate.spectrum import SpectrumView
from snsieve_dashboard.pages.candidate.state import CandidateState
from snsieve_dashboard.pages.candidate.variability import VariabilityView
from snsieve_dashboard.pages.candidate.verdict import VerdictView
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.widgets.card_view import feature_view
from snsieve_dashboard.widgets.components import Box, create_text
from snsieve_dashboard.widgets.inputs import create_accordion, create_select
from snsieve_dashboard.widgets.layouts import LayoutView, create_column, create_grid
from snsieve_dashboard.widgets.messages import format_error
from snsieve_dashboard.widgets.prior_controls import (
    Sections,
    create_cut_controls,
    create_model_controls,
    create_prior_sections,
    create_redshift_controls,
)
from snsieve_dashboard.widgets.reading_controls import ReadingControls
from snsieve_dashboard.widgets.source_controls import create_paste_controls
from snsieve_dashboard.widgets.team_controls import create_broker_controls, create_save_to_team

VIEW_CLASSES = (
    *(EvidenceView, LightCurveView, RatioView, VariabilityView),
    *(ImpostorTestsView, ResidualsView, SpectrumView),
    *(ColoursView, SensitivityView, ForecastView, SaltFitView, MarginalsView),
)
READING_SECTION_INDEX = 0


class CandidatePage(LayoutView):
    """One object under the session's priors. `views` holds each card by its title."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.state = session, CandidateState(session)
        self.verdict = VerdictView(self.state)
        self.views = {view_class.title: view_class(self.state) for view_class in VIEW_CLASSES}
        self.photometry_controls = PhotometryControls(session)
        self.problem = create_text(variant="error", css_classes=["problem"])
        self._grid = create_grid(*self.views.values())
        self._layout = create_column(self.problem, self.verdict, self._grid, gap=10)
        self.sidebar = self._create_sidebar()

        self.state.status.param.watch(self._show_problem, "error")
        self.state.param.watch(self._show_problem, "result")
        self.state.param.watch(self._arrange_views, "result")
        session.param.watch(self._arrange_views, ["page", "lesson_plot"])
        self._arrangement: object = None
        self._arrange_views()
        self.state.submit_analysis()

    @property
    def result(self) -> xr.Dataset | None:
        """The result that is on the screen, as `classify_candidate` labels it."""
        return self.state.result and self.state.result.analysis.result

    def reset_controls(self) -> None:
        """Restore the model's priors, and the table's redshift and Galactic reddening."""
        self.session.priors.reset_values()
        self.session.photometry.reset_host()

    def _create_sidebar(self) -> Box:
        session = self.session
        table_factories: Sections = {
            "How it was read": lambda: [ReadingControls(session)],
            "Paste": partial(create_paste_controls, session),
            "Look up at a broker": partial(create_broker_controls, session),
        }
        table_sections = create_accordion(table_factories)

        def show_reading_section(*_: object) -> None:
            table_sections.active = [READING_SECTION_INDEX]

        session.editor.param.watch(show_reading_section, "uploaded_label")
        if session.photometry.entry and session.photometry.table is None:
            show_reading_section()
        sections: Sections = {
            **create_prior_sections(session, for_candidate=True),
            "SALT cuts": partial(create_cut_controls, session.fitting),
            "Classifier": lambda: [create_select(session.param.classifier)],
            "Save and share": lambda: [
                *create_save_controls(self.state),
                create_save_to_team(session, "Save to the team", self._select_candidate),
            ],
        }
        return create_column(
            self.photometry_controls,
            create_text("Model and priors", "heading"),
            create_model_controls(session, self.reset_controls),
            create_redshift_controls(session),
            create_accordion(sections),
            table_sections,
        )

    def _select_candidate(self) -> Callable[[], Photometry]:
        photometry = self.session.photometry
        if photometry.candidate is None or photometry.entry is None:
            raise InputError(photometry.problem)
        return partial(read_candidate_to_save, photometry.entry.inputs, photometry.candidate)

    def _show_problem(self, *_: object) -> None:
        error, has_result = format_error(self.state.status.error), self.state.result is not None
        suffix = " The last good result of this object is still shown." if has_result else ""
        self.problem.value = error + suffix if error else ""
        self._grid.visible = has_result or not error

    def _arrange_views(self, *_: object) -> None:
        """Beside the maps stands the light curve, or for a single epoch the spectrum."""
        curve = self.session.photometry.curve
        has_light_curve = bool(curve and len(curve.epochs) > 1)
        arrangement = has_light_curve, self.session.get_featured_view()
        if arrangement == self._arrangement:
            return
        self._arrangement = arrangement
        light_curve, spectrum = self.views[LightCurveView.title], self.views[SpectrumView.title]
        first, second = (light_curve, spectrum) if has_light_curve else (spectrum, light_curve)
        self.views[EvidenceView.title].set_styles({"--order": "-1"})
        first.set_styles({"--order": "-1", "--wide-span": "2", "--narrow-span": "6"})
        second.set_styles({"--order": "1", "--wide-span": "3", "--narrow-span": "3"})
        for view_class in VIEW_CLASSES[VIEW_CLASSES.index(ColoursView) :]:
            self.views[view_class.title].set_styles({"--order": "2"})
        feature_view(self.views.values(), self.session.get_featured_view())
