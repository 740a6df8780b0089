"""A policy as an ONNX model of its own, or at the end of another."""

from typing import Any

import onnx

from .._errors import LeastCostError, listed
from ._graph import DOUBLE, INTEGER, Graph
from ._onnx_rule import Decision, labelled
from ._rule import Rule

_TYPES = onnx.TensorProto
_FLOATS = (_TYPES.FLOAT, _TYPES.DOUBLE, _TYPES.FLOAT16, _TYPES.BFLOAT16)


def export(rule: Rule, model: Any, output: str | None) -> onnx.ModelProto:
    graph, width = Graph(model), len(rule.settings.labels)
    if model is not None:
        posteriors = _from_model(graph, rule, output)
    elif output is not None:
        raise TypeError("output= names an output of model=; pass that too.")
    elif "posteriors" in rule.table.amounts:
        raise LeastCostError("'posteriors' is the name of an input; rename that amount.")
    else:
        rule.settings.column_order(None)
        posteriors = graph.add("Transpose", graph.take_input("posteriors", ["n", width]))
    amounts = {name: _amount(graph, name) for name in rule.table.amounts}
    action = Decision(graph, rule, posteriors, amounts).action
    return graph.finish({"action": (action, INTEGER, [None]), "label": labelled(graph, rule.labels, action)})


def _amount(graph: Graph, name: str) -> str:
    graph.take_input(name, ["n"])
    (given,) = (one for one in graph.model.graph.input if one.name == name)
    if any(size.dim_value != 1 for size in given.type.tensor_type.shape.dim[1:]):
        raise LeastCostError(
            f"the model's input {name!r} is not one column, as an amount is; rename the amount."
        )
    return as_row(graph, name)


def as_row(graph: Graph, column: str) -> str:
    """From shape (n,) or (n, 1), doubles of shape (1, n)."""
    return graph.add("Reshape", graph.add("Cast", column, to=DOUBLE), [1, -1])


def by_column(graph: Graph, rows: str, width: int) -> str:
    """From shape (n, width), doubles of shape (width, n). Any other size fails when the graph is run."""
    return graph.add("Transpose", graph.add("Reshape", graph.add("Cast", rows, to=DOUBLE), [0, width]))


def _from_model(graph: Graph, rule: Rule, name: str | None) -> str:
    outputs, settings = graph.model.graph.output, rule.settings
    maps = {node.output[0]: node for node in graph.model.graph.node if node.op_type == "ZipMap"}
    usable = {
        one.name: one for one in outputs if one.name in maps or one.type.tensor_type.elem_type in _FLOATS
    }
    if name is None and len(usable) == 1:
        (name,) = usable
    if name is None or name not in usable:
        raise LeastCostError(
            f"say which of the model's outputs {listed([*usable])} holds the posteriors, with output=."
        )
    width = len(settings.labels)
    if name in maps:  # As skl2onnx ends a classifier. It names the columns.
        keys = [onnx.helper.get_attribute_value(one) for one in maps[name].attribute][-1]
        names = [key.decode() if isinstance(key, bytes) else key for key in keys]
        _check_shape(name, [None, len(names)], width)
        return graph.add("Gather", by_column(graph, maps[name].input[0], width), settings.column_order(names))
    shape = [size.dim_value or None for size in usable[name].type.tensor_type.shape.dim]
    if width == 2 and (len(shape) == 1 or (shape[1:] == [1] and settings.logits)):
        settings.check_single_column(name)
        given = as_row(graph, name)
        zeros = graph.add("Expand", 0.0, graph.add("Shape", given))
        pair = [zeros if settings.logits else graph.add("Sub", 1.0, given), given]
        return graph.add("Concat", *pair[:: 1 if settings.checked.single_column else -1], axis=0)
    _check_shape(name, shape, width)
    settings.column_order(None)
    return by_column(graph, name, width)


def _check_shape(name: str, shape: list[Any], width: int) -> None:
    if shape and shape[1:] not in ([width], [None]):
        cure = " If it is the positive class's probability, flatten it." * (shape[1:] == [1])
        raise LeastCostError(
            f"the model's output {name!r} has shape {tuple(shape)}, but the policy takes (n, {width}).{cure}"
        )
