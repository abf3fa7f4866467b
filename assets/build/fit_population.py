"""Rebuild population.json: each type's template, brightness, dust and diversity.

    python assets/build/fit_population.py DATA

DATA is the unpacked reference data; see docs/development.md. This is a nonlinear mixed-effects
fit. Each supernova's model is linearised about its own date, stretch, dust and brightness, and
those are integrated out; then the type's mean takes a least-squares step and its variances a step
of Fisher scoring. Classification performance does not enter the fit.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp, softmax
from threadpoolctl import threadpool_limits

import snsieve_assets
from snsieve.classify.bayesian.grid import DUST_TAIL, compute_dust_density
from snsieve.core.constants import FLUX_ZERO_POINT, MAG_PER_LN_FLUX
from snsieve.data.bandpass import Bandpass
from snsieve.models.cosmology import Cosmology, compute_distance_scatter
from snsieve.models.cube import compute_model_flux
from snsieve.models.templates import (
    Warp,
    compute_interpolation_weights,
    find_b_band_peak,
    get_template,
)
from snsieve.populations.registry import IA
from snsieve.populations.variability import CORE_COLLAPSE_SCATTER, ScatterModel, compute_covariance
from snsieve.populations.variability import DEGREES_OF_FREEDOM as NU
from training_set import LABELS, TARGETED_SURVEYS, Transient, iterate_transients, read_objects

type Filter = Callable[[str, str], bool]

ITERATIONS = 10
RESTART_AT = 3  # the iteration at which every supernova's grid search is repeated
WAVE_KNOTS = np.array([2100, 2550, 3000, 3450, 3900, 4400, 5000, 5800, 6600, 7500, 9000.0])
RISE_KNOTS = np.array([0.85, 0.65, 0.45, 0.2])  # as fractions of the age at the explosion
LATER_KNOTS = np.array([3, 11, 20, 31, 48, 72, 105.0])
AVS = np.linspace(0, 3, 61)
DATE_SIGMA_DAYS = 5.0  # about the current estimate, which makes the prior flat once it settles
OUTLIER_SIGMA = 4.0
TARGETED_SCATTER_MAG = 2.0  # so wide that such a survey does not set a type's brightness
UNBIASED_SURVEYS = ["ps1_mds", "ztf_bts"]  # they typed every class, so they measure the shares
PRIOR_SUPERNOVAE = 5  # the weight of the initial dust scale, in supernovae

# The variance parameters, and the standard deviation of each one's prior about its initial value.
# Those not in `IS_LINEAR` are fitted as logarithms.
PRIOR_SIGMAS = {"mag_scatter": 0.3, "stretch_scatter": 0.4, "alpha": 0.7}
PRIOR_SIGMAS |= dict.fromkeys(ScatterModel._fields, 0.4) | {"tilt_in_v": 0.3}
IS_LINEAR = np.isin(list(PRIOR_SIGMAS), ["alpha", "tilt_in_v"])


class InitialValues(NamedTuple):
    """A type's initial values, which are also the means of its priors."""

    base: str
    warp_sigma: float  # scales the prior on the correction to `base`
    abs_mag: float
    stretch: float
    dust_scale: float
    variances: tuple[float, ...]


