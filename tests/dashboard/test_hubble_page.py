"""The Hubble diagram page, driven through its parameters."""

import json
from operator import attrgetter

import pytest

import snsieve
from snsieve_dashboard.pages.hubble.exports import export_result
from snsieve_dashboard.state.hubble_uploads import UploadedBias, UploadedSample
from snsieve_dashboard.state.links import create_link, open_link
from snsieve_dashboard.state.session import HUBBLE_PAGE, Session
from support.classes import register_lfbot  # noqa: F401
from support.classifiers import register_point_count  # noqa: F401
from support.cosmology import DOVEKIE
from support.dashboard import open_pages, render_all_views, save_and_reopen, scroll_to_view


@pytest.fixture
def pages(session):
    return open_pages(session, HUBBLE_PAGE)


@pytest.fixture
def page(pages):
    return pages[HUBBLE_PAGE]


def get_number(page, name):
    assert page.status.error == ""
    return page.state.result.outcome.collect_scalars()[name]


def format_fits(page, row_step=1):
    table = page.state.result.outcome.table.drop(columns=["rate_threshold", "has_true_type"])
    table = table.rename(columns={"p_ia": "PROB_A"}).assign(PROB_B=0.5)
    return table[::row_step].to_csv(index=False).encode()


def test_page_shows_what_python_computes(page):
    choices = snsieve.Choices(bias=snsieve.prepared_bias())
    expected = snsieve.analyse_sample(snsieve.draw_sample(), choices).result
    assert get_number(page, "w") == expected["w"]
    assert json.loads(export_result(page.state.result, ".json"))["w"] == expected["w"]
    assert export_result(page.state.result, ".FITRES").count(b"\nSN:") == expected["n_fitted"]
    assert render_all_views(page) == set(page.views)


def test_exports_name_the_sample_and_the_settings(page):
    page.state.choices.rate = 2.0
    page.session.priors.max_av = 0.5
    exported = json.loads(export_result(page.state.result, ".json"))
    assert exported["sample"] == "Simulated: baseline"
    assert exported["settings"]["rate"] == 2
    assert exported["settings"]["priors"]["dust"] == {"max_av": 0.5}
    for suffix in (".nc", ".M0DIF", ".FITRES"):
        assert b"Simulated: baseline" in export_result(page.state.result, suffix)


# Regression values: the shift of w on the built-in sample, from the default settings.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("state_path", "name", "value", "expected_shift"),
    [
        ("priors", "max_av", 0.5, 0.00129),
        ("priors", "rates", True, -0.00052),
        ("priors", "slope", 0.2, -0.00016),
        ("priors", "rv", 2.0, -0.00053),
        ("priors", "colour_scatter", 0.3, -0.0018),
        ("priors", "young", True, -0.0015),
        ("fitting", "c", (-0.3, 0.15), -0.0044),
        ("hubble.choices", "rate", 0.5, -0.0015),
        ("hubble.choices", "brighter", 0.5, 0.0015),
        ("hubble.choices", "contaminants", "h12", -0.00048),
        ("hubble.choices", "min_p_ia", 0.1, -0.0021),
        ("hubble.choices", "classifier", "all-ia", 0.053),
        ("hubble.choices", "chauvenet", True, -0.0028),
        ("hubble.choices", "keep_uncorrected", True, 0.0059),
        ("hubble.choices", "omega_m", 0.28, 0.076),
        ("hubble.choices", "prior", "CMB shift", 0.014),
        ("hubble.choices", "bias", "none", 0.0186),
    ],
)
def test_control_shifts_w(page, state_path, name, value, expected_shift):
    default_w = get_number(page, "w")
    setattr(attrgetter(state_path)(page.session), name, value)
    assert get_number(page, "w") - default_w == pytest.approx(expected_shift, rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "value", "expected_shift"), [("seed", 1, -0.044), ("source", "j17", -0.065)]
)
def test_new_simulation_shifts_w(page, name, value, expected_shift):
    page.state.choices.classifier = "all-ia"  # the templates take a minute on a new sample
    default_w = get_number(page, "w")
    setattr(page.state.choices, name, value)
    assert get_number(page, "w") - default_w == pytest.approx(expected_shift, rel=0.2)


