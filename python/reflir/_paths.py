"""Where the package keeps what a C++ plugin is built against."""

from pathlib import Path

from . import _core

# An editable install keeps these beside the extension, and not beside this file.
_PREFIX = Path(_core.__file__).resolve().parent


def include_dir() -> str:
    """Return the one folder that a plugin needs on its include path. It holds reflir's headers and Boost.PFR's."""
    return _installed("include")


def cmake_dir() -> str:
    """Return the folder that `find_package(reflir)` needs as `reflir_DIR`."""
    return _installed("share/cmake/reflir")


def _installed(relative: str) -> str:
    folder = _PREFIX / relative
    if not folder.is_dir():
        raise FileNotFoundError(f"'{folder}' is missing; only a package that pip installed has it")
    return str(folder)
