"""Modules find one registry however they are built and loaded, and a bad one leaves the host working."""

import functools
import os
import shutil

import pytest

from compiling import CLANG, COMPILED, GCC, RUNNER, build, build_library, engines, run
from shared_data import ROOT

HERE = ROOT / "tests/abi"
HIDDEN = "-fvisibility=hidden"
STILL_WORKING = "common.Group(scale=1.0, members=[], title=null)"

WINDOWS = RUNNER == ["wine"]
LIBRARY, PROGRAM = (".dll", ".exe") if WINDOWS else (".so", "")
elf_only = pytest.mark.skipif(WINDOWS, reason="it is about ELF")

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("plugins")]


def used(name):
    return f"[host, {name}(7)] [host, {name}(7)] equal Op({name}.Op) KeyError IndexError"


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    @functools.cache
    def make(compiler, name, *flags):
        output = tmp_path_factory.mktemp("plugin") / f"lib{name}{LIBRARY}"
        return build_library(compiler, HERE / "plugin.cpp", output, f'-DPLUGIN_NAME="{name}"', *flags)

    return make


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    def run_host(compiler, *steps, flags=(HIDDEN,), link=()):
        program = tmp_path_factory.mktemp("host") / f"host{PROGRAM}"
        build(compiler, [HERE / "host.cpp"], program, *flags, link=link)
        *lines, last = run(*RUNNER, program, *steps).splitlines()
        assert last == STILL_WORKING
        return lines

    return run_host


@pytest.mark.parametrize("compiler", [GCC, CLANG])
@pytest.mark.parametrize("how", ["load", "dlopen"])
def test_two_plugins_from_two_compilers_share_a_header(host, plugin, compiler, how):
    one, two = plugin(GCC, "one", HIDDEN), plugin(CLANG, "two", HIDDEN, "-fno-rtti")
    lines = host(compiler, f"{how}={one}", "use=one", f"{how}={two}", f"{how}={one}", "use=two", "use=one")
    assert lines == [used("one"), used("two"), used("one")]


@pytest.mark.parametrize("host_is_compiled", [False, True])
def test_plugins_of_both_modes_work_in_a_host_of_either(host, plugin, host_is_compiled, tmp_path):
    """With default visibility, so that a module could take the engines of another if they were not hidden."""
    objects = engines(GCC, "ir")
    sources, flags = [HERE / "plugin.cpp"], [COMPILED, "-fPIC", '-DPLUGIN_NAME="two"']
    two = build(GCC, sources, tmp_path / f"libtwo{LIBRARY}", *flags, link=["-shared", *objects])
    steps = [f"load={plugin(GCC, 'one', HIDDEN)}", f"load={two}", "use=one", "use=two"]
    own = {"flags": [COMPILED], "link": objects} if host_is_compiled else {}
    assert host(GCC, *steps, **own) == [used("one"), used("two")]


@elf_only
def test_default_visibility_with_and_without_rdynamic(host, plugin):
    steps = [f"load={plugin(GCC, 'three')}", "use=three"]
    assert host(GCC, *steps, flags=()) == [used("three")]
    assert host(GCC, *steps, flags=(), link=["-rdynamic"]) == [used("three")]


@elf_only
def test_linked_library(host, plugin):
    one = plugin(GCC, "one", HIDDEN)
    link = ["-Wl,--no-as-needed", one, "-Wl,--gc-sections", "-s"]
    assert host(CLANG, "use=one", f"load={one}", "use=one", link=link) == [used("one")] * 2


@elf_only
def test_handshake_where_there_are_no_elf_notes(host, plugin):
    assert host(GCC, f"load={plugin(CLANG, 'four', HIDDEN, '-DREFLIR_NO_ELF_NOTE')}", "use=four") == [used("four")]


@elf_only
def test_a_linked_library_without_a_note_meets_a_host_that_has_one(host, plugin):
    link = ["-Wl,--no-as-needed", plugin(CLANG, "four", HIDDEN, "-DREFLIR_NO_ELF_NOTE")]
    assert host(GCC, "use=four", link=link) == [used("four")]


@pytest.mark.skipif("REFLIR_TEST_CXX" in os.environ, reason="it has a toolchain of its own")
@pytest.mark.parametrize("link", [[], ["-Wl,-z,norelro"]], ids=["frozen", "writable"])
def test_errors_cross_under_libcxx_without_rdynamic(host, tmp_path, link):
    flags = [HIDDEN, "-stdlib=libc++"]
    sources = [HERE / "plugin.cpp"]
    one = build(CLANG, sources, tmp_path / "libone.so", *flags, "-fPIC", "-fno-rtti", link=["-shared", *link])
    assert host(CLANG, f"dlopen={one}", "use=one", f"load={one}", "use=one", flags=flags) == [used("one")] * 2


@pytest.mark.parametrize("how", ["load", "dlopen"])
def test_a_taken_key_refuses_the_whole_plugin(host, plugin, how):
    bad, one = plugin(GCC, "bad", HIDDEN, "-DCLASH"), plugin(GCC, "one", HIDDEN)
    first, unknown, again, other = host(
        GCC, f"{how}={bad}", *["use=bad"] * (1 + (how == "dlopen")), f"load={bad}", f"load={one}", "use=one"
    )
    assert "two different types use the key 'common.Group'" in first
    assert "unknown global function 'bad." in unknown
    assert f"libbad{LIBRARY}" in again and "common.Group" in again
    assert other == used("one")


def test_a_taken_name_refuses_the_whole_plugin(host, plugin, tmp_path):
    rival = shutil.copy(plugin(CLANG, "one", HIDDEN), tmp_path)  # Another file, also where GCC and CLANG are the same.
    error, line = host(GCC, f"load={plugin(GCC, 'one', HIDDEN)}", f"load={rival}", "use=one")
    assert "'one.Op'" in error and "already registered" in error
    assert line == used("one")


@pytest.mark.parametrize(
    ("flag", "words"), [('-DREFLIR_LAYOUT="0"', "layout 0"), ("-D_GLIBCXX_USE_CXX11_ABI=0", "pre-C++11 ABI")]
)
def test_an_incompatible_plugin_is_refused(host, plugin, flag, words):
    (error,) = host(GCC, f"load={plugin(GCC, 'alien', flag)}", flags=(), link=[] if WINDOWS else ["-rdynamic"])
    assert f"libalien{LIBRARY}" in error and words in error and "rebuild" in error


def test_files_that_are_no_plugins(host, plugin, tmp_path):
    (tmp_path / "text.so").write_text("hello")
    (tmp_path / "cut.so").write_bytes(plugin(GCC, "one", HIDDEN).read_bytes()[:20000])
    paths = [tmp_path / "absent.so", "libabsent.so", tmp_path / "text.so", tmp_path / "cut.so", "libm.so.6", tmp_path]
    causes = ["No such file", "No such file", "not a shared library", "truncated", "REFLIR_PLUGIN()", "directory"]
    if WINDOWS:
        paths[4], causes[1], causes[3] = "kernel32.dll", "not found", "cannot load"
    for line, path, cause in zip(host(GCC, *(f"load={path}" for path in paths)), paths, causes, strict=True):
        assert str(path) in line and cause in line
