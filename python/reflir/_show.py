"""What `reflir show` prints of a model."""

import math
from collections.abc import Sequence
from typing import Any

from . import backend, ir
from ._console import print_table, printable
from ._core import ReflectorNode
from ._feeds import shape_of
from ._graph import Reflector

_LEVELS_SHOWN = 2
_FIELDS_SHOWN = 8
_TOTALS = {
    "macs": "multiply-accumulates",
    "weight_bytes": "bytes of constants and weights",
    "value_bytes": "bytes of other values",
    "peak_bytes": "their peak",
}


def _count(node: ReflectorNode) -> int:
    return math.prod(size if isinstance(size, int) else 0 for size in shape_of(node) or [])


def _parameters(weights: list[ReflectorNode]) -> dict[str, int]:
    """A shared weight counts once, with its first reader."""
    parameters: dict[str, int] = {}
    for weight in weights:
        owner = weight.users[0] if weight.users else weight
        parameters[owner.name] = parameters.get(owner.name, 0) + _count(weight)
    return parameters


def _for_json(size: int | ir.Dim | None) -> int | str | None:
    return str(size) if isinstance(size, ir.Dim) else size


def _figure(size: int | ir.Dim | None) -> str:
    return "?" if size is None else f"{size:,}" if isinstance(size, int) else str(size)


def _type_text(kind: ir.Type, depth: int = 0) -> str:
    """Each level of a nested tuple has a row of its own, so a row shows only the outer ones."""
    if isinstance(kind, ir.FuncType):
        return "fn(...)" if depth else f"fn{_fields_text(kind.arg_types, 1)} -> {_type_text(kind.ret_type, 1)}"
    return _fields_text(kind.fields, depth + 1, ",") if isinstance(kind, ir.TupleType) else str(kind)


def _fields_text(fields: Sequence[ir.Type], depth: int, after_one: str = "") -> str:
    if depth > _LEVELS_SHOWN and fields:
        return "(...)"
    shown = [_type_text(fields[i], depth) for i in range(min(len(fields), _FIELDS_SHOWN))]
    return f"({', '.join(shown)}{', ...' if len(fields) > len(shown) else after_one if len(shown) == 1 else ''})"


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def as_json(graph: Reflector, with_cost: bool) -> dict[str, Any]:
    weights = {node.name for node in graph.weights}
    parameters = _parameters(graph.weights)
    cost = backend.cost(graph) if with_cost else None
    values = [
        {
            "name": node.name,
            "op": node.op,
            "dtype": node.dtype,
            "shape": shape_of(node),
            "storage": node.storage or None,
            "inputs": [operand.name for operand in node.inputs],
            "parameters": parameters.get(node.name, 0),
            "weight": node.name in weights,
            **({key: _for_json(size) for key, size in cost.values[node.name]._asdict().items()} if cost else {}),
        }
        for node in graph
    ]
    return {
        "inputs": [node.name for node in graph.inputs],
        "outputs": list(graph.outputs),
        "parameters": sum(parameters.values()),
        **({key: _for_json(getattr(cost, key)) for key in _TOTALS} if cost else {}),
        "unsupported": graph.unsupported_ops,
        "values": values,
    }


def print_values(graph: Reflector, everything: bool, with_cost: bool) -> None:
    weights = {node.name for node in graph.weights}
    parameters = _parameters(graph.weights)
    cost = backend.cost(graph) if with_cost else None
    rows = [["value", "operator", "type", "parameters", *(["MACs", "bytes"] if cost else [])]]
    for node in graph:
        count = parameters.get(node.name, 0)
        if everything or count or node.is_output or not (node.name in weights or node.op == "Constant"):
            costs = ["" if size == 0 else _figure(size) for size in cost.values[node.name]] if cost else []
            rows.append([node.name, node.op, _type_text(node.type), f"{count:,}" if count else "", *costs])
    print_table(rows, left_columns=3)
    print(f"\n{len(graph):,} values, {sum(parameters.values()):,} parameters in {len(weights):,} tensors")
    print(printable(f"outputs: {', '.join(graph.outputs)}"))
    if cost:
        for key, title in _TOTALS.items():
            print(printable(f"{title}: {_figure(getattr(cost, key))}"))
        if unknown := [name for name, sizes in cost.values.items() if any(size is None for size in sizes)]:
            print(printable(f"the totals lack what is unknown of: {_some(unknown)}"))
    if untyped := [node.name for node in graph.inputs if node.unknown_reason and node.users]:
        print(printable(f"inputs without a type (give them with --inputs): {_some(untyped)}"))
    if unsupported := graph.unsupported_ops:
        print(printable("unsupported operators: " + ", ".join(f"{op} ({n})" for op, n in unsupported.items())))
