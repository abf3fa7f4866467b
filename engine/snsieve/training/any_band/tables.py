"""The arrays from which the network is trained. They hold no object of the rest of the engine."""

import math
from typing import NamedTuple

import numpy as np

from snsieve.classify.any_band.features import Array, PointSets

FIRST_LN_WAVE = math.log(1000.0)  # the blue edge of the spectra, in ln(rest-frame Å)
LN_WAVE_STEP = 0.02
WAVE_BIN_COUNT = 205  # to 6 µm
BAND_SLOTS = 8


class SourceTable(NamedTuple):
    """The transients and variables that are simulated.

    Attributes
    ----------
    class_fractions : ndarray, shape (n_classes,)
        How often each class is drawn. The last class is of invalid input.
    ages : ndarray, shape (n_ages,)
        Consecutive rest-frame days from B maximum.
    ln_spectra : ndarray of float16, shape (n_templates, n_ages, WAVE_BIN_COUNT)
        The logarithm of f_ν at AB zero point 0, for M_B = 0 and a distance modulus of 0.
    templates : dict of str to ndarray of shape (n_templates,)
        `class_index`; the `weight` within that class; and the numeric fields of `TypePrior` and of
        `ScatterModel`.
    processes : dict of str to ndarray of shape (n_processes,)
        `class_index`, `abs_mag`, `mag_scatter`, and the fields of `Process`.
    redshifts, distance_moduli : ndarray, shape (n_redshifts,)
        Increasing. The moduli include the term −2.5 log10(1 + z) of AB magnitudes.
    host_depths : ndarray, shape (WAVE_BIN_COUNT, 2)
        The optical depth per unit of A_V is the first column plus the second over R_V.
    """

    class_fractions: np.ndarray
    ages: np.ndarray
    ln_spectra: np.ndarray
    templates: dict[str, np.ndarray]
    processes: dict[str, np.ndarray]
    redshifts: np.ndarray
    distance_moduli: np.ndarray
    host_depths: np.ndarray


class InstrumentTable(NamedTuple):
    """The sets of bands that are simulated.

    Attributes
    ----------
    weights : ndarray, shape (n_instruments,)
    ln_waves, widths : ndarray, shape (n_instruments, BAND_SLOTS)
        As in `PointSets`. An unused slot has a width of 0.
    peak_mags : ndarray, shape (n_instruments, 2)
        The range of the peak magnitudes of the transients that each finds.
    """

    weights: np.ndarray
    ln_waves: np.ndarray
    widths: np.ndarray
    peak_mags: np.ndarray


class RealTable(NamedTuple):
    """Real, typed light curves. An object may have several rows, which end at different dates.

    Attributes
    ----------
    sets : PointSets
        With `MAX_POINTS` points, and the true redshift or 0.
    is_allowed : ndarray of bool, shape (n_rows, n_classes)
        The classes that the published label may mean.
    domain : ndarray of int, shape (n_rows,)
        Rows that the network could tell apart by their bands or cadence have different domains.
    weight : ndarray, shape (n_rows,)
        Each object's rows sum to 1.
    """

    sets: PointSets
    is_allowed: np.ndarray
    domain: np.ndarray
    weight: np.ndarray


def select_rows[Table: tuple](table: Table, rows: Array) -> Table:
    """Select `rows`, a mask, slice or indices, from each array of the named tuple `table`."""
    fields = (select_rows(f, rows) if isinstance(f, tuple) else f[rows] for f in table)
    return type(table)(*fields)
