"""The state that the pages of one tab share."""

from collections.abc import Sequence

import param

from snsieve.classify.bayesian.impostors import get_default_confidence
from snsieve.classify.registry import CLASSIFIERS, TEMPLATES, list_catalogue_classifiers
from snsieve.io.inputs import Inputs
from snsieve.models.template_library import Library
from snsieve.populations.priors import MODELS
from snsieve.populations.registry import IA
from snsieve_dashboard.runtime.tasks import TaskRunner
from snsieve_dashboard.state.catalogue import CatalogueState
from snsieve_dashboard.state.fitting import FitState
from snsieve_dashboard.state.host import HostState
from snsieve_dashboard.state.hubble import HubbleState
from snsieve_dashboard.state.lesson import LessonState
from snsieve_dashboard.state.photometry import PhotometryState
from snsieve_dashboard.state.priors import PriorState
from snsieve_dashboard.state.saved_state import SavedState, set_options
from snsieve_dashboard.state.survey import SurveyState
from snsieve_dashboard.state.table_editor import TableEditor
from snsieve_dashboard.state.tables import TableList
from snsieve_dashboard.state.team import Services, TeamState

CANDIDATE_PAGE = "Candidate"
CATALOGUE_PAGE = "Catalogue"
HUBBLE_PAGE = "Hubble diagram"
SURVEY_LAB_PAGE = "Survey lab"
LESSONS_PAGE = "Lessons"
TEAM_PAGE = "Team"
ANY_OTHER_TYPE = "All others"


class Session(SavedState):
    saved_keys = (
        *("page", "classifier", "ratio", "full_range", "other_type"),
        *("threshold", "confidence", "population"),
    )

    page = param.Selector(
        objects=[
            CANDIDATE_PAGE,
            CATALOGUE_PAGE,
            TEAM_PAGE,
            HUBBLE_PAGE,
            SURVEY_LAB_PAGE,
            LESSONS_PAGE,
        ]
    )
    classifier = param.Selector(
        default=TEMPLATES,
        objects=[TEMPLATES],
        doc="Neural takes any bands. Each “Network” needs DES griz and an exact redshift.",
    )
    ratio = param.Boolean(label="Ratio", doc="Add a map of which side explains each cell better.")
    full_range = param.Boolean(
        label="Full range", doc="Show all that the priors allow, and not only the posterior."
    )
    other_type = param.Selector(
        default=ANY_OTHER_TYPE,
        objects=[ANY_OTHER_TYPE],
        check_on_set=False,
        label="Compare with",
        doc="The type whose map, light curve and spectrum stand beside those of a Ia.",
    )
    confidence = param.Selector(
        default=get_default_confidence(MODELS["population"]),
        objects={"95%": 95, "99%": 99},
        doc="The share of supernovae that pass the χ² cut.",
    )
    threshold = param.Number(
        0.5,
        bounds=(0, 0.99),
        step=0.01,
        label="Select P(Ia) >",
        doc="The figures count the objects above this.",
    )
    population = param.Selector(
        objects={"Survey": "survey", "Uniform": "uniform"},
        doc="As a survey of the candidate's depth finds them, or uniform in redshift, age and "
        "dust as in the 2007 paper.",
    )

    lesson_page = param.String(CANDIDATE_PAGE, doc="The page below the lesson; empty for none.")
    lesson_plot = param.String(doc="The title of the view that the lesson's step is about.")
    numbers = param.Dict({}, doc="The figures on the pages, by name, which lessons quote.")
    notice = param.String(doc="What a link, a workspace or a reload could not restore.")

    def __init__(
        self,
        served_files: Sequence[Inputs] = (),
        library: Library | None = None,
        team: TeamState | None = None,
    ) -> None:
        super().__init__()
        options = {CLASSIFIERS[name].label: name for name in list_catalogue_classifiers()}
        self.param.classifier.objects = options
        self.tasks = TaskRunner()
        self.tables = TableList(served_files)
        self.host = HostState()
        self.priors = PriorState(library)
        self.fitting = FitState()
        self.photometry = PhotometryState(self.tables, self.host)
        self.editor = TableEditor(self.photometry, self.tasks)
        self.catalogue = CatalogueState(self.tables)
        self.hubble = HubbleState(self.fitting)
        self.survey = SurveyState()
        self.lesson = LessonState()
        self.team = team or TeamState(Services(), "")
        self.priors.param.watch(self._reset_confidence, "model")
        self.priors.param.watch(self._list_other_types, "edited_type", what="objects")
        self._list_other_types()
        self.editor.param.watch(
            lambda event: self.catalogue.offer_table(event.new), "uploaded_label", onlychanged=False
        )

    def is_page_shown(self, page: str) -> bool:
        """Return whether `page` is selected, or stands below a lesson."""
        return page == self.page or (self.page == LESSONS_PAGE and page == self.lesson_page)

    def get_featured_view(self) -> str:
        """Return the title of the view that a lesson moves to the top, if one is shown."""
        return self.lesson_plot if self.page == LESSONS_PAGE else ""

    def _list_other_types(self, *_: object) -> None:
        names = [name for name in self.priors.param.edited_type.objects if name != IA]
        options = {name: name for name in [ANY_OTHER_TYPE, *names]}
        set_options(self, "other_type", options, options.get(self.other_type, ANY_OTHER_TYPE))

    def _reset_confidence(self, *_: object) -> None:
        self.confidence = get_default_confidence(MODELS[self.priors.model])
