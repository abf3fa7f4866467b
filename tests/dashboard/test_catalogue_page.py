"""The Catalogue page, driven through its parameters."""

import io
from dataclasses import replace

import holoviews as hv
import pandas as pd
import pytest
import xarray as xr

import snsieve
from snsieve.simulate.single_epoch import convert_sample_to_table
from snsieve.studies.single_epoch import PRESETS
from snsieve_dashboard.plots.legend import LegendItem, format_legend
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.state.tables import EXAMPLE_CATALOGUE
from snsieve_dashboard.theme import NON_IA_COLOUR
from support.classes import register_lfbot  # noqa: F401
from support.dashboard import open_pages, render_all_views, scroll_to_view, upload_text
from support.inputs import CLEAN


@pytest.fixture(scope="module")
def table():
    survey = snsieve.Survey.from_depths(PRESETS["DES"])
    return convert_sample_to_table(
        snsieve.simulate_survey(survey, {"Ia": 12, "II-P": 8}, photoz_sigma=0.02)
    )


@pytest.fixture
def pages(table):
    """The photometry is uploaded together with its table of objects."""
    session, columns = Session(), ["z", "zerr", "type"]
    files = {
        "objects.csv": table[["id", *columns]].drop_duplicates(),
        "points.csv": table.drop(columns=columns),
    }
    session.editor.upload_files({k: v.to_csv(index=False).encode() for k, v in files.items()})
    pages = open_pages(session, "Catalogue")
    yield pages
    session.tasks.close()


def test_page_matches_classify_catalogue(pages, table):
    page, expected = pages["Catalogue"], snsieve.classify_catalogue(snsieve.read_photometry(table))
    assert pd.read_parquet(io.BytesIO(page.export_table(".parquet")))["p_ia"].equals(
        expected["p_ia"]
    )
    stack = page.run.result.redshift_stack.sum("redshift")
    assert float(stack.sel(type="Ia")) == pytest.approx(expected["p_ia"].sum())
    assert render_all_views(page) == set(page.views) - {"Rates"}  # it waits for a click


def test_page_draws_a_registered_class(pages, lfbot):
    page = pages["Catalogue"]
    page.session.priors.add_class("LFBOT")
    page.run.submit_classification()
    assert render_all_views(page) == set(page.views) - {"Rates"}  # it waits for a click
    assert format_legend([LegendItem("LFBOT", lfbot.colour)]) in page.views["Redshifts"].card.legend


def test_scatter_draws_a_networks_non_ia_in_the_non_ia_colour(pages):
    page = pages["Catalogue"]
    page.run.result = replace(page.run.result, rows=page.run.result.rows.assign(type="non-Ia"))
    assert NON_IA_COLOUR in scroll_to_view(page, "Objects").card.legend


def test_filters_and_box_select_the_exported_rows(pages):
    page = pages["Catalogue"]
    rows = page.run.result.rows
    page.session.catalogue.param.update(type="Ia", impostor="no", redshift=(0.1, 0.6))
    page.run.box_selection = hv.dim("p_ia") >= 0.7
    expected = rows.query("p_ia >= 0.7 and not impostor and 0.1 <= z_post <= 0.6")["id"].tolist()
    assert 0 < len(expected) < len(rows)
    exported = pd.read_csv(io.BytesIO(page.export_table(".csv")))
    assert exported["id"].tolist() == expected
    assert "priors" in exported
    posteriors = xr.open_datatree(io.BytesIO(page.export_posteriors()), engine="h5netcdf")
    assert posteriors["id"].values.tolist() == expected
    page.run.clear_filters()
    assert len(page.run.listed_rows) == len(rows)


def test_type_filter_offers_only_types_that_match_an_object(pages):
    page = pages["Catalogue"]
    for name in page.session.catalogue.param.type.objects:
        page.session.catalogue.type = name
        assert len(page.run.listed_rows) > 0


def test_row_opens_its_object(pages):
    run = pages["Catalogue"].run
    row = run.result.rows.iloc[7]
    run.open_object(row["id"])
    assert pages["Candidate"].result.attrs["id"] == row["id"]
    assert float(pages["Candidate"].result["p_ia"]) == pytest.approx(row["p_ia"])


def test_single_candidate_replaces_the_example_but_not_the_users_catalogue(session, table):
    assert Session().catalogue.source == EXAMPLE_CATALOGUE
    assert session.catalogue.source == "Uploaded: clean.csv"
    upload_text(session, table.to_csv(index=False), "many.csv")
    upload_text(session, CLEAN, "one.csv")
    assert session.catalogue.source == "Uploaded: many.csv"


def test_follow_up_list_and_rates_follow_their_controls(session):
    page = open_pages(session, "Catalogue")["Catalogue"]
    follow_up, rates = scroll_to_view(page, "Follow-up"), scroll_to_view(page, "Rates")
    assert follow_up.table.value["id"].tolist() == ["A1"]
    session.catalogue.limit_mag = 20
    assert follow_up.card.summary.endswith(": 0; too faint: 1.")
    session.catalogue.night = "tomorrow"
    assert "must be a date like" in follow_up.card.error
    page.run.clear_filters()
    assert session.catalogue.limit_mag == 20
    rates.submit_counts()
    assert rates.counts.query("type != 'CC'")["count"].sum() == pytest.approx(1, abs=0.01)
    assert not rates.card.is_stale
