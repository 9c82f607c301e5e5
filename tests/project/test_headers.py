"""The rules that every header follows."""

import functools
import os
import re
import shutil

import pytest

from compiling import CLANG, COMPILED, GCC, INCLUDES, STRICT, cached, compile_object, need, run, source_file
from shared_data import ROOT

INCLUDE = ROOT / "include" / "reflir"
FILES = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.*"))
# Those that a program may include in either mode.
HEADERS = [name for name in FILES if "implement" not in name and not name.endswith(".ipp")]
PUBLIC = [name for name in HEADERS if not name.startswith("impl/")]
GENERIC = [
    "core",
    "reflect",
    "source",
    "algo",
    "serial",
    "abi",
    "analysis",
    "rewrite",
    "text",
    "egraph",
    "pass",
    "flow",
    "llvm",
]
LAYERS = [*GENERIC, "ir", "ops", "eval", "transform", "formats", "graph", "backend", "compat"]
UMBRELLAS = {
    "fwd.hpp": "core",
    "version.hpp": "core",
    "declare.hpp": "source",
    "reflir.hpp": "serial",
    "dump.hpp": "algo",
    "lower.hpp": "rewrite",
    "c_api.h": "abi",
    "plugin.hpp": "abi",
    "egraph.hpp": "pass",
    "caffe2.hpp": "formats",
    "onnx.hpp": "formats",
}
# The lowest and the highest layer that each folder of engines serves.
ENGINES = {
    "node": ("core", "source"),
    "structure": ("algo", "analysis"),
    "io": ("algo", "serial"),
    "plugin": ("abi", "abi"),
    "rules": ("rewrite", "rewrite"),
    "text": ("text", "text"),
    "egraph": ("egraph", "pass"),
    "pass": ("pass", "pass"),
    "flow": ("flow", "flow"),
    "tensor": ("ir", "backend"),
}
# The first layer that may use each library.
LIBRARIES = {"boost/pfr": "reflect", "Eigen": "eval", "protozero": "formats"}
# The largest first.
WIDELY_INCLUDED = ["ir/infer_type.hpp", "ir/op.hpp", "ir/type.hpp", "impl/node/describe.hpp", "core/ref.hpp"]
MINGW = "x86_64-w64-mingw32-g++-posix"
ALONE = [*STRICT, *INCLUDES, "-Wpedantic", "-Wno-unused-command-line-argument"]


def layers_of(header):
    folder, *rest = header.split("/")
    names = ENGINES[rest[0]] if folder == "impl" else [UMBRELLAS.get(header) or folder.removesuffix(".hpp")] * 2
    return [LAYERS.index(name) for name in names]


def includes_of(header, compiled=False):
    names = re.findall(r'^\s*#\s*include\s*[<"](\S+)[>"]', (INCLUDE / header).read_text(), re.MULTILINE)
    return [name for name in names if not (compiled and name.endswith(".ipp") and header in HEADERS)]


@functools.cache
def all_includes_of(header, compiled=False):
    found, pending = set(), [header]
    while pending:
        new = set(includes_of(pending.pop(), compiled)) - found
        found |= new
        pending += [name.removeprefix("reflir/") for name in new if name.startswith("reflir/")]
    return found


def public_includes_of(header, compiled=False):
    return {name for name in PUBLIC if f"reflir/{name}" in all_includes_of(header, compiled)}


LAYERED = [name for name in FILES if not name.startswith("implementation")]


def test_layers_include_only_downward():
    wrong = []
    for header in LAYERED:
        for name in includes_of(header):
            library = next((layer for prefix, layer in LIBRARIES.items() if name.startswith(prefix)), "core")
            needs = layers_of(name.removeprefix("reflir/"))[0] if name.startswith("reflir/") else LAYERS.index(library)
            if needs > layers_of(header)[1] or ".." in name:
                wrong.append((header, name))
    assert len(HEADERS) > 50
    assert wrong == []


def test_a_header_declares_the_same_in_both_modes():
    lost = {name: public_includes_of(name) - public_includes_of(name, True) - {name} for name in PUBLIC}
    assert {name: headers for name, headers in lost.items() if headers} == {}


def test_each_definition_is_in_one_part_of_the_implementation():
    parts = [name for name in FILES if name.startswith("implementation/")]
    listed = sorted(name for part in parts for name in includes_of(part) if name.endswith(".ipp"))
    assert listed == [f"reflir/{name}" for name in FILES if name.endswith(".ipp")]


def test_the_first_programs_one_include_gives_the_node_system_too():
    assert public_includes_of("pass.hpp", True) >= {"algo/repr.hpp", "algo/interner.hpp", "serial/json.hpp"}


