"""What a back end needs beside `Reflector.partition`: operators, targets, layouts, a memory plan and costs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _core, ir
from ._functions import get_global_func
from ._graph import Reflector
from ._operators import register_op
from ._tensor import NDArray

__all__ = [
    "Cost",
    "Layout",
    "MemoryPlan",
    "PlannedFrame",
    "PlannedValue",
    "ValueCost",
    "cost",
    "plan_memory",
    "register_op",
    "register_target",
    "relayout",
]

_Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
_Size: TypeAlias = int | ir.Dim


def register_target(
    name: str,
    run: Callable[[Reflector, dict[str, _Array], list[str]], Mapping[str, ArrayLike]],
    *,
    replace: bool = False,
) -> None:
    """Add a place where graphs run. `run(graph, feeds, outputs)` returns the named values of its own copy of one."""

    def call(module: ir.Module, feeds: Mapping[str, NDArray], outputs: Sequence[str]) -> dict[str, NDArray]:
        graph = Reflector(module)
        results = run(graph, {key: feed.numpy() for key, feed in feeds.items()}, list(outputs or graph.outputs))
        return {key: NDArray(np.array(value)) for key, value in results.items()}  # The target may reuse its memory.

    get_global_func("eval.RegisterTarget")(name, call, replace)


class Layout:
    """The order of a tensor's axes, such as "NCHW16c": [N, ceil(C / 16), H, W, 16]. A malformed one is a ValueError."""

    def __init__(self, text: "str | Layout") -> None:
        self._text = str(text)
        self._core = _core.Layout(self._text)

    @property
    def logical(self) -> str:
        """The capitals, in their order."""
        return self._core.logical()

    def packed_shape(self, sizes: Iterable[int]) -> tuple[int, ...]:
        """Return the shape in this layout, from a size for each of the capitals."""
        return tuple(self._core.packed_shape(list(sizes)))

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Layout({self._text!r})"


@overload
def relayout(data: ir.Constant, source: Layout | str | None, target: Layout | str) -> ir.Constant: ...
@overload
def relayout(
    data: ArrayLike, source: Layout | str, target: Layout | str, sizes: Mapping[str, int] | None = None
) -> _Array: ...
def relayout(
    data: ir.Constant | ArrayLike,
    source: Layout | str | None,
    target: Layout | str,
    sizes: Mapping[str, int] | None = None,
) -> ir.Constant | _Array:
    """Return the data in another layout. Blocks are filled up with zeros, and `sizes` such as {"C": 3} drop those.

    A constant notes its layout and its sizes in `kvs`, and from then on needs neither to be given.
    """
    if not isinstance(data, ir.Constant):
        if source is None:
            raise TypeError("an array does not know its layout, so the source must be given")
        return _core.relayout(NDArray(data), Layout(source)._core, Layout(target)._core, sizes or {}).numpy().copy()
    if sizes is not None:
        raise TypeError("a constant has its sizes in its kvs, so it takes none")
    return _core.relayout_constant(data, str(source or ""), str(target))


class PlannedValue(NamedTuple):
    """`first` and `last` are the positions of the nodes that write it and that read it last."""

    first: int
    last: int
    offset: int
    bytes: int
    overwrites: str | None


class PlannedFrame(NamedTuple):
    """The node at `position` runs a function or a body, whose plan's offsets count from `offset`."""

    callee: str
    position: int
    offset: int


@dataclass(frozen=True)
class MemoryPlan:
    """What `plan_memory` gives: a place for each value, the size of the arena, and the most that lives at one time."""

    values: dict[str, PlannedValue]
    arena_bytes: int
    peak_bytes: int
    """The most that lives at one time, without alignment."""
    frames: list[PlannedFrame] = field(default_factory=list)
    callees: "dict[str, MemoryPlan]" = field(default_factory=dict)
    """In the plan of the graph: the plan of every function and body that has a frame, at any depth."""


def plan_memory(graph: Reflector, *, alignment: int = 64, in_place: bool = True) -> MemoryPlan:
    """Place the values that the outputs need in one arena, for running them in the order of the nodes.

    Constants and weights are left out. Every size must be a number; see `Reflector.fix_sizes`.
    """
    plans = []
    for called, values, frames, arena, peak in _core.plan_memory(graph._graph, alignment, in_place):
        placed = {name: PlannedValue(a, b, offset, size, over or None) for name, a, b, offset, size, over in values}
        plans.append((called, MemoryPlan(placed, arena, peak, [PlannedFrame(*frame) for frame in frames])))
    main = plans[0][1]
    main.callees.update(plans[1:])
    return main


class ValueCost(NamedTuple):
    """Each is a number, a formula, or None where it is not known."""

    macs: _Size | None
    bytes: _Size | None


@dataclass(frozen=True)
class Cost:
    """The totals leave out what is not known, and what the outputs do not need."""

    values: dict[str, ValueCost]
    macs: _Size
    weight_bytes: _Size
    value_bytes: _Size
    peak_bytes: _Size


def _plain(size: Any) -> Any:
    return size.value if isinstance(size, ir.IntImm) else size


def cost(graph: Reflector) -> Cost:
    """Return the multiply-accumulates and bytes of each value, their totals, and the peak of the live values."""
    values, *totals = _core.cost_of(graph._graph)
    each = {node.name: ValueCost(*map(_plain, pair)) for node, pair in zip(graph, values, strict=True)}
    return Cost(each, *map(_plain, totals))
