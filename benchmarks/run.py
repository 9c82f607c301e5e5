"""Benchmark reflir beside its peers, and print Markdown tables. Exits with 1 if a target is missed."""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

from suite import (
    bindings,
    chart,
    compiling,
    graphs,
    growth,
    lowering,
    micro,
    models,
    opening,
    optimizers,
    page,
    rows,
    rules,
    saturation,
    scopes,
    ssa,
    steps,
    text,
)
from suite.common import BUILD, PEERS, ROOT, Bench, cmake_value, include_dir, output_of

PARTS = {
    "micro": micro.run,
    "graph": graphs.compare,
    "scopes": scopes.run,
    "lower": lowering.run,
    "ssa": ssa.run,
    "text": text.run,
    "rules": rules.run,
    "egraph": saturation.run,
    "python": bindings.run,
    "onnx": models.run,
    "compile": compiling.run,
    "scale": graphs.scale,
    "model": opening.run,
    "optimize": optimizers.run,
    "steps": steps.run,
    "growth": growth.run,
}


def setting() -> str:
    processors = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    compiler = output_of(cmake_value("CMAKE_CXX_COMPILER"), "--version").splitlines()[0]
    words = f"{compiler} with {cmake_value('CMAKE_CXX_FLAGS')}; Python {sys.version.split()[0]}"
    if processors:
        words += f"; {len(processors)} x {processors[0]}"
    absent = [peer for peer in PEERS if not include_dir(peer)]
    return f"{words}. Absent: {', '.join(absent)}." if absent else f"{words}."


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--only", default="", metavar="REGEX", help="measure only the rows whose names match")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="also draw the ratios into this file")
    parser.add_argument("--page", type=Path, metavar="MD", help="also replace the matching rows of this page")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="of a graph; scale also takes 0.1 and 10 times it")
    parser.add_argument("--types", type=int, default=100, help="to register, in the part compile")
    parser.add_argument("--model-mib", type=int, default=1024, help="of weights, in the part model")
    parser.add_argument("--header-only", action="store_true", help="time that mode in place of the compiled one")
    parser.add_argument("--no-install", action="store_true", help="use the reflir package that Python finds")
    args = parser.parse_args()
    parts = args.parts or list(PARTS)
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(PARTS)}")

    if {"python", "onnx", "model", "optimize", "growth"} & set(parts) and not args.no_install:
        subprocess.run([ROOT / "scripts/venv", "--package"], check=True, stdout=sys.stderr)
    output_of("cmake", BUILD, f"-DREFLIR_BENCH_HEADER_ONLY={args.header_only}")
    bench = Bench(args.only, args.nodes, args.types, args.model_mib)
    for part in parts:
        start = time.monotonic()
        PARTS[part](bench)
        print(f"The part {part} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    tables = ([rows.table(bench.rows.values())] if bench.rows else []) + bench.tables
    if not tables:
        parser.error(f"no row matches {args.only}")
    report = "\n\n".join([setting(), *tables])
    print(report)
    if args.chart:
        args.chart.write_text(chart.draw(bench.rows.values()), encoding="utf-8")
    if args.page:
        text, missing = page.updated(args.page.read_text(encoding="utf-8"), report)
        args.page.write_text(text, encoding="utf-8")
        for line in missing:
            print(f"{args.page} has no place for {line}", file=sys.stderr)
    return int(rows.verdict(met=False) in report)


if __name__ == "__main__":
    sys.exit(main())
