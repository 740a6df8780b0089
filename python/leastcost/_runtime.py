"""Threads and instruction sets."""

import os
import sys

import numpy as np

from . import _leastcost
from ._errors import warn
from ._options import whole_number

_MOST_THREADS = 4096


class _Default(int):
    """The number of threads when no limit is set. threadpoolctl hands it back, to restore just that."""


def set_num_threads(n: int | None) -> None:
    """Sets the most threads that one call may use, for the whole process. No result depends on it.

    Parameters
    ----------
    n : int or None
        None restores the default: `LEASTCOST_NUM_THREADS`, else `OMP_NUM_THREADS`, else the number of CPUs
        that the process may run on.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.set_num_threads(1)
    >>> lc.get_num_threads()
    1
    >>> lc.set_num_threads(None)
    """
    _leastcost.set_num_threads(0 if n is None else min(whole_number(n, "n", least=1), _MOST_THREADS))


def get_num_threads() -> int:
    """The most threads that one call may use.

    Returns
    -------
    int

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.get_num_threads() >= 1
    True
    """
    return _leastcost.get_num_threads()


def show_config() -> None:
    """Prints the versions, the instruction set and the number of threads in use.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.show_config()
    leastcost: ...
    """
    print(f"leastcost: {_leastcost.VERSION} ({'debug' if _leastcost.DEBUG_BUILD else 'release'} build)")
    print(f"simd: {_leastcost.simd_level()}")
    print(f"threads: {get_num_threads()}")
    print(f"numpy: {np.__version__}")
    print(f"python: {sys.version.split()[0]} on {sys.platform}")


def check_environment() -> None:
    """Warn of settings that the core will pass over."""
    simd, threads = os.environ.get("LEASTCOST_SIMD"), os.environ.get("LEASTCOST_NUM_THREADS")
    if simd and simd not in ("scalar", "avx2", "avx512bw", _leastcost.simd_level()):
        warn(f"LEASTCOST_SIMD={simd!r} is ignored; set it to 'scalar' or 'avx2', or leave it unset.")
    if threads and not (threads.strip().isdecimal() and int(threads) > 0):
        warn(f"LEASTCOST_NUM_THREADS={threads!r} is ignored; set it to a whole number from 1.")


def register_with_threadpoolctl() -> None:
    try:
        from threadpoolctl import LibController, register
    except ImportError:  # It is absent, or older than 3.2.
        return

    class Controller(LibController):  # type: ignore[misc]
        user_api = internal_api = "leastcost"
        filename_prefixes = ("_leastcost",)

        def get_num_threads(self) -> int:
            return _leastcost.thread_limit() or _Default(get_num_threads())

        def set_num_threads(self, num_threads: int) -> None:
            _leastcost.set_num_threads(0 if isinstance(num_threads, _Default) else max(num_threads, 0))

        def get_version(self) -> str:
            return _leastcost.VERSION

    register(Controller)
