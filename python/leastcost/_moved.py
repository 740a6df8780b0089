"""The module paths that released pickles name, for things that have since moved."""

import sys

from . import _evaluate

_GONE = ("_allocate", "_class_weights", "_config", "_diagnose", "_policy", "_resample", "_weights")
_EVALUATING = "best_threshold compare cost_curve cost_skill mean_cost savings sensitivity total_cost"


def keep_old_paths() -> None:
    """All that they name is public, so the package itself stands in for each."""
    package = sys.modules["leastcost"]
    sys.modules.update({f"leastcost.{name}": package for name in _GONE})
    vars(_evaluate).update({name: getattr(package, name) for name in _EVALUATING.split()})
