"""The CPU time of compiling programs and generated sources, with the benchmarks' compiler and without a cache."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from string import Template
from typing import NamedTuple

from .common import ROOT, Bench, cmake_value, include_dir
from .rows import OURS, TVM_HEADER

DECLARE = "Compile declare.hpp"
UMBRELLA = "Compile the umbrella header"
ONE_TYPE = "Compile one registered type"
TYPES = "Compile registered types"
COMPILED = "-DREFLIR_COMPILED"
# Each with its source, a text that its object file holds, and its own flags.
PROGRAMS = {
    "Compile calc.cpp, compiled mode, -O0": ("examples/calc.cpp", "calc.Mul", COMPILED, "-O0"),
    "Compile calc.cpp, compiled mode, -O2": ("examples/calc.cpp", "calc.Mul", COMPILED),
    "Compile loops_opt.cpp, compiled mode, -O0": ("examples/loops_opt.cpp", "unroll", COMPILED, "-O0"),
    "Compile the generic engines, once, -O0": ("include/reflir/implementation.hpp", "ParseRules", "-O0"),
    "Compile calc.cpp, header-only, -O0": ("examples/calc.cpp", "calc.Mul", "-O0"),
}
ROUNDS = 5
FIELDS = "std::int64_t count = 0; double weight = 0; bool flag = false;"


class Library(NamedTuple):
    """`declare` and `register` are written for each type `$T`, and the latter go where `block` has `$all`."""

    umbrella: str
    headers: list[str]
    declare: str
    register: str
    block: str


# The slowest to compile comes first, so that the other peers can run beside it.
LIBRARIES = {
    "RTTR": Library(
        "rttr/registration",
        ["rttr/registration"],
        "struct $T { $fields };",
        'rttr::registration::class_<$T>("bench.$T").constructor<>().property("count", &$T::count)'
        '.property("weight", &$T::weight).property("flag", &$T::flag);',
        "RTTR_REGISTRATION { $all }",
    ),
    OURS: Library(
        "reflir/reflir.hpp",
        ["reflir/reflir.hpp"],
        'struct $T { $fields REFLIR_DECLARE_NODE($T, "bench.$T", reflir::Object); };',
        "REFLIR_REGISTER_NODE($T);",
        "$all",
    ),
    "tvm-ffi": Library(
        "tvm/ffi/tvm_ffi.h",
        ["tvm/ffi/tvm_ffi.h"],
        "struct $T : tvm::ffi::Object { $fields "
        'TVM_FFI_DECLARE_OBJECT_INFO_FINAL("bench.$T", $T, tvm::ffi::Object); };',
        'tvm::ffi::reflection::ObjectDef<$T>().def_ro("count", &$T::count).def_ro("weight", &$T::weight)'
        '.def_ro("flag", &$T::flag);',
        "TVM_FFI_STATIC_INIT_BLOCK() { $all }",
    ),
    "EnTT": Library(
        "entt/entt.hpp",
        ["entt/meta/factory.hpp"],
        "struct $T { $fields };",
        'entt::meta_factory<$T>().type("bench.$T").data<&$T::count>("count").data<&$T::weight>("weight")'
        '.data<&$T::flag>("flag");',
        "void Register() { $all }",
    ),
}


def source_with_types(library: Library, count: int) -> str:
    def for_each(text: str) -> str:
        return "\n".join(Template(text).substitute(T=f"Type{i}", fields=FIELDS) for i in range(count))

    includes = "".join(f"#include <{header}>\n" for header in ["cstdint", *library.headers])
    return (
        f"{includes}{for_each(library.declare)}\n{Template(library.block).substitute(all=for_each(library.register))}\n"
    )


def compile_source(who: str, source: str, expected: str = "", *flags: str) -> float:
    """Return the seconds. The object file must hold `expected`, or the compiler has dropped the work."""
    folders = [str(ROOT / "include"), cmake_value("REFLIR_PFR_INCLUDE_DIR")] if who == OURS else [include_dir(who)]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "source.cpp"
        path.write_text(source)
        command = [cmake_value("CMAKE_CXX_COMPILER"), "-std=c++20", *cmake_value("CMAKE_CXX_FLAGS").split(), *flags]
        command += [*(f"-I{folder}" for folder in folders if folder), "-c", str(path), "-o", f"{path}.o"]
        with subprocess.Popen(command, env=os.environ | {"CCACHE_DISABLE": "1"}) as compiler:
            _, status, usage = os.wait4(compiler.pid, 0)
        if status != 0 or expected.encode() not in Path(f"{path}.o").read_bytes():
            raise RuntimeError(f"the source for {who} did not compile to what it should")
    return usage.ru_utime + usage.ru_stime


def run(bench: Bench) -> None:
    present = {who: library for who, library in LIBRARIES.items() if who == OURS or include_dir(who)}
    detail = f"{bench.types} of 3 fields"

    def header(who: str) -> float:
        return compile_source(who, f"#include <{present[who].umbrella}>\n")

    def types(who: str, count: int, *flags: str) -> float:
        return compile_source(who, source_with_types(present[who], count), f"Type{count - 1}", *flags)

    ours: dict[str, Callable[[], float]] = {
        **{
            work: partial(compile_source, OURS, f'#include "{ROOT / path}"\n', *rest)
            for work, (path, *rest) in PROGRAMS.items()
        },
        f"{ONE_TYPE}, compiled mode": lambda: types(OURS, 1, COMPILED),
        DECLARE: lambda: compile_source(OURS, "#include <reflir/declare.hpp>\n"),
        ONE_TYPE: lambda: types(OURS, 1),
        TYPES: lambda: types(OURS, bench.types),
    }
    for _ in range(ROUNDS):
        if bench.wants(UMBRELLA):
            for who in present:
                bench.row(UMBRELLA, "s").add(who, header(who))
        for work, seconds in ours.items():
            if bench.wants(work):
                row = bench.row(work, "s", detail if work == TYPES else "")
                row.add(OURS, seconds())
                if "tvm-ffi" in present:
                    row.add(TVM_HEADER, header("tvm-ffi"))
    if bench.wants(TYPES):
        peers = [who for who in present if who != OURS]
        with ThreadPoolExecutor(2) as pool:
            for who, time in zip(peers, pool.map(lambda who: types(who, bench.types), peers), strict=True):
                bench.row(TYPES, "s", detail).add(who, time)
