"""Measures of how a graph differs from its optimised form."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, ir
from ._warnings import ModelWarning

if TYPE_CHECKING:
    from ._graph import Reflector


def count_operators(module: ir.Module) -> Counter[str]:
    """Count the calls of each operator, in subgraphs too. An opaque call counts under its name in the source file."""
    counts: Counter[str] = Counter()

    def visit(node: Any) -> None:
        if isinstance(node, ir.Call) and isinstance(node.op, ir.Op):
            counts[node.attrs.op_type if node.op.name == "Opaque" and node.attrs else node.op.name] += 1

    _core.walk(module, visit)
    return counts


def relative_error(expected: np.ndarray[Any, Any], found: np.ndarray[Any, Any]) -> float:
    """Return the largest difference over the largest finite value. It is infinite for any but a rounding error."""
    if expected.shape != found.shape or expected.dtype != found.dtype:
        return math.inf
    if "float" not in expected.dtype.name and expected.dtype.kind != "c":
        return 0.0 if np.array_equal(expected, found) else math.inf
    old, new = (array.astype(complex if array.dtype.kind == "c" else float).ravel() for array in (expected, found))
    finite = np.isfinite(old) & np.isfinite(new)
    if not np.array_equal(old[~finite], new[~finite], equal_nan=True):
        return math.inf
    error, largest = (float(np.abs(array).max(initial=0)) for array in (old[finite] - new[finite], old[finite]))
    return error / largest if largest else error


def must_stay(
    graph: "Reflector",
    keeping: Callable[[list[str]], "Reflector"],
    runs: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]],
    tolerance: float,
) -> list[str]:
    """Return values that must stay float32. A run of them is converted if the error allows, and else halved."""

    def agrees(kept: Iterable[str]) -> bool:
        with warnings.catch_warnings(action="ignore", category=ModelWarning):
            trial = keeping(list(kept))
            found = [(trial.run(feeds, fallback=True), expected) for feeds, expected in runs]
        return all(relative_error(array, now[name]) <= tolerance for now, old in found for name, array in old.items())

    parts = [graph, *graph.parts().values()]
    calls = (node for part in parts for node in part if node.call)
    kept = dict.fromkeys(node.name for node in calls if node.dtype == "float32" or node.op in ("If", "Loop", "Scan"))
    pending = [list(kept)]
    while pending:
        names = pending.pop()
        if agrees(kept.keys() - names):
            for name in names:
                del kept[name]
        elif len(names) > 1:
            pending += [names[len(names) // 2 :], names[: len(names) // 2]]
    return list(kept)
