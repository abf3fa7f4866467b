"""The populations of a rolling survey, after table 1 of Vincenzi et al. (2021)."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from snsieve.core.constants import PECULIAR_VELOCITY_KM_S
from snsieve.core.errors import InputError
from snsieve.models.cosmology import Cosmology
from snsieve.models.template_library import load_templates
from snsieve.models.templates import Template
from snsieve.populations.ia import IaPopulation
from snsieve.populations.priors import TypePrior
from snsieve.populations.registry import IA, TransientClass, get_class
from snsieve.simulate.libraries import LibraryMember, load_library_members
from snsieve.simulate.photometry import get_observed_luminosity

PUBLISHED = "published"


@dataclass(frozen=True)
class Population:
    """A class of transient as the rolling simulator draws it from templates.

    Attributes
    ----------
    prior : TypePrior
        The class's default prior, which supplies its templates, stretch, dust and scatter, and
        carries the `TransientClass` to worker processes.
    abs_mag, mag_scatter : float
        Mean and standard deviation of the peak M_R (Vega), seen through the host's dust.
    rate : float
        Multiplies the class's volumetric rate.
    templates : tuple of Template
        Replace those of `prior`, and are used unmodified.
    varied : bool
        Whether `templates` too are stretched, reddened and scattered as `prior` specifies.
    hatano : bool
        Whether the host's A_V follows Hatano, Branch & Deaton (1998).
    members : tuple of LibraryMember
        For a published library, the weight and luminosity function of each of `templates`. They
        replace `abs_mag` and `mag_scatter`.
    """

    prior: TypePrior
    abs_mag: float
    mag_scatter: float
    rate: float = 1.0
    templates: tuple[Template, ...] = ()
    varied: bool = False
    hatano: bool = False
    members: tuple[LibraryMember, ...] = ()

    @classmethod
    def from_class(cls, name: str | TransientClass) -> Self:
        """Return the default population of the class `name`."""
        return cls(TypePrior.from_class(name), *get_observed_luminosity(get_class(name)))

    @property
    def is_varied(self) -> bool:
        """Whether its templates are stretched, reddened and scattered."""
        return self.varied or not self.templates


@dataclass(frozen=True)
class Scenario:
    """The populations and the cosmology of a simulation. Start from one of `SCENARIOS`.

    Attributes
    ----------
    name : str
    contaminants : mapping of str to Population
        Every type but normal Ia, by name.
    library : tuple of str
        The pattern of the family of templates that ``with_templates("published")`` loads; empty
        if the scenario's are unpublished.
    ia : IaPopulation
    cosmology : Cosmology
    velocity_scatter : float
        The r.m.s. peculiar velocity, in km/s.
    random_hosts : bool
        Whether every galaxy is equally likely as a host, whatever the type.
    library_mag_offset : float
        Added to the magnitudes of the published library.
    """

    name: str
    contaminants: Mapping[str, Population]
    library: tuple[str, ...] = ("v19-*",)
    ia: IaPopulation = field(default_factory=IaPopulation)
    cosmology: Cosmology = field(default_factory=lambda: Cosmology(omega_m=0.311))
    velocity_scatter: float = PECULIAR_VELOCITY_KM_S
    random_hosts: bool = False
    library_mag_offset: float = 0.0

    @property
    def template_ia(self) -> Population:
        """The rate and hosts of normal Ia, and their templates if `ia.from_template` is set."""
        return replace(Population.from_class(IA), rate=self.ia.rate)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with `changes` to its attributes."""
        return replace(self, **changes)

    def with_ia(self, **changes: Any) -> Self:
        """Return a copy with `changes`, such as ``grey_scatter=0.12``, to its `IaPopulation`."""
        return replace(self, ia=replace(self.ia, **changes))

    def with_class(self, name: str | TransientClass) -> Self:
        """Return a copy in which a registered class is a contaminant, at its volumetric rate.

        Parameters
        ----------
        name : str or TransientClass
            The class, its name or an alias. A class that is already included is unchanged.
        """
        if (entry := get_class(name)).name in (IA, *self.contaminants):
            return self
        population = Population.from_class(entry)
        return replace(self, contaminants={**self.contaminants, entry.name: population})

    def for_bias_corrections(self) -> Self:
        """Return a copy with Ia alone, on the grid of α and β of Vincenzi et al. (2021)."""
        return replace(self.with_ia(alphas=(0.12, 0.20), betas=(2.3, 3.6)), contaminants={})

    def with_templates(self, *choices: str) -> Self:
        """Return a copy whose contaminants have other templates, which may be downloaded.

        Parameters
        ----------
        *choices : str
            As `load_templates` takes them. "published" takes the core-collapse templates of
            Vincenzi et al. (2021) for this scenario, with their rates and luminosity functions.
        """
        has_hatano_dust = any(population.hatano for population in self.contaminants.values())
        if PUBLISHED in choices:
            others = (choice for choice in choices if choice != PUBLISHED)
            return self._with_published_library(has_hatano_dust).with_templates(*others)
        library = load_templates(*choices, dusty=not has_hatano_dust)
        if unknown := library.keys() - (names := {**BASELINE, **self.contaminants}):
            raise InputError(f"templates must be for {', '.join(names)}, got {min(unknown)}")
        contaminants = {
            name: replace(population, templates=tuple(library[name]), members=())
            for name, population in self.contaminants.items()
            if name in library
        }
        return replace(self, contaminants={**self.contaminants, **contaminants})

    def _with_published_library(self, is_dust_free: bool) -> Self:
        """Return a copy with the core-collapse types of `library`; see `load_library_members`."""
        if not self.library:
            raise InputError(f"the templates of {self.name} are unpublished; name others")
        if self.contaminants.keys().isdisjoint(CORE_COLLAPSE):
            return self
        library = load_library_members(self.library[0].removesuffix("-*"), is_dust_free)
        rates = {name: get_class(name).compute_rate(np.zeros(1))[0] for name in CORE_COLLAPSE}
        contaminants = {k: v for k, v in self.contaminants.items() if k not in CORE_COLLAPSE}
        for name in [name for name in self.contaminants if name in library]:
            offset = self.library_mag_offset
            members = tuple(m._replace(abs_mag=m.abs_mag + offset) for m in library[name])
            rate = sum(member.weight for member in members) * sum(rates.values()) / rates[name]
            templates = tuple(member.template for member in members)
            changes: dict[str, Any] = {
                "rate": float(rate),
                "templates": templates,
                "members": members,
            }
            contaminants[name] = replace(self.contaminants[name], **changes)
        return replace(self, contaminants=contaminants)

    def describe_templates(self) -> str:
        """Return one line that names the SALT model and each contaminant's templates."""
        entries = [f"Ia: {self.ia.salt}"] + [
            f"{name}: {', '.join(map(str, population.templates)) or 'built-in'}"
            for name, population in self.contaminants.items()
        ]
        return "; ".join(entries) + ("" if self.library else " (a stand-in for DES-CC)")


