"""The classification of the Catalogue page's table, and the rows that its filters list."""

from dataclasses import dataclass
from functools import partial

import holoviews as hv
import pandas as pd
import param
import xarray as xr

from snsieve.classify.registry import TEMPLATES
from snsieve.core.errors import InputError
from snsieve.io.inputs import Inputs
from snsieve.io.photometry import Photometry
from snsieve.populations.priors import Priors
from snsieve.workflows.catalogue import classify_and_stack
from snsieve.workflows.confusion import LabelComparison, compare_with_labels
from snsieve_dashboard.runtime.tasks import Priority, Task, TaskStatus
from snsieve_dashboard.state.catalogue import ANY, FILTER_KEYS
from snsieve_dashboard.state.photometry import NO_TABLE_MESSAGE
from snsieve_dashboard.state.session import CANDIDATE_PAGE, CATALOGUE_PAGE, Session

MIN_PLOTTED_CHI2 = 0.01  # so that every fit has a position on a logarithmic axis


@dataclass(frozen=True, eq=False)
class CatalogueResult:
    """`rows` is the table of `classify_catalogue`. Only the templates give a `redshift_stack`."""

    label: str
    photometry: Photometry
    priors: Priors
    rows: pd.DataFrame
    redshift_stack: xr.DataArray | None
    comparison: LabelComparison | None

    def get_plotted_columns(self) -> pd.DataFrame:
        """Return the columns that the plots draw, and to which a box on them applies."""
        chi2 = self.rows["chi2"].clip(MIN_PLOTTED_CHI2)
        return self.rows[["z_post", "p_ia", "type"]].assign(chi2=chi2)


class CatalogueRun(param.Parameterized):
    result = param.ClassSelector(class_=CatalogueResult)
    box_selection = param.Parameter(doc="The HoloViews expression of the boxes on the plots.")
    listed_rows = param.DataFrame(doc="The rows of the result that pass the filters and boxes.")
    clear_selection = param.Event(doc="Removes the boxes from the plots.")

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.status, self._filters = session, TaskStatus(), session.catalogue
        self._inputs: Inputs | None = None
        self._filters.param.watch(self._schedule_classification, "source")
        session.tables.param.watch(self._schedule_classification, "entries")
        session.param.watch(self._schedule_classification, ["page", "classifier"])
        self._filters.param.watch(self._schedule_filters, list(FILTER_KEYS))
        self.param.watch(self._schedule_filters, "box_selection")

    def submit_classification(self) -> None:
        """Classify the selected table, unless it was already, under the same priors."""
        session, label = self.session, self._filters.source
        if session.page != CATALOGUE_PAGE:
            return
        entry = session.tables.entries.get(label)
        if (inputs := entry and entry.inputs) is not self._inputs:
            self._inputs = inputs
            session.tasks.cancel(self.status)
            self.param.update(result=None, listed_rows=None)
        try:
            if inputs is None:
                raise InputError(NO_TABLE_MESSAGE)
            arguments = (label, inputs, session.priors.create_priors(), session.classifier)
        except InputError as error:
            self.status.error = str(error)
            return
        session.tasks.submit(
            self.status,
            partial(_classify_table, *arguments),
            self._set_result,
            status=self.status,
            priority=Priority.BATCH,
            inputs=arguments,
        )

    def clear_filters(self) -> None:
        """List every object."""
        self._filters.set_values(
            {k: v for k, v in self._filters.get_values().items() if k not in FILTER_KEYS}
        )
        self.param.update(box_selection=None, clear_selection=True)

    def open_object(self, object_id: str) -> None:
        """Show the object `object_id` on the Candidate page."""
        self.session.photometry.open_table(self.result.label, object_id)
        self.session.page = CANDIDATE_PAGE

    def _schedule_classification(self, *_: object) -> None:
        self.session.tasks.schedule(self.status, self.submit_classification)

    def _schedule_filters(self, *_: object) -> None:
        self.session.tasks.schedule((self, "filters"), self._apply_filters)

    def _set_result(self, result: CatalogueResult) -> None:
        types = result.rows["type"].value_counts().index.tolist()
        if self._filters.type not in types:
            self._filters.type = ANY
        self._filters.param.type.objects = [ANY, *types]
        self.param.update(result=result, box_selection=None)
        self._apply_filters()

    def _apply_filters(self) -> None:
        if self.result is None:
            return
        rows, filters = self.result.rows, self._filters
        is_ok, is_listed = rows["status"] == "ok", pd.Series(True, rows.index)
        for key, column in [("p_ia", "p_ia"), ("redshift", "z_post")]:
            if (limits := getattr(filters, key)) != filters.param[key].default:
                is_listed &= rows[column].between(*limits)
        if filters.type != ANY:
            is_listed &= rows["type"] == filters.type
        if filters.impostor != ANY:
            is_impostor = rows["impostor"].fillna(False).astype(bool)
            is_listed &= is_ok & (is_impostor == (filters.impostor == "yes"))
        if filters.status != ANY:
            is_listed &= is_ok == (filters.status == "ok")
        if self.box_selection is not None:
            is_listed &= self.box_selection.apply(hv.Dataset(self.result.get_plotted_columns()))
        self.listed_rows = rows[is_listed]


def _classify_table(
    label: str, inputs: Inputs, priors: Priors, classifier: str, task: Task
) -> CatalogueResult:
    photometry = inputs.read()
    rows, redshift_stack = classify_and_stack(photometry, priors, classifier, task.report_progress)
    if classifier != TEMPLATES and not (rows["status"] == "ok").any():
        raise InputError(f"No object could be classified: {rows['status'].iloc[0]}")
    comparison = compare_with_labels(rows, photometry.labels)
    return CatalogueResult(label, photometry, priors, rows, redshift_stack, comparison)
