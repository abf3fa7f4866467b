"""The docs' code examples and their table of source formats."""

import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from snsieve.io import formats
from snsieve.io.tables.schema import SourceFormat
from support.inputs import CLEAN

ROOT = Path(__file__).parents[1]


def test_inputs_page_describes_each_source_format():
    constants = [value for value in vars(formats).values() if isinstance(value, SourceFormat)]
    expected = {source.name for source in (*formats.PHOTOMETRY_FORMATS, *constants)}
    page = (ROOT / "docs/inputs.md").read_text(encoding="utf-8")
    table = page.partition("| Source | Conventions |\n|---|---|\n")[2].partition("\n\n")[0]
    assert sorted(re.findall(r"^\| (.+?) \| .+ \|$", table, re.MULTILINE)) == sorted(expected)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/tutorial.md"])
def test_python_examples_run(page, write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(CLEAN, "candidate.csv")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    namespace = {}
    for block in blocks:
        exec(block, namespace)
    assert 0 <= namespace["result"].p_ia <= 1


def test_citation_and_changelog_have_the_package_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_tutorial_table_is_classified(run_command, write_file):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    write_file(re.findall(r"```text\n(.*?)```", page, re.S)[0], "candidates.csv")
    assert not run_command(re.findall(r"^snsieve (classify .*)", page, re.M)[0])
    assert (pd.read_csv("types.csv")["type"] == "Ia").tolist() == [True, False]
