"""The results for the open candidate, which follow the session's parameters."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import param
import xarray as xr

from snsieve.classify.bayesian.best_fit import TemplateFit
from snsieve.classify.bayesian.impostor_simulation import (
    CONFIDENCE_LEVELS,
    Conditions,
    simulate_impostor_tests,
)
from snsieve.classify.bayesian.impostors import ImpostorDecision
from snsieve.classify.candidate import Candidate
from snsieve.core.errors import InputError
from snsieve.populations.priors import Priors
from snsieve.workflows.candidate import (
    Analysis,
    SecondOpinion,
    analyse_candidate,
    compute_second_opinion,
    decide_impostor,
    find_best_fit_at,
    find_variable_type,
    get_best_fit,
)
from snsieve.workflows.fits import CandidateFit, fit_candidate, select_fitting_redshift
from snsieve.workflows.posterior_maps import PosteriorMaps, compute_posterior_maps
from snsieve_dashboard.runtime.tasks import Priority, TaskStatus
from snsieve_dashboard.state.session import CANDIDATE_PAGE, Session

ANALYSIS_KEY, TESTS_KEY, SALT_KEY = "candidate analysis", "impostor tests", "SALT fit"
# The simulations and the SALT fit start once a slider has rested for this long.
BACKGROUND_DEBOUNCE_SECONDS = 0.1
RESULT_NUMBERS = ["p_ia", "z_post", "z_low", "z_high", "chi2", "ln_agn_factor"]
TEST_NUMBERS = ["chi2_limit", "supernova_rejected", "agn_rejected"]


class PickedCell(NamedTuple):
    """A clicked cell of a map whose horizontal axis is `x_name`."""

    x_name: str
    x: float
    age: float
    is_ia: bool


@dataclass(frozen=True, eq=False)
class CandidateResult:
    """`fits` are the best Ia and non-Ia, or the fit of `picked_cell`.

    "Non-Ia" is `other_type`, if the user has chosen one. `variable_type` is that of
    `find_variable_type`.
    """

    curve: Candidate
    analysis: Analysis
    maps: PosteriorMaps
    fits: list[TemplateFit]
    picked_cell: PickedCell | None
    second_opinion: SecondOpinion | None
    other_type: str
    variable_type: str


class CandidateState(param.Parameterized):
    """Every result is of the open object. Those of the previous object are cleared at once."""

    picked_cell = param.ClassSelector(class_=PickedCell)
    extra_depth = param.Number(
        0,
        bounds=(-2, 3),
        step=0.1,
        label="Deeper than the data by, mag",
        doc="The depth of the next observation.",
    )
    result = param.ClassSelector(class_=CandidateResult)
    tests = param.ClassSelector(class_=xr.Dataset, doc="From `simulate_impostor_tests`.")
    decision = param.ClassSelector(class_=ImpostorDecision)
    salt_fit = param.ClassSelector(class_=CandidateFit)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self._tasks = session, session.tasks
        self.status, self.tests_status, self.salt_status = TaskStatus(), TaskStatus(), TaskStatus()
        self._curve: Candidate | None = None
        self._test_conditions: Conditions | None = None
        session.photometry.param.watch(self._schedule_analysis, ["candidate", "problem"])
        session.priors.param.watch(self._schedule_analysis, list(session.priors.param))
        session.param.watch(
            self._schedule_analysis,
            ["page", "lesson_page", "classifier", "full_range", "other_type"],
        )
        self.param.watch(self._schedule_analysis, "picked_cell")
        session.param.watch(self._update_decision, "confidence")
        session.fitting.param.watch(self._submit_salt_fit, list(session.fitting.saved_keys))

    def submit_analysis(self) -> None:
        """Analyse the open candidate, if the page is shown."""
        session, photometry = self.session, self.session.photometry
        if not session.is_page_shown(CANDIDATE_PAGE):
            return
        if photometry.curve is not self._curve:
            self._curve = photometry.curve
            self._clear_results()
        try:
            if photometry.candidate is None:
                raise InputError(photometry.problem)
            priors = session.priors.create_priors()
        except InputError as error:
            self._tasks.cancel(ANALYSIS_KEY)
            self.status.error = str(error)
            return
        arguments = (photometry.curve, photometry.candidate, priors, self.picked_cell)
        other_type = session.other_type if session.other_type in priors.type_names else ""
        options = (session.classifier, session.full_range, other_type)
        self._tasks.submit(
            ANALYSIS_KEY,
            lambda _: _compute_result(*arguments, *options),
            self._set_result,
            status=self.status,
            priority=Priority.INTERACTIVE,
            inputs=(arguments, options),
        )

    def _schedule_analysis(self, *_: object) -> None:
        self._tasks.schedule(ANALYSIS_KEY, self.submit_analysis)

    def _clear_results(self) -> None:
        for key in (ANALYSIS_KEY, TESTS_KEY, SALT_KEY):
            self._tasks.cancel(key)
        self.param.update(result=None, tests=None, decision=None, salt_fit=None, picked_cell=None)

    def _set_result(self, result: CandidateResult) -> None:
        priors = result.analysis.evidence.priors
        conditions = Conditions.from_observations(result.analysis.epoch)
        old, self._test_conditions = self._test_conditions, conditions
        with param.parameterized.batch_call_watchers(self):
            if old is None or (old.bands, old.noise) != (conditions.bands, conditions.noise):
                self._tasks.cancel(TESTS_KEY)  # the limit of other data does not apply
                self.tests = None
            self.result = result
            self._update_decision()
        self._tasks.submit(
            TESTS_KEY,
            lambda _: simulate_impostor_tests(conditions, priors),
            self._set_tests,
            status=self.tests_status,
            debounce_seconds=BACKGROUND_DEBOUNCE_SECONDS,
            inputs=(conditions, priors),
        )
        self._submit_salt_fit()

    def _set_tests(self, tests: xr.Dataset) -> None:
        with param.parameterized.batch_call_watchers(self):
            self.tests = tests
            self._update_decision()

    def _update_decision(self, *_: object) -> None:
        if self.result:
            analysis = self.result.analysis
            self.decision = decide_impostor(analysis, self.tests, self.session.confidence)
            self._publish_numbers(analysis)

    def _submit_salt_fit(self, *_: object) -> None:
        """Fit every epoch of the object, whichever are classified."""
        if self.result is None:
            return
        curve, analysis, fitting = self.result.curve, self.result.analysis, self.session.fitting
        candidate = replace(analysis.candidate, epochs=curve.epochs)
        redshift = select_fitting_redshift(analysis)
        arguments = redshift, fitting.create_fitter(), fitting.create_cuts()
        self._tasks.submit(
            SALT_KEY,
            lambda _: fit_candidate(candidate, *arguments),
            lambda fit: self.param.update(salt_fit=fit),
            status=self.salt_status,
            debounce_seconds=BACKGROUND_DEBOUNCE_SECONDS,
            inputs=(curve, candidate.mwebv, arguments),
        )

    def _publish_numbers(self, analysis: Analysis) -> None:
        """Give lessons the numbers that are on the page."""
        result = analysis.result
        numbers = {name: float(result.variables[name].values) for name in RESULT_NUMBERS}
        for prefix, is_ia in [("ia", True), ("other", False)]:
            if fit := get_best_fit(result, analysis.evidence.priors, is_ia):
                numbers |= {f"{prefix}_age": fit.age, f"{prefix}_z": fit.redshift}
        if self.tests is not None:
            index = CONFIDENCE_LEVELS.index(self.session.confidence)
            variables = self.tests.variables
            numbers |= {name: float(variables[name].values[index]) for name in TEST_NUMBERS}
        self.session.numbers = self.session.numbers | numbers


def _compute_result(
    curve: Candidate,
    candidate: Candidate,
    priors: Priors,
    cell: PickedCell | None,
    classifier: str,
    full_range: bool,
    other_type: str,
) -> CandidateResult:
    transient = other_type if other_type and not priors[other_type].processes else ""
    # An improbable type's grid has to converge if it is to be shown alone.
    analysis = analyse_candidate(candidate, priors, precise=bool(transient))
    maps = compute_posterior_maps(analysis, full_range=full_range, other_type=transient)
    _ = maps.contours, maps.log_evidence  # cached here, where the document is not locked
    if cell is None or cell.x_name != maps.x_name:
        fits = [get_best_fit(analysis.result, priors, is_ia, transient) for is_ia in (True, False)]
        cell = None
    elif cell.x_name == "av":
        redshift = float(analysis.result["z_post"])
        fits = [find_best_fit_at(analysis, redshift, cell.age, cell.is_ia, cell.x, transient)]
    else:
        fits = [find_best_fit_at(analysis, cell.x, cell.age, cell.is_ia, other_type=transient)]
    second_opinion = compute_second_opinion(candidate, analysis, classifier)
    types = other_type, find_variable_type(analysis, other_type)
    return CandidateResult(
        curve, analysis, maps, list(filter(None, fits)), cell, second_opinion, *types
    )