PECULIAR = {name: Population.from_class(name) for name in ["91bg", "Iax"]}
CORE_COLLAPSE = {name: Population.from_class(name) for name in ["II-P", "II-L", "IIn", "Ibc"]}
BASELINE = PECULIAR | CORE_COLLAPSE


def _vary_baseline(
    mag_offset: float = 0.0, ii_rate: float = 1.0, ibc_rate: float = 1.0, hatano: bool = False
) -> dict[str, Population]:
    """Return `BASELINE` with other luminosities, rates or dust for the core-collapse types."""
    contaminants = dict(PECULIAR)
    for name, population in CORE_COLLAPSE.items():
        abs_mag, rate = population.abs_mag + mag_offset, ibc_rate if name == "Ibc" else ii_rate
        contaminants[name] = replace(population, abs_mag=abs_mag, rate=rate, hatano=hatano)
    return contaminants


_SCENARIO_LIST = [
    Scenario("baseline", BASELINE),
    Scenario("lfs-offset", _vary_baseline(mag_offset=-0.5), library_mag_offset=-0.5),
    Scenario("dust-h98", _vary_baseline(hatano=True)),
    Scenario("j17", _vary_baseline(ii_rate=0.6, ibc_rate=1.15), library=("snana-*",)),
    Scenario("des-cc", _vary_baseline(ii_rate=0.1, ibc_rate=5.3), library=()),
    Scenario("pec-ia-only", PECULIAR),
    Scenario("ia-only", {}),
]
SCENARIOS = {scenario.name: scenario for scenario in _SCENARIO_LIST}


def get_scenario(name: str | Scenario) -> Scenario:
    """Return the entry of `SCENARIOS` called `name`, in any case; a `Scenario` passes through."""
    if isinstance(name, Scenario):
        return name
    if name.lower() not in SCENARIOS:
        raise InputError(f"unknown scenario {name!r}; choose from {', '.join(SCENARIOS)}")
    return SCENARIOS[name.lower()]
