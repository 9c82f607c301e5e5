"""Writes the seeds for the three model readers: `model_seeds.py FOLDER`.

The ONNX seeds are built from the operator cases in the onnx package. Those for Caffe2 cover each operator that reflir
translates, as text and as binary.
"""

import struct
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper, parser

LARGEST = 4096

NESTED = """
<ir_version: 10, opset_import: ["" : 18, "app" : 1]>
nested (float[n, 4] x, bool flag, int64 turns) => (y, z, w) {
    shape = Shape(x)
    two = Constant<value_ints = [2]>()
    half = Div(shape, two)
    most = Max(half, two)
    wide = Mul(most, shape)
    filled = ConstantOfShape(wide)
    y = app.Twice<alpha = 0.5>(filled)
    z = If(flag)<then_branch = a () => (p) { p = app.Twice(x) }, else_branch = b () => (q) { q = Neg(x) }>
    w = Loop(turns, flag, x)<body = c (i, go, state) => (more, next) {
        more = Identity(go)
        next = Concat<axis = 0>(state, x)
    }>
}
<domain: "app", opset_import: ["" : 18, "app" : 1]>
Twice <alpha> (x) => (y) { t = app.Once<alpha: float = @alpha>(x)  y = app.Once(t) }
<domain: "app", opset_import: ["" : 18]>
Once <alpha> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }
"""

# Each is an opset and the nodes of a graph that reads x, in a form that import has to upgrade.
OLD_FORMS = [
    (7, 'y = Upsample<scales = [1.0, 1.0, 2.0, 2.0], mode = "bilinear">(x)'),
    (7, "a = Slice<starts = [1], ends = [3], axes = [2]>(x) y = Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1], value = 1.0>(a)"),
    (9, "a, mask = Dropout<ratio = 0.1>(x) b = Clip<min = 0.0, max = 1.0>(a) y, i = TopK<k = 1>(b)"),
    (11, "a = Unsqueeze<axes = [0]>(x) b = Squeeze<axes = [0]>(a) c = Softmax(b) y = ReduceSum<axes = [1]>(c)"),
    (11, "y, z = Split<axis = 1, split = [1, 3]>(x)"),
    (18, "s = Constant<value_floats = [1.0, 2.0]>() y = GroupNormalization<num_groups = 2>(x, s, s)"),
    (18, "w = Constant<value = float[1, 4, 1, 1] {1, 2, 3, 4}>() k = Constant<value_float = 2.0>() "
         "c = Conv(x, w) d = Mul(c, k) e = Transpose(d) y = Transpose(e)"),
]  # fmt: skip

