"""The `reflir` command."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

from onnx_cases import model_of
from reflir.cli import main
from shared_data import shared_path

NET = """
op { type: "FC" input: ["x", "w", "b"] output: "y" }
op { type: "LeakyRelu" input: "y" output: "z" arg { name: "alpha" f: 0.5 } }
external_input: ["x", "w", "b"] external_output: "z"
"""
INIT = """
op { type: "GivenTensorFill" output: "w" arg { name: "shape" ints: [1, 2] } arg { name: "values" floats: [1, -2] } }
op { type: "ConstantFill" output: "b" arg { name: "shape" ints: 1 } }
"""
TYPED = ["--inputs", '{"x": {"dtype": "float32", "shape": ["n", 2]}}']
MODEL = ["net", "--init", "init", *TYPED]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command in a folder that holds the nets, check its exit code, and return what it printed."""
    monkeypatch.chdir(tmp_path)
    Path("net").write_text(NET)
    Path("init").write_text(INIT)

    def run(*args, code=0):
        assert main([str(arg) for arg in args]) == code
        out, err = capsys.readouterr()
        assert not (out and err)
        return out or err

    return run


def test_show(cli):
    assert cli("show", *MODEL).splitlines() == [
        "value  operator   type           parameters",
        "x      Input      float32[n, 2]",
        "y      Dense      float32[n, 1]           3",
        "z      LeakyRelu  float32[n, 1]",
        "",
        "6 values, 3 parameters in 2 tensors",
        "outputs: z",
    ]
    shown = json.loads(cli("show", *MODEL, "--json"))
    assert (shown["inputs"], shown["parameters"], shown["values"][-1]["shape"]) == (["x"], 3, ["n", 1])
    assert "Constant" in cli("show", *MODEL, "--all")
    assert "$z = LeakyRelu($y, alpha=0.5)" in cli("show", *MODEL, "--text")
    assert "--inputs): x, w, b" in cli("show", "net")


def test_show_real_nets(cli):
    folder = shared_path("data/caffe2")
    shown = cli("show", folder / "bvlc_alexnet/predict_net.pb", "--inputs", folder / "bvlc_alexnet/inputs.json")
    assert "60,965,224 parameters" in shown
    shown = cli("show", folder / "lenet/train_net.pbtxt", "--init", folder / "lenet/train_init_net.pbtxt")
    assert "431,080 parameters" in shown
    assert "WeightedSum (8)" in shown
    for net in (folder / "detection").iterdir():
        assert 'op_type="GenerateProposals"' in cli("show", net, "--text")
        cli("convert", net, "copy.json")
        assert cli("diff", net, "copy.json") == ""


def test_convert(cli):
    for name in ("m.json", "m.rfl"):
        cli("convert", *MODEL, name)
        assert cli("diff", "net", name, "--init", "init", *TYPED) == ""
    cli("convert", "m.rfl", "m.dot")
    cli("convert", "m.rfl", "m.svg")
    assert Path("m.dot").read_text().startswith("digraph")
    assert ">LeakyRelu<" in Path("m.svg").read_text()


def test_diff(cli):
    Path("net2").write_text(NET.replace("0.5", "0.25") + 'op { type: "Relu" input: "z" output: "more" }')
    Path("init2").write_text(INIT.replace("-2", "-3"))
    both = ["net", "net2", "--init", "init", "--new-init", "init2", *TYPED]
    assert cli("diff", *both, code=1).splitlines() == [
        "~ w: data NDArray(float32[1, 2], [1.0, -2.0]) -> NDArray(float32[1, 2], [1.0, -3.0])",
        "~ z: alpha 0.5 -> 0.25",
        "+ more: Relu float32[n, 1]",
    ]
    report = json.loads(cli("diff", "net2", "net", "--json", code=1))
    assert (report["equal"], report["differences"][-1]["change"]) == (False, "removed")
    assert "absent" in cli("diff", "net", "absent", code=2)


def test_diff_sees_subgraphs_and_absent_operands(cli):
    text = """<ir_version: 10, opset_import: ["": 21]>
        model (float[2] x, float k, bool c) => (float[2] y) {
            v = Clip(x, k)
            y = If(c) <then_branch = a () => (float[2] t) { t = Neg(v) },
                       else_branch = b () => (float[2] e) { e = Abs(v) }> }"""
    for name, variant in {"a": text, "b": text.replace("Abs", "Exp"), "c": text.replace("x, k", 'x, "", k')}.items():
        Path(name).write_bytes(onnx.parser.parse_model(variant).SerializeToString())
    assert cli("diff", "a", "a") == ""
    assert "~ y: function at body.op" in cli("diff", "a", "b", code=1)
    assert "['x', 'k'] -> ['x', '_', 'k']" in cli("diff", "a", "c", code=1)


