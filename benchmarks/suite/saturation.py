"""Equality saturation beside egglog: the same rules, term and iterations, each time in a new process."""

import ast
import importlib
import json
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .common import ROOT, Bench, build, output_of
from .opening import MIB, status_mib
from .rows import EGGLOG, OURS
from .text import ROUNDS

PEER = ROOT / "build/peers/egglog"
RULES = """
?a + ?b => ?b + ?a
?a * ?b => ?b * ?a
(?a + ?b) + ?c <=> ?a + (?b + ?c)
(?a * ?b) * ?c <=> ?a * (?b * ?c)
?a * (?b + ?c) <=> ?a * ?b + ?a * ?c
?a - ?b => ?a + -1 * ?b
?a + 0 => ?a
?a * 1 => ?a
"""
TERM, ITERATIONS = "(a + b) * (c + d) * (e + f) * (g * 1 - h)", 8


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


def run_egglog(term: str, iterations: int) -> dict[str, float]:
    """As graph/saturation.cpp measures and reports it."""
    os.environ["RAYON_NUM_THREADS"] = "1"
    sys.path.insert(0, str(PEER))
    graph = importlib.import_module("egglog.bindings").EGraph()
    program = "(datatype Expr (Var String) (Int i64) (Add Expr Expr) (Sub Expr Expr) (Mult Expr Expr))"
    for rule in RULES.strip().splitlines():
        sides = " ".join(map(in_egglog, rule.replace("<=>", "=>").split("=>")))
        program += f"({'birewrite' if '<=>' in rule else 'rewrite'} {sides})"
    graph.run_program(*graph.parse_program(program))
    work = graph.parse_program(f"{in_egglog(term)} (run {iterations})")
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    resident, start = status_mib("VmRSS"), time.process_time()
    graph.run_program(*work)
    seconds, peak = time.process_time() - start, status_mib("VmHWM") - resident
    nodes = sum(size for _, size in graph.run_program(*graph.parse_program("(print-size)"))[0].sizes)
    return {"nodes": nodes, "ns": 1e9 * seconds / nodes, "bytes": MIB * peak / nodes}


def run(bench: Bench) -> None:
    works = {"Saturate ring rules, time": "ns", "Saturate ring rules, memory": "bytes"}
    for _ in range(ROUNDS if any(map(bench.wants, works)) else 0):
        found = {OURS: json.loads(output_of(build("graph_saturation") / "graph_saturation", RULES, TERM, ITERATIONS))}
        if PEER.exists():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                found[EGGLOG] = process.submit(run_egglog, TERM, ITERATIONS).result()
        counts = {who: result["nodes"] for who, result in found.items()}
        if len(set(counts.values())) != 1:
            raise RuntimeError(f"the e-graphs differ in their numbers of nodes: {counts}")
        for work, unit in works.items():
            for who, result in found.items():
                bench.row(work, unit, f"per e-node, of {counts[OURS]:,}").add(who, result[unit])
