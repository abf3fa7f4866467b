"""The measurement of w from files: input detection, simulations and systematics."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.core.diagnostics import Diagnostic
from snsieve.cosmology import published
from snsieve.cosmology.bbc import EventStatus
from snsieve.cosmology.bias import BiasMap
from snsieve.cosmology.bias_builder import map_biases
from snsieve.cosmology.contaminants import H12
from snsieve.cosmology.dark_energy import Universe
from snsieve.cosmology.diagram import MIN_EVENTS_PER_BIN, Diagram, systematic_covariance
from snsieve.cosmology.measure import add_systematics, measure, measure_published
from snsieve.cosmology.published import MIN_REDSHIFT, Published, read_diagram
from snsieve.cosmology.salt2mu import BbcInputs
from snsieve.cosmology.settings import Bbc
from snsieve.fit.tables import FitTable, parse_result_table, read_fit_table
from snsieve.io.covariance import parse_covariance
from snsieve.io.tables.table import InputTable
from snsieve.io.writers import NETCDF_SUFFIX
from snsieve.workflows.corrections import BIAS_FILES, load_default_contaminants, prepared_bias


class Measurement(NamedTuple):
    """The result of `measure_inputs`.

    Attributes
    ----------
    result : Dataset
        As `measure` or `measure_published` returns it, with any systematics.
    fits : DataFrame or None
        The table that was fitted; None for published distances.
    excluded_count : int
        The number of input rows that were excluded before the fit.
    notes : list of Diagnostic
        The assumptions that were made about the inputs.
    systematics : ndarray or None
        The covariance that was added, in mag²: of the bins, or of the published distances.
    """

    result: xr.Dataset
    fits: pd.DataFrame | None
    excluded_count: int
    notes: list[Diagnostic]
    systematics: np.ndarray | None = None


def detect_fit_table(name: str) -> InputTable | None:
    """Parse the file `name`, or return None if it has only distances or is a built-in diagram."""
    if name in published.BUILT_IN_DIAGRAMS:
        return None
    table = parse_result_table(Path(name).read_bytes(), Path(name).name)
    return None if published.has_only_distances(table.cells) else table


def load_simulations(
    table: FitTable, bbc: Bbc, biascor: str | None, contaminants: str, classifier: str
) -> BbcInputs:
    """Load the bias corrections and the contaminant model for a table of fits.

    Parameters
    ----------
    table : FitTable
    bbc : Bbc
    biascor : str or None
        A file of fits of simulated Ia, a saved map, a name for `prepared_bias`, or None.
    contaminants : str
        A file of fits of simulated non-Ia, a name for `prepared_bias`, "h12" or "none".
    classifier : str
        The source of the P(Ia) of `table`, which selects those of the built-in contaminants.

    Returns
    -------
    BbcInputs
    """

    def read_simulation(path: str) -> pd.DataFrame:
        simulation = read_fit_table(path, probability=None if bbc.min_p_ia else [])
        return simulation.exclude_invalid_fits().fits

    bias = prepared_bias(biascor) if biascor in BIAS_FILES else None
    if biascor and Path(biascor).suffix.lower() == NETCDF_SUFFIX:
        bias = BiasMap.from_file(Path(biascor))
    elif biascor and not bias:
        bias = map_biases(read_simulation(biascor), bbc, table.fits)
    if contaminants.lower() in (H12, "none"):
        return BbcInputs(table, bbc, bias, H12 if contaminants.lower() == H12 else None)
    if contaminants in BIAS_FILES:
        return BbcInputs(table, bbc, bias, load_default_contaminants(classifier, contaminants))
    return BbcInputs(table, bbc, bias, read_simulation(contaminants))


def measure_inputs(
    inputs: BbcInputs | Published,
    universe: Universe | None = None,
    blind: str = "",
    systematics: Path | None = None,
    variants: Sequence[Path] = (),
) -> Measurement:
    """Fit a cosmology to fits or to distances, with systematics, as `snsieve cosmology` does.

    Parameters
    ----------
    inputs : BbcInputs or Published
        From `load_simulations` or `read_salt2mu`, or from `read_diagram`.
    universe, blind
        As for `measure`.
    systematics : Path, optional
        A file of a covariance to add to that of the distances, in mag².
    variants : sequence of Path
        M0DIF files of the same analysis, each with one systematic moved by 1σ.

    Returns
    -------
    Measurement
        Warnings are in the attributes of its `result`, and are not issued.
    """
    if isinstance(inputs, BbcInputs):
        fits, excluded_count = inputs.table.fits, len(inputs.table.set_aside)
        arguments = fits, inputs.bbc, inputs.bias, inputs.contaminants, universe
        result = measure(*arguments, blind=blind, emit_warnings=False)
        diagram, notes = Diagram.binned(result), _list_fit_notes(inputs)
    else:
        result = measure_published(inputs, universe, blind=blind, emit_warnings=False)
        selected = inputs.select_redshift_range(MIN_REDSHIFT)
        diagram = replace(selected.diagram, mu=result["mu"].values)
        fits, excluded_count, notes = None, len(inputs.events) - diagram.z.size, []
        if excluded_count:
            message = f"{excluded_count} left out, for z < {MIN_REDSHIFT} or a bin of one event"
            notes.append(Diagnostic("distances_excluded", message))
        if diagram.covariance.ndim == 1:
            notes.append(Diagnostic("independent_errors", "the errors are taken as independent"))
    covariance = None
    if systematics or variants:
        diagrams = (read_diagram(path).select_redshift_range(0).diagram for path in variants)
        covariance = systematic_covariance(diagram, diagrams)
        if systematics:
            matrix = parse_covariance(systematics.read_bytes(), systematics.name)
            covariance = replace(diagram, covariance=covariance).with_systematics(matrix).covariance
        result = add_systematics(result, diagram, covariance, universe)
    if blind and variants:
        message = "the variants must be blinded with the same phrase"
        notes.append(Diagnostic("blinded_variants", message))
    return Measurement(result, fits, excluded_count, notes, covariance)


def get_unbinned_diagram(inputs: BbcInputs | Published, measurement: Measurement) -> Diagram:
    """Return the distance of each fitted event of `measurement`, which was made from `inputs`.

    Its covariance includes the systematics. After BBC, each variance is divided by the event's
    BEAMS probability, so that a plain χ² weights it as BEAMS did, and events share their bin's
    systematics.
    """
    result, systematics = measurement.result, measurement.systematics
    if isinstance(inputs, Published):
        diagram = replace(
            inputs.select_redshift_range(MIN_REDSHIFT).diagram, mu=result["mu"].values
        )
        return diagram if systematics is None else diagram.with_systematics(systematics)
    is_bin_used = result["bin_count"].values >= MIN_EVENTS_PER_BIN
    bins = result["bin_low"].values[1:].searchsorted(result["z"].values, "right")
    rows = (result["fate"].values == EventStatus.FITTED) & is_bin_used[bins]
    z, residual, error, p_ia = (
        result[k].values[rows] for k in ["z", "residual", "mu_err", "p_beams"]
    )
    mu = inputs.bbc.reference.compute_distance_modulus(z) + residual
    diagram = Diagram(z, mu, error**2 / p_ia.clip(1e-8))
    if systematics is None:
        return diagram
    indices = (is_bin_used.cumsum() - 1)[bins[rows]]
    return diagram.with_systematics(systematics[np.ix_(indices, indices)])


def _list_fit_notes(inputs: BbcInputs) -> list[Diagnostic]:
    fits, notes = inputs.table.fits, [*inputs.table.list_notes(), *inputs.notes]
    if inputs.contaminants is None or (fits["p_ia"] == 1).all():
        notes.append(Diagnostic("all_ia", "every event is taken for a Ia"))
    if published.extract_distances(fits) is not None:
        message = "the table has its own distances, which --published uses"
        notes.append(Diagnostic("unused_distances", message))
    return notes
