"""The layout of the Catalogue page."""

import io
from collections.abc import Callable
from functools import partial

from snsieve.core.errors import InputError
from snsieve.io.photometry import Photometry
from snsieve.io.writers import encode_table
from snsieve.workflows.catalogue import classify_catalogue
from snsieve.workflows.posteriors import create_posterior_classifier, write_posteriors
from snsieve.workflows.team import read_without_baseline
from snsieve_dashboard.pages.catalogue.follow_up import FollowUpView
from snsieve_dashboard.pages.catalogue.rates import RatesView
from snsieve_dashboard.pages.catalogue.redshifts import RedshiftsView
from snsieve_dashboard.pages.catalogue.scatter import ScatterView
from snsieve_dashboard.pages.catalogue.state import CatalogueResult, CatalogueRun
from snsieve_dashboard.pages.catalogue.table import TableView
from snsieve_dashboard.pages.catalogue.validation import ConfusionView, ReliabilityView, RocView
from snsieve_dashboard.runtime.tasks import TaskStatus
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.widgets.components import Box, create_scrolling_text, create_text
from snsieve_dashboard.widgets.files import create_download, create_error_text
from snsieve_dashboard.widgets.headline import (
    create_headline,
    format_summary,
)
from snsieve_dashboard.widgets.inputs import create_button, create_select, create_slider
from snsieve_dashboard.widgets.layouts import LayoutView, create_column, create_grid, create_row
from snsieve_dashboard.widgets.messages import format_error, format_reading
from snsieve_dashboard.widgets.source_controls import SourceControls
from snsieve_dashboard.widgets.task_controls import create_task_controls
from snsieve_dashboard.widgets.team_controls import create_save_to_team

VIEW_CLASSES = (
    ScatterView,
    TableView,
    FollowUpView,
    RedshiftsView,
    RatesView,
    ConfusionView,
    RocView,
    ReliabilityView,
)
MAX_POSTERIOR_OBJECTS = 2000  # a download is held in memory
EXPORT_SUFFIXES = {"CSV": ".csv", "ECSV": ".ecsv", "Parquet": ".parquet"}


class CataloguePage(LayoutView):
    """Every object of one table under the session's priors."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.run = session, CatalogueRun(session)
        self.headline = create_headline("catalogue-text")
        self.views = {view_class.title: view_class(self.run) for view_class in VIEW_CLASSES}
        grid = create_grid(*self.views.values(), visible=self.run.param.result.rx.is_not(None))
        self._layout = create_column(self.headline, grid, gap=10)
        self.sidebar = self._create_sidebar()
        self.run.param.watch(self._show_headline, "listed_rows")
        self.run.status.param.watch(self._show_headline, ["is_overdue", "error"])
        self._show_headline()
        self.run.submit_classification()

    def export_table(self, suffix: str) -> bytes:
        """Return the listed rows in the format of the file extension `suffix`."""
        return encode_table(self.run.listed_rows, suffix)

    def export_posteriors(self) -> bytes:
        """Return the listed objects' posteriors as NetCDF."""
        result = self.run.result
        photometry = result.photometry.only(self.run.listed_rows["id"].tolist())
        classifier, file = create_posterior_classifier(), io.BytesIO()
        batches = photometry.iterate_batches(classifier.batch_size)
        classify_batch = partial(classify_catalogue, priors=result.priors, classifier=classifier)
        write_posteriors(map(classify_batch, batches), file)
        return file.getvalue()

    def _select_listed_objects(self) -> Callable[[], Photometry]:
        rows = self.run.listed_rows
        if rows is None or not (ids := rows["id"][rows["status"] == "ok"].tolist()):
            raise InputError("no classified object is listed")
        inputs = self.session.tables.entries[self.run.result.label].inputs
        return lambda: read_without_baseline(inputs).only(ids)

    def _can_export_posteriors(self, listed_rows: object) -> bool:
        result = self.run.result
        has_posteriors = listed_rows is not None and result.redshift_stack is not None
        return has_posteriors and 0 < len(self.run.listed_rows) <= MAX_POSTERIOR_OBJECTS

    def _create_sidebar(self) -> Box:
        session, filters, export_status = self.session, self.session.catalogue.param, TaskStatus()
        listed_rows = self.run.param.listed_rows
        create_table_download = partial(
            create_download, status=export_status, disabled=listed_rows.rx.is_(None)
        )
        downloads = [
            create_table_download(label, f"results{suffix}", partial(self.export_table, suffix))
            for label, suffix in EXPORT_SUFFIXES.items()
        ]
        posteriors_download = create_download(
            "Posteriors",
            "posteriors.nc",
            self.export_posteriors,
            export_status,
            disabled=listed_rows.rx.pipe(self._can_export_posteriors).rx.not_(),
            description=f"For at most {MAX_POSTERIOR_OBJECTS:,} objects, with the templates.",
        )
        return create_column(
            SourceControls(session, filters.source, session.catalogue.select_table),
            create_select(session.param.classifier),
            create_task_controls(
                "Classify", self.run.submit_classification, session.tasks, self.run.status
            ),
            create_scrolling_text(self.run.param.result.rx.pipe(_describe_table)),
            create_text("The priors, and how a file is read, are set on the Candidate page."),
            create_row(
                create_text("Filters", "heading"), create_button("Clear", self.run.clear_filters)
            ),
            create_slider(filters.p_ia),
            create_slider(filters.redshift),
            create_row(*map(create_select, (filters.type, filters.impostor, filters.status))),
            create_text("Export the listed objects", "heading"),
            create_row(*downloads, posteriors_download),
            create_error_text(export_status),
            create_save_to_team(
                session, "Save the listed objects to the team", self._select_listed_objects
            ),
            gap=10,
        )

    def _show_headline(self, *_: object) -> None:
        result, listed_rows, status = self.run.result, self.run.listed_rows, self.run.status
        self.headline.is_busy = status.is_overdue and result is not None
        if result is None or listed_rows is None:
            self.headline.value = format_summary([], format_error(status.error) or "Classifying…")
            return
        rows = result.rows
        figures = [
            ("Classified", f"{(rows['status'] == 'ok').sum():,} of {len(rows):,}"),
            ("Called Ia", f"{((rows['type'] == 'Ia') & ~rows['impostor'].fillna(False)).sum():,}"),
            ("Impostors", f"{rows['impostor'].sum():,}" if rows["impostor"].notna().any() else "–"),
            ("Listed", f"{len(listed_rows):,}", "listed-count"),
        ]
        detail = "Each object with all of its epochs, and the table's own redshift."
        self.headline.value = format_summary(figures, result.label, detail)


def _describe_table(result: CatalogueResult | None) -> str:
    return format_reading(result.photometry.understood) if result else ""
