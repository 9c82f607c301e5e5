"""The Python class of each node type."""

import threading
from abc import ABCMeta
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from . import _core, _pickling

NodeT = TypeVar("NodeT", bound="Object")

_classes: dict[str, type["Object"]] = {}
_classes_lock = threading.RLock()


class NodeClass(ABCMeta):
    """Leaves instances without a `__dict__`, and makes `isinstance` follow the C++ hierarchy."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> "NodeClass":
        # A new Python object is made each time that a node is read, so whatever was stored on one would be lost.
        made = super().__new__(cls, name, bases, {"__slots__": (), **namespace}, **options)
        _core.streamline(made)
        return made

    def __subclasscheck__(cls, other: type) -> bool:
        if type.__subclasscheck__(cls, other):
            return True
        # A class that has been replaced by register_object still stands for its type.
        own, theirs = vars(cls).get("_node_type"), getattr(other, "_node_type", None)
        return own is not None and isinstance(theirs, _core.BoundType) and theirs.is_subtype_of(own)

    @_core.instance_check
    def __instancecheck__(cls, instance: object) -> bool:
        return cls.__subclasscheck__(type(instance))


class Object(_core.Handle, metaclass=NodeClass):
    """The base class of all nodes. A node is immutable, and its fields are its attributes.

    `==` and `hash` use the node's identity. To compare by content, use `structural_equal` and `structural_hash`.
    """

    _node_type: ClassVar[_core.BoundType]

    @property
    def type_key(self) -> str:
        """The key of the node's type."""
        try:
            return _core.type_key(self)
        except ValueError as error:
            raise AttributeError(str(error)) from None

    def same_as(self, other: object) -> bool:
        """Return whether both are the very same node."""
        return _core.Handle.__eq__(self, other) is True

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_shared, _pickling.saved(self)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        if _core.Copier not in memo:
            memo[_core.Copier] = _core.Copier()
        return cast(Self, memo[_core.Copier].copy(self))

    if TYPE_CHECKING:
        # The fields of a type without a stub are known only at run time.
        def __getattr__(self, name: str) -> Any: ...


def _unpickle_shared(scope: Any, data: bytes) -> Any:
    """Pickles name this function, so it keeps its name and its module."""
    return _pickling.load(scope, data)


def _unpickle(data: bytes) -> Any:
    """The pickles of release 0.1 name this function, so it keeps its name and its module."""
    return _core.load_binary(data)


def _inherited_attribute(cls: type, name: str) -> object:
    """Return what a node class below Object defines under this name, or None."""
    return next((vars(base)[name] for base in cls.__mro__ if base is not Object and name in vars(base)), None)


def _rebase(cls: type, old: type, new: type) -> None:
    bases = [new if base is old else base for base in cls.__bases__]
    cls.__bases__ = tuple(dict.fromkeys(bases))


def bind_class(cls: type[Object], key: str) -> None:
    """Make `cls` the class of the type, in the place of any earlier one."""
    if not (isinstance(cls, type) and type.__subclasscheck__(Object, cls)):
        raise TypeError(f"the class for {key} must derive from reflir.Object, but {cls!r} does not")
    bound = _core.bind_type(key)
    for base in cls.__mro__:
        other = vars(base).get("_node_type")
        if other is not None and not (other.key == bound.key if base is cls else bound.is_subtype_of(other)):
            raise TypeError(f"{cls.__name__} is a class of {other.key}, which is not an ancestor of {key}")
    with _classes_lock:
        if bound.parent is not None:
            parent = get_class(bound.parent)
            nearest = next(base for base in cls.__mro__[1:] if "_node_type" in vars(base))
            if nearest in cls.__bases__ and nearest in parent.__mro__[1:]:
                _rebase(cls, nearest, parent)
        cls._node_type = bound
        for name, descriptor in bound.descriptors().items():
            if _inherited_attribute(cls, name) is None:
                setattr(cls, name, descriptor)
        if "__match_args__" not in vars(cls):
            type.__setattr__(cls, "__match_args__", bound.positional)
        old = _classes.get(bound.key)
        _classes[bound.key] = cls
        bound.set_class(cls)
        for child in list(_classes.values()):
            if old is not None and old in child.__bases__ and child not in cls.__mro__:
                _rebase(child, old, cls)


def get_class(type_key: str) -> type[Object]:
    """Return the class of a registered type, making one if it has none."""
    bound = _core.bind_type(type_key)
    with _classes_lock:
        if bound.key not in _classes:
            namespace = {"__module__": "reflir", "__doc__": f"The node type {bound.key}."}
            name = bound.key.rpartition(".")[2]
            bind_class(
                cast(type[Object], NodeClass(name, (get_class(bound.parent or "Object"),), namespace)), bound.key
            )
        return _classes[bound.key]


def register_object(type_key: str) -> Callable[[type[NodeT]], type[NodeT]]:
    """Return a decorator that makes a subclass of `Object` the class of a type that C++ has registered."""
    if not isinstance(type_key, str):
        raise TypeError('register_object takes a type key, as in @register_object("app.Node")')

    def decorate(cls: type[NodeT]) -> type[NodeT]:
        bind_class(cls, type_key)
        return cls

    return decorate


def make_node(type_key: str, /, **fields: Any) -> Any:
    """Make a node of the type with this key. A field that is left out takes its default.

    >>> reflir.make_node("calc.Num", value=3).value
    3
    """
    return _core.make_node(type_key, fields)


def with_attrs(node: NodeT, /, **fields: Any) -> NodeT:
    """Return a copy of the node with these fields replaced.

    >>> reflir.to_text(reflir.with_attrs(Add(Num(1), Num(2)), b=Num(5)))
    '1 + 5'
    """
    return cast(NodeT, _core.with_attrs(node, fields))


def list_type_keys() -> list[str]:
    """Return the keys of all known types, each after its parent's."""
    return list(_core.list_type_keys())


bind_class(Object, "Object")
