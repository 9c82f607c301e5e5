"""Diagnostics, navigation and completion for a text in an editor. `reflir lsp` serves these queries."""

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
    """A range of text. Each end lies between two characters, and lines and columns count from 0."""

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
    """A token or a comment, for highlighting. One that spans several lines gives a Token for each line.

    The kind "name" is for a name that is not a variable.
    """

    range: Range
    kind: _Kind
    is_definition: bool


class Completion(NamedTuple):
    """A suggestion. `label` replaces `range`, which covers the word that is being typed."""

    label: str
    kind: _Kind
    range: Range


class Hover(NamedTuple):
    """A description of a token, as plain text. `code` is the line that defines the variable, or is empty."""

    range: Range
    code: str
    text: str


class Symbol(NamedTuple):
    """A declaration in the outline. The declarations inside it follow it in the list, with a greater `depth`."""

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
    """Answers an editor's queries about one version of a text, which may have errors.

        >>> document = reflir.editor.Document("1 + * 2", Expr)
        >>> [problem.range for problem in document.problems()]
        [Range(line=0, column=4, end_line=0, end_column=5)]

    Each answer is computed when it is first needed. `columns` is the unit in which columns are counted.
    `allow_free_variables` and `only_scopes` are passed to `diagnose`. A position past the end of a line, or of the
    text, is treated as that end.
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
        """The parsed graph, without the parts that have errors, as `parse_with_recovery` returns it."""
        return self._ask("root")

    @property
    def range(self) -> Range:
        """The range of the whole text."""
        return Range._make(self._ask("range"))

    def problems(self) -> list[Problem]:
        """Return the syntax errors if there are any, and otherwise what `diagnose` finds."""
        found = self._ask("problems")
        return [Problem(unpacked(one), Range._make(at), tuple(map(Range._make, notes))) for one, at, notes in found]

    def definition_at(self, line: int, column: int) -> Range | None:
        """Return the range of the name that defines the variable or the label at this position."""
        found = self._ask("definition_at", *_place(line, column))
        return None if found is None else Range._make(found)

    def references_at(self, line: int, column: int) -> list[Range]:
        """Return every occurrence of the variable or the label at this position, including its definition, in order."""
        return list(map(Range._make, self._ask("references_at", *_place(line, column))))

    def rename(self, line: int, column: int, name: str) -> list[Range]:
        """Return the ranges to replace in order to rename the variable or the label at this position to `name`.

        It raises a ValueError if `name` is not a valid name, if any name would then refer to a different variable, or
        if a syntax error could hide a use.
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
        """Return the declarations in the text.

        A declaration is a node that defines a variable or has a field `name`, and that is a statement or has a body.
        """
        found = self._ask("outline")
        return [Symbol(name, key, Range._make(at), Range._make(own), *rest) for name, key, at, own, *rest in found]

    def tokens(self) -> list[Token]:
        """Return the tokens and comments in order, without brackets and separators."""
        return [Token(Range._make(at), _KINDS[kind], defines) for at, kind, defines in self._ask("tokens")]
