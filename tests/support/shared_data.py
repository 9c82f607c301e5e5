"""Where tests find the project, and the client programs and real models that lie beside it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def shared_path(relative):
    """Return a path in the shared folder. Without that folder, skip the test, or fail it in CI."""
    folder = Path(os.environ.get("REFLIR_SHARED_DIR", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"{folder} is absent")
    return folder / relative
