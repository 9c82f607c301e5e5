"""reflir's Python package against tvm-ffi's, on the type and the function that plugins/ defines in C++."""

import importlib
import sys
import time
import timeit
from pathlib import Path
from typing import Any

from .common import Bench, build, include_dir
from .rows import OURS

# Each statement, and a test of its `result`.
WORKS = {
    "Python: read an int field": ("node.column", "result == 2000"),
    "Python: construct by keyword": (
        "Range(line=1000, column=2000, length=3000)",
        "(result.line, result.column, result.length) == (1000, 2000, 3000)",
    ),
    "Python: call": ("add(1000, 2000)", "result == 3000"),
}
ROUNDS = 40
UNROLLED = 10
LOOPS = 500


def ours(folder: Path) -> tuple[Any, Any]:
    import reflir

    reflir.load_plugin(folder / "libplugin_reflir.so")
    return reflir.get_class("bench.Range"), reflir.get_global_func("bench.add")


def theirs(folder: Path) -> tuple[Any, Any]:
    sys.path.append(str(Path(include_dir("tvm-ffi")).parents[1]))
    ffi = importlib.import_module("tvm_ffi")
    ffi.load_module(folder / "libplugin_tvm_ffi.so")
    cls = ffi.register_object("bench.Range")(type(ffi.Object)("Range", (ffi.Object,), {}))
    return cls, ffi.get_global_func("bench.add")


def run(bench: Bench) -> None:
    from . import python_passes  # It needs the package, which other parts do without.

    python_passes.run(bench)
    folder = build("python_bench")
    sides = {OURS: ours(folder)} | ({"tvm-ffi": theirs(folder)} if include_dir("tvm-ffi") else {})
    for work, (statement, test) in WORKS.items():
        if not bench.wants(work):
            continue
        timers = {}
        for who, (cls, add) in sides.items():
            names = {"Range": cls, "add": add, "node": cls(line=1000, column=2000, length=3000)}
            if not eval(test, {"result": eval(statement, names)}):
                raise RuntimeError(f"{who} gives a wrong result for {statement}")
            timers[who] = timeit.Timer(";".join([statement] * UNROLLED), timer=time.thread_time, globals=names)
        for _ in range(ROUNDS):
            for who, timer in timers.items():
                bench.row(work).add(who, 1e9 * timer.timeit(LOOPS) / (LOOPS * UNROLLED))