def test_headline_warns_of_no_bias_correction(page):
    assert "no bias correction" not in page.headline.text.value
    page.state.choices.bias = "none"
    assert "no bias correction" in page.headline.text.value


def test_registered_classifier_is_offered_and_gives_p_ia(point_count):
    page = open_pages(Session(), HUBBLE_PAGE)[HUBBLE_PAGE]
    assert page.state.choices.param.classifier.names["Point count"] == point_count
    page.state.choices.classifier = point_count
    sample, table = page.state.result.sample, page.state.result.outcome.table
    photometric = table[~table["spectroscopic"]]
    counts = sample.curves.counts[photometric.index]
    assert photometric["p_ia"].to_numpy() == pytest.approx(counts / (counts + 1))
    choices = snsieve.Choices(point_count, bias=snsieve.prepared_bias())
    assert get_number(page, "w") == snsieve.analyse_sample(sample, choices).result["w"]


def test_true_types_include_class_registered_after_first_draw(page, request):
    page.state.choices.colour = "True type"
    diagram, histogram = page.views["Hubble diagram"], scroll_to_view(page, "Residuals")
    mapper = diagram.plot.figure.select_one({"name": "residuals"}).right[-1].color_mapper
    lfbot = request.getfixturevalue("lfbot")
    table = page.state.result.outcome.table.drop(columns="rate_threshold")
    table["type"] = table["type"].astype(str).replace("IIn", lfbot.name)
    page.state.add_sample(UploadedSample("fits.csv", table.to_csv(index=False).encode()))
    assert lfbot.name in diagram.card.legend
    assert lfbot.name in histogram.card.legend
    assert "IIn" not in histogram.card.legend
    assert mapper.palette[-1] == lfbot.colour


def test_headline_shows_notes_of_uploaded_fits(page):
    table = page.state.result.outcome.table.drop(columns=["rate_threshold", "cov_x1_c"])
    page.state.add_sample(UploadedSample("fits.csv", table.to_csv(index=False).encode()))
    assert [note.code for note in page.state.result.sample.notes] == ["missing_covariances"]
    assert "the table lacks covariances" in page.headline.text.value


def test_contamination_without_beams_counts_every_fitted_event(page):
    page.state.choices.param.update(classifier="perfect", contaminants=None)
    outcome = page.state.result.outcome
    fitted = outcome.table[(outcome.result["fate"].values == 0) & ~outcome.table["spectroscopic"]]
    expected = (fitted["type"] != "Ia").mean()
    assert expected > 0.05
    assert get_number(page, "contamination") == pytest.approx(expected)


def test_pinned_result_names_its_settings_and_persists_after_a_change(page):
    page.state.choices.rate = 2.0
    pinned_w = f"{-get_number(page, 'w'):.3f}"
    page.sidebar.pin_result()
    page.state.choices.source = "des-sn5yr"
    headline = page.headline.text.value
    assert pinned_w in headline
    assert "Pinned: Simulated: baseline; Classifier: Templates" in headline
    assert "rate, ×: 2.0" in headline


def test_published_sample_estimates_contamination(page):
    page.state.choices.source = "des-sn5yr"
    assert "Contamination, estimated" in page.headline.text.value
    assert 0.001 < get_number(page, "contamination") < 0.02


def test_open_event_needs_light_curves(page):
    page.state.choices.source = "des-sn5yr"
    page.open_event(page.state.result, 0)
    assert "no light curves" in page.notice.value


def test_controls_without_an_effect_are_hidden(page):
    controls = page.sidebar
    assert (controls.has_fits, controls.uses_templates) == (True, True)
    page.state.add_sample(UploadedSample("fits.csv", format_fits(page)))
    assert (controls.has_fits, controls.uses_ia_fraction) == (True, True)
    assert not controls.uses_templates
    page.state.choices.source = "pantheon-plus"
    assert (controls.has_fits, controls.uses_ia_fraction) == (False, False)


def test_colour_bar_returns_to_probabilities_after_true_types(page):
    diagram, choices = page.views["Hubble diagram"], page.state.choices
    colour_bar = diagram.plot.figure.select_one({"name": "residuals"}).right[-1]
    choices.colour = "True type"
    assert ("91bg" in diagram.card.legend, colour_bar.visible) == (True, False)
    choices.colour = "P(Ia)"
    assert ("91bg" in diagram.card.legend, colour_bar.visible) == (False, True)
    assert (colour_bar.color_mapper.low, colour_bar.color_mapper.high) == (0, 1)


