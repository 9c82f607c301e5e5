"""Any graph as text, and back."""

import os
import sys
from collections.abc import Mapping
from typing import Any, Literal, cast, overload

from . import _core
from ._object import NodeT, Object

_SPANS = ("none", "without_line", "all")


class ParseError(ValueError):
    """Raised for a syntax error. The message has the place, the cause, and the source line with a caret."""

    def __init__(self, message: str, source: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.source = source
        self.line = line
        self.column = column


def _key_of(cls: type[Object]) -> str:
    if not (isinstance(cls, type) and issubclass(cls, Object)):
        raise TypeError(f"expected a node class but found {cls!r}")
    return cls._node_type.key


def to_text(
    root: object,
    cls: type[Object] | None = None,
    *,
    keep_sharing: bool = False,
    keep_names: bool = False,
    header: bool = False,
    spans: Literal["none", "without_line", "all"] = "without_line",
    max_elements: int | None = None,
    width: int | None = None,
) -> str:
    """Print a graph in the syntax that its classes declare.

        >>> reflir.to_text(Mul(Add(Num(1), Num(2)), Num(3)))
        '(1 + 2) * 3'

    `parse_text` makes an equal graph from the text, if it is given the root's class or any base class but `Object`.
    With `cls=Object` or with `header`, the text names its own type, so parsing it needs no class.

    - `keep_sharing` labels every shared node, so that parsing restores the same sharing.
    - `keep_names` labels a variable whose name would refer to another variable, instead of renaming it.
    - `header` starts the text with the root's type, the versions of types, and the defaults that the text relies on.
    - `spans` says which source spans are written.
    - `max_elements` prints `...` for the elements of a larger tensor. Such text cannot be parsed.
    - `width` breaks longer lines at spaces.
    """
    if spans not in _SPANS:
        raise ValueError(f"spans is one of {', '.join(map(repr, _SPANS))}, not {spans!r}")
    if max_elements is not None and max_elements < 0:
        raise ValueError(f"max_elements cannot be {max_elements}")
    if width is not None and width < 1:
        raise ValueError(f"width cannot be {width}")
    key = _key_of(cls) if cls is not None else (_core.type_key(root) if isinstance(root, Object) else "Object")
    most = sys.maxsize if max_elements is None else min(max_elements, sys.maxsize)
    return _core.to_text(
        root, key, keep_sharing, keep_names, header, _SPANS.index(spans), most, min(width or 0, sys.maxsize)
    )


def text_for_reading(root: object) -> str:
    """What `str` of a model shows: as C++'s `kTextForReading`."""
    return to_text(root, keep_names=True, spans="none", max_elements=16)


@overload
def parse_text(
    text: str | bytes,
    *,
    source: str = "",
    variables: Mapping[str, Object] = ...,
    skip_unknown_fields: bool = False,
    ancestor_versions: Mapping[str, int] = ...,
) -> Any: ...
@overload
def parse_text(
    text: str | bytes,
    cls: type[NodeT],
    *,
    source: str = "",
    variables: Mapping[str, Object] = ...,
    skip_unknown_fields: bool = False,
    ancestor_versions: Mapping[str, int] = ...,
) -> NodeT: ...
def parse_text(
    text: str | bytes,
    cls: type[Object] | None = None,
    *,
    source: str = "",
    variables: Mapping[str, Object] | None = None,
    skip_unknown_fields: bool = False,
    ancestor_versions: Mapping[str, int] | None = None,
) -> Any:
    """Parse a text as a node of the class `cls`, or raise a `ParseError`.

        >>> reflir.parse_text("1 + 2 * 3", Expr).b.type_key
        'calc.Mul'

    Without a class, the text must name its own type. `source` is the file's name, for spans and errors. `variables`
    maps the text's free names to nodes. `skip_unknown_fields` and `ancestor_versions` are as in C++'s `LoadOptions`,
    and the limits of `reflir.limits` apply.
    """
    key, versions = _key_of(cls or Object), dict(ancestor_versions or {})
    return _core.parse_text(text, key, source, dict(variables or {}), skip_unknown_fields, versions)


def format_text(text: str | bytes, cls: type[Object] | None = None, *, source: str = "", width: int = 100) -> str:
    """Reformat a text according to its classes' syntax. Only white space changes.

        >>> print(reflir.format_text("1+2  *3", Expr).strip())
        1 + 2 * 3

    A syntax error raises a `ParseError`.
    """
    if width < 1:
        raise ValueError(f"width cannot be {width}")
    return _core.format_text(text, _key_of(cls or Object), source, min(width, sys.maxsize))


def save_text_file(root: object, path: str | os.PathLike[str]) -> None:
    """Save a graph as text, with a header and with the names of its variables. The file is replaced atomically."""
    _core.write_file(path, to_text(root, keep_names=True, header=True).encode())


def load_text_file(path: str | os.PathLike[str], cls: type[Object] | None = None) -> Any:
    """Load a file that `save_text_file` wrote, or parse any text file as a node of the class `cls`."""
    with open(path, "rb") as file:
        return parse_text(file.read(), cast(type[Object], cls), source=os.fspath(path))
