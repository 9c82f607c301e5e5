"""Warnings about a model, from C++ and from Python."""

import sys
import warnings
from pathlib import Path
from types import FrameType


class ModelWarning(UserWarning):
    """Warns that something in a model is doubtful, or will be missing from the result."""


def warn(message: str) -> None:
    """Blame the nearest caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ModelWarning, stacklevel=level)
