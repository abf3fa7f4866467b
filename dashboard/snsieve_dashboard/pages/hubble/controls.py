"""The sidebar of the Hubble diagram page. A control is shown only where it has an effect."""

from functools import partial
from typing import Any

import param

from snsieve.classify.base import PriorUse
from snsieve.classify.registry import COLUMN, get_classifier
from snsieve.core.errors import InputError
from snsieve.io.inputs import Inputs
from snsieve.io.uploads import group_files
from snsieve_dashboard.pages.hubble.exports import EXPORT_SUFFIXES, can_export, export_result
from snsieve_dashboard.pages.hubble.summary import summarise_result
from snsieve_dashboard.runtime.tasks import Priority, TaskStatus
from snsieve_dashboard.state.hubble import COLUMN_PREFIX, HubbleResult
from snsieve_dashboard.state.hubble_uploads import UploadedBias, UploadedSample
from snsieve_dashboard.state.photometry import NO_TABLE_MESSAGE
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.state.tables import TableEntry
from snsieve_dashboard.widgets.components import Box, create_scrolling_text, create_text
from snsieve_dashboard.widgets.files import (
    create_download,
    create_error_text,
    create_file_input,
    create_upload,
)
from snsieve_dashboard.widgets.inputs import (
    create_accordion,
    create_button,
    create_select,
    create_slider,
    create_switch,
)
from snsieve_dashboard.widgets.layouts import LayoutView, create_column, create_row
from snsieve_dashboard.widgets.messages import format_reading
from snsieve_dashboard.widgets.prior_controls import (
    create_cut_controls,
    create_model_controls,
    create_prior_sections,
)

NOTES_BY_PRIOR_USE = {
    PriorUse.ALL: "They are shared with the Candidate page.",
    PriorUse.FRACTIONS: "Only the share of Ia applies, with the others' from the Candidate page.",
    PriorUse.IA_FRACTION: "Only the share of Ia applies. Its default keeps the odds as given.",
    PriorUse.NONE: "No prior changes the probabilities of this classifier.",
}
NO_FITS_NOTE = "Cuts, classifiers and priors need fits. This sample has only distances."


