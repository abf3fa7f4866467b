"""Noise-free fluxes of random transients and variables, in any top-hat bands."""

import math

import torch
from torch import Tensor

from snsieve.classify.any_band.features import MAG_SCALE
from snsieve.core.constants import FLUX_ZERO_POINT
from snsieve.populations.variability import B_ANGSTROM, UV_ANGSTROM, V_ANGSTROM
from snsieve.populations.variables import PIVOT_ANGSTROM
from snsieve.training.any_band import sampling
from snsieve.training.any_band.sampling import draw_flags, draw_heavy_tailed, draw_uniform
from snsieve.training.any_band.tables import FIRST_LN_WAVE, LN_WAVE_STEP, SourceTable

FOURIER_TERMS = 4  # of each random function of time and wavelength
MIN_SCATTER_ANGSTROM = 2000.0  # the scatter stops growing below this
DEEP_SURVEY_FRACTION = 0.3  # these are partly volume-limited, and so find fainter events


def convert_mag_to_flux(mag: Tensor) -> Tensor:
    """Convert the AB magnitudes `mag`, of any shape, to fluxes at AB zero point 27.5."""
    return ((FLUX_ZERO_POINT - mag) / MAG_SCALE).exp()


class SourceLibrary:
    """A `SourceTable` as tensors on the default device."""

    def __init__(self, table: SourceTable) -> None:
        def convert(values: object) -> Tensor:
            return torch.tensor(values, dtype=torch.float32)

        self.class_fractions, self.ages = convert(table.class_fractions), convert(table.ages)
        self.templates = {key: convert(values) for key, values in table.templates.items()}
        self.processes = {key: convert(values) for key, values in table.processes.items()}
        self.redshifts, self.moduli = convert(table.redshifts), convert(table.distance_moduli)
        self.host_depths = convert(table.host_depths)
        # The integral over ln(wavelength), whose differences are the fluxes in top-hat bands.
        integrals = convert(table.ln_spectra).double().exp().cumsum(-1) * LN_WAVE_STEP
        self.integrals = torch.nn.functional.pad(integrals, (1, 0))

    def find_redshifts(self, modulus: Tensor) -> Tensor:
        """Find the redshifts of the distance `modulus`, of any shape."""
        return sampling.interpolate_table(modulus, self.moduli, self.redshifts.log()).exp()

    def compute_moduli(self, z: Tensor) -> Tensor:
        """Compute the distance moduli at `z`, of any shape."""
        return sampling.interpolate_table(z.clip(1e-9).log(), self.redshifts.log(), self.moduli)


