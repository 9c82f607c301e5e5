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
    """Check that a function is in SSA form, and return only the errors in its jumps, definitions and uses."""
    return [unpacked(one) for one in _core.diagnose_ssa(function)]


class Emitter(Editor):
    """An `Editor` that appends instructions to a current `block`, for use in the cases of `lower`.

    The current block starts as the function's last. Each instruction gets the span of the node that is being lowered.
    A jump may name a label whose block has not been added yet.
    """

    def __init__(self, function: Object, lower: _core.Lowerer) -> None:
        super().__init__(function)
        if not (blocks := self.blocks()):
            raise ValueError("an Emitter needs a function with a block, which may be empty")
        self.block = blocks[-1]
        self._lower = lower

    def emit(self, instruction: Object) -> InstructionId:
        """Append an instruction to the current block."""
        return self.insert(self.at_end(self.block), self._lower.placed(instruction))

    def start(self, block: Object) -> BlockId:
        """Add a block after the current one, and make it current."""
        self.block = self.insert_block(self.block, self._lower.placed(block))
        return self.block


@dataclass(frozen=True)
class Lattice(Generic[T]):
    """The values (facts) of a dataflow analysis. They are compared with `==`, and must not be changed in place."""

    bottom: T
    join: Callable[[T, T], T]
    """Combines the fact so far, its first argument, with a new fact. The order is fixed, so it can widen."""
    max_changes: int = 10_000
    """If one fact changes more often than this, the analysis fails as not converging."""


def solve_dense(
    flow: ControlFlow,
    lattice: Lattice[T],
    transfer: Callable[[Any, T], T],
    *,
    boundary: T,
    backward: bool = False,
    along: Callable[[Any, int, T], T | None] | None = None,
) -> dict[Any, tuple[T, T]]:
    """Run a dataflow analysis with one fact for each program point, such as liveness.

    It returns the facts at the start and at the end of each block that is reached.

    - `transfer(instruction, fact)` returns the fact after the instruction, or before it if `backward` is set.
    - `boundary` is the fact at the entry, or at the exits if `backward` is set.
    - `along(terminator, successor, fact)` returns the fact on one edge, or None if that edge is never taken.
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
    """Run a dataflow analysis with one fact for each SSA value, such as constant propagation, and return those facts.

    - `transfer(instruction, facts)` gets the facts of the operands and returns those of the results. If `backward` is
      set, it gets the facts of the results and returns those of the operands.
    - `boundary` is the fact of a parameter.
    - `may_take(terminator, operands, successor)` returns false for an edge that is never taken.
    """
    return _core.solve_sparse(
        flow, lattice.bottom, lattice.join, lattice.max_changes, backward, boundary, transfer, may_take
    )


_Operands = Sequence[Any]


@dataclass(frozen=True, kw_only=True)
class StockPasses:
    """Makes standard optimisation passes for your IR, from functions that make and interpret its instructions.

    The fields are the functions of C++'s `InstructionSet`. Give only those that your passes need. `fold` and `taken`
    get None for an operand whose value is unknown. `call` returns a pair of the callee's name and the arguments.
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
        """Convert to SSA form: each definition gets its own variable, and blocks get the parameters that this needs."""
        return self._pass(0)

    def out_of_ssa(self) -> Pass:
        """Convert out of SSA form, by replacing the parameters of blocks with assignments and few copies."""
        return self._pass(1)

    def remove_dead_code(self) -> Pass:
        """Remove the instructions and block parameters whose values nothing needs."""
        return self._pass(2)

    def propagate_constants(self) -> Pass:
        """Fold instructions and branches by sparse conditional constant propagation."""
        return self._pass(3)

    def number_values(self) -> Pass:
        """Replace an instruction by an equal one that dominates it, and remove copies."""
        return self._pass(4)

    def hoist_invariants(self) -> Pass:
        """Move loop-invariant instructions to just before their loop."""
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
        """Simplify the control-flow graph.

        It bypasses blocks that only jump, merges blocks that always run in sequence, and drops parameters that always
        get the same value.
        """
        return self._pass(9)

    def order_blocks(self) -> Pass:
        """Reorder the blocks, so that the target of a jump comes directly after the jump where possible."""
        return self._pass(10)

    def peephole(self, name: str, rules: RuleLike | Iterable[RuleLike], *, max_rewrites: int | None = None) -> Pass:
        """Apply rules to each instruction. A pattern looks through an operand to the expression that defines it."""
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
        """Run equality saturation on all the function's pure expressions in one e-graph, and keep the cheapest."""
        options = _options(max_iterations, max_nodes, max_seconds, backoff, max_steps, actions)
        return _wrap(_core.ssa_saturation_pass(self._hooks(), name, _lower_rules(rules), options, _lower_cost(cost)))

    def inline(
        self, function: type[Object], *, max_callee: int = 100, max_growth: int = 2000, max_recursion: int = 0
    ) -> Pass:
        """Return a pass that inlines calls throughout a module. `function` is the class of the module's functions."""
        return _wrap(_core.inline_pass(self._hooks(), _key_of(function), max_callee, max_growth, max_recursion))
