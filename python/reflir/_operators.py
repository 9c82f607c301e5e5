"""Declaring an operator from Python."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, ir
from ._functions import get_global_func
from ._object import Object
from ._tensor import NDArray
from ._text import _key_of


def register_op(
    name: str,
    type_rule: Callable[[list[Any], Any], ir.Type | Sequence[ir.Type]],
    kernel: Callable[[list[Any], Any], Any] | None = None,
    *,
    attrs: type[Object] | None = None,
    num_inputs: int | tuple[int, int] | None = None,
    pure: bool = True,
    elementwise: bool = False,
) -> ir.Op:
    """Register a tensor operator, and return it.

        >>> double = reflir.backend.register_op(
        ...     "com.example.Double", lambda types, attrs: types[0], lambda arrays, attrs: 2 * arrays[0]
        ... )
        >>> ir.infer_type(double(ir.Var("x", ir.TensorType([4], "float32"))))
        float32[4]

    In a model's file, this operator is `Double` in the domain "com.example".

    - `type_rule(types, attrs)` returns the type of the result, or a list with a type for each result.
    - `kernel(arrays, attrs)` returns an array, or a list or a tuple of arrays. Both functions get None for an absent
      input.
    - `attrs` is the class of the attributes, declared with `node`.
    - `num_inputs` is a count, or a pair of the minimum and the maximum.
    - `elementwise` lets a memory plan run the operator in place.
    """
    if not callable(type_rule) or not (kernel is None or callable(kernel)):
        raise TypeError(f"the type rule and the kernel of {name!r} must be functions")
    least, most = (num_inputs, num_inputs) if isinstance(num_inputs, int) else num_inputs or (0, 2**64 - 1)
    if not 0 <= least <= most < 2**64:
        raise ValueError(f"the operator {name!r} cannot have {num_inputs} inputs")

    def rule(types: Sequence[ir.Type | None], given: Object | None, value: str) -> ir.Type:
        try:
            found = type_rule(list(types), given)
            if not isinstance(found, ir.Type | Sequence):
                raise TypeError(f"expected a type or a list of types, but found {type(found).__name__}")
            return found if isinstance(found, ir.Type) else ir.TupleType(found)
        except Exception as error:
            error.add_note(f"in the type rule of {name!r}, for {value}")
            raise

    def run(inputs: Sequence[NDArray | None], given: Any) -> list[NDArray]:
        assert kernel is not None
        if isinstance(given, ir.OpaqueAttrs):  # The model was loaded before the operator was registered.
            given = attrs and attrs(**given.attrs)
        results = kernel([None if tensor is None else tensor.numpy() for tensor in inputs], given)
        return [NDArray(np.array(one)) for one in (results if isinstance(results, list | tuple) else [results])]

    notes = {"domain": name.rpartition(".")[0], "elementwise": elementwise}
    op = _core.register_op(name, rule, _key_of(attrs) if attrs else "", least, most, pure, notes)
    if kernel is not None:
        get_global_func("eval.RegisterKernel")(name, run, True)
    return op
