"""Where tests find the project, and the real models that lie beside it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def shared_path(relative):
    """Return a path in the shared folder. Without that folder, skip the test."""
    folder = Path(os.environ.get("REFLIR_SHARED_DIR", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    assert (folder / relative).exists(), f"{folder} lacks {relative}"
    return folder / relative
