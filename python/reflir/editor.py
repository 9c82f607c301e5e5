"""What an editor asks about one text. `reflir lsp` serves these calls."""

import threading
from typing import Any, Literal, NamedTuple, get_args

from . import _core
from ._diagnose import Diagnostic, unpacked
from ._object import Object
from ._text import _key_of

__all__ = ["Completion", "Document", "Hover", "Problem", "Range", "Symbol", "Token"]

_Columns = Literal["characters", "utf16", "bytes"]
_Kind = Literal["comment", "keyword", "operator", "number", "string", "type", "variable", "name", "function"]
_COLUMNS: tuple[_Columns, ...] = get_args(_Columns)
_KINDS: tuple[_Kind, ...] = get_args(_Kind)


class Range(NamedTuple):
    """From one place between two characters to another. Lines and columns count from 0."""

    line: int
    column: int
    end_line: int
    end_column: int


class Problem(NamedTuple):
    """A diagnostic with its range, and the range of each of its notes."""

    diagnostic: Diagnostic
    range: Range
    notes: tuple[Range, ...]


class Token(NamedTuple):
    """One line of a token or a comment. The kind "name" is for a name that is no variable."""

    range: Range
    kind: _Kind
    is_definition: bool


class Completion(NamedTuple):
    """`label` is to replace the range, which has the word that is being typed."""

    label: str
    kind: _Kind
    range: Range


class Hover(NamedTuple):
    """Both texts are plain. `code` is the line of a variable's definition, or empty."""

    range: Range
    code: str
    text: str


class Symbol(NamedTuple):
    """A declaration. Those inside it follow it, with a greater depth."""

    name: str
    type_key: str
    range: Range
    name_range: Range
    depth: int
    has_body: bool


def _place(line: int, column: int) -> tuple[int, int]:
    if line < 0 or column < 0:
        raise ValueError(f"lines and columns count from 0, so there is no place ({line}, {column})")
    return min(line, 2**31), min(column, 2**31)


class Document:
    """One version of a text, which may have errors. It works out each answer when that is first asked for.

    `columns` says what a column counts, and the last two options are those of `diagnose`. A place beyond its line or
    the text counts as the end of that.
    """

    def __init__(
        self,
        text: str,
        cls: type[Object] | None = None,
        *,
        source: str = "",
        columns: _Columns = "characters",
        allow_free_variables: bool = False,
        only_scopes: bool = False,
    ) -> None:
        if columns not in _COLUMNS:
            raise ValueError(f"columns is one of {', '.join(map(repr, _COLUMNS))}, not {columns!r}")
        key, unit = _key_of(cls or Object), _COLUMNS.index(columns)
        self._native = _core.Document(text, key, source, unit, allow_free_variables, only_scopes)
        self._lock = threading.RLock()

    def _ask(self, method: str, *arguments: object) -> Any:
        with self._lock:
            return getattr(self._native, method)(*arguments)

    @property
    def root(self) -> Any:
        """As `parse_with_recovery` gives it."""
        return self._ask("root")

    @property
    def range(self) -> Range:
        """Of the whole text."""
        return Range._make(self._ask("range"))

    def problems(self) -> list[Problem]:
        """Return the syntax errors if there are any, and otherwise what `diagnose` finds."""
        found = self._ask("problems")
        return [Problem(unpacked(one), Range._make(at), tuple(map(Range._make, notes))) for one, at, notes in found]

    def definition_at(self, line: int, column: int) -> Range | None:
        """Return the name that defines the variable or the label at this place."""
        found = self._ask("definition_at", *_place(line, column))
        return None if found is None else Range._make(found)

    def references_at(self, line: int, column: int) -> list[Range]:
        """Return all names of the variable or the label at this place, with its definition, in order."""
        return list(map(Range._make, self._ask("references_at", *_place(line, column))))

    def rename(self, line: int, column: int, name: str) -> list[Range]:
        """Return the same, once it is sure that `name` can replace them.

        It is a `ValueError` if that is no name, if any name would then mean another variable, or if a syntax error
        could hide a use.
        """
        return list(map(Range._make, self._ask("rename", *_place(line, column), name)))

    def complete(self, line: int, column: int) -> list[Completion]:
        """Return the names that are in scope at this place, and the keywords that may come next."""
        found = self._ask("complete", *_place(line, column))
        return [Completion(label, _KINDS[kind], Range._make(at)) for label, kind, at in found]

    def hover_at(self, line: int, column: int) -> Hover | None:
        """Describe the token at this place."""
        found = self._ask("hover_at", *_place(line, column))
        return None if found is None else Hover(Range._make(found[0]), *found[1:])

    def outline(self) -> list[Symbol]:
        """Return the statements that define a variable or have a field `name`, and any such node with a body."""
        found = self._ask("outline")
        return [Symbol(name, key, Range._make(at), Range._make(own), *rest) for name, key, at, own, *rest in found]

    def tokens(self) -> list[Token]:
        """Return all but brackets and separators, in order."""
        return [Token(Range._make(at), _KINDS[kind], defines) for at, kind, defines in self._ask("tokens")]
