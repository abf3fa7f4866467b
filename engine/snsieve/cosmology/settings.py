"""The settings of a BBC fit, and the terms that standardise a supernova's brightness."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from snsieve.core.errors import InputError
from snsieve.core.validation import check_range
from snsieve.models.cosmology import Cosmology


class StandardisationTerm(NamedTuple):
    """A fitted coefficient of the distance modulus.

    Attributes
    ----------
    limits : tuple of float
        The range of valid starting values.
    max_error : float
        A coefficient with a larger error is reported as unconstrained.
    """

    limits: tuple[float, float]
    max_error: float


# Each name is a field of `Bbc`, a parameter of the likelihood and a variable of the result.
# `Events.compute_residuals` applies the coefficients.
STANDARDISATION_TERMS = {
    "alpha": StandardisationTerm(limits=(-1, 1), max_error=0.1),
    "beta": StandardisationTerm(limits=(-10, 10), max_error=2.0),
    "gamma": StandardisationTerm(limits=(-1, 1), max_error=0.2),
}
# By field of `Bbc`, its inclusive range.
SETTING_LIMITS: dict[str, tuple[float, float]] = {"n_bins": (1, 500), "min_per_bin": (0, 10**9)}
SETTING_LIMITS |= {"sigma_int": (0, 2), "lensing": (0, 1), "velocity_error": (0, 10_000)}
SETTING_LIMITS |= {"step_logmass": (7, 12), "step_width": (1e-6, 2), "max_chi2": (1, np.inf)}
SETTING_LIMITS |= {"bin_power": (0, 10)}
SETTING_LIMITS |= {name: term.limits for name, term in STANDARDISATION_TERMS.items()}
MAX_REDSHIFT = 5
BIAS_METHODS = ("auto", "4D", "5D")

type Coefficients = dict[str, float]  # by name in `STANDARDISATION_TERMS`


class SettingError(InputError):
    """An invalid setting, which a caller can report under its own name for that setting.

    Attributes
    ----------
    name : str
        The field of `Bbc`.
    problem : str
        The rest of the message, such as "must be from 0 to 1, got -5".
    """

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)  # pickle passes these arguments to the constructor
        self.name, self.problem = name, problem

    def __str__(self) -> str:
        return f"{self.name} {self.problem}"


@dataclass(frozen=True)
class Bbc:
    """Settings of BEAMS with bias corrections (Kessler & Scolnic 2017).

    The defaults follow Vincenzi et al. (2021), with the addition of a host mass step.

    Attributes
    ----------
    redshifts, x1, c : tuple of float
        Events outside these inclusive ranges are cut. c is in mag.
    n_bins : int
        The number of redshift bins. Each has its own distance offset.
    log_bins : bool
        Whether the bins are evenly spaced in ln z instead of z.
    min_per_bin : int
        The events of a bin that holds fewer are cut.
    alpha, beta : float
        Starting values of the Tripp coefficients, in mag per unit of x1 and of c.
    sigma_int : float
        Starting value of the intrinsic scatter, in mag.
    scale_non_ia : float
        Starting value of S, the factor on each event's prior odds of being a non-Ia.
    fixed : tuple of str
        Which of "alpha", "beta", "gamma", "sigma_int" and "scale_non_ia" keep their starting
        values. γ is also fixed if too few events have a host mass on either side of the step.
    tolerance : float
        σ_int is adjusted until the reduced χ² of the Ia differs from 1 by at most this.
    lensing : float
        Lensing scatter, in mag per unit redshift.
    velocity_error : float
        Peculiar-velocity error in km/s, for a table with no `vpec_err`.
    chauvenet : bool
        Whether Chauvenet's criterion rejects outliers before the fit.
    min_p_ia : float
        Events with a P(Ia) at or below this are cut. 0 disables the cut.
    keep_uncorrected : bool
        Whether events with no valid bias correction are fitted without one, instead of cut.
    groups : mapping of int to int
        By IDSURVEY, the IDSURVEY whose simulations that survey uses.
    bias_steps : mapping of int to float
        By IDSURVEY, the width in redshift of the bias map's cells.
    contaminants_pull : bool
        Whether simulated contaminants constrain their bin's offset, as in SALT2mu. An error in
        their simulated brightness then shifts w, even if all are classified correctly.
    midpoints : bool
        Whether a bin's redshift is its midpoint, as in SALT2mu with no bias correction, instead of
        the redshift of its events' weighted mean distance modulus.
    reference : Cosmology
        The cosmology from which residuals and bin offsets are measured.
    allow_bias_mismatch : bool
        Whether a bias map that does not describe the data gives a warning instead of an error.
    requires_blinding : bool
        Whether `measure` refuses to fit w without a blinding phrase.
    gamma : float
        Starting value of the mass step: how much brighter a Ia is in a massive host, in mag.
    step_logmass, step_width : float
        The centre and the logistic scale of that step, in log10 of solar masses.
    unknown_mass_is_low : bool
        Whether a host of unknown mass is below the step, as in SALT2mu, instead of at its middle.
    field_groups : tuple of tuple of str
        Names of fields. The events in each group have their own bias corrections and contaminants.
    bias_method : {"auto", "4D", "5D"}
        "auto" is "5D" for a simulation on a grid of α and β, and otherwise "4D".
    as_salt2mu : bool
        Whether a bias map is built as SALT2mu builds it: without removing the mean error that
        interpolation leaves at each redshift, and for "4D" at `alpha` and `beta` even if the
        simulation has its own.
    max_chi2 : float
        Events that add more than this to −2 ln L are cut, and the fit is repeated.
    bin_power : float
        Unless `log_bins`, the width of a bin is proportional to (1 + z) to this power.

    Raises
    ------
    SettingError
        If a value is outside its range.
    """

    redshifts: tuple[float, float] = (0.015, 1.2)
    x1: tuple[float, float] = (-3.0, 3.0)
    c: tuple[float, float] = (-0.3, 0.3)
    n_bins: int = 20
    log_bins: bool = True
    min_per_bin: int = 1
    alpha: float = 0.14
    beta: float = 3.1
    sigma_int: float = 0.1
    scale_non_ia: float = 1.0
    fixed: tuple[str, ...] = ()
    tolerance: float = 0.001
    lensing: float = 0.055
    velocity_error: float = 300.0
    chauvenet: bool = False
    min_p_ia: float = 0.0
    keep_uncorrected: bool = False
    groups: Mapping[int, int] = field(default_factory=dict)
    bias_steps: Mapping[int, float] = field(default_factory=dict)
    contaminants_pull: bool = False
    midpoints: bool = False
    reference: Cosmology = field(default_factory=Cosmology)
    allow_bias_mismatch: bool = False
    requires_blinding: bool = False
    gamma: float = 0.0
    step_logmass: float = 10.0
    step_width: float = 0.001
    unknown_mass_is_low: bool = False
    field_groups: tuple[tuple[str, ...], ...] = ()
    bias_method: Literal["auto", "4D", "5D"] = "auto"
    as_salt2mu: bool = False
    max_chi2: float = np.inf
    bin_power: float = 0.0

    def __post_init__(self) -> None:
        low, high = self.redshifts
        if not 0 < low < high <= MAX_REDSHIFT:
            problem = f"must rise, from above 0 to at most {MAX_REDSHIFT}, got {low:g} {high:g}"
            raise SettingError("redshifts", problem)
        for name, (low, high) in {"x1": self.x1, "c": self.c}.items():
            if not low <= high:
                raise SettingError(name, f"must be a range from low to high, got {low:g} {high:g}")
        for name, limits in SETTING_LIMITS.items():
            try:
                check_range(name, getattr(self, name), *limits)
            except InputError as error:
                raise SettingError(name, str(error).removeprefix(f"{name} ")) from None
        if not 0 <= self.min_p_ia < 1:
            raise SettingError("min_p_ia", f"must be from 0 to below 1, got {self.min_p_ia:g}")
        positive = {"scale_non_ia": self.scale_non_ia, "tolerance": self.tolerance}
        positive |= {f"bias_steps[{survey}]": step for survey, step in self.bias_steps.items()}
        for name, value in positive.items():
            if not 0 < value < np.inf:
                raise SettingError(name, f"must be positive and finite, got {value:g}")
        if self.bias_method not in BIAS_METHODS:
            problem = f"must be one of {', '.join(BIAS_METHODS)}, got {self.bias_method!r}"
            raise SettingError("bias_method", problem)
        names = [*STANDARDISATION_TERMS, "sigma_int", "scale_non_ia"]
        if unknown := set(self.fixed) - set(names):
            raise SettingError("fixed", f"must be among {', '.join(names)}, got {min(unknown)!r}")

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with the fields in `changes` replaced."""
        return replace(self, **changes)

    @property
    def coefficients(self) -> Coefficients:
        """The starting value of each standardisation term."""
        return {name: getattr(self, name) for name in STANDARDISATION_TERMS}

    @property
    def edges(self) -> np.ndarray:
        """The edges of the redshift bins, shape (n_bins + 1,)."""
        if self.log_bins or not self.bin_power:
            return (np.geomspace if self.log_bins else np.linspace)(
                *self.redshifts, self.n_bins + 1
            )
        z = np.linspace(*self.redshifts, 1001)
        position = np.append(0, ((1 + (z[1:] + z[:-1]) / 2) ** -self.bin_power).cumsum())
        return np.interp(np.linspace(0, position[-1], self.n_bins + 1), position, z)
