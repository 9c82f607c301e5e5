"""What users save. At each release, `python samples.py FOLDER` fills a new folder, which then never changes.

The first release had no text, and so no "sizes".
"""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx.parser

import reflir
from reflir import ir

RESIDUAL = Path(__file__).parents[2] / "examples/models/residual"
REQUIRED = [{"axis": 1}, {"kernel_shape": [2]}, {"to": 1}, {"shape": [2]}, {"size": 3}, {"blocksize": 2}]
MODEL = """<ir_version: 10, opset_import: ["": 11, "com.microsoft": 1], producer_name: "maker">
sample (float[n, 1, h, 4] x, bool flag, float[4] gain) => (float[n, 1, ?, 4] y, float[?, ?, ?, ?] z)
    <float[4] gain = {1, 2, 3, 4}, float[1, 1, 1, 1] w = {0.5}, float[n, 1, h, 4] gelu, int64 turns = {2}> {
    [first] conv = Conv(x, w)
    scaled = Mul(conv, gain)
    soft = Softmax<axis = 2>(scaled)
    y = If(flag) <then_branch = a () => (t) { t = Concat<axis = 2>(soft, x) }, else_branch = b () => (e) { e = Neg(x) }>
    gelu = com.microsoft.Gelu(soft)
    z = Loop(turns, , gelu) <body = c (int64 i, bool go, sum) => (on, next) { on = Identity(go) next = Add(sum, x) }>
}"""

# Each operation on sizes, which is an enumerator.
SIZES = "float32[m + n, m - n, m * n, m / n, m % n, min(m, n), max(m, n)]"


@reflir.node("released.Term")
class Term(reflir.Object):
    label: str = ""
    weight: float = 0.0
    parts: list[reflir.Object] = reflir.field(default=())


def attributes():
    """The operators' attribute structs, of all that need no field but one of REQUIRED."""
    found = []
    for key in sorted(key for key in reflir.list_type_keys() if key.endswith("Attrs")):
        for required in ({}, *REQUIRED):
            try:
                found.append(reflir.make_node(key, **required))
                break
            except (AttributeError, TypeError, ValueError):
                continue
    return found


def graphs():
    with warnings.catch_warnings(action="ignore"):
        onnx_graph = reflir.load(onnx.parser.parse_model(MODEL).SerializeToString())
    return {"onnx": onnx_graph, "caffe2": reflir.load(RESIDUAL / "predict_net.pbtxt", inputs=RESIDUAL / "inputs.json")}


def values():
    leaf, x = Term("é\n", -0.0), ir.Var("x", ir.TensorType(["n", 2], "float16"))
    tensors = [reflir.NDArray(np.int8([[1, -2]])), reflir.NDArray(["a", ""])]
    call = ir.get_op("LeakyRelu")(x, alpha=0.25)
    return reflir.Array([Term(parts=[leaf, leaf]), reflir.Map({"k": 2**62}), *tensors, call, *attributes()])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, graph in graphs().items():
        graph.save(folder / f"{name}.json")
        graph.save(folder / f"{name}.rfl")
        graph.save(folder / f"{name}.rir")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(graph))
    for name, value in {"values": values(), "sizes": reflir.parse_text(SIZES, ir.Type)}.items():
        reflir.save_json_file(value, folder / f"{name}.json")
        reflir.save_binary_file(value, folder / f"{name}.rfl")
        reflir.save_text_file(value, folder / f"{name}.rir")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
