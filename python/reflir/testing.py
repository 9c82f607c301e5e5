"""Tests that follow from a language's declarations: random terms, shrinking one, and checking rules."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._object import NodeT, Object
from ._text import _key_of
from .transform import RuleLike, _lower_rule

__all__ = ["RuleCheck", "WrongRule", "check_rules", "generate", "reduce"]


class WrongRule(NamedTuple):
    """A counterexample to a rule.

    `before` is the smallest failing term that was found. `after` is that term after one application of the rule, or
    None if the rule itself failed.
    """

    name: str
    before: Any
    after: Any
    message: str


class RuleCheck(NamedTuple):
    """The result of `check_rules`."""

    wrong: list[WrongRule]
    untested: list[str]
    """The rules that never fired on a term that has a value. Nothing is known about them."""

    @property
    def ok(self) -> bool:
        """Whether every rule was tested, and none is wrong."""
        return not self.wrong and not self.untested


def _options(
    size: int, variables: Iterable[Object], exclude: Iterable[type[Object]], small_numbers: bool
) -> _core.GenerateOptions:
    if size < 1:
        raise ValueError(f"the size must be at least 1, not {size}")
    return _core.GenerateOptions(size, list(variables), [_key_of(cls) for cls in exclude], small_numbers)


def _is_same(a: Any, b: Any, signed_zeros: bool) -> bool:
    """Whether `a == b`, except that NaNs are the same, also inside lists, tuples, dicts, dataclasses and arrays."""
    if isinstance(a, np.ndarray | np.generic) and isinstance(b, np.ndarray | np.generic):
        return _is_same(a.tolist(), b.tolist(), signed_zeros)
    if isinstance(a, float) and isinstance(b, float) and a == b == 0 and signed_zeros:
        return math.copysign(1, a) == math.copysign(1, b)
    if isinstance(a, list | tuple) and type(a) is type(b):
        return len(a) == len(b) and all(_is_same(x, y, signed_zeros) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_is_same(a[key], b[key], signed_zeros) for key in a)
    if dataclasses.is_dataclass(a) and type(a) is type(b):
        names = [field.name for field in dataclasses.fields(a) if field.compare]
        return bool(a == b) or all(_is_same(getattr(a, name), getattr(b, name), signed_zeros) for name in names)
    return bool(a == b or (a != a and b != b))


def generate(
    cls: type[NodeT],
    seed: int,
    *,
    size: int = 20,
    variables: Iterable[Object] = (),
    exclude: Iterable[type[Object]] = (),
    small_numbers: bool = False,
) -> NodeT:
    """Return a random term of the class `cls`, with about `size` nodes, in which `diagnose` finds no error.

        >>> term = testing.generate(Expr, seed=1)
        >>> reflir.structural_equal(reflir.parse_text(reflir.to_text(term), Expr), term)
        True

    Only `variables` may occur free, and the classes in `exclude` are not used. Unless `small_numbers` is set, half of
    the terms have extreme values, infinities, NaN, -0.0 and floats that round.
    """
    term: NodeT = _core.generate(_key_of(cls), seed % 2**64, _options(size, variables, exclude, small_numbers))
    return term


def reduce(
    root: Object,
    still_fails: Callable[[Any], object],
    cls: type[Object] | None = None,
    *,
    exclude: Iterable[type[Object]] = (),
) -> Any:
    """Shrink a failing test case: return the smallest term that can be found for which `still_fails` is true.

        >>> term = reflir.parse_text("1 + (2 + 3) * 4 + 5", Expr)
        >>> smaller = testing.reduce(term, lambda term: "*" in reflir.to_text(term))
        >>> isinstance(smaller, Mul), isinstance(smaller.a, Num)
        (True, True)

    The result is a `cls`. That defaults to the root's base class, or to the root's own class if it has no base.
    """
    kind = cls or next(
        (base for base in type(root).__bases__ if base is not Object and issubclass(base, Object)), type(root)
    )
    return _core.reduce(root, _key_of(kind), lambda term: bool(still_fails(term)), [_key_of(one) for one in exclude])


def check_rules(
    rules: Iterable[RuleLike],
    evaluate: Callable[[Any], object],
    cls: type[Object],
    *,
    trials: int = 600,
    seed: int = 0,
    size: int = 12,
    variables: Iterable[Object] = (),
    exclude: Iterable[type[Object]] = (),
    small_numbers: bool = False,
) -> RuleCheck:
    r"""Test on random terms that rules preserve the value which `evaluate` computes.

        >>> cases = {
        ...     Num: lambda n, fold: n.value,
        ...     Add: lambda n, fold: fold(n.a) + fold(n.b),
        ...     Mul: lambda n, fold: fold(n.a) * fold(n.b),
        ... }
        >>> rules = transform.parse_rules("good: ?x * 1 => ?x\nbad: ?x * 0 => ?x", Expr)
        >>> check = testing.check_rules(rules, lambda term: reflir.fold(term, cases), Expr)
        >>> [wrong.name for wrong in check.wrong]
        ['bad']

    Each rule is applied once to generated terms of the class `cls`, and the values before and after are compared with
    `==`. Two NaNs count as equal, and 0.0 differs from -0.0 unless `small_numbers` is set. If `evaluate` raises on the
    original term, that term has no value, and any result is accepted.
    """
    values: list[object] = []

    def add_value(term: Object) -> bool | str:
        try:
            values.append(evaluate(term))
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return _is_same(values[0], values[-1], signed_zeros=not small_numbers)

    def remember(term: Object) -> bool | str:
        values.clear()
        return add_value(term)

    if trials < 1:
        raise ValueError(f"trials must be at least 1, not {trials}")
    lowered, terms = [_lower_rule(one) for one in rules], _options(size, variables, exclude, small_numbers)
    wrong, untested = _core.check_rules(lowered, _key_of(cls), remember, add_value, trials, seed % 2**64, terms)
    return RuleCheck([WrongRule(*one) for one in wrong], untested)
