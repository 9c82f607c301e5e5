"""The rules that every header follows."""

import functools
import re
import shutil

import pytest

from compiling import CLANG, GCC, INCLUDES, STRICT, compile_object, need, run
from shared_data import ROOT

INCLUDE = ROOT / "include" / "reflir"
HEADERS = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.h*"))
LAYERS = ["core", "reflect", "algo", "serial", "abi", "ir", "ops", "eval", "transform", "formats", "graph"]
UMBRELLAS = {
    "reflir.hpp": "serial",
    "c_api.h": "abi",
    "plugin.hpp": "abi",
    "caffe2.hpp": "formats",
    "onnx.hpp": "formats",
}
# The first layer that may use each library.
LIBRARIES = {"boost/pfr": "reflect", "Eigen": "eval", "protozero": "formats"}
# The largest first.
WIDELY_INCLUDED = ["ir/infer_type.hpp", "ir/op.hpp", "ir/type.hpp", "reflect/detail/describe.hpp", "core/ref.hpp"]
ALONE = [*STRICT, *INCLUDES, "-Wpedantic", "-Wno-unused-command-line-argument"]


def layer_of(header):
    return LAYERS.index(UMBRELLAS.get(header) or header.split("/")[0].removesuffix(".hpp"))


def includes_of(header):
    return re.findall(r'^\s*#\s*include\s*[<"](.+)[>"]', (INCLUDE / header).read_text(), re.MULTILINE)


def all_includes_of(header):
    found, pending = set(), [header]
    while pending:
        new = set(includes_of(pending.pop())) - found
        found |= new
        pending += [name.removeprefix("reflir/") for name in new if name.startswith("reflir/")]
    return found


def test_layers_include_only_downward():
    wrong = []
    for header in HEADERS:
        for name in includes_of(header):
            library = next((layer for prefix, layer in LIBRARIES.items() if name.startswith(prefix)), "core")
            needs = layer_of(name.removeprefix("reflir/")) if name.startswith("reflir/") else LAYERS.index(library)
            if needs > layer_of(header) or ".." in name:
                wrong.append((header, name))
    assert len(HEADERS) > 50
    assert wrong == []


@pytest.mark.parametrize("umbrella", ["reflir.hpp", "plugin.hpp", "ir.hpp", "ops.hpp", "transform.hpp", "graph.hpp"])
def test_light_umbrellas_need_only_pfr(umbrella):
    outside = {name for name in all_includes_of(umbrella) if "/" in name and not name.startswith(("reflir/", "sys/"))}
    assert outside == {"boost/pfr/core.hpp"}


@pytest.fixture(scope="module")
def precompiled(tmp_path_factory):
    @functools.cache
    def precompile(header):
        output = tmp_path_factory.mktemp("precompiled") / "header.pch"
        run(
            need(CLANG),
            *ALONE,
            "-fpch-instantiate-templates",
            "-xc++-header",
            "-",
            "-o",
            output,
            input=source_of(header),
        )
        return output

    return precompile


def source_of(header):
    return f"#include <reflir/{header}>\n"


@pytest.mark.parametrize("header", HEADERS)
def test_header_compiles_alone(header, precompiled):
    """It starts from a precompiled header only if it includes that one anyway, so a missing include still shows."""
    start = next((name for name in WIDELY_INCLUDED if f"reflir/{name}" in all_includes_of(header)), None)
    flags = ["-include-pch", precompiled(start)] if start else []
    run(need(CLANG), *ALONE, *flags, "-fsyntax-only", "-xc++", "-", input=source_of(header))


def test_two_objects_with_every_header_link(tmp_path):
    flags = [part for header in HEADERS for part in ("-include", f"reflir/{header}")]
    first = compile_object(GCC, ROOT / "tests/project/empty.cpp", tmp_path / "first.o", *flags)
    second = shutil.copy(first, tmp_path / "second.o")
    (tmp_path / "main.cpp").write_text("int main() {}")
    run(GCC, tmp_path / "main.cpp", first, second, "-o", tmp_path / "program")
    run(tmp_path / "program")
