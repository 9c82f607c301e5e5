"""Tests that follow from a language's declarations: random terms, shrinking one, and checking rules."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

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


def _options(size: int, variables: Iterable[Object], exclude: Iterable[type[Object]]) -> _core.GenerateOptions:
    if size < 1:
        raise ValueError(f"the size must be at least 1, not {size}")
    return _core.GenerateOptions(size, list(variables), [_key_of(cls) for cls in exclude])


def generate(
    cls: type[NodeT],
    seed: int,
    *,
    size: int = 20,
    variables: Iterable[Object] = (),
    exclude: Iterable[type[Object]] = (),
) -> NodeT:
    """Return a random term of about `size` nodes, in which `diagnose` finds no error. Only `variables` may be free."""
    term: NodeT = _core.generate(_key_of(cls), seed % 2**64, _options(size, variables, exclude))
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
    trials: int = 200,
    seed: int = 0,
    size: int = 12,
    variables: Iterable[Object] = (),
    exclude: Iterable[type[Object]] = (),
) -> RuleCheck:
    """Fire each rule once in generated terms of this class, and compare `evaluate(term)` before and after with `==`.

    Two NaNs are the same. A term on which `evaluate` raises has no value, and any result will do.
    """
    values: list[object] = []

    def add_value(term: Object) -> bool | str:
        try:
            values.append(evaluate(term))
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        before, after = values[0], values[-1]
        return bool(before == after or (before != before and after != after))

    def remember(term: Object) -> bool | str:
        values.clear()
        return add_value(term)

    if trials < 1:
        raise ValueError(f"trials must be at least 1, not {trials}")
    lowered, terms = [_lower_rule(one) for one in rules], _options(size, variables, exclude)
    wrong, untested = _core.check_rules(lowered, _key_of(cls), remember, add_value, trials, seed % 2**64, terms)
    return RuleCheck([WrongRule(*one) for one in wrong], untested)
