"""The client programs in the shared folder pass unchanged."""

import os
import resource
import shutil
import subprocess
import sys

import pytest

from compiling import CLANG, GCC, build, need, run
from shared_data import shared_path

pytestmark = pytest.mark.slow
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
BUILDS = {
    "gcc-optimised": (GCC, ["-O2"]),
    "gcc-sanitized-no-rtti": (GCC, [*SANITIZE, "-fno-rtti"]),
    "clang-no-rtti": (CLANG, ["-fno-rtti"]),
    "clang-sanitized": (CLANG, SANITIZE),
}
PROGRAMS = {
    "nodes": ["nodes.cpp", "nodes_second_unit.cpp"],
    "structure": ["nodes_second_unit.cpp", "structure.cpp"],
    "shapes": ["shapes.cpp"],
    "resnet": ["resnet.cpp"],
    "relay_style": ["relay_style.cpp"],
    "scopes": ["scopes.cpp"],
    "rules": ["rules.cpp"],
    "text": ["text.cpp", "nodes_second_unit.cpp"],
}


def small_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (256 * 1024, 256 * 1024))


@pytest.mark.parametrize("settings", BUILDS)
@pytest.mark.parametrize("program", PROGRAMS)
def test_client_program(program, settings, tmp_path):
    compiler, flags = BUILDS[settings]
    sources = [shared_path(f"contract/{name}") for name in PROGRAMS[program]]
    arguments = [shared_path("data/caffe2/resnet50")] if program == "resnet" else []
    run(build(compiler, sources, tmp_path / program, *flags), *arguments, preexec_fn=small_stack)


@pytest.mark.parametrize("settings", ["gcc-optimised", "clang-sanitized"])
def test_opt_tool_under_lit(settings, tmp_path):
    compiler, flags = BUILDS[settings]
    build(compiler, [shared_path("contract/loops_opt.cpp")], tmp_path / "loops_opt", *flags)
    (tmp_path / "FileCheck").symlink_to(shutil.which(need("FileCheck-16")))
    for name in ("unroll.loops", "errors.loops"):
        shutil.copy(shared_path(f"contract/{name}"), tmp_path)
    (tmp_path / "lit.cfg").write_text(
        "import lit.formats\n"
        "config.name, config.suffixes, config.test_format = 'loops', ['.loops'], lit.formats.ShTest()\n"
    )
    environment = {**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    report = run(sys.executable, "-c", "from lit.main import main; main()", "-v", "-j1", tmp_path, env=environment)
    assert report.count("PASS: loops") == 2


def test_small_rewrites():
    """The tool wants x + 0.0 dropped, but that sum turns -0.0 into 0.0."""
    result = subprocess.run([sys.executable, shared_path("tools/check_rewrites.py")], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["y = Add(x, zero): left ['Add']", "26 of 27 right"], result.stderr


def test_language_in_python():
    run(sys.executable, shared_path("contract/language.py"))
