"""The editor, the verifier and the stock passes, by graph/ssa.cpp: beside LLVM, on threads, and as functions grow."""

import json

from .common import Bench, build, cmake_value, output_of
from .graphs import SECONDS
from .rows import OURS, figure, markdown, verdict

ROUNDS = 3
MOST_GROWTH = 13
SHAPES = ("few", "many")
# Each with its operation here, and in LLVM.
BESIDE_LLVM = {
    "10,000 edits": ("edit", "edit"),
    "DiagnoseSsa": ("verify", "verify"),
    "Diagnose of SSA": ("diagnose", "verify"),
    "Six stock passes": ("pipeline", "pipeline"),
}
THREADS = "Many functions on two threads"
GROWING = (
    "control_flow liveness dense verify into_ssa propagate_constants number_values hoist_invariants sink rotate_loops "
    "duplicate_tails remove_dead_code clean_blocks out_of_ssa order_blocks"
)


def run(bench: Bench) -> None:
    size = bench.nodes // 10

    def measure(target: str, count: int, shape: str, operation: str) -> float:
        return float(json.loads(output_of(build(target) / target, count, shape, operation, SECONDS))["ns"])

    for name, (ours, theirs) in BESIDE_LLVM.items():
        for shape in SHAPES:
            work = f"{name}, {shape} blocks"
            for _ in range(ROUNDS if bench.wants(work) else 0):
                row = bench.row(work, detail="per instruction")
                row.add(OURS, measure("graph_ssa", size, shape, ours))
                if cmake_value("REFLIR_LLVM_LIBRARY"):
                    row.add("LLVM", measure("graph_ssa_llvm", size, shape, theirs))
    for _ in range(ROUNDS if bench.wants(THREADS) else 0):
        for who, threads in ((OURS, 2), ("one thread", 1)):
            bench.row(THREADS, detail="per instruction").add(
                who, measure("graph_ssa", size, "many", f"threads-{threads}")
            )

    lines = []
    for operation in filter(lambda one: bench.wants(f"SSA growth: {one}"), GROWING.split()):
        times = [[measure("graph_ssa", count, shape, operation) for count in (size // 10, size)] for shape in SHAPES]
        cells = [cell for small, large in times for cell in (figure(large), f"{10 * large / small:.1f}x")]
        lines.append([f"`{operation}`", *cells, verdict(all(10 * b < MOST_GROWTH * a for a, b in times))])
    if lines:
        header = [f"Per instruction, at {size:,}", "Few blocks (ns)", "Time for 10x", "Many (ns)", "Time for 10x"]
        bench.tables.append(markdown([*header, f"Under {MOST_GROWTH}x"], lines))