def test_the_generic_layers_name_nothing_of_the_tensor_ir():
    """Not even in a declaration or a string, which need no include."""

    def code_of(headers):
        return re.sub(r"//.*", "", "".join((INCLUDE / header).read_text() for header in headers))

    generic = [header for header in LAYERED if layers_of(header)[1] < len(GENERIC)]
    nodes = set(re.findall(r"REFLIR_DECLARE_NODE\((\w+), \"", code_of(set(LAYERED) - set(generic))))
    assert {"CallNode", "TensorTypeNode"} < nodes
    assert (nodes | {"checked_type_"}) & set(re.findall(r"\w+", code_of(generic))) == set()


@pytest.mark.parametrize(
    ("umbrella", "layers"),
    [("declare.hpp", {"core", "reflect", "source"}), ("reflir.hpp", {"core", "reflect", "algo", "serial"})],
)
def test_the_smallest_umbrellas_stay_small(umbrella, layers):
    assert {LAYERS[layers_of(name)[0]] for name in public_includes_of(umbrella)} == layers


def test_declarations_need_no_slow_standard_header():
    assert all_includes_of("fwd.hpp") == set()
    assert all_includes_of("declare.hpp") & {"algorithm", "filesystem", "memory", "ranges", "sstream"} == set()


def test_only_one_header_speaks_a_compilers_dialect():
    dialect = re.compile(r"\b(gnu|clang|msvc)::|__builtin_|__attribute__|__PRETTY_FUNCTION__|__u?int128|pragma GCC")
    assert [name for name in FILES if dialect.search((INCLUDE / name).read_text())] == ["impl/node/config.hpp"]


@pytest.mark.slow
@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_a_header_of_declarations_compiles_no_code_until_a_type_is_declared(compiler, tmp_path):
    output = compile_object(compiler, source_of("declare.hpp"), tmp_path / "declare.o", "-O2")
    assert [line.split()[-1] for line in run("nm", output).splitlines() if " n " not in line] == ["reflir_module_slot"]


@pytest.mark.slow
def test_forward_declarations_serve_a_header_and_agree_with_the_definitions():
    text = """#include <reflir/fwd.hpp>
struct Term;
reflir::Ref<Term> Simplify(const reflir::ObjectRef&, reflir::Map<reflir::String, reflir::Array<reflir::Any>>&);
#include <reflir/declare.hpp>
#include <reflir/reflir.hpp>
static_assert(REFLIR_VERSION >= 100);
"""
    cached(CLANG, *ALONE, "-fsyntax-only", "-c", source_file(text))


@pytest.mark.slow
def test_a_template_may_be_the_first_to_use_a_handle():
    text = """#include <functional>
#include <reflir/declare.hpp>
using namespace reflir;
struct Term;
template <class T>
struct Form {
  Map<int, int> map{};
  Array<short> array{};
  Ref<Term> term{};
  Cache<Term> cache{};
  std::function<void(T)> print{};
};
void Print(int);
const std::vector<Form<int>> kForms({{.print = &Print}});
"""
    cached(GCC, *STRICT, *INCLUDES, "-fsyntax-only", "-c", source_file(text))


@pytest.mark.slow
def test_every_header_compiles_after_windows_h():
    text = "".join(f"#include <{name}>\n" for name in ["windows.h", *(f"reflir/{header}" for header in HEADERS)])
    cached(MINGW, *STRICT, *INCLUDES, "-idirafter", "/usr/include", "-fsyntax-only", "-c", source_file(text))


@pytest.mark.parametrize(
    "umbrella",
    [
        "reflir",
        "plugin",
        "analysis",
        "rewrite",
        "text",
        "egraph",
        "pass",
        "flow",
        "ir",
        "ops",
        "transform",
        "graph",
        "backend",
    ],
)
def test_light_umbrellas_need_only_pfr(umbrella):
    outside = {
        name for name in all_includes_of(f"{umbrella}.hpp") if "/" in name and not name.startswith(("reflir/", "sys/"))
    }
    assert outside == {"boost/pfr/core.hpp"}


def test_only_its_own_umbrella_has_the_egraph():
    umbrellas = [header for header in HEADERS if "/" not in header]
    assert [name for name in umbrellas if "reflir/egraph/egraph.hpp" in all_includes_of(name)] == ["egraph.hpp"]


def source_of(header):
    return source_file(f"#include <reflir/{header}>\n")


