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
    """The smallest example that was found, and what one firing made of it. That is None if the rule failed."""

    name: str
    before: Any
    after: Any
    message: str


class RuleCheck(NamedTuple):
    """What `check_rules` finds."""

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
    """Return a random term of about `size` nodes, in which `diagnose` finds no error. Only `variables` may be free.

    Unless `small_numbers` is set, half of the terms have extremes, infinities, NaN, -0.0 and floats that round.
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
    """Return a term, as small as can be found, of which `still_fails` is true.

    It is of the class `cls`: by default the root's base class, or its own if it has none.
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
    """Fire each rule once in generated terms of this class, and compare `evaluate(term)` before and after with `==`.

    Two NaNs are the same, and 0.0 differs from -0.0 unless `small_numbers` is set. A term on which `evaluate` raises
    has no value, and any result will do.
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
