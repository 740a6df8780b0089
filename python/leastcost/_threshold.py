"""`CostMatrix.threshold`, in the core."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _faults, _leastcost
from ._amount_values import amount_values, row_count
from ._arrays import Doubles
from ._errors import RowError
from ._matrix import CostMatrix
from ._roles import positive_cell


def threshold(costs: CostMatrix, amounts: Any) -> Doubles | float:
    column, action = positive_cell(costs, "a threshold")
    values = amount_values(costs.amounts, amounts, None)
    rows = row_count(values)
    out = np.empty(1 if rows is None else rows)
    try:
        _leastcost.thresholds(costs._cells.for_core(), column, action, values, out)
    except RowError:
        if values:
            raise
        raise _faults.reversed_rule(None) from None
    return float(out[0]) if rows is None else out
