"""Each step of a back end, by graph/steps.cpp, on a small model and on one a hundred times as large."""

from .common import Bench
from .rows import figure, markdown, verdict
from .rules import measure

STEPS = ("optimize", "fuse", "fix_sizes", "cut", "to_float16", "partition", "cost", "plan_memory")
ROUNDS = 3
MOST_GROWTH = {"optimize": 1.5}


def run(bench: Bench) -> None:
    sizes = (bench.nodes // 100, bench.nodes)
    lines = []
    for step in filter(bench.wants, STEPS):
        rounds = [[measure("graph_steps", step, size) for size in sizes] for _ in range(ROUNDS)]
        small, large = map(min, zip(*rounds, strict=True))
        most = MOST_GROWTH.get(step)
        judged = [f"{most}x", verdict(large <= most * small)] if most else ["", ""]
        lines.append([f"`{step}`", figure(small), figure(large), f"{large / small:.2f}x", *judged])
    if lines:
        header = ["Step, per node", *(f"{size:,} nodes (ns)" for size in sizes), "Growth", "Target", "Verdict"]
        bench.tables.append(markdown(header, lines))
