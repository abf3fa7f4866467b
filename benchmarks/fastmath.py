"""The speed and the error of `snsieve.core.fastmath`, against libm in the same kernel.

    python benchmarks/fastmath.py

It takes a few seconds.
"""

import math
import time
import timeit
from collections.abc import Callable
from functools import partial

import numba
import numpy as np

from snsieve.core import fastmath
from snsieve.core.jit import OPTIONS

VALUE_COUNT = 4096  # the arrays fit in the L1 cache, as a row of the likelihood does
CALL_COUNT = 500


def measure_function(function: Callable, x: np.ndarray, expected: np.ndarray) -> str:
    """Time `function` over `x` in a compiled loop, and compare its results with `expected`.

    Returns
    -------
    str
        The time per value, and the largest relative error.
    """

    @numba.njit(**OPTIONS)
    def apply_function(x: np.ndarray, out: np.ndarray) -> None:
        for i in range(x.size):
            out[i] = function(x[i])

    actual = np.empty_like(x)
    timer = timeit.Timer(partial(apply_function, x, actual), timer=time.process_time)
    nanoseconds = 1e9 * min(timer.repeat(7, CALL_COUNT)) / CALL_COUNT / x.size
    return f"{nanoseconds:.2f} ns, relative error {np.abs(actual / expected - 1).max():.1e}"


def main() -> None:
    """Print the measurements."""
    exponents = np.linspace(-80, 80, VALUE_COUNT, dtype=np.float32)
    for name, x in {"exp": exponents, "log": np.exp(exponents)}.items():
        expected = getattr(np, name)(x.astype(float))
        for label, module in {"libm": math, "fastmath": fastmath}.items():
            print(f"{name}, {label}: {measure_function(getattr(module, name), x, expected)}")


if __name__ == "__main__":
    main()