@pytest.mark.slow
def test_event_opens_with_its_p_ia_and_replaces_no_table(pages, page):
    session = page.session
    page.state.choices.classifier = "base"
    table = page.state.result.outcome.table
    event_index = int(((table["z_hd"] > 0.2) & (table["p_ia"] < 0.9)).argmax())
    event = table.iloc[event_index]
    page.open_event(page.state.result, event_index)
    assert f"P(Ia) = {event['p_ia']:.1%}" in session.notice
    session.classifier = "base"
    state = pages["Candidate"].state
    assert state.salt_fit.row["x1"] == pytest.approx(event["x1"], abs=0.02)
    assert state.result.second_opinion.p_ia == pytest.approx(event["p_ia"], abs=0.01)
    assert session.catalogue.source == "Uploaded: clean.csv"
    session.photometry.source = "Simulated: AGN"
    assert "the network needs a spectroscopic" in pages["Candidate"].verdict.text.value


def test_uploaded_samples_keep_their_names_and_choices(page):
    state, files = page.state, [format_fits(page), format_fits(page, 2)]
    state.add_sample(UploadedSample("first.csv", files[0]))
    column_a_w = get_number(page, "w")
    state.choices.classifier = "column PROB_B"
    first_w = get_number(page, "w")
    state.add_sample(UploadedSample("second.csv", files[1]))
    assert state.result.settings["sample"] == "Yours: second.csv"
    assert len({column_a_w, first_w, get_number(page, "w")}) == 3
    assert "no bias correction" in page.headline.text.value
    state.choices.source = "baseline"
    assert state.choices.get_changed_values() == {}
    state.choices.source = "Yours: first.csv"
    assert get_number(page, "w") == first_w


def test_network_needs_light_curves(page):
    page.state.add_sample(UploadedSample("fits.csv", format_fits(page)))
    page.state.choices.classifier = "base"
    assert "needs light curves" in page.problem.value


def test_refused_sample_changes_nothing(page):
    page.state.add_sample(UploadedSample("fits.csv", format_fits(page)))
    result = page.state.result
    with pytest.raises(snsieve.InputError, match="no column x0"):
        UploadedSample("bad.csv", b"zHD,x1\n0.1,1\n").check_usable(snsieve.Fitter())
    page.sidebar.use_open_table()
    assert "no light curve passes the cuts" in page.sidebar.upload_status.error
    assert page.state.result is result
    assert list(page.state.samples) == ["Yours: fits.csv"]


def test_workspace_reopens_uploaded_fits_with_the_same_w(page):
    page.state.choices.param.update(classifier="all-ia", contaminants=None, rate=2.0)
    built_in_w = get_number(page, "w")
    page.sidebar.pin_result()
    page.state.add_sample(UploadedSample("fits.csv", format_fits(page)))
    page.state.choices.classifier = "column PROB_B"
    reopened = open_pages(save_and_reopen(page.session), HUBBLE_PAGE)[HUBBLE_PAGE]
    assert reopened.headline.text.value == page.headline.text.value
    assert get_number(reopened, "w") == get_number(page, "w")
    assert "Pinned" in scroll_to_view(reopened, "Ωm and w").card.legend
    reopened.state.choices.source = "baseline"
    assert get_number(reopened, "w") == built_in_w


def test_link_to_an_uploaded_sample_opens_no_other(page):
    page.state.add_sample(UploadedSample("secret.csv", format_fits(page)))
    link, session = create_link(page.session), Session()
    assert "secret" not in link.state
    open_link(session, link.state)
    linked = open_pages(session, HUBBLE_PAGE)[HUBBLE_PAGE]
    assert linked.state.result is None
    assert "No sample is open" in linked.problem.value
    assert "the Hubble diagram's sample" in session.notice


