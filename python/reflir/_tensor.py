"""Tensors and their element types."""

from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._object import Object, register_object

_CPU = (1, 0)


class DataType(str):
    """The element type of a tensor. It is a string such as "float32", and a plain string is accepted in its place."""

    __slots__ = ()


def is_extension(dtype: np.dtype[Any]) -> bool:
    """NumPy's DLPack knows none of the types that ml_dtypes adds, so they cross as integers of the same width."""
    return dtype.type.__module__.startswith("ml_dtypes")


def numpy_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Importing ml_dtypes is slow, so it waits for a name that NumPy does not know."""
    try:
        return np.dtype(dtype)
    except TypeError:
        import ml_dtypes  # noqa: F401

        return np.dtype(dtype)


@register_object("NDArray")
class NDArray(Object):
    """An immutable tensor in host memory.

    It holds a copy of `data`. With `share`, it uses the memory of a contiguous NumPy array, or of any other contiguous
    source with `__dlpack__`, and the caller promises to leave that unchanged from then on.
    """

    def __new__(cls, data: ArrayLike, dtype: DTypeLike | None = None, *, share: bool = False) -> Self:
        if dtype is None and isinstance(data, NDArray):
            return cast(Self, data)
        tensor = cls._over(data, dtype)
        return tensor if share else cast(Self, _core.deep_copy(tensor))

    @classmethod
    def _over(cls, data: ArrayLike, dtype: DTypeLike | None) -> Self:
        if dtype is None and not isinstance(data, np.ndarray) and hasattr(data, "__dlpack__"):
            return cast(Self, _core.tensor_import(data, None))
        if isinstance(dtype, str):
            dtype = object if dtype == "string" else numpy_dtype(str(dtype))
        array = np.asarray(data, dtype=dtype, order="C")
        if array.dtype.kind in "OSUT":
            return cast(Self, _core.tensor_from_strings(array.shape, array.ravel().tolist()))
        array = array.astype(array.dtype.newbyteorder("="), copy=False) if not array.dtype.isnative else array
        if is_extension(array.dtype):
            return cast(Self, _core.tensor_import(array.view(f"u{array.itemsize}"), array.dtype.name))
        if array.dtype.kind not in "biufc" or array.dtype.type in (np.longdouble, np.clongdouble):
            raise TypeError(f"a tensor cannot have the dtype {array.dtype}")
        return cast(Self, _core.tensor_import(array, None))

    def __init__(self, data: ArrayLike, dtype: DTypeLike | None = None, *, share: bool = False) -> None:
        pass

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
        return tuple(_core.tensor_shape(self))

    @property
    def dtype(self) -> DataType:
        """The type of the elements."""
        return _core.tensor_dtype(self)

    def numpy(self) -> np.ndarray[Any, np.dtype[Any]]:
        """Return a read-only view. A tensor of strings is copied into an array of objects."""
        if self.dtype == "string":
            return np.array(list(_core.tensor_strings(self)), dtype=object).reshape(self.shape)
        dtype = numpy_dtype(str(self.dtype))
        return np.from_dlpack(_core.tensor_export(self, is_extension(dtype))).view(dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray[Any, np.dtype[Any]]:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        source = cast(Self, _core.deep_copy(self)) if copy else self
        capsule = _core.tensor_export(source, False).__dlpack__(**options)
        if copy:
            _core.mark_copied(capsule)
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU
