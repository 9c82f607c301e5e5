"""The `reflir` command: show, convert, diff, run, optimize, lsp and config."""

import argparse
import importlib.util
import itertools
import json
import math
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import (
    ParseError,
    Reflector,
    UnsupportedOperatorWarning,
    _any_graph,
    _core,
    cmake_dir,
    get_class,
    include_dir,
    ir,
    limits,
    load,
)
from ._compare import count_operators, relative_error
from ._console import Signalled, as_command, flush_or_discard, print_table, printable, report, take_streams
from ._diff import differences
from ._feeds import Arrays, has_finite, random_runs, read_feeds, save_arrays, trial_sizes
from ._plugins import load_any_plugin
from ._show import as_json, print_values
from ._text import text_for_reading
from ._warnings import warn
from .transform import PassReport, get_pass, standard_passes

__all__ = ["main"]

_FAILED = 1
_DIFFERENT = 1
_TROUBLE = 2  # wrong usage, and any failure of diff, whose 1 is taken
_BROKEN_PIPE = 141
_INTERRUPTED = 130
_STANDARD_INPUT = Path("/dev/stdin")
_CHECK_OPTIONS: dict[str, object] = {"tolerance": None, "feed": [], "size": [], "seed": 0, "target": "cpu"}
_MODEL_OPTIONS = (
    "fix_size",
    "cut_input",
    "cut_output",
    "freeze_defaults",
    "drop_unused_inputs",
    "float16",
    "keep",
    "cost",
)


def _print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _input_file(text: str) -> Path:
    return _STANDARD_INPUT if text == "-" else Path(text)


def _standard_input() -> bytes:
    if sys.stdin is None:
        raise ValueError("standard input is closed")
    return sys.stdin.buffer.read()


def _source(path: Path) -> Path | bytes:
    return _standard_input() if path is _STANDARD_INPUT else path


def _load(source: Path | bytes, init: Path | None, inputs: str | None) -> Reflector:
    types = json.loads(inputs) if inputs and inputs.lstrip().startswith("{") else inputs and _input_file(inputs)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnsupportedOperatorWarning)
        return load(source, init, types, map_file=True)  # A command ends soon, and saves by replacing a file.


def _load_any(path: Path, init: Path | None, inputs: str | None) -> object:
    """Return a Reflector for a model, and the root of any other graph."""
    source = (
        _source(path) if path is _STANDARD_INPUT or not path.is_fifo() else path.read_bytes()
    )  # A pipe is read once.
    try:
        return _load(source, init, inputs)
    except TypeError:
        root = _core.load_own_bytes(source) if isinstance(source, bytes) else _core.load_own_file(source)
        if root is None or isinstance(root, ir.Module | ir.Expr):
            raise
    if inputs:
        raise ValueError(f"'{path}' holds no model, so it has no use for --inputs")
    return root


def _warn_of_unused(args: argparse.Namespace, names: Iterable[str], switch: str) -> None:
    given = [f"--{name}" for name in names if getattr(args, name) != _CHECK_OPTIONS[name]]
    if given and not getattr(args, switch):
        hint = "; to fix the sizes of a model, give --fix-size" if switch == "check" and args.size else ""
        warn(f"without --{switch}, there is no use for {' and '.join(given)}{hint}")


def _prepared(graph: Reflector, args: argparse.Namespace) -> Reflector:
    if args.freeze_defaults:
        graph = graph.freeze_defaults()
    if args.fix_size:
        graph = graph.fix_sizes(dict(args.fix_size))
    return graph.cut(args.cut_input, args.cut_output) if args.cut_input or args.cut_output else graph


def _finished(graph: Reflector, args: argparse.Namespace) -> Reflector:
    graph = graph.drop_unused_inputs() if args.drop_unused_inputs else graph
    if args.keep and not args.float16:
        warn("without --float16, there is no use for --keep")
    return graph.to_float16(args.keep) if args.float16 else graph


