"""`snsieve serve`."""

import contextlib
import errno
import ipaddress
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import panel as pn
from bokeh.server.util import bind_sockets
from panel.auth import LogoutHandler
from panel.io.server import get_server

from snsieve.core.errors import InputError
from snsieve.models.template_library import Library
from snsieve.storage.team.store import TeamStore
from snsieve.workflows.team import get_default_store_path
from snsieve_dashboard.app import ServedData, create_app
from snsieve_dashboard.runtime.process import configure_process
from snsieve_dashboard.runtime.tabs import LOGIN_COOKIE, LOGOUT_URL, close_tabs
from snsieve_dashboard.runtime.tasks import set_concurrency
from snsieve_dashboard.state.team import Services

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
# A closed tab's session, from which a reload inherits, is freed after about this time.
SESSION_EXPIRY: dict[str, Any] = {
    "check_unused_sessions_milliseconds": 5000,
    "unused_session_lifetime_milliseconds": 15_000,
}


class ClosingLogoutHandler(LogoutHandler):
    """Also closes the user's open tabs, whose connections would outlive the cookie."""

    def get(self) -> None:
        close_tabs(self.get_cookie(LOGIN_COOKIE))
        super().get()


def serve(
    files: Sequence[Path],
    library: Library,
    *,
    port: int,
    address: str,
    show: bool,
    basic_auth: str | None = None,
    oauth_provider: str | None = None,
    public_demo: bool = False,
    origins: Sequence[str] = (),
    prefix: str = "",
    threads: int | None = None,
    store_path: Path | None = None,
    allows_brokers: bool | None = None,
) -> None:
    """Serve the dashboard until interrupted. docs/serving.md explains the options."""
    login: dict[str, Any] = {"basic_auth": basic_auth, "oauth_provider": oauth_provider}
    if not (any(login.values()) or public_demo or _is_loopback(address)):
        raise InputError(
            f"anyone could reach {address}: set --basic-auth or --oauth-provider, or ask for "
            "a --public-demo"
        )
    if oauth_provider and not (
        pn.config.oauth_key and pn.config.oauth_secret and pn.config.oauth_encryption_key
    ):
        raise InputError(
            "OAuth needs PANEL_OAUTH_KEY, PANEL_OAUTH_SECRET and PANEL_OAUTH_ENCRYPTION"
        )
    if basic_auth and basic_auth.endswith(".json") and not Path(basic_auth).is_file():
        raise InputError(f"{basic_auth} does not exist")  # or its name would be the password
    if public_demo and store_path:
        raise InputError("a --public-demo has no --store, as anyone could write to it")
    # A proxy or a login makes a loopback server more than one person's.
    is_personal = _is_loopback(address) and not (any(login.values()) or public_demo or origins)
    has_default_store = (
        _is_loopback(address) and not public_demo and (is_personal or any(login.values()))
    )
    store_path = store_path or (get_default_store_path() if has_default_store else None)
    store = TeamStore(store_path) if store_path else None
    if store:
        store.get_revision()  # refuses another file before the server starts
    services = Services(store, is_personal if allows_brokers is None else allows_brokers)
    served_data = replace(ServedData.read_paths(files, library), services=services)
    if any(login.values()):
        login["logout_template"] = str(TEMPLATE_DIRECTORY / "logout.html")
        login["extra_patterns"] = [(f"/{LOGOUT_URL}", ClosingLogoutHandler)]
    if basic_auth:
        login["login_template"] = str(TEMPLATE_DIRECTORY / "login.html")
    if threads:
        set_concurrency(threads)
    try:
        port = port or _find_free_port(address)
        hosts = {"localhost", "127.0.0.1", address}
        server = get_server(
            {"/": lambda: create_app(served_data)},
            port=port,
            address=address,
            title="snsieve",
            prefix=prefix,
            websocket_origin=[*origins, *(f"{host}:{port}" for host in hosts if ":" not in host)],
            cookie_secret=pn.config.cookie_secret or secrets.token_urlsafe(32),
            # Or anyone who saw a tab's id could name it, and join that tab.
            sign_sessions=True,
            secret_key=secrets.token_bytes(32),
            websocket_nodelay=True,
            **login | SESSION_EXPIRY,
        )
    except OSError as error:
        cause = "it is in use; choose another --port" if error.errno == errno.EADDRINUSE else error
        raise InputError(f"cannot listen on {address}:{port}: {cause}") from None
    configure_process()
    print(f"snsieve is at http://{address}:{port}{server.prefix}/ (Ctrl-C stops it)", flush=True)
    server.start()
    if show:
        server.io_loop.add_callback(server.show, "/")
    with contextlib.suppress(KeyboardInterrupt):
        server.io_loop.start()


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def _find_free_port(address: str) -> int:
    """The allowed origins name the port, so it has to be known before the server starts."""
    sockets, port = bind_sockets(address, 0)
    for socket in sockets:
        socket.close()
    return port
