"""The multiples of amounts in a matrix's cells. They are listed, since most amounts are in few cells."""

from collections.abc import Iterator
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._types import Doubles

Places: TypeAlias = NDArray[np.uint32]


class Terms(NamedTuple):
    """Entry i adds `factor[i]` times an amount to a cell. They are sorted by column, amount and action."""

    amount: Places
    action: Places
    column: Places
    factor: Doubles

    @classmethod
    def of(cls, amount: ArrayLike, action: ArrayLike, column: ArrayLike, factor: ArrayLike) -> Self:
        """From entries in any order. Those for the same amount and cell are added, and zeros are left out."""
        amount, action, column = (np.asarray(places, np.uint32) for places in (amount, action, column))
        order = np.lexsort((action, amount, column))
        amount, action, column = amount[order], action[order], column[order]
        starts = _starts(amount, action, column)
        sums = np.add.reduceat(np.asarray(factor, np.float64)[order], starts) if len(starts) else np.zeros(0)
        kept = starts[sums != 0]
        return cls(amount[kept], action[kept], column[kept], sums[sums != 0])

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        return cls.of(*map(np.concatenate, zip(NO_TERMS, *parts, strict=True)))

    def where(self, chosen: NDArray[np.bool_] | slice) -> Self:
        return type(self)(self.amount[chosen], self.action[chosen], self.column[chosen], self.factor[chosen])

    def in_column(self, column: int) -> Self:
        return self.where(slice(*self.column.searchsorted(np.array([column, column + 1], np.uint32))))

    def runs(self) -> Iterator[Self]:
        """The terms of each amount in each column."""
        starts = _starts(self.amount, self.column).tolist()
        return (self.where(slice(*ends)) for ends in zip(starts, [*starts[1:], None], strict=False))


def _starts(*keys: Places) -> NDArray[np.intp]:
    """Where each run of equal keys begins."""
    is_new = np.ones(len(keys[0]), bool)
    is_new[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.flatnonzero(is_new)


NO_TERMS = Terms.of([], [], [], [])
