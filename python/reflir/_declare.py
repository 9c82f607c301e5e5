"""Declaring a node type from an annotated class."""

import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, dataclass_transform

from . import _core
from ._containers import Array, Map
from ._diagnose import verifier_of
from ._effects import declared_effects
from ._enums import enum_shape, read_as_member, spelt
from ._lexicon import Lexicon, described
from ._object import NodeT, Object, bind_class
from ._tensor import DataType

Shape = tuple[Any, ...]

_NO_DEFAULT: Any = object()
_SCALARS: dict[object, str] = {
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    DataType: "dtype",
    Any: "any",
    object: "any",
    None: "none",
    types.NoneType: "none",
}
_REACHES = (None, "onwards", "throughout")
_REGIONS = (None, "ssa", "assigned")
_ASSOCIATIVITIES = ("left", "right", "none")
_TIGHTEST = 2**31 - 1
_declared: dict[str, tuple[object, ...]] = {}


@dataclass(frozen=True)
class _Options:
    ignored: bool = False
    definition: bool = False
    min: float | None = None
    max: float | None = None
    alias: str = ""
    doc: str = ""
    scope: str = ""
    reach: int = 0
    keyword_only: bool = False
    carry_over: bool = False
    together: bool = False
    symbol: bool = False
    region: int = 0
    label: bool = False
    terminator: bool = False
    successor: bool = False
    arguments: str = ""
    stands_for: str = ""


@dataclass(frozen=True)
class _Field:
    default: object
    options: _Options


def field(
    *,
    default: Any = _NO_DEFAULT,
    ignored: bool = False,
    definition: bool = False,
    min: float | None = None,
    max: float | None = None,
    former_name: str = "",
    doc: str = "",
    scope: str | Sequence[str] = "",
    reach: Literal["onwards", "throughout"] | None = None,
    kw_only: bool = False,
    carry_over: bool = False,
    together: bool = False,
    symbol: bool = False,
    region: Literal["ssa", "assigned"] | None = None,
    label: bool = False,
    terminator: bool = False,
    successor: bool = False,
    arguments: str = "",
    stands_for: str = "",
) -> Any:
    """Give a field of a node class a default or options. A field without a default is required.

        >>> @reflir.node("calc.Input")
        ... class Input(Expr):
        ...     index: int = reflir.field(min=0)
        ...     note: str = reflir.field(default="", ignored=True)
        >>> reflir.structural_equal(Input(0, "width"), Input(0, "height"))
        True

    The options are those of C++'s `FieldOptions`, where `former_name` is `alias` and `kw_only` is `keyword_only`.
    """
    if reach not in _REACHES:
        raise ValueError(f"the reach {reach!r} is not 'onwards', 'throughout' or None")
    if region not in _REGIONS:
        raise ValueError(f"the region {region!r} is not 'ssa', 'assigned' or None")
    names = scope if isinstance(scope, str) else ", ".join(scope)
    scoping = (names, _REACHES.index(reach), kw_only, carry_over, together, symbol)
    flow = (_REGIONS.index(region), label, terminator, successor, arguments, stands_for)
    options = _Options(ignored, definition, min, max, former_name, doc, *scoping, *flow)
    return _Field(default, options)


