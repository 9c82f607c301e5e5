"""The rules that every header follows."""

import functools
import os
import re
import shutil

import pytest

from compiling import CLANG, GCC, INCLUDES, STRICT, cached, compile_object, need, run, source_file
from shared_data import ROOT

INCLUDE = ROOT / "include" / "reflir"
HEADERS = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.h*"))
GENERIC = ["core", "reflect", "source", "algo", "serial", "abi", "analysis", "rewrite", "text", "egraph", "pass"]
LAYERS = [*GENERIC, "ir", "ops", "eval", "transform", "formats", "graph", "backend", "compat"]
UMBRELLAS = {
    "fwd.hpp": "core",
    "version.hpp": "core",
    "declare.hpp": "source",
    "reflir.hpp": "serial",
    "dump.hpp": "algo",
    "c_api.h": "abi",
    "plugin.hpp": "abi",
    "egraph.hpp": "pass",
    "caffe2.hpp": "formats",
    "onnx.hpp": "formats",
}
# The first layer that may use each library.
LIBRARIES = {"boost/pfr": "reflect", "Eigen": "eval", "protozero": "formats"}
# The largest first.
WIDELY_INCLUDED = ["ir/infer_type.hpp", "ir/op.hpp", "ir/type.hpp", "impl/node/describe.hpp", "core/ref.hpp"]
MINGW = "x86_64-w64-mingw32-g++-posix"
ALONE = [*STRICT, *INCLUDES, "-Wpedantic", "-Wno-unused-command-line-argument"]


def layer_of(header):
    return LAYERS.index(UMBRELLAS.get(header) or header.split("/")[0].removesuffix(".hpp"))


def includes_of(header):
    return re.findall(r'^\s*#\s*include\s*[<"](\S+)[>"]', (INCLUDE / header).read_text(), re.MULTILINE)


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


def test_the_generic_layers_name_nothing_of_the_tensor_ir():
    """Not even in a declaration or a string, which need no include."""

    def code_of(headers):
        return re.sub(r"//.*", "", "".join((INCLUDE / header).read_text() for header in headers))

    generic = [header for header in HEADERS if layer_of(header) < len(GENERIC)]
    nodes = set(re.findall(r"REFLIR_DECLARE_NODE\((\w+), \"", code_of(set(HEADERS) - set(generic))))
    assert {"CallNode", "TensorTypeNode"} < nodes
    assert (nodes | {"checked_type_"}) & set(re.findall(r"\w+", code_of(generic))) == set()


@pytest.mark.parametrize(
    ("umbrella", "layers"),
    [("declare.hpp", {"core", "reflect", "source"}), ("reflir.hpp", {"core", "reflect", "algo", "serial"})],
)
def test_the_smallest_umbrellas_stay_small(umbrella, layers):
    ours = [name.removeprefix("reflir/") for name in all_includes_of(umbrella) if name.startswith("reflir/")]
    assert {LAYERS[layer_of(name)] for name in ours} == layers


def test_declarations_need_no_slow_standard_header():
    assert all_includes_of("fwd.hpp") == set()
    assert all_includes_of("declare.hpp") & {"algorithm", "filesystem", "memory", "ranges", "sstream"} == set()


def test_the_umbrella_keeps_the_standard_headers_that_it_was_released_with():
    released = {"algorithm", "array", "filesystem", "functional", "list", "map", "memory", "optional", "span"}
    assert all_includes_of("reflir.hpp") >= released | {"sstream", "unordered_map", "variant", "vector"}


def test_only_one_header_speaks_a_compilers_dialect():
    dialect = re.compile(r"\b(gnu|clang|msvc)::|__builtin_|__attribute__|__PRETTY_FUNCTION__|__u?int128|pragma GCC")
    assert [name for name in HEADERS if dialect.search((INCLUDE / name).read_text())] == ["impl/node/config.hpp"]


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
    ["reflir", "plugin", "analysis", "rewrite", "text", "egraph", "pass", "ir", "ops", "transform", "graph", "backend"],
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
def precompiled(header):
    source = source_of(header)
    draft = source.with_suffix(f".{os.getpid()}.pch")
    flags = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
    cached(CLANG, *ALONE, *flags, "-x", "c++-header", "-c", source, "-o", draft, holds_paths=True)
    return draft.replace(source.with_suffix(".pch"))


@pytest.mark.slow
@pytest.mark.parametrize("header", HEADERS)
def test_header_compiles_alone(header):
    """It starts from a precompiled header only if it includes that one anyway, so a missing include still shows."""
    start = next((name for name in WIDELY_INCLUDED if f"reflir/{name}" in all_includes_of(header)), None)
    flags = ["-include-pch", precompiled(start)] if start else []
    cached(CLANG, *ALONE, *flags, "-fsyntax-only", "-c", source_of(header))


def macros_of(names):
    text = "".join(f"#include <{name}>\n" for name in names)
    listing = run(need(GCC), *STRICT, *INCLUDES, "-dM", "-E", "-xc++", "-", input=text)
    return set(re.findall(r"^#define ([A-Za-z]\w*)", listing, re.MULTILINE))


def test_no_header_brings_many_macros():
    """Those of the standard library, of the libraries that we build on and the few of <dlfcn.h> cannot be avoided."""
    outside = {name for header in HEADERS for name in includes_of(header) if not name.startswith("reflir/")}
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
    for header in HEADERS:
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
