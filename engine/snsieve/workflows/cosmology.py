"""The analysis of a sample, from its fits to w, fast enough to follow a slider."""

from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.classify.registry import DEFAULT_CLASSIFIER
from snsieve.core.constants import MAG_PER_LN_FLUX
from snsieve.core.diagnostics import Diagnostic
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback
from snsieve.cosmology.bbc import EventStatus
from snsieve.cosmology.bias import BiasMap
from snsieve.cosmology.dark_energy import Universe
from snsieve.cosmology.measure import measure, measure_published
from snsieve.cosmology.published import MIN_REDSHIFT, Published
from snsieve.cosmology.settings import Bbc
from snsieve.fit.cuts import Cuts
from snsieve.fit.fitres import X0_COLUMNS
from snsieve.fit.provenance import add_warnings
from snsieve.fit.salt import Fitter
from snsieve.fit.tables import MAX_LOST_FRACTION
from snsieve.fit.truth import find_true_ia
from snsieve.io.surveys import SPECTROSCOPIC_SURVEYS
from snsieve.populations.priors import POPULATION, Priors
from snsieve.workflows import corrections
from snsieve.workflows.purity import P_IA_THRESHOLD, compute_purity
from snsieve.workflows.samples import Sample

FAINT_RESIDUAL_MAG = 0.25  # as in section 4.3.2 of Vincenzi et al. (2021)
FROM_SIMULATION = "simulated"
# By value of `Choices.contaminants`, the name of its simulation.
SIMULATION_NAMES: dict[str | None, str] = {FROM_SIMULATION: corrections.BUILT_IN_SIMULATION}
SIMULATION_NAMES[corrections.DES_SN5YR] = corrections.DES_SN5YR
DEFAULT_UNIVERSE = Universe(omega_m=corrections.PLANCK_OMEGA_M_PRIOR)


@dataclass(frozen=True)
class Choices:
    """The settings of `analyse_sample`.

    Attributes
    ----------
    classifier : str
        A registered name, or a network's file.
    priors : Priors
        The classifier's priors. It ignores the events' brightness whatever they are.
    cuts : Cuts
        Applied to the fits. Their limits of x1 and c replace those of `bbc`.
    bbc : Bbc
        The default has no lensing scatter or mass step, as the 2021 scenarios have none.
    bias : BiasMap, optional
        By default, there are no bias corrections.
    contaminants : {"simulated", "des-sn5yr", "h12"} or None
        The contaminant model of BEAMS. The first two are the scenario "baseline" in the simulated
        surveys, and in those of DES-SN5YR. With None, every event counts as a Ia.
    rate : float
        Multiplies the number of contaminants of a sample from `draw_sample`; at most 3.
    brighter : float
        Brightens those contaminants, in mag. Their detection and their P(Ia) do not change.
    universe : Universe
        The cosmological model and its priors. The default is wCDM with Ωm = 0.311 ± 0.010.
    """

    classifier: str = DEFAULT_CLASSIFIER
    priors: Priors = POPULATION
    cuts: Cuts = field(default_factory=Cuts)
    bbc: Bbc = corrections.SIMULATION_BBC
    bias: BiasMap | None = None
    contaminants: str | None = FROM_SIMULATION
    rate: float = 1.0
    brighter: float = 0.0
    universe: Universe = DEFAULT_UNIVERSE


