"""The controls of the Catalogue, Hubble diagram, Survey lab and Lessons pages in Chromium."""

import json
import re

import numpy as np
from playwright.sync_api import expect

import snsieve
from support.browser import (
    choose_option,
    click_button,
    download_file,
    drag_mouse,
    find_card,
    find_menu,
    find_visible,
    reload_tab,
    upload_files,
    wait_for_candidate,
    wait_for_plot,
)

# A plot that has been replaced stays in the document for a while.
COUNT_SELECTED = """[...Bokeh.documents[0].all_models]
    .findLast((model) => model.name == "catalogue_chi2").renderers
    .map((layer) => layer.data_source.get_length()).filter((count) => count > 1).at(-1)"""


def format_distances(w):
    redshifts = np.linspace(0.02, 1, 40)
    moduli = snsieve.Cosmology(70, 0.311, w).compute_distance_modulus(redshifts)
    return "z,mu,mu_err\n" + "".join(
        f"{z},{mu},0.02\n" for z, mu in zip(redshifts, moduli, strict=True)
    )


def test_catalogue_box_is_linked_and_cleared_by_either_control(page):
    click_button(page, "Catalogue")
    listed = page.locator("#listed-count")
    expect(listed).to_have_text("400")
    reset_tool = find_card(page, "Objects").locator("[title='Reset']").first
    for clear_selection in [reset_tool.click, lambda: click_button(page, "Clear")]:
        frame = wait_for_plot(page, "catalogue_z_post")
        drag_mouse(page, (frame["x"] + 5, frame["y"] + 2), (frame["x"] + 200, frame["y"] + 60))
        expect(listed).not_to_have_text("400")
        page.wait_for_function(f"{COUNT_SELECTED} == {listed.inner_text()}")
        assert (
            len(download_file(page, "CSV").read_text().splitlines()) == int(listed.inner_text()) + 1
        )
        clear_selection()
        expect(listed).to_have_text("400")
        page.wait_for_function(f"{COUNT_SELECTED} == 400")

    first_id = page.locator(".catalogue .tabulator-cell[tabulator-field=id]").first
    page.locator(".catalogue .tabulator-col[tabulator-field=p_ia]").click()
    expect(first_id).not_to_have_text("S1")
    object_id = first_id.inner_text()
    first_id.click()
    wait_for_candidate(page, object_id)


def test_catalogue_takes_photometry_with_its_objects(page):
    click_button(page, "Catalogue")
    expect(page.locator(".catalogue-text")).to_be_visible()
    points = "id,band,mag,magerr\nB,desr,22.4,0.1\nB,desi,22.5,0.1\nC,desr,21,0.1\n"
    upload_files(page, {"objects.csv": "id,z\nB,0.4\nC,0.2\n", "points.csv": points})
    expect(page.locator(".catalogue-text")).to_contain_text("2 of 2")
    redshifts = page.locator(".catalogue .tabulator-cell[tabulator-field=z_post]")
    expect(redshifts).to_have_text(["0.400", "0.200"])


def test_hubble_diagram_follows_a_slider_beside_a_pin(page):
    click_button(page, "Hubble diagram")
    headline = page.locator(".w-text")
    expect(headline).to_contain_text("Δw from contamination")
    choose_option(page, "Classifier", "None: all are Ia")
    expect(headline).to_contain_text("100.0%")
    pinned_w = page.locator("#w").inner_text()
    click_button(page, "Pin")
    find_visible(page, "slider", "Contaminants' rate, ×").press("Home")
    expect(page.locator("#delta_w")).to_have_text("+0.0000")
    expect(headline).to_contain_text(pinned_w)
    expect(headline).to_contain_text("Classifier: None: all are Ia")


def test_uploaded_sample_is_named_beside_its_w(page):
    click_button(page, "Hubble diagram")
    click_button(page, "Your own data")
    menu = find_menu(page, "Sample")
    for name, w in [("first.csv", -0.7), ("second.csv", -1.3)]:
        upload_files(page, {name: format_distances(w)}, "Upload fits or distances")
        expect(menu).to_contain_text(name)
        expect(page.locator("#w")).to_have_text(re.compile(f"^−({-w}0|{-w - 0.1:.1f}9|{-w}1)"))
    expect(find_visible(page, "button", "Selection")).to_have_count(0)
    reload_tab(page, "sample")
    expect(menu).to_contain_text("second.csv")
    choose_option(page, "Sample", "first.csv")
    expect(page.locator("#w")).to_have_text(re.compile("^−0.[67]"))
    click_button(page, "Export")
    assert json.loads(download_file(page, "JSON").read_text())["sample"] == "Yours: first.csv"


def test_survey_lab_cancels_and_exports(page):
    click_button(page, "Survey lab")
    expect(page.locator(".lab-text")).to_contain_text("4,000 supernovae")
    choose_option(page, "Supernovae", "100,000")
    click_button(page, "Run")
    progress_bar = page.locator("[role=progressbar][aria-valuenow]").locator("visible=true").last
    expect(progress_bar).to_have_attribute("aria-valuenow", re.compile(r"^[1-9]\d?$"))
    click_button(page, "Cancel")
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    assert download_file(page, "Export CSV").read_text().startswith("quantity,")


def test_lessons_plot_shares_a_small_screen_with_its_text(page):
    page.set_viewport_size({"width": 1024, "height": 768})
    click_button(page, "Lessons")
    choose_option(page, "Lesson", "Catching an AGN")
    click_button(page, "Show the answer")
    expect(page.locator(".answer")).to_contain_text("Here χ² =")
    expect(page.locator(".answer")).to_be_in_viewport()
    assert wait_for_plot(page, "chi2")["bottom"] <= 768


def test_hubble_diagrams_download_holds_its_events(page):
    click_button(page, "Hubble diagram")
    wait_for_plot(page, "residuals")
    tool = find_card(page, "Hubble diagram").locator("[title='Download the data']").last
    with page.expect_download() as download:
        tool.click()
    assert download.value.suggested_filename == "residuals.json"
    assert len(json.loads(download.value.path().read_bytes())["layers"][2]["z"]) > 1500
