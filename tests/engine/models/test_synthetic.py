"""The caching of the flux tables."""

from collections import Counter
from unittest.mock import Mock

import numpy as np
import pytest

from snsieve.core import memory
from snsieve.data.bandpass import get_bandpass
from snsieve.models import synthetic
from snsieve.models.templates import Template, get_template


@pytest.fixture
def load_table(monkeypatch):
    """Empty the memory cache, and replace the disk cache by a mock with a table of real size."""
    terms = synthetic.get_band_terms("hsiao", get_bandpass("desr"), 1, 3.1)
    load_table = Mock(return_value=np.ones((*terms.shape[:2], 13), np.float32))
    monkeypatch.setattr(synthetic, "load_cached_array", load_table)
    monkeypatch.setattr(memory, "_entries", {})
    monkeypatch.setattr(memory, "_bytes_by_function", Counter())
    return load_table


@pytest.mark.parametrize(("rvs", "load_count"), [((3.1, 2.0), 2), ((2.0, 4.0), 1)])
def test_get_band_terms_caches_17_templates_in_four_bands_at_two_rv(load_table, rvs, load_count):
    """A full table stays in memory only once a value other than the default R_V has needed it."""
    templates = [Template(str(n), np.zeros(1), 0.0, (1000.0, 25000.0)) for n in range(17)]
    bands = [get_bandpass(f"des{name}") for name in "griz"]
    arguments = [(template, band, 1, rv) for rv in rvs for template in templates for band in bands]
    tables = [synthetic.get_band_terms(*values) for values in arguments]
    for values, table in zip(arguments, tables, strict=True):
        assert synthetic.get_band_terms(*values) is table
    assert load_table.call_count == load_count * len(templates) * len(bands)


def test_get_band_terms_keeps_the_default_rv_during_a_scan_of_rv(load_table, monkeypatch):
    monkeypatch.setattr(memory, "MAX_CACHE_BYTES", 170_000_000)
    arguments = get_template("hsiao"), get_bandpass("desr"), 1
    expected = synthetic.get_band_terms(*arguments, 3.1)
    for rv in np.linspace(1.5, 3, 200):
        synthetic.get_band_terms(*arguments, rv)
    assert synthetic.get_band_terms(*arguments, 3.1) is expected
