"""Cost-sensitive estimators for scikit-learn 1.6 and later.

Labels are matched to the cost matrix by name. Amounts are read from the columns of X by name, so
preprocessing goes inside these estimators, never before them.
"""

from ._costing import CostingClassifier
from ._metacost import MetaCostClassifier
from ._minimum_cost import MinimumCostClassifier
from ._sampler import CostSampler
from ._scorer import cost_scorer
from ._tuned_threshold import TunedThresholdClassifier
from ._weighted import CostWeightedClassifier

__all__ = [
    "CostSampler",
    "CostWeightedClassifier",
    "CostingClassifier",
    "MetaCostClassifier",
    "MinimumCostClassifier",
    "TunedThresholdClassifier",
    "cost_scorer",
]

# Stored estimators then name the public path, which is also the one that skops must be told to trust.
for _name in __all__:
    globals()[_name].__module__ = __name__
