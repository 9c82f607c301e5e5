"""Lower and Fold, by graph/lower.cpp: against recursion by hand, and as a graph grows."""

import json

from .common import Bench, build, output_of
from .graphs import ROUNDS, SECONDS
from .rows import OURS
from .scopes import add_growth

SMALL = 30
WORKS = {"`Lower`": "lower", "`Fold`": "fold", "`FreeVariableSets`": "free"}


def run(bench: Bench) -> None:
    program = build("graph_lower") / "graph_lower"

    def measure(shape: str, nodes: int, operation: str) -> float:
        return float(json.loads(output_of(program, shape, nodes, operation, SECONDS))["ns"])

    rows = {
        "Lower a large tree": (bench.nodes, "lower"),
        "Lower a small tree": (SMALL, "lower"),
        "Fold a tree": (bench.nodes, "fold"),
    }
    for work, (nodes, operation) in rows.items():
        for _ in range(ROUNDS if bench.wants(work) else 0):
            bench.row(work).add(OURS, measure("tree", nodes, operation))
            bench.row(work).add("by hand", measure("tree", nodes, f"{operation}-by-hand"))
    add_growth(bench, WORKS, ("deep", "tree"), measure)
