"""A catalogue's full posteriors, streamed to NetCDF."""

from collections.abc import Iterable, Iterator
from typing import IO

import pandas as pd

from snsieve.classify.template_classifier import TemplateClassifier
from snsieve.io.netcdf import Group, convert_to_group, write_groups


def create_posterior_classifier() -> TemplateClassifier:
    """Return the classifier whose catalogues `write_posteriors` takes."""
    classifier = TemplateClassifier(keeps_posteriors=True)
    classifier.batch_size = 25  # each object takes about 1 MB
    return classifier


def _convert_catalogue(table: pd.DataFrame) -> Group:
    """Convert the catalogue `table` to the types that NetCDF has."""
    flags = table.select_dtypes(["boolean", "Int64"]).columns
    root = table.astype(dict.fromkeys(flags, float)).rename(columns={"type": "likeliest_type"})
    text = root.select_dtypes("str").columns
    root = root.assign(**{name: root[name].fillna("").astype(object) for name in text})
    return convert_to_group(root.rename_axis("candidate").to_xarray().assign_attrs(table.attrs))


def write_posteriors(tables: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """Write a catalogue at the root of a NetCDF file, and row N's posteriors as `candidate_N`.

    Parameters
    ----------
    tables : iterable of DataFrame
        The catalogue's parts, from `classify_catalogue` with `create_posterior_classifier`.
    file : binary file
        As for `write_groups`.
    """
    parts: list[pd.DataFrame] = []

    def iterate_groups() -> Iterator[tuple[str, Group]]:
        row_count = 0
        for table in tables:
            for index, group in enumerate(table.get("posteriors", ()), row_count):
                if isinstance(group, Group):
                    yield f"candidate_{index}", group
            parts.append(table.drop(columns="posteriors", errors="ignore"))
            row_count += len(table)
        yield "/", _convert_catalogue(pd.concat(parts, ignore_index=True))

    write_groups(iterate_groups(), file)