# Each is the type, the inputs, the number of outputs and the arguments. Capitals are constants.
NETS = [
    ("Conv", "image FILTER VECTOR", 1, {"kernel": 1, "stride": 2, "pad": 1, "group": 1}),
    ("ConvRelu", "image FILTER", 1, {"kernels": [1, 1], "dilations": [1, 2], "order": "NHWC", "legacy_pad": 2}),
    ("MaxPool", "IMAGE", 1, {"kernel_h": 2, "kernel_w": 1, "strides": [1, 2], "legacy_pad": 3}),
    ("AveragePool", "image", 1, {"kernel": 2, "pads": [0, 1, 0, 1], "count_include_pad": 1}),
    ("MaxPool", "untyped", 1, {"global_pooling": 1, "order": "NHWC"}),
    ("FC", "rows MATRIX VECTOR", 1, {"axis": 1, "axis_w": 1}),
    ("FCTransposed", "MATRIX MATRIX", 1, {}),
    ("MatMul", "rows MATRIX", 1, {"trans_b": 1, "axis_a": 1}),
    ("BatchMatMul", "untyped IMAGE", 1, {"trans_a": 1, "trans_b": 1}),
    ("Softmax", "image", 1, {"axis": 2}),
    ("SpatialBN", "image VECTOR VECTOR VECTOR VECTOR", 1, {"is_test": 1, "epsilon": 0.1}),
    ("SpatialBN", "IMAGE VECTOR VECTOR VECTOR VECTOR", 5, {"momentum": 0.5}),
    ("LRN", "IMAGE", 2, {"size": 3, "alpha": 0.1, "beta": 0.5}),
    ("RMSNorm", "rows VECTOR VECTOR", 2, {"axis": 1, "eps": 0.1}),
    ("ResizeNearest", "IMAGE", 1, {"width_scale": 2.0, "height_scale": 1.5}),
    *((name, "MATRIX", 1, {}) for name in ["Relu", "Sqr", "Negative", "Copy", "Flatten", "FlattenToVec", "Scale"]),
    *((name, "image", 1, {}) for name in ["LeakyRelu", "ReplaceNaN", "NCHW2NHWC", "NHWC2NCHW", "Sigmoid"]),
    ("Sum", "rows rows rows", 1, {}),
    ("Add", "image VECTOR", 1, {"broadcast": 1, "axis_str": "C"}),
    ("Div", "untyped VECTOR", 1, {"broadcast": 1, "axis": 2}),
    ("PRelu", "image VECTOR", 1, {}),
    ("Clip", "untyped", 1, {"min": 0.0, "max": 6.0}),
    ("Dropout", "rows", 2, {"ratio": 0.5, "is_test": 0}),
    ("Bucketize", "VECTOR", 1, {"boundaries": [0.0, 1.5]}),
    ("Cast", "MATRIX", 1, {"to": 10}),
    ("ReduceBackMean", "image", 1, {"num_reduce_dim": 2}),
    ("Concat", "rows rows", 2, {"axis": 1, "add_axis": 1}),
    ("Split", "MATRIX", 2, {"axis": 1, "split": [1, 3]}),
    ("Split", "rows", 2, {"axis": 0, "add_axis": 1}),
    ("Split", "image sizes", 2, {}),
    ("Reshape", "image", 2, {"shape": [0, -1, 2]}),
    ("Transpose", "IMAGE", 1, {"axes": [0, 2, 1, 3]}),
    ("ExpandDims", "rows", 1, {"dims": [0, 3]}),
    ("Squeeze", "FILTER", 1, {"dims": [2]}),
    ("ChannelShuffle", "image", 1, {"group": 2}),
    ("GivenTensorFill", "", 1, {"shape": [4, 64], "values": [1.0] * 256}),
    ("GivenTensorFill", "", 1, {"shape": [256], "values": np.ones(256, np.float32)}),
    ("GivenTensorInt64Fill", "VECTOR", 1, {"values": [1, 2, 3, 4]}),
    ("GivenTensorStringFill", "", 1, {"shape": [2], "values": ["a", "b"]}),
    ("GivenTensorByteStringToUInt8Fill", "", 1, {"shape": [2], "values": ["ab"]}),
    ("ConstantFill", "", 1, {"shape": [2, 3], "value": 1.0, "dtype": 12}),
    ("ConstantFill", "sizes", 1, {"input_as_shape": 1, "extra_shape": [2], "value": 1}),
    *((name, "", 1, {"shape": [2, 3]}) for name in ["GaussianFill", "UniformFill", "UniformIntFill", "XavierFill"]),
    ("MSRAFill", "rows", 1, {}),
    ("If", "rows", 1, {"then_net": {"op": [{"type": "Relu", "input": ["image"], "output": ["rows"]}]}}),
    ("Own", "rows", 2, {"tensor": {"dims": [1], "data_type": 1, "float_data": [1.0], "int32_data": [2]}}),
]
CONSTANTS = {"VECTOR": [4], "MATRIX": [4, 4], "FILTER": [4, 4, 1, 1], "IMAGE": [1, 4, 2, 2]}
# The numbers of the fields in caffe2.proto, of which these have one number wherever they occur.
TAGS = {"name": 1, "op": 2, "input": 1, "output": 2, "type": 4, "arg": 5, "external_input": 7, "external_output": 8}
TAGS |= {"f": 2, "i": 3, "s": 4, "floats": 5, "ints": 6, "strings": 7, "n": 8, "t": 10}
TAGS |= {"dims": 1, "data_type": 2, "float_data": 3, "int32_data": 4}


