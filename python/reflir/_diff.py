"""The differences between two graphs, value by value."""

from collections.abc import Iterator
from typing import cast

from . import _core, ir
from ._algorithms import first_difference
from ._core import ReflectorNode, structural_equal
from ._graph import Reflector

_Change = tuple[str, str, str]
_Names = dict[object, ir.GlobalVar]


def brief(value: object) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 120 else text[:120] + "..."


def _nested_change(old: ir.Expr | None, new: ir.Expr | None) -> _Change | None:
    """The values inside a function are not matched by name, so only the first difference is found."""
    found = first_difference(old, new, map_free_vars=True)
    return found and (f"function at {found.path or 'its root'}", brief(found.lhs), brief(found.rhs))


def _names_of(graph: Reflector) -> _Names:
    return {node.call or node.expr: ir.GlobalVar(node.name) for node in graph if node.output_index == 0}


def _subgraphs(call: ir.Call, names: _Names) -> list[ir.Expr]:
    """Each with names in place of the outer values that it reads, since those are compared on their own."""

    def apart(function: ir.Function) -> ir.Expr:
        return cast(ir.Expr, _core.rewrite(function, before=lambda node: None if node == function else names.get(node)))

    return [apart(arg) for arg in call.args if isinstance(arg, ir.Function)]


def _operands(node: ReflectorNode) -> list[str]:
    """The inputs' names, with an underscore for each absent operand that comes before one of them."""
    names = [operand.name for operand in node.inputs]
    for position, arg in enumerate(node.call.args if node.call else ()):
        if arg is None and position < len(names):
            names.insert(position, "_")
    return names


def _changes(old: ReflectorNode, new: ReflectorNode, old_names: _Names, new_names: _Names) -> Iterator[_Change]:
    """Yield each aspect in which two values of one name differ, with both forms of it."""
    if old.op != new.op:
        yield "op", old.op, new.op
    if str(old.type) != str(new.type):
        yield "type", str(old.type), str(new.type)
    before, after = _operands(old), _operands(new)
    if before != after:
        yield "inputs", str(before), str(after)
    if old.call and new.call and old.output_index == 0:
        yield from filter(None, map(_nested_change, _subgraphs(old.call, old_names), _subgraphs(new.call, new_names)))
    if old.op == new.op and not old.is_input:
        old_attrs, new_attrs = old.attrs, new.attrs
        for key in {**old_attrs, **new_attrs}:
            if not structural_equal(old_attrs.get(key), new_attrs.get(key)):
                yield key, brief(old_attrs.get(key)), brief(new_attrs.get(key))


def differences(old: Reflector, new: Reflector) -> list[dict[str, str]]:
    """Return what `reflir diff` reports."""
    found: list[dict[str, str]] = []
    remaining = {node.name: node for node in new}
    names = _names_of(old), _names_of(new)
    for node in old:
        if (other := remaining.pop(node.name, None)) is None:
            found.append({"change": "removed", "name": node.name, "old": f"{node.op} {node.type}"})
            continue
        for what, before, after in _changes(node, other, *names):
            found.append({"change": "changed", "name": node.name, "what": what, "old": before, "new": after})
    found += ({"change": "added", "name": n.name, "new": f"{n.op} {n.type}"} for n in remaining.values())

    def interface(graph: Reflector) -> dict[str, str]:
        outputs = [key if key == node.name else f"{node.name} as {key}" for key, node in graph.outputs.items()]
        return {"inputs": str([node.name for node in graph.inputs]), "outputs": str(outputs)}

    for (what, before), after in zip(interface(old).items(), interface(new).values(), strict=True):
        if before != after and (what == "outputs" or not found):
            found.append({"change": "changed", "name": "", "what": what, "old": before, "new": after})
    for name in sorted({*old.module.functions, *new.module.functions} - {"main"}):
        if change := _nested_change(old.module.functions.get(name), new.module.functions.get(name)):
            found.append({"change": "changed", "name": name, "what": change[0], "old": change[1], "new": change[2]})
    return found
