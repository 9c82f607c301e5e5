"""The rules that every header follows."""

import re
import shutil

import pytest

from compiling import CLANG, GCC, compile_object, run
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


@pytest.mark.parametrize("header", HEADERS)
def test_header_compiles_alone(header, tmp_path):
    flags = ["-include", f"reflir/{header}", "-Wpedantic", "-fsyntax-only", "-Wno-unused-command-line-argument"]
    compile_object(CLANG, ROOT / "tests/project/empty.cpp", tmp_path / "empty.o", *flags)


def test_two_objects_with_every_header_link(tmp_path):
    flags = [part for header in HEADERS for part in ("-include", f"reflir/{header}")]
    first = compile_object(GCC, ROOT / "tests/project/empty.cpp", tmp_path / "first.o", *flags)
    second = shutil.copy(first, tmp_path / "second.o")
    (tmp_path / "main.cpp").write_text("int main() {}")
    run(GCC, tmp_path / "main.cpp", first, second, "-o", tmp_path / "program")
    run(tmp_path / "program")
