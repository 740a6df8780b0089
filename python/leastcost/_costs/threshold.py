"""`CostMatrix.threshold`, in the core."""

import numpy as np

from .. import _leastcost, _messages
from .._errors import RowError
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._types import Doubles, Named
from .roles import positive_cell
from .table import Table


def threshold(costs: Table, amounts: Named | None) -> Doubles | float:
    positive = positive_cell(costs, "a threshold")
    values = amount_values(costs.amounts, amounts, rows := Alignment())
    out = np.empty(1 if rows.count is None else rows.count)
    try:
        _leastcost.thresholds(costs.prepared, positive, values, out)
    except RowError:
        if values:
            raise
        raise _messages.reversed_rule(None) from None
    return float(out[0]) if rows.count is None else out