_WHITE_DWARF = ScatterModel(0.05, 1.0, 0.03, 0.13, 6.0, 0.05, 0.04, 0.04, 12.0)
_PECULIAR = ScatterModel(0.08, 1.0, 0.05, 0.13, 6.0, 0.08, 0.06, 0.06, 12.0)
_STRIPPED = CORE_COLLAPSE_SCATTER._replace(days=15.0)
_THERMAL = ScatterModel(0.07, 0.0, 0.03, 0.13, 1.0, 0.2, 0.05, 0.03, 40.0)
INITIAL_VALUES = {
    "Ia": InitialValues("hsiao", 0.6, -19.3, 1.0, 0.25, (0.15, 0.1, 1.3, *_WHITE_DWARF)),
    "91bg": InitialValues("sn91bg", 0.6, -17.6, 1.0, 0.2, (0.5, 0.1, 1.3, *_PECULIAR)),
    "Iax": InitialValues("hsiao", 1.0, -17.8, 0.8, 0.3, (0.9, 0.15, 1.3, *_PECULIAR)),
    "II-P": InitialValues("sn2p", 1.0, -17.0, 1.0, 0.3, (0.8, 0.2, 0.0, *CORE_COLLAPSE_SCATTER)),
    # Nugent's II-L has the spectra of his II-P, which are far redder than young II are.
    "II-L": InitialValues("sn2n", 1.0, -17.8, 1.0, 0.3, (0.8, 0.3, 0.0, *CORE_COLLAPSE_SCATTER)),
    "IIn": InitialValues("sn2n", 1.0, -18.8, 1.5, 0.3, (1.0, 0.35, 0.5, *CORE_COLLAPSE_SCATTER)),
    "Ibc": InitialValues("sn1bc", 1.0, -17.5, 1.0, 0.4, (0.8, 0.2, 0.0, *_STRIPPED)),
    "Ibn": InitialValues("sn2n", 1.0, -19.0, 0.6, 0.2, (0.7, 0.3, 0.0, *_STRIPPED)),
    "SLSN": InitialValues("slsn", 1.0, -21.4, 1.0, 0.15, (0.7, 0.4, 0.0, *CORE_COLLAPSE_SCATTER)),
    "TDE": InitialValues("tde", 1.0, -19.5, 1.0, 0.15, (1.0, 0.4, 0.5, *_THERMAL)),
}


@cache
def _compute_wave_weights(band: Bandpass, z: float) -> np.ndarray:
    """Compute the weight of each of `WAVE_KNOTS` in `band` at redshift `z`."""
    by_wave = compute_interpolation_weights(np.log(band.wave / (1 + z)), np.log(WAVE_KNOTS))
    return np.average(by_wave, 0, band.trans * np.gradient(band.wave) / band.wave)


def _compute_correlation(x: np.ndarray, length: float, nugget: float) -> np.ndarray:
    """Compute the Gaussian kernel of `x` with correlation `length`, plus a diagonal `nugget`."""
    return np.exp(-0.5 * (np.subtract.outer(x, x) / length) ** 2) + nugget * np.eye(x.size)


class Linearisation(NamedTuple):
    """One supernova's contribution to the fit of one type.

    Attributes
    ----------
    latent : ndarray, shape (4,)
        Its updated day of peak, ln(stretch), A_V and ln(brightness).
    ln_likelihood : float
    terms : tuple of ndarray
        The gradient and the Fisher information, for the mean and then for the variances.
    """

    latent: np.ndarray
    ln_likelihood: float
    terms: tuple[np.ndarray, ...]