def _shape_of(hint: Any, own: type, key: str) -> Shape:
    """Spell an annotation as the extension does."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if shape := enum_shape(hint):
        return shape
    if origin is tuple and arguments:
        if arguments[1:] != (...,):
            raise TypeError(f"{hint} is not supported; write tuple[T, ...]")
        arguments = arguments[:1]
    parts = [_shape_of(argument, own, key) for argument in arguments]
    if origin in _SCALARS:
        return (_SCALARS[origin],)
    if origin in (typing.Union, types.UnionType):
        return ("union", *parts)
    if origin in (list, tuple, Sequence, Array):
        return ("list", *(parts or [("any",)]))
    if origin in (dict, Mapping, Map):
        return ("dict", *(parts or [("any",), ("any",)]))
    if isinstance(origin, type) and issubclass(origin, Object):
        return ("node", key if origin is own else origin._node_type.key)
    raise TypeError(
        f"{hint!r} is not a field type; use bool, int, float, str, DataType, a Literal, a StrEnum, a node class, list, "
        "dict or a union"
    )


def _fields_of(cls: type, key: str, scope: Mapping[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return the fields as the extension takes them, and the annotation of each."""
    fields, hints = [], {}
    for name, annotation in inspect.get_annotations(cls).items():
        if re.match(r"(\w+\.)?ClassVar\b", str(annotation)):
            continue
        try:
            holder = types.SimpleNamespace(__annotations__={name: annotation})
            hints[name] = typing.get_type_hints(holder, dict(scope))[name]
            shape = _shape_of(hints[name], cls, key)
        except (NameError, TypeError) as error:
            raise TypeError(f"{key}.{name}: {error}") from None
        given = vars(cls).get(name, _NO_DEFAULT)
        given = given if isinstance(given, _Field) else _Field(given, _Options())
        default = {} if given.default is _NO_DEFAULT else {"default": given.default}
        fields.append({"name": name, "shape": shape, **default, **asdict(given.options)})
    return fields, hints


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def node(
    type_key: str,
    *,
    kind: Literal["value", "symbol", "variable"] = "value",
    syntax: str | None = None,
    precedence: int | None = None,
    associativity: Literal["left", "right", "none"] = "left",
    spellings: Mapping[str, str] | None = None,
    token: str = "",
    lexicon: Lexicon | None = None,
) -> Callable[[type[NodeT]], type[NodeT]]:
    """Return a decorator that declares a node type. The annotations of the class become its fields.

        >>> @reflir.node("calc.Neg", syntax="-$operand", precedence=30)
        ... class Neg(Expr):
        ...     operand: Expr
        >>> reflir.to_text(Neg(Add(Num(1), Num(2))))
        '-(1 + 2)'

    The class must derive from `Object` or from another node class.

    - `kind` says how nodes compare, as C++'s `NodeKind` does.
    - `syntax` is the format of the node's text, as in "$a + $b". A higher `precedence` binds tighter.
    - `spellings` says how that format writes the values of a `Literal` or a `StrEnum`, as in `{"add": "+"}`.
    - `token` names the kind of token with which the strings in that format are written.
    - `lexicon` defines the tokens of any text that is parsed as this class or a subclass.

    The class may have a method `verify(self, diagnostics)`, which `diagnose` calls. It may declare its `Effects` with a
    method `effects_of(self)` or `is_pure(self)`. Running the same declaration again, as a notebook does, only replaces
    the class.
    """
    if not isinstance(type_key, str) or not type_key:
        raise TypeError('node takes a type key, as in @reflir.node("app.Add")')
    if associativity not in _ASSOCIATIVITIES:
        raise ValueError(f"the associativity {associativity!r} is not 'left', 'right' or 'none'")
    if syntax is None and (precedence is not None or associativity != "left" or spellings or token):
        raise TypeError(f"{type_key} has no syntax, so it can have no precedence, associativity, spellings or token")
    binding = (_TIGHTEST if precedence is None else precedence, _ASSOCIATIVITIES.index(associativity))
    options = (*binding, token, spelt(spellings or {}))

    def declare(cls: type[NodeT]) -> type[NodeT]:
        if not (isinstance(cls, type) and issubclass(cls, Object)):
            raise TypeError(f"the class for {type_key} must derive from reflir.Object, but {cls!r} does not")
        caller = sys._getframe(1)
        fields, hints = _fields_of(cls, type_key, {**caller.f_globals, **caller.f_locals, cls.__name__: cls})
        declaration = (
            cls._node_type.key,
            kind,
            fields,
            () if syntax is None else (syntax, *options),
            described(lexicon),
        )
        if type_key not in _declared:
            _core.define_type(type_key, *declaration)
            _declared[type_key] = declaration
        elif not _core.structural_equal(_declared[type_key], declaration):
            raise ValueError(
                f"{type_key} is already declared with other fields or syntax; types last as long as the process"
            )
        for name in hints.keys() & vars(cls).keys():
            delattr(cls, name)
        bind_class(cls, type_key)
        for name, hint in hints.items():
            read_as_member(cls, name, hint)
        _core.set_methods(type_key, verifier_of(cls), declared_effects(cls))
        return cls

    return declare
