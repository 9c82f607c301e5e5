"""The `reflir` command: show, convert, diff, run, optimize and config."""

import argparse
import importlib.metadata
import io
import json
import math
import os
import sys
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import (
    Reflector,
    ReflectorNode,
    UnsupportedOperatorWarning,
    cmake_dir,
    first_difference,
    include_dir,
    ir,
    limits,
    load,
    load_plugin,
    structural_equal,
)
from ._compare import count_operators, relative_error
from .transform import PassReport, get_pass, standard_passes

__all__ = ["main"]

_FAILED = 1
_DIFFERENT = 1
_TROUBLE = 2  # wrong usage, and any failure of diff, whose 1 is taken
_BROKEN_PIPE = 141
_INTERRUPTED = 130

_Arrays = dict[str, np.ndarray[Any, Any]]


def _escaped(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # How a byte that is not UTF-8 arrives.
        return f"\\x{ord(character) & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escaped(c) for c in text)


def _print_table(rows: Sequence[Sequence[str]], left_columns: int) -> None:
    cells = [[_printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 64) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = ((str.ljust if i < left_columns else str.rjust)(cell, widths[i]) for i, cell in enumerate(row))
        print("  ".join(padded).rstrip())


def _print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _load(path: Path, init: Path | None, inputs: str | None) -> Reflector:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnsupportedOperatorWarning)
        return load(path, init, json.loads(inputs) if inputs and inputs.lstrip().startswith("{") else inputs)


def _shape(node: ReflectorNode) -> list[int | str] | None:
    shape = None if node.unknown_reason else node.shape
    return None if shape is None else [size if isinstance(size, int) else str(size) for size in shape]


def _count(node: ReflectorNode) -> int:
    shape = _shape(node) or []
    return math.prod(size if isinstance(size, int) else 0 for size in shape)


def _show(args: argparse.Namespace) -> int:
    graph = _load(args.model, args.init, args.inputs)
    if args.text:
        graph.dump_graph()
        return 0
    weights = {node.name: node for node in graph.weights}
    parameters: dict[str, int] = {}
    for weight in weights.values():  # A shared weight counts once, with its first reader.
        owner = weight.users[0] if weight.users else weight
        parameters[owner.name] = parameters.get(owner.name, 0) + _count(weight)
    total = sum(parameters.values())
    if args.json:
        values = [
            {
                "name": node.name,
                "op": node.op,
                "dtype": node.dtype,
                "shape": _shape(node),
                "storage": node.storage or None,
                "inputs": [operand.name for operand in node.inputs],
                "parameters": parameters.get(node.name, 0),
                "weight": node.name in weights,
            }
            for node in graph
        ]
        summary = {"inputs": [node.name for node in graph.inputs], "outputs": list(graph.outputs), "parameters": total}
        _print_json({**summary, "unsupported": graph.unsupported_ops, "values": values})
        return 0

    rows = [["value", "operator", "type", "parameters"]]
    for node in graph:
        count = parameters.get(node.name, 0)
        if args.all or count or node.is_output or not (node.name in weights or node.op == "Constant"):
            rows.append([node.name, node.op, str(node.type), f"{count:,}" if count else ""])
    _print_table(rows, left_columns=3)
    print(f"\n{len(graph):,} values, {total:,} parameters in {len(weights):,} tensors")
    print(_printable(f"outputs: {', '.join(graph.outputs)}"))
    if untyped := [node.name for node in graph.inputs if node.unknown_reason and node.users]:
        listed = ", ".join(untyped[:5]) + (f" and {len(untyped) - 5} more" if len(untyped) > 5 else "")
        print(_printable(f"inputs without a type (give them with --inputs): {listed}"))
    if unsupported := graph.unsupported_ops:
        print(_printable("unsupported operators: " + ", ".join(f"{op} ({n})" for op, n in unsupported.items())))
    return 0


def _convert(args: argparse.Namespace) -> int:
    _load(args.model, args.init, args.inputs).save(args.output, opset=args.opset)
    return 0


def _brief(value: object) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 120 else text[:120] + "..."


def _nested_change(old: ir.Expr | None, new: ir.Expr | None) -> tuple[str, str, str] | None:
    """The values inside a function are not matched by name, so only the first difference is found."""
    found = first_difference(old, new, map_free_vars=True)
    return found and (f"function at {found.path or 'its root'}", _brief(found.lhs), _brief(found.rhs))


def _operands(node: ReflectorNode) -> list[str]:
    """The inputs' names, with an underscore for each absent operand that comes before one of them."""
    names = [operand.name for operand in node.inputs]
    for position, arg in enumerate(node.call.args if node.call else ()):
        if arg is None and position < len(names):
            names.insert(position, "_")
    return names


def _changes(old: ReflectorNode, new: ReflectorNode) -> Iterator[tuple[str, str, str]]:
    """Yield each aspect in which two values of one name differ, with both forms of it."""
    if old.op != new.op:
        yield "op", old.op, new.op
    if str(old.type) != str(new.type):
        yield "type", str(old.type), str(new.type)
    before, after = _operands(old), _operands(new)
    if before != after:
        yield "inputs", str(before), str(after)
    if old.call and new.call and old.output_index == 0:
        functions = ([arg for arg in call.args if isinstance(arg, ir.Function)] for call in (old.call, new.call))
        yield from filter(None, map(_nested_change, *functions))
    if old.op == new.op and not old.is_input:
        old_attrs, new_attrs = old.attrs, new.attrs
        for key in {**old_attrs, **new_attrs}:
            if not structural_equal(old_attrs.get(key), new_attrs.get(key)):
                yield key, _brief(old_attrs.get(key)), _brief(new_attrs.get(key))


def _differences(old: Reflector, new: Reflector) -> list[dict[str, str]]:
    found: list[dict[str, str]] = []
    remaining = {node.name: node for node in new}
    for node in old:
        if (other := remaining.pop(node.name, None)) is None:
            found.append({"change": "removed", "name": node.name, "old": f"{node.op} {node.type}"})
            continue
        for what, before, after in _changes(node, other):
            found.append({"change": "changed", "name": node.name, "what": what, "old": before, "new": after})
    found += ({"change": "added", "name": n.name, "new": f"{n.op} {n.type}"} for n in remaining.values())

    def interface(graph: Reflector) -> dict[str, str]:
        outputs = [key if key == node.name else f"{node.name} as {key}" for key, node in graph.outputs.items()]
        return {"inputs": str([node.name for node in graph.inputs]), "outputs": str(outputs)}

    for (what, before), after in zip(interface(old).items(), interface(new).values(), strict=True):
        if before != after and (what == "outputs" or not found):
            found.append({"change": "changed", "name": "", "what": what, "old": before, "new": after})
    for name in sorted({*old.module.functions, *new.module.functions} - {"main"}):
        if change := _nested_change(old.module.functions.get(name), new.module.functions.get(name)):
            found.append({"change": "changed", "name": name, "what": change[0], "old": change[1], "new": change[2]})
    return found


def _diff(args: argparse.Namespace) -> int:
    found = _differences(_load(args.old, args.init, args.inputs), _load(args.new, args.new_init, args.inputs))
    if args.json:
        _print_json({"equal": not found, "differences": found})
    for entry in [] if args.json else found:
        name = entry["name"] or "graph"
        if entry["change"] == "changed":
            line = f"~ {name}: {entry['what']} {entry['old']} -> {entry['new']}"
        else:
            line = f"- {name}: {entry['old']}" if "old" in entry else f"+ {name}: {entry['new']}"
        print(_printable(line))
    return _DIFFERENT if found else 0


def _read_feed(feed: str) -> _Arrays:
    """Read `FILE.npz` or `NAME=FILE.npy`. A name or a path may itself hold an equals sign."""
    splits = [("", feed), *((feed[:i], feed[i + 1 :]) for i, c in enumerate(feed) if c == "=")]
    name, path = next((split for split in splits if Path(split[1]).exists()), splits[-1])
    with open(path, "rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise ValueError(f"{path}: this is not a .npy or .npz file")
    try:
        content = np.load(path, allow_pickle=False)
        if isinstance(content, np.ndarray):
            if not name:
                raise ValueError(f"say which input it is for, as in --feed NAME={path}")
            return {name: content}
        with content:
            if name:
                raise ValueError("a .npz file names its own arrays, so give it without NAME=")
            return dict(content)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path}: {error}") from error


def _random_feeds(graph: Reflector, given: _Arrays, sizes: dict[str, int], seed: int) -> _Arrays:
    """Weights are scaled, and their vectors positive, so that a deep net's values stay finite."""
    named = {size for node in graph.inputs for size in _shape(node) or [] if isinstance(size, str)}
    if unknown := sizes.keys() - named:
        raise ValueError(f"no input has the size {min(unknown)!r}; the named sizes are {sorted(named)}")
    for node in graph.inputs:
        if node.name in given:
            pairs = zip(_shape(node) or [], given[node.name].shape, strict=False)  # Running reports a wrong rank.
            sizes.update((size, n) for size, n in pairs if isinstance(size, str))
    generator = np.random.default_rng(seed)
    weights = {node.name for node in graph.weights}
    feeds: _Arrays = {}
    for node in graph.inputs:
        declared = _shape(node)
        if node.name in given or declared is None or node.dtype is None:
            continue
        shape = [size if isinstance(size, int) else sizes.get(size, 1) for size in declared]
        values = generator.uniform(-1, 1, shape) if "float" in node.dtype else np.zeros(shape)
        if node.name in weights:
            values = 0.75 + values / 4 if len(shape) == 1 else values / math.sqrt(max(1, math.prod(shape[1:])))
        feeds[node.name] = np.asarray(values).astype(str if node.dtype == "string" else node.dtype)
    return feeds


def _plain(value: Any) -> Any:
    """JSON has no NaN, infinity, bytes or complex number, so those become strings."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    finite = isinstance(value, float) and math.isfinite(value)
    return value if finite or isinstance(value, (int, str)) else str(value)


def _run(args: argparse.Namespace) -> int:
    graph = _load(args.model, args.init, args.inputs)
    feeds = {name: array for feed in args.feed for name, array in _read_feed(feed).items()}
    if args.random:
        feeds |= _random_feeds(graph, feeds, dict(args.size), args.seed)
    results = graph.run(feeds, outputs=args.output or None, target=args.target)
    if args.save:
        _save_arrays(args.save, results)
    if args.json:
        _print_json(
            {
                name: {"dtype": graph[name].dtype or a.dtype.name, "shape": a.shape, "values": _plain(a.tolist())}
                for name, a in results.items()
            }
        )
        return 0
    for name, array in results.items():
        print(_printable(f"{name}: {graph[name].dtype or array.dtype.name}{list(array.shape)}"))
        print(np.array2string(array, threshold=24, max_line_width=100))
    return 0


def _outputs_agree(old: Reflector, new: Reflector, args: argparse.Namespace) -> bool:
    feeds = {name: array for feed in args.feed for name, array in _read_feed(feed).items()}
    feeds |= _random_feeds(old, feeds, dict(args.size), args.seed)
    expected, found = (graph.run(feeds, target=args.target) for graph in (old, new))
    errors = {name: relative_error(array, found[name]) for name, array in expected.items()}
    print()
    for name, error in errors.items():
        verdict = "agrees" if error <= args.tolerance else "differs"
        print(_printable(f"{name}: {verdict}, with an error of {error:.1e} of its largest value"))
    return all(error <= args.tolerance for error in errors.values())


def _optimize(args: argparse.Namespace) -> int:
    passes = [get_pass(name) for name in args.passes] or standard_passes(max_fold_bytes=args.max_fold_bytes)
    graph = _load(args.model, args.init, args.inputs)
    positions = iter(range(1, len(passes) + 1))

    def progress(report: PassReport, _module: ir.Module) -> None:
        fired = ", ".join(f"{rule} {count:,}" for rule, count in report.fired.items())
        outcome = fired or ("changed" if report.changed else "no change")
        line = f"[{next(positions)}/{len(passes)}] {report.name:<18} {report.seconds:7.3f} s  {outcome}"
        print(_printable(line), file=sys.stderr, flush=True)

    dump = sys.stderr if args.dump else None
    optimized = graph.optimize(passes, verify=args.verify, dump=dump, on_pass=None if args.quiet else progress)
    before, after = count_operators(graph.module), count_operators(optimized.module)
    rows = [[op, f"{before[op]:,}", f"{after[op]:,}"] for op in sorted(before | after)]
    total = ["total", f"{before.total():,}", f"{after.total():,}"]
    _print_table([["operator", "before", "after"], *rows, total], left_columns=1)
    if unbound := sum(node.is_input for node in optimized.weights):
        print(f"\n{unbound:,} weights are inputs without values, so nothing was folded into them")
    if args.check and not _outputs_agree(graph, optimized, args):
        raise ValueError(f"the outputs differ by more than {args.tolerance:g}, so '{args.output}' was not written")
    optimized.save(args.output, opset=args.opset)
    return 0


def _config(args: argparse.Namespace) -> int:
    print(cmake_dir() if args.cmake_dir else include_dir())
    return 0


def _save_arrays(path: Path, arrays: _Arrays) -> None:
    """Like numpy.savez, which would refuse an array called 'file' and could leave half a file."""
    for name in arrays:
        if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in name):
            raise ValueError(f"a .npz file cannot hold the name '{name}'")
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with zipfile.ZipFile(draft, "x") as archive:
            for name, array in arrays.items():
                with archive.open(name + ".npy", "w", force_zip64=True) as member:
                    np.save(member, array.astype(str) if array.dtype.kind in "OT" else array, allow_pickle=False)
        draft.replace(path)
    except OSError as error:
        raise OSError(f"cannot write '{path}': {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


def _size(text: str) -> tuple[str, int]:
    name, _, number = text.rpartition("=")
    if not name or not number.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a name and a number, as in batch=8, but found {text!r}")
    return name, int(number)


def _version() -> str:
    try:
        return importlib.metadata.version("reflir")
    except importlib.metadata.PackageNotFoundError:
        return "(not installed)"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reflir",
        description="Inspect, convert, compare, run and optimise ONNX, Caffe2 and reflir models.",
        epilog="A model's format is detected from its content. See 'reflir COMMAND --help' for each command.",
        allow_abbrev=False,  # An abbreviation would stop working when an option is added.
    )
    parser.add_argument("--version", action="version", version=f"reflir {_version()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(handler: Any, summary: str, *models: str) -> argparse.ArgumentParser:
        description = summary[0].upper() + summary[1:]
        sub = commands.add_parser(handler.__name__[1:], help=summary, description=description, allow_abbrev=False)
        sub.set_defaults(handler=handler)
        for model in models:
            sub.add_argument(model, type=Path, help="a model file")
        sub.add_argument("--init", type=Path, metavar="FILE", help=f"Caffe2's init net for {models[0]}")
        example = '{"x": {"dtype": "float32", "shape": [1, "n"]}}'
        sub.add_argument("--inputs", metavar="JSON", help=f"input types, as a file or as text: {example}")
        sub.add_argument("--plugin", action="append", default=[], metavar="LIBRARY", help="load this plugin first")
        sub.add_argument("--limit", action="append", default=[], type=_size, metavar="NAME=N", help="change a limit")
        return sub

    show = command(_show, "list values, shapes and parameter counts", "model")
    style = show.add_mutually_exclusive_group()
    style.add_argument("--all", action="store_true", help="give weights and constants rows of their own")
    style.add_argument("--text", action="store_true", help="print each call with its operands and attributes")
    style.add_argument("--json", action="store_true", help="print JSON")

    convert = command(_convert, "save in another format, or draw", "model")
    convert.add_argument("output", type=Path, help="ends in .json, .rfl, .onnx, .dot or .svg (needs Graphviz)")
    convert.add_argument("--opset", type=int, help="the ONNX operator set to write")

    diff = command(_diff, "compare two models by name; exit with 0 if equal, 1 if not, 2 on trouble", "old", "new")
    diff.add_argument("--new-init", type=Path, metavar="FILE", help="Caffe2's init net for new")
    diff.add_argument("--json", action="store_true", help="print JSON")

    run = command(_run, "evaluate a model", "model")
    run.add_argument("--feed", action="append", default=[], metavar="FEED", help="NAME=FILE.npy or FILE.npz")
    run.add_argument("--random", action="store_true", help="make up the inputs that are not fed")
    run.add_argument("--size", action="append", default=[], type=_size, metavar="NAME=N", help="for --random")
    run.add_argument("--seed", type=int, default=0, help="for --random (default: 0)")
    run.add_argument("--output", action="append", metavar="NAME", help="any value (default: the graph's outputs)")
    run.add_argument("--target", default="cpu", help="where to run (default: cpu)")
    run.add_argument("--save", type=Path, metavar="FILE", help="write the results as .npz")
    run.add_argument("--json", action="store_true", help="print JSON, with every element")

    optimize = command(_optimize, "run the standard passes, and count operators before and after", "model")
    add = optimize.add_argument
    add("output", type=Path, help="ends in .json, .rfl, .onnx, .dot or .svg")
    add("--opset", type=int, help="the ONNX operator set to write")
    choice = optimize.add_mutually_exclusive_group()
    choice.add_argument("--pass", dest="passes", action="append", default=[], metavar="NAME", help="run these instead")
    choice.add_argument("--max-fold-bytes", type=int, metavar="N", help="the limit on folding (default: 1048576)")
    add("--verify", action="store_true", help="check scopes, types and names after each pass")
    add("--dump", action="store_true", help="print the graph after each pass that changes it")
    add("--quiet", action="store_true", help="show no progress")
    add("--check", action="store_true", help="run both graphs, and write nothing if their outputs differ")
    add("--tolerance", type=float, default=1e-4, help="for --check, of an output's largest value (default: 1e-4)")
    add("--feed", action="append", default=[], metavar="FEED", help="for --check; other inputs are made up")
    add("--size", action="append", default=[], type=_size, metavar="NAME=N", help="for --check")
    add("--seed", type=int, default=0, help="for --check (default: 0)")
    add("--target", default="cpu", help="for --check (default: cpu)")

    summary = "print the folders that a C++ plugin is built against"
    config = commands.add_parser(
        "config", help=summary, description=summary[0].upper() + summary[1:], allow_abbrev=False
    )
    config.set_defaults(handler=_config, plugin=[], limit=[])
    folder = config.add_mutually_exclusive_group(required=True)
    folder.add_argument("--include-dir", action="store_true", help="for the compiler's -I")
    folder.add_argument("--cmake-dir", action="store_true", help="for CMake's reflir_DIR")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a name that the terminal's encoding lacks.
    try:
        for plugin in args.plugin:
            load_plugin(plugin)
        with limits.override(**dict(args.limit)):
            code: int = args.handler(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `reflir show model | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError, MemoryError) as error:
        message = "out of memory" if isinstance(error, MemoryError) or not error.args else error.args[-1]
        path = f"'{error.filename}': " if isinstance(error, OSError) and error.filename else ""
        context = "--inputs is not valid JSON: " if isinstance(error, json.JSONDecodeError) else path
        print(_printable(f"reflir: {context}{message}"), file=sys.stderr)
        return _TROUBLE if args.handler is _diff else _FAILED
    return code
