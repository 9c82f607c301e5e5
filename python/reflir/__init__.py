"""Compiler IRs from C++ and Python. Every registered node type is a class here, with no binding code."""

import os as _os
import threading as _threading

from . import (
    _convert,
    _core,
    _diagnose,
    _enums,
    _warnings,
    backend,
    editor,
    egraph,
    flow,
    ir,
    limits,
    pattern,
    testing,
    transform,
)
from ._algorithms import Difference, first_difference, post_order_visit
from ._containers import Array, Map
from ._core import (
    Definitions,
    DominatorTree,
    Folder,
    FreeVariableSets,
    Interner,
    Lowerer,
    Mutator,
    ReflectorNode,
    Subgraph,
    Traverser,
    Users,
    WalkAction,
    children,
    free_variables,
    load_binary,
    load_binary_file,
    load_json,
    load_json_file,
    load_plugin,
    map_children,
    renew_binders,
    rewrite,
    save_binary,
    save_binary_file,
    save_json,
    save_json_file,
    splice,
    structural_equal,
    structural_hash,
    substitute,
    substitute_free,
    to_dot,
    variable_aware_hash,
    walk,
)
from ._declare import field, node
from ._diagnose import Diagnostic, DiagnosticError, Diagnostics, diagnose, parse_with_recovery
from ._effects import Effects, effects_of
from ._functions import PackedFunc, get_global_func, list_global_funcs, register_func
from ._graph import Reflector, UnsupportedOperatorWarning, load
from ._lexicon import Lexicon
from ._lower import Language, fold, lower
from ._mutate import mutate, traverse
from ._object import Object, get_class, list_type_keys, make_node, register_object, with_attrs
from ._opt_main import opt_main
from ._paths import cmake_dir, include_dir
from ._tensor import DataType, NDArray
from ._text import ParseError, format_text, load_text_file, parse_text, save_text_file, to_text
from ._warnings import ModelWarning
from .egraph import EGraph

__version__: str = _core.version

_core.set_hooks(get_class, _convert.convert, DataType, _enums.make_enum, ParseError, _diagnose.diagnostic_error)
_core.set_warning_handler(_warnings.warn)
_core.watch_signals(_threading.main_thread().ident or 0)
_os.register_at_fork(after_in_child=lambda: _core.watch_signals(_threading.get_ident()))

# Pickles, warning filters and tracebacks name a class by its module, which must be one that stays.
for _class in (
    DataType,
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Difference,
    ModelWarning,
    ParseError,
    Reflector,
    UnsupportedOperatorWarning,
):
    _class.__module__ = __name__


def library_path() -> str:
    """Return the shared library that exports the C API, for `ctypes.CDLL`."""
    return _core.__file__


__all__ = [
    "Array",
    "DataType",
    "Definitions",
    "Diagnostic",
    "DiagnosticError",
    "Diagnostics",
    "Difference",
    "DominatorTree",
    "EGraph",
    "Effects",
    "Folder",
    "FreeVariableSets",
    "Interner",
    "Language",
    "Lexicon",
    "Lowerer",
    "Map",
    "ModelWarning",
    "Mutator",
    "NDArray",
    "Object",
    "PackedFunc",
    "ParseError",
    "Reflector",
    "ReflectorNode",
    "Subgraph",
    "Traverser",
    "UnsupportedOperatorWarning",
    "Users",
    "WalkAction",
    "backend",
    "children",
    "cmake_dir",
    "diagnose",
    "editor",
    "effects_of",
    "egraph",
    "field",
    "first_difference",
    "flow",
    "fold",
    "format_text",
    "free_variables",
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
    "load_text_file",
    "lower",
    "make_node",
    "map_children",
    "mutate",
    "node",
    "opt_main",
    "parse_text",
    "parse_with_recovery",
    "pattern",
    "post_order_visit",
    "register_func",
    "register_object",
    "renew_binders",
    "rewrite",
    "save_binary",
    "save_binary_file",
    "save_json",
    "save_json_file",
    "save_text_file",
    "splice",
    "structural_equal",
    "structural_hash",
    "substitute",
    "substitute_free",
    "testing",
    "to_dot",
    "to_text",
    "transform",
    "traverse",
    "variable_aware_hash",
    "walk",
    "with_attrs",
]
