"""Lesson files: what each step sets, asks and answers. docs/lessons.md describes the format."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

import snsieve_assets
from snsieve.core.errors import InputError
from snsieve.io.config import create_schema, parse_toml, validate_settings
from snsieve_dashboard.pages.candidate import page as candidate_page
from snsieve_dashboard.pages.candidate.state import RESULT_NUMBERS, TEST_NUMBERS
from snsieve_dashboard.pages.hubble import page as hubble_page
from snsieve_dashboard.state.fitting import FitState
from snsieve_dashboard.state.host import HostState
from snsieve_dashboard.state.hubble_choices import HubbleChoices
from snsieve_dashboard.state.session import CANDIDATE_PAGE, HUBBLE_PAGE, Session
from snsieve_dashboard.widgets.messages import format_number

# By group, the controls that a lesson can set. Users' lesson files hold these names.
CONTROL_KEYS = {
    "photometry": ("source", "object_id", "epoch", "whole"),
    "host": tuple(key for key in HostState.saved_keys if key != "photoz"),
    "priors": (
        *("model", "young", "ages", "slope", "peak_snr", "dust", "dust_scale", "max_av", "rv"),
        *("rates", "blind", "use_library", "ia_fraction", "edited_type", "abs_mag", "mag_scatter"),
        *("colour_scatter", "share", "h0", "omega_m", "w", "peak_mag", "hosts"),
    ),
    "cuts": FitState.saved_keys,
    "hubble": HubbleChoices.saved_keys,
    "view": Session.saved_keys,
}
CONTROLS_SCHEMA = create_schema({"set": CONTROL_KEYS, "reveal": CONTROL_KEYS}, total=False)
LESSON_SCHEMA = create_schema({"title": str, "steps": [dict[str, Any]]})
NUMBER_NAMES = {
    CANDIDATE_PAGE: {*RESULT_NUMBERS, *TEST_NUMBERS, "ia_age", "ia_z", "other_age", "other_z"},
    HUBBLE_PAGE: {
        *("w", "w_err", "delta_w", "size_of_delta_w", "omega_m", "omega_m_err", "n_fitted"),
        *("alpha", "beta", "sigma_int", "scale_non_ia", "contamination", "efficiency"),
        *("p_of_bright_ia", "p_of_faint_ia", "gamma", "wa", "wa_err", "delta_wa", "preference"),
    },
}
PLOT_TITLES = {
    CANDIDATE_PAGE: [view_class.title for view_class in candidate_page.VIEW_CLASSES],
    HUBBLE_PAGE: [view_class.title for view_class in hubble_page.OTHER_VIEW_CLASSES],
}
BEFORE_PREFIX = "before."
PLACEHOLDER = re.compile(r"\{([\w.-]+):([+]?\.\d[f%])\}")
BRACED_TEXT = re.compile(r"\{[^{}]*\}|[{}]")
CLAIM = re.compile(r"(\S+) ([<>]) (\S+)(?: ([+-] \S+))?")


@dataclass(frozen=True)
class Step:
    """One step of a lesson. It is the schema of a step, so its attributes are keys in users' files.

    Attributes
    ----------
    text, question, answer : str
        Only `answer` can quote the page's numbers.
    page, plot : str
        The page below the lesson, and the title of the view to move to its top.
    set, reveal : mapping
        By group, the controls' values, which are set in order: with the question, and with the
        answer.
    claims : sequence of str
        Inequalities between the numbers, which the tests check for the built-in lessons.
    """

    text: str
    question: str
    answer: str
    page: str = CANDIDATE_PAGE
    plot: str = ""
    set: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    reveal: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    claims: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.page not in NUMBER_NAMES:
            raise InputError(f"page must be {' or '.join(NUMBER_NAMES)}, got {self.page!r}")
        if self.plot and self.plot not in PLOT_TITLES[self.page]:
            raise InputError(f"plot must be one of {PLOT_TITLES[self.page]}, got {self.plot!r}")
        validate_settings(CONTROLS_SCHEMA, {"set": self.set, "reveal": self.reveal})
        if match := PLACEHOLDER.search(f"{self.text} {self.question}"):
            raise InputError(f"only an answer can quote a number, got {match[0]} before it")
        for braced_text in BRACED_TEXT.findall(self.answer):
            _check_placeholder(braced_text)
        for claim in self.claims:
            if not CLAIM.fullmatch(claim):
                raise InputError(f"a claim must be like 'p_ia > before.p_ia + 0.1', got {claim!r}")

    def format_answer(self, numbers: Mapping[str, float]) -> str:
        """Return the answer with `numbers` in it. One that the page lacks is named as missing."""

        def format_placeholder(match: re.Match[str]) -> str:
            name, specification = match.groups()
            if name not in numbers:
                return f"[the page has no {name}]"
            return format_number(numbers[name], specification)

        return PLACEHOLDER.sub(format_placeholder, self.answer)


@dataclass(frozen=True)
class Lesson:
    """The `title` in the menu, and at least one step."""

    title: str
    steps: tuple[Step, ...]


def parse_lesson(content: bytes, name: str) -> Lesson:
    """Return the lesson in the TOML `content`; errors quote `name` and the step's number."""

    def create_step(number: int, values: dict[str, Any]) -> Step:
        try:
            return validate_settings(Step, values)
        except InputError as error:
            raise InputError(f"step {number}: {error}") from None

    def create_lesson(values: dict[str, Any]) -> Lesson:
        if not validate_settings(LESSON_SCHEMA, values)["steps"]:
            raise InputError("steps must have at least one entry, got []")
        steps = (create_step(*numbered) for numbered in enumerate(values["steps"], 1))
        return Lesson(values["title"], tuple(steps))

    return parse_toml(content, name, create_lesson)


def get_lesson_directory() -> Path:
    """Return the directory of the user's own lessons."""
    default = platformdirs.user_data_path("snsieve", appauthor=False) / "lessons"
    return Path(os.environ.get("SNSIEVE_LESSONS", default))


def read_lesson_files() -> dict[str, bytes]:
    """Return the content of the built-in lessons and of the user's, by a unique file name."""
    directories = {"": snsieve_assets.LESSONS, "lessons/": get_lesson_directory()}
    return {
        prefix + path.name: path.read_bytes()
        for prefix, directory in directories.items()
        for path in sorted(directory.glob("*.toml"))
    }


def _check_placeholder(braced_text: str) -> None:
    match = PLACEHOLDER.fullmatch(braced_text)
    if match is None:
        raise InputError(f"a number is quoted like {{p_ia:.1%}} or {{w:+.3f}}, got {braced_text}")
    known_names = sorted({name for names in NUMBER_NAMES.values() for name in names})
    if match[1].removeprefix(BEFORE_PREFIX) not in known_names:
        raise InputError(f"{braced_text} names no number; choose from {', '.join(known_names)}")
