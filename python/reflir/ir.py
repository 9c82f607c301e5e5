"""The tensor IR. The classes here add annotations and a few conveniences to what reflection gives any type."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, cast, overload

from . import _core
from ._containers import Array, Map
from ._object import Object, get_class, make_node, register_object
from ._tensor import DataType, NDArray
from ._text import text_for_reading

__all__ = [
    "Call",
    "Constant",
    "Dim",
    "DimVar",
    "Expr",
    "FuncType",
    "Function",
    "GlobalVar",
    "If",
    "IntImm",
    "Let",
    "Module",
    "Op",
    "Span",
    "TensorType",
    "Tuple",
    "TupleGetItem",
    "TupleType",
    "Type",
    "UnknownType",
    "Var",
    "free_vars",
    "get_dtype",
    "get_op",
    "get_shape",
    "infer_type",
    "list_ops",
    "maximum",
    "minimum",
    "module_from_expr",
]

_DTYPE_ATTRS = ("dtype", "output_datatype", "output_dtype", "precision", "softmax_precision", "stash_type", "to")


@register_object("Span")
class Span(Object):
    """A place in a source. Lines and columns count from 1, and 0 means none."""

    source: str
    line: int
    column: int
    end_line: int
    end_column: int
    uses_: Object | None


@register_object("Dim")
class Dim(Object):
    """A dimension of a tensor. `+`, `-`, `*`, `//` and `%` with another Dim or an int give a new Dim.

    >>> (ir.DimVar("n") * 2 + 1).evaluate({"n": 3})
    7
    """

    def __add__(self, other: "Dim | int") -> "Dim":
        return _combined(0, self, other)

    def __radd__(self, other: "Dim | int") -> "Dim":
        return _combined(0, other, self)

    def __sub__(self, other: "Dim | int") -> "Dim":
        return _combined(1, self, other)

    def __rsub__(self, other: "Dim | int") -> "Dim":
        return _combined(1, other, self)

    def __mul__(self, other: "Dim | int") -> "Dim":
        return _combined(2, self, other)

    def __rmul__(self, other: "Dim | int") -> "Dim":
        return _combined(2, other, self)

    def __floordiv__(self, other: "Dim | int") -> "Dim":
        return _combined(3, self, other)

    def __rfloordiv__(self, other: "Dim | int") -> "Dim":
        return _combined(3, other, self)

    def __mod__(self, other: "Dim | int") -> "Dim":
        return _combined(4, self, other)

    def __rmod__(self, other: "Dim | int") -> "Dim":
        return _combined(4, other, self)

    def __neg__(self) -> "Dim":
        return 0 - self

    def evaluate(self, sizes: Mapping[str, int]) -> int | None:
        """Return the dimension's value, given those of the names in it, or None if `sizes` lacks one of the names."""
        return _core.evaluate_size(self, sizes)


def _combined(op: int, a: Dim | int, b: Dim | int) -> Dim:
    """`op` is a number of C++'s DimOp."""
    lhs, rhs = (size if isinstance(size, Dim) else IntImm(value=operator.index(size)) for size in (a, b))
    return cast(Dim, make_node("DimExpr", op=op, lhs=lhs, rhs=rhs))


def minimum(a: Dim | int, b: Dim | int) -> Dim:
    """Return the smaller of two dimensions."""
    return _combined(5, a, b)


def maximum(a: Dim | int, b: Dim | int) -> Dim:
    """Return the larger of two dimensions."""
    return _combined(6, a, b)


@register_object("IntImm")
class IntImm(Dim):
    """A constant dimension. Python accepts it wherever it needs an integer index."""

    dtype: DataType
    value: int
    span: Span | None

    def __index__(self) -> int:
        return self.value


@register_object("DimVar")
class DimVar(Dim):
    """A symbolic dimension, such as "batch". Two with the same name are equal."""

    name: str


def _as_dim(size: Dim | int | str) -> Dim:
    if isinstance(size, Dim):
        return size
    if isinstance(size, str):
        return DimVar(size)
    dim = IntImm(value=size)
    if dim.value < 0:
        raise ValueError(f"a size cannot be {size}; name an unknown one, as in 'batch'")
    return dim


@register_object("Type")
class Type(Object):
    """The type of an expression."""


@register_object("TensorType")
class TensorType(Type):
    """The type of a tensor: a dtype and a shape."""

    shape: Array[Dim]
    dtype: DataType
    ranked: bool

    def __init__(
        self, shape: Iterable[Dim | int | str] = (), dtype: Any = "float32", *more: Any, **fields: Any
    ) -> None:
        """Each dimension is a number, a name, or a `Dim` such as a formula."""
        super().__init__([_as_dim(size) for size in shape], dtype, *more, **fields)


@register_object("TupleType")
class TupleType(Type):
    """The type of a tuple, and of a call that does not have exactly one output."""

    fields: Array[Type]


@register_object("FuncType")
class FuncType(Type):
    """The type of a function."""

    arg_types: Array[Type]
    ret_type: Type


@register_object("UnknownType")
class UnknownType(Type):
    """The type of an untyped input or an opaque call, and of what depends on them."""

    reason: str


