"""The trained any-band network: its file, the limits of its input, and its evaluation."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

import snsieve_assets
from snsieve.classify.any_band import layers
from snsieve.classify.any_band import points as any_band
from snsieve.classify.any_band.estimates import LogisticMixture
from snsieve.classify.any_band.features import (
    DETECTION_SNR,
    MAX_POINTS,
    Anchors,
    compute_features,
    find_anchors,
)
from snsieve.classify.base import OK
from snsieve.classify.candidate import NO_REDSHIFT_DIAGNOSTIC
from snsieve.core.constants import MAX_REDSHIFT
from snsieve.core.diagnostics import Diagnostic
from snsieve.core.errors import InputError
from snsieve.core.ragged import compute_offsets
from snsieve.data.bandpass import Bandpass
from snsieve.data.light_curves import LightCurveBatch
from snsieve.data.redshift import NO_REDSHIFT, Gaussian
from snsieve.io.writers import write_file_atomically
from snsieve.populations.priors import POPULATION
from snsieve.simulate.photometry import convert_mag_to_flux

BUILT_IN_PATH = snsieve_assets.NETWORKS / "neural.npz"
BLOCK_POINTS = 4000  # the points' arrays then stay in the CPU's cache
MIN_BLOCK_LENGTH = 16  # a shorter light curve takes as much of the cache, for its own layers
MIN_POINTS = 2
SECURE_SNR = 5.0
VISIT_DAYS = 3.0
MAG_RANGE = (7.0, 31.0)  # of the brightest point
MAX_MWEBV_MAG = 1.5
MAX_RELATIVE_ZERR = 0.4  # over 1 + z; a wider prior is ignored
INVALID_ODDS = 0.01  # the prior odds that the input is of no class
SPECTROSCOPIC_UNIT = 0.02  # below this relative error, the network does not estimate a redshift

INVALID_STATUS = "the network recognises no class in it; check its units, bands, times and redshift"
UNDETECTED_STATUS = (
    f"the network needs a detection at {SECURE_SNR:g}σ, or two at {DETECTION_SNR:g}σ"
)
TIME_BINNED = Diagnostic("points_averaged", f"averaged in bins of time, to {MAX_POINTS} points")
WIDE_PRIOR = Diagnostic("no_redshift", "the redshift prior is too wide for the network to use")
GAUSSIAN_PRIOR = Diagnostic("redshift_approximated", "the redshift prior was taken as a Gaussian")


class Evaluation(NamedTuple):
    """The network's output for a batch, before any priors on the types.

    Attributes
    ----------
    outputs : Outputs
        Over the network's `classes`, without the class of invalid input.
    anchors : Anchors
        With times as MJD.
    redshifts : ndarray, shape (n_objects, 2)
        The mean and standard deviation of each prior; 0 if there is none.
    point_counts, band_counts : ndarray of int, shape (n_objects,)
        Those that were used, before any binning.
    is_one_visit : ndarray of bool, shape (n_objects,)
        Whether all of its points are within `VISIT_DAYS`.
    status : ndarray of str objects, shape (n_objects,)
        "ok", or why the other attributes mean nothing for that object.
    diagnostics : list of tuple of Diagnostic
    """

    outputs: layers.Outputs
    anchors: Anchors
    redshifts: np.ndarray
    point_counts: np.ndarray
    band_counts: np.ndarray
    is_one_visit: np.ndarray
    status: np.ndarray
    diagnostics: list[tuple[Diagnostic, ...]]

    def compute_quantiles(
        self, quantity: int, weights: np.ndarray, levels: tuple[float, ...]
    ) -> np.ndarray:
        """Compute quantiles of an output, in the network's units.

        Parameters
        ----------
        quantity : int
            Its index, such as `layers.LN_Z`.
        weights : ndarray, shape (n_objects, n_classes)
            The probability of each class.
        levels : tuple of float

        Returns
        -------
        ndarray, shape (n_levels, n_objects)
        """
        _, location, ln_scale = self.outputs
        mixture = LogisticMixture(weights, location[..., quantity], ln_scale[..., quantity])
        return mixture.compute_quantiles(levels)

    def estimate_redshifts(self, weights: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
        """Compute quantiles of z. The parameters and the shape are those of `compute_quantiles`."""
        offsets = self.compute_quantiles(layers.LN_Z, weights, levels)
        estimated = np.exp(self.anchors.ln_z + self.anchors.ln_z_unit * offsets)
        z, zerr = self.redshifts.T
        given = z + zerr * ndtri(levels)[:, None]
        return np.where((z > 0) & (zerr <= SPECTROSCOPIC_UNIT * z), given, estimated)

    def estimate_peak_times(self, weights: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
        """Compute quantiles of the MJD of B maximum, as `compute_quantiles` does."""
        offsets = self.compute_quantiles(layers.PEAK_TIME, weights, levels)
        return self.anchors.time + layers.PEAK_UNIT_DAYS * np.sinh(offsets.clip(-10, 10))


@dataclass(frozen=True, eq=False)
class AnyBandNetwork:
    """A trained network.

    Attributes
    ----------
    classes : tuple of str
        The names of its types. It has one further output, for invalid input.
    weights : mapping of str to ndarray of float32
        With the shapes of `layers.list_weight_shapes`.
    about : mapping
        How it was trained.
    """

    classes: tuple[str, ...]
    weights: Mapping[str, np.ndarray]
    about: Mapping[str, Any]

    def evaluate_curves(self, curves: LightCurveBatch, is_blind: bool) -> Evaluation:
        """Run the network on `curves`, without their brightness if `is_blind`."""
        status = np.full(len(curves), OK, object)
        redshifts, diagnostics = _read_redshifts(curves, status)
        points = any_band.extract_points(curves)
        _check_points(curves, points, status, diagnostics)
        accepted_rows = np.flatnonzero(status == OK)
        outputs, anchors = self._apply_network(
            points, accepted_rows, curves.bands, redshifts, is_blind
        )
        fractions = [POPULATION.fractions[POPULATION.get_index(name)] for name in self.classes]
        p_invalid = softmax(outputs.ln_likelihood + np.log([*fractions, INVALID_ODDS]), axis=1)[
            :, -1
        ]
        status[(status == OK) & ~(p_invalid < 0.5)] = INVALID_STATUS

        is_band_used = np.zeros((len(curves), len(curves.bands)), bool)
        is_band_used[points.owners, points.band] = True
        is_one_visit = (
            points.count_points(points.mjd < anchors.last_time[points.owners] - VISIT_DAYS) == 0
        )
        outputs = layers.Outputs(*(array[:, :-1] for array in outputs))
        band_counts = is_band_used.sum(axis=1)
        return Evaluation(
            outputs,
            anchors,
            redshifts,
            points.counts,
            band_counts,
            is_one_visit,
            status,
            diagnostics,
        )

    def _apply_network(
        self,
        points: any_band.RaggedPoints,
        rows: np.ndarray,
        bands: tuple[Bandpass, ...],
        redshifts: np.ndarray,
        is_blind: bool,
    ) -> tuple[layers.Outputs, Anchors]:
        """Run the objects of `points` at the indices `rows`. The results of the others are 0.

        The remaining parameters are those of `pad_points`. The anchors' times are MJDs.
        """
        shape = points.counts.size, len(self.classes) + 1
        outputs = layers.Outputs(
            np.zeros(shape), *np.zeros((2, *shape, layers.QUANTITY_COUNT), np.float32)
        )
        anchors, binned = np.zeros((len(Anchors._fields), shape[0])), any_band.bin_points(points)
        offsets, last_detections = (
            compute_offsets(binned.counts),
            any_band.find_last_detections(points),
        )
        ln_waves = np.array([any_band.compute_top_hat(band).ln_wave for band in bands])
        # Light curves of similar length share a block, so little of it is padding.
        rows = rows[binned.counts[rows].argsort(kind="stable")]
        block_indices = binned.counts[rows].clip(MIN_BLOCK_LENGTH).cumsum() // BLOCK_POINTS
        for block in filter(len, np.split(rows, np.flatnonzero(np.diff(block_indices)) + 1)):
            selected = any_band.select_objects(binned, block, offsets)
            sets = any_band.pad_points(selected, bands, redshifts[block], is_blind)
            found, last = find_anchors(sets, np), last_detections[block]
            # Binning may hide the last detection, in whose band magnitudes are estimated.
            found.last_ln_wave[last >= 0] = ln_waves[points.band[last[last >= 0]]]
            results = layers.apply_layers(self.weights, compute_features(sets, found, np), np)
            for array, values in zip(outputs, results, strict=True):
                array[block] = values
            last_mjd = binned.mjd[offsets[block + 1] - 1]
            anchors[:, block] = found._replace(time=last_mjd + found.time, last_time=last_mjd)
        return outputs, Anchors(*anchors)

    def save(self, path: Path) -> None:
        """Write the network to `path`: a `.npz` archive of float16 weights and a JSON header."""
        arrays: dict[str, Any] = {k: v.astype(np.float16) for k, v in self.weights.items()}
        header = json.dumps({"classes": self.classes, "about": self.about})
        np.savez_compressed(buffer := io.BytesIO(), header=header, **arrays)
        write_file_atomically(path, lambda temporary: temporary.write_bytes(buffer.getvalue()))


@cache
def load_any_band_network(path: Path = BUILT_IN_PATH) -> AnyBandNetwork:
    """Load the network that `AnyBandNetwork.save` wrote to `path`; by default the built-in one."""
    with np.load(path) as archive:
        header = json.loads(str(archive["header"]))
        weights = {name: archive[name].astype(np.float32) for name in archive if name != "header"}
    return AnyBandNetwork(tuple(header["classes"]), weights, header["about"])


def _read_redshifts(
    curves: LightCurveBatch, status: np.ndarray
) -> tuple[np.ndarray, list[tuple[Diagnostic, ...]]]:
    """Return `Evaluation.redshifts` of `curves`, and diagnostics; record errors in `status`."""
    table = curves.objects[["z", "zerr"]].to_numpy(float)
    redshifts = np.nan_to_num(table) * ~np.isnan(table[:, :1])
    z, zerr = table.T
    is_invalid = ~np.isnan(z) & ((z <= 0) | (z > MAX_REDSHIFT) | (zerr < 0) | np.isinf(zerr))
    has_own_prior = (
        curves.objects["id"].isin(curves.redshift_priors).to_numpy()
        if curves.redshift_priors
        else False
    )
    diagnostics: list[tuple[Diagnostic, ...]] = [()] * len(curves)
    for row in np.flatnonzero(is_invalid | has_own_prior):
        redshifts[row] = 0
        try:
            prior = curves.get_redshift_prior(curves.objects["id"].iloc[row], *table[row])
        except InputError as error:
            status[row] = str(error)
            continue
        if isinstance(prior, Gaussian):
            redshifts[row] = prior.z, prior.sigma
        elif prior is not NO_REDSHIFT:
            redshifts[row], diagnostics[row] = prior.moments, (GAUSSIAN_PRIOR,)
    for row in np.flatnonzero(redshifts[:, 0] == 0):
        diagnostics[row] = (NO_REDSHIFT_DIAGNOSTIC,)
    for row in np.flatnonzero(redshifts[:, 1] > MAX_RELATIVE_ZERR * (1 + redshifts[:, 0])):
        redshifts[row], diagnostics[row] = 0, (WIDE_PRIOR,)
    return redshifts, diagnostics


def _check_points(
    curves: LightCurveBatch,
    points: any_band.RaggedPoints,
    status: np.ndarray,
    diagnostics: list[tuple[Diagnostic, ...]],
) -> None:
    """Update the `status` and `diagnostics` of `curves` by their usable `points`."""
    low, high = any_band.WAVE_RANGE_ANGSTROM
    for index, band in enumerate(curves.bands):
        if not any_band.is_band_supported(band):
            message = f"{band.name} left out: the network reads only {low:,.0f} to {high:,.0f} Å"
            rows = curves.starts.searchsorted(np.flatnonzero(curves.band == index), "right") - 1
            for row in np.unique(rows):
                diagnostics[row] += (Diagnostic("band_excluded", message),)
    for row in np.flatnonzero(points.counts > MAX_POINTS).tolist():
        diagnostics[row] += (TIME_BINNED,)
    amplitude = np.abs(points.flux)
    is_detected = amplitude >= DETECTION_SNR * points.fluxerr
    bright_flux, faint_flux = convert_mag_to_flux(MAG_RANGE)
    is_out_of_range = points.count_points(is_detected & (amplitude > bright_flux)) > 0
    is_out_of_range |= points.count_points(is_detected & (amplitude > faint_flux)) == 0
    trained_on = "the network was trained on"
    status[is_out_of_range] = f"{trained_on} magnitudes from {MAG_RANGE[0]:g} to {MAG_RANGE[1]:g}"
    is_dusty = curves.objects["mwebv"].to_numpy(float) > MAX_MWEBV_MAG
    # Among dozens of points, one at 3σ is often noise.
    is_secure = points.count_points(amplitude >= SECURE_SNR * points.fluxerr) > 0
    status[~is_secure & (points.count_points(is_detected) < MIN_POINTS)] = UNDETECTED_STATUS
    status[is_dusty] = f"{trained_on} Galactic E(B−V) below {MAX_MWEBV_MAG:g}"
    status[points.counts < MIN_POINTS] = f"the network needs {MIN_POINTS} points"
