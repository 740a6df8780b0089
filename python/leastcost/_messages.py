"""The wording of what the core and the reference each find by themselves. The bindings call it by name."""

import math
from collections.abc import Sequence

from ._errors import LeastCostError, OutOfMemoryError, PosteriorError, RowError, listed, warn
from ._types import Label

_MANY_ROWS = 10

NO_DEARER = "a mistake on them costs no more than the right prediction"
UNDER_ONE_ROW = "their costs or their rows come to less than one row of the sample"
TOTAL_OVERFLOWS = "the total cost overflows. Scale the costs, amounts or weights down."
WEIGHTS_OVERFLOW = "the sum of the weights overflows. Scale the costs or the amounts down."
FREE_BASELINE = "the baseline costs 0 in total, so savings are undefined. Use cost_skill or total_cost."
PERFECT_BASELINE = (
    "the baseline is already perfect on these rows, as when they hold one class, "
    "so cost_skill is undefined. Use mean_cost or total_cost."
)
ONE_CLASS_CURVE = "a cost curve needs rows of both classes with some weight. Check positive=."
FREE_MISTAKES = (
    "no mistake costs more than the right prediction, so all weights are zero. "
    "If these are benefits, use CostMatrix.from_benefits, or from_frame with benefits=True."
)
FREE_MISSES = "a missed positive costs nothing, so no number of negatives is enough. Check the costs."
UNWEIGHTED_ROWS = "y has no rows of a class with any weight, so no mean of 1 can be reached."


def _posterior(row: int, values: Sequence[float], fault: str) -> PosteriorError:
    shown = ", ".join(f"{value:.6g}" for value in values[:8]) + (", ..." if len(values) > 8 else "")
    return PosteriorError._at(row, f"is [{shown}], which {fault}")


_LOGITS = "give the policy logits=True."


def not_finite(row: int, values: Sequence[float]) -> PosteriorError:
    cure = "Check the model's input for this row, drop the row, or use decide with a fallback."
    logs = f" If these are logits or log-probabilities, {_LOGITS}" if -math.inf in values else ""
    return _posterior(row, values, f"has a missing, NaN or infinite entry. {cure}{logs}")


def negative(row: int, values: Sequence[float]) -> PosteriorError:
    if len(values) == 1:
        percent = " If it is a percentage, divide by 100." if 1 < values[0] <= 100 else ""
        fault = f"is not a probability from 0 to 1.{percent} If these are logits (log-odds), {_LOGITS}"
        return PosteriorError._at(row, f"is {values[0]:.6g}, which {fault}")
    kind = "log-probabilities" if max(values) <= 0 else "logits or margins"
    cure = f"pass probabilities, for example from predict_proba, or {_LOGITS}"
    return _posterior(row, values, f"has a negative entry. These look like {kind}: {cure}")


def no_softmax(row: int, values: Sequence[float]) -> PosteriorError:
    if not all(value < math.inf for value in values):
        fault = "has a missing, NaN or +inf entry. Check the model's input, or use decide with a fallback."
    elif max(values) == -math.inf:
        fault = "is all -inf, which rules out every class. Check the mask, or use decide with a fallback."
    else:
        fault = "leaves no class a probability under the policy's temperature and bias. Check those two."
    return _posterior(row, values, fault)


def warn_of_fallbacks(count: int, rows: int) -> None:
    if rows >= _MANY_ROWS and 2 * count > rows:
        warn(
            f"{count:,} of {rows:,} rows are bad, and fell back. If they are logits, {_LOGITS} To see what "
            "is wrong with them, decide with policy.replace(fallback=None)."
        )


def all_zero(row: int, values: Sequence[float]) -> PosteriorError:
    fault = "is all zeros, so it says nothing about the class. Fill in or drop such rows."
    return _posterior(row, values, fault)


def too_large(row: int, values: Sequence[float]) -> PosteriorError:
    fault = "makes an expected cost overflow. Scale the scores, the costs or the amounts down."
    return _posterior(row, values, fault)


def wrong_sum(row: int, values: Sequence[float]) -> PosteriorError:
    total = sum(max(value, 0.0) for value in values)
    if 95 <= total <= 105:
        cure = "These look like percentages: divide them by 100."
    elif total < 1:
        cure = "A class's column may be missing: pass all the columns of predict_proba."
    else:
        cure = "These may be logits, counts or one-against-rest scores: pass probabilities."
    raw = f"If they are logits, {_LOGITS} For counts or other weights, use tolerance=math.inf."
    return _posterior(row, values, f"sums to {total:.10g}, not 1. {cure} {raw}")


