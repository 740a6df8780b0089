"""The wording of refusals that are found row by row. The core and the reference both use it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ._errors import LeastCostError, PosteriorError, RowError

LOWEST_ENTRY = -1e-4


def posterior(row: int, fault: str, values: Sequence[float]) -> PosteriorError:
    shown = ", ".join(f"{value:.6g}" for value in values[:8]) + (", ..." if len(values) > 8 else "")
    return PosteriorError(f"row {row} is [{shown}], which {_explain(fault, values)}", row)


def _explain(fault: str, values: Sequence[float]) -> str:
    if fault == "NotFinite":
        return (
            "has a missing, NaN or infinite entry. Check the model's input for this row, or drop the row. "
            "If these are log-probabilities, pass numpy.exp of them."
        )
    if fault == "Negative":
        kind = "log-probabilities" if max(values) <= 0 else "logits or margins"
        if len(values) == 2 and 2 <= max(values) <= 100 and sum(values) == 1:
            kind = "logits, margins or percentages"
        return (
            f"has a negative entry. These look like {kind}: pass probabilities, "
            "for example from predict_proba."
        )
    if fault == "AllZero":
        return "is all zeros, so it says nothing about the class. Fill in or drop such rows."
    if fault == "Overflow":
        return "makes an expected cost overflow. Scale the scores, the costs or the amounts down."
    total = sum(max(value, 0.0) for value in values)
    if 95 <= total <= 105:
        cure = "These look like percentages: divide them by 100."
    elif total < 1:
        cure = "A class's column may be missing: pass all the columns of predict_proba."
    else:
        cure = "These may be counts, logits or one-against-rest scores: pass probabilities."
    return f"sums to {total:.10g}, not 1. {cure} A Policy takes raw scores with tolerance=math.inf."


def amount(row: int, name: str, value: float) -> RowError:
    if not math.isfinite(value):
        cure = "Amounts must be finite numbers: fill in or drop the rows that lack one."
    else:
        cure = (
            "The usual cause is a scaler upstream: pass the amounts as they were before scaling. "
            f"If they can really be negative, declare Amount({name!r}, signed=True)."
        )
    return RowError(f"row {row} has {value:g} for the amount {name!r}. {cure}", row)


def weight(row: int, value: float) -> RowError:
    return RowError(
        f"row {row} has the weight {value:g}. Weights must be finite and not negative; "
        "give 0 to a row that should not count.",
        row,
    )


def weight_above_max(row: int, value: float, limit: float) -> RowError:
    return RowError(
        f"row {row} has the weight {value!r}, above max_weight={limit!r}. "
        "Set max_weight to the largest weight of the whole table.",
        row,
    )


def no_weight() -> LeastCostError:
    return LeastCostError("there are no rows, or all weights are zero. At least one row needs some weight.")


def vanished(row: int) -> PosteriorError:
    return PosteriorError(
        f"row {row} has all its probability on classes of weight 0, so none is left. "
        "Give those classes a positive weight.",
        row,
    )


def too_few_rows(wanted: int, available: int) -> LeastCostError:
    return LeastCostError(
        f"size={wanted} rows are wanted without replacement, but only {available} have any weight. "
        "Lower size, or use method='systematic', which repeats rows."
    )


def score(row: int, value: float) -> RowError:
    return RowError(f"row {row} has the score {value:g}. Scores must be finite: clip or drop such rows.", row)


def reversed_rule(row: int | None) -> LeastCostError:
    message = (
        "each wrong action is cheaper than the right one, so the positive action wins below a threshold, "
        "not above it. If these are benefits, use CostMatrix.from_benefits. Policy decides such costs "
        "without a threshold."
    )
    return LeastCostError(message) if row is None else RowError(f"in row {row} {message}", row)


def overflow(row: int) -> RowError:
    return RowError(f"row {row} has a cost that overflows. Scale the costs, amounts or weights down.", row)


def memory(size: int) -> LeastCostError:
    return LeastCostError(
        f"the result needs {size / 1e9:.3g} GB of memory, which is not available. "
        "Ask for fewer rows with size=, or work on the table in parts."
    )


def other(message: str) -> LeastCostError:
    return LeastCostError(f"{message}.")
