"""Train the any-band network, and write networks/neural.npz.

    python train_neural.py DATA [FRACTION]

DATA is the unpacked reference data. It needs PyTorch, and uses a GPU if there is one. FRACTION
multiplies the number of steps on simulations; at its default of 1, one core takes 45 minutes.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from neural_training_set import load_library, load_real_set
from snsieve.classify.any_band.network import BUILT_IN_PATH, AnyBandNetwork
from snsieve.models.template_library import Library
from snsieve.populations.priors import POPULATION, Priors
from snsieve.training.any_band.spectra import build_instrument_table, build_source_table
from snsieve.training.any_band.tables import RealTable
from snsieve.training.any_band.trainer import Schedule, initialise_weights, train_weights

PRETRAINING = Schedule(4000, simulated_count=1024, real_count=0, learning_rate=3e-3)
FINE_TUNING = Schedule(400, simulated_count=384, real_count=384, learning_rate=6e-4)


def print_loss(step: int, loss: float) -> None:
    """Print the mean `loss` up to `step`."""
    print(f"step {step:,}: loss {loss:.4f}", flush=True)


def create_network(weights: Mapping[str, np.ndarray], *schedules: Schedule) -> AnyBandNetwork:
    """Create the network with `weights`, which records the `schedules` that trained it."""
    about = {"schedules": [schedule._asdict() for schedule in schedules]}
    return AnyBandNetwork(tuple(POPULATION.type_names), weights, about)


def pretrain_network(library: Library, fraction: float = 1.0) -> AnyBandNetwork:
    """Train on simulations from `library` alone, for `fraction` of the steps of `PRETRAINING`.

    No template that was fitted to real light curves enters, so every fold of a cross-validation
    can start from the result.
    """
    schedule = PRETRAINING._replace(step_count=round(fraction * PRETRAINING.step_count))
    sources = build_source_table(POPULATION, library, is_fitted=False)
    weights = initialise_weights(len(sources.class_fractions))
    weights = train_weights(weights, schedule, sources, build_instrument_table(), None, print_loss)
    return create_network(weights, schedule)


def fine_tune_network(
    network: AnyBandNetwork, library: Library, real: RealTable, priors: Priors | None
) -> AnyBandNetwork:
    """Train `network` on `real`, and on simulations from `library` and any fitted `priors`."""
    sources = build_source_table(priors or POPULATION, library, is_fitted=priors is not None)
    instruments = build_instrument_table()
    weights = train_weights(network.weights, FINE_TUNING, sources, instruments, real, print_loss)
    earlier = (Schedule(**values) for values in network.about["schedules"])
    return create_network(weights, *earlier, FINE_TUNING)


def main(data: Path, fraction: float = 1.0) -> None:
    """Train on the reference `data`; `fraction` is as for `pretrain_network`."""
    library, real = load_library(data), load_real_set(data).table
    network = pretrain_network(library, fraction)
    fine_tune_network(network, library, real, POPULATION).save(BUILT_IN_PATH)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(float, sys.argv[2:]))