class HubbleControls(LayoutView):
    is_simulated = param.Boolean()
    has_fits = param.Boolean()
    uses_ia_fraction = param.Boolean()
    uses_templates = param.Boolean()
    uses_rates = param.Boolean()
    prior_note = param.String()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._state, self.upload_status = session, session.hubble, TaskStatus()
        self._state.choices.param.watch(self._update_applicability, ["source", "classifier"])
        self._update_applicability()
        self._layout = self._create_layout()

    def pin_result(self) -> None:
        """Keep the present result beside the following ones."""
        if self._state.result:
            self._state.pinned = summarise_result(self._state.result)

    def use_open_table(self) -> None:
        """Fit the Candidate page's table, and select it if any of its light curves passes."""
        entry, fitter = self._session.photometry.entry, self._session.fitting.create_fitter()
        if entry is None:
            self.upload_status.error = NO_TABLE_MESSAGE
            return
        upload = UploadedSample(self._session.photometry.source, entry.inputs)
        self._submit_upload(lambda: upload.check_usable(fitter), self._state.add_sample)

    def upload_light_curves(self, files: dict[str, bytes]) -> None:
        """Fit the light curves of `files`, and add them to the samples and to the tables."""
        fitter = self._session.fitting.create_fitter()

        def fit_files() -> UploadedSample:
            group = group_files(files)
            if len(group.photometry) != 1:
                raise InputError(f"give one table of photometry, not {len(group.photometry)}")
            inputs = group.attach_to(Inputs(group.photometry[0]))
            return UploadedSample(inputs.table.name, inputs).check_usable(fitter)

        def add_upload(upload: Any) -> None:
            self._session.tables.add_entry(f"Uploaded: {upload.name}", TableEntry(upload.content))
            self._state.add_sample(upload)

        self._submit_upload(fit_files, add_upload)

    def _submit_upload(self, compute: Any, on_result: Any) -> None:
        tasks, status = self._session.tasks, self.upload_status
        tasks.submit(status, lambda _: compute(), on_result, status=status, priority=Priority.BATCH)

    def _update_applicability(self, *_: object) -> None:
        classifier, has_fits = self._state.choices.classifier, self._state.has_fits
        name = COLUMN if classifier.startswith(COLUMN_PREFIX) else classifier
        prior_use = get_classifier(name).prior_use
        self.param.update(
            is_simulated=self._state.is_simulated,
            has_fits=has_fits,
            uses_ia_fraction=has_fits and prior_use is not PriorUse.NONE,
            uses_templates=has_fits and prior_use is PriorUse.ALL,
            uses_rates=prior_use in (PriorUse.ALL, PriorUse.FRACTIONS),
            prior_note=NOTES_BY_PRIOR_USE[prior_use] if has_fits else NO_FITS_NOTE,
        )

    def _create_layout(self) -> Box:
        session, state, choices = self._session, self._state, self._state.choices.param
        is_simulated, has_fits = self.param.is_simulated, self.param.has_fits
        fit_sections = {
            "Selection": lambda: [
                create_switch(choices.chauvenet),
                create_slider(choices.min_p_ia),
                *create_cut_controls(session.fitting),
            ],
            "Bias corrections": self._create_bias_controls,
        }
        other_sections = {
            "Prior on cosmology": lambda: [
                create_select(choices.prior),
                create_slider(choices.omega_m, visible=choices.prior.rx() == "Ωm"),
                create_slider(choices.omega_m_err, visible=choices.prior.rx() == "Ωm"),
            ],
            "Your own data": self._create_upload_controls,
            "Export": self._create_export_controls,
        }
        priors = session.priors.param
        uses_rates = priors.rates.rx.and_(self.param.uses_rates)
        return create_column(
            create_select(choices.source),
            create_scrolling_text(state.param.result.rx.pipe(_describe_upload)),
            self._create_result_buttons(),
            create_select(choices.classifier, visible=has_fits),
            create_select(choices.contaminants, visible=has_fits),
            create_slider(choices.rate, visible=is_simulated),
            create_slider(choices.brighter, visible=is_simulated),
            create_select(choices.against, label="Bin contamination and efficiency by"),
            create_accordion(fit_sections, visible=has_fits),
            create_accordion(other_sections),
            create_text("Priors", "heading"),
            create_text(self.param.prior_note),
            create_slider(
                priors.ia_fraction, visible=self.param.uses_ia_fraction, disabled=uses_rates
            ),
            create_column(
                create_model_controls(session, session.priors.reset_values),
                create_accordion(create_prior_sections(session, for_candidate=False)),
                visible=self.param.uses_templates,
            ),
        )

    def _create_result_buttons(self) -> Box:
        state = self._state

        def increment_seed() -> None:
            state.choices.seed += 1

        unpin_result = partial(state.param.update, pinned=None)
        return create_row(
            create_button("Another realisation", increment_seed, visible=self.param.is_simulated),
            create_button("Pin", self.pin_result, disabled=state.param.result.rx.is_(None)),
            create_button("Unpin", unpin_result, visible=state.param.pinned.rx.is_not(None)),
        )

    def _create_bias_controls(self) -> list[Any]:
        choices = self._state.choices.param
        return [
            create_select(choices.bias),
            create_switch(choices.keep_uncorrected),
            create_switch(choices.allow_bias_mismatch),
            create_upload(
                "Upload simulated Ia",
                self._session.tasks,
                lambda content, name: UploadedBias(name, content).check_usable(),
                self._state.add_bias,
            ),
        ]

    def _create_upload_controls(self) -> list[Any]:
        create_fitter = self._session.fitting.create_fitter
        return [
            create_upload(
                "Upload fits or distances",
                self._session.tasks,
                lambda content, name: UploadedSample(name, content).check_usable(create_fitter()),
                self._state.add_sample,
            ),
            create_file_input(
                "Upload light curves", self.upload_light_curves, self.upload_status, multiple=True
            ),
            create_button("Use the Candidate page's table", self.use_open_table),
            create_text("Fitting…", visible=self.upload_status.param.is_running),
            create_error_text(self.upload_status),
        ]

    def _create_export_controls(self) -> list[Any]:
        state, status = self._state, TaskStatus()

        def export_present_result(suffix: str) -> bytes:
            return export_result(state.result, suffix)

        downloads = [
            create_download(
                label,
                f"hubble{suffix}",
                partial(export_present_result, suffix),
                status,
                disabled=state.param.result.rx.pipe(can_export, suffix).rx.not_(),
            )
            for label, suffix in EXPORT_SUFFIXES.items()
        ]
        return [create_row(*downloads), create_error_text(status)]


def _describe_upload(result: HubbleResult | None) -> str:
    return format_reading(result.sample.understood) if result else ""
