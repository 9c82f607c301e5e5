"""Equality saturation beside egglog: the same rules, term and iterations, each time in a new process."""

import ast
import importlib
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from .common import ROOT, Bench, build, output_of
from .opening import MIB, status_mib
from .rows import EGGLOG, OURS
from .text import ROUNDS

PEER = ROOT / "build/peers/egglog"


class Workload(NamedTuple):
    rules: str
    term: str
    iterations: int


RING = """
?a + ?b => ?b + ?a
?a * ?b => ?b * ?a
(?a + ?b) + ?c <=> ?a + (?b + ?c)
(?a * ?b) * ?c <=> ?a * (?b * ?c)
?a * (?b + ?c) <=> ?a * ?b + ?a * ?c
?a - ?b => ?a + -1 * ?b
?a + 0 => ?a
?a * 1 => ?a
"""
# The sums saturate in a few iterations. The last rule then adds two nodes in each, for ever.
NEARLY = """
?a + ?b => ?b + ?a
(?a + ?b) + ?c <=> ?a + (?b + ?c)
?a * 1 => ?a
?a - 1 => ?a * 2 - 1
"""
# The last rule joins two large classes of sums on an operand.
JOINS = """
?a + ?b => ?b + ?a
(?a + ?b) + ?c => ?a + (?b + ?c)
(?a + ?x) - (?b + ?x) => ?a - ?b
"""
SUMS = [" + ".join(name for name in "abcdefghi" if name != left_out) for left_out in "abcdefghi"]
WORKLOADS = {
    "ring rules": Workload(RING, "(a + b) * (c + d) * (e + f) * (g * 1 - h)", 8),
    "nearly saturated": Workload(NEARLY, "(a + b + c + d + e + f + g + h + i + j) * (k - 1)", 2000),
    "with joins": Workload(JOINS, " * ".join(f"(({a}) - ({b}))" for a in SUMS for b in SUMS), 20),
}


def in_egglog(text: str) -> str:
    """The loop language's arithmetic is Python's too."""

    def spell(term: ast.expr) -> str:
        match term:
            case ast.BinOp(left, op, right):
                return f"({type(op).__name__} {spell(left)} {spell(right)})"
            case ast.Name(name):
                return name if name.startswith("_") else f'(Var "{name}")'
            case _:
                return f"(Int {ast.literal_eval(term)})"

    return spell(ast.parse(text.strip().replace("?", "_"), mode="eval").body)


def measured(work: Callable[[], object], count: Callable[[], int]) -> dict[str, float]:
    """As graph/saturation.cpp measures and reports it."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    resident, start = status_mib("VmRSS"), time.process_time()
    work()
    seconds, peak = time.process_time() - start, status_mib("VmHWM") - resident
    return {"nodes": count(), "ns": 1e9 * seconds / count(), "bytes": MIB * peak / count()}


def run_egglog(rules: str, term: str, iterations: int) -> dict[str, float]:
    os.environ["RAYON_NUM_THREADS"] = "1"
    sys.path.insert(0, str(PEER))
    graph = importlib.import_module("egglog.bindings").EGraph()
    program = "(datatype Expr (Var String) (Int i64) (Add Expr Expr) (Sub Expr Expr) (Mult Expr Expr))"
    for rule in rules.strip().splitlines():
        sides = " ".join(map(in_egglog, rule.replace("<=>", "=>").split("=>")))
        program += f"({'birewrite' if '<=>' in rule else 'rewrite'} {sides})"
    graph.run_program(*graph.parse_program(program))
    work = graph.parse_program(f"{in_egglog(term)} (run {iterations})")
    size = graph.parse_program("(print-size)")
    return measured(lambda: graph.run_program(*work), lambda: sum(n for _, n in graph.run_program(*size)[0].sizes))


def run_python(rules: str, term: str, iterations: int) -> dict[str, float]:
    """The loop language's arithmetic, declared in Python."""
    import reflir

    def declare(name: str, base: type, fields: dict[str, type], **options: Any) -> Any:
        return reflir.node(f"bench.{name}", **options)(type(name, (base,), {"__annotations__": fields}))

    expr = declare("Expr", reflir.Object, {})
    declare("Var", expr, {"name": str}, kind="symbol", syntax="$name")
    declare("Int", expr, {"value": int}, syntax="$value")
    for name, sign, precedence in (("Add", "+", 10), ("Sub", "-", 10), ("Mul", "*", 20)):
        declare(name, expr, {"a": expr, "b": expr}, syntax=f"$a {sign} $b", precedence=precedence)
    parsed, root, graph = reflir.transform.parse_rules(rules, expr), reflir.parse_text(term, expr), reflir.EGraph()
    return measured(
        lambda: (graph.add(root), graph.saturate(parsed, max_iterations=iterations, max_nodes=2**40, backoff=0)),
        lambda: graph.node_count,
    )


def apart(function: Callable[..., dict[str, float]], workload: Workload) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *workload).result()


def run(bench: Bench) -> None:
    for name, workload in WORKLOADS.items():
        works = {f"Saturate {name}, time": "ns", f"Saturate {name}, memory": "bytes"}
        in_python = f"Saturate {name}, types from Python"
        for _ in range(ROUNDS if any(map(bench.wants, [*works, in_python])) else 0):
            found = {OURS: json.loads(output_of(build("graph_saturation") / "graph_saturation", *workload))}
            if PEER.exists():
                found[EGGLOG] = apart(run_egglog, workload)
            python = apart(run_python, workload)
            counts = {who: result["nodes"] for who, result in (found | {"Python": python}).items()}
            if len(set(counts.values())) != 1:
                raise RuntimeError(f"the e-graphs differ in their numbers of nodes: {counts}")
            for work, unit in works.items():
                for who, result in found.items():
                    bench.row(work, unit, f"per e-node, of {counts[OURS]:,}").add(who, result[unit])
            bench.row(in_python, detail="per e-node").add(OURS, python["ns"])
            bench.row(in_python, detail="per e-node").add("types from C++", found[OURS]["ns"])