class TypeFit:
    """The state of one type's fit.

    Attributes
    ----------
    mean : ndarray
        The flattened `correction`, then the mean ln(brightness) and the mean ln(stretch).
    free : ndarray
        The variance parameters of `PRIOR_SIGMAS`, transformed as `IS_LINEAR` specifies.
    """

    def __init__(self, initial: InitialValues) -> None:
        self.initial, self.dust_scale, self.fraction = initial, initial.dust_scale, 0.5
        self.ages = np.append(get_template(initial.base).explosion * RISE_KNOTS, LATER_KNOTS)
        size = self.ages.size * WAVE_KNOTS.size
        means = -initial.abs_mag / MAG_PER_LN_FLUX, np.log(initial.stretch)
        self.mean = self._first_mean = np.append(np.zeros(size), means)
        values = np.array(initial.variances)
        self.free = self._first_free = np.log(values, out=values, where=~IS_LINEAR)

        # Corrections are smooth in age, and mostly grey or smooth in wavelength.
        in_time = _compute_correlation(np.arange(self.ages.size), 2.2, nugget=0.05)
        growth = 1 + 3 * (4000 / WAVE_KNOTS - 1).clip(0)
        colours = 0.2**2 * _compute_correlation(np.log(WAVE_KNOTS), 0.35, nugget=0.3**2)
        in_wave = 0.3**2 + np.outer(growth, growth) * colours
        prior = np.diag(np.r_[np.zeros(size), 1.0, 0.15**2])
        prior[:size, :size] = initial.warp_sigma**2 * np.kron(in_time, in_wave)
        self._precision = np.linalg.inv(prior)

    @property
    def correction(self) -> np.ndarray:
        """ln(factor) on the base template, over (`ages`, `WAVE_KNOTS`)."""
        return self.mean[:-2].reshape(self.ages.size, -1)

    def _compute_ln_flux(self, sn: Transient, *latent: Any) -> np.ndarray:
        """Compute ln(flux) of `sn` over (trial, point), for `latent` days, ln(stretch) and A_V."""
        day, ln_stretch, av = (x[:, None] for x in np.broadcast_arrays(*latent))
        setup, base = sn.data.layout, self.initial.base
        ages = (np.array(setup.delays) / (1 + sn.z) - day) / np.exp(ln_stretch)
        ln_flux = np.empty(ages.shape)
        for band, points in setup.by_band.items():
            flux = compute_model_flux(base, band, sn.z, ages[:, points], av, setup.mwebv)
            warp = self.correction @ _compute_wave_weights(band, sn.z)
            ln_flux[:, points] = np.log(flux) + np.interp(ages[:, points], self.ages, warp)
        return (
            ln_flux
            + (FLUX_ZERO_POINT - Cosmology().compute_distance_modulus(sn.z)) / MAG_PER_LN_FLUX
        )

    def search_latent(self, sn: Transient) -> np.ndarray:
        """Search a coarse grid for the latent parameters of `sn`, and refine them twice."""
        stretches = self.mean[-1] + np.exp(self.free[1]) * np.array([-1.5, 0, 1.5])
        trials = np.reshape(np.meshgrid(np.arange(-45, 16, 2), stretches, [0.1, 0.6, 1.5]), (3, -1))
        model, flux = np.exp(self._compute_ln_flux(sn, *trials)), sn.data.flux[0]
        weight = 1 / (sn.data.fluxerr[0] ** 2 + (0.15 * flux) ** 2)
        amplitude = (model @ (weight * flux) / (model**2 @ weight)).clip(1e-9)
        chi2 = (flux - amplitude[:, None] * model) ** 2 @ weight
        best = (chi2 + (np.log(amplitude) - self.mean[-2]) ** 2 + 2 * trials[2]).argmin()
        latent = np.append(trials[:, best], np.log(amplitude[best]))
        return self.linearise_model(sn, self.linearise_model(sn, latent).latent).latent

    def linearise_model(self, sn: Transient, latent: np.ndarray) -> Linearisation:
        """Linearise the model of `sn` about `latent`, of shape (4,), and integrate that out."""
        day, ln_stretch, av, brightness = latent
        setup, flux, error = sn.data.layout, sn.data.flux[0], sn.data.floored_error[0]
        times, redshift, size = np.array(setup.delays), np.array([sn.z]), flux.size
        steps = np.array([[0, 0.5, -0.5, 0], [0, 0, 0, 0.05]])
        ln_model = self._compute_ln_flux(sn, day + steps[0], ln_stretch, av + steps[1])
        by_day, by_av = (ln_model[1] - ln_model[2]).clip(-1, 1), (ln_model[3] - ln_model[0]) / 0.05
        phases = times / (1 + sn.z) - day
        by_stretch = by_day * phases

        # Residuals in asinh(flux), which is linear near the noise and logarithmic far above it.
        model, softening = np.exp(ln_model[0] + brightness), 0.15
        total_error = np.hypot(error, softening * model)
        response = model / total_error
        residual = np.diff(np.arcsinh(softening * np.array([model, flux]) / error), axis=0)[0]
        offsets = by_stretch * (ln_stretch - self.mean[-1]) + by_av * av
        offsets += brightness - self.mean[-2]
        residual = residual / softening + response * offsets

        distance_variance = compute_distance_scatter(sn.z) ** 2
        if sn.survey in TARGETED_SURVEYS:
            distance_variance += (TARGETED_SCATTER_MAG / MAG_PER_LN_FLUX) ** 2

        def compute_scatter(free: np.ndarray) -> np.ndarray:
            mag_scatter, stretch_scatter, alpha, *spread = np.where(IS_LINEAR, free, np.exp(free))
            stretching = stretch_scatter * (by_stretch + alpha / MAG_PER_LN_FLUX)
            (total,) = compute_covariance(tuple(spread), setup.waves, times[None], redshift)
            total = total.astype(float)
            total += (mag_scatter / MAG_PER_LN_FLUX) ** 2 + distance_variance
            return (total + np.outer(stretching, stretching)) * np.outer(response, response)

        dating, dust = DATE_SIGMA_DAYS * response * by_day, response * by_av
        current = compute_scatter(self.free)
        total = current + np.diag((error / total_error) ** 2) + np.outer(dating, dating)
        inverse = np.linalg.inv(total)
        for _ in range(2):  # widen the error bars of the worst outliers
            pulls = (inverse @ (residual - av * dust)) ** 2 / inverse.diagonal()
            worst = pulls.argmax()
            if pulls[worst] > OUTLIER_SIGMA**2 * max(1, np.median(pulls) / 0.45):
                total[worst, worst] += pulls[worst] / inverse[worst, worst]
                inverse = np.linalg.inv(total)

        # Dust has a skewed prior, so it is summed over; Student's t gives each its weight.
        at_av = residual - AVS[:, None] * dust
        chi2 = ((at_av @ inverse) * at_av).sum(axis=1)
        ln_mass = np.log(compute_dust_density(AVS, self.dust_scale)) - (NU + size) / 2 * np.log1p(
            chi2 / NU
        )
        ln_mass += np.log(np.where(AVS, 1, 0.5) * AVS[1] / self.dust_scale)
        mass = softmax(ln_mass)
        ln_likelihood = logsumexp(ln_mass) - np.linalg.slogdet(total)[1] / 2
        ln_likelihood += gammaln((NU + size) / 2) - size / 2 * np.log(NU / 2)
        mean_av, weights = mass @ AVS, mass * (NU + size) / (NU + chi2)
        pull = inverse @ (residual - mean_av * dust)

        mag_scatter, stretch_scatter = np.exp(self.free[:2])
        alpha = self.free[2] / MAG_PER_LN_FLUX
        stretched = stretch_scatter**2 * (response * (by_stretch + alpha)) @ pull
        grey_variance = (mag_scatter / MAG_PER_LN_FLUX) ** 2 + distance_variance
        grey = grey_variance * response @ pull
        means = self.mean[-1] + stretched, mean_av, self.mean[-2] + alpha * stretched + grey
        step = np.array([day + DATE_SIGMA_DAYS * dating @ pull, *means]) - latent
        step *= 0.8 / max(1, *np.abs(step) / [3, 0.15, 3, 0.7])

        waves = np.array([_compute_wave_weights(band, sn.z) for band in setup.bands])
        by_age = compute_interpolation_weights(phases / np.exp(ln_stretch), self.ages)
        warping = (by_age[:, :, None] * waves[:, None]).reshape(size, -1)
        design = np.c_[warping, np.ones(size), by_stretch] * response[:, None]
        shifted = [compute_scatter(self.free + offset) for offset in 0.01 * np.eye(IS_LINEAR.size)]
        changes = (np.array(shifted) - current) / 0.01
        pulls = at_av @ inverse
        excess, relative = (pulls.T * weights) @ pulls - inverse, inverse @ changes
        terms = (
            design.T @ (weights @ pulls),
            weights.sum() * design.T @ inverse @ design,
            changes.reshape(IS_LINEAR.size, -1) @ excess.ravel() / 2,
            np.tensordot(relative, relative, ((1, 2), (2, 1))) / 2,
        )
        return Linearisation(latent + step, ln_likelihood, terms)

    def update_parameters(
        self, members: dict[Transient, tuple[float, Linearisation]], fit_scatter: bool
    ) -> None:
        """Take one step in the mean and the dust scale, and in the variances if `fit_scatter`.

        `members` holds each transient's probability of being this type, and its linearisation.
        """
        if not (results := list(members.values())):
            return
        memberships = np.array([membership for membership, _ in results])
        columns = zip(*(result.terms for _, result in results), strict=True)
        slope, curvature, score, information = (np.tensordot(memberships, c, 1) for c in columns)
        slope -= self._precision @ (self.mean - self._first_mean)
        self.mean = self.mean + np.linalg.solve(curvature + self._precision, slope)
        if fit_scatter:
            precision = np.array(list(PRIOR_SIGMAS.values())) ** -2
            score -= precision * (self.free - self._first_free)
            step = np.linalg.solve(information + np.diag(precision), score)
            self.free = self.free + 0.7 * step.clip(-0.5, 0.5)
        avs = np.array([result.latent[2] for _, result in results])
        dust = memberships @ (avs * (DUST_TAIL + 1) / (DUST_TAIL + avs / self.dust_scale))
        dust += PRIOR_SUPERNOVAE * self.initial.dust_scale
        self.dust_scale = dust / (memberships.sum() + PRIOR_SUPERNOVAE)
        is_unbiased = [sn.survey not in TARGETED_SURVEYS for sn in members]
        self.fraction = memberships[is_unbiased].mean() if any(is_unbiased) else self.fraction

    def to_values(self) -> dict[str, Any]:
        """Return the type's entry in population.json. Its share is that of its published label."""
        warp = {
            "base": self.initial.base,
            "stretch": np.exp(self.mean[-1]),
            "ages": self.ages.tolist(),
            "waves": WAVE_KNOTS.tolist(),
            "ln_factor": self.correction.tolist(),
        }
        abs_mag = (
            find_b_band_peak(*Warp("", **warp).compute_spectra())[1]
            - MAG_PER_LN_FLUX * self.mean[-2]
        )
        values = np.where(IS_LINEAR, self.free, np.exp(self.free)).tolist()
        return {
            "share": self.fraction,
            "abs_mag": abs_mag,
            "dust_scale": self.dust_scale,
            **dict(zip(list(PRIOR_SIGMAS)[:3], values, strict=False)),
            "diversity": ScatterModel(*values[3:])._asdict(),
            "templates": warp,
        }


