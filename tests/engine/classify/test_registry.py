"""A classifier that is added with one class and one registry line."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import snsieve
from snsieve.classify.registry import get_classifier
from support.classifiers import PointCountClassifier, register_point_count  # noqa: F401
from support.inputs import CLEAN


def test_new_classifier_fills_a_catalogue(point_count, clean_photometry):
    table = snsieve.classify_catalogue(clean_photometry, classifier=point_count)
    assert list(table)[:17] == list(snsieve.classify_catalogue(clean_photometry))[:17]
    assert table.loc[0, ["p_ia", "type", "status"]].tolist() == [0.75, "Ia", "ok"]
    assert table.attrs["classifier"] == "Point count"


def test_new_classifier_gives_no_result_for_an_object_with_no_points(point_count, write_file):
    photometry = snsieve.read_photometry(
        write_file(CLEAN + "empty,60000,desr,bright,0.1,ab,0.5,0.1\n")
    )
    row = snsieve.classify_catalogue(photometry, classifier=point_count).iloc[-1]
    assert row["status"].startswith("no usable photometry")
    assert pd.isna(row[["p_ia", "type"]]).all()
    assert "row_set_aside" in row["note_codes"].split()


def test_new_classifier_runs_in_the_classify_command(point_count, write_file, run_command):
    write_file(CLEAN, "clean.csv")
    assert not run_command(f"classify clean.csv --model {point_count} -o out.csv")
    assert pd.read_csv("out.csv", comment="#")["p_ia"].tolist() == [0.75]


def test_new_classifier_is_listed_in_the_help():
    program = (
        "import sys, snsieve\n"
        "from snsieve.cli.main import main\n"
        "snsieve.register_classifier('newcomer', type('New', (snsieve.Classifier,), {})())\n"
        "sys.argv = ['snsieve', 'classify', '--help']\n"
        "main()"
    )
    assert "newcomer" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_new_classifier_weighs_a_cosmology_sample(point_count):
    sample = snsieve.draw_sample()
    table = snsieve.analyse_sample(sample, snsieve.Choices(point_count)).table
    counts = sample.curves.counts[table.index]
    expected = np.where(table["spectroscopic"], 1, counts / (counts + 1))
    np.testing.assert_allclose(table["p_ia"], expected)


def test_register_classifier_refuses_a_name_in_use():
    with pytest.raises(snsieve.InputError, match="already registered as 'templates'"):
        snsieve.register_classifier("templates", PointCountClassifier())


def test_get_classifier_lists_the_names_for_an_unknown_one():
    with pytest.raises(snsieve.InputError, match=r"one of templates, neural, .* got 'bogus'"):
        get_classifier("bogus")
