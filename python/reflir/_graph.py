"""Reflector: load, query, edit, draw and run a whole model by name."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TextIO, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core, ir
from ._compare import must_stay
from ._core import ReflectorNode, Subgraph
from ._tensor import NDArray
from .pattern import Pattern, call
from .transform import PassLike, PassReport, run_passes, standard_passes

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | bytes | bytearray | memoryview
InputTypes: TypeAlias = Path | Mapping[str, Mapping[str, Any] | ir.Type]
Node: TypeAlias = ReflectorNode | str

# Beyond this, Graphviz takes many seconds and the picture is too large to read.
_MOST_VALUES_DRAWN = 2000
# Held only while a Reflector's graph is compared and replaced.
_REPLACING = threading.Lock()


class UnsupportedOperatorWarning(UserWarning):
    """A model calls operators that were imported as opaque calls."""


def _input_type(spec: Mapping[str, Any] | ir.Type) -> ir.Type:
    if isinstance(spec, ir.Type):
        return spec
    if not isinstance(spec, Mapping) or set(spec) != {"dtype", "shape"}:
        raise ValueError(f"expected a dict with the keys 'dtype' and 'shape' but found {spec!r}")
    shape = spec["shape"]
    if shape is None:
        return ir.TensorType((), spec["dtype"], ranked=False)
    if isinstance(shape, str | int) or any(s is None or (isinstance(s, str) and s.isdigit()) for s in shape):
        raise ValueError(f"a shape is a list of numbers and of names such as 'batch', not {shape!r}")
    return ir.TensorType(shape, spec["dtype"])


def _input_types(inputs: InputTypes | None) -> Mapping[str, ir.Type]:
    if isinstance(inputs, str | os.PathLike):
        return _core.load_input_types(inputs)
    types = {}
    for name, spec in dict(inputs or {}).items():
        try:
            types[name] = _input_type(spec)
        except (TypeError, ValueError) as error:
            raise type(error)(f"input {name!r}: {error}") from None
    return types


def _name(node: Node) -> _core.NodeName:
    return _core.NodeName(node) if isinstance(node, ReflectorNode) else _core.NodeName.of(node)


def _names(nodes: Node | Iterable[Node]) -> list[_core.NodeName]:
    return [_name(node) for node in ([nodes] if isinstance(nodes, str | ReflectorNode) else nodes)]


def svg_of(drawing: str) -> str:
    import subprocess  # Slow to import, and needed only here.

    try:
        done = subprocess.run(["dot", "-Tsvg"], input=drawing, capture_output=True, encoding="utf-8")
    except FileNotFoundError:
        raise FileNotFoundError("SVG needs Graphviz's 'dot' on the PATH; install it, or save a .dot file") from None
    if done.returncode != 0:
        raise OSError(f"Graphviz failed with code {done.returncode}: {done.stderr.strip()}")
    return done.stdout


class Reflector:
    """A view of a module's function "main", with every type inferred.

    Methods take a node or its name. An edit that fails leaves the graph unchanged. A node that was found before an
    edit still describes the old graph, and passing it to a method means the value that now has its name. Threads may
    edit one Reflector, and each edit is applied to the result of those before it.
    """

    __slots__ = ("__weakref__", "_graph")

    def __init__(self, module: ir.Module | None = None) -> None:
        self._graph = _core.Graph() if module is None else _core.Graph.from_module(module)

    def init(self, module: ir.Module) -> None:
        """View this module instead."""
        self._graph = _core.Graph.from_module(module)

    def reset_graph(self) -> None:
        """Become empty."""
        self._graph = _core.Graph()

    def load_graph(
        self, path: Source, init: Path | None = None, inputs: InputTypes | None = None, *, map_file: bool = False
    ) -> None:
        """View this model instead. The arguments are those of `load`."""
        if isinstance(path, bytes | bytearray | memoryview):
            self._graph = _core.Graph.from_bytes(bytes(path), init, _input_types(inputs))
        else:
            self._graph = _core.Graph.from_file(os.fspath(path), init, _input_types(inputs), map_file)

    def save(self, path: Path, *, opset: int | None = None, external_data: bool | None = None) -> None:
        """Write the format that the extension names: .json, .rfl, .rir, .onnx, .dot or .svg.

        `opset` and `external_data` are for ONNX, and by default are as in the model that was loaded.
        """
        if opset is not None and not -(2**63) <= opset < 2**63:
            raise ValueError(f"there is no opset {opset}")
        if os.fspath(path).lower().endswith(".svg") and opset is None and external_data is None:
            _core.write_file(path, self.to_svg().encode())
        else:
            self._graph.save(path, opset or 0, external_data)

    def __copy__(self) -> Self:
        return self._holding(self._graph)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.module,)

    def _holding(self, graph: _core.Graph) -> Self:
        other = object.__new__(type(self))
        other._graph = graph
        return other

    def _edit(self, change: Callable[[_core.Graph], _core.Graph]) -> None:
        """An edit runs without the GIL. If another has ended meanwhile, it is made again on the result."""
        while True:
            before = self._graph
            after = change(before)
            with _REPLACING:
                if self._graph is before:
                    self._graph = after
                    return

    @property
    def module(self) -> ir.Module:
        """The module whose function `main` this views, with every type inferred."""
        return self._graph.module()

    @property
    def inputs(self) -> list[ReflectorNode]:
        """In the order of the function's parameters."""
        return self._graph.inputs()

    @property
    def outputs(self) -> dict[str, ReflectorNode]:
        """Each output's name and its value, whose own name may differ."""
        graph = self._graph
        return {name: node for name in graph.output_names() if (node := graph.find_output(name))}

    @property
    def weights(self) -> list[ReflectorNode]:
        """Constant tensors of floats or 8-bit integers, and the inputs and fills that serve only as weights."""
        return self._graph.weights()

    @property
    def unsupported_ops(self) -> dict[str, int]:
        """How often the model calls each operator that its importer did not know."""
        return dict(self._graph.unsupported_ops())

    def __len__(self) -> int:
        return self._graph.size()

    def __iter__(self) -> Iterator[ReflectorNode]:
        return iter(self._graph.nodes())

    def __contains__(self, node: Node) -> bool:
        if not isinstance(node, ReflectorNode):
            return self.find_node(node) is not None
        try:
            self[node]
        except KeyError:
            return False
        return True

    def __getitem__(self, node: Node) -> ReflectorNode:
        """Return the current node, or raise a KeyError that suggests the nearest name."""
        return self._graph.get_node(_name(node))

    def find_node(self, name: str) -> ReflectorNode | None:
        """Return the value or output of this name."""
        return self._graph.find_node(name)

    def find_input(self, name: str) -> ReflectorNode | None:
        """Return the input of this name, or None."""
        return self._graph.find_input(name)

    def find_output(self, name: str) -> ReflectorNode | None:
        """Return the value that the graph gives under this name, or None."""
        return self._graph.find_output(name)

    def find_next_node(self, node: Node | None = None) -> ReflectorNode | None:
        """Return the first node in topological order, or the one after `node`. None follows the last."""
        return self._graph.next_node(None if node is None else _name(node))

    def find_all_nodes(self, filter: Callable[[ReflectorNode], object] | None = None) -> list[ReflectorNode]:
        """Return the nodes that pass the filter, in topological order."""
        return [node for node in self if filter is None or filter(node)]

    def find_subgraph(self, nodes: Iterable[Node]) -> Subgraph:
        """Return these nodes and all on paths between them."""
        return self._graph.subgraph(_names(nodes))

    def get_attrs(self, node: Node) -> dict[str, Any]:
        """Return every attribute, defaults included."""
        return dict(self[node].attrs)

    def set_attrs(self, node: Node, attrs: Mapping[str, Any]) -> None:
        """Change these attributes, keep the others, and infer the types that depend on them again."""
        maker = self[node].call
        coded = ir._with_dtype_codes(maker.op, attrs) if maker else attrs
        self._edit(lambda graph: graph.with_attrs(_name(node), coded))

    def set_input_types(self, inputs: InputTypes) -> None:
        """Give inputs new types, in the form that `load` takes."""
        types = _input_types(inputs)
        self._edit(lambda graph: graph.with_input_types(types))

    def replace_all_uses(self, node: Node, replacement: Node | ir.Expr) -> None:
        """Make whatever reads `node`, outputs included, read `replacement`, which may itself read `node`."""

        def change(graph: _core.Graph) -> _core.Graph:
            expr = replacement if isinstance(replacement, ir.Expr) else graph.get_node(_name(replacement)).expr
            return graph.with_replaced(_name(node), expr)

        self._edit(change)

    def bind(self, values: Mapping[str, ArrayLike]) -> Self:
        """Return a new Reflector in which these inputs are constants. The arrays are copied."""
        return self._holding(self._graph.with_bound(self._tensors(values)))

    def fix_sizes(self, sizes: Mapping[str, int]) -> Self:
        """Return a new Reflector in which these named sizes are numbers, as in `{"batch": 1}`."""
        return self._holding(self._graph.fix_sizes(sizes))

    def cut(self, inputs: Node | Iterable[Node] | None = None, outputs: Node | Iterable[Node] | None = None) -> Self:
        """Return a new Reflector that computes exactly these outputs from these inputs, and from its weights.

        Without outputs it has this graph's, and without inputs those of this graph's that it needs.
        """
        return self._holding(self._graph.cut(_names(inputs or ()), _names(outputs or ())))

    def to_float16(
        self,
        keep: str | Iterable[str] = (),
        *,
        samples: Iterable[Mapping[str, ArrayLike]] = (),
        tolerance: float = 1e-2,
    ) -> Self:
        """Return a new Reflector that computes in float16, but for its interface and operators that need range.

        The values and the operators that `keep` names stay float32. With `samples`, so do as many others as it takes
        for each output to stay within `tolerance` of its largest value on those inputs.
        """

        if not tolerance >= 0:
            raise ValueError(f"the tolerance cannot be {tolerance}")
        given = [keep] if isinstance(keep, str) else list(keep)
        if runs := [(feeds, self.run(feeds, fallback=True)) for feeds in samples]:
            given += must_stay(self, lambda more: self.to_float16([*given, *more]), runs, tolerance)
        return self._holding(self._graph.to_float16(given))

    def freeze_defaults(self) -> Self:
        """Return a new Reflector in which the inputs that have a default are constants, which passes may fold."""
        return self._holding(self._graph.freeze_defaults())

    def drop_unused_inputs(self) -> Self:
        """Return a new Reflector without the inputs that nothing reads."""
        return self._holding(self._graph.drop_unused_inputs())

    def partition(
        self,
        supported: Callable[[ReflectorNode], object] | Pattern | str | Iterable[Pattern | str],
        *,
        target: str = "",
        name: str = "",
        domain: str = "local",
        min_calls: int = 1,
    ) -> Self:
        """Return a new Reflector in which the supported calls have moved into as few functions as can be.

        `supported` is a predicate on calls, or patterns and operators' names. The calls of one match stay together.
        `run` hands the functions to `target`. They are called after `name`, and ONNX gets them as local functions
        of `domain`. A function that would have fewer than `min_calls` calls is not made.
        """
        if min_calls < 1:
            raise ValueError(f"min_calls cannot be {min_calls}")
        if callable(supported):
            return self._holding(_core.partition_if(self._graph, supported, target, name, domain, min_calls))
        listed = [supported] if isinstance(supported, Pattern | str) else supported
        patterns = [(one if isinstance(one, Pattern) else call(one))._core for one in listed]
        return self._holding(_core.partition_by(self._graph, patterns, target, name, domain, min_calls))

    def parts(self) -> dict[str, Self]:
        """Return each function other than "main" as a model of its own, by name."""
        module = self.module
        names = (name for name in module.functions if name != "main")
        return {name: self._holding(_core.Graph.from_module(_core.function_as_model(module, name))) for name in names}

    def optimize(
        self,
        passes: PassLike | Iterable[PassLike] | None = None,
        *,
        fuse: bool = False,
        max_opset: int | None = None,
        positive_sizes: bool = False,
        verify: bool = False,
        dump: TextIO | None = None,
        on_pass: Callable[[PassReport, ir.Module], object] | None = None,
    ) -> Self:
        """Return a new Reflector after these passes, or else the standard ones. See `transform.run_passes`.

        `fuse` and `max_opset` are those of `transform.standard_passes`. `positive_sizes` promises that no symbolic size
        of an input will be 0, which lets more be folded.
        """
        if fuse and passes is not None:
            raise TypeError("fuse applies to the standard passes; among others, name the fusions that you want")
        chosen = standard_passes(fuse=fuse, max_opset=max_opset) if passes is None else passes
        module = _core.with_positive_sizes(self.module) if positive_sizes else self.module
        module = run_passes(module, chosen, verify=verify, dump=dump, on_pass=on_pass).module
        module = _core.with_plain_sizes(module) if positive_sizes else module
        return self._holding(_core.Graph.from_module(module))

    def export_node(self, node: Node) -> str:
        """Return the node with all that it depends on, as JSON."""
        return self._graph.export_node(_name(node))

    def import_node(self, text: str) -> ReflectorNode:
        """Add what `export_node` returned. Inputs are matched by name, and what the graph has already is reused."""
        added = []

        def change(graph: _core.Graph) -> _core.Graph:
            grown, node = graph.with_imported(text)
            added.append(node)
            return grown

        self._edit(change)
        return added[-1]

    def run(
        self,
        feeds: Mapping[str, ArrayLike],
        outputs: Iterable[Node] | None = None,
        *,
        target: str = "cpu",
        fallback: bool = False,
    ) -> dict[str, np.ndarray[Any, np.dtype[Any]]]:
        """Return these values, or else the graph's outputs. Only the inputs that they need must be fed.

        With `fallback`, the target "cpu" hands calls that have no kernel to ONNX Runtime if installed, and warns.
        """
        wanted = [outputs] if isinstance(outputs, str) else outputs or ()
        names = [self[node].name if isinstance(node, ReflectorNode) else node for node in wanted]
        if fallback and target == "cpu":
            from ._fallback import run_with_fallback  # It imports this module.

            return run_with_fallback(self, feeds, names)
        results = self._graph.run(self._tensors(feeds), names, target)
        return {name: tensor.numpy().copy() for name, tensor in results.items()}

    def _tensors(self, values: Mapping[str, ArrayLike]) -> dict[str, NDArray]:
        """An array keeps its dtype. Python's lists and numbers have none, so they take the input's if they fit it."""
        tensors = {}
        for name, value in values.items():
            node = self.find_node(name)
            dtype = node.dtype if node and not hasattr(value, "dtype") and not hasattr(value, "__dlpack__") else None
            try:
                lossy = dtype is not None and "float" not in dtype and np.asarray(value).dtype.kind in "fc"
                tensors[name] = NDArray(value, None if lossy and np.size(value) else dtype)
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"input {name!r}: {error}") from None
        return tensors

    def dump_graph(self, file: Path | TextIO | None = None) -> None:
        """Write a typed line for each value to standard output, a stream or a file."""
        if isinstance(file, str | os.PathLike):
            _core.write_file(file, str(self).encode())
        else:
            (sys.stdout if file is None else file).write(str(self))

    def __str__(self) -> str:
        return self._graph.text()

    def __repr__(self) -> str:
        return f"<Reflector of {len(self)} values, {len(self.inputs)} inputs and {len(self.outputs)} outputs>"

    def to_dot(self) -> str:
        """Return a Graphviz drawing of the operators, their shapes and the storage that they share."""
        return self._graph.dot()

    def to_svg(self) -> str:
        """Return the drawing as SVG. Raise an OSError if Graphviz is absent or fails."""
        return svg_of(self.to_dot())

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """In a notebook: the drawing if it can be made, and otherwise the start of the text."""
        problem = "it is too large"
        if len(self) <= _MOST_VALUES_DRAWN:
            try:
                return {"image/svg+xml": self.to_svg(), "text/plain": repr(self)}
            except OSError as error:
                problem = str(error)
        lines = str(self).splitlines()
        shown = lines if len(lines) <= 200 else [*lines[:200], "  ..."]
        return {"text/plain": "\n".join([f"{self!r}, not drawn: {problem}", *shown])}


def load(
    path: Source, init: Path | None = None, inputs: InputTypes | None = None, *, map_file: bool = False
) -> Reflector:
    """Read an ONNX, Caffe2 or reflir model from a path or from bytes. The format is detected from the content.

    `init` is Caffe2's init net. `inputs` gives types, as in `{"x": {"dtype": "float32", "shape": [1, "n"]}}`, or is
    the path of a JSON file of that form. Unknown operators are reported in one UnsupportedOperatorWarning.

    `map_file` maps the model's files instead of reading them, so that weights take no time or memory until they are
    used. It promises that nothing writes to those files in place while the model lives.
    """
    graph = Reflector()
    graph.load_graph(path, init, inputs, map_file=map_file)
    if unsupported := graph.unsupported_ops:
        message = f"these operators were imported as opaque calls: {', '.join(map(repr, unsupported))}"
        warnings.warn(message, UnsupportedOperatorWarning, stacklevel=2)
    return graph
