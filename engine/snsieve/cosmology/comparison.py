"""The distributions of a survey's fits, against those of its simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from snsieve.core.diagnostics import Diagnostic
from snsieve.cosmology.tripp import LOGMASS_RANGE
from snsieve.fit.redshifts import get_numbers, select_hubble_redshifts
from snsieve.io.writers import write_file_atomically

# By column of the fits, its label.
QUANTITIES = {
    "z": "Redshift",
    "x1": "x1",
    "c": "c, mag",
    "log_snr": "log10 of peak S/N",
    "x1_err": "Error of x1",
    "c_err": "Error of c, mag",
    "host_logmass": "Host mass, log10 M☉",
}
BIN_COUNT_RANGE = (4, 15)
MIN_EVENTS = 20
MIN_EXPECTED_COUNT = 0.1  # so that one event beyond the simulation's range gives a finite χ²
MIN_PROBABILITY = 1e-3  # of a larger χ², below which the two disagree


def _extract_quantities(fits: pd.DataFrame) -> pd.DataFrame:
    """Return the `QUANTITIES` of `fits`, with NaN for an unknown value."""
    table = pd.DataFrame({name: get_numbers(fits, name) for name in QUANTITIES})
    snr, mass = get_numbers(fits, "snr_max"), table["host_logmass"]
    return table.assign(
        z=select_hubble_redshifts(fits),
        log_snr=np.log10(snr.where(snr > 0)),
        host_logmass=mass.where(mass.between(*LOGMASS_RANGE)),
    )


def compare_distributions(
    data: pd.DataFrame, simulation: pd.DataFrame, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """Histogram the fits of real and of simulated Ia.

    Parameters
    ----------
    data, simulation : DataFrame
        Fits of one survey, after the same cuts.
    weights : ndarray, shape (n_data,), optional
        The probability that each row of `data` is a Ia. By default, 1.

    Returns
    -------
    DataFrame
        One row for each bin of each `quantity` that both have: `low`, `high`, the count in the
        `data`, the count of the `simulation` scaled to the same total, and the quantity's `chi2`,
        `ndof` and `probability` of a larger χ². The end bins include the values beyond them.
    """
    weights = np.ones(len(data)) if weights is None else weights
    real, simulated, tables = _extract_quantities(data), _extract_quantities(simulation), []
    for name in QUANTITIES:
        is_known, values = real[name].notna().to_numpy(), simulated[name].dropna()
        if min(total := weights[is_known].sum(), len(values)) < MIN_EVENTS:
            continue
        bin_count = int(np.clip(np.sqrt(total / 2), *BIN_COUNT_RANGE))
        low, high = np.quantile(
            real[name][is_known & (weights >= np.median(weights))], [0.01, 0.99]
        )
        edges = np.linspace(low, high, bin_count + 1)
        counts = np.bincount(
            edges[1:-1].searchsorted(real[name][is_known]), weights[is_known], bin_count
        )
        expected = (
            np.bincount(edges[1:-1].searchsorted(values), None, bin_count) * total / len(values)
        )
        model = expected.clip(MIN_EXPECTED_COUNT)
        # The Poisson likelihood ratio, allowing for the simulation's own noise.
        chi2 = (
            2 * (model - counts + xlogy(counts, counts / model)).sum() / (1 + total / len(values))
        )
        columns = {"quantity": name, "low": edges[:-1], "high": edges[1:], "data": counts}
        totals = {"chi2": chi2, "ndof": bin_count - 1, "probability": chdtrc(bin_count - 1, chi2)}
        tables.append(pd.DataFrame(columns).assign(simulation=expected, **totals))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def check_comparison(comparison: pd.DataFrame) -> list[Diagnostic]:
    """Return a warning for each `survey` of `comparison` whose simulation is unlike its data."""
    rows = comparison.drop_duplicates(["survey", "quantity"]).query(
        "probability < @MIN_PROBABILITY"
    )
    warnings = []
    for survey, group in rows.groupby("survey", sort=False):
        texts = (
            f"{row.quantity} (χ² = {row.chi2:.0f} for {row.ndof})" for row in group.itertuples()
        )
        message = f"the simulation of {survey} disagrees with its data in {', '.join(texts)}"
        warnings.append(Diagnostic("simulation_mismatch", message))
    return warnings


def plot_comparison(comparison: pd.DataFrame, path: Path) -> None:
    """Draw `comparison`, with one row of panels for each `survey`, into the PNG file `path`."""
    from matplotlib.figure import Figure  # imported lazily, as the import takes 0.3 s

    surveys, names = (comparison[key].unique().tolist() for key in ["survey", "quantity"])
    figure = Figure((2.6 * len(names), 2.5 * len(surveys) + 0.4), layout="constrained")
    panels = figure.subplots(len(surveys), len(names), squeeze=False)
    for panel in panels.flat:
        panel.set_visible(False)
    for (survey, name), bins in comparison.groupby(["survey", "quantity"]):
        panel, first = panels[surveys.index(survey), names.index(name)], bins.iloc[0]
        edges = np.append(bins["low"], bins["high"].iloc[-1])
        panel.stairs(bins["simulation"], edges, fill=True, color="#9ecae1", label="Simulation")
        panel.errorbar(
            (edges[1:] + edges[:-1]) / 2, bins["data"], bins["data"] ** 0.5, fmt="k.", label="Data"
        )
        panel.set(visible=True, xlabel=QUANTITIES[name].replace("M☉", r"M$_\odot$"), ylim=(0, None))
        panel.set_ylabel(f"Ia in {survey}" if name == names[0] else "", parse_math=False)
        colour = "#d55e00" if first["probability"] < MIN_PROBABILITY else "black"
        panel.set_title(f"χ² = {first['chi2']:.0f} for {first['ndof']}", color=colour)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    write_file_atomically(path, lambda file: figure.savefig(file, format="png", dpi=110))
