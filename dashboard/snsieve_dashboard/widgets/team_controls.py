"""Saving objects to the team store, and looking one up at a broker."""

from collections.abc import Callable
from typing import Any

import panel_material_ui as pmui

from snsieve.io.brokers import fetch_photometry
from snsieve.io.photometry import Photometry
from snsieve.io.writers import encode_table
from snsieve.storage.team.store import Addition
from snsieve.workflows.team import save_candidates
from snsieve_dashboard.runtime.tasks import Priority, Task, TaskStatus
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.widgets.components import Box, create_text
from snsieve_dashboard.widgets.files import create_error_text
from snsieve_dashboard.widgets.inputs import FIELD_LAYOUT, create_button
from snsieve_dashboard.widgets.layouts import create_column, create_row

PRIVACY_NOTE = "Your tables are private until you save them."
BROKERS_OFF_MESSAGE = "Look-ups are off on this server. Start it with --brokers to allow them."


def create_save_to_team(
    session: Session, label: str, select_objects: Callable[[], Callable[[], Photometry]]
) -> Box:
    """Return the button `label`, which shares objects with the team, and its outcome.

    `select_objects` runs at the click. The function that it returns reads them, in a task.
    """
    status, outcome = TaskStatus(), create_text(PRIVACY_NOTE, css_classes=["team-outcome"])

    def show_outcome(added: Addition) -> None:
        counts = f"{added.new_object_count:,} new candidates, {added.new_point_count:,} new points"
        outcome.value = f"Saved to the team: {counts}."

    def submit_objects() -> None:
        outcome.value = PRIVACY_NOTE
        with status.report_input_error():
            store, read_objects = session.team.get_store(), select_objects()
            priors, classifier = session.priors.create_priors(), session.classifier

            def save_objects(task: Task) -> Addition:
                return save_candidates(
                    store,
                    read_objects(),
                    session.team.author,
                    priors,
                    classifier=classifier,
                    progress=task.report_progress,
                )

            session.tasks.submit(
                status, save_objects, show_outcome, status=status, priority=Priority.UPLOAD
            )

    button = create_button(label, submit_objects, disabled=status.param.is_running)
    return create_column(
        button, outcome, create_error_text(status), visible=session.team.services.store is not None
    )


def create_broker_controls(session: Session) -> list[Any]:
    """Return a field for a ZTF or Rubin id, and a button that opens its photometry as a table."""
    if not session.team.services.allows_brokers:
        return [create_text(BROKERS_OFF_MESSAGE)]
    status, field = (
        TaskStatus(),
        pmui.TextInput(label="ZTF name or diaObjectId", max_length=40, **FIELD_LAYOUT),
    )

    def submit_id() -> None:
        object_id = (field.value_input or "").strip()
        session.tasks.submit(
            status,
            lambda _: encode_table(fetch_photometry(object_id), ".csv"),
            lambda content: session.editor.upload_files(
                {f"{object_id}.csv": content}, status=status
            ),
            status=status,
            priority=Priority.BATCH,
        )

    button = create_button(
        "Fetch", submit_id, variant="contained", disabled=status.param.is_running
    )
    return [
        create_row(field, button),
        create_error_text(status),
        create_text("This asks the ALeRCE broker, over the network."),
    ]
