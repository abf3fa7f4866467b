"""A team store with candidates, and a stand-in for the broker on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd

import snsieve
from support.any_band import PEAK_MJD, simulate_points

ZTF_ID = "ZTF26aaaaaaa"
ZTF_POSITION = {"ra": 150.1, "dec": 2.2}
ZTF_REPLY = {
    "detections": [
        {"mjd": 61000.3 + day, "fid": fid, "magpsf": 19.6 - 0.2 * day, "sigmapsf": 0.1}
        | {"isdiffpos": 1, "diffmaglim": 20.5, "magpsf_corr": 17.0, **ZTF_POSITION}
        for day in (0, 2, 4)
        for fid in (1, 2)
    ],
    "non_detections": [{"mjd": 60995.3, "fid": 1, "diffmaglim": 20.6}],
}


def simulate_night(last_day):
    """Return the points of a Ia, "SN", and a type II, "other", up to `last_day` from their peak."""
    ia = simulate_points().assign(ra=150.0, dec=2.0)
    other = simulate_points("sn2p", -17.0, 0.1).assign(id="other", ra=330.0, dec=2.0)
    table = pd.concat([ia, other], ignore_index=True)
    return table[table["mjd"] <= PEAK_MJD + last_day]


def create_store(path, last_day=-6):
    """Return a store at `path` that holds `simulate_night` of `last_day`."""
    store, photometry = snsieve.TeamStore(path), snsieve.read_photometry(simulate_night(last_day))
    snsieve.save_candidates(store, photometry, "first", classifier="neural")
    return store


@contextmanager
def serve_broker(monkeypatch, directory):
    """Point ALeRCE's client at a local server, and yield that server.

    It answers with its attribute `reply`, a status and a body, or not at all if that is None. Its
    attribute `paths` lists the requests.
    """
    from alerce.utils import load_config

    is_closed = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            if server.reply is None:
                is_closed.wait()
                return
            status, body = server.reply
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply, server.paths = (200, ZTF_REPLY), []
        config, url = load_config(None), f"http://127.0.0.1:{server.server_port}"
        config["ztf"]["ZTF_API_URL"], config["multisurvey"]["URL_MS"] = url, f"{url}/"
        (path := directory / "alerce.json").write_text(json.dumps(config))
        monkeypatch.setenv("ALERCE_CONFIG_PATH", str(path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            is_closed.set()
            server.shutdown()