def amount(row: int, name: str, value: float) -> RowError:
    if not math.isfinite(value):
        cure = "Amounts must be finite numbers: fill in or drop the rows that lack one."
    else:
        cure = (
            "The usual cause is a scaler upstream: pass the amounts as they were before scaling. "
            f"If they can really be negative, declare Amount({name!r}, signed=True)."
        )
    return RowError._at(row, f"has {value:g} for the amount {name!r}. {cure}")


def formula(row: int, text: str) -> RowError:
    fault = f"makes a step of {text} infinite or undefined, as in dividing by 0."
    return RowError._at(row, f"{fault} Mend or drop such rows, or bound the divisor, as in max(term, 1).")


class BadUse(Exception):
    """The row, the action's position and its use. `allocate` words it, since it knows the labels."""


class OverBudget(Exception):
    """The group's position and the least that it can spend, for `allocate` to word."""


def weight(row: int, value: float) -> RowError:
    cure = "Weights must be finite and not negative; give 0 to a row that should not count."
    return RowError._at(row, f"has the weight {value:g}. {cure}")


def weight_above_max(row: int, value: float, limit: float) -> RowError:
    cure = "Set max_weight to the largest weight of the whole table."
    return RowError._at(row, f"has the weight {value!r}, above max_weight={limit!r}. {cure}")


def no_weight() -> LeastCostError:
    return LeastCostError("there are no rows, or all weights are zero. At least one row needs some weight.")


def vanished(row: int) -> PosteriorError:
    cure = "Give those classes a positive weight."
    return PosteriorError._at(row, f"has all its probability on classes of weight 0, so none is left. {cure}")


def too_few_rows(wanted: int, available: int) -> LeastCostError:
    return LeastCostError(
        f"size={wanted} rows are wanted without replacement, but only {available} have any weight. "
        "Lower size, or use method='stratified', which repeats rows."
    )


def score(row: int, value: float) -> RowError:
    return RowError._at(row, f"has the score {value:g}. Scores must be finite: clip or drop such rows.")


def reversed_rule(row: int | None) -> LeastCostError:
    fault = (
        "each wrong action is cheaper than the right one, so the positive action wins below a threshold, "
        "not above it. If these are benefits, use from_benefits or benefits=True. Policy decides such costs "
        "without a threshold."
    )
    return LeastCostError(fault) if row is None else RowError._at(row, f"has costs by which {fault}")


def overflow(row: int) -> RowError:
    return RowError._at(row, "has a cost that overflows. Scale the costs, amounts or weights down.")


def endless_factor(row: int) -> RowError:
    fault = "is a negative that would cost nothing to miss if it were positive, so its factor is infinite."
    return RowError._at(row, f"{fault} Use strategy='under' or 'over'.")


def inconsistent(first: Label, second: Label) -> LeastCostError:
    return LeastCostError(
        f"no consistent weights exist: the costs of confusing {first!r} and {second!r} do not fit "
        "those of the other pairs. Use method='mean', or decide with Policy."
    )


def memory(size: int) -> OutOfMemoryError:
    return OutOfMemoryError(
        f"the call needs {size / 1e9:.3g} GB more memory, which is not available. "
        "Work on the table in parts, or use fewer classes or a smaller sample."
    )


def other(message: str) -> LeastCostError:
    return LeastCostError(f"{message}.")


def warn_of_falling(positive: Label | None) -> None:
    warn(
        f"the scores clearly fall with the positive class {positive!r}. They may be the other "
        "class's column: predict_proba follows model.classes_."
    )


def warn_of_uneven(label: Label) -> None:
    warn(
        f"weights cannot express this matrix: mistakes on class {label!r} cost different amounts, and a "
        "weight can only carry their mean. For the least cost, fit without weights and decide with Policy."
    )


def warn_of_vanishing(labels: Sequence[Label], cause: str) -> None:
    if labels:
        cure = "Check the costs, or decide with Policy."
        warn(f"the classes {listed(labels)} vanish from training, because {cause}. {cure}")


def warn_of_paying(count: int, rows: int) -> None:
    warn(
        f"{count:,} of {rows:,} rows get weight 0, because a wrong prediction is cheaper than "
        "the right one for them. If that is not meant, check the costs and the amounts."
    )


def warn_of_size(rows: int, size: int) -> None:
    warn(
        f"rebalancing turns {rows:,} rows into {size:,}, because the weights are far apart. "
        "Set the total with size=, or train with example_weights."
    )
