"""Printing and parsing: beside mlir-opt on one file, beside JSON on the loop language, and Bril beside code by hand."""

import json
import random
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from .common import Bench, build, output_of
from .graphs import SECONDS
from .rows import MLIR, OUR_JSON, OURS

MLIR_OPT = "mlir-opt-22"
NO_VERIFIER = ["--mlir-very-unsafe-disable-verifier-on-parsing", "--mlir-print-assume-verified"]
ROUNDS = 5
# Each with its operation here, and the peer's name for it.
ARITH = {"Parse arithmetic": ("parse", "Parser"), "Print arithmetic": ("print", "Output")}
LOOPS = {"Parse loops": ("parse", "load-json"), "Print loops": ("print", "save-json")}
BRIL = {"Parse Bril": "parse", "Print Bril": "print"}
# Each with its operation, and the baseline's name and operation.
EDITING = {
    "Diagnostics after an edit": ("edit", "parse and Diagnose", "diagnose"),
    "Diagnostics after a mistake": ("edit-broken", "parse and Diagnose", "diagnose"),
    "Format": ("format", "parse and print", "reprint"),
}
LINES = 10_000


def arithmetic(operations: int) -> tuple[str, int]:
    """Return one MLIR function of sums and products, with much to simplify, and how many operations it has."""
    draw = random.Random(1)
    body = [f"%k{value} = arith.constant {value} : i64" for value in range(64)]
    constants, values = len(body), ["%a", "%b", "%c", "%d"]

    def emit(opcode: str, *operands: str) -> str:
        result = f"%{len(body) - constants}"
        body.append(f"{result} = arith.{opcode} {', '.join(operands)} : i64")
        return result

    def constant() -> str:
        return f"%k{draw.randrange(2, 64)}"

    last = emit("muli", "%a", "%b")
    while len(body) - constants < operations:
        match draw.randrange(6), draw.choice(values[-16:]):
            case 0, _:
                last = emit("addi", last, "%k0")
            case 1, _:
                last = emit("muli", last, "%k1")
            case 2, _:
                last = emit("addi", emit("addi", last, constant()), constant())
            case 3, other:
                last = emit("addi", emit("muli", last, other), emit("muli", last, other))
            case kind, other:
                last = emit("addi" if kind == 4 else "muli", last, other)
        values.append(last)
    body.append(f"return {last} : i64")
    lines = "".join(f"  {line}\n" for line in body)
    return f"func.func @f(%a: i64, %b: i64, %c: i64, %d: i64) -> i64 {{\n{lines}}}\n", len(body)


def mlir_seconds(path: Path, *options: str) -> dict[str, float]:
    """Return the time of each phase, as mlir-opt reports it."""
    usual = ["--mlir-disable-threading", "--mlir-timing", "--verify-each=false", "-o", "/dev/null"]
    command = [MLIR_OPT, *usual, *options, str(path)]
    report = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr
    return {phase: float(time) for time, phase in re.findall(r"([\d.]+) \( *[\d.]+%\) +(\w+)$", report, re.MULTILINE)}


def run(bench: Bench) -> None:
    program = build("graph_text") / "graph_text"

    def measure(source: object, count: int, operation: str) -> float:
        return float(json.loads(output_of(program, source, count, operation, SECONDS))["ns"])

    text, count = arithmetic(bench.nodes // 10)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "arithmetic.mlir")
        path.write_text(text, encoding="utf-8")
        for work, (operation, phase) in ARITH.items():
            for _ in range(ROUNDS if bench.wants(work) else 0):
                row = bench.row(work, detail="per operation")
                row.add(OURS, measure(path, count, operation))
                if shutil.which(MLIR_OPT):
                    row.add(MLIR, 1e9 * mlir_seconds(path)[phase] / count)
                    row.add("MLIR without its verifier", 1e9 * mlir_seconds(path, *NO_VERIFIER)[phase] / count)
    for work, operations in LOOPS.items():
        for _ in range(ROUNDS if bench.wants(work) else 0):
            for who, operation in zip((OURS, OUR_JSON), operations, strict=True):
                bench.row(work).add(who, measure("loops", bench.nodes // 10, operation))
    for work, operation in BRIL.items():
        for _ in range(ROUNDS if bench.wants(work) else 0):
            for who, name in ((OURS, operation), ("by hand", f"{operation}-by-hand")):
                output = output_of(build("graph_bril") / "graph_bril", bench.nodes // 10, name, SECONDS)
                bench.row(work, detail="per instruction").add(who, float(json.loads(output)["ns"]))
    for work, (operation, peer, baseline) in EDITING.items():
        for _ in range(ROUNDS if bench.wants(work) else 0):
            for who, name in ((OURS, operation), (peer, baseline)):
                output = output_of(build("graph_bril") / "graph_bril", LINES, name, SECONDS)
                bench.row(work, detail=f"per line, of {LINES:,}").add(who, float(json.loads(output)["ns"]))
