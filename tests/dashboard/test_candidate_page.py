"""The Candidate page, driven through its parameters."""

import re
from pathlib import Path

import numpy as np
import panel as pn
import pytest
from scipy.special import logit

import snsieve
from snsieve.io.spectra import parse_spectra
from snsieve.models.template_library import make_template
from snsieve.workflows.export import format_python_script
from snsieve_dashboard.notebook import CandidateView
from snsieve_dashboard.pages.candidate.report import create_report
from snsieve_dashboard.pages.candidate.save_controls import create_save_controls
from snsieve_dashboard.pages.candidate.state import PickedCell
from snsieve_dashboard.pages.candidate.verdict import describe_type
from snsieve_dashboard.plots.legend import LegendItem, format_legend
from snsieve_dashboard.state.priors import COMMON_DUST, FLAT_DUST
from snsieve_dashboard.state.session import Session
from snsieve_dashboard.state.tables import load_examples
from support.classes import register_lfbot  # noqa: F401
from support.dashboard import (
    open_pages,
    render_all_views,
    save_and_reopen,
    scroll_to_view,
    upload_text,
)
from support.inputs import CASES, CLEAN, format_template_text

DASHBOARD_DOC = Path(__file__).parents[2] / "docs/dashboard.md"


@pytest.fixture
def page(session):
    return open_pages(session)["Candidate"]


def get_p_ia(page):
    return float(page.result["p_ia"])


def test_page_matches_classify_candidate(page, clean_photometry):
    expected = snsieve.classify_candidate(clean_photometry)
    assert get_p_ia(page) == pytest.approx(float(expected["p_ia"]), abs=0.005)
    assert page.state.decision.is_impostor == bool(expected["impostor"])


def test_page_matches_classify_candidate_under_the_2007_model(page, clean_photometry):
    page.session.priors.model = "paper"
    page.session.priors.young = True
    expected = snsieve.classify_candidate(
        clean_photometry, snsieve.PAPER.replace(age=snsieve.YOUNG)
    )
    assert get_p_ia(page) == pytest.approx(float(expected["p_ia"]), abs=0.005)


def test_maps_name_the_date_of_their_ages():
    page = open_pages(Session())["Candidate"]
    page.session.priors.model = "paper"  # it uses the best epoch alone
    page.session.photometry.param.update(whole=True, epoch=26)
    assert page.views["Evidence"].card.caption.endswith("Age is at MJD 52908.5.")


def test_page_draws_every_view():
    page = open_pages(Session())["Candidate"]
    page.session.other_type = "AGN"  # the map of variability needs a variable type
    assert render_all_views(page) == set(page.views)
    assert "03D1au" in create_report(page.state.result, 99)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "expected_shift"),
    [
        ({"ia_fraction": 0.2}, logit(0.2) - logit(0.4)),  # exact; the others are regression values
        ({"young": True}, -0.48),
        ({"ages": (0, 30)}, 0.13),
        ({"dust": FLAT_DUST}, -0.91),
        ({"dust": COMMON_DUST, "dust_scale": 1.0}, -0.51),
        ({"rates": True}, 0.74),
        ({"blind": True}, -1.65),
        ({"slope": 0.5}, -0.61),
        ({"peak_snr": 0}, 0.37),
        ({"peak_mag": 23}, 0.35),
        ({"max_av": 0.2}, 0.02),
        ({"rv": 2.0}, 0.03),
        ({"abs_mag": -19.0}, -1.21),
        ({"mag_scatter": 0.5}, -0.36),
        ({"colour_scatter": 0.3}, -0.99),
        ({"h0": 60}, -0.81),
        ({"omega_m": 1.0}, -0.18),
        ({"w": -0.5}, 0.05),
    ],
    ids=str,
)
def test_prior_control_shifts_the_log_odds_and_reclassifies_the_sample(
    page, change, expected_shift
):
    residuals = scroll_to_view(page, "Hubble residuals")
    p_ia, sample = get_p_ia(page), residuals.sample
    page.session.priors.param.update(change)
    assert logit(get_p_ia(page)) - logit(p_ia) == pytest.approx(expected_shift, abs=0.02)
    assert abs(residuals.sample["p_ia"] - sample["p_ia"]).max() > 0.05
    assert residuals.sample["flux"].equals(sample["flux"])
    page.reset_controls()
    assert get_p_ia(page) == p_ia