def _load_and_edit(args: argparse.Namespace) -> object:
    graph = _load_any(args.model, args.init, args.inputs)
    if isinstance(graph, Reflector):
        return _finished(_prepared(graph, args), args)
    if given := [name for name in _MODEL_OPTIONS if getattr(args, name, None)]:
        raise ValueError(f"'{args.model}' holds no model, so it has no use for --{given[0].replace('_', '-')}")
    return graph


def _show(args: argparse.Namespace) -> int:
    graph = _load_and_edit(args)
    if args.text or not isinstance(graph, Reflector):
        if args.cost:
            warn("with --text, there is no use for --cost")
        root = graph.module if isinstance(graph, Reflector) else graph
        print(json.dumps(_any_graph.summary(root), indent=2) if args.json else text_for_reading(root))
    elif args.json:
        _print_json(as_json(graph, args.cost))
    else:
        print_values(graph, args.all, args.cost)
    return 0


def _convert(args: argparse.Namespace) -> int:
    graph = _load_and_edit(args)
    if isinstance(graph, Reflector):
        graph.save(args.output, opset=args.opset, external_data=args.external_data)
    elif args.opset is not None or args.external_data is not None:
        raise ValueError(f"'{args.model}' holds no model, so it has no use for ONNX's options")
    else:
        _any_graph.save(graph, args.output)
    return 0


def _diff(args: argparse.Namespace) -> int:
    old, new = _load_any(args.old, args.init, args.inputs), _load_any(args.new, args.new_init, args.inputs)
    if isinstance(old, Reflector) and isinstance(new, Reflector):
        found = differences(old, new)
    else:
        found = _any_graph.differences(*(one.module if isinstance(one, Reflector) else one for one in (old, new)))
    if args.json:
        _print_json({"equal": not found, "differences": found})
    for entry in [] if args.json else found:
        name = entry["name"] or "graph"
        if entry["change"] == "changed":
            line = f"~ {name}: {entry['what']} {entry['old']} -> {entry['new']}"
        else:
            line = f"- {name}: {entry['old']}" if "old" in entry else f"+ {name}: {entry['new']}"
        print(printable(line))
    return _DIFFERENT if found else 0


def _plain(value: Any) -> Any:
    """JSON has no NaN, infinity, bytes or complex number, so those become strings."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    finite = isinstance(value, float) and math.isfinite(value)
    return value if finite or isinstance(value, (int, str)) else str(value)


def _run(args: argparse.Namespace) -> int:
    _warn_of_unused(args, ["size", "seed"], "random")
    graph = _load(_source(args.model), args.init, args.inputs)
    feeds = read_feeds(args.feed)

    def run(arrays: Arrays) -> Arrays:
        return graph.run(arrays, outputs=args.output or None, target=args.target, fallback=True)

    if args.random:
        runs = (results for _, results in random_runs(graph, feeds, dict(args.size), args.seed, run))
        first = next(runs)
        usable = (
            one for one in itertools.chain([first], runs) if all(has_finite(a) or not a.size for a in one.values())
        )
        results = next(usable, first)
    else:
        results = run(feeds)
    if args.save:
        save_arrays(args.save, results)
    if args.json:
        _print_json(
            {
                name: {"dtype": graph[name].dtype or a.dtype.name, "shape": a.shape, "values": _plain(a.tolist())}
                for name, a in results.items()
            }
        )
        return 0
    for name, array in results.items():
        print(printable(f"{name}: {graph[name].dtype or array.dtype.name}{list(array.shape)}"))
        print(np.array2string(array, threshold=24, max_line_width=100))
    return 0


def _errors_at(old: Reflector, new: Reflector, runs: Iterable[tuple[Arrays, Arrays]], target: str) -> dict[str, float]:
    """Return each output's largest error: NaN if it held no finite number, and none if it had no elements."""
    dropped = {node.name for node in old.inputs} - {node.name for node in new.inputs}
    errors: dict[str, float] = {}
    for feeds, expected in runs:
        kept = {name: feed for name, feed in feeds.items() if name not in dropped}
        found = new.run(kept, target=target, fallback=True)
        for name, array in expected.items():
            error = relative_error(array, found[name])
            if error or array.size:
                errors[name] = float(
                    np.fmax(errors.get(name, math.nan), error if error or has_finite(array) else math.nan)
                )
        if len(errors) == len(expected) and all(map(has_finite, expected.values())):
            break
    return errors


