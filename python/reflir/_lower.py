"""From one IR to the next: lowering, the languages of a compiler's stages, and folds."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _core
from ._diagnose import Diagnostic, unpacked
from ._mutate import _by_key
from ._object import NodeT, Object
from ._text import _key_of

_Classes = Iterable[type[Object]]


class Language:
    """The set of node classes that one stage of a compiler allows, described by how it differs from another set.

        >>> sums = reflir.Language(Expr, remove=[Mul])
        >>> Add in sums, Mul in sums
        (True, False)

    `base` is a language or a class. A class stands for all classes whose keys have the same prefix up to the last dot,
    such as "calc.". `add` and `remove` include subclasses. `only` restricts the classes that certain fields may hold,
    as in `{(Add, "a, b"): [Var, Num]}`.
    """

    def __init__(
        self,
        base: "Language | type[Object]",
        *,
        name: str | None = None,
        remove: _Classes = (),
        add: _Classes = (),
        only: Mapping[tuple[type[Object], str], _Classes] | None = None,
    ) -> None:
        core: _core.Language = base._core if isinstance(base, Language) else _core.Language(_key_of(base))
        changes: list[tuple[int, _Classes, type[Object], str]] = [(1, remove, Object, ""), (0, add, Object, "")]
        changes += [(2, classes, owner, fields) for (owner, fields), classes in (only or {}).items()]
        for kind, classes, owner, fields in changes:
            core = core.changed(kind, [_key_of(cls) for cls in classes], _key_of(owner), fields)
        self._core: _core.Language = core if name is None else core.named(name)

    def __contains__(self, cls: type[Object]) -> bool:
        return self._core.has(_key_of(cls))

    def diagnose(self, root: Object) -> list[Diagnostic]:
        """Return an error for each node that is not in the language, or that `only` forbids in its field."""
        return [unpacked(one) for one in self._core.diagnose(root)]

    def __repr__(self) -> str:
        return f"<Language {self._core.name()!r}>"


def lower(
    root: Object,
    cls: type[NodeT],
    cases: Mapping[type[Object], Callable[[Any, _core.Lowerer], Object | None]],
    *,
    source: Language | None = None,
    target: Language | None = None,
    memo: bool = False,
) -> NodeT:
    """Translate a graph into another IR, whose root is a `cls`. Write cases only for the classes that change.

        >>> @reflir.node("source.Expr")
        ... class Source(reflir.Object):
        ...     pass
        >>> @reflir.node("source.Num")
        ... class SourceNum(Source):
        ...     value: int
        >>> @reflir.node("source.Twice")
        ... class Twice(Source):
        ...     operand: Source
        >>> cases = {Twice: lambda node, lower: Mul(Num(2), lower(node.operand))}
        >>> reflir.to_text(reflir.lower(Twice(SourceNum(7)), Expr, cases))
        '2 * 7'

    A node without a case is copied, field by field, to the class of the same name in the target language, as
    "source.Num" becomes "calc.Num" above. A class with neither a case nor such a counterpart raises a TypeError before
    any case runs.

    `source` and `target` default to the languages of the root and of `cls`. If `target` is given, the result is checked
    against it. Errors that cases report with `lower.error` are raised as a `DiagnosticError`.
    """
    languages = [None if one is None else one._core for one in (source, target)]
    result: NodeT = _core.lower(root, _key_of(cls), _by_key(cases), languages[0], languages[1], memo)
    return result


def fold(
    root: Object, cases: Mapping[type[Object], Callable[[Any, _core.Folder], object]], *, memo: bool = False
) -> Any:
    """Compute a value of any type from a graph, with a function `case(node, fold)` for each class.

        >>> cases = {Num: lambda n, fold: n.value, Add: lambda n, fold: fold(n.a) + fold(n.b)}
        >>> reflir.fold(Add(Num(1), Add(Num(2), Num(3))), cases)
        6

    A case calls `fold(child)` to get a child's value, and the graph may have any depth. A shared node is visited once
    for each path to it, or only once with `memo`.
    """
    return _core.fold(root, _by_key(cases), memo)
