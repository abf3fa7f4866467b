"""Templates from users' files and from published libraries."""

from contextlib import suppress
from urllib.error import URLError

import numpy as np
import pytest
import sncosmo
from sncosmo.builtins import DATADIR

import snsieve
from snsieve import POPULATION
from snsieve.io.spectra import parse_spectra
from snsieve.models.published_templates import list_published_templates
from support.inputs import CLEAN, format_template_text


def compute_p_ia(photometry, priors):
    return snsieve.classify_catalogue(photometry, priors)["p_ia"][0]


def test_template_file_gives_p_ia_of_built_in_template(write_file, clean_photometry):
    library = snsieve.load_templates(f"Ia={write_file(format_template_text('hsiao'), 'ia.dat')}")
    built_in = POPULATION.with_type("Ia", templates=("hsiao",))
    assert compute_p_ia(clean_photometry, POPULATION.with_templates(library)) == pytest.approx(
        compute_p_ia(clean_photometry, built_in), abs=0.005
    )


def test_parse_spectra_reads_spreadsheet_export():
    clean = format_template_text("hsiao")
    saved = "Hsiao 2007, in full;;\nphase;wave;flux\n" + clean.translate(str.maketrans(" .", ";,"))
    np.testing.assert_equal(*(parse_spectra(text.encode(), "ia") for text in (saved, clean)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "three columns"),
        ("# phase wave flux", "three columns"),
        ("0 1 2\n0 2 x", "row 2: 'x' is not a number"),
        ("0 1 2\n0 2 nan", "row 2: NaN"),
        ("0 1 2\n1 2 2", "every pair"),
        ("0 1 2", "three phases"),
    ],
)
def test_load_templates_rejects_invalid_file(write_file, text, cause):
    with pytest.raises(snsieve.InputError, match=cause):
        snsieve.load_templates(f"Ia={write_file(text)}")


def test_published_template_matches_built_in_copy(data_directory):
    nugent = snsieve.load_templates("nugent-*")
    assert set(nugent) == {"Ia", "91bg", "II-P", "II-L", "IIn", "Ibc"}
    built_in, published = (
        snsieve.template_cube(["desr"], [template], redshift=0.3, age=np.arange(-8, 60))
        for template in ("sn2p", nugent["II-P"][0])
    )
    np.testing.assert_allclose(published, built_in, atol=0.005)


def test_published_library_classifies_within_its_coverage(data_directory, write_file):
    library = snsieve.load_templates("v19-2009bb*", "v19-2009n*", "snana-2004hx")
    assert all(str(template).endswith("-corr") for template in library["Ibc"])
    with_infrared = snsieve.read_photometry(
        write_file(CLEAN + "A1,60100.3,f277w,23,0.1,ab,0.5,0.05\n")
    )
    result = snsieve.classify_candidate(with_infrared, POPULATION.with_templates(library))
    assert "f277w left out: the templates do not cover it" in result.notes
    assert result["p_ia"] > 0.5


def test_list_published_templates_matches_sncosmo_registry(monkeypatch):
    def raise_not_cached(relative_path, isdir=False):
        raise FileNotFoundError(relative_path)

    monkeypatch.setattr(DATADIR, "abspath", raise_not_cached)
    for name in set().union(*list_published_templates().values()):
        with suppress(FileNotFoundError):  # an unregistered name raises a plain Exception
            sncosmo.get_source(name)


def test_load_templates_suggests_built_in_after_failed_download(monkeypatch):
    def raise_url_error(relative_path):
        raise URLError("no route")

    monkeypatch.setattr(DATADIR, "abspath", raise_url_error)
    with pytest.raises(snsieve.InputError, match=r"could not download v19-.*built-in templates"):
        snsieve.load_templates("v19-1987a")
