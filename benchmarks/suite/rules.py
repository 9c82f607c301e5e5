"""The rewriter and the interner, beside code by hand and mlir-opt."""

import json
import shutil
import tempfile
from pathlib import Path

from .common import Bench, build, output_of
from .graphs import SECONDS
from .rows import MLIR, OURS, OVER_REWRITE
from .text import MLIR_OPT, ROUNDS, arithmetic, mlir_seconds

# Each with its operation here, that of the code by hand, and the pass of mlir-opt.
ARITHMETIC = {
    "Rules on arithmetic, by position": ("positions", "rewrite", "Canonicalizer"),
    "Rules on arithmetic, by member": ("members", "rewrite", "Canonicalizer"),
    "Rules on arithmetic, partly as text": ("text", "rewrite", "Canonicalizer"),
    "Intern the result": ("intern", "table", "CSE"),
}
SMALL = {
    "30 rules on small expressions": {OURS: "rules", "by hand": "by-hand"},
    "The same with 1,000 idle rules": {OURS: "idle", "the 30 alone": "rules"},
}


def measure(target: str, *arguments: object) -> float:
    return float(json.loads(output_of(build(target) / target, *arguments, SECONDS))["ns"])


def on_arithmetic(bench: Bench) -> None:
    text, count = arithmetic(bench.nodes // 10)
    wanted = {work: ways for work, ways in ARITHMETIC.items() if bench.wants(work)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "arithmetic.mlir")
        path.write_text(text, encoding="utf-8")
        for _ in range(ROUNDS if wanted else 0):
            phases = mlir_seconds(path, "--canonicalize", "--cse") if shutil.which(MLIR_OPT) else {}
            for work, (ours, by_hand, phase) in wanted.items():
                row = bench.row(work, detail="per operation")
                row.add(OURS, measure("graph_arithmetic", path, ours))
                row.add(OVER_REWRITE, measure("graph_arithmetic", path, by_hand))
                if phases:
                    row.add(MLIR, 1e9 * sum(time for name, time in phases.items() if name.startswith(phase)) / count)


def run(bench: Bench) -> None:
    on_arithmetic(bench)
    for work, contenders in SMALL.items():
        for _ in range(ROUNDS if bench.wants(work) else 0):
            for who, operation in contenders.items():
                bench.row(work).add(who, measure("graph_simplifier", bench.nodes // 10, operation))
