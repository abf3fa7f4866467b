"""The network's layers, on NumPy arrays for inference or on tensors for training.

Each point has a vector, and each object a state. In each block the state modulates a layer that
acts on every point, and attention pools the points to update the state.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import NamedTuple

from snsieve.classify.any_band.features import (
    OBJECT_FEATURE_COUNT,
    POINT_FEATURE_COUNT,
    Array,
    Features,
)

BLOCK_COUNT = 4
POINT_SIZE = 32
POINT_HIDDEN_SIZE = 64
HEAD_COUNT = 12
STATE_SIZE = 160
STATE_HIDDEN_SIZE = 256
MAX_ATTENTION_SCORE = 30.0  # its exponential is far within float32

FORECAST_DAYS = (0.0, 4.0, 10.0, 25.0, 60.0)  # in the observer's frame, after the last point
PEAK_UNIT_DAYS = 5.0
# The quantities that are estimated under each class, as offsets from `Anchors`: ln z; the asinh of
# the time of B maximum; the peak magnitude; and the magnitude at each of `FORECAST_DAYS`.
LN_Z, PEAK_TIME, PEAK_MAG, FIRST_FORECAST = range(4)
QUANTITY_COUNT = FIRST_FORECAST + len(FORECAST_DAYS)


class Outputs(NamedTuple):
    """What the network computes.

    Attributes
    ----------
    ln_likelihood : array, shape (n_objects, n_classes)
        The posterior's logarithm under equal fractions, up to a constant for each object.
    location, ln_scale : array, shape (n_objects, n_classes, QUANTITY_COUNT)
        Of the logistic distribution of each quantity, given the class.
    """

    ln_likelihood: Array
    location: Array
    ln_scale: Array


def list_weight_shapes(class_count: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each array of a network with `class_count` classes, by name."""
    pooled_size = HEAD_COUNT * (POINT_SIZE + 1)
    matrices = {"point_input": (POINT_FEATURE_COUNT, POINT_SIZE)}
    layers = {
        "object_input": (OBJECT_FEATURE_COUNT, STATE_SIZE),
        "output_hidden": (STATE_SIZE, STATE_HIDDEN_SIZE),
        "output": (STATE_HIDDEN_SIZE, class_count * (1 + 2 * QUANTITY_COUNT)),
    }
    for block in range(BLOCK_COUNT):
        matrices[f"{block}.point_hidden"] = POINT_SIZE, POINT_HIDDEN_SIZE
        matrices[f"{block}.point_output"] = POINT_HIDDEN_SIZE, POINT_SIZE
        matrices[f"{block}.attention"] = POINT_SIZE, HEAD_COUNT
        layers[f"{block}.shift"] = layers[f"{block}.gain"] = STATE_SIZE, POINT_HIDDEN_SIZE
        layers[f"{block}.state_hidden"] = STATE_SIZE + pooled_size, STATE_HIDDEN_SIZE
        layers[f"{block}.state_output"] = STATE_HIDDEN_SIZE, STATE_SIZE
    return matrices | layers | {f"{name}.bias": shape[1:] for name, shape in layers.items()}


def apply_layers(weights: Mapping[str, Array], features: Features, xp: ModuleType) -> Outputs:
    """Run the network.

    Parameters
    ----------
    weights : mapping of str to array
        With the shapes of `list_weight_shapes`.
    features : Features
    xp : module
        `numpy` or `torch`.
    """
    object_count, point_count = features.mask.shape

    def apply_to_points(name: str, values: Array) -> Array:
        """Multiply `values`, (n_objects, n_points, n_in), by a matrix in a single product."""
        product = values.reshape(object_count * point_count, -1) @ weights[name]
        return product.reshape(object_count, point_count, -1)

    def apply_to_objects(name: str, values: Array) -> Array:
        return values @ weights[name] + weights[f"{name}.bias"]

    def normalise_state(values: Array) -> Array:
        return values / xp.sqrt((values * values).mean(1)[:, None] + 1)

    points = apply_to_points("point_input", features.points)
    state = apply_to_objects("object_input", features.objects)
    for block in range(BLOCK_COUNT):
        context = normalise_state(state)
        hidden = apply_to_points(f"{block}.point_hidden", points)
        hidden = hidden + apply_to_objects(f"{block}.shift", context)[:, None]
        gain = 1 + apply_to_objects(f"{block}.gain", context)[:, None]
        points = points + apply_to_points(f"{block}.point_output", hidden.clip(0) * gain)

        scores = weights[f"{block}.attention"].T @ points.mT
        attention = xp.exp(scores.clip(-MAX_ATTENTION_SCORE, MAX_ATTENTION_SCORE))
        attention = attention * features.mask[:, None]
        total = attention.sum(2)
        pooled = attention @ points / total[..., None]
        summary = [context, pooled.reshape(object_count, -1), xp.log(total) / 4]
        hidden = apply_to_objects(f"{block}.state_hidden", xp.concatenate(summary, 1))
        state = state + apply_to_objects(f"{block}.state_output", hidden.clip(0))

    hidden = apply_to_objects("output_hidden", normalise_state(state)).clip(0)
    outputs = apply_to_objects("output", hidden).reshape(object_count, -1, 1 + 2 * QUANTITY_COUNT)
    return Outputs(outputs[..., 0], outputs[..., 1::2], outputs[..., 2::2])
