"""Sampling rows in proportion to their weights."""

import math
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost, _messages
from .._errors import LeastCostError
from .._inputs.arrays import float_column
from .._inputs.seeds import bit_generator
from .._options import check_choice, real_number, whole_number
from .._types import Indices, Seed

Method: TypeAlias = Literal[
    "rejection", "multinomial", "stratified", "systematic", "deterministic", "without_replacement"
]
MAX_SIZE = 2**32 - 1


def resample(
    weights: ArrayLike,
    *,
    method: Method = "rejection",
    size: int | None = None,
    rng: Seed = None,
    max_weight: float | None = None,
    start: int = 0,
) -> Indices:
    """Draws rows in proportion to their weights.

    Parameters
    ----------
    weights : array of shape (n,)
        Finite, and not negative.
    method : str
        "rejection" keeps each row with probability `w / max_weight` (Zadrozny, Langford and Abe, 2003).
        "multinomial" makes `size` independent draws, and "stratified" one from each of `size` equal slices of
        the total weight. "systematic" gives each row its expected count, rounded down or up at random, but
        can lock on to a period in the rows. "deterministic" does so with no randomness. "without_replacement"
        makes `size` successive draws of different rows.
    size : int, optional
        The number of rows; n by default. Required without replacement, and refused for rejection.
    rng : int or generator, optional
        What `numpy.random.default_rng` takes. An integer gives the same rows on any machine.
    max_weight, start : float and int, optional
        For rejection over the parts of a table: the whole's largest weight, and this part's first row.

    Returns
    -------
    array of shape (size,)
        Row numbers, sorted.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.resample([1, 0, 3], method="deterministic", size=4).tolist()
    [0, 2, 2, 2]
    """
    column = float_column(weights, "weights")
    draw = Draw(method, size, max_weight, start, len(column))
    return _leastcost.resample(
        column, draw, bit_generator(0 if method == "deterministic" else rng).state["state"]
    )


class Draw:
    """The checked options of `resample`, for so many rows."""

    def __init__(
        self, method: str, size: int | None, max_weight: float | None, start: int, rows: int
    ) -> None:
        check_choice("method", method, get_args(Method))
        self.method, self.size, self.max_weight = method, 0, max_weight
        self.start = whole_number(start, "start")
        if method == "rejection":
            self._check_rejection(size, rows)
        elif max_weight is not None or start:
            raise LeastCostError(
                f"max_weight and start are for method='rejection', not {method!r}; leave them out."
            )
        elif size is None and method == "without_replacement":
            raise LeastCostError("method='without_replacement' needs size=, the number of rows to draw.")
        else:
            self.size = rows if size is None else whole_number(size, "size")
            if method != "without_replacement" or self.size > MAX_SIZE:
                check_fits(self.size)

    def _check_rejection(self, size: int | None, rows: int) -> None:
        if size is not None:
            raise LeastCostError(
                "the size of a rejection sample follows from the weights. For an exact size, use "
                "method='stratified', 'multinomial' or 'without_replacement'."
            )
        if self.max_weight is not None:
            self.max_weight = real_number(self.max_weight, "max_weight")
            if not 0 < self.max_weight < math.inf:
                raise LeastCostError(f"max_weight is {self.max_weight:g}; it must be positive and finite.")
        elif self.start:
            raise LeastCostError(
                "start needs max_weight, the largest weight of the whole table, so that all parts agree."
            )
        if self.start + rows >= 2**63:
            raise LeastCostError(f"start is {self.start}; row numbers must stay below 2**63.")


def check_fits(size: float) -> None:
    if not size <= MAX_SIZE:
        raise LeastCostError(
            f"the sample would have {min(size, 1e308):.3g} rows, too many for memory; the limit is "
            f"{MAX_SIZE:,}. Ask for fewer with size=."
        )
    try:
        np.empty(int(size), dtype=np.intp)  # Untouched, so this only asks whether the system would grant it.
    except MemoryError:
        raise _messages.memory(8 * int(size)) from None
