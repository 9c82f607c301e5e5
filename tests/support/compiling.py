"""Compiling small client programs from tests, as a user's build would."""

import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess

import pytest

from shared_data import ROOT

# scripts/matrix puts another compiler in the place of both, with the flags that it needs.
GCC, CLANG = (os.environ.get("REFLIR_TEST_CXX", default) for default in ("g++", "clang++-16"))
TOOLCHAIN = shlex.split(os.environ.get("REFLIR_TEST_CXXFLAGS", ""))
# What runs their programs, if this system cannot.
RUNNER = shlex.split(os.environ.get("REFLIR_TEST_RUNNER", ""))
STRICT = ["-std=c++20", "-Wall", "-Wextra", "-Werror", *TOOLCHAIN]
# Eigen's own warnings are not ours, and Debian keeps it outside the default path.
INCLUDES = [f"-I{ROOT / 'include'}", "-isystem", os.environ.get("EIGEN3_INCLUDE_DIR", "/usr/include/eigen3")]
COMPILED = "-DREFLIR_COMPILED"


def run(*command, **options):
    """Run a program, and return what it printed. Fail the test with its output if it fails."""
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout[-4000:]}\n{result.stderr[-8000:]}"
    return result.stdout


def need(program):
    """Skip the test if the program is not installed, or fail it in CI."""
    if shutil.which(program) is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"{program} is not installed")
    return program


def cached(compiler, *arguments, may_fail=False, holds_paths=False):
    """Compile through ccache, and return the compiler's messages. Clones share a result unless it holds their paths."""
    command = [*(["ccache"] if shutil.which("ccache") else []), need(compiler), *map(str, arguments)]
    environment = {
        **os.environ,
        "CCACHE_BASEDIR": "" if holds_paths else str(ROOT.parent),
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_ctime,include_file_mtime",
        **({"CCACHE_PREFIX": str(ROOT / "tests/support/never-fail")} if may_fail else {}),
    }
    result = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=ROOT)
    assert may_fail or result.returncode == 0, f"{command}\n{result.stderr[-8000:]}"
    return result.stderr


def source_file(text):
    """A file with this text, at a path that is the same in every run, as ccache needs."""
    path = ROOT / "build/snippets" / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.cpp"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(path)
    return path


def compile_object(compiler, source, output, *flags):
    cached(compiler, *STRICT, *INCLUDES, *flags, "-c", source, "-o", output)
    return output


def build(compiler, sources, output, *flags, link=()):
    objects = [
        compile_object(compiler, source, output.with_name(f"{output.name}.{i}.o"), *flags)
        for i, source in enumerate(sources)
    ]
    run(compiler, *TOOLCHAIN, *flags, *objects, *link, "-o", output)
    return output


def build_library(compiler, source, output, *flags):
    return build(compiler, [source], output, "-fPIC", *flags, link=["-shared"])


@functools.cache
def engines(compiler, *parts):
    """The objects for the compiled mode: the generic engines, and these parts of the tensor IR."""
    objects = []
    for header in ["implementation.hpp", *(f"implementation/{part}.hpp" for part in parts)]:
        source = source_file(f"// For {compiler}\n#include <reflir/{header}>\n")
        with source.open() as lock:  # A second worker waits, and then finds the object in ccache.
            fcntl.flock(lock, fcntl.LOCK_EX)
            draft = compile_object(compiler, source, source.with_suffix(".draft.o"), "-fPIC")
            objects.append(draft.replace(source.with_suffix(".o")))
    return objects