@pytest.mark.slow
def test_workspace_reopens_light_curves_and_bias_corrections(pages, page, run_command, tmp_path):
    assert run_command("simulate ia-only --bias-grid --number 30000 -o bias") is None
    assert run_command("fit bias -o bias.FITRES") is None
    curves = snsieve.simulate_light_curves("baseline", ["des"], number=1500)
    points = curves.points().astype({"id": str}).merge(curves.objects[["id", "z", "mwebv"]])
    page.sidebar.upload_light_curves({"curves.csv": points.to_csv(index=False).encode()})
    assert 200 < get_number(page, "n_fitted") < 400
    page.state.choices.classifier = "base"
    uncorrected_w = get_number(page, "w")
    page.state.add_bias(UploadedBias("bias.FITRES", (tmp_path / "bias.FITRES").read_bytes()))
    assert abs(get_number(page, "w") - uncorrected_w) > 0.005
    reopened = open_pages(save_and_reopen(page.session), HUBBLE_PAGE)[HUBBLE_PAGE]
    assert reopened.state.result.settings == page.state.result.settings
    assert get_number(reopened, "w") == get_number(page, "w")

    page.session.catalogue.source = "Uploaded: curves.csv"
    page.session.param.update(classifier="base", page="Catalogue")
    assert set(pages["Catalogue"].run.result.rows["type"].dropna()) == {"Ia", "non-Ia"}
    assert "Objects" in render_all_views(pages["Catalogue"])
    page.session.tasks.close()


def test_heliocentric_redshifts_are_named_beside_w(page):
    assert "heliocentric" not in page.headline.text.value
    table = page.state.result.outcome.table.drop(
        columns=["rate_threshold", "has_true_type", "z_hd"]
    )
    page.state.add_sample(UploadedSample("fits.csv", table.to_csv(index=False).encode()))
    assert "redshifts are heliocentric" in page.headline.text.value
    assert "heliocentric" in json.loads(export_result(page.state.result, ".json"))["warnings"][0]
    assert render_all_views(page) == set(page.views)


def test_built_in_simulation_follows_other_cuts_with_a_warning(page):
    page.session.fitting.min_snr = 8
    assert page.problem.value == ""
    assert "the data have (min_snr=8)" in page.headline.text.value


def test_built_in_bias_map_is_refused_for_an_upload_with_other_cuts_unless_allowed(page):
    table = page.state.result.outcome.table.drop(columns="rate_threshold").assign(cuts="default")
    page.state.add_sample(UploadedSample("fits.csv", table.to_csv(index=False).encode()))
    page.state.choices.bias = "built-in"
    page.session.fitting.min_snr = 8
    assert "the bias map does not describe these data" in page.problem.value
    assert "--allow" not in page.problem.value
    page.state.choices.allow_bias_mismatch = True
    assert page.problem.value == ""
    assert "the data have (min_snr=8)" in page.headline.text.value


def test_implausible_parameter_is_named_beside_w(page):
    page.state.choices.classifier = "base"
    page.session.priors.ia_fraction = 0.99
    assert "is implausible" in page.headline.text.value


def test_workspace_keeps_an_allowed_bias_mismatch(page):
    page.state.choices.allow_bias_mismatch = True
    assert save_and_reopen(page.session).hubble.choices.allow_bias_mismatch


def test_bao_and_cmb_follow_contamination(page):
    choices = page.state.choices
    page.sidebar.pin_result()
    choices.param.update(prior="DESI DR2 + Planck", classifier="all-ia", rate=0.0)
    clean_preference = get_number(page, "preference")
    choices.rate = 3.0
    assert get_number(page, "preference") > clean_preference + 1
    assert render_all_views(page) == set(page.views)
    assert page.views["Ωm and w"].card.title == "w0 and wa"
    assert "centred on the simulated cosmology" in page.headline.text.value


def test_real_des_fits_run_the_whole_chain(page, data_directory):
    page.state.add_sample(UploadedSample("DES.csv", (data_directory / DOVEKIE).read_bytes()))
    page.state.choices.param.update(
        classifier="column PROB_SNNV19", bias="des-sn5yr", contaminants="simulated"
    )
    assert get_number(page, "gamma") == pytest.approx(0.033, abs=0.02)
    assert page.state.result.outcome.result.attrs["warnings"] == ""
    scale = get_number(page, "scale_non_ia")
    page.session.priors.ia_fraction = 0.1
    assert get_number(page, "scale_non_ia") < scale / 2
