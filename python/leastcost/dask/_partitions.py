"""Dask arrays, Dask frames and ordinary arrays alike, as delayed runs of rows with known lengths."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._errors import RowError
from .._inputs.alignment import Alignment
from .._inputs.label_columns import label_column

Result = TypeVar("Result")
delayed: Any = dask.delayed  # type: ignore[attr-defined]


class Lazy(Protocol):
    """A Dask array or Series."""

    def compute(self) -> Any: ...

    def __array__(self) -> NDArray[Any]: ...


def is_frame(values: Any) -> bool:
    """A Dask DataFrame or Series."""
    return hasattr(type(values), "map_partitions")


def shares_graph(values: Any, frame: Any) -> bool:
    """Whether Dask would put the two side by side as they are, and not align them by index."""
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return is_frame(values) and bool(are_co_aligned(values.expr, frame.expr))  # type: ignore[no-untyped-call]


def for_every_part(value: Any) -> Any:
    """A delayed value as an argument of `map_partitions`. Dask 2025.1 would hand it over uncomputed."""
    from dask.dataframe.dask_expr._expr import _DelayedExpr

    return _DelayedExpr(value)  # type: ignore[no-untyped-call]


def is_lazy(values: Any) -> bool:
    return hasattr(type(values), "compute")


def is_lazy_number(values: Any) -> bool:
    """Such as the mean of a Dask column."""
    return is_lazy(values) and not getattr(values, "ndim", 0)


class Partitions:
    """Lengths that Dask does not know are computed at once, in a pass of their own."""

    def __init__(self, values: Any, what: str, count: Callable[[Any], int] = len) -> None:
        self._what = what
        self.parts: list[Any]
        lengths: Sequence[Any] = [np.nan]
        if is_frame(values):
            # Optimised one by one, the columns of a frame would each get a shuffle of their own,
            # and with it their own order of rows.
            self.parts = list(values.to_delayed(optimize_graph=False))
        elif isinstance(values, da.Array) and values.ndim:
            whole_rows: Any = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))  # type: ignore[no-untyped-call]
            self.parts, lengths = list(whole_rows.to_delayed().ravel()), whole_rows.chunks[0]
        else:
            self.parts, lengths = [delayed(values, traverse=False)], [count(values)]
        if np.isnan(lengths).any():
            lengths = delayed([delayed(len)(part) for part in self.parts]).compute()
        self.lengths = [int(length) for length in lengths]
        self.starts = [0, *itertools.accumulate(self.lengths)][:-1]

    def check_length(self, other: "Partitions") -> None:
        Alignment(sum(other.lengths)).add(None, sum(self.lengths), self._what)

    def cut_like(self, other: "Partitions") -> list[Any]:
        """The same rows, by position, in parts of the other's lengths."""
        self.check_length(other)
        if self.lengths == other.lengths:
            return self.parts
        cut = []
        for start, length in zip(other.starts, other.lengths, strict=True):
            first, last = np.searchsorted(self.starts, [start, start + max(length - 1, 0)], side="right") - 1
            cut.append(
                delayed(_rows)(self.parts[first : last + 1], start - self.starts[first], length, self._what)
            )
        return cut


def _rows(parts: list[Any], skip: int, length: int, what: str) -> Any:
    pieces = [label_column(part, what).array for part in parts]
    return indexed(np.concatenate([pieces[0][skip:][:length], *pieces[1:]])[:length].copy(), parts, skip)


def indexed(values: NDArray[Any], parts: list[Any], skip: int = 0) -> Any:
    """Rows of `parts` from `skip` on, with their index if they have one, so that it can be compared."""
    if not hasattr(parts[0], "iloc"):
        return values
    import pandas as pd

    index = parts[0].index.append([part.index for part in parts[1:]])
    return pd.Series(
        values, index=index[skip : skip + len(values)], dtype=object if values.dtype == object else None
    )


def placed(start: int, function: Callable[..., Result], /, *args: Any, **options: Any) -> Result:
    """Calls `function` on rows that begin at `start`, and reports a bad one by its place in the whole."""
    try:
        return function(*args, **options)
    except RowError as error:
        raise error._moved(start) from None