@functools.cache
def precompiled(header, *mode):
    source = source_file(f"// {mode}\n#include <reflir/{header}>\n")
    draft = source.with_suffix(f".{os.getpid()}.pch")
    flags = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", *mode]
    cached(CLANG, *ALONE, *flags, "-x", "c++-header", "-c", source, "-o", draft, holds_paths=True)
    return draft.replace(source.with_suffix(".pch"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "mode"),
    [pytest.param(name, [COMPILED], id=name) for name in LAYERED]
    + [
        pytest.param(name, [], id=f"{name}-header-only")
        for name in PUBLIC
        if "/" not in name or layers_of(name)[0] < len(GENERIC)
    ],
)
def test_header_compiles_alone(header, mode):
    """It starts from a precompiled header only if it includes that one anyway, so a missing include still shows."""
    start = next(
        (
            name
            for name in WIDELY_INCLUDED
            if f"reflir/{name}" in all_includes_of(header, bool(mode)) and name != header
        ),
        None,
    )
    flags = ["-include-pch", precompiled(start, *mode)] if start else []
    cached(CLANG, *ALONE, *mode, *flags, "-fsyntax-only", "-c", source_of(header))


def macros_of(names):
    text = "".join(f"#include <{name}>\n" for name in names)
    listing = run(need(GCC), *STRICT, *INCLUDES, "-dM", "-E", "-xc++", "-", input=text)
    return set(re.findall(r"^#define ([A-Za-z]\w*)", listing, re.MULTILINE))


def test_no_header_brings_many_macros():
    """Those of the standard library, of the libraries that we build on and the few of <dlfcn.h> cannot be avoided."""
    outside = {name for header in FILES for name in includes_of(header) if not name.startswith("reflir/")}
    given = [name for name in sorted(outside) if not name.endswith(".h") and name != "meta"]
    ours = [f"reflir/{header}" for header in HEADERS if not header.startswith("compat/")]
    extra = macros_of(ours) - macros_of([*given, "dlfcn.h"])
    assert "REFLIR_DECLARE_NODE" in extra
    assert {name for name in extra if not name.startswith("REFLIR_")} == set()


@pytest.mark.slow
@pytest.mark.parametrize("compiler", [GCC, CLANG])
@pytest.mark.parametrize("step", [1, -1], ids=["before", "after"])
def test_system_headers_may_be_included_too(compiler, step):
    names = ["elf.h", "link.h", "sys/mman.h", "reflir/plugin.hpp"][::step]
    text = "".join(f"#include <{name}>\n" for name in names) + "auto* a = &dl_iterate_phdr;\nauto* b = &mmap;\n"
    cached(compiler, *STRICT, *INCLUDES, "-fsyntax-only", "-c", source_file(text))


@pytest.mark.slow
def test_two_objects_with_every_header_link(tmp_path):
    flags = [part for header in HEADERS for part in ("-include", f"reflir/{header}")]
    first = compile_object(GCC, ROOT / "tests/project/empty.cpp", tmp_path / "first.o", *flags)
    second = shutil.copy(first, tmp_path / "second.o")
    (tmp_path / "main.cpp").write_text("int main() {}")
    run(GCC, tmp_path / "main.cpp", first, second, "-o", tmp_path / "program")
    run(tmp_path / "program")


@pytest.mark.slow
def test_every_header_compiles_after_the_macros_of_qt():
    macros = ["slots", "signals public", "emit", "foreach(item, items) for (item : items)", "forever for (;;)"]
    text = "".join(f"#define {macro}\n" for macro in macros) + "".join(
        f"#include <reflir/{name}>\n" for name in HEADERS
    )
    cached(CLANG, *ALONE, "-fsyntax-only", "-c", source_file(text))


def test_no_header_has_a_name_that_qt_defines():
    """An empty macro may also change what a line means, and leave it valid."""
    for header in FILES:
        code = re.sub(r'//.*|"(?:\\.|[^"\\\n])*"', "", (INCLUDE / header).read_text())
        assert re.findall(r"\b(?:slots|signals|emit|foreach|forever)\b", code) == [], header


@pytest.mark.slow
@pytest.mark.parametrize("compiler", [GCC, CLANG])
@pytest.mark.parametrize("umbrella", ["declare.hpp", "reflir.hpp", "text.hpp"])
def test_a_build_without_exceptions_gets_one_error(compiler, umbrella):
    flags = ["-std=c++20", *INCLUDES, "-fno-exceptions", "-fsyntax-only"]
    output = cached(compiler, *flags, "-c", source_of(umbrella), may_fail=True)
    errors = [line for line in output.splitlines() if re.search(r":\d+: (fatal )?error: ", line)]
    assert len(errors) == 1, output
    assert "without -fno-exceptions" in errors[0]