def _check(old: Reflector, new: Reflector, args: argparse.Namespace) -> None:
    given, failures = read_feeds(args.feed), []
    for sizes in trial_sizes(old, given, dict(args.size)):
        runs = random_runs(
            old, given, sizes, args.seed, lambda feeds: old.run(feeds, target=args.target, fallback=True)
        )
        try:
            first = next(runs)
            break
        except (TypeError, ValueError, IndexError) as failure:
            failures.append(failure)
    else:
        raise failures[0]
    errors = _errors_at(old, new, itertools.chain([first], runs), args.target)
    print()
    if sizes:
        print(printable("checked with " + ", ".join(f"{name}={size}" for name, size in sizes.items())))
    for name in first[1]:
        if name not in errors:
            print(printable(f"{name}: has the same shape, but no elements to compare"))
        elif math.isnan(errors[name]):
            print(printable(f"{name}: could not be checked, since it held no finite number"))
        else:
            verdict = "agrees" if errors[name] <= args.tolerance else "differs"
            print(printable(f"{name}: {verdict}, with an error of {errors[name]:.1e} of its largest value"))
    if any(error > args.tolerance for error in errors.values()):
        raise ValueError(f"the outputs differ by more than {args.tolerance:g}, so '{args.output}' was not written")
    if not errors or any(map(math.isnan, errors.values())):
        raise ValueError(
            f"the outputs could not be checked, so '{args.output}' was not written; give inputs with --feed"
        )


def _optimize(args: argparse.Namespace) -> int:
    _warn_of_unused(args, _CHECK_OPTIONS, "check")
    if args.tolerance is None:
        args.tolerance = 1e-2 if args.float16 else 1e-4
    if args.passes and args.fuse:
        warn("with --pass, there is no use for --fuse")
    passes = [get_pass(name) for name in args.passes]
    passes = passes or standard_passes(max_fold_bytes=args.max_fold_bytes, fuse=args.fuse, max_opset=args.opset or None)
    graph = _prepared(_load(_source(args.model), args.init, args.inputs), args)
    positions = iter(range(1, len(passes) + 1))

    def progress(done: PassReport, _module: ir.Module) -> None:
        fired = ", ".join(f"{rule} {count:,}" for rule, count in done.fired.items())
        outcome = fired or ("changed" if done.changed else "no change")
        line = f"[{next(positions)}/{len(passes)}] {done.name:<18} {done.seconds:7.3f} s  {outcome}"
        print(printable(line), file=sys.stderr, flush=True)

    dump = sys.stderr if args.dump else None
    optimized = graph.optimize(
        passes,
        positive_sizes=args.positive_sizes,
        verify=args.verify,
        dump=dump,
        on_pass=None if args.quiet else progress,
    )
    optimized = _finished(optimized, args)
    before, after = count_operators(graph.module), count_operators(optimized.module)
    rows = [[op, f"{before[op]:,}", f"{after[op]:,}"] for op in sorted(before | after)]
    total = ["total", f"{before.total():,}", f"{after.total():,}"]
    print_table([["operator", "before", "after"], *rows, total], left_columns=1)
    if unbound := sum(node.is_input for node in optimized.weights):
        print(f"\n{unbound:,} weights are inputs without values, so nothing was folded into them")
    if args.check:
        _check(graph, optimized, args)
    optimized.save(args.output, opset=args.opset, external_data=args.external_data)
    return 0


