"""The workspace file. tests/dashboard/test_workspaces.py covers the settings in it."""

import io
import json
import random
import re
import zipfile
from pathlib import Path

import pytest

import snsieve
from snsieve.storage.priors import convert_priors_to_values, list_custom_templates
from snsieve.storage.workspace import INDEX_NAME, Workspace, parse_workspace
from support.saved_samples import (
    RELEASE_SAMPLES,
    SAMPLES,
    convert_to_json_values,
    load_expected_values,
    select_keys,
)

RELEASED_WORKSPACE = RELEASE_SAMPLES / "workspace.snsieve"
EXPECTED = load_expected_values(RELEASED_WORKSPACE.name)


@pytest.fixture(scope="module", params=["as released", "saved again"])
def released_workspace(request):
    workspace = snsieve.load_workspace(RELEASED_WORKSPACE)
    if request.param == "saved again":
        return parse_workspace(workspace.to_bytes(), "w.snsieve")
    return workspace


@pytest.fixture
def workspace():
    return snsieve.load_workspace(SAMPLES / "format-4.snsieve")


def read_index(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return json.loads(archive.read(INDEX_NAME))


def replace_index(content, index):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(name, json.dumps(index) if name == INDEX_NAME else source.read(name))
    return buffer.getvalue()


def get_columns(frame):
    frame = frame.reset_index().astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


def test_released_workspace_keeps_tables(released_workspace):
    inputs = released_workspace.inputs
    for key, table in [("photometry", inputs.table), ("objects", inputs.objects)]:
        values = {
            "cells": get_columns(table.cells),
            "name": table.name,
            "damaged": table.row_errors,
            "survey": table.survey,
            "origin": table.format_name,
        }
        assert convert_to_json_values(values) == EXPECTED[key]


def test_released_workspace_keeps_curves_priors_and_settings(released_workspace):
    values = {
        "filters": released_workspace.inputs.filters,
        "photoz": released_workspace.inputs.photoz,
        "options": released_workspace.inputs.options,
        "priors": convert_priors_to_values(released_workspace.priors),
        "settings": released_workspace.settings,
    }
    values["priors"] = select_keys(values["priors"], EXPECTED["priors"])
    assert convert_to_json_values(values) == {key: EXPECTED[key] for key in values}


def test_released_workspace_keeps_templates(released_workspace):
    ((name, (template,)),) = list_custom_templates(released_workspace.priors).items()
    values = {
        "name": template.name,
        "explosion": template.explosion,
        "coverage": list(template.coverage),
        "flux_shape": list(template.flux.shape),
        "flux_sum": pytest.approx(template.flux.sum(dtype=float), rel=1e-12, abs=0),
    }
    assert {name: [values]} == EXPECTED["templates"]


def test_released_workspace_gives_same_photometry(released_workspace):
    photometry = released_workspace.inputs.read()
    frames = {"points": photometry.points, "objects": photometry.objects.rename_axis("id")}
    for key, frame in (frames | {"set_aside": photometry.set_aside}).items():
        columns = get_columns(frame)
        for name, expected in EXPECTED["read"][key].items():
            is_float = isinstance(expected[0], float)
            assert columns[name] == (pytest.approx(expected, rel=1e-9) if is_float else expected)


def test_to_bytes_writes_index_of_format_4(workspace):
    expected = read_index((SAMPLES / "format-4.snsieve").read_bytes())
    index = read_index(workspace.to_bytes())
    priors = select_keys(index["priors"], expected["priors"])
    assert index | {"version": expected["version"], "priors": priors} == expected


def test_to_bytes_keeps_template_keys_of_released_workspace():
    saved = read_index(snsieve.load_workspace(RELEASED_WORKSPACE).to_bytes())["templates"]
    (expected,) = read_index(RELEASED_WORKSPACE.read_bytes())["templates"]["Ibc"]
    assert [entry | {"flux": expected["flux"]} for entry in saved["Ibc"]] == [expected]


def test_load_workspace_reads_format_1():
    workspace = snsieve.load_workspace(SAMPLES / "format-1.snsieve")
    table, priors = workspace.inputs.read(), workspace.priors
    assert table.points["band"].tolist() == ["desr", "desi", "desz", "mine"]
    assert table.points["flux"].iloc[0] == pytest.approx(104.7129)
    assert table.set_aside["reason"].tolist() == ["it has 3 cells under a header of 8"]
    assert (table.objects["mwebv"]["A1"], table.labels["A1"]) == (0.05, "Ia")
    assert table.photoz["A1"].tolist() == [[0.3, 0.4, 0.6], [0, 1, 0]]
    assert (priors.age, priors.dust.rv, priors["Ibc"].abs_mag) == (snsieve.YOUNG, 2.4, -18.5)
    assert priors["Ibc"].templates[0].interpolate_spectrum(0).any()


def test_load_workspace_reads_format_2():
    workspace = snsieve.load_workspace(SAMPLES / "format-2.snsieve")
    assert list(workspace.tables) == ["Uploaded: second.csv", "Uploaded: first.csv"]
    assert workspace.inputs.read().points["flux"].iloc[0] == pytest.approx(104.7129)


def test_load_workspace_reads_format_3(workspace):
    rubin, atlas = (inputs.read() for inputs in workspace.tables.values())
    assert rubin.points.loc[1].tolist()[::3] == ["170028485928624199", 19933, "ab"]
    assert rubin.points["mjd"][1] == pytest.approx(60105 - 37 / 86400, abs=1e-9)
    assert "Ignored columns: z_ned" in rubin.understood
    assert workspace.inputs.options == {"ignore_columns": ["z_ned"], "baseline": False}
    assert "x is 40" in atlas.set_aside["reason"][18]
    assert atlas.objects[["ra", "dec"]].to_numpy().tolist() == [[10, 5]]


@pytest.mark.parametrize(
    ("version", "keys", "expected"),
    [
        (1, [], "extra"),
        (1, ["photometry"], "inputs[0].photometry.extra"),
        (1, ["templates", "Ibc", 0], "templates.Ibc[0].extra"),
        (2, ["attachments", "0"], "attachments.0.extra"),
        (3, ["inputs", 1], "inputs[1].extra"),
        (3, ["inputs", 0, "options"], "inputs[0].options.extra"),
        (3, ["priors", "dust"], "dust.extra"),
    ],
)
def test_parse_workspace_names_unknown_key(version, keys, expected):
    content = (SAMPLES / f"format-{version}.snsieve").read_bytes()
    section = index = read_index(content)
    for key in keys:
        section = section[key]
    section["extra"] = 1
    with pytest.raises(snsieve.InputError, match=re.escape(f"w.snsieve: unknown key {expected!r}")):
        parse_workspace(replace_index(content, index), "w.snsieve")


def test_parse_workspace_rejects_newer_format(workspace):
    content = replace_index(workspace.to_bytes(), {"format": 99, "version": "9"})
    with pytest.raises(snsieve.InputError, match="upgrade"):
        parse_workspace(content, "w.snsieve")


@pytest.mark.parametrize("byte_count", [-40, 0])
def test_parse_workspace_rejects_truncated_file(workspace, byte_count):
    with pytest.raises(snsieve.InputError, match="damaged"):
        parse_workspace(workspace.to_bytes()[:byte_count], "w.snsieve")


def test_parse_workspace_rejects_changed_byte_or_reads_same_content(workspace):
    content, rng = workspace.to_bytes(), random.Random(0)
    for position in range(len(content) - 150, len(content)):  # the zip's directory
        changed = bytearray(content)
        changed[position] ^= rng.randrange(1, 256)
        try:
            reopened = parse_workspace(bytes(changed), "w.snsieve")
        except snsieve.InputError:
            continue
        assert reopened.inputs.has_same_content(workspace.inputs)


def test_workspace_save_keeps_existing_file_on_failure(write_file, monkeypatch):
    def write_partially(path, content):
        path.write_text("half")
        raise ZeroDivisionError

    path = write_file("older", "w.snsieve")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(ZeroDivisionError):
        Workspace(None, snsieve.POPULATION).save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["older"]


def test_docs_example_lists_and_classifies_tables(workspace, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs/keeping.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.S)
    monkeypatch.chdir(tmp_path)
    workspace.save("saved.snsieve")
    exec(example, names := {})
    assert names["table"]["p_ia"].between(0, 1).tolist() == [True, True]
    assert capsys.readouterr().out == "Uploaded: rubin.parquet 2\nUploaded: atlas.txt 1\n"
