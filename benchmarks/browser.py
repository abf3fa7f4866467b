"""The dashboard as a browser sees it: launch times, the cost of a prior change, and memory.

    python benchmarks/browser.py

Needs Chromium on the PATH, and Linux for the memory.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, Page, ViewportSize, sync_playwright

from snsieve import SCENARIOS
from snsieve.workflows.corrections import simulate_fits
from speed_inputs import write_simulated_visits

CHANGE_COUNT = 12
CATALOGUE_COUNT = 20_000
SCREEN = ViewportSize(width=1440, height=900)
# Milliseconds from the next key to the frame after the one in which the first map has new data.
START_TIMER = """(name) => {
    const {renderers} = Bokeh.documents[0].get_model_by_name(name)
    const source = renderers[name == "residuals" ? 2 : 0].data_source
    window.timed = new Promise((done, fail) => addEventListener("keydown", (key) => {
        setTimeout(() => fail(new Error(`${name} did not change`)), 600_000)
        const changed = () => {
            source.properties.data.change.disconnect(changed)
            const painted = () => done(performance.now() - key.timeStamp)
            requestAnimationFrame(() => requestAnimationFrame(painted))
        }
        source.properties.data.change.connect(changed)
    }, {once: true, capture: true}))
}"""
IS_PAINTED = """([name, layer]) => {
    const plot = window.Bokeh?.documents[0]?.get_model_by_name(name)
    const view = plot && Bokeh.index.find_one_by_id(plot.id)
    return view?.has_finished() && plot.renderers[layer].data_source.get_length()
}"""
MEASURE_PAN = """async () => {
    const plot = Bokeh.documents[0].get_model_by_name("residuals"), range = plot.x_range
    const start = performance.now()
    for (let frame = 0; frame < 30; frame++) {
        plot.document.interactive_start(plot)  // as the pan tool does
        range.setv({start: range.start * 1.01, end: range.end * 1.01})
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))
    }
    return (performance.now() - start) / 30
}"""
SECTIONS_BY_SLIDER = {"z": None, "σ(z)": None, "Host R_V": "Dust", "Colour scatter, mag": "Types"}


def read_server_url(server: subprocess.Popen[str]) -> str:
    assert server.stdout
    return next(m[0] for line in server.stdout if (m := re.search(r"http://\S+", line)))


@contextmanager
def run_server(page: Page, cache_directory: str, label: str) -> Iterator[int]:
    start = time.perf_counter()
    server = subprocess.Popen(
        [Path(sys.executable).with_name("snsieve"), "serve", "--no-browser", "--port", "0"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"NUMBA_CACHE_DIR": cache_directory, "SNSIEVE_CACHE": cache_directory},
    )
    try:
        page.goto(read_server_url(server))
        page.get_by_text(re.compile(r"Contamination \d")).wait_for()
        print(f"{label}: every plot drawn after {time.perf_counter() - start:.1f} s")
        yield server.pid
    finally:
        server.terminate()
        server.wait()


def measure_latency(page: Page, slider: Locator, plot: str, label: str) -> None:
    slider.focus()
    page.wait_for_timeout(2000)
    times = []
    for change in range(CHANGE_COUNT):
        page.evaluate(START_TIMER, plot)
        page.keyboard.press("ArrowRight" if change < CHANGE_COUNT / 2 else "ArrowLeft")
        times.append(page.evaluate("window.timed"))
        page.wait_for_timeout(1000)  # for the debounced views
    print(f"{label}: painted after {statistics.median(times):.0f} ms")


def wait_until_painted(page: Page, plot: str, layer: int) -> None:
    page.wait_for_function(IS_PAINTED, arg=[plot, layer], polling=50)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def find_visible(page: Page, role: Any, name: str) -> Locator:
    return page.get_by_role(role, name=name).locator("visible=true")


def select_option(page: Page, label: str, option: str) -> None:
    find_visible(page, "combobox", label).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.wait_for_timeout(2000)  # the menu takes the focus back when it has closed


def measure_sliders(page: Page) -> None:
    for name, section in SECTIONS_BY_SLIDER.items():
        if section:
            page.get_by_role("button", name=section, exact=True).click()
        measure_latency(page, page.get_by_role("slider", name=name, exact=True), "map_ia", name)
    page.get_by_role("button", name="Reset").click()


def measure_hubble_diagram(page: Page) -> None:
    page.wait_for_timeout(2000)
    page.get_by_role("button", name="Hubble diagram").focus()
    start = time.perf_counter()
    page.keyboard.press("Enter")
    wait_until_painted(page, "residuals", 2)
    print(f"The Hubble diagram opens in {time.perf_counter() - start:.1f} s")
    for section in ["Dust", "Types"]:
        find_visible(page, "button", section).click()
    for name in ["Largest host", "Host R_V", "Colour scatter"]:
        find_visible(page, "slider", name).press("PageDown")
        measure_latency(page, find_visible(page, "slider", name), "residuals", f"From {name} to w")


def measure_large_hubble_diagram(page: Page, directory: str) -> None:
    fits = simulate_fits(SCENARIOS["baseline"], 25, 8, classifiers=["base"], workers=2)
    fits = fits.rename(columns={"base": "p_ia"}).rename_axis("id")
    fits.to_csv(path := Path(directory, "large.csv"), float_format="%.6g")
    find_visible(page, "button", "Your own data").click()
    page.locator("label", has_text="Upload fits").locator("input").set_input_files(path)
    page.get_by_text("is drawn").wait_for()
    find_visible(page, "button", "Prior on cosmology").click()
    slider = find_visible(page, "slider", "Prior on Ωm")
    measure_latency(
        page, slider, "contours", f"From the prior on Ωm to w, for {len(fits):,} events"
    )
    print(f"Panning them takes {page.evaluate(MEASURE_PAN):.0f} ms a frame")


def measure_evolving_dark_energy(page: Page) -> None:
    """Time the contours of w0 and wa, and then restore the prior on Ωm."""
    find_visible(page, "button", "Prior on cosmology").click()
    select_option(page, "Outside knowledge", "DESI DR2 + Planck")
    slider = find_visible(page, "slider", "Contaminants brighter")
    measure_latency(page, slider, "contours", "From the contaminants to w0 and wa")
    select_option(page, "Outside knowledge", "Ωm")
    find_visible(page, "button", "Prior on cosmology").click()


def measure_other_realisation(page: Page) -> None:
    """Time the two changes that compute likelihoods: the realisation, and then the first R_V."""
    find_visible(page, "button", "Reset").click()
    for role, name, key in [
        ("button", "Another realisation", "Enter"),
        ("slider", "Host R_V", "PageUp"),
    ]:
        page.wait_for_timeout(2000)
        page.evaluate(START_TIMER, "residuals")
        find_visible(page, role, name).press(key)
        print(f"{name}, the first time: {page.evaluate('window.timed') / 1e3:.0f} s")


def measure_catalogue(page: Page, directory: str) -> None:
    """Time the table of the Catalogue page, for an upload that is written in `directory`."""
    path = write_simulated_visits(Path(directory, "visits.csv"), CATALOGUE_COUNT)
    page.get_by_role("button", name="2007 paper").click()
    page.locator("input[type=file]").first.set_input_files(path)
    page.locator(".verdict", has_text="S1").wait_for()
    start = time.perf_counter()
    page.get_by_role("button", name="Catalogue", exact=True).click()
    first_id = page.locator(".catalogue .tabulator-cell[tabulator-field=id]").first
    first_id.wait_for()
    print(f"{CATALOGUE_COUNT:,} visits are listed after {time.perf_counter() - start:.0f} s")
    sort = page.locator(".catalogue .tabulator-col[tabulator-field=p_ia]")
    for label, control in {
        "Sort": sort,
        "Next page": page.get_by_role("button", name="Next Page").first,
    }.items():
        page.wait_for_timeout(5000)  # for the plots below the table
        previous_id, start = first_id.inner_text(), time.perf_counter()
        control.click()
        while first_id.inner_text() == previous_id:
            page.wait_for_timeout(10)
        print(f"{label}: {(time.perf_counter() - start) * 1e3:.0f} ms")


def measure_new_tabs(browser: Browser, url: str) -> None:
    times, context = [], browser.new_context(viewport=SCREEN)
    for _ in range(8):
        page, start = context.new_page(), time.perf_counter()
        page.goto(url)
        wait_until_painted(page, "map_non_ia", 0)
        first = time.perf_counter() - start
        wait_until_painted(page, "hubble", 1)
        wait_until_painted(page, "chi2", 0)
        times.append([first, time.perf_counter() - start])
        page.close()
    usable, whole = map(statistics.median, zip(*times[1:], strict=True))
    print(f"A new tab has its controls, verdict and maps after {usable:.1f} s")
    print(f"and its two simulations after {whole:.1f} s")


def measure_dynamic_map(page: Page) -> None:
    script = str(Path(__file__).with_name("dynamic_map.py"))
    command = [
        sys.executable,
        "-m",
        "panel",
        "serve",
        script,
        "--address",
        "127.0.0.1",
        "--port",
        "0",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            page.goto(read_server_url(server).replace("localhost", "127.0.0.1"))
            measure_latency(
                page, page.get_by_role("slider"), "map_ia", "σ(z), through a DynamicMap"
            )
        finally:
            server.kill()


def main() -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as cache_directory:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for label in ["First launch ever", "Later launch"]:
            page = browser.new_page(viewport=SCREEN)
            page.set_default_timeout(120_000)
            with run_server(page, cache_directory, label) as pid:
                if label == "Later launch":
                    url = page.url.partition("?")[0]
                    measure_sliders(page)
                    measure_hubble_diagram(page)
                    measure_evolving_dark_energy(page)
                    measure_other_realisation(page)
                    measure_large_hubble_diagram(page, cache_directory)
                    page.goto(url)
                    measure_catalogue(page, cache_directory)
                    page.close()
                    measure_new_tabs(browser, url)
                    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
                    print(f"The server's peak memory: {int(peak) / 1024:.0f} MB")
                else:
                    page.get_by_role("button", name="Hubble diagram").click()
                    page.get_by_text("events fitted").wait_for()  # so that its kernels are compiled
                    page.close()
        measure_dynamic_map(browser.new_page(viewport=SCREEN))


if __name__ == "__main__":
    main()
