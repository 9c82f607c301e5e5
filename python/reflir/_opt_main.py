"""A whole command-line tool that reads text, runs passes and prints the result."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

from . import _core
from ._diagnose import Diagnostic, DiagnosticError, reporting
from ._object import Object
from ._text import ParseError, _key_of
from .ir import Span
from .transform import PassLike, _as_passes


def _put(stream: TextIO, data: bytes) -> None:
    stream.flush()
    if hasattr(stream, "buffer"):
        stream.buffer.write(data)
    else:
        stream.write(data.decode(errors="surrogateescape"))
    stream.flush()


def _read_input() -> bytes:
    return (
        sys.stdin.buffer.read() if hasattr(sys.stdin, "buffer") else sys.stdin.read().encode(errors="surrogateescape")
    )


def _show(output: bytes, errors: bytes) -> None:
    _put(sys.stderr, errors)
    _put(sys.stdout, output)


def opt_main(
    cls: type[Object],
    passes: Iterable[PassLike] = (),
    argv: Sequence[str] | None = None,
    *,
    read: Callable[[bytes, str], Object] | None = None,
    write: Callable[[Any], str | bytes | None] | None = None,
    allow_free_variables: bool = False,
    width: int | None = None,
) -> int:
    """Run a command-line tool like `mlir-opt` for your language, and return its exit code.

    The tool parses a `cls`, runs the passes that its flags name, and prints the result. Each of the `passes` gets a
    flag. `argv` defaults to `sys.argv` without the program's name.

    `read(data, file_name)` replaces the parser. `write(root)` replaces the printer, unless it returns None.
    """
    if width is not None and width < 1:
        raise ValueError(f"width cannot be {width}")

    def read_or_report(data: bytes, source: str) -> object:
        assert read is not None
        try:
            return read(data, source)
        except ParseError as error:
            problem = str(error).partition(": error: ")[2].partition("\n")[0] or str(error)
            span = Span(source=source, line=error.line, column=error.column)
            raise DiagnosticError([Diagnostic("error", problem, span)]) from None

    def written(root: Object) -> bytes | None:
        text = write(root) if write is not None else None
        return text.encode(errors="surrogateescape") if isinstance(text, str) else text

    return _core.opt_main(
        _key_of(cls),
        [sys.argv[0], *(sys.argv[1:] if argv is None else argv)],
        _as_passes(passes),
        allow_free_variables,
        width or 0,
        None if read is None else reporting(read_or_report),
        written,
        (_read_input, _show),
    )
