"""Numba decorators. An unwritable, full or corrupt disk cache costs only a compilation."""

import contextlib
import glob
import hashlib
import logging
from collections.abc import Callable
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

logger = logging.getLogger(__name__)

# Serial and free of the GIL, so that a server's threads run kernels side by side.
OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}
CHECKSUM_SIZE = hashlib.sha256().digest_size

# These three decorate functions that only compiled code calls. Each is cached within its callers.
subroutine = register_jitable(**OPTIONS)
# For small functions. Left as calls, they would round differently in the process that compiles
# them and in those that load them, as each is optimised again with every caller.
inner = register_jitable(**OPTIONS, forceinline=True)
# For a large function with one caller, which would otherwise optimise it a second time.
merged = numba.njit(**OPTIONS, inline="always")


class _Kernel:
    """A Numba dispatcher whose cache files end in a checksum.

    Numba does not verify its cache: a truncated file raises, and a changed byte of machine code is
    executed. Its files are pickles, whose reader ignores the appended checksum.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        dispatcher = self._dispatcher
        signature_count = len(dispatcher.signatures)
        try:
            result = dispatcher(*args, **kwargs)
        except OSError:
            # Kernels do no I/O, so saving the compiled code failed. The new index may name an
            # older version's data file, so both are removed. The code is still in memory.
            for path in self._list_cache_files(dispatcher):
                with contextlib.suppress(OSError):
                    path.unlink()
            result = dispatcher(*args, **kwargs)
        if len(dispatcher.signatures) > signature_count:
            for path in self._list_cache_files(dispatcher):
                with contextlib.suppress(OSError):
                    _append_checksum(path)
        return result

    @cached_property
    def _dispatcher(self) -> Any:
        # Numba raises RuntimeError if none of its cache directories is writable.
        with contextlib.suppress(RuntimeError, OSError):
            dispatcher = numba.njit(self._function, cache=True, **OPTIONS)
            for path in self._list_cache_files(dispatcher):
                with contextlib.suppress(FileNotFoundError):  # another process removed it
                    if not _has_valid_checksum(path.read_bytes()):
                        path.unlink()
            return dispatcher
        return numba.njit(self._function, **OPTIONS)

    def _list_cache_files(self, dispatcher: Any) -> list[Path]:
        if (directory := dispatcher.stats.cache_path) is None:
            return []
        stem = f"{Path(self._function.__code__.co_filename).stem}.{self._function.__qualname__}"
        return list(Path(directory).glob(f"{glob.escape(stem)}-*.nb[ic]"))


def _has_valid_checksum(content: bytes) -> bool:
    return hashlib.sha256(content[:-CHECKSUM_SIZE]).digest() == content[-CHECKSUM_SIZE:]


def _append_checksum(path: Path) -> None:
    # Not in append mode: concurrent processes then write the same bytes at the same offset.
    with path.open("r+b") as file:
        if not _has_valid_checksum(content := file.read()):
            file.write(hashlib.sha256(content).digest())


class _CompilationListener(event.Listener):
    """Logs each cache miss of a kernel. Unconfigured logging prints warnings on stderr."""

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if (function := dispatcher.py_func) in _kernel_functions:
            note = "later runs load it from the cache"
            if dispatcher.stats.cache_path is None:
                note = "set NUMBA_CACHE_DIR to a writable directory to cache it"
            logger.warning("Compiling %s.%s; %s", function.__module__, function.__name__, note)

    def on_end(self, compilation: event.Event) -> None:
        pass


_kernel_functions: set[Callable[..., Any]] = set()
event.register("numba:compile", _CompilationListener())


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function at its first call, log the compilation, and cache the result on disk.

    Parameters
    ----------
    function : callable
        A function that Numba can compile in nopython mode.

    Returns
    -------
    callable
        For calls from Python. Compiled code can call only `subroutine` and `inner` functions.
    """
    if numba.config.DISABLE_JIT:
        return function
    _kernel_functions.add(function)
    return _Kernel(function)
