"""Cost-sensitive classification: the decision of least expected cost, not the likeliest class.

>>> import leastcost as lc
>>> costs = lc.CostMatrix([[0, 1], [5, 0]], rows="actual", classes=["good", "bad"], positive="bad")
>>> lc.Policy(costs, classes=["bad", "good"]).decide_one([0.2, 0.8])
'bad'
"""

import importlib as _importlib
import typing as _typing

from . import _config, _leastcost, _threadpoolctl
from ._allocate import allocate, value_of_information
from ._amount import Amount
from ._class_weights import negative_factor
from ._config import get_num_threads, set_num_threads, show_config
from ._diagnose import Finding
from ._errors import CostWarning, LeastCostError, PosteriorError
from ._evaluate import (
    best_threshold,
    compare,
    cost_curve,
    cost_skill,
    mean_cost,
    savings,
    sensitivity,
    total_cost,
)
from ._matrix import CostMatrix
from ._policy import Policy, decide
from ._resample import rebalance, resample
from ._results import Allocation, BestThreshold, Comparison, CostCurve, Rebalanced, Sensitivity
from ._weights import adjust_priors, class_weights, example_weights, reweight, unweight

__version__: str = _leastcost.VERSION

__all__ = [
    "Allocation",
    "Amount",
    "BestThreshold",
    "Comparison",
    "CostCurve",
    "CostMatrix",
    "CostWarning",
    "Finding",
    "LeastCostError",
    "Policy",
    "PosteriorError",
    "Rebalanced",
    "Sensitivity",
    "adjust_priors",
    "allocate",
    "best_threshold",
    "class_weights",
    "compare",
    "cost_curve",
    "cost_skill",
    "decide",
    "example_weights",
    "get_num_threads",
    "mean_cost",
    "negative_factor",
    "rebalance",
    "resample",
    "reweight",
    "savings",
    "sensitivity",
    "set_num_threads",
    "show_config",
    "total_cost",
    "unweight",
    "value_of_information",
]

_config.check_environment()
_threadpoolctl.register_when_imported()

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Loads `reference` on first use, which keeps it out of the import's time."""
        if name != "reference":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _importlib.import_module(".reference", __name__)
