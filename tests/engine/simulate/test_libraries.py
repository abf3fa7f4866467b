"""The published core-collapse populations."""

import numpy as np
import pytest
import sncosmo

import snsieve
from snsieve.models import template_library
from snsieve.models.published_templates import get_v19_path, list_published_templates
from snsieve.models.templates import AGES_DAYS
from snsieve.simulate import libraries
from v19_library import read_index, read_spectra


@pytest.fixture
def v19_arrays(data_directory, monkeypatch):
    """Load V19 from the reference data's arrays, as its sncosmo cache has only 18 of them."""
    names = read_index(data_directory).set_index("sncosmo")["name"]

    def load_template(name):
        spectra = read_spectra(data_directory, names[name], has_host_dust=True)
        return template_library.make_template(name, *spectra)

    monkeypatch.setattr(libraries, "load_published_template", load_template)


def test_get_v19_path_matches_sncosmos_registry(monkeypatch):
    def raise_with_path(relative_path):
        raise FileNotFoundError(relative_path)

    monkeypatch.setattr(sncosmo.builtins.DATADIR, "abspath", raise_with_path)
    for name in {n for names in list_published_templates().values() for n in names if "v19" in n}:
        with pytest.raises(FileNotFoundError, match=get_v19_path(name)):
            sncosmo.get_source(name)


def test_v19_template_is_linear_between_epochs_and_keeps_its_luminosity(data_directory):
    template = template_library.load_published_template("v19-2009n")
    source = sncosmo.TimeSeriesSource(
        *read_spectra(data_directory, "SN2009N", True), time_spline_degree=1
    )
    assert template.native_mag == pytest.approx(source.peakmag("bessellb", "vega"), abs=0.03)
    expected = source.bandmag("bessellv", "ab", np.arange(0.0, 60))
    peak_day = int(np.flatnonzero(AGES_DAYS == 0)[0] - round(source.peakphase("bessellb")))
    mags = template.native_mag - 2.5 * np.log10(template.v_band[peak_day : peak_day + 60])
    np.testing.assert_allclose(mags, expected, atol=0.04)


def test_published_baseline_has_the_papers_contaminants(v19_arrays):
    """Table 1 of Vincenzi et al. (2021) has 74 type II and 13 Ibc after the cuts."""
    scenario = snsieve.SCENARIOS["baseline"].with_templates("published").with_ia(rate=0.0)
    curves = snsieve.simulate_light_curves(scenario, ["des"], seed=3)
    fits = snsieve.fit_sample(curves).query("passes_cuts")
    assert fits["type"].str.startswith("II").sum() == pytest.approx(74, abs=3 * 74**0.5)
    assert (fits["type"] == "Ibc").sum() == pytest.approx(13, abs=3 * 13**0.5)
    assert curves.objects["template"].str.startswith("v19").sum() > 0.8 * len(curves)


def test_scenario_without_core_collapse_loads_no_library():
    scenario = snsieve.SCENARIOS["pec-ia-only"]
    assert scenario.with_templates("published") == scenario


def test_plan_keeps_the_stand_in_for_an_unpublished_library():
    plan = snsieve.load_plan().replace(templates=["published"])
    assert plan.get_scenario("des-cc") == snsieve.SCENARIOS["des-cc"]
    with pytest.raises(snsieve.InputError, match="templates of des-cc are unpublished"):
        snsieve.SCENARIOS["des-cc"].with_templates("published")
