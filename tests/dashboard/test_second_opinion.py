"""The neural and combined classifiers on the Candidate page."""

import pytest

import snsieve
from support.any_band import simulate_points
from support.dashboard import open_pages, upload_text


@pytest.mark.parametrize("classifier", ["neural", "combined"])
def test_page_shows_the_catalogues_probability(session, clean_photometry, classifier):
    session.classifier = classifier
    page = open_pages(session)["Candidate"]
    expected = snsieve.classify_catalogue(clean_photometry, classifier=classifier)["p_ia"][0]
    assert page.state.result.second_opinion.p_ia == pytest.approx(expected, abs=0.01)
    session.priors.model = "paper"
    assert page.state.result.second_opinion.status == "ok"


def test_page_says_when_the_two_disagree(session):
    session.classifier = "combined"
    upload_text(session, simulate_points().to_csv(index=False))
    page = open_pages(session)["Candidate"]
    assert "disagree" not in page.verdict.text.value
    session.priors.abs_mag = -15.0  # of Ia, in the templates alone
    assert "The templates and the network disagree: P(Ia) is 0%" in page.verdict.text.value
