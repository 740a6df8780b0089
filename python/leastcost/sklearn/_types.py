"""The types in the estimators' signatures."""

from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike


class Model(Protocol):
    """An estimator in scikit-learn's style."""

    def fit(self, X: Any, y: ArrayLike, /) -> object: ...


class Shaped(Protocol):
    """A frame or a sparse matrix."""

    @property
    def shape(self) -> Any: ...


class Splitter(Protocol):
    def split(self, X: Any, y: ArrayLike, groups: Any) -> Iterable[Any]: ...


Features: TypeAlias = ArrayLike | Shaped
Folds: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | None
# Whether to keep the amounts from the inner model, or the names of those to keep from it.
Dropped: TypeAlias = bool | Iterable[str]