@register_object("Expr")
class Expr(Object):
    """The base of all expressions."""

    span: Span | None
    checked_type_: Type | None


@register_object("Var")
class Var(Expr):
    """A variable. Two variables are distinct even if they have the same name."""

    name: str
    type_annotation: Type | None


@register_object("GlobalVar")
class GlobalVar(Expr):
    """The name of a module's function."""

    name: str


@register_object("Constant")
class Constant(Expr):
    """A tensor whose elements are known, such as a weight."""

    data: NDArray
    name: str
    kvs: Map[str, str]


def _with_dtype_codes(op: Expr, attrs: Mapping[str, Any]) -> dict[str, Any]:
    """ONNX's operators hold a dtype as a number, for which its name or its NumPy type will do."""
    if not isinstance(op, Op) or "." in op.name or op.name == "Opaque":
        return dict(attrs)
    return {
        name: _core.dtype_code(value) if name in _DTYPE_ATTRS and not isinstance(value, Integral | None) else value
        for name, value in attrs.items()
    }


@register_object("Op")
class Op(Expr):
    """An operator, from `get_op`. Call it with operands and attributes to make a `Call`."""

    name: str

    def __call__(self, *args: Expr | None, **attrs: Any) -> "Call":
        """Return a call of this operator, as in `get_op("Conv")(x, w, strides=[2, 2])` or `to="float16"`."""
        key = _core.attrs_key(self)
        if attrs and key is None:
            raise TypeError(f"{self.name} takes no attributes, but was given {', '.join(attrs)}")
        return Call(self, args, make_node(key, **_with_dtype_codes(self, attrs)) if attrs and key else None)


@register_object("Call")
class Call(Expr):
    """A call of an operator or a function on `args`. Its value is a tuple, unless it has exactly one output."""

    op: Expr
    args: Array[Expr | None]
    attrs: Object | None
    num_outputs: int
    name: str
    storage: str
    other_names: Array[str]
    other_storages: Array[str]


@register_object("Tuple")
class Tuple(Expr):
    """Groups several values into one."""

    fields: Array[Expr]


@register_object("TupleGetItem")
class TupleGetItem(Expr):
    """One field of a tuple, such as one output of a call that has several."""

    tuple: Expr
    index: int


@register_object("Let")
class Let(Expr):
    """Binds `var` to `value` in `body`."""

    var: Var
    value: Expr
    body: Expr


@register_object("If")
class If(Expr):
    """A conditional expression. Only the branch that the condition selects is run."""

    cond: Expr
    true_branch: Expr
    false_branch: Expr


@register_object("Function")
class Function(Expr):
    """A model's graph, a subgraph such as a loop's body, or another function of a module."""

    params: Array[Var]
    body: Expr
    ret_annotation: Type | None
    unused: Array[Expr]
    attrs: Map[str, Any]
    ret_type: Type | None

    def __str__(self) -> str:
        return text_for_reading(self)


@register_object("Module")
class Module(Object):
    """A set of named functions. A model's graph is the function called `main`."""

    functions: Map[str, Function]
    attrs: Map[str, Any]

    def __getitem__(self, name: str) -> Function:
        return self.functions[name]

    def __str__(self) -> str:
        return text_for_reading(self)

    __iter__ = None


@overload
def infer_type(node: Module) -> Module: ...
@overload
def infer_type(node: Expr) -> Type: ...
def infer_type(node: Module | Expr) -> Module | Type:
    """Infer types, and return the type of an expression, or the typed module for a module.

        >>> x = ir.Var("x", ir.TensorType(["batch", 3], "float32"))
        >>> ir.infer_type(ir.get_op("Concat")(x, x, axis=1))
        float32[batch, 6]

    Each expression's type is stored in its `checked_type_`, unless it has one already.
    """
    return cast(Module | Type, _core.infer_type(node))


def get_shape(expr: Expr) -> tuple[int, ...]:
    """Return the shape of an expression, inferring types as needed. Every dimension must be a constant."""
    return tuple(_core.get_shape(expr))


def get_dtype(expr: Expr) -> DataType:
    """Return the element type of an expression, inferring types as needed."""
    return _core.get_dtype(expr)


def get_op(name: str) -> Op:
    """Return the operator with this name, or raise a KeyError that suggests the nearest name."""
    return _core.get_op(name)


def list_ops() -> list[str]:
    """Return the names of all operators, in alphabetical order."""
    return _core.list_ops()


def free_vars(expr: Expr) -> Sequence[Var]:
    """Return the variables that no function or let inside `expr` defines."""
    return _core.free_vars(expr)


def module_from_expr(expr: Expr) -> Module:
    """Wrap an expression in a module, as its function "main".

    If `expr` is not a function, "main" has it as its body, and its free variables as parameters.
    """
    return _core.module_from_expr(expr)


def __getattr__(name: str) -> type[Object]:
    """The other built-in types, such as `ConvAttrs`, get their classes on first use."""
    try:
        return get_class(name)
    except KeyError:
        raise AttributeError(f"module 'reflir.ir' has no attribute {name!r}") from None
