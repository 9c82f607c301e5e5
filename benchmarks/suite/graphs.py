"""Algorithms and files on large graphs, by the programs in graph/: against the peers, and as the graph grows."""

import json
from pathlib import Path
from typing import NamedTuple

from .common import Bench, build, include_dir, output_of
from .rows import BY_RECURSION, OUR_JSON, OURS, figure, markdown

PROGRAMS = {OURS: "graph_reflir", "by hand": "graph_by_hand", "tvm-ffi": "graph_tvm_ffi"}
WORKS = {
    "Hash a tree": ("tree", "hash"),
    "Compare trees": ("tree", "equal"),
    "Copy a tree": ("tree", "copy"),
    "Hash, two parents per node": ("shared", "hash"),
    "Compare, two parents per node": ("shared", "equal"),
    "Copy, two parents per node": ("shared", "copy"),
    "Save JSON": ("tree", "save-json"),
    "Load JSON": ("tree", "load-json"),
    "Save binary": ("tree", "save-binary"),
    "Load binary": ("tree", "load-binary"),
}
# The same nodes in another order in memory, beside plain recursion alone.
MIRRORED = {"Hash a tree built from the right": "hash", "Compare trees built from the right": "equal"}
ROUNDS = 2
SECONDS = 0.5  # An operation is repeated within its process for this long.


class Cost(NamedTuple):
    """For each node."""

    ns: float
    bytes: float


def measure(folder: Path, who: str, nodes: int, shape: str, operation: str) -> Cost:
    result = json.loads(output_of(folder / PROGRAMS[who], shape, nodes, operation, SECONDS))
    return Cost(result["ns"], result["bytes"])


def contenders(operation: str) -> list[str]:
    present = [who for who in PROGRAMS if who != "tvm-ffi" or include_dir(who)]
    if operation.endswith("json"):
        return [who for who in present if who != "by hand"]
    return [OURS] if operation.endswith("binary") else present


def compare(bench: Bench) -> None:
    folder = build("graph_bench")
    for work, (shape, operation) in WORKS.items():
        if not bench.wants(work):
            continue
        row = bench.row(work)
        for _ in range(ROUNDS):
            for who in contenders(operation):
                row.add(who, measure(folder, who, bench.nodes, shape, operation).ns)
            if shape == "tree" and operation in MIRRORED.values():
                row.add(BY_RECURSION, measure(folder, OURS, bench.nodes, shape, f"{operation}-by-recursion").ns)
            if operation.endswith("binary"):
                row.add(OUR_JSON, measure(folder, OURS, bench.nodes, shape, operation.replace("binary", "json")).ns)
    for work, operation in MIRRORED.items():
        for _ in range(ROUNDS if bench.wants(work) else 0):
            for who, way in (OURS, operation), (BY_RECURSION, f"{operation}-by-recursion"):
                bench.row(work).add(who, measure(folder, OURS, bench.nodes, "mirrored", way).ns)


def scale(bench: Bench) -> None:
    """The hand-written code shows what cache misses alone add."""
    folder = build("graph_bench")
    sizes = [bench.nodes // 10, bench.nodes, bench.nodes * 10]
    lines = []
    for work, (shape, operation) in {
        "Build a tree": ("tree", "build"),
        "Drop a tree": ("tree", "drop"),
        **WORKS,
    }.items():
        if not bench.wants(work):
            continue
        costs = {
            who: [measure(folder, who, size, shape, operation) for size in sizes]
            for who in contenders(operation)
            if who != "tvm-ffi"
        }
        growth = {who: f"{each[-1].ns / each[0].ns:.1f}x" for who, each in costs.items()}
        cells = [f"{figure(cost.ns)} ns, {cost.bytes:.0f} B" for cost in costs[OURS]]
        lines.append([work, *cells, growth[OURS], growth.get("by hand", "")])
    header = ["Time and added peak memory, per node", *(f"{size:,} nodes" for size in sizes), "Growth", "By hand"]
    bench.tables.append(markdown(header, lines))

    footprints = {who: measure(folder, who, bench.nodes, "tree", "build").bytes for who in contenders("build")}
    bench.tables.append(
        markdown(["", *footprints], [["Resident bytes per node of a tree", *map(figure, footprints.values())]])
    )
