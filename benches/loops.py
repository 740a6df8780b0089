"""The best loop that a Numba user could write: sizes fixed at compile time, fastmath, and no checks."""

from typing import Any

import numba
import numpy as np


def compiled(values: Any) -> Any:
    """`loop(flat rows, out)`. The costs are frozen into it too, which lets it skip their zeros."""
    (actions, columns), zero, endless = values.shape, values.dtype.type(0), np.finfo(values.dtype).max

    @numba.njit(fastmath=True, boundscheck=False)
    def loop(rows: Any, out: Any) -> Any:
        for row in range(len(out)):
            best, least = 0, endless
            for action in range(actions):
                expected = zero
                for column in range(columns):
                    expected += rows[row * columns + column] * values[action, column]
                if expected < least:
                    best, least = action, expected
            out[row] = best
        return out

    return loop
