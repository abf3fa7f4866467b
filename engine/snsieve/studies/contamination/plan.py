"""The settings of a contamination study, and their TOML file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import snsieve_assets
from snsieve.classify.any_band_classifier import CombinedClassifier
from snsieve.classify.network_classifier import NetworkClassifier
from snsieve.classify.neural.network import Network
from snsieve.classify.registry import get_classifier
from snsieve.classify.template_classifier import TemplateClassifier
from snsieve.core.errors import InputError
from snsieve.core.validation import MAX_SEED, check_integer
from snsieve.cosmology.dark_energy import Universe
from snsieve.cosmology.settings import Bbc
from snsieve.io.config import parse_toml, validate_settings
from snsieve.simulate.rolling import DEFAULT_SURVEYS
from snsieve.simulate.scenarios import PUBLISHED, Scenario, get_scenario
from snsieve.workflows.corrections import PLANCK_OMEGA_M_PRIOR, SIMULATION_BBC

MIN_REALISATIONS = {"realisations": 2, "bias_realisations": 0, "contaminant_realisations": 1}
MAX_REALISATIONS = 10_000


class ProbabilityCut(NamedTuple):
    """The cut of a bias simulation at `min_p_ia` of a `classifier`."""

    classifier: str
    min_p_ia: float


NO_CUT = ProbabilityCut("", 0.0)


@dataclass(frozen=True)
class Configuration:
    """One analysis of each realisation: a row of table 9 of Vincenzi et al. (2021).

    This class is the schema of an entry of a plan's `configurations`, so its attributes are keys
    in users' files.

    Attributes
    ----------
    classifier : str
        A registered name, or a network's file.
    contaminants : {"simulated", "h12", "none"}
        The model of the contaminants in BEAMS.
    chauvenet, min_p_ia, keep_uncorrected, contaminants_pull
        As in `Bbc`.
    max_c : float
        The upper limit of the SALT colour.
    realisations : int, optional
        The number of realisations to analyse, if not all of the plan's.
    """

    classifier: str
    contaminants: Literal["simulated", "h12", "none"] = "simulated"
    chauvenet: bool = False
    max_c: float = Bbc.c[1]
    min_p_ia: float = 0.0
    keep_uncorrected: bool = False
    contaminants_pull: bool = False
    realisations: int | None = None

    def __post_init__(self) -> None:
        _ = self.network  # an unknown name or a damaged file raises InputError
        # The bias simulations are cut at min_p_ia too, for which the templates are too slow.
        is_for_cosmology_only = get_classifier(self.classifier).is_for_cosmology_only
        if self.bbc.min_p_ia and (self.uses_templates or is_for_cosmology_only):
            message = "min_p_ia needs a network or another fast classifier of light curves"
            raise InputError(f"{message}, got {self.classifier!r}")

    @property
    def network(self) -> Network | None:
        """The network that `classifier` runs, if any."""
        classifier = get_classifier(self.classifier)
        return classifier.network if isinstance(classifier, NetworkClassifier) else None

    @property
    def uses_templates(self) -> bool:
        """Whether `classifier` computes the template evidence."""
        return isinstance(get_classifier(self.classifier), TemplateClassifier | CombinedClassifier)

    @property
    def probability_cut(self) -> ProbabilityCut:
        """The cut of the bias corrections that this configuration needs."""
        return ProbabilityCut(self.classifier, self.min_p_ia) if self.min_p_ia else NO_CUT

    @property
    def bbc(self) -> Bbc:
        """The settings of the BBC fit."""
        names = ["chauvenet", "min_p_ia", "keep_uncorrected", "contaminants_pull"]
        changes = {name: getattr(self, name) for name in names}
        return SIMULATION_BBC.replace(c=(Bbc.c[0], self.max_c), **changes)


@dataclass(frozen=True)
class Plan:
    """The settings of a contamination study.

    This class is the schema of a plan's file, so its attributes are keys in users' files.

    Attributes
    ----------
    scenarios : sequence of str
        The names of the simulated populations.
    configurations : mapping of str to Configuration
        The analyses, by label.
    systematics : mapping of str to sequence of str
        Groups of labels of `configurations`. The first of a group is the reference, and the others
        are its variants.
    realisations : int
        The number of simulated surveys of each scenario.
    bias_realisations : int
        The number of surveys simulated for the bias corrections; 0 selects the built-in ones.
    contaminant_realisations : int
        The number of surveys of "baseline" that give the simulated contaminant model.
    seed : int
    omega_m_prior : (float, float)
        The mean and the standard deviation of the Gaussian prior on Ωm.
    surveys : sequence of str
        As `load_survey` takes them.
    templates : sequence of str
        The contaminants' templates, as `Scenario.with_templates` takes them.
    """

    scenarios: Sequence[str]
    configurations: Mapping[str, Configuration]
    systematics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    realisations: int = 50
    bias_realisations: int = 500
    contaminant_realisations: int = 50
    seed: int = 1
    omega_m_prior: tuple[float, float] = PLANCK_OMEGA_M_PRIOR
    surveys: Sequence[str] = DEFAULT_SURVEYS
    templates: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.create_universe("wcdm")  # validates omega_m_prior
        if not self.scenarios or len(set(self.scenarios)) < len(self.scenarios):
            raise InputError(f"scenarios must be one or more distinct names, got {self.scenarios}")
        if not self.configurations:
            raise InputError("configurations must have at least one entry, got none")
        for name, minimum in MIN_REALISATIONS.items():
            check_integer(name, getattr(self, name), minimum, MAX_REALISATIONS)
        check_integer("seed", self.seed, 0, MAX_SEED)
        if not self.bias_realisations and tuple(self.surveys) != DEFAULT_SURVEYS:
            message = f"bias_realisations must be positive for surveys {self.surveys}, got 0"
            raise InputError(message)
        for name, labels in self.systematics.items():
            if unknown := set(labels) - set(self.configurations):
                message = f"systematics.{name} must name configurations, got {min(unknown)!r}"
                raise InputError(message)

    def replace(self, **changes: Any) -> Self:
        """Return a copy in which the attributes in `changes` have those values."""
        return replace(self, **changes)

    def select_configurations(self, names: Sequence[str]) -> Self:
        """Return a copy with the configurations `names`, and the systematics that they complete."""
        groups = {name: group for name, group in self.systematics.items() if {*group} <= {*names}}
        configurations = {name: self.configurations[name] for name in names}
        return replace(self, configurations=configurations, systematics=groups)

    def exclude_templates(self) -> Self:
        """Return a copy without the template classifier, hundreds of times slower than networks."""
        labels = [k for k, entry in self.configurations.items() if not entry.uses_templates]
        return self.select_configurations(labels)

    def get_scenario(self, name: str) -> Scenario:
        """Return the scenario `name` with `templates`. If it has no library, it keeps its own."""
        scenario = get_scenario(name)
        return scenario.with_templates(
            *(t for t in self.templates if scenario.library or t != PUBLISHED)
        )

    def create_universe(self, model: Any) -> Universe:
        """Return the settings of a fit of `model`, "wcdm" or "w0wa", with `omega_m_prior`."""
        return Universe(model, self.omega_m_prior)


def load_plan(path: str | PathLike[str] | None = None) -> Plan:
    """Read the plan of a contamination study.

    Parameters
    ----------
    path : str or path-like, optional
        A TOML file whose keys are the attributes of `Plan`. The default is the study of Vincenzi
        et al. (2021), with snsieve's own classifiers added.

    Returns
    -------
    Plan

    Raises
    ------
    InputError
        If the file has an unknown or missing key, or an invalid value.
    """
    file = Path(path or snsieve_assets.STUDY / "plan.toml")
    return parse_toml(file.read_bytes(), file.name, lambda values: validate_settings(Plan, values))