@dataclass(frozen=True, eq=False)
class CosmologyResult:
    """The result of `analyse_sample`.

    Attributes
    ----------
    table : DataFrame
        The fits and `p_ia` of the events of `result`, indexed by their rows in the sample.
    result : Dataset
        As `measure` returns it.
    perfect : Dataset or None
        The same fit to the true Ia alone; None if the true types are unknown.
    purity : Dataset
        The `contamination` and `efficiency` of the photometric events, overall and in bins, such
        as `efficiency_by_z`. They are counted from the true types, or else estimated from the
        BEAMS posteriors. Without BEAMS, every fitted event counts as selected, and the estimate is
        from P(Ia).
    excluded_counts : dict of str to int
        The number of events that were excluded before the BBC fit, by cause.
    """

    table: pd.DataFrame
    result: xr.Dataset
    perfect: xr.Dataset | None
    purity: xr.Dataset
    excluded_counts: dict[str, int]

    @property
    def delta_w(self) -> float:
        """The w of `result` minus that of `perfect`, or NaN (Vincenzi et al. 2021, equation 9)."""
        if self.perfect is None:
            return np.nan
        return float(self.result.variables["w"] - self.perfect.variables["w"])

    def collect_scalars(self) -> dict[str, float]:
        """Return the scalars of `result` and `purity`, and the other values that lessons quote."""
        variables = {**self.result.variables, **self.purity.variables}
        scalars = {str(key): float(item.values) for key, item in variables.items() if not item.ndim}
        shifts = {"delta_w": self.delta_w, "size_of_delta_w": abs(self.delta_w)}
        if self.perfect is not None and "wa" in scalars:
            shifts["delta_wa"] = scalars["wa"] - float(self.perfect.variables["wa"])
        return scalars | self._by_residual | shifts

    def count_residuals(self, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Histogram the residuals of the fitted photometric events, or of all if there are none.

        Parameters
        ----------
        edges : ndarray, shape (n_bins + 1,)
            In mag.
        weights : ndarray, shape (n_events,)
            The weight of each event of `result`.

        Returns
        -------
        ndarray, shape (n_bins,)
        """
        is_fitted = self.result.variables["fate"].values == EventStatus.FITTED
        is_counted = is_fitted & ~self.table["spectroscopic"].to_numpy()
        is_counted = is_counted if is_counted.any() else is_fitted
        residual = self.result.variables["residual"].values
        return np.histogram(residual[is_counted], edges, weights=weights[is_counted])[0]

    @property
    def _by_residual(self) -> dict[str, float]:
        """The mean P(Ia) of the bright and of the faint true photometric Ia, for lessons."""
        if (is_ia := find_true_ia(self.table)) is None:
            return {}
        residual, p_ia = (self.result.variables[name].values for name in ["residual", "p_ia"])
        is_counted = is_ia & ~self.table["spectroscopic"].to_numpy()
        masks = {"p_of_bright_ia": is_counted & (residual < 0)}
        masks["p_of_faint_ia"] = is_counted & (residual > FAINT_RESIDUAL_MAG)
        return {name: p_ia[mask].mean() for name, mask in masks.items() if mask.any()}


def analyse_sample(
    sample: Sample, choices: Choices, progress: ProgressCallback | None = None
) -> CosmologyResult:
    """Cut and classify a sample, and fit BBC and a cosmology, as the Hubble diagram page does.

    Parameters
    ----------
    sample : Sample
        It caches the classifier's work, so that a later analysis of it is faster.
    choices : Choices
    progress : callable, optional
        Takes the completed fraction of the classification, and may raise to cancel.

    Returns
    -------
    CosmologyResult
        Warnings are in the attributes of its `result`, and are not issued.

    Raises
    ------
    InputError
        If the classifier gives no P(Ia) for any photometric event that passes the cuts.
    """
    table, cuts = sample.table, choices.cuts
    is_selected, excluded_counts = cuts.compute_mask(table), {}
    if sample.is_drawn:  # it holds only the events near the cuts, so its losses are not counted
        is_selected = is_selected & (table["rate_threshold"].to_numpy() <= choices.rate)
    else:
        excluded_counts["cuts and bad rows"] = sample.excluded_count + int((~is_selected).sum())
    p_ia, status = sample.classify_events(
        choices.classifier, is_selected, choices.priors, progress, interpolate=True
    )
    has_p_ia = ~np.isnan(p_ia)
    failure_count = excluded_counts["the classifier"] = int((~has_p_ia).sum())
    if failure_count and failure_count == (~table["spectroscopic"][is_selected]).sum():
        raise InputError(f"no light curve could be classified: {status[~has_p_ia][0]}")
    rows = np.flatnonzero(is_selected)[has_p_ia]
    table = table.iloc[rows].set_axis(rows).assign(p_ia=p_ia[has_p_ia])
    table.attrs = table.attrs | _describe_fits(sample, cuts)
    if failure_count > MAX_LOST_FRACTION * p_ia.size:
        message = f"the classifier gives no P(Ia) for {failure_count} of {p_ia.size} events"
        table = add_warnings(table, [Diagnostic("unclassified_events", message)])
    is_ia = find_true_ia(table)
    if is_ia is not None and choices.brighter and sample.is_drawn:
        gain = np.exp(choices.brighter / MAG_PER_LN_FLUX * ~is_ia)
        table = table.assign(**{name: table[name] * gain for name in X0_COLUMNS if name in table})

    bbc = choices.bbc.replace(x1=(cuts.min_x1, cuts.max_x1), c=(cuts.min_c, cuts.max_c))
    model = choices.contaminants
    if name := SIMULATION_NAMES.get(model):
        model = _select_contaminants(choices.classifier, name, cuts)
    fit_table = partial(measure, bias=choices.bias, universe=choices.universe, emit_warnings=False)
    result, perfect = fit_table(table, bbc, contaminants=model), None
    if is_ia is not None:
        uncut_bbc = bbc.replace(chauvenet=False, min_p_ia=0.0)
        perfect = fit_table(table[is_ia], uncut_bbc, contaminants=None)
    purity = compute_purity(_tabulate_events(result, table, is_ia, uses_beams=model is not None))
    return CosmologyResult(table, result, perfect, purity, excluded_counts)


def analyse_published(published: Published, universe: Universe) -> CosmologyResult:
    """Fit `universe` to the distances of `published`, whose BEAMS posteriors give the purity."""
    result = measure_published(published, universe, emit_warnings=False)
    events = published.select_redshift_range(MIN_REDSHIFT).events
    is_confirmed = events.get("idsurvey", events["z"] * 0).isin(SPECTROSCOPIC_SURVEYS)
    is_confirmed |= "p_beams" not in events
    table = pd.DataFrame({"id": events.get("id", events.index), "spectroscopic": is_confirmed})
    result["p_ia"] = result["p_beams"]
    excluded_counts = {f"z < {MIN_REDSHIFT}": len(published.events) - len(events)}
    purity = compute_purity(_tabulate_events(result, table, None, uses_beams=True))
    return CosmologyResult(table, result, None, purity, excluded_counts)


def _describe_fits(sample: Sample, cuts: Cuts) -> dict[str, str]:
    """Return the provenance that `sample` has once `cuts` are applied, where that is known."""
    if sample.is_drawn:
        return {"model": str(Fitter()), "cuts": str(cuts)}
    earlier_cuts = Cuts.parse_text(sample.table.attrs.get("cuts"))
    return {"cuts": str(cuts.intersect_cuts(earlier_cuts))} if earlier_cuts else {}


@lru_cache(maxsize=4)
def _select_contaminants(classifier: str, name: str, cuts: Cuts) -> pd.DataFrame:
    table = corrections.load_default_contaminants(classifier, name)
    return table[cuts.compute_mask(table)]


def _tabulate_events(
    result: xr.Dataset, table: pd.DataFrame, is_ia: np.ndarray | None, uses_beams: bool
) -> pd.DataFrame:
    """Tabulate the events that count towards the purity.

    Parameters
    ----------
    result : Dataset
        From `measure`.
    table : DataFrame
        Its events.
    is_ia : ndarray of bool, shape (n_events,), or None
        The truth, if it is known.
    uses_beams : bool
        If False, every fitted event counts as a Ia in the fit, and so is selected.

    Returns
    -------
    DataFrame
        For `compute_purity`: the fitted photometric events, and, if the truth is known, those that
        Chauvenet's criterion or the cut on P(Ia) rejected.
    """
    names = ["z", "residual", "fate", "p_ia", "p_beams"]
    z, residual, status, p_ia, p_beams = (result.variables[name].values for name in names)
    events = {name: table[name].to_numpy() for name in ["x1", "c", "host_logmass"] if name in table}
    is_counted = status == EventStatus.FITTED
    is_selected = is_counted & ((p_ia > P_IA_THRESHOLD) | (not uses_beams))
    events |= {"z": z, "residual": residual, "selected": is_selected}
    if is_ia is None:
        events["is_ia"] = p_beams if uses_beams else p_ia
    else:
        events["is_ia"] = is_ia
        is_counted |= np.isin(status, [EventStatus.LOW_P_IA, EventStatus.OUTLIER])
    return pd.DataFrame(events)[is_counted & ~table["spectroscopic"].to_numpy()]