def onnx_models():
    for case in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir()):
        if (case / "model.onnx").stat().st_size > LARGEST:
            continue
        model = onnx.load(case / "model.onnx")
        yield model
        if not all(value.type.HasField("tensor_type") for value in model.graph.input):
            continue
        # With constant inputs, shapes resolve and the kernels run.
        for index, value in enumerate(model.graph.input):
            tensor = model.graph.initializer.add()
            tensor.CopyFrom(onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb"))
            tensor.name = value.name
        for value in model.graph.output:
            value.ClearField("type")
        first = model.graph.input[:1]
        del model.graph.input[:]
        yield model
        if first:
            for axis, dim in enumerate(first[0].type.tensor_type.shape.dim):
                dim.dim_param = "nchw"[axis % 4]
            model.graph.input.extend(first)
            del model.graph.initializer[0]
            yield model
    for opset, nodes in OLD_FORMS:
        yield parser.parse_model(
            f'<ir_version: 4, opset_import: ["" : {opset}]> g (float[n, 4, 4, 4] x) => (y) {{ {nodes} }}'
        )
    model = parser.parse_model(NESTED)
    yield model
    values = numpy_helper.from_array(np.ones(2, np.float32), "sparse")
    indices = numpy_helper.from_array(np.array([1, 5]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 3]))
    external = model.graph.initializer.add(name="far", data_type=1, dims=[1], data_location=0)
    external.float_data.append(1)
    external.external_data.add(key="location", value="weights.bin")
    external.external_data.add(key="offset", value="4")
    yield model
    for dtype, count in [(onnx.TensorProto.DOUBLE, 128), (onnx.TensorProto.INT4, 2048)]:
        model = parser.parse_model('<ir_version: 10, opset_import: ["" : 21]> g () => (y) { y = Cast<to = 1>(w) }')
        model.graph.initializer.add(name="w", data_type=dtype, dims=[count], raw_data=bytes(1024))
        yield model


def argument(name, value):
    if isinstance(value, dict):
        return {"name": name, "n" if "op" in value else "t": value}
    if isinstance(value, np.ndarray):
        return {"name": name, "floats": value}
    if isinstance(value, list):
        return {"name": name, {float: "floats", int: "ints", str: "strings"}[type(value[0])]: value}
    return {"name": name, {float: "f", int: "i", str: "s"}[type(value)]: value}


def operator(kind, inputs, outputs, arguments):
    return {"input": inputs, "output": outputs, "type": kind, "arg": [argument(*item) for item in arguments.items()]}


def caffe2_nets():
    for index, (kind, inputs, count, arguments) in enumerate(NETS):
        ops = [
            operator("GivenTensorFill", [], [name], {"shape": shape, "values": [1.0] * int(np.prod(shape))})
            for name, shape in CONSTANTS.items()
            if name in inputs
        ]
        ops.append(operator(kind, inputs.split(), [f"out{i}" for i in range(count)], arguments))
        ops.append(operator("Relu", ["out0"], ["out0"], {}))
        listed = {"external_input": ["image", "rows", "sizes", "untyped"], "external_output": ["out0"]}
        yield {"name": "seed", "op": ops} | (listed if index % 4 == 0 else {})


def fields(message):
    for name, values in message.items():
        for value in values if isinstance(values, list) else [values]:
            yield name, value


def as_text(message):
    def text(value):
        if isinstance(value, dict):
            return "{ " + as_text(value).replace("\n", " ") + "}"
        return repr(value.tolist() if isinstance(value, np.ndarray) else value)

    return "".join(f"{name}: {text(value)}\n" for name, value in fields(message))


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def as_binary(message):
    def encoded(tag, value):
        if isinstance(value, int):
            return varint(tag << 3) + varint(value)
        if isinstance(value, float):
            return varint(tag << 3 | 5) + struct.pack("<f", value)
        data = (
            as_binary(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else bytes(value)
        )
        return varint(tag << 3 | 2) + varint(len(data)) + data

    return b"".join(encoded(TAGS[name], value) for name, value in fields(message))


def main(folder):
    odd_text = "# A comment\r\nop <type: 'Re' \"lu\"; input: ['\\170\\x79\\u00e9'], output: 'y' [a.b] { 1: -inf } >"
    seeds = {
        "onnx": [data for model in onnx_models() if len(data := model.SerializeToString()) <= LARGEST],
        "caffe2": [as_binary(net) for net in caffe2_nets()],
        "text_proto": [*(as_text(net).encode() for net in caffe2_nets()), odd_text.encode(), odd_text.encode("utf-16")],
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for index, data in enumerate(inputs):
            (folder / target / str(index)).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