def test_page_draws_a_registered_class_with_the_types_in_any_order(session, lfbot):
    priors = snsieve.POPULATION.with_class("LFBOT")
    session.priors.load_priors(priors.replace(types=priors.types[::-1]))
    page = open_pages(session)["Candidate"]
    for title in ["Evidence", "Data against the model", "Colours", "Prior and posterior"]:
        assert not scroll_to_view(page, title).card.is_stale
    assert page.state.result.maps.probability[0].sum() == pytest.approx(get_p_ia(page), abs=1e-3)
    assert format_legend([LegendItem("LFBOT", lfbot.colour)]) in page.views["Colours"].card.legend


def test_format_legend_escapes_the_label_and_the_colour():
    html = format_legend([LegendItem("<b>", "'red")])
    assert "&lt;b&gt;" in html
    assert "color:&#x27;red" in html


def test_prior_controls_keep_separate_values_for_each_type(session):
    session.priors.edited_type = "IIn"
    session.priors.abs_mag = -20
    session.priors.edited_type = "Ia"
    assert session.priors.create_priors() == snsieve.POPULATION.with_type("IIn", abs_mag=-20)


def test_reset_restores_the_redshift_and_the_reddening(page):
    p_ia = get_p_ia(page)
    page.session.host.param.update(z=0.3, zerr=0.2, mwebv=0.1)
    page.reset_controls()
    assert get_p_ia(page) == p_ia


@pytest.mark.slow
def test_residual_sample_follows_every_redshift_prior(page):
    residuals, host, results = scroll_to_view(page, "Hubble residuals"), page.session.host, set()
    host.set_tabulated_prior(snsieve.Tabulated([0.2, 0.3, 0.4], [0, 1, 0]))
    for prior_name in host.param.kind.objects:
        host.kind = prior_name
        results.add((get_p_ia(page), residuals.sample.attrs["photoz_sigma"]))
    assert len(results) == 5


@pytest.mark.slow
@pytest.mark.parametrize("label", load_examples())
def test_example_opens_at_its_first_and_last_epoch(page, label):
    photometry = page.session.photometry
    photometry.source = label
    for epoch in {0, len(photometry.curve.epochs) - 1}:
        photometry.epoch = epoch
        assert page.result.attrs["id"] == photometry.curve.id
        assert page.result["mjd"].max() < photometry.curve.epochs[epoch].mjd + 3.1
    assert {"Evidence", "Impostor tests", "Hubble residuals"} <= render_all_views(page)


@pytest.mark.slow
def test_epoch_slider_adds_epochs(page):
    photometry = page.session.photometry
    photometry.source = "Real II: SN 2016bkv"
    photometry.param.update(whole=True, epoch=0)
    first = page.result
    photometry.epoch = 20
    assert page.result.sizes["point"] > 10 * first.sizes["point"]
    assert get_p_ia(page) < float(first["p_ia"])
    assert scroll_to_view(page, "What to observe next").gains["mjd"][0] > page.result["mjd"].max()


@pytest.mark.slow
def test_uploaded_template_can_be_switched_off(page):
    priors, p_ia = page.session.priors, get_p_ia(page)
    before = page.result
    priors.edited_type = "IIn"
    spectra = parse_spectra(format_template_text("hsiao").encode(), "like-a-ia.dat")
    priors.add_template(make_template("like-a-ia.dat", *spectra))
    change = abs(page.result["posterior"] - before["posterior"]).sum(["redshift", "age"])
    relative_change = change / before["p_type"]
    assert relative_change.sel(type="IIn") > 0.3
    assert relative_change.drop_sel(type="IIn").max() < 0.01
    priors.use_library = False
    assert get_p_ia(page) == p_ia


