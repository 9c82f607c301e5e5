"""What `--plugin` takes: a shared library, or a Python file."""

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path

from ._core import load_plugin


def _import(path: Path) -> None:
    """It can import the files beside it, and they it. Its folder comes last, so that it hides no other module."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found is not None and found.origin is not None and Path(found.origin).resolve() == path:
        importlib.import_module(path.stem)
    elif str(path) not in sys.modules:
        spec = importlib.util.spec_from_file_location(str(path), path)
        assert spec is not None and spec.loader is not None
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])


def load_any_plugin(name: str) -> None:
    """Loading one again does nothing."""
    if not name.endswith(".py"):
        return load_plugin(name)
    path = Path(name).resolve(strict=True)
    try:
        _import(path)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{name}:{lines[-1]}" if lines else name
        raise ValueError(f"{place}: {type(error).__name__}: {error}") from error
