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
    """A set of node classes, given by its difference from another.

    `base` is a language, or a class that stands for those whose keys are like its own up to the last dot. `add` and
    `remove` include subclasses. `only` narrows fields, as in `{(Add, "a, b"): [Var, Num]}`.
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
        """Return an error for each node that it does not allow, or that is in a field which `only` forbids it."""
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
    """Return the root as a `cls`, with `case(node, lower)` for the classes that change.

    Any other node becomes its twin, field by field: the class of the target language that has its name. A class with
    neither is a TypeError before anything runs. The languages are by default those of the root and of `cls`, and a
    `target` that is given is checked. Errors that cases report with `lower.error` are raised as a DiagnosticError.
    """
    languages = [None if one is None else one._core for one in (source, target)]
    result: NodeT = _core.lower(root, _key_of(cls), _by_key(cases), languages[0], languages[1], memo)
    return result


def fold(
    root: Object, cases: Mapping[type[Object], Callable[[Any, _core.Folder], object]], *, memo: bool = False
) -> Any:
    """Return what `case(node, fold)` gives for the root, which may be any value. Cases call `fold(child)` at any depth.

    A shared node is visited once for each path to it, or once in all with `memo`.
    """
    return _core.fold(root, _by_key(cases), memo)
