"""Python objects that the extension does not know, as ones that it does."""

from collections.abc import Mapping, Sequence
from enum import Enum

import numpy as np

from ._functions import PackedFunc
from ._tensor import DataType, NDArray


def convert(value: object) -> object:
    """Return the value unchanged if it has no counterpart. The caller then raises the error."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.dtype):
        return DataType(value.name)
    if isinstance(value, type):
        return DataType(np.dtype(value).name) if issubclass(value, np.generic) else value
    if hasattr(value, "__dlpack__"):
        return NDArray(value)  # type: ignore[arg-type]
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    return PackedFunc(value) if callable(value) else value
