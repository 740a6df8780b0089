"""Tensors, read in place through DLPack. Their libraries are never imported."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _leastcost
from .._errors import LeastCostError

# NumPy has no such type. As bytes of none, it cannot be taken for other numbers by mistake.
BFLOAT16 = np.dtype("V2", metadata={"name": "bfloat16"})
# DLPack's numbers for ordinary memory, and for what is pinned for CUDA or ROCm.
_HOST_MEMORY = (1, 3, 11)
# Only that version of DLPack can describe read-only memory.
_READS_VERSION_1 = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


class _Exported:
    """No tuple, which NumPy 1.26 would unpack."""

    def __init__(self, capsule: object) -> None:
        self.capsule = capsule

    def __dlpack__(self, **_: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def is_tensor(values: object) -> bool:
    # Arrow's arrays offer DLPack too, which knows nothing of their nulls.
    kind = type(values)
    return hasattr(kind, "__dlpack__") and not (
        isinstance(values, np.ndarray) or kind.__module__.startswith("pyarrow")
    )


def from_tensor(tensor: Any) -> NDArray[Any]:
    if tensor.__dlpack_device__()[0] not in _HOST_MEMORY:
        raise LeastCostError(
            f"the tensor is on {getattr(tensor, 'device', 'a GPU')}, and leastcost reads main memory only. "
            "Pass tensor.cpu(), or the like for its library."
        )
    if not hasattr(tensor, "requires_grad") and hasattr(type(tensor), "__array__"):
        return np.asarray(tensor)
    try:
        tensor = tensor.detach() if getattr(tensor, "requires_grad", False) else tensor
        # DLPack would drop the sign that torch keeps as a flag.
        capsule = _capsule(tensor.resolve_neg() if hasattr(tensor, "resolve_neg") else tensor)
        was_bfloat16 = _leastcost.relabel_bfloat16(capsule)
        array = np.from_dlpack(_Exported(capsule))  # type: ignore[arg-type]
    except (BufferError, RuntimeError) as error:
        raise TypeError(
            f"the tensor cannot be read ({error}). Pass a dense one of floats or integers."
        ) from None
    return array.view(BFLOAT16) if was_bfloat16 else array


def _capsule(tensor: Any) -> object:
    if _READS_VERSION_1:
        with contextlib.suppress(TypeError):
            return tensor.__dlpack__(max_version=(1, 0))
    return tensor.__dlpack__()


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """Ours, or that of ml_dtypes."""
    return dtype.itemsize == 2 and (dtype.type.__name__ == "bfloat16" or dtype.metadata == BFLOAT16.metadata)


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """float32 for bfloat16, and any other array as it is."""
    if not is_bfloat16(array.dtype):
        return array
    return np.asarray(array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
