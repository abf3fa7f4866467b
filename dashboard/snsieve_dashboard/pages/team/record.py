"""One candidate of the team: its values, notes and history."""

from html import escape
from typing import Any
from urllib.parse import urlencode

import pandas as pd
import panel_material_ui as pmui
import param

from snsieve.core.errors import InputError
from snsieve.storage.team.store import EDITABLE_FIELDS, MAX_NOTE_LENGTH, STATUSES, CandidateRecord
from snsieve.workflows.team import describe_settings
from snsieve_dashboard.pages.team.candidates import format_time
from snsieve_dashboard.pages.team.state import TeamRun
from snsieve_dashboard.state.session import CANDIDATE_PAGE
from snsieve_dashboard.widgets.card_view import CardView
from snsieve_dashboard.widgets.components import create_text
from snsieve_dashboard.widgets.files import create_error_text
from snsieve_dashboard.widgets.inputs import (
    FIELD_LAYOUT,
    create_button,
    create_select,
    create_text_field,
)
from snsieve_dashboard.widgets.layouts import create_column, create_row

MAX_HISTORY_ROWS = 50
LOG_STYLE = """
h4 {margin: 8px 0 2px; font-size: 13px}
table {border-collapse: collapse; font-size: 12.5px}
td {padding: 2px 14px 2px 0; vertical-align: top; white-space: nowrap}
td:last-child {white-space: pre-wrap; overflow-wrap: anywhere}
"""


class RecordForm(param.Parameterized):
    """What the user has typed, which is written only on Save."""

    status = param.Selector(objects=list(STATUSES), label="Status")
    spectroscopic_type = param.String(label="Spectroscopic type")
    z = param.String(label="Redshift")
    zerr = param.String(label="Its error")


class RecordView(CardView):
    title = "Candidate"
    plot_height = "auto"
    is_drawn_at_load = True

    def __init__(self, run: TeamRun) -> None:
        self._run, self.form = run, RecordForm()
        self._seen: dict[str, Any] = {}  # the stored values from which the form was filled
        self.note_field = pmui.TextAreaInput(
            label="A note", rows=2, max_length=MAX_NOTE_LENGTH, **FIELD_LAYOUT
        )
        self.log = create_text(variant="html", css_classes=["team-log"], stylesheets=[LOG_STYLE])
        fields = [create_text_field(self.form.param[name]) for name in EDITABLE_FIELDS[1:]]
        buttons = (
            create_button("Save", self.save_form, variant="contained"),
            create_button("Open on the Candidate page", self._open_candidate),
        )
        form_row = create_row(create_select(self.form.param.status), *fields, *buttons)
        note_row = create_row(self.note_field, create_button("Add note", self.add_note))
        super().__init__(run.session.tasks)
        self.slot.content = create_column(
            form_row, create_error_text(run.action_status), note_row, self.log
        )
        self.card.visible = False
        run.param.watch(self._show_record, "snapshot")

    def save_form(self) -> None:
        """Write the fields that the user has changed."""
        with self._run.action_status.report_input_error():
            changes = {
                name: _parse_value(name, text)
                for name in EDITABLE_FIELDS
                if (text := getattr(self.form, name)) != _format_value(self._seen[name])
            }
            seen = dict(self._seen)
            # After a conflict, a second Save knowingly replaces the other person's value.
            self._seen |= {name: self._run.snapshot.record.values[name] for name in changes}
        if not self._run.action_status.error:
            self._run.edit_candidate(changes, seen)

    def add_note(self) -> None:
        """Write the note, and empty its field once it is stored."""
        text, candidate_id, author = (
            self.note_field.value,
            self._seen["id"],
            self._run.team.author,
        )

        def clear_field() -> None:
            if self.note_field.value == text:
                self.note_field.value = ""

        self._run.submit_write(
            lambda store: store.add_note(candidate_id, text, author), clear_field
        )

    def _open_candidate(self) -> None:
        self._run.open_objects([self._seen["id"]], f"Team: {self._seen['id']}", CANDIDATE_PAGE)

    def _show_record(self, *_: object) -> None:
        record = self._run.snapshot and self._run.snapshot.record
        self.card.visible = record is not None
        if record is None:
            return
        values = record.values
        is_same_candidate = values["id"] == self._seen.get("id")
        for name in EDITABLE_FIELDS:
            typed, stored = getattr(self.form, name), _format_value(values[name])
            # Another person's change never overwrites a field that is being edited.
            if not is_same_candidate or typed in (stored, _format_value(self._seen[name])):
                setattr(self.form, name, stored)
                self._seen[name] = values[name]
        self._seen["id"] = values["id"]
        result = (
            f"{values['type']}, with P(Ia) = {values['p_ia']:.1%}"
            if values["type"]
            else "No result"
        )
        origin = f"Added by {values['added_by']} on {format_time(values['added_at'])} UTC"
        self.card.param.update(title=values["id"], summary=f"{result}. {origin}.", is_stale=False)
        self.log.value = _format_log(record)


def _format_value(value: object) -> str:
    return "" if value is None else str(value)


def _parse_value(name: str, text: str) -> object:
    """Return the value of the field `name` that has `text`."""
    if name not in ("z", "zerr"):
        return text.strip()
    try:
        return float(text) if text.strip() else None
    except ValueError:
        raise InputError(f"{name} must be a number, got {text!r}") from None


def _format_section(title: str, table: pd.DataFrame, texts: list[str]) -> str:
    """Return the HTML of `title` above the time and author of each row of `table`, and `texts`."""
    rows = zip(map(format_time, table["time"]), table["author"], texts, strict=True)
    cells = "".join(
        f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows
    )
    return f"<h4>{title}</h4><table>{cells}</table>" if texts else ""


def _format_log(record: CandidateRecord) -> str:
    """Return the HTML of the link, the notes and the latest history of `record`."""
    results, edits = record.results.head(MAX_HISTORY_ROWS), record.edits.head(MAX_HISTORY_ROWS)
    outcomes = [
        (
            f"{r.type}, P(Ia) = {r.p_ia:.1%}, from {r.n_points:.0f} points"
            if r.status == "ok"
            else r.status
        )
        + f"; {describe_settings(r.classifier, r.priors)}; snsieve {r.version}"
        for r in results.itertuples()
    ]
    changes = edits.astype(object).fillna("").replace("", "none")
    changes = [
        f"{e.field.replace('_', ' ')}: {e.old_value} → {e.new_value}" for e in changes.itertuples()
    ]
    query = urlencode({"candidate": record.values["id"]})
    link = f"<a href='?{escape(query)}'>Link to this candidate</a>"
    sections = (
        ("Notes", record.notes, record.notes["text"].tolist()),
        ("Results", results, outcomes),
        ("Changes", edits, changes),
    )
    return link + "".join(_format_section(*section) for section in sections)