def test_unusable_object_hides_the_previous_result(page):
    upload_text(page.session, CLEAN.replace("A1", "C3").replace(",0.5,", ",0,"))
    assert (page.result, page.verdict.text.value) == (None, "")
    assert "C3 cannot be classified" in page.problem.value


def test_invalid_prior_keeps_the_result_of_the_same_object(page):
    result = page.result
    page.session.host.kind = "Table"
    assert page.result is result
    assert "last good result" in page.problem.value
    page.session.host.kind = "Gaussian"
    assert page.problem.value == ""


def test_spectroscopic_redshift_shows_age_against_dust(page):
    page.session.host.kind = "Spectroscopic"
    maps = page.state.result.maps
    assert maps.x_name == "av"
    assert maps.probability[0].sum() == pytest.approx(get_p_ia(page), abs=1e-3)
    page.state.picked_cell = PickedCell("av", 1.0, 10.0, True)
    (fit,) = page.state.result.fits
    assert (fit.type, fit.redshift) == ("Ia", 0.5)
    assert (fit.av, fit.age) == pytest.approx((1.0, 10.0), abs=0.3)


def test_maps_frame_and_resolve_a_nearby_supernova_with_no_redshift():
    session = Session()
    session.page = "Catalogue"
    session.photometry.source = "Real II: SN 2016bkv"
    session.host.kind = "None"
    page = open_pages(session)["Candidate"]
    maps, (low, high) = page.state.result.maps, page.state.result.maps.x_frame
    assert low < page.result["z_low"] < page.result["z_high"] < high < 0.2
    assert (high - low) / np.diff(maps.x_edges)[0] >= 25
    assert maps.probability.sum() == pytest.approx(float(page.result["posterior"].sum()), rel=0.02)
    session.full_range = True
    assert page.state.result.maps.x_frame[1] > 1


def test_impostor_tests_name_the_test_that_fired():
    session = Session()
    session.photometry.source = "Simulated: nucleus in two bands"
    session.priors.edited_type = "AGN"
    session.priors.share = 0.04
    page = open_pages(session)["Candidate"]
    assert scroll_to_view(page, "Impostor tests").card.summary.startswith("The AGN test fires.")
    verdict = page.verdict.text.value
    assert page.result["p_type"].sel(type="AGN") < 0.5
    assert "Possibly an AGN" in verdict
    assert "σ too" not in verdict


@pytest.mark.parametrize(
    ("example", "conclusion", "variable_type"),
    [
        ("Real SLSN: SN 2019nhs", "a superluminous supernova fits best", ""),
        ("Simulated: tidal disruption", "Probably a tidal disruption event.", ""),
        ("Simulated: kilonova", "Probably a kilonova.", ""),
        ("Simulated: variable star", "Probably a Galactic variable, flare or nova.", "star"),
    ],
)
def test_verdict_names_the_class_of_each_example(example, conclusion, variable_type):
    session = Session()
    session.photometry.source = example
    page = open_pages(session)["Candidate"]
    assert conclusion in page.verdict.text.value
    assert page.state.result.variable_type == variable_type
    assert page.views["Variability"].card.visible == bool(variable_type)


def test_verdict_says_that_noise_is_unknown(page):
    upload_text(page.session, (CASES / "noise.csv").read_text())
    assert "Unknown: these fluxes could be pure noise." in page.verdict.text.value


