"""The experiments of section 4 of Poznanski et al. (2007), for any survey and model."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

from snsieve.classify.bayesian.impostor_simulation import MIN_BAND_COUNT
from snsieve.classify.bayesian.impostors import ImpostorDecision, get_default_confidence
from snsieve.classify.bayesian.integration import integrate_on_fixed_grids
from snsieve.classify.bayesian.kernels import ESTIMATE
from snsieve.core import statistics
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback
from snsieve.core.validation import check_range
from snsieve.core.version import __version__
from snsieve.populations.priors import POPULATION, YOUNG, Priors
from snsieve.populations.registry import AGN, IA
from snsieve.simulate.single_epoch import Survey, simulate_survey
from snsieve.simulate.transients import SUPERNOVA_TYPES
from snsieve.storage.priors import describe_priors
from snsieve.workflows.hubble_residuals import build_observation_batch

# Round 5σ AB depths of one visit.
PRESETS = {
    "GOODS": {"f475w": 26.5, "f606w": 26.5, "f775w": 26.0, "f850lp": 26.0},
    "SNLS": {"megacam6::g": 25.5, "megacam6::r": 25.2, "megacam6::i": 24.9, "megacam6::z": 23.7},
    "DES": {"desg": 23.6, "desr": 23.3, "desi": 23.1, "desz": 22.9},
    "LSST": {"lsstg": 24.5, "lsstr": 24.0, "lssti": 23.6, "lsstz": 23.0},
    "Roman": {"f087": 25.6, "f106": 25.5, "f129": 25.4, "f158": 25.4},
}
TYPES = list(SUPERNOVA_TYPES)
OBJECT_TYPES = [*TYPES, AGN]
AGE_EDGES = np.arange(-15.0, 91.0, 15)
STRETCH_EDGES = np.array([0.6, 0.85, 1.15, 1.4])
CHI2_EDGES = np.geomspace(0.2, 200, 22)
LOSSES = np.array([0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3])
REDSHIFT_BINS = 10
GRID_COARSENESS = 2.0
CHUNK_SIZE = 500
SUBSAMPLE_STRIDE = 4  # the runs with other bands or ages classify a quarter as many objects


class _Classifier:
    """Classifies samples in chunks, and reports the completed fraction of `total` objects."""

    def __init__(self, sigma: float, total: int, progress: ProgressCallback | None) -> None:
        self._sigma, self._total, self._progress, self._count = sigma, total, progress, 0

    def __call__(self, sample: xr.Dataset, survey: Survey, priors: Priors) -> xr.Dataset:
        sample, results = sample.isel(band=slice(-len(survey.bands), None)), []
        host_z = sample["host_z"].values
        for start in range(0, sample.sizes["candidate"], CHUNK_SIZE):
            chunk = sample.isel(candidate=slice(start, start + CHUNK_SIZE))
            batch = build_observation_batch(chunk, survey, priors, self._sigma, host_z)
            evidence = integrate_on_fixed_grids(batch, priors, ESTIMATE, GRID_COARSENESS)
            results.append([evidence.p_ia, evidence.chi2, evidence.ln_agn_factor])
            self._count += chunk.sizes["candidate"]
            if self._progress:
                self._progress(self._count / self._total)
        p_ia, chi2, ln_agn_factor = np.hstack(results)
        p_correct = np.where(sample["type"] == IA, p_ia, 1 - p_ia)
        columns = {"p_ia": p_ia, "chi2": chi2, "ln_agn_factor": ln_agn_factor}
        columns |= {"p_correct": p_correct, "is_correct": p_correct > 0.5, "called_ia": p_ia > 0.5}
        columns["type_index"] = (sample["type"].values[:, None] == OBJECT_TYPES).argmax(axis=1)
        return sample.assign({name: ("candidate", values) for name, values in columns.items()})


def _average_in_bins(sample: xr.Dataset, name: str, **edges: np.ndarray) -> np.ndarray:
    """Average the variable `name` of `sample` in bins of the variables that `edges` names.

    The result has one axis for each of them, and NaN in empty bins.
    """
    coordinates, bins = [sample[axis].values for axis in edges], list(edges.values())
    total = np.histogramdd(coordinates, bins, weights=sample[name].values.astype(float))[0]
    count = np.histogramdd(coordinates, bins)[0]
    return total / np.where(count, count, np.nan)


def _compute_agn_rejection(sample: xr.Dataset, losses: Any) -> np.ndarray:
    """Compute the fraction of the AGN of `sample` that the χ² test and the AGN test reject.

    Each test's limit rejects the fractions `losses` of the supernovae. The result has shape
    (2, *losses.shape), with NaN for a test that the model lacks.
    """
    is_agn, fractions = sample["type"].values == AGN, []
    for values in (sample["chi2"].values, sample["ln_agn_factor"].values):
        rejected = np.greater.outer(values[is_agn], np.quantile(values[~is_agn], 1 - losses))
        fractions.append(np.where(np.isnan(values).any(), np.nan, rejected.mean(axis=0)))
    return np.array(fractions)


def _assign_impostor_flags(sample: xr.Dataset, priors: Priors) -> xr.Dataset:
    """Add `impostor` as `snsieve classify` sets it, but with one χ² limit for the whole sample."""
    confidence, chi2 = get_default_confidence(priors), sample["chi2"].values
    limit = np.inf
    if sample.sizes["band"] >= MIN_BAND_COUNT:
        limit = float(np.percentile(chi2[sample["type"].values != AGN], confidence))
    decision = ImpostorDecision(chi2, limit, confidence, sample["ln_agn_factor"].values)
    return sample.assign(impostor=("candidate", decision.is_impostor))


def single_epoch_study(
    survey: Survey,
    priors: Priors = POPULATION,
    *,
    n_bands: int = 3,
    photoz_sigma: float = 0.1,
    number: int = 20_000,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> xr.Dataset:
    """Simulate and classify single visits of Ia, II-P, Ibc and IIn in equal numbers, and AGN.

    Parameters
    ----------
    survey : Survey
    priors : Priors
    n_bands : int
        This many of the reddest bands detect the objects and give the main results.
    photoz_sigma : float
        The error of the hosts' redshifts.
    number : int
        The number of supernovae, from 100 to 1,000,000. An eighth as many AGN are added.
    seed : int
    progress : callable, optional
        Called with the completed fraction. It may raise an exception to cancel the study.

    Returns
    -------
    Dataset
        The variables listed in docs/survey-lab.md.
    """
    check_range("number", number, 100, 1_000_000)
    check_range("photoz_sigma", photoz_sigma, 0, 1)
    check_range("n_bands", n_bands, 1, np.inf)
    main, type_count = survey.select_reddest(n_bands), number // len(TYPES)
    young_count = round(type_count / SUBSAMPLE_STRIDE)
    options: dict[str, Any] = {"photoz_sigma": photoz_sigma, "seed": seed, "detect_in": n_bands}
    mix = dict.fromkeys(TYPES, type_count) | {AGN: 2 * young_count}
    sample = simulate_survey(survey, mix, **options)
    young = simulate_survey(survey, dict.fromkeys(TYPES, young_count), ages=YOUNG, **options)
    stride = {"candidate": slice(None, None, SUBSAMPLE_STRIDE)}
    subsample = sample.isel(stride)
    total = len(sample["type"]) + len(young["type"])
    total += len(subsample["type"]) * (len(survey.bands) - 1)
    classify = _Classifier(photoz_sigma, total, progress)

    sample = _assign_impostor_flags(classify(sample, main, priors), priors)
    young = classify(young, main, priors.replace(age=YOUNG))
    by_bands = [
        sample.isel(stride) if reddest == main else classify(subsample, reddest, priors)
        for reddest in map(survey.select_reddest, range(1, len(survey.bands) + 1))
    ]
    z_edges = np.linspace(*survey.redshift_range, REDSHIFT_BINS + 1)
    depths = ", ".join(f"{b.name} {d:g}" for b, d in zip(survey.bands, survey.depths, strict=True))
    settings = {"depths": depths, "main_bands": len(main.bands), "number": number}
    settings |= {"photoz_sigma": photoz_sigma, "seed": seed, "model": priors.model}
    result = _summarise_samples(sample, young, by_bands, z_edges)
    return result.assign_attrs(settings, priors=describe_priors(priors), version=__version__)


def _summarise_samples(
    sample: xr.Dataset, young: xr.Dataset, by_bands: list[xr.Dataset], z_edges: np.ndarray
) -> xr.Dataset:
    """Bin the classified `sample`, `young` sample and subsamples `by_bands`, with `z_edges`."""
    object_edges = np.arange(len(OBJECT_TYPES) + 1) - 0.5
    type_edges, plane = object_edges[: len(TYPES) + 1], {"redshift": z_edges, "age": AGE_EDGES}
    cube = ("type", *plane)

    def compute_success(objects: xr.Dataset, **edges: np.ndarray) -> np.ndarray:
        return _average_in_bins(objects, "is_correct", type_index=type_edges, **edges)

    is_ia, is_supernova = sample["type"].values == IA, sample["type"].values != AGN
    predictions = sample["p_ia"].values[is_supernova], is_ia[is_supernova]
    bin_weight, bin_p_ia, bin_share_ia = statistics.compute_reliability(*predictions)
    chi2 = sample["chi2"].clip(0.21, 199)  # within CHI2_EDGES
    chi2_counts = np.histogram2d(sample["type_index"], chi2, [object_edges, CHI2_EDGES])[0]
    coordinates = [sample[axis] for axis in ["type_index", *plane]]
    ia = sample.isel(candidate=is_ia)
    by_stretch = _average_in_bins(ia, "is_correct", stretch=STRETCH_EDGES, **plane)
    rejected_by_bands = [_compute_agn_rejection(subsample, 0.05) for subsample in by_bands]
    variables: dict[str, Any] = {
        "success": (cube, compute_success(sample, **plane)),
        "mean_p": (cube, _average_in_bins(sample, "p_correct", type_index=type_edges, **plane)),
        "count": (cube, np.histogramdd(coordinates, [type_edges, *plane.values()])[0]),
        "success_by_stretch": (("stretch", *plane), by_stretch),
        "success_by_bands": (("n_bands", *cube), [compute_success(s, **plane) for s in by_bands]),
        "overall_by_bands": (("n_bands", "type"), list(map(compute_success, by_bands))),
        "success_any_age": (cube[:2], compute_success(sample, redshift=z_edges)),
        "success_young": (cube[:2], compute_success(young, redshift=z_edges)),
        "overall_young": ("type", compute_success(young)),
        "called_ia": ("object", _average_in_bins(sample, "called_ia", type_index=object_edges)),
        "impostors": ("object", _average_in_bins(sample, "impostor", type_index=object_edges)),
        "chi2_share": (("object", "chi2"), chi2_counts / chi2_counts.sum(axis=1, keepdims=True)),
        "agn_rejected": (("test", "loss"), _compute_agn_rejection(sample, LOSSES)),
        "agn_rejected_by_bands": (("n_bands", "test"), rejected_by_bands),
        "bin_weight": ("bin", bin_weight),
        "bin_p_ia": ("bin", bin_p_ia),
        "bin_share_ia": ("bin", bin_share_ia),
        **statistics.compute_binary_scores(*predictions),
    }
    coords = {
        "type": TYPES,
        "object": OBJECT_TYPES,
        "redshift": (z_edges[1:] + z_edges[:-1]) / 2,
        "age": ("age", (AGE_EDGES[1:] + AGE_EDGES[:-1]) / 2, {"units": "day"}),
        "stretch": [f"{low:g} to {high:g}" for low, high in pairwise(STRETCH_EDGES)],
        "n_bands": np.arange(1, len(by_bands) + 1),
        "chi2": np.sqrt(CHI2_EDGES[1:] * CHI2_EDGES[:-1]),
        "test": ["chi2", "AGN"],
        "loss": LOSSES,
        "bin": (np.arange(bin_weight.size) + 0.5) / bin_weight.size,
    }
    return xr.Dataset(variables, coords)


def check_mix(mix: Mapping[str, float]) -> None:
    """Raise `InputError` unless `mix` holds non-negative weights of `OBJECT_TYPES`."""
    for name, weight in mix.items():
        if name not in OBJECT_TYPES:
            raise InputError(f"a mix needs types among {', '.join(OBJECT_TYPES)}, got {name!r}")
        check_range(f"the weight of {name} in the mix", weight, 0, np.inf)


def compute_contamination(study: xr.Dataset, mix: Mapping[str, float]) -> float:
    """Compute the fraction of the objects called Ia that are not Ia; NaN if none is called Ia.

    Parameters
    ----------
    study : Dataset
        From `single_epoch_study`.
    mix : mapping of str to float
        Each type's weight among the detected objects.
    """
    check_mix(mix)
    selected = study["called_ia"].values * [mix.get(name, 0) for name in OBJECT_TYPES]
    metrics = statistics.compute_selection_metrics(study["object"] == IA, selected)
    return float(metrics.contamination)
