"""A new sample for each epoch of training."""

import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import LeastCostError
from .._inputs.arrays import float_column
from .._inputs.seeds import bit_generator
from .._options import whole_number
from .resample import Method, resample

# Rows become Python numbers this many at a time.
_CHUNK = 65_536


class EpochSampler:
    """Shuffled row numbers in proportion to `weights`, for a PyTorch DataLoader's `sampler=`.

    Parameters
    ----------
    weights : array of shape (n,)
        Such as those of `example_weights`. They are copied.
    size : int, optional
        The rows in an epoch over all ranks; n by default. It is rounded to a multiple of `world_size`:
        up, or down without replacement.
    method : str
        As for `resample`, but not "rejection", whose size varies.
    seed : int
        All ranks need the same, since each takes its share of one sample.
    rank, world_size : int
        This process's number, and the number of processes. With several it is a `DistributedSampler`, so that
        Lightning does not share it out again.

    Examples
    --------
    >>> import leastcost as lc
    >>> sampler = lc.EpochSampler([1, 0, 3], size=4)
    >>> sampler.set_epoch(1)
    >>> len(sampler), sorted(sampler)
    (4, [0, 2, 2, 2])
    """

    def __init__(
        self,
        weights: ArrayLike,
        *,
        size: int | None = None,
        method: Method = "stratified",
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        if method == "rejection":
            raise LeastCostError(
                "an epoch needs a fixed size, which rejection lacks; use method='stratified'."
            )
        self._weights, self._method = float_column(weights, "weights").copy(), method
        self._seed, self._epoch = whole_number(seed, "seed"), 0
        self._rank, self._ranks = whole_number(rank, "rank"), whole_number(world_size, "world_size", least=1)
        if rank >= world_size:
            raise LeastCostError(f"rank is {rank}, but world_size is {world_size}; ranks count from 0.")
        # Bad weights and options are refused now, not inside the first epoch.
        wanted = len(resample(self._weights, method=method, size=size, rng=0))
        self._share = (wanted + (0 if method == "without_replacement" else self._ranks - 1)) // self._ranks
        if not self._share:
            raise LeastCostError(f"{wanted} rows leave none for each of {world_size} ranks; raise size.")
        self.__setstate__({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._ranks > 1 and (torch := sys.modules.get("torch.utils.data")):
            own: type = type(self)
            self.__class__ = _joined(own, torch.DistributedSampler)
            self.rank, self.num_replicas = self._rank, self._ranks

    def set_epoch(self, epoch: int) -> None:
        """Call this before each epoch, on every rank. Otherwise each repeats the sample of the last.

        Parameters
        ----------
        epoch : int
            Each gives another sample.

        Examples
        --------
        >>> import leastcost as lc
        >>> sampler = lc.EpochSampler([1, 1, 1, 1])
        >>> for epoch in range(2):
        ...     sampler.set_epoch(epoch)
        ...     assert sorted(sampler) == [0, 1, 2, 3]
        """
        self._epoch = whole_number(epoch, "epoch")

    def __len__(self) -> int:
        return self._share

    def __iter__(self) -> Iterator[int]:
        drawing, shuffling = np.random.SeedSequence(self._seed, spawn_key=(self._epoch,)).spawn(2)
        rows = resample(self._weights, method=self._method, size=self._share * self._ranks, rng=drawing)
        np.random.Generator(bit_generator(shuffling)).shuffle(rows)
        own = rows[self._rank :: self._ranks]
        return (row for start in range(0, len(own), _CHUNK) for row in own[start : start + _CHUNK].tolist())


@cache
def _joined(own: type, distributed: type) -> Any:
    """torch is optional, so this class is made when it is needed. It pickles as `own`."""

    def reduced(sampler: object) -> tuple[Any, ...]:
        return object.__new__, (own,), vars(sampler)

    return (
        own
        if issubclass(own, distributed)
        else type(own.__name__, (own, distributed), {"__reduce__": reduced})
    )
