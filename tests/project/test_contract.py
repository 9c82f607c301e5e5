"""The client programs in tests/contract that need more than a compiler. CTest runs the others."""

import os
import shutil
import subprocess
import sys

import pytest

from compiling import COMPILED, GCC, build, engines, need, run
from shared_data import ROOT, shared_path

pytestmark = pytest.mark.slow
CONTRACT = ROOT / "tests/contract"


def test_opt_tool_under_lit(tmp_path):
    build(GCC, [CONTRACT / "loops_opt.cpp"], tmp_path / "loops_opt", COMPILED, link=engines(GCC))
    (tmp_path / "FileCheck").symlink_to(shutil.which(need("FileCheck-16")))
    for name in ("unroll.loops", "errors.loops"):
        shutil.copy(CONTRACT / name, tmp_path)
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
    run(sys.executable, CONTRACT / "language.py")
