"""The settings that workspaces and links have in common."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from snsieve.core.errors import InputError
from snsieve.io.config import UnknownKeyError, validate_settings
from snsieve_dashboard.state.catalogue import CatalogueState
from snsieve_dashboard.state.fitting import FitState
from snsieve_dashboard.state.host import HostState
from snsieve_dashboard.state.hubble_choices import HubbleChoices
from snsieve_dashboard.state.lesson import LessonState
from snsieve_dashboard.state.saved_state import SavedState
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.state.survey import SurveyState

# Layouts for `create_schema`. The controls themselves validate the values of their `saved_keys`.
VIEW_KEYS = {"epoch": int, "whole": bool, "host": HostState.saved_keys}
OBJECT_KEYS = VIEW_KEYS | {"object": str, "photoz": Any}  # the open object, at the top level
COMMON_KEYS = {
    **dict.fromkeys(Session.saved_keys, Any),
    **OBJECT_KEYS,
    "fitting": FitState.saved_keys,
    "hubble": HubbleChoices.saved_keys,
    "catalogue": CatalogueState.saved_keys,
    "survey": SurveyState.saved_keys,
    "lesson": LessonState.saved_keys,
}


def get_sections(session: Session) -> dict[str, SavedState]:
    """Return the states of `session` that are saved as sections, by key."""
    return {
        "hubble": session.hubble.choices,  # first, as its bias corrections can move a cut
        "fitting": session.fitting,
        "catalogue": session.catalogue,
        "survey": session.survey,
        "lesson": session.lesson,
    }


def check_settings(schema: Any, settings: object) -> list[str]:
    """Return a message if `settings` has keys beyond `schema`; raise for an invalid value."""
    try:
        validate_settings(schema, settings)
    except UnknownKeyError as error:
        return [f"Some settings were ignored: {error}."]
    return []


def apply_settings(session: Session, settings: Mapping[str, Any]) -> list[str]:
    """Apply the `COMMON_KEYS` of `settings` to `session`, and return a message for any failure."""
    messages = _apply_object_settings(session, settings)
    for name, state in get_sections(session).items():
        state.set_values(settings.get(name, {}))
    session.set_values({"confidence": session.confidence, **settings})  # the model sets its default
    return messages


def _apply_object_settings(session: Session, settings: Mapping[str, Any]) -> list[str]:
    photometry = session.photometry
    if photometry.table is None or not settings.keys() & OBJECT_KEYS.keys():
        return []
    object_id = settings.get("object", photometry.object_id)
    if object_id not in photometry.table.objects.index:
        label = photometry.source
        photometry.open_table("")
        return [f"{label} has no object {object_id!r}, so none is open."]
    photometry.open_table(photometry.source, object_id)
    view = {key: settings[key] for key in VIEW_KEYS if key in settings}
    if settings.get("photoz"):  # format 1 has it beside `host`
        view["host"] = view.get("host", {}) | {"photoz": settings["photoz"]}
    photometry.set_view(view)
    return []


@contextlib.contextmanager
def report_invalid_settings(source_name: str) -> Iterator[None]:
    """Turn the errors that malformed settings cause into an `InputError` naming `source_name`."""
    try:
        yield
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
        raise InputError(f"{source_name} cannot be used: {error}") from None