def test_run(cli):
    x = np.float32([[1, 2], [np.inf, 0]])
    np.save("x=1.npy", x)
    np.savez("all.npz", x=x)
    assert cli("run", *MODEL, "--feed", "x=x=1.npy", "--save", "out.npz").startswith("z: float32[2, 1]\n[[-1.5]")
    assert np.load("out.npz")["z"][0] == -1.5
    results = json.loads(cli("run", *MODEL, "--feed", "all.npz", "--output", "y", "--json"))
    assert results == {"y": {"dtype": "float32", "shape": [2, 1], "values": [[-3.0], ["inf"]]}}
    made_up = cli("run", *MODEL, "--random", "--size", "n=3")
    assert made_up.startswith("z: float32[3, 1]")
    assert made_up == cli("run", *MODEL, "--random", "--size", "n=3")
    assert made_up != cli("run", *MODEL, "--random", "--size", "n=3", "--seed", "1")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["show", "absent"], "No such file"),
        (["show", "empty"], "empty: the file is empty"),
        (["show", "wide.npy"], "a NumPy array"),
        (["show", "text.onnx"], "an ONNX model as text"),
        (["diff", "-", "-"], "only one file can be standard input"),
        (["convert", *MODEL, "out.onnx", "--opset", 10**30], "opset"),
        (["show", "net", "--limit", f"max_fold_work={10**30}"], "max_fold_work"),
        (["run", *MODEL, "--random", "--size", f"n={10**30}"], "too large"),
        (["show", "net", "--inputs", "{x"], "--inputs is not valid JSON"),
        (["convert", "net", "out.txt"], ".rfl"),
        (["convert", "net", "absent/out.json"], "cannot write"),
        (["run", *MODEL], "'x'"),
        (["run", *MODEL, "--feed", "x=wide.npy"], "[1, 3]"),
        (["run", *MODEL, "--feed", "wide.npy"], "NAME=wide.npy"),
        (["run", *MODEL, "--feed", "x=empty"], "not a .npy"),
        (["run", *MODEL, "--feed", "x=absent.npy"], "'absent.npy': No such file"),
        (["run", *MODEL, "--random", "--size", "m=2"], "['n']"),
        (["run", *MODEL, "--random", "--target", "gpu"], "unknown target 'gpu'"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(cli, args, words):
    Path("empty").touch()
    np.save("wide.npy", np.zeros((1, 3), np.float32))
    Path("text.onnx").write_text('<ir_version: 10, opset_import: ["": 21]> g (float x) => (float y) { y = Neg(x) }')
    (line,) = cli(*args, code=2 if args[0] == "diff" else 1).splitlines()
    assert line.startswith("reflir: ")
    assert words in line


@pytest.mark.parametrize(("code", "wider"), [(16, "float32"), (19, "float32"), (22, "int8")])
def test_run_saves_a_dtype_that_numpy_lacks_as_a_wider_one(cli, capsys, code, wider):
    onnx.save(model_of(f"() => (y) {{ y = Cast<to = {code}>(x) }}", 21, x=np.float32([1, -2])), "cast.onnx")
    assert main(["run", "cast.onnx", "--save", "out.npz"]) == 0
    assert f"is saved as {wider}" in capsys.readouterr().err
    np.testing.assert_array_equal(np.load("out.npz")["y"], np.array([1, -2], wider), strict=True)


def test_an_option_that_has_no_use_is_pointed_out(cli, capsys):
    assert main(["optimize", *MODEL, "out.rfl", "--quiet", "--size", "n=2"]) == 0
    assert "without --check, there is no use for --size" in capsys.readouterr().err


def test_standard_input_and_a_closed_standard_output(cli):
    def shell(line):
        return subprocess.run(f"'{sys.executable}' -m reflir {line}", shell=True, capture_output=True, text=True)

    assert shell("show - <net").stdout == cli("show", "net")
    closed = shell("show net >&-")
    assert (closed.returncode, closed.stderr) == (1, "reflir: standard output is closed\n")
    assert shell("convert net out.rfl >&-").returncode == 0
    assert cli("diff", "net", "out.rfl") == ""


def test_usage():
    def run(*args):
        return subprocess.run([sys.executable, "-m", "reflir", *args], capture_output=True, text=True)

    assert "--feed" in run("run", "--help").stdout
    assert run("shwo").returncode == run("show", "model", "--js").returncode == 2
