"""One browser tab's application."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import panel as pn
import panel_material_ui as pmui
import param

from snsieve.core.errors import InputError
from snsieve.io.batches import locate_inputs
from snsieve.io.inputs import Inputs
from snsieve.io.reader import read_table
from snsieve.io.schemas import OBJECTS, PHOTOMETRY
from snsieve.models.template_library import Library
from snsieve.populations.priors import POPULATION
from snsieve.storage.workspace import SUFFIX, Workspace, load_workspace
from snsieve.workflows.team import get_account_name
from snsieve_dashboard.pages.candidate.page import CandidatePage
from snsieve_dashboard.pages.candidate.state import ANALYSIS_KEY
from snsieve_dashboard.pages.catalogue.page import CataloguePage
from snsieve_dashboard.pages.hubble.page import HubblePage
from snsieve_dashboard.pages.lessons.page import LessonsPage
from snsieve_dashboard.pages.survey_lab.page import SurveyLabPage
from snsieve_dashboard.pages.team.page import TeamPage
from snsieve_dashboard.plots.holoviews_style import load_bokeh_backend
from snsieve_dashboard.runtime.tabs import Tab, close_tabs
from snsieve_dashboard.state import session as pages
from snsieve_dashboard.state.saved_state import NO_SELECTION
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.state.team import Services, TeamState
from snsieve_dashboard.state.workspaces import check_workspace, open_workspace
from snsieve_dashboard.theme import LOADER_STYLE, MENU_STYLE, PAGE_STYLE, THEME_CONFIG
from snsieve_dashboard.widgets.components import create_text
from snsieve_dashboard.widgets.inputs import create_button, create_button_group
from snsieve_dashboard.widgets.messages import format_error
from snsieve_dashboard.widgets.page_stack import PageStack

SIDEBAR_WIDTH_PIXELS = 370
SIDEBAR_MARGIN, MAIN_MARGIN = (6, 12), (4, 6)
# A new document waits this long for its verdict and maps, which saves the browser a round trip.
FIRST_RESULT_TIMEOUT_SECONDS = 1.0
# The lesson's text stays in view while its page scrolls.
LESSON_STYLES = {"position": "sticky", "top": "0", "z-index": "10"}
PAGE_CLASSES = {
    pages.LESSONS_PAGE: LessonsPage,  # first, as it stands above another page
    pages.CANDIDATE_PAGE: CandidatePage,
    pages.CATALOGUE_PAGE: CataloguePage,
    pages.TEAM_PAGE: TeamPage,
    pages.HUBBLE_PAGE: HubblePage,
    pages.SURVEY_LAB_PAGE: SurveyLabPage,
}


@dataclass(frozen=True)
class ServedData:
    """What the server gives every tab. No tab changes it."""

    files: Sequence[Inputs] = ()
    library: Library = field(default_factory=dict)
    workspace: Workspace | None = None
    services: Services = field(default_factory=Services)

    @classmethod
    def read_paths(cls, paths: Sequence[Path], library: Library) -> Self:
        """Read `paths`: photometry, simulations' directories, and at most one workspace."""
        POPULATION.with_templates(library)  # refuses unknown types before the server starts
        workspaces = [check_workspace(load_workspace(p)) for p in paths if p.suffix == SUFFIX]
        if len(workspaces) > 1:
            raise InputError(f"give at most one workspace, got {len(workspaces)}")
        files = []
        for path, objects_path in [locate_inputs(p, None) for p in paths if p.suffix != SUFFIX]:
            table = read_table(path, PHOTOMETRY)
            files.append(Inputs(table, read_table(objects_path, OBJECTS) if objects_path else None))
        return cls(files, library, workspaces[0] if workspaces else None)


class _AlwaysFalse(param.Boolean):
    def __set__(self, obj: Any, value: Any) -> None:
        super().__set__(obj, False)


class AppPage(pmui.Page):
    """A page that ignores Panel's busy flag.

    That flag belongs to the process, so each user's event would send two messages to every tab.
    """

    busy = _AlwaysFalse(default=False, readonly=True)


def create_page_stack(session: Session) -> PageStack:
    """Return the pages, which follow each later change of `session.page`."""
    load_bokeh_backend()
    stack = PageStack({name: partial(cls, session) for name, cls in PAGE_CLASSES.items()})
    for name in PAGE_CLASSES:
        stack.sidebar_slots[name].param.update(margin=SIDEBAR_MARGIN)
        stack.main_slots[name].param.update(margin=MAIN_MARGIN)
    stack.main_slots[pages.LESSONS_PAGE].styles |= LESSON_STYLES
    show_pages = partial(show_selected_pages, session, stack)
    session.param.watch(
        lambda *_: session.tasks.schedule(stack, show_pages), ["page", "lesson_page"]
    )
    return stack


def show_selected_pages(session: Session, stack: PageStack) -> None:
    """Show the selected page, and below a lesson the page that it sets."""
    stack.get_page(session.page)  # a new Lessons page sets `session.lesson_page`
    stack.show_pages(*filter(session.is_page_shown, PAGE_CLASSES))


def create_app(served_data: ServedData | None = None) -> pmui.Page:
    """Return one tab. It opens what its address names, or else the workspace or first file."""
    served_data = served_data or ServedData()
    team = TeamState(served_data.services, pn.state.user or get_account_name())
    session = Session(served_data.files, served_data.library, team)
    tab = Tab(session)
    if served_data.workspace:
        open_workspace(session, served_data.workspace)
    try:
        tab.restore_address(pn.state.session_args)
    except InputError as error:
        session.photometry.open_table(NO_SELECTION)
        session.notice = format_error(f"This address could not be restored: {error}")
    # A notice is about what was opened with it.
    for state in (session.photometry, session.catalogue, session.hubble.choices):
        state.param.watch(lambda _: session.param.update(notice=""), "source")
    tab.register()

    stack = create_page_stack(session)

    def show_first_page() -> None:
        show_selected_pages(session, stack)
        session.tasks.process_until_idle(ANALYSIS_KEY, FIRST_RESULT_TIMEOUT_SECONDS)

    if (document := pn.state.curdoc) and session.tasks.is_served:
        # The browser loads its scripts in the meantime.
        document.add_next_tick_callback(show_first_page)
    else:
        show_first_page()
    notice = create_text(
        session.param.notice, "notice", css_classes=["session-notice"], margin=MAIN_MARGIN
    )
    header = [create_button_group(session.param.page, margin=(0, 0, 0, 14), sx=MENU_STYLE)]
    if tab.login:
        log_out = partial(close_tabs, tab.login)
        header.append(create_button("Log out", log_out, margin=(0, 14), sx={"color": "inherit"}))
    return AppPage(
        title="snsieve",
        header=header,
        sidebar=list(stack.sidebar_slots.values()),
        main=[tab.link, notice, *stack.main_slots.values()],
        sidebar_variant="persistent",
        sidebar_width=SIDEBAR_WIDTH_PIXELS,
        sidebar_open="Mobi" not in pn.state.headers.get("User-Agent", ""),  # it would fill a phone
        theme_config=THEME_CONFIG,
        sx=PAGE_STYLE,
        raw_css=[LOADER_STYLE],
        busy_indicator=None,
    )
