"""Follows each tutorial as a reader does: pastes its source into files in an empty folder, and runs the rest."""

import os
import re
import sys
from pathlib import Path

import pytest

from compiling import run
from shared_data import ROOT

pytestmark = pytest.mark.slow
# For each page, the files that its blocks of source go into.
PAGES = {
    "language": {
        "loops.hpp": slice(3),
        "loops_passes.hpp": slice(3, 5),
        "loops_opt.cpp": slice(5, 6),
        "rows.loops": slice(6, 7),
        "errors.loops": slice(7, 8),
        "loops_check.cpp": slice(8, None),
    },
    "backend": {"backend.py": slice(None)},
    "plugin": {"silu_plugin.cpp": slice(4), "silu_host.cpp": slice(4, None)},
}


def code_of(text):
    return [line for line in text.splitlines() if line and not line.startswith(("//", '"""'))]


@pytest.mark.parametrize("page", PAGES)
def test_tutorial(page, tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / f"docs/tutorials/{page}.md").read_text(), re.DOTALL)
    pasted = ("python",) if page == "backend" else ("cpp", "loops")
    source = [text for language, text in blocks if language in pasted]
    for name, part in PAGES[page].items():
        (tmp_path / name).write_text("\n".join(source[part]))
        assert code_of((tmp_path / name).read_text()) == code_of((ROOT / "examples" / name).read_text())

    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    in_folder = {"cwd": tmp_path, "env": {**os.environ, "REFLIR": str(ROOT), "PATH": path}}
    printed = None
    for language, text in blocks:
        if language == "sh":
            printed = "".join(run("bash", "-c", line, **in_folder) for line in text.splitlines())
        elif language == "python" and language not in pasted:
            printed = run(sys.executable, "-c", text, **in_folder)
        elif language == "text":
            assert printed == text
    assert printed
