"""Compact Material widgets that are bound to parameters."""

from collections.abc import Callable, Mapping
from typing import Any

import panel_material_ui as pmui
import param

from snsieve_dashboard.widgets.components import FULL_WIDTH, Box, Slider
from snsieve_dashboard.widgets.layouts import create_column, create_row

# An outlined field's label sits on its upper border.
FIELD_LAYOUT: dict[str, Any] = FULL_WIDTH | {"size": "small", "margin": (6, 0, 0, 0)}
RANGE_SLIDER_STYLE = {"& .MuiFormLabel-root": {"fontSize": 12.5}, "&.MuiSlider-root": {"py": "8px"}}
SWITCH_STYLE = {"& .MuiFormControlLabel-label": {"fontSize": 12.5}}
SWITCH_LAYOUT: dict[str, Any] = {"size": "small", "margin": 0, "sx": SWITCH_STYLE}
BUTTON_LAYOUT: dict[str, Any] = {"variant": "outlined", "size": "small", "margin": 0}
BUTTON_GROUP_STYLE = {
    "& button": {"py": 0.2, "px": 1, "whiteSpace": "nowrap", "fontSize": 12},
    "& .MuiToggleButton-root": {"textTransform": "none"},  # a notebook lacks the page's theme
}
BUTTON_GROUP_LAYOUT: dict[str, Any] = {"size": "small", "margin": 0, "sx": BUTTON_GROUP_STYLE}
ACCORDION_STYLE = {
    "& .MuiAccordionSummary-root": {"minHeight": 34, "px": 1.25},
    "& .MuiAccordionSummary-content": {"my": 0.5},
    "& .MuiAccordionDetails-root": {"px": 1.25, "pt": 0, "pb": 1.25},
}


def create_slider(parameter: param.Number | param.Range, **options: Any) -> Any:
    """Return a slider that sets `parameter` while it is dragged."""
    if isinstance(parameter, param.Range):
        defaults = FULL_WIDTH | {"size": "small", "format": "0[.][000]", "sx": RANGE_SLIDER_STYLE}
        return pmui.RangeSlider.from_param(parameter, **defaults | options)

    def get_limits() -> dict[str, Any]:
        start, end = parameter.get_soft_bounds()
        return {"start": start, "end": end or 1, "bounds": list(parameter.bounds)}

    def set_value(event: Any) -> None:
        value = round(event.data) if isinstance(parameter, param.Integer) else float(event.data)
        setattr(parameter.owner, parameter.name, parameter.crop_to_bounds(value))

    defaults = {"label": parameter.label, "description": parameter.doc or "", **FULL_WIDTH}
    slider = Slider(value=parameter, step=parameter.step or 1, **get_limits() | defaults | options)
    slider.on_msg(set_value)
    parameter.owner.param.watch(
        lambda _: slider.param.update(get_limits()), parameter.name, what="bounds"
    )
    return slider


def create_select(parameter: param.Selector, **options: Any) -> pmui.Select:
    """Return a drop-down menu."""
    return pmui.Select.from_param(parameter, **FIELD_LAYOUT | options)


def create_text_field(parameter: param.String, **options: Any) -> pmui.TextInput:
    """Return a field of one line, which sets `parameter` on Enter or when it loses the focus."""
    return pmui.TextInput.from_param(parameter, **FIELD_LAYOUT | options)


def create_switch(parameter: param.Boolean, **options: Any) -> pmui.Switch:
    """Return a labelled switch."""
    return pmui.Switch.from_param(parameter, **SWITCH_LAYOUT | options)


def create_button_group(parameter: param.Selector, **options: Any) -> pmui.RadioButtonGroup:
    """Return a few short options side by side."""
    return pmui.RadioButtonGroup.from_param(parameter, label="", **BUTTON_GROUP_LAYOUT | options)


def create_button(label: str, on_click: Callable[[], object], **options: Any) -> pmui.Button:
    """Return a button that calls `on_click` with no arguments."""
    return pmui.Button(label=label, on_click=lambda _: on_click(), **BUTTON_LAYOUT | options)


def create_field_rows(fields: list[Any]) -> list[Box]:
    """Return rows that hold `fields`, two to a row."""
    return [create_row(*fields[index : index + 2]) for index in range(0, len(fields), 2)]


def create_accordion(
    sections: Mapping[str, Callable[[], list[Any]]], **options: Any
) -> pmui.Accordion:
    """Return collapsed `sections`, whose widgets are created when each is first opened.

    Every widget in a new document adds to its load time.
    """
    columns = {title: create_column() for title in sections}
    accordion = pmui.Accordion(
        *columns.items(),
        disable_gutters=True,
        title_variant="body1",
        variant="outlined",
        sx=ACCORDION_STYLE,
        **FULL_WIDTH | options,
    )

    def fill_open_sections(*_: object) -> None:
        for index, (title, column) in enumerate(columns.items()):
            if index in accordion.active and not column.objects:
                column.objects = sections[title]()

    accordion.param.watch(fill_open_sections, "active")
    fill_open_sections()
    return accordion
