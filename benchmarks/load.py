"""A team on one server, on loopback: latency under load, and memory.

    python benchmarks/load.py [USERS [SECONDS [TABS]]]

Each of 20 users moves a prior every two seconds for five minutes; then 200 tabs open and close.
The users speak Bokeh's protocol with no browser, so that the two cores are the server's.
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

from browser import read_server_url
from process_usage import measure_resident_mb

INTERVAL_SECONDS = 2.0
SESSION_EXPIRY_SECONDS = 25
SLIDER_RANGES = {"σ(z)": (0.03, 0.2), "z": (0.4, 0.6)}
FIRST_SCREEN_CARDS = {"Light curve", "Impostor tests", "Hubble residuals"}


def iterate_models(node: Any) -> Iterator[dict[str, Any]]:
    """Yield every serialised model in the JSON value `node`."""
    if isinstance(node, dict | list):
        if isinstance(node, dict) and "attributes" in node:
            yield node
        for child in node.values() if isinstance(node, dict) else node:
            yield from iterate_models(child)


class Tab:
    """Sends what a browser does with the Candidate page's first screen in view."""

    async def connect(self, url: str) -> None:
        page = (await AsyncHTTPClient().fetch(url, request_timeout=120)).body.decode()
        token = re.findall(r'"token":\s*"([^"]+)"', page)[0]
        self.socket = await websocket_connect(f"ws{url[4:]}ws", subprotocols=["bokeh", token])
        await self.read_frame("ACK")
        await self.send_message("PULL-DOC-REQ", {})
        frame = await self.read_frame('"roots"')
        await self.send_event("document_ready")
        if '"Slider"' not in frame:  # the page follows if the client connected before it was built
            frame = await self.read_frame('"Slider"')
        self.slider_ids = {}
        for model in iterate_models(json.loads(frame)):
            class_name, data = map(model["attributes"].get, ["class_name", "data"])
            if class_name == "Slider":
                self.slider_ids[data["attributes"]["label"]] = model["id"]
            elif class_name == "Slot":
                await self.set_flag(data["id"], "has_content")
            elif class_name == "Card" and data["attributes"]["title"] in FIRST_SCREEN_CARDS:
                await self.set_flag(data["id"], "is_in_view")
        self.maps_received = asyncio.Event()
        self.receiver = asyncio.create_task(self.receive_patches())

    async def send_message(self, message_type: str, content: dict[str, Any]) -> None:
        parts = [{"msgid": str(time.time_ns()), "msgtype": message_type}, {}, content]
        # All parts are queued before any is awaited, so that two messages cannot interleave.
        await asyncio.gather(*[self.socket.write_message(json.dumps(part)) for part in parts])

    async def send_event(self, name: str, **values: Any) -> None:
        entries = {"type": "map", "entries": list(values.items())}
        data = {"type": "event", "name": name, "values": entries}
        event = {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": data}
        await self.send_message("PATCH-DOC", {"events": [event]})

    async def set_flag(self, model_id: str, name: str) -> None:
        event = {"kind": "ModelChanged", "model": {"id": model_id}, "attr": name, "new": True}
        await self.send_message("PATCH-DOC", {"events": [event]})

    async def read_frame(self, text: str) -> str:
        """Return the next frame that contains `text`."""
        while not (isinstance(frame := await self.socket.read_message(), str) and text in frame):
            if frame is None:
                raise ConnectionError
        return frame

    async def receive_patches(self) -> None:
        while True:
            frame = await self.read_frame('"events"')
            if '"non_ia"' in frame:
                self.maps_received.set()
            if '"attr":"content"' in frame:
                for event in json.loads(frame)["events"]:
                    if event.get("attr") == "content":
                        await self.set_flag(event["model"]["id"], "has_content")

    async def move_slider(self, label: str, value: float) -> float:
        """Return the seconds until the new evidence maps arrive."""
        start_time = time.perf_counter()
        self.maps_received.clear()
        await self.send_event("data_event", model={"id": self.slider_ids[label]}, data=value)
        await asyncio.wait_for(self.maps_received.wait(), 60)
        return time.perf_counter() - start_time

    def close(self) -> None:
        self.receiver.cancel()
        self.socket.close()


async def open_tab(url: str) -> Tab:
    await (tab := Tab()).connect(url)
    return tab


async def measure_latencies(tab: Tab, duration_seconds: float, seed: int) -> list[float]:
    rng, latencies = np.random.default_rng(seed), []
    await asyncio.sleep(rng.uniform(0, INTERVAL_SECONDS))
    for _ in range(int(duration_seconds / INTERVAL_SECONDS)):
        label = str(rng.choice(list(SLIDER_RANGES)))
        latencies.append(await tab.move_slider(label, rng.uniform(*SLIDER_RANGES[label])))
        await asyncio.sleep(max(INTERVAL_SECONDS - latencies[-1], 0))
    return latencies


async def measure_load(
    url: str, pid: int, user_count: int = 20, duration_seconds: int = 300, tab_count: int = 200
) -> None:
    tabs = [await open_tab(url)]
    await measure_latencies(tabs[0], 30, user_count)
    single_user_mb = measure_resident_mb(pid)
    tabs += [await open_tab(url) for _ in range(user_count - 1)]
    users = (measure_latencies(tab, duration_seconds, seed) for seed, tab in enumerate(tabs))
    latencies = np.concatenate(await asyncio.gather(*users))
    median_ms, p95_ms = np.quantile(latencies, [0.5, 0.95]) * 1e3
    print(f"{latencies.size} updates: median {median_ms:.0f} ms, 95% within {p95_ms:.0f} ms")
    per_user_mb = (measure_resident_mb(pid) - single_user_mb) / (user_count - 1)
    print(f"{single_user_mb:.0f} MB for one user, {per_user_mb:.0f} MB for each further one")
    for tab in tabs:
        tab.close()
    for closed_count in range(1, tab_count + 1):
        tab = await open_tab(url)
        await tab.move_slider("z", 0.45)
        tab.close()
        if closed_count % 50 == 0:
            await asyncio.sleep(SESSION_EXPIRY_SECONDS)
            print(f"After {closed_count} tabs: {measure_resident_mb(pid):.0f} MB")


def main() -> None:
    command = [sys.executable, "-m", "snsieve", "serve", "--no-browser", "--port", "0"]
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
    ):
        try:
            asyncio.run(measure_load(read_server_url(server), server.pid, *map(int, sys.argv[1:])))
        finally:
            server.terminate()
            errors.seek(0)
            print(f"Errors in the server's log: {errors.read() or 'none'}")


if __name__ == "__main__":
    main()
