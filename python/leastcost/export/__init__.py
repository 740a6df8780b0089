"""A policy as SQL or as an ONNX graph, with the same decisions and no Python at scoring time.

`to_sql` needs the extra `leastcost[sql]`, and `to_onnx` needs `leastcost[onnx]`. If skl2onnx is installed,
importing this teaches it `MinimumCostClassifier` and `TunedThresholdClassifier`.
"""

import importlib.util
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .._decide.policy import Policy
from .._types import Label
from ._rule import Rule

__all__ = ["to_onnx", "to_sql"]

if TYPE_CHECKING:
    from onnx import ModelProto
else:
    ModelProto = object  # For type hints that are read at run time, where onnx may be absent.


def _require(package: str, extra: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise ImportError(f"to_{extra} needs {package}. Install it with: pip install 'leastcost[{extra}]'")


def to_sql(policy: Policy, columns: str | Sequence[str] | Mapping[Label, str], *, dialect: str) -> str:
    """One SQL expression that gives each row's action.

    Its decisions are exactly the policy's. With logits, a temperature or a bias it uses the engine's own
    `exp`, and may differ very near a boundary. A bad row gives NULL, or the policy's fallback.

    Parameters
    ----------
    policy : Policy
        With at most 32 actions and 100 classes; fewer with amounts or a softmax, since the expression may
        hold at most 50,000 values.
    columns : mapping of class to str, sequence of str, or str
        The column of each class; or those names in the order of the policy's `classes=`; or the positive
        class's column alone, as `{class: column}` unless that class sorts second. Amounts are read from
        the columns that bear their names.
    dialect : str
        "sqlite", "duckdb", "postgres", "spark", or another that sqlglot writes.

    Returns
    -------
    str
        If the actions mix text and numbers, its value is text.

    Examples
    --------
    >>> import leastcost as lc
    >>> import sqlite3
    >>> from leastcost.export import to_sql
    >>> action = to_sql(lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"))), "p", dialect="sqlite")
    >>> sqlite3.connect(":memory:").execute(f"SELECT {action} FROM (SELECT 0.1 AS p, 50 AS loss)").fetchall()
    [(1,)]
    """
    _require("sqlglot", "sql")
    from ._sql import expression

    return expression(Rule(policy), columns, dialect)


def to_onnx(policy: Policy, *, model: ModelProto | None = None, output: str | None = None) -> ModelProto:
    """An ONNX graph of standard operators that gives each row's action.

    Its decisions are exactly the policy's. With logits, a temperature or a bias it uses the engine's own
    `exp`, and may differ very near a boundary.

    Parameters
    ----------
    policy : Policy
        With at most 4,096 classes, and 2**24 cells for the costs and for all the amounts' factors together.
    model : onnx.ModelProto, optional
        A graph that gives the posteriors. The result then takes that graph's inputs in their place.
    output : str, optional
        Which of that graph's outputs they are, if several could be.

    Returns
    -------
    onnx.ModelProto
        Its inputs are "posteriors", double (n, k), and each amount by name, double (n,). Its outputs are
        "action", the position in `policy.costs.actions`, and "label", both (n,). A bad row gets the
        fallback, or else -1 and a label that is no action: "" for text, NaN for floats, and -1 for integers
        and booleans. If that is an action, it is the first free one of "?", "??", ... or -2, -3, ...

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost.export import to_onnx
    >>> from onnxruntime import InferenceSession
    >>> graph = to_onnx(lc.Policy(lc.CostMatrix.binary(fp=1, fn=9, negative="fine", positive="ill")))
    >>> InferenceSession(graph.SerializeToString()).run(["label"], {"posteriors": [[0.8, 0.2]]})[0].tolist()
    ['ill']
    """
    _require("onnx", "onnx")
    from ._onnx import export

    return export(Rule(policy), model, output)


if importlib.util.find_spec("skl2onnx"):
    from ._converters import register

    register()
