"""One night, as two people who are logged in would spend it."""

import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

from support.browser import (
    SERVE_ARGUMENTS,
    choose_option,
    click_button,
    download_file,
    find_card,
    find_visible,
    open_context,
    open_tab,
    reload_tab,
    run_server,
    scroll_to_card,
    upload_files,
    wait_for_candidate,
    wait_for_plot,
)
from support.team import ZTF_ID, serve_broker, simulate_night

NOTE = "<b>Si II</b> & <img src=x>"


def log_in(context, url, name):
    page = open_tab(context, url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill("a long phrase")
    page.keyboard.press("Enter")
    return page


def fill_field(page, label, text):
    field = find_visible(page, "textbox", label, exact=False)
    field.fill(text)
    field.press("Enter")


def test_two_users_share_a_night(browser, context, tmp_path, monkeypatch):
    store = tmp_path / "team.sqlite"
    options = ["--port", "0", "--basic-auth", "a long phrase", "--store", store, "--brokers"]
    with (
        serve_broker(monkeypatch, tmp_path),
        run_server(*SERVE_ARGUMENTS, *options) as url,
        open_context(browser) as other_context,
    ):
        first, second = log_in(context, url, "observer"), log_in(other_context, url, "analyst")
        wait_for_candidate(first, "03D1au")
        find_visible(first, "button", "Look up at a broker").click()
        find_visible(first, "textbox", "ZTF name", exact=False).fill(ZTF_ID)
        click_button(first, "Fetch")
        wait_for_candidate(first, ZTF_ID)
        click_button(second, "Team")
        expect(second.get_by_text("No candidate is listed")).to_be_visible()  # it is private

        click_button(first, "Catalogue")
        choose_option(first, "Classifier", "Neural, any bands")
        upload_files(first, {"night.csv": simulate_night(-6).to_csv(index=False)})
        expect(first.locator("#listed-count")).to_have_text("2")
        card = scroll_to_card(first, "Follow-up")
        fill_field(first, "Site", "Paranal")
        expect(card).to_contain_text("Targets on the night of 2023-02-19: 1; not observable: 1")
        expect(card.locator(".tabulator-row svg")).to_have_count(1)
        assert pd.read_csv(download_file(first, "Target list"))["id"].tolist() == ["SN"]
        scroll_to_card(first, "Rates")
        click_button(first, "Count")
        wait_for_plot(first, "counts")
        click_button(first, "Save the listed objects to the team")
        expect(first.locator(".team-outcome")).to_contain_text("2 new candidates, 40 new points")

        second.locator(".team").get_by_text("SN", exact=True).click()
        find_card(second, "SN").get_by_role("combobox").click()
        second.get_by_role("option", name="follow up").click()
        click_button(second, "Save")
        find_visible(second, "textbox", "A note").fill(NOTE)
        click_button(second, "Add note")
        expect(second.locator(".team-log")).to_contain_text(f"analyst{NOTE}")
        expect(find_visible(second, "textbox", "A note")).to_have_value("")
        first.goto(
            second.get_by_role("link", name="Link to this candidate").evaluate("a => a.href")
        )
        expect(first.locator(".team-log")).to_contain_text("analyststatus: new → follow up")

        simulate_night(6).to_csv(tmp_path / "later.csv", index=False)
        subprocess.run(
            [sys.executable, "-m", "snsieve", "ingest", tmp_path / "later.csv", "--store", store],
            check=True,
        )
        for page in (first, second):
            expect(page.locator(".team-log")).to_contain_text("from 28 points")
        reload_tab(second, "candidate=SN")
        click_button(second, "Open on the Candidate page")
        wait_for_candidate(second, "SN")
