"""Data, priors and settings in one file: a zip of JSON, Parquet and plain arrays."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NotRequired

import numpy as np
import pyarrow.parquet as pq

from snsieve.core.errors import InputError
from snsieve.core.version import __version__
from snsieve.io.config import create_schema, validate_settings
from snsieve.io.containers import check_unpacked_size
from snsieve.io.inputs import READING_OPTION_NAMES, Inputs
from snsieve.io.reader import PARSER_ERRORS
from snsieve.io.tables.table import InputTable, check_row_count
from snsieve.io.writers import write_file_atomically
from snsieve.models.templates import AGES_DAYS, WAVE_ANGSTROM, Template
from snsieve.populations.priors import Priors
from snsieve.storage import priors as saved_priors

FORMAT = 4
SUFFIX = ".snsieve"
INDEX_NAME = "workspace.json"

# The keys of the index. "cells", "flux" and "file" name other members of the zip.
# Each of TABLE_KEYS is also a field of `InputTable`, so renaming that field needs a migration.
TABLE_KEYS = {
    "cells": str,
    "name": str,
    "format_name": str,
    "survey": str | None,
    "source_names": {str: str},
    "quality_columns": [str],
    "ignored_columns": [str],
    "suspect_columns": {str: str},
    "row_errors": [[int | str]],
    "notes": [str],
}
INPUT_KEYS = {
    "photometry": TABLE_KEYS,
    "objects": create_schema(TABLE_KEYS) | None,
    "filters": {str: [[float]]},
    "photoz": {str: [[float]]},
    "options": READING_OPTION_NAMES,
}
TEMPLATE_KEYS = {"name": str, "flux": str, "explosion": float, "coverage": [float]}
TEMPLATE_KEYS |= {"ages": [float], "waves": [float]}  # the limits of the grid of "flux"
INDEX_KEYS = {
    "format": int,
    "version": str,
    "inputs": [INPUT_KEYS],
    "selected": int | None,  # an index into "inputs", like the other integers below
    "tables": {str: int},
    "attachments": {str: {"inputs": NotRequired[int], "file": NotRequired[str]}},
    "priors": dict[str, Any],
    "templates": {str: [TEMPLATE_KEYS]},
    "unused_templates": {str: [TEMPLATE_KEYS]},
    "settings": dict[str, Any],
}
INDEX_SCHEMA = create_schema(INDEX_KEYS)


@dataclass(frozen=True)
class Workspace:
    """The state of a dashboard tab.

    Attributes
    ----------
    inputs : Inputs or None
        The table that was open on the Candidate page, if any.
    priors : Priors
        With the user's templates that are in use.
    settings : Mapping
        The dashboard's settings, as JSON values.
    tables : Mapping of str to Inputs
        Every table in the dashboard's list, by label. `inputs` is one of them.
    attachments : Mapping of str to bytes or Inputs
        Other uploads, under the keys by which `settings` refers to them.
    unused_templates : Mapping of str to sequence of Template
        By type, the user's templates that were loaded but switched off.
    """

    inputs: Inputs | None
    priors: Priors
    settings: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, Inputs] = field(default_factory=dict)
    attachments: Mapping[str, bytes | Inputs] = field(default_factory=dict)
    unused_templates: Mapping[str, Sequence[Template]] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        """Return the content of the `.snsieve` file."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            _write_workspace(archive, self)
        return buffer.getvalue()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file `path`. A failure leaves an existing file unchanged."""
        write_file_atomically(Path(path), lambda partial: partial.write_bytes(self.to_bytes()))


def _write_workspace(archive: zipfile.ZipFile, workspace: Workspace) -> None:
    input_indices: dict[Inputs, int] = {}  # a table that has several roles is stored once

    def index_inputs(inputs: Inputs) -> int:
        return input_indices.setdefault(inputs, len(input_indices))

    index = {
        "format": FORMAT,
        "version": __version__,
        "selected": None if workspace.inputs is None else index_inputs(workspace.inputs),
        "tables": {label: index_inputs(inputs) for label, inputs in workspace.tables.items()},
        "attachments": {
            key: {"inputs": index_inputs(value)}
            if isinstance(value, Inputs)
            else {"file": _write_member(archive, "bin", value)}
            for key, value in workspace.attachments.items()
        },
        "priors": saved_priors.convert_priors_to_values(workspace.priors),
        "templates": _write_library(archive, saved_priors.list_custom_templates(workspace.priors)),
        "unused_templates": _write_library(archive, workspace.unused_templates),
        "settings": dict(workspace.settings),
    }
    index["inputs"] = [_write_inputs(archive, inputs) for inputs in input_indices]
    archive.writestr(INDEX_NAME, json.dumps(index))


def _write_member(archive: zipfile.ZipFile, suffix: str, content: bytes) -> str:
    name = f"{len(archive.namelist())}.{suffix}"
    archive.writestr(name, content)
    return name


def _write_inputs(archive: zipfile.ZipFile, inputs: Inputs) -> dict[str, Any]:
    return {
        "photometry": _write_table(archive, inputs.table),
        "objects": None if inputs.objects is None else _write_table(archive, inputs.objects),
        "filters": {band: curve.tolist() for band, curve in inputs.filters.items()},
        "photoz": {object_id: table.tolist() for object_id, table in inputs.photoz.items()},
        "options": dict(inputs.options),
    }


def _write_table(archive: zipfile.ZipFile, table: InputTable) -> dict[str, Any]:
    content = table.cells.reset_index().to_parquet(index=False)
    saved = {key: getattr(table, key) for key in TABLE_KEYS}
    saved["cells"] = _write_member(archive, "parquet", content)
    saved["row_errors"] = [[int(row), reason] for row, reason in table.row_errors.items()]
    return saved


def _write_library(
    archive: zipfile.ZipFile, library: Mapping[str, Sequence[Template]]
) -> dict[str, list[dict[str, Any]]]:
    def write_template(template: Template) -> dict[str, Any]:
        return {
            "name": template.name,
            "explosion": template.explosion,
            "coverage": template.coverage,
            "ages": [AGES_DAYS[0], AGES_DAYS[-1]],
            "waves": [WAVE_ANGSTROM[0], WAVE_ANGSTROM[-1]],
            "flux": _write_member(archive, "float32", template.flux.astype("<f4").tobytes()),
        }

    return {name: list(map(write_template, templates)) for name, templates in library.items()}


def parse_workspace(content: bytes, name: str) -> Workspace:
    """Return the workspace in `content`, of any format up to `FORMAT`. Errors quote `name`."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked_size(sum(member.file_size for member in archive.infolist()), "it")
            index = json.loads(archive.read(INDEX_NAME))
            if index["format"] > FORMAT:
                raise InputError(f"it was saved by snsieve {index['version']}; upgrade to open it")
            if index["format"] == 1:
                _migrate_format_1(index)
            if index["format"] <= 2:
                _migrate_format_2(index)
            return _read_workspace(archive, validate_settings(INDEX_SCHEMA, index))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    # zipfile raises RuntimeError for the flags of encryption and of an unknown compression.
    except (*PARSER_ERRORS, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{name} is not a workspace, or is damaged: {error}") from None


def _migrate_format_1(index: dict[str, Any]) -> None:
    """Update `index` in place. Format 1 holds one table, at the top level of its index."""
    inputs = {key: index.pop(key) for key in INPUT_KEYS}
    tables = {f"Saved: {inputs['photometry']['name']}": 0}
    index.update(inputs=[inputs], selected=0, tables=tables, attachments={}, unused_templates={})


def _migrate_format_2(index: dict[str, Any]) -> None:
    """Update `index` in place. Format 2 describes a table's columns in one sentence."""
    tables = [inputs[key] for inputs in index["inputs"] for key in ("photometry", "objects")]
    for table in filter(None, tables):
        table.update(row_errors=table.pop("damaged"), format_name=table.pop("origin"), notes=[])
        table.update(source_names={}, quality_columns=[], ignored_columns=[], suspect_columns={})


def _read_workspace(archive: zipfile.ZipFile, index: dict[str, Any]) -> Workspace:
    inputs = [_read_inputs(archive, saved) for saved in index["inputs"]]
    library = _read_library(archive, index["templates"])
    return Workspace(
        None if index["selected"] is None else inputs[index["selected"]],
        saved_priors.priors_from_values(index["priors"]).with_templates(library),
        index["settings"],
        {label: inputs[position] for label, position in index["tables"].items()},
        {
            key: inputs[saved["inputs"]] if "inputs" in saved else archive.read(saved["file"])
            for key, saved in index["attachments"].items()
        },
        _read_library(archive, index["unused_templates"]),
    )


def _read_inputs(archive: zipfile.ZipFile, saved: dict[str, Any]) -> Inputs:
    return Inputs(
        _read_table(archive, saved["photometry"]),
        saved["objects"] and _read_table(archive, saved["objects"]),
        {band: np.array(curve, float) for band, curve in saved["filters"].items()},
        {object_id: np.array(table, float) for object_id, table in saved["photoz"].items()},
        saved["options"],
    )


def _read_table(archive: zipfile.ZipFile, saved: dict[str, Any]) -> InputTable:
    file = pq.ParquetFile(io.BytesIO(archive.read(saved["cells"])))
    check_row_count(file.metadata.num_rows, f"the workspace's table {saved['name']}")
    cells = file.read().to_pandas(ignore_metadata=True).set_index("row")
    cells = cells.astype({name: "str" for name, column in cells.items() if column.dtype != float})
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
    fields.update(cells=cells, row_errors=dict(saved["row_errors"]))
    return InputTable(**fields)


def _read_library(archive: zipfile.ZipFile, saved: dict[str, Any]) -> dict[str, list[Template]]:
    def read_template(entry: dict[str, Any]) -> Template:
        shape = AGES_DAYS.size, WAVE_ANGSTROM.size
        flux = np.frombuffer(archive.read(entry["flux"]), "<f4").reshape(shape)
        return Template(entry["name"], flux, entry["explosion"], tuple(entry["coverage"]))

    return {name: list(map(read_template, entries)) for name, entries in saved.items()}


def load_workspace(path: str | PathLike[str]) -> Workspace:
    """Read a workspace that the dashboard saved.

    Parameters
    ----------
    path : str or path-like
        A `.snsieve` file of this or any earlier format.

    Returns
    -------
    Workspace
        Its ``inputs.read()`` gives the photometry of the table that was open.

    Raises
    ------
    InputError
        If the file is damaged, has an unknown key, or is of a newer format.
    """
    return parse_workspace(Path(path).read_bytes(), Path(path).name)
