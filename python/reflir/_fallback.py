"""Handing the calls that have no kernel to ONNX Runtime."""

import tempfile
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._core import ReflectorNode
from ._functions import get_global_func
from ._graph import Reflector
from ._warnings import warn
from .backend import register_target

_Arrays: TypeAlias = dict[str, np.ndarray[Any, np.dtype[Any]]]
_TARGET = "reflir.onnxruntime"


def _run_there(graph: Reflector, feeds: _Arrays, outputs: list[str]) -> _Arrays:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # The results check rewrites, so the calls must run as they stand.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    with tempfile.TemporaryDirectory() as folder:
        graph.save(path := Path(folder, "part.onnx"))
        try:
            # Its own fallback prints to standard output.
            session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"], enable_fallback=False)
            found = session.run(outputs, feeds)
        except Exception as error:  # Its errors have no other base.
            said = error.object.decode(errors="backslashreplace") if isinstance(error, UnicodeDecodeError) else error
            raise ValueError(f"ONNX Runtime failed too: {said}") from None
    for name, value in zip(outputs, found, strict=True):
        if not isinstance(value, np.ndarray):
            raise TypeError(f"the value {name!r} is not a tensor")
    return dict(zip(outputs, found, strict=True))


@cache
def _register() -> None:
    register_target(_TARGET, _run_there, replace=True)


def _kernel_name(node: ReflectorNode) -> str:
    attrs = node.call.attrs if node.call and node.is_opaque else None
    return f"{attrs.domain or 'ai.onnx'}.{attrs.op_type}" if attrs else node.op


def _lacks_kernel(error: KeyError) -> bool:
    return "there is no kernel for the operator" in str(error)


def _unless_kernel_lacks(graph: Reflector, feeds: Mapping[str, ArrayLike]) -> _Arrays | None:
    """Return None if a call without a kernel is left, as in a part that the model already had."""
    try:
        return graph.run(feeds)
    except KeyError as error:
        if _lacks_kernel(error):
            return None
        raise


def run_with_fallback(graph: Reflector, feeds: Mapping[str, ArrayLike], outputs: list[str]) -> _Arrays:
    """Do as `Reflector.run` says of its `fallback`."""
    try:
        return graph.run(feeds, outputs)
    except KeyError as error:
        if not _lacks_kernel(error) or find_spec("onnxruntime") is None:
            raise
        cause = error.args[0]
    _register()
    needed = graph.cut(outputs=outputs or list(graph.outputs))
    unread = {node.name for node in graph.inputs} - {node.name for node in needed.inputs}
    feeds = {name: feed for name, feed in feeds.items() if name not in unread}
    ours = {*get_global_func("eval.ListKernels")(), "If", "Loop", "Scan"}
    split = needed.partition(lambda node: _kernel_name(node) not in ours, target=_TARGET)
    # Only a tensor of a known dtype can pass between the two.
    ends = (node for part in split.parts().values() for node in (*part.inputs, *part.outputs.values()))
    try:
        results = _unless_kernel_lacks(split, feeds) if all(node.dtype for node in ends) else None
        ran = "the whole graph" if results is None else "those calls"
        results = results or needed.run(feeds, target=_TARGET)
    except ValueError as error:
        raise ValueError(f"{cause}, and {error}") from None
    warn(f"{cause}, so ONNX Runtime ran {ran}")
    return results
