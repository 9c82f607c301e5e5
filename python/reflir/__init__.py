"""Compiler IRs from C++ and Python. Every registered node type is a class here, with no binding code."""

import os as _os
import threading as _threading

from . import _convert, _core, _warnings, ir, limits, pattern, transform
from ._algorithms import Difference, first_difference, post_order_visit
from ._containers import Array, Map
from ._core import (
    Interner,
    ReflectorNode,
    Subgraph,
    WalkAction,
    load_binary,
    load_binary_file,
    load_json,
    load_json_file,
    load_plugin,
    rewrite,
    save_binary,
    save_binary_file,
    save_json,
    save_json_file,
    structural_equal,
    structural_hash,
    substitute,
    to_dot,
    walk,
)
from ._declare import field, node
from ._functions import PackedFunc, get_global_func, list_global_funcs, register_func
from ._graph import Reflector, UnsupportedOperatorWarning, load
from ._object import Object, get_class, list_type_keys, make_node, register_object, with_attrs
from ._paths import cmake_dir, include_dir
from ._tensor import DataType, NDArray
from ._warnings import ModelWarning

_core.set_hooks(get_class, _convert.convert, DataType)
_core.set_warning_handler(_warnings.warn)
_core.watch_signals(_threading.main_thread().ident or 0)
_os.register_at_fork(after_in_child=lambda: _core.watch_signals(_threading.get_ident()))

# Pickles, warning filters and tracebacks name a class by its module, which must be one that stays.
for _class in (DataType, Difference, ModelWarning, Reflector, UnsupportedOperatorWarning):
    _class.__module__ = __name__


def library_path() -> str:
    """Return the shared library that exports the C API, for `ctypes.CDLL`."""
    return _core.__file__


__all__ = [
    "Array",
    "DataType",
    "Difference",
    "Interner",
    "Map",
    "ModelWarning",
    "NDArray",
    "Object",
    "PackedFunc",
    "Reflector",
    "ReflectorNode",
    "Subgraph",
    "UnsupportedOperatorWarning",
    "WalkAction",
    "cmake_dir",
    "field",
    "first_difference",
    "get_class",
    "get_global_func",
    "include_dir",
    "ir",
    "library_path",
    "limits",
    "list_global_funcs",
    "list_type_keys",
    "load",
    "load_binary",
    "load_binary_file",
    "load_json",
    "load_json_file",
    "load_plugin",
    "make_node",
    "node",
    "pattern",
    "post_order_visit",
    "register_func",
    "register_object",
    "rewrite",
    "save_binary",
    "save_binary_file",
    "save_json",
    "save_json_file",
    "structural_equal",
    "structural_hash",
    "substitute",
    "to_dot",
    "transform",
    "walk",
    "with_attrs",
]
