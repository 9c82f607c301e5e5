"""How the command behaves as a process: its streams, signals and warnings."""

import errno
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import BinaryIO, NoReturn

from ._warnings import ModelWarning


class Signalled(BaseException):
    """Ends the command as Ctrl-C does, so that a save can clear up."""


class _Closed(io.StringIO):
    def write(self, text: str) -> int:
        raise OSError(errno.EBADF, "standard output is closed")


def _escaped(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # How a byte that is not UTF-8 arrives.
        return f"\\x{ord(character) & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escaped(c) for c in text)


def report(message: object) -> None:
    print(printable(f"reflir: {message}"), file=sys.stderr)


def flush_or_discard() -> None:
    """After a failure. Python would otherwise try again as it exits, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def take_streams() -> tuple[BinaryIO, BinaryIO]:
    """Return standard input and output for the caller alone. What Python or C++ prints goes to standard error."""
    own = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return own


def _stop(number: int, _frame: object) -> NoReturn:
    raise Signalled(number)


@contextmanager
def as_command() -> Iterator[None]:
    with ExitStack() as stack:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # For a name that the terminal's encoding lacks.
        stack.enter_context(redirect_stdout(sys.stdout or _Closed()))
        stack.enter_context(redirect_stderr(sys.stderr or io.StringIO()))
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", ModelWarning)
        warnings.showwarning = lambda message, *_, **__: report(f"warning: {message}")
        for number in (signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, _stop))
        yield


def print_table(rows: Sequence[Sequence[str]], left_columns: int) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 64) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = ((str.ljust if i < left_columns else str.rjust)(cell, widths[i]) for i, cell in enumerate(row))
        print("  ".join(padded).rstrip())
