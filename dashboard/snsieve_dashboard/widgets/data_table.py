"""A compact, read-only table with pages."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import panel as pn
from bokeh.models import NumberFormatter

from snsieve_dashboard.widgets.components import FULL_WIDTH

PAGE_ROW_COUNT = 10
TABLE_STYLE = """
.tabulator {font-size: 12.5px !important}
.tabulator-row, .tabulator-cell {min-height: 0 !important; height: 27px !important; cursor: pointer}
.tabulator .tabulator-row .tabulator-cell {padding: 4px 8px !important}
.tabulator .tabulator-header .tabulator-col .tabulator-col-content {padding: 4px 8px !important}
.tabulator .tabulator-footer {padding: 2px !important}
"""


def prepare_rows(
    table: pd.DataFrame, titles: Mapping[str, str], number_formats: Mapping[str, str]
) -> pd.DataFrame:
    """Return the columns `titles` of `table`: floats if in `number_formats`, and else text."""
    rows = table[list(titles)].reset_index(drop=True)
    text = {
        k: rows[k].astype("str").fillna("").astype(object)
        for k in titles
        if k not in number_formats
    }
    return rows.astype(dict.fromkeys(number_formats, float)).assign(**text)


def create_data_table(
    rows: pd.DataFrame,
    titles: Mapping[str, str],
    number_formats: Mapping[str, str],
    css_class: str,
    html_column: str = "",
) -> pn.widgets.Tabulator:
    """Return a table of `rows`, from `prepare_rows`. Only `html_column` is read as HTML."""
    formatters: dict[str, Any] = {
        k: NumberFormatter(format=v, nan_format="") for k, v in number_formats.items()
    }
    return pn.widgets.Tabulator(
        rows,
        titles=dict(titles),
        formatters=formatters | ({html_column: {"type": "html"}} if html_column else {}),
        pagination="remote",
        page_size=PAGE_ROW_COUNT,
        show_index=False,
        disabled=True,
        selectable=False,
        layout="fit_data_stretch",
        theme="simple",
        stylesheets=[TABLE_STYLE],
        css_classes=[css_class],
        **FULL_WIDTH,
    )