def _draw_rows(columns: dict[str, Tensor], class_index: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    """Draw a row of `columns` for each `class_index`, (n_objects,); any row if none has the class.

    Return the rows' indices and values, each of shape (n_objects, 1).
    """
    is_member = columns["class_index"] == class_index[:, None]
    rows = sampling.draw_indices(columns["weight"] * (is_member + 1e-12))[:, None]
    return rows, {key: values[rows] for key, values in columns.items()}


class Transients:
    """Templates that are stretched, reddened and warped at random. Times count from B maximum.

    Parameters
    ----------
    library : SourceLibrary
    class_index, peak_mag : Tensor, shape (n_objects,)
        The redshift is the one at which the drawn luminosity has about this apparent `peak_mag`,
        so each class has the luminosities that a flux-limited survey finds.

    Attributes
    ----------
    z, stretch : Tensor, shape (n_objects, 1)
    """

    def __init__(self, library: SourceLibrary, class_index: Tensor, peak_mag: Tensor) -> None:
        size, self.library = len(class_index), library
        self.rows, self.prior = _draw_rows(library.templates, class_index)
        prior = self.prior
        ln_stretch = prior["stretch_scatter"] * torch.randn(size, 1).clip(-2.5, 2.5)
        deviation = prior["mag_scatter"] * draw_heavy_tailed(size, 1).clip(-3.5, 5)
        is_deep = draw_flags(DEEP_SURVEY_FRACTION, size, 1)
        deviation += is_deep * torch.rand(size, 1) * prior["mag_scatter"] ** 2
        abs_mag = prior["abs_mag"] - prior["alpha"] * ln_stretch + deviation
        dust_scale = prior["dust_scale"] * torch.where(draw_flags(0.07, size, 1), 4, 1)
        self.av = (dust_scale * torch.empty(size, 1).exponential_()).clip(max=5)
        self.rv, self.stretch = draw_uniform(1.7, 4.0, size, 1), ln_stretch.exp()
        self.z = library.find_redshifts(peak_mag[:, None] - abs_mag - self.av)
        self.amplitude = convert_mag_to_flux(abs_mag + library.compute_moduli(self.z))
        self.tail_mag_per_day = draw_uniform(0.004, 0.022, size, 1)

        self.gain = (0.35 * torch.randn(size, 1)).exp()
        self.tilt = prior["tilt"] * torch.randn(size, 1)
        shape = size, 1, FOURIER_TERMS
        self.phases = draw_uniform(0, 2 * math.pi, 4, *shape)
        self.time_frequencies = draw_heavy_tailed(3, *shape) / prior["days"][..., None]
        self.wave_frequencies = torch.randn(2, *shape) / prior["width"][..., None]

    def compute_fluxes(self, time: Tensor, ln_wave: Tensor, width: Tensor) -> Tensor:
        """Compute the fluxes at AB zero point 27.5.

        Parameters
        ----------
        time, ln_wave, width : Tensor, broadcastable to shape (n_objects, n_points)
            As in `PointSets`.
        """
        age, ln_rest_wave = time / (1 + self.z), ln_wave - self.z.log1p()
        template_age, ages = age / self.stretch, self.library.ages
        flux = self._integrate_spectra(template_age, ln_rest_wave, width)
        mag = self.tail_mag_per_day * self.stretch * (template_age - ages[-1]).clip(0)
        mag = mag + self.gain * self._compute_deviations(age, ln_rest_wave)
        depths = self.library.host_depths
        bins = ((ln_rest_wave - FIRST_LN_WAVE) / LN_WAVE_STEP).long().clip(0, len(depths) - 1)
        depth = self.av * (depths[bins, 0] + depths[bins, 1] / self.rv)
        return self.amplitude * flux * (-depth - mag / MAG_SCALE).clip(max=10).exp()

    def _integrate_spectra(self, age: Tensor, ln_wave: Tensor, width: Tensor) -> Tensor:
        """Average the templates over top-hat bands; the arguments are as for `compute_fluxes`."""
        integrals = self.library.integrals
        _, age_count, edge_count = integrals.shape
        day = (age - self.library.ages[0]).clip(0, age_count - 1.001)
        start = (self.rows * age_count + day.long()) * edge_count
        limits = []
        for edge in (ln_wave - width / 2, ln_wave + width / 2):
            position = ((edge - FIRST_LN_WAVE) / LN_WAVE_STEP).clip(0, edge_count - 1.001)
            cell, fraction = start + position.long(), position.frac().double()
            before, after = (
                torch.lerp(integrals.take(index), integrals.take(index + 1), fraction)
                for index in (cell, cell + edge_count)
            )
            limits.append(torch.lerp(before, after, day.frac().double()))
        return (limits[1] - limits[0]).float() / width

    def _compute_deviations(self, age: Tensor, ln_wave: Tensor) -> Tensor:
        """Compute the scatter of `ScatterModel` in mag, at rest-frame `age` and `ln_wave`."""
        in_time = age[..., None] * self.time_frequencies
        in_wave = ln_wave[..., None] * self.wave_frequencies
        angles = in_time[0], in_time[1], in_wave[0], in_wave[1] + in_time[2]
        grey_drift, tilt_drift, features, feature_drift = (
            (angle + phase).cos().sum(-1) * math.sqrt(2 / FOURIER_TERMS)
            for angle, phase in zip(angles, self.phases, strict=True)
        )
        prior, wave = self.prior, ln_wave.exp().clip(MIN_SCATTER_ANGSTROM)
        tilt = (V_ANGSTROM / wave - 1) / (V_ANGSTROM / B_ANGSTROM - 1)
        growth = 1 + prior["ultraviolet"] * (UV_ANGSTROM / wave - 1).clip(0) ** 2
        mag = self.tilt * (tilt + prior["tilt_in_v"]) + prior["tilt_drift"] * tilt_drift * tilt
        mag = mag + growth * (prior["features"] * features + prior["feature_drift"] * feature_drift)
        return mag + prior["grey_drift"] * grey_drift


def _draw_damped_walks(time: Tensor, damping_days: Tensor) -> Tensor:
    """Draw unit walks at the increasing `time`, (n_objects, n_points); `damping_days` is (n, 1)."""
    memory = (-time.diff().abs() / damping_days).exp()
    walk = torch.randn(time.shape)
    walk[:, 1:] *= (1 - memory**2).sqrt()
    for index in range(1, time.shape[1]):
        walk[:, index] += memory[:, index - 1] * walk[:, index - 1]
    return walk


def simulate_variables(
    library: SourceLibrary, class_index: Tensor, peak_mag: Tensor, time: Tensor, ln_wave: Tensor
) -> tuple[Tensor, Tensor]:
    """Draw AGN and stars from their `Process`, or for some stars as sinusoids.

    Parameters
    ----------
    library : SourceLibrary
    class_index, peak_mag : Tensor, shape (n_objects,)
        `peak_mag` is that of the largest difference from the reference image.
    time, ln_wave : Tensor, shape (n_objects, n_points)
        As in `PointSets`. An outburst peaks at a `time` of 0.

    Returns
    -------
    flux : Tensor, shape (n_objects, n_points)
    z : Tensor, shape (n_objects, 1)
        For a star, that of the galaxy which it is mistakenly or really in.
    """
    size, (_, process) = len(class_index), _draw_rows(library.processes, class_index)
    time_scale = (0.6 * torch.randn(size, 1)).exp()
    walk = _draw_damped_walks(time, process["days"] * time_scale)
    period = sampling.draw_log_uniform(0.1, 400, size, 1)
    sinusoid = math.sqrt(2) * (2 * math.pi * (time / period + torch.rand(size, 1))).sin()
    walk = process["walk"] * torch.where(process["is_smooth"] > 0, sinusoid, walk)
    e_folds = torch.maximum(time / process["decay_days"], -time / process["rise_days"]) / time_scale
    steady = process["offset"] * torch.randn(size, 1) + walk
    light_curve = torch.where(process["decay_days"].isinf(), steady, (walk / 2 - e_folds).exp())
    slope = process["slope"] + process["tilt"] * torch.randn(size, 1)
    ln_spectrum = slope * (ln_wave - math.log(PIVOT_ANGSTROM))
    ln_spectrum += process["band_scatter"] * sampling.draw_band_normals(ln_wave)
    flux = light_curve * ln_spectrum.exp()
    flux *= convert_mag_to_flux(peak_mag[:, None]) / flux.abs().amax(1, True).clip(0.01)
    abs_mag = process["abs_mag"] + process["mag_scatter"] * torch.randn(size, 1)
    return flux, library.find_redshifts(peak_mag[:, None] - abs_mag)
