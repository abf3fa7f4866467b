"""The server's open tabs. A reloaded tab inherits its predecessor's state, and a logout ends it."""

import contextlib
import secrets
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import panel as pn
import param
from bokeh.models import CustomJS

from snsieve.core.errors import InputError
from snsieve_dashboard.state.links import create_link, open_link
from snsieve_dashboard.state.session import TEAM_PAGE, Session
from snsieve_dashboard.state.settings import get_sections
from snsieve_dashboard.state.workspaces import create_workspace, open_workspace
from snsieve_dashboard.widgets.components import TabLink

BROWSER_COOKIE = "snsieve_browser"
LOGIN_COOKIE = "user"
LOGOUT_URL = "logout"
ADDRESS_DELAY_SECONDS = 0.3
REDIRECT_GRACE_SECONDS = 1.0

_open_tabs: dict[str, Tab] = {}


class Tab:
    """Keeps the address up to date. It holds the tab's id and its link, never the user's data.

    The id alone gives access to nothing: a tab is inherited only by one with the same cookies.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.id = session, secrets.token_urlsafe(6)
        self._document: Any = pn.state.curdoc
        self.address_state = ""  # the link that this tab last put in its address
        browser_key = pn.state.cookies.get(BROWSER_COOKIE) or secrets.token_urlsafe(24)
        self.login = pn.state.cookies.get(LOGIN_COOKIE) if pn.state.user else None
        self.owner = browser_key, self.login
        self.link = TabLink(cookie=f"{BROWSER_COOKIE}={browser_key}", margin=0)

    def restore_address(self, arguments: Mapping[str, list[bytes]]) -> None:
        """Restore the state that the address's `arguments` name; raises `InputError` if invalid."""
        tab_id, state, candidate_id = (
            arguments.get(name, [b""])[0].decode(errors="replace")
            for name in ("tab", "state", "candidate")
        )
        if candidate_id:
            self.session.team.candidate_id, self.session.page = candidate_id, TEAM_PAGE
        predecessor = _open_tabs.get(tab_id)
        if predecessor and predecessor.owner == self.owner:
            open_workspace(self.session, create_workspace(predecessor.session))
            if predecessor.address_state == state:
                return
        if state:
            open_link(self.session, state)

    def register(self) -> None:
        """List the tab as open until its session ends, and start following its state."""
        session = self.session
        states: list[param.Parameterized] = [session, session.priors, session.host, session.team]
        for state in [*states, *get_sections(session).values(), session.photometry]:
            names = [name for name in state.param if name != "numbers"]
            state.param.watch(self._schedule_address, names)
        session.hubble.param.watch(self._schedule_address, "pinned")
        self._update_address()
        if session.tasks.is_served:
            _open_tabs[self.id] = self
            self._document.on_session_destroyed(lambda _: self._unregister())
            # `TabLink` shows its banner on this DOM event.
            announce = CustomJS(code="dispatchEvent(new Event('snsieve-disconnected'))")
            self._document.js_on_event("connection_lost", announce)

    def close(self) -> None:
        """Send the browser to the logout page, and empty the document in case it stays."""

        def clear_document() -> None:
            self._unregister()
            self._document.clear()

        _open_tabs.pop(self.id, None)
        tasks = self.session.tasks
        tasks.schedule((self, "redirect"), lambda: self.link.param.update(redirect_url=LOGOUT_URL))
        tasks.schedule((self, "clear"), clear_document, REDIRECT_GRACE_SECONDS)

    def _unregister(self) -> None:
        _open_tabs.pop(self.id, None)
        self.session.tasks.close()

    def _schedule_address(self, *_: object) -> None:
        if self.session.tasks.is_served:
            self.session.tasks.schedule(self, self._update_address, ADDRESS_DELAY_SECONDS)

    def _update_address(self) -> None:
        with contextlib.suppress(InputError):  # the address keeps the last valid priors
            self.address_state = create_link(self.session).state
            arguments = {"tab": self.id, "state": self.address_state}
            if self.session.page == TEAM_PAGE and (candidate_id := self.session.team.candidate_id):
                arguments["candidate"] = candidate_id
            self.link.query = urlencode(arguments)


def close_tabs(login: str | None) -> None:
    """Close every tab that was opened with the login cookie `login`."""
    for tab in list(_open_tabs.values()):
        if login and tab.login == login:
            tab.close()