def test_other_type_selects_the_map_the_fit_and_the_light_curve(page):
    view = scroll_to_view(page, "Light curve")
    page.session.other_type = "TDE"
    result = page.state.result
    p_tde = float(page.result["p_type"].sel(type="TDE"))
    assert result.maps.probability[1].sum() == pytest.approx(p_tde, rel=0.05)
    assert result.maps.log_evidence.max(axis=(1, 2)).tolist() == [0, 0]
    assert [fit.type for fit in result.fits] == ["Ia", "TDE"]
    assert (view.hypothesis.options["If TDE"], view.hypothesis.value) == ("not Ia", "not Ia")
    page.state.picked_cell = PickedCell(result.maps.x_name, 0.5, 20, is_ia=False)
    assert [fit.type for fit in page.state.result.fits] == ["TDE"]
    page.session.priors.model = "paper"
    assert (page.session.other_type, page.state.result.other_type) == ("All others", "")


def test_host_controls_change_the_odds_only_if_switched_on(page):
    def get_p_agn():
        return float(page.result["p_type"].sel(type="AGN"))

    initial = get_p_agn()
    page.session.host.param.update(has_sep=True, host_sep=0.05)
    assert get_p_agn() == initial
    page.session.priors.hosts = True
    assert get_p_agn() > 5 * initial
    reopened = save_and_reopen(page.session)
    assert reopened.priors.create_priors().hosts
    assert reopened.photometry.candidate.metadata["host_sep"] == 0.05


def test_describe_type_distinguishes_a_peculiar_ia_from_a_normal_one():
    assert describe_type(0.01, "91bg") == (
        "Very unlikely to be a normal type Ia; a faint, peculiar Ia (91bg) fits best."
    )


@pytest.mark.slow
@pytest.mark.parametrize("prior_name", ["Table", "Gaussian", "Spectroscopic", "Range", "None"])
def test_python_script_reproduces_the_page(session, prior_name):
    object_id = "'\\); 1/0 #"
    rows = "".join(f"{object_id},{60100 + day},mine,22.{day},0.1\n" for day in (0, 4, 8))
    session.editor.upload_files(
        {
            "mine.csv": f"id,mjd,band,mag,magerr\n{rows}".encode(),
            "filters.csv": b"band,wave,trans\nmine,6000,1\nmine,7000,1",
        }
    )
    session.photometry.epoch = 1
    session.host.set_tabulated_prior(snsieve.Tabulated([0.3, 0.4, 0.6], [0, 1, 0]))
    session.host.param.update(kind=prior_name, mwebv=0.1)
    session.priors.param.update(young=True, rv=2.4)
    page, namespace, photometry = open_pages(session)["Candidate"], {}, session.photometry
    exec(
        format_python_script(
            photometry.table, photometry.candidate, session.priors.create_priors()
        ),
        namespace,
    )
    assert namespace["result"].attrs["id"] == page.result.attrs["id"] == object_id
    for name in ["p_ia", "z_post", "chi2"]:
        assert float(namespace["result"][name]) == pytest.approx(float(page.result[name]), rel=1e-6)


def test_save_controls_show_the_script_and_the_link(page):
    buttons, _, note, copy_box, _ = create_save_controls(page.state)
    *_, script_button, link_button = buttons.objects
    script_button.clicks += 1
    assert (copy_box.title, copy_box.visible, note.value) == ("Python", True, "")
    assert "snsieve.classify_candidate(" in copy_box.value
    link_button.clicks += 1
    assert (copy_box.title, copy_box.value[:7]) == ("Link", "?state=")
    assert note.value.startswith("A link cannot hold")


def test_notebook_example_in_the_docs_follows_its_controls(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(CLEAN, "candidate.csv")
    (example,) = re.findall(r"```python\n(.*?)```", DASHBOARD_DOC.read_text("utf-8"), re.S)
    *statements, expression = example.splitlines()
    namespace = {}
    with pn.config.set(inline=pn.config.inline):  # restores what the example changes
        exec("\n".join(statements), namespace)
    view = eval(expression, namespace)
    assert isinstance(view, CandidateView)
    view.__panel__().get_root()
    view.session.host.param.update(kind="Spectroscopic", z=0.3)
    assert (view.page.result.attrs["id"], float(view.page.result["z_post"])) == ("A1", 0.3)
