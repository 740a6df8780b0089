"""The same mathematics in plain NumPy, with the same signatures, results and refusals.

It shares the admission of input and the wording of messages with the fast functions, and no arithmetic
but the interval of `compare`. Read it to see what a function computes, and use it to check or to benchmark
that function.
"""

import inspect as _inspect
import sys as _sys

from ._decide import decide, expected_costs, probabilities, sensitivity, threshold, top, value_of_information
from ._evaluate import (
    best_threshold,
    compare,
    cost_curve,
    cost_skill,
    mean_cost,
    row_costs,
    savings,
    total_cost,
)
from ._resample import rebalance, resample
from ._weights import adjust_priors, class_weights, example_weights, negative_factor, reweight, unweight

__all__ = [
    "adjust_priors",
    "best_threshold",
    "class_weights",
    "compare",
    "cost_curve",
    "cost_skill",
    "decide",
    "example_weights",
    "expected_costs",
    "mean_cost",
    "negative_factor",
    "probabilities",
    "rebalance",
    "resample",
    "reweight",
    "row_costs",
    "savings",
    "sensitivity",
    "threshold",
    "top",
    "total_cost",
    "unweight",
    "value_of_information",
]

# A twin has the parameters and the example of the function that it checks.
for _name in __all__:
    if (_fast := getattr(_sys.modules["leastcost"], _name, None)) and _fast.__doc__:
        globals()[_name].__doc__ += "\n\n" + _inspect.cleandoc(_fast.__doc__).replace(
            f"lc.{_name}(", f"lc.reference.{_name}("
        )