def fit_types(sample: list[Transient]) -> dict[str, Any]:
    """Fit each type that `sample` holds, and return its entry in population.json by name."""
    names = {name for sn in sample for name in sn.types}
    fits = {name: TypeFit(initial) for name, initial in INITIAL_VALUES.items() if name in names}
    latents: dict[tuple[Transient, str], np.ndarray] = {}
    for iteration in range(ITERATIONS):
        members: dict[str, dict[Transient, tuple[float, Linearisation]]] = {n: {} for n in fits}
        for sn in sample:
            results = {}
            for name in sn.types:
                if iteration in (0, RESTART_AT):
                    latents[sn, name] = fits[name].search_latent(sn)
                results[name] = fits[name].linearise_model(sn, latents[sn, name])
                latents[sn, name] = results[name].latent
            ln_weights = [r.ln_likelihood + np.log(fits[n].fraction) for n, r in results.items()]
            for name, membership in zip(results, softmax(ln_weights), strict=True):
                members[name][sn] = membership, results[name]
        for name, fit in fits.items():
            fit.update_parameters(members[name], fit_scatter=iteration > 0)
    return {name: fit.to_values() for name, fit in fits.items()}


def measure_label_shares(data: Path, is_included: Filter) -> pd.Series:
    """Measure the fraction of each non-Ia label of `LABELS` in `UNBIASED_SURVEYS`."""
    counts: Counter[tuple[str, ...]] = Counter()
    for survey in UNBIASED_SURVEYS:
        objects = read_objects(data, survey)
        objects = objects[[is_included(name, survey) for name in objects["name"]]]
        counts.update(objects["type"].map(LABELS).dropna())
    shares = pd.Series({"/".join(t): 1 + counts[t] for t in LABELS.values() if t != (IA,)})
    return shares / shares.sum()