def _lsp(args: argparse.Namespace) -> int:
    root = get_class(args.root) if args.root is not None else None
    if args.width < 1:
        raise ValueError(f"--width cannot be {args.width}")
    if importlib.util.find_spec("pygls") is None:
        raise RuntimeError("the language server needs pygls; install it with: pip install 'reflir[lsp]'")
    from ._lsp import serve

    serve(args.streams[0], args.streams[1], root, args.allow_free_variables, args.width)
    return 0


def _config(args: argparse.Namespace) -> int:
    print(cmake_dir() if args.cmake_dir else include_dir())
    return 0


def _size(text: str) -> tuple[str, int]:
    name, _, number = text.rpartition("=")
    if not name or not number.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a name and a number, as in batch=8, but found {text!r}")
    return name, int(number)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reflir",
        description="Inspect, convert, compare, run and optimise ONNX, Caffe2 and reflir models.",
        epilog="A model's format is detected from its content, and show, convert and diff also take any other saved "
        "graph. See 'reflir COMMAND --help' for each command.",
        allow_abbrev=False,  # An abbreviation would stop working when an option is added.
    )
    parser.add_argument("--version", action="version", version=f"reflir {_core.version}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(handler: Any, summary: str, *models: str) -> argparse.ArgumentParser:
        description = summary[0].upper() + summary[1:]
        sub = commands.add_parser(handler.__name__[1:], help=summary, description=description, allow_abbrev=False)
        sub.set_defaults(handler=handler)
        for model in models:
            sub.add_argument(model, type=_input_file, help="a model file, or - for standard input")
        if models:
            sub.add_argument("--init", type=_input_file, metavar="FILE", help=f"Caffe2's init net for {models[0]}")
            example = '{"x": {"dtype": "float32", "shape": [1, "n"]}}'
            sub.add_argument("--inputs", metavar="JSON", help=f"input types, as a file or as text: {example}")
        explanation = "load this shared library or Python file first"
        sub.add_argument("--plugin", action="append", default=[], metavar="FILE", help=explanation)
        sub.add_argument("--limit", action="append", default=[], type=_size, metavar="NAME=N", help="change a limit")
        return sub

    def add_onnx_options(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("--opset", type=int, help="the ONNX operator set to write (default: the model's own)")
        explanation = "put an ONNX model's weights in a file beside it (default: as in the source)"
        sub.add_argument("--external-data", action=argparse.BooleanOptionalAction, help=explanation)

    def add_edits(sub: argparse.ArgumentParser) -> None:
        add = sub.add_argument_group("changes to the model").add_argument
        add("--fix-size", action="append", default=[], type=_size, metavar="NAME=N", help="make a named size a number")
        add("--cut-input", action="append", default=[], metavar="NAME", help="begin at these values")
        add("--cut-output", action="append", default=[], metavar="NAME", help="end at these values")
        add("--freeze-defaults", action="store_true", help="make the inputs that have a default constants")
        add("--drop-unused-inputs", action="store_true", help="drop the inputs that nothing reads")
        add("--float16", action="store_true", help="compute in float16, with the same inputs and outputs")
        add("--keep", action="append", default=[], metavar="NAME", help="a value or an operator that stays float32")

    show = command(_show, "list values, shapes and parameter counts", "model")
    style = show.add_mutually_exclusive_group()
    style.add_argument("--all", action="store_true", help="give weights and constants rows of their own")
    style.add_argument("--text", action="store_true", help="print it as text, with large tensors left out")
    style.add_argument("--json", action="store_true", help="print JSON")
    show.add_argument("--cost", action="store_true", help="add multiply-accumulates, bytes and the peak")
    add_edits(show)

    convert = command(_convert, "save in another format, or draw", "model")
    convert.add_argument("output", type=Path, help="ends in .json, .rfl, .rir, .onnx, .dot or .svg (needs Graphviz)")
    add_onnx_options(convert)
    add_edits(convert)

    diff = command(_diff, "compare two models by name; exit with 0 if equal, 1 if not, 2 on trouble", "old", "new")
    diff.add_argument("--new-init", type=_input_file, metavar="FILE", help="Caffe2's init net for new")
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
    add("output", type=Path, help="ends in .json, .rfl, .rir, .onnx, .dot or .svg")
    add_onnx_options(optimize)
    choice = optimize.add_mutually_exclusive_group()
    choice.add_argument("--pass", dest="passes", action="append", default=[], metavar="NAME", help="run these instead")
    choice.add_argument("--max-fold-bytes", type=int, metavar="N", help="the limit on folding (default: 1048576)")
    add("--verify", action="store_true", help="check scopes, types and names after each pass")
    add("--dump", action="store_true", help="print the graph after each pass that changes it")
    add("--quiet", action="store_true", help="show no progress")
    add("--check", action="store_true", help="run both graphs, and write nothing if their outputs differ")
    add(
        "--tolerance",
        type=float,
        help="for --check, of an output's largest value (default: 1e-4, or 1e-2 with --float16)",
    )
    add("--feed", action="append", default=[], metavar="FEED", help="for --check; other inputs are made up")
    add("--size", action="append", default=[], type=_size, metavar="NAME=N", help="for --check")
    add("--seed", type=int, default=0, help="for --check (default: 0)")
    add("--target", default="cpu", help="for --check (default: cpu)")
    add("--positive-sizes", action="store_true", help="promise that no size of an input is 0, to fold more")
    add(
        "--fuse", action="store_true", help="also find operators such as Gelu and Attention, as far as --opset has them"
    )
    add_edits(optimize)

    add = command(_lsp, "serve a language to an editor, on standard input and output").add_argument
    add("--root", metavar="KEY", help="the type of a whole file (default: what a .rir file holds)")
    add("--allow-free-variables", action="store_true", help="do not report a name that nothing defines")
    add("--width", type=int, default=100, metavar="N", help="for formatting (default: 100)")
    add("--stdio", action="store_true", help="changes nothing; some editors pass it")

    summary = "print the folders that a C++ plugin is built against"
    config = commands.add_parser(
        "config", help=summary, description=summary[0].upper() + summary[1:], allow_abbrev=False
    )
    config.set_defaults(handler=_config, plugin=[], limit=[])
    folder = config.add_mutually_exclusive_group(required=True)
    folder.add_argument("--include-dir", action="store_true", help="for the compiler's -I")
    folder.add_argument("--cmake-dir", action="store_true", help="for CMake's reflir_DIR")
    return parser


def _execute(args: argparse.Namespace) -> int:
    files = [getattr(args, name, None) for name in ("model", "old", "new", "init", "new_init")]
    if sum(file is _STANDARD_INPUT for file in files) + (getattr(args, "inputs", None) == "-") > 1:
        raise ValueError("only one file can be standard input")
    if args.handler is _lsp:
        args.streams = take_streams()  # A plugin may print, and exit() closes sys.stdin.
    for plugin in args.plugin:
        load_any_plugin(plugin)
    with limits.override(**dict(args.limit)):
        code: int = args.handler(args)
    sys.stdout.flush()
    return code


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    args = _parser().parse_args(argv)
    with as_command():
        try:
            return _execute(args)
        except BrokenPipeError:  # as in `reflir show model | head`
            return _BROKEN_PIPE
        except KeyboardInterrupt:
            return _INTERRUPTED
        except Signalled as signalled:
            return 128 + int(signalled.args[0])
        except ParseError as error:  # Its own lines, which an editor can follow, are printable.
            print(error, file=sys.stderr)
            return _TROUBLE if args.handler is _diff else _FAILED
        except (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError, MemoryError) as error:
            message = "out of memory" if isinstance(error, MemoryError) or not error.args else error.args[-1]
            path = f"'{error.filename}': " if isinstance(error, OSError) and error.filename else ""
            context = "--inputs is not valid JSON: " if isinstance(error, json.JSONDecodeError) else path
            report(f"{context}{message}")
            return _TROUBLE if args.handler is _diff else _FAILED
        finally:
            flush_or_discard()
