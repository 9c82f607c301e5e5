"""How the CPU time of operations on a whole graph grows with its size. It should be in proportion."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .common import Bench
from .rows import figure, markdown, verdict

MOST_GROWTH = 8  # Quadratic growth gives 16.
Work = Callable[[], object]


def graph_of(nodes: list[str], inputs: str, output: str) -> Any:
    import onnx.parser

    import reflir

    text = f'<ir_version: 10, opset_import: ["": 18]> g ({inputs}) => ({output}) {{ {" ".join(nodes)} }}'
    return reflir.load(onnx.parser.parse_model(text).SerializeToString())


def branching(count: int) -> Any:
    branches = "then_branch = a () => (t) {{ t = Abs(v{0}) }}, else_branch = b () => (t) {{ t = Neg(v0) }}"
    nodes = [f"v{i + 1} = If<{branches.format(i)}>(c)" for i in range(count)]
    return graph_of(nodes, "float[2] v0, bool c", f"v{count}")


def diff(count: int, folder: Path) -> Work:
    from reflir.cli import main

    branching(count).save(folder / "model.onnx")
    return partial(main, ["diff", str(folder / "model.onnx"), str(folder / "model.onnx")])


def import_node(count: int, _folder: Path) -> Work:
    graph = branching(count)
    return partial(graph.import_node, graph.export_node(f"v{count}"))


def run_wide(count: int, _folder: Path) -> Work:
    import numpy as np

    parts = ", ".join(f"p{i}" for i in range(count))
    graph = graph_of([f"{parts} = Split<num_outputs = {count}>(x)", f"y = Max({parts})"], f"float[{count}] x", "y")
    return partial(graph.run, {"x": np.ones(count, np.float32)})


def ladder(count: int) -> Any:
    """A chain whose calls also read a value far behind. One in ten is an Erf."""
    nodes = [f"v{i} = " + (f"Add(v{i - 1}, v{i // 2})" if i % 10 else f"Erf(v{i - 1})") for i in range(1, count + 1)]
    return graph_of(nodes, "float[2] v0", f"v{count}")


def partition(count: int, _folder: Path) -> Work:
    return partial(ladder(count).partition, "Add")


def plan(count: int, _folder: Path) -> Work:
    from reflir.backend import plan_memory

    return partial(plan_memory, ladder(count))


def slice_array(count: int, _folder: Path) -> Work:
    import reflir

    items = reflir.Array(range(count))
    return lambda: [items[i : i + 1] for i in range(count)]


CASES = {
    "`reflir diff` on a chain of `If`": (diff, 1000),
    "`import_node` on the same": (import_node, 1000),
    "`run` on one `Split` of many outputs": (run_wide, 10_000),
    "`partition` into a function for each ten calls": (partition, 250_000),
    "`plan_memory`, with half of the values live": (plan, 25_000),
    "A short slice at each place of an `Array`": (slice_array, 10_000),
}


def seconds(work: Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def run(bench: Bench) -> None:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for title, (prepare, size) in CASES.items():
            if bench.wants(title):
                small, large = (min(seconds(prepare(n, Path(folder))) for _ in range(3)) for n in (size, 4 * size))
                judged = verdict(large < MOST_GROWTH * small)
                lines.append([title, f"{size:,}", figure(1e3 * small), f"{large / small:.1f}x", judged])
    if lines:
        bench.tables.append(
            markdown(["Work", "Size", "Time (ms)", "At 4 times the size", f"Under {MOST_GROWTH}x"], lines)
        )