def fit_population(
    data: Path, is_included: Filter = lambda *_: True, sample: list[Transient] | None = None
) -> dict[str, Any]:
    """Fit the population model.

    Parameters
    ----------
    data : Path
        The reference data.
    is_included : callable
        Takes a transient's name and survey, and returns whether to use it.
    sample : list of Transient, optional
        By default, the whole training set. Only the types that it holds are fitted.

    Returns
    -------
    dict
        The entry of each type in population.json, by name.
    """
    sample = sample or list(iterate_transients(data))
    with threadpool_limits(1):
        types = fit_types([sn for sn in sample if is_included(sn.name, sn.survey)])
    for label, share in measure_label_shares(data, is_included).items():
        for name in types.keys() & str(label).split("/"):
            types[name]["share"] *= share
    return json.loads(json.dumps(types), parse_float=lambda text: round(float(text), 3))


def update_population(key: str, values: dict[str, Any]) -> None:
    """Replace the entry `key` of population.json by `values`."""
    population = json.loads(snsieve_assets.POPULATION.read_text(encoding="utf-8"))
    text = json.dumps(population | {key: values}, indent=1)
    # One line for each list of numbers.
    text = re.sub(r"\[[-\d.,\s]+\]", lambda match: json.dumps(json.loads(match[0])), text)
    snsieve_assets.POPULATION.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    update_population("types", fit_population(Path(sys.argv[1])))
