"""The one way in which `rng` becomes a PCG64DXSM stream."""

from typing import Any

import numpy as np

from .._errors import LeastCostError


def seed_of(rng: Any) -> "np.random.SeedSequence":
    """A seed stands for itself. A generator is advanced by 32 bytes, which become the seed."""
    if isinstance(rng, np.random.SeedSequence):
        return rng
    if isinstance(rng, np.random.BitGenerator):
        rng = np.random.Generator(rng)
    if isinstance(rng, np.random.Generator | np.random.RandomState):
        rng = int.from_bytes(rng.bytes(32), "little")
    try:
        return np.random.SeedSequence(rng)
    except (TypeError, ValueError):
        raise LeastCostError(
            f"rng is {rng!r}; pass None, an integer from 0, a SeedSequence or a NumPy generator."
        ) from None


def bit_generator(rng: Any) -> "np.random.PCG64DXSM":
    return np.random.PCG64DXSM(seed_of(rng))
