"""Control flow, an editor, dataflow analyses and stock passes, for any IR in SSA form."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from . import _core
from ._core import BlockId, ControlFlow, Editor, InstructionId, Place
from ._diagnose import Diagnostic, unpacked
from ._object import Object
from ._text import _key_of
from .egraph import Cost, FactAction, _lower_cost, _options
from .transform import Pass, RuleLike, _bound, _lower_rules, _wrap

__all__ = [
    "BlockId",
    "ControlFlow",
    "Editor",
    "Emitter",
    "InstructionId",
    "Lattice",
    "Place",
    "StockPasses",
    "diagnose_ssa",
    "solve_dense",
    "solve_sparse",
]

T = TypeVar("T")


def diagnose_ssa(function: Object) -> list[Diagnostic]:
    """Return only the errors in the jumps, definitions and uses of a function, which is held to SSA form."""
    return [unpacked(one) for one in _core.diagnose_ssa(function)]


class Emitter(Editor):
    """An Editor with a current `block`, at first the function's last, to which the cases of a `lower` add instructions.

    Each gets the span of the node that is being lowered. A jump may name a label before its block is there.
    """

    def __init__(self, function: Object, lower: _core.Lowerer) -> None:
        super().__init__(function)
        if not (blocks := self.blocks()):
            raise ValueError("an Emitter needs a function with a block, which may be empty")
        self.block = blocks[-1]
        self._lower = lower

    def emit(self, instruction: Object) -> InstructionId:
        """Add it at the end of the current block."""
        return self.insert(self.at_end(self.block), self._lower.placed(instruction))

    def start(self, block: Object) -> BlockId:
        """Add a block after the current one, and make it current."""
        self.block = self.insert_block(self.block, self._lower.placed(block))
        return self.block


@dataclass(frozen=True)
class Lattice(Generic[T]):
    """The facts of an analysis. They are compared with `==`, and must not be changed in place."""

    bottom: T
    join: Callable[[T, T], T]
    """Gets what held so far and what has arrived, so it can widen."""
    max_changes: int = 10_000
    """A fact that changes more often than this does not settle, which is an error."""


def solve_dense(
    flow: ControlFlow,
    lattice: Lattice[T],
    transfer: Callable[[Any, T], T],
    *,
    boundary: T,
    backward: bool = False,
    along: Callable[[Any, int, T], T | None] | None = None,
) -> dict[Any, tuple[T, T]]:
    """Return the facts at the start and at the end of each block that is reached.

    `transfer(instruction, fact)` gives the fact on its other side, and `boundary` holds at the entry or at the exits.
    `along(terminator, successor, fact)` gives the fact on one edge, or None if that is not taken.
    """
    return _core.solve_dense(
        flow, lattice.bottom, lattice.join, lattice.max_changes, backward, boundary, transfer, along
    )


def solve_sparse(
    flow: ControlFlow,
    lattice: Lattice[T],
    transfer: Callable[[Any, list[T]], Sequence[T]],
    *,
    boundary: T,
    backward: bool = False,
    may_take: Callable[[Any, list[T], int], object] | None = None,
) -> dict[Any, T]:
    """Return the fact of each value.

    `transfer(instruction, operands)` gives the facts of its results, or backward those of the operands from these.
    `boundary` is that of a parameter. `may_take(terminator, operands, successor)` can rule an edge out.
    """
    return _core.solve_sparse(
        flow, lattice.bottom, lattice.join, lattice.max_changes, backward, boundary, transfer, may_take
    )


_Operands = Sequence[Any]


@dataclass(frozen=True, kw_only=True)
class StockPasses:
    """Makes passes over a function. Its fields are the functions of C++'s `InstructionSet`; give those that you need.

    In `operands`, an unknown value is None. `call` gives the callee's name and the arguments as a pair.
    """

    jump: Callable[[Any], Object] | None = None
    copy: Callable[[Any, Any], Object] | None = None
    constant: Callable[[Any, Any], Object | None] | None = None
    undefined: Callable[[Any], Object] | None = None
    name: Callable[[Any], Object | None] | None = None
    fold: Callable[[Any, _Operands], object] | None = None
    taken: Callable[[Any, _Operands], int | None] | None = None
    is_copy: Callable[[Any], bool] | None = None
    commutes: Callable[[Any], bool] | None = None
    is_loop: Callable[[Any], bool] | None = None
    call: Callable[[Any], tuple[Object, Sequence[Object]] | None] | None = None
    returned: Callable[[Any], Sequence[Object] | None] | None = None

    def _hooks(self) -> dict[str, _core.Function]:
        return {name: _core.Function(hook) for name, hook in vars(self).items() if hook is not None}

    def _pass(self, number: int, max_size: int = 0) -> Pass:
        return _wrap(_core.stock_pass(self._hooks(), number, max_size))

    def into_ssa(self) -> Pass:
        """Give each definition a variable of its own, and blocks the parameters that then are needed."""
        return self._pass(0)

    def out_of_ssa(self) -> Pass:
        """Replace the parameters of blocks by assignments, with few copies."""
        return self._pass(1)

    def remove_dead_code(self) -> Pass:
        """Drop the results and parameters that nothing needs."""
        return self._pass(2)

    def propagate_constants(self) -> Pass:
        """Fold instructions and branches, along the edges that can be taken."""
        return self._pass(3)

    def number_values(self) -> Pass:
        """Replace an instruction by an equal one that dominates it, and remove copies."""
        return self._pass(4)

    def hoist_invariants(self) -> Pass:
        """Move what does not change in a loop to just before that."""
        return self._pass(5)

    def sink(self) -> Pass:
        """Move an instruction down to the branch that needs it."""
        return self._pass(6)

    def rotate_loops(self, max_size: int = 16) -> Pass:
        """Make a loop that tests at its top test at its bottom."""
        return self._pass(7, max_size)

    def duplicate_tails(self, max_size: int = 4) -> Pass:
        """Replace a jump by a copy of the small block that it goes to."""
        return self._pass(8, max_size)

    def clean_blocks(self) -> Pass:
        """Skip blocks that only jump, join those in a row, and drop parameters that always get one value."""
        return self._pass(9)

    def order_blocks(self) -> Pass:
        """Put the target of a jump directly after it where that is possible."""
        return self._pass(10)

    def peephole(self, name: str, rules: RuleLike | Iterable[RuleLike], *, max_rewrites: int | None = None) -> Pass:
        """Try the rules on each instruction. A pattern sees through a name to the expression that it stands for."""
        return _wrap(_core.peephole_pass(self._hooks(), name, _lower_rules(rules), _bound(max_rewrites)))

    def saturate(
        self,
        name: str,
        rules: RuleLike | Iterable[RuleLike],
        cost: Cost | None = None,
        *,
        max_iterations: int = 100,
        max_nodes: int | None = None,
        max_seconds: float | None = None,
        backoff: int = 1000,
        max_steps: int | None = None,
        actions: Iterable[FactAction] = (),
    ) -> Pass:
        """Saturate one e-graph of the pure expressions that results stand for, and keep the cheapest."""
        options = _options(max_iterations, max_nodes, max_seconds, backoff, max_steps, actions)
        return _wrap(_core.ssa_saturation_pass(self._hooks(), name, _lower_rules(rules), options, _lower_cost(cost)))

    def inline(
        self, function: type[Object], *, max_callee: int = 100, max_growth: int = 2000, max_recursion: int = 0
    ) -> Pass:
        """Return a pass over a whole module, whose functions are of this class."""
        return _wrap(_core.inline_pass(self._hooks(), _key_of(function), max_callee, max_growth, max_recursion))
