"""Training examples: simulated light curves, and perturbed copies of real ones."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from snsieve.classify.any_band import layers
from snsieve.classify.any_band.features import (
    DETECTION_SNR,
    MAG_SCALE,
    Anchors,
    Features,
    PointSets,
    compute_features,
    find_anchors,
)
from snsieve.training.any_band import surveys, views
from snsieve.training.any_band.sampling import (
    draw_band_normals,
    draw_flags,
    draw_log_uniform,
    draw_uniform,
)
from snsieve.training.any_band.sources import (
    SourceLibrary,
    Transients,
    convert_mag_to_flux,
    simulate_variables,
)
from snsieve.training.any_band.tables import InstrumentTable, RealTable, select_rows

VELOCITY_REDSHIFT = 0.001  # the scatter of peculiar velocities, over the speed of light
PEAK_AGES = (
    -12.0,
    -7.0,
    -3.0,
    0.0,
    3.0,
    7.0,
    12.0,
    20.0,
)  # template days at which a peak is sought
MAX_MAG_OFFSET = 6.0  # from the brightest point; a fainter forecast is of no use
CORRUPTIONS = ("noise", "bands", "reversed", "zero point", "negated", "time scale", "shuffled")
MIN_CLASS_FRACTION = 1e-3  # in a domain that lacks the class


class Examples(NamedTuple):
    """The inputs and the truth of light curves.

    Attributes
    ----------
    features : Features
    is_allowed : Tensor of bool, shape (n_objects, n_classes)
        The classes that the label may mean.
    ln_prior : Tensor, shape (n_objects, n_classes)
        The frequency of each class in the object's domain. It is added to the network's output in
        the loss, so the network gains nothing by recognising a domain.
    targets : Tensor, shape (n_objects, QUANTITY_COUNT)
        NaN where unknown.
    """

    features: Features
    is_allowed: Tensor
    ln_prior: Tensor
    targets: Tensor


def _find_usable(sets: PointSets) -> Tensor:
    """Find which of `sets` have two points and a detection, with shape (n_objects,)."""
    is_detected = sets.mask & (sets.flux.abs() >= DETECTION_SNR * sets.fluxerr)
    return (sets.mask.sum(1) > 1) & is_detected.any(1) & sets.flux.isfinite().all(1)


def _compute_redshift_targets(true_z: Tensor, sets: PointSets, anchors: Anchors) -> Tensor:
    """Compute the offsets of `true_z`, (n_objects,); NaN if it is unknown or is given exactly."""
    is_useful = (true_z > 0) & ((sets.z == 0) | (anchors.ln_z_unit > 0.02))
    offset = (true_z.clip(1e-9).log() - anchors.ln_z) / anchors.ln_z_unit
    return torch.where(is_useful, offset.clip(-15, 15), torch.nan)


def _compute_light_curve_targets(transients: Transients, anchors: Anchors) -> Tensor:
    """Compute the targets from `PEAK_TIME` on, with shape (n_objects, QUANTITY_COUNT − 1)."""
    peak_times = torch.tensor(PEAK_AGES) * transients.stretch * (1 + transients.z)
    times = torch.cat(
        [peak_times, anchors.last_time[:, None] + torch.tensor(layers.FORECAST_DAYS)], 1
    )
    flux = transients.compute_fluxes(
        times, anchors.last_ln_wave[:, None], anchors.last_width[:, None]
    )
    flux = torch.cat([flux[:, : len(PEAK_AGES)].amax(1, True), flux[:, len(PEAK_AGES) :]], 1)
    mag = -MAG_SCALE * (flux / convert_mag_to_flux(anchors.mag[:, None])).clip(1e-9).log()
    peak_time = (-anchors.time[:, None] / layers.PEAK_UNIT_DAYS).asinh()
    return torch.cat([peak_time, mag.clip(-MAX_MAG_OFFSET, MAX_MAG_OFFSET)], 1)


def _corrupt_fluxes(flux: Tensor, ln_wave: Tensor, corruption: dict[str, Tensor]) -> Tensor:
    """Apply each `corruption` of `flux`, (n_objects, n_points), where its mask is set."""
    size = len(flux)
    zero_point = draw_uniform(5, 14, size, 1) * torch.randn(size, 1).sign()
    mag = (
        corruption["bands"] * 2.5 * draw_band_normals(ln_wave)
        + corruption["zero point"] * zero_point
    )
    flux = flux * (mag / MAG_SCALE).exp() * torch.where(corruption["negated"], -1, 1)
    return torch.where(
        corruption["shuffled"], flux.gather(1, torch.rand(flux.shape).argsort(1)), flux
    )


def simulate_examples(library: SourceLibrary, instruments: InstrumentTable, size: int) -> Examples:
    """Simulate up to `size` light curves of the sources of `library`, seen by `instruments`."""
    fractions = library.class_fractions
    label = torch.multinomial(fractions, size, replacement=True)
    is_invalid = (label == len(fractions) - 1)[:, None]
    is_variable = torch.isin(label, library.processes["class_index"].long())[:, None]
    choice = torch.randint(len(CORRUPTIONS), (size, 1))
    corruption = {name: is_invalid & (choice == i) for i, name in enumerate(CORRUPTIONS)}

    bands = surveys.draw_bands(instruments, size)
    transients = Transients(library, label, bands.peak_mag)
    visits = surveys.draw_visits(bands, transients.z)
    time_scale = draw_log_uniform(10, 100, size, 1) ** torch.randn(size, 1).sign()
    time = torch.where(corruption["reversed"], -visits.time, visits.time)
    flux = transients.compute_fluxes(time, visits.ln_wave, visits.width)
    variables = simulate_variables(library, label, bands.peak_mag, visits.time, visits.ln_wave)
    flux = _corrupt_fluxes(torch.where(is_variable, variables[0], flux), visits.ln_wave, corruption)
    peak_flux = convert_mag_to_flux(bands.peak_mag[:, None])
    fluxerr = surveys.draw_errors(flux, visits, peak_flux * torch.where(is_invalid, 1e-6, 1))
    flux = flux * ~corruption["noise"] + fluxerr * torch.randn(flux.shape)
    z = torch.where(is_variable, variables[1], transients.z)[:, 0]
    z = (z + VELOCITY_REDSHIFT * torch.randn(size)).abs()

    time = visits.time * torch.where(corruption["time scale"], time_scale, 1)
    points = time, visits.ln_wave, visits.width, flux, fluxerr, visits.mask
    sets = views.add_defects(PointSets(*points, z, 0 * z, z < 0), strength=1.0)
    sets = views.draw_redshift_priors(views.select_points(sets))
    anchors = find_anchors(sets, torch)
    targets = _compute_light_curve_targets(transients, anchors)
    targets = torch.where(is_variable | is_invalid, torch.nan, targets)
    targets = torch.cat([_compute_redshift_targets(z, sets, anchors)[:, None], targets], 1)
    is_allowed, is_usable = label[:, None] == torch.arange(len(fractions)), _find_usable(sets)
    ln_prior = is_allowed[is_usable].float().mean(0).clip(MIN_CLASS_FRACTION).log().expand(size, -1)
    examples = Examples(compute_features(sets, anchors, torch), is_allowed, ln_prior, targets)
    return select_rows(examples, is_usable)


class RealSampler:
    """Draws perturbed copies of the light curves of `table`, with distances from `library`.

    The rarer classes of a domain are drawn more often than they occur.
    """

    def __init__(self, table: RealTable, library: SourceLibrary) -> None:
        self.library, self.sets = library, PointSets(*map(torch.as_tensor, table.sets))
        self.is_allowed, domain = torch.as_tensor(table.is_allowed), torch.as_tensor(table.domain)
        weight = torch.as_tensor(table.weight, dtype=torch.float32)
        membership = self.is_allowed / self.is_allowed.sum(1, True)

        def count_classes(weight: Tensor) -> Tensor:
            """Sum `weight` by class over each row's domain, to shape (n_rows, n_classes)."""
            counts = torch.zeros(int(domain.max()) + 1, membership.shape[1])
            return counts.index_add(0, domain, weight[:, None] * membership)[domain]

        self.weight = weight / (count_classes(weight) * self.is_allowed).sum(1).clip(10).sqrt()
        counts = count_classes(self.weight)
        self.ln_prior = (counts / counts.sum(1, True)).clip(MIN_CLASS_FRACTION).log()

    def draw_examples(self, size: int) -> Examples:
        """Draw up to `size` examples."""
        rows = torch.multinomial(self.weight, size, replacement=True)
        sets = self._perturb_sets(select_rows(self.sets, rows))
        true_z, sets = sets.z, views.add_defects(sets, strength=0.5)
        sets = views.draw_redshift_priors(views.select_points(sets))
        anchors = find_anchors(sets, torch)
        targets = torch.full((size, layers.QUANTITY_COUNT), torch.nan)
        targets[:, layers.LN_Z] = _compute_redshift_targets(true_z, sets, anchors)
        features = compute_features(sets, anchors, torch)
        examples = Examples(features, self.is_allowed[rows], self.ln_prior[rows], targets)
        return select_rows(examples, _find_usable(sets))

    def _perturb_sets(self, sets: PointSets) -> PointSets:
        """Move `sets` to other redshifts, with their bands; then warp, thin and degrade them."""
        size, shape, z = len(sets.z), sets.flux.shape, sets.z[:, None]
        modulus = self.library.compute_moduli(z)
        is_moved_far = draw_flags(0.3, size, 1)
        dimming = torch.where(is_moved_far, draw_uniform(0, 5, size, 1), 0.6 * torch.randn(size, 1))
        new_z = self.library.find_redshifts(modulus + dimming) * (z > 0)
        dimming = torch.where(z > 0, self.library.compute_moduli(new_z) - modulus, dimming)
        dilation = (1 + new_z) / (1 + z)
        ln_wave = sets.ln_wave + dilation.log() + 0.012 * draw_band_normals(sets.ln_wave)
        time = sets.time * dilation * (0.05 * torch.randn(size, 1)).exp()
        tilt = 0.2 * torch.randn(size, 1) * (sets.ln_wave - math.log(6000))
        gain = (tilt - (dimming + 0.12 * torch.randn(size, 1)) / MAG_SCALE).exp()

        brightest = (sets.flux.abs() - DETECTION_SNR * sets.fluxerr).amax(1, True).clip(0)
        noise = draw_flags(0.4, size, 1) * brightest * draw_log_uniform(0.01, 0.2, size, 1)
        noise = noise * (0.3 * torch.randn(shape)).exp()
        flux = gain * (sets.flux + noise * torch.randn(shape))
        fluxerr = gain * sets.fluxerr.hypot(noise) * (0.15 * torch.randn(size, 1)).exp()
        mask = sets.mask & draw_flags(draw_uniform(0.3, 1.3, size, 1), *shape)
        mask &= ~(draw_flags(0.35, size, 1) & (draw_band_normals(sets.ln_wave) > 0.4))
        return PointSets(time, ln_wave, sets.width, flux, fluxerr, mask, new_z[:, 0], *sets[7:])
