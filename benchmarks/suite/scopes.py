"""Scopes, mutators and analyses, by graph/scopes.cpp: against a hand-written mutator, and as a graph grows."""

import json
from collections.abc import Callable

from .common import Bench, build, output_of
from .graphs import ROUNDS, SECONDS
from .rows import OURS, figure, markdown, verdict

MOST_GROWTH = 4  # Quadratic growth gives 10, and cache misses add some to any.
MUTATORS = {"Identity Mutate, a case for leaves": "mutate", "Identity Mutate, a case for each node": "mutate-cases"}
WORKS = {
    "`StructuralEqual`": "equal",
    "`VariableAwareHash`, twice": "hash",
    "`Interner`, on three graphs": "intern",
    "`FreeVariables`": "free",
    "`SubstituteFree`": "substitute",
    "`RenewBinders`": "renew",
    "`Mutate`": "mutate-cases",
    "`Traverse`": "traverse",
    "`Users`": "users",
    "`DominatorTree`": "dominators",
    "`Diagnose`": "diagnose",
}


def run(bench: Bench) -> None:
    program = build("graph_scopes") / "graph_scopes"

    def measure(shape: str, nodes: int, operation: str) -> float:
        return float(json.loads(output_of(program, shape, nodes, operation, SECONDS))["ns"])

    for work, operation in MUTATORS.items():
        for _ in range(ROUNDS if bench.wants(work) else 0):
            bench.row(work).add(OURS, measure("tree", bench.nodes, operation))
            bench.row(work).add("Match by hand", measure("tree", bench.nodes, "by-hand"))

    add_growth(bench, WORKS, ("deep", "wide"), measure)


def add_growth(
    bench: Bench, works: dict[str, str], shapes: tuple[str, str], measure: Callable[[str, int, str], float]
) -> None:
    """Add a table of the time for each node of a deep and a wide graph, and of how that grows at ten times the size."""
    lines = []
    for work, operation in works.items():
        if bench.wants(work):
            times = [[measure(shape, n, operation) for n in (bench.nodes // 10, bench.nodes)] for shape in shapes]
            cells = [cell for small, large in times for cell in (figure(large), f"{large / small:.1f}x")]
            lines.append([work, *cells, verdict(all(large < MOST_GROWTH * small for small, large in times))])
    if lines:
        header = [
            f"Per node, at {bench.nodes:,}",
            "Deep (ns)",
            "Growth",
            "Wide (ns)",
            "Growth",
            f"Under {MOST_GROWTH}x",
        ]
        bench.tables.append(markdown(header, lines))
