"""Follows each page of the manual in an empty folder, as a reader does, and checks what the page says is printed.

docs/design/contributing.md says how a page marks its files, programs and output.
"""

import ast
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx.parser
import pytest

import reflir
from compiling import COMPILED, GCC, build, engines, run
from manual import PAGES, blocks, name_of
from shared_data import ROOT

# Outside the tutorials, a line that uses another program sets up, builds or measures the project, as the scripts and
# the tests of packaging do.
RUNNABLE = re.compile(r"reflir |python |g\+\+ .*examples/|echo .*implementation|\w+=\S|#")
# The file that the pages on models load.
MODEL = """<ir_version: 10, opset_import: ["": 21]>
model (float[n, 3, h, w] x) => (y) {
    relu = Relu(x)
    pool1 = MaxPool<kernel_shape = [1, 1]>(relu)
    gate = Sigmoid(pool1)
    y = Mul(pool1, gate)
}"""
# Runs each line of its input as a block of one script, and answers with what the block printed.
INTERPRETER = """
import contextlib, io, json, sys
names = sys.modules["__main__"].__dict__
for line in sys.stdin:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(json.loads(line), names)
    print(json.dumps(printed.getvalue()), flush=True)
"""


class Reader:
    def __init__(self, folder, is_tutorial):
        self.folder, self.is_tutorial, self.interpreter = folder, is_tutorial, None
        self.environment = {
            **os.environ,
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": str(Path(reflir.__file__).parents[1]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "REFLIR": str(ROOT),
        }
        if is_tutorial:
            return
        for name in ("examples", "include"):
            (folder / name).symlink_to(ROOT / name)
        onnx.save(onnx.parser.parse_model(MODEL), folder / "model.onnx")
        shutil.copy(ROOT / "examples/models/residual/predict_net.pbtxt", folder / "predict_net.pb")
        shutil.copy(ROOT / "examples/models/residual/inputs.json", folder)
        (folder / "init_net.pb").touch()

    def run(self, *command):
        return run(*command, cwd=self.folder, env=self.environment)

    def write(self, block):
        name, is_continued, _ = block.title.partition(" (continued)")
        with (self.folder / name).open("a" if is_continued else "w") as file:
            file.write(("\n" if is_continued else "") + block.text)

    def run_cpp(self, text):
        (source := self.folder / "program.cpp").write_text(text)
        return self.run(build(GCC, [source], self.folder / "program", COMPILED, link=engines(GCC)))

    def run_python(self, text):
        if self.interpreter is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            command = [sys.executable, "-c", INTERPRETER]
            self.interpreter = subprocess.Popen(command, cwd=self.folder, env=self.environment, **pipes)
        print(json.dumps(text), file=self.interpreter.stdin, flush=True)
        answer = self.interpreter.stdout.readline()
        assert answer, f"this block failed:\n{text}"
        return json.loads(answer)

    def run_shell(self, text):
        lines = text.splitlines() if self.is_tutorial else itertools.takewhile(RUNNABLE.match, text.splitlines())
        # The status of each line counts, also where -e would overlook it, as in `build && run`.
        checked = [f"{{ {line}\n}} || exit" for line in lines if line and line[0] != "#"]
        return self.run("bash", "-c", "\n".join(checked))

    def follow(self, page):
        printed = None
        for block in blocks(page):
            if block.title == "Output":
                assert printed == block.text
                printed = None
            elif block.title:
                self.write(block)
            elif block.is_program:
                printed = self.run_cpp(block.text)
            elif block.language in ("python", "sh"):
                printed = (self.run_python if block.language == "python" else self.run_shell)(block.text)


def case(page):
    compiles = any(block.is_program or "g++" in block.text for block in blocks(page))
    return pytest.param(page, id=name_of(page), marks=[pytest.mark.slow] if compiles else [])


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page)])
def test_a_page_runs_and_prints_what_it_says(page, tmp_path):
    reader = Reader(tmp_path, page.parent.name == "tutorials")
    try:
        reader.follow(page)
    finally:
        if reader.interpreter:
            reader.interpreter.communicate()


def code_of(name, text):
    """What remains of a file without its lines of comment and its layout, since a page has shorter lines."""
    if name.endswith(".py"):
        module = ast.parse(text)
        return [ast.dump(statement) for statement in module.body[bool(ast.get_docstring(module)) :]]
    return re.findall(r'"[^"\n]*"|\w+|\S', re.sub(r"(?m)^//.*", "", text))


def copied_files():
    """The files that a tutorial writes and examples/ also holds, each with its text on the page."""
    for page in (page for page in PAGES if page.parent.name == "tutorials"):
        files = {}
        for block in blocks(page):
            name, is_continued, _ = block.title.partition(" (continued)")
            files[name] = (files[name] if is_continued else "") + block.text
        for name, text in files.items():
            if (ROOT / "examples" / name).is_file():
                yield pytest.param(name, text, id=f"{name_of(page)}-{name}")


@pytest.mark.parametrize(("name", "text"), list(copied_files()))
def test_a_tutorial_has_the_code_of_its_example(name, text):
    assert code_of(name, text) == code_of(name, (ROOT / "examples" / name).read_text())


@pytest.mark.parametrize("code", ["print(3)", "raise ValueError"])
def test_a_wrong_output_or_a_failing_block_is_noticed(code, tmp_path):
    (page := tmp_path / "page.md").write_text(f'```python\n{code}\n```\n\n```text title="Output"\n2\n```\n')
    with pytest.raises(AssertionError):
        test_a_page_runs_and_prints_what_it_says(page, tmp_path)
