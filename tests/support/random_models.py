"""Random ONNX graphs. Each node is tried in ONNX Runtime as it is added, so a recipe need not be right every time."""

import random

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

SIZES = {"n": 2, "m": 4, "k": 6}
NEWEST_IN_ONNXRUNTIME = 26
RECIPES = []
_errors = onnxruntime.capi.onnxruntime_pybind11_state
RUNTIME_ERRORS = (
    _errors.Fail,
    _errors.InvalidArgument,
    _errors.InvalidGraph,
    _errors.NotImplemented,
    _errors.RuntimeException,
)
# An IndexError is from a choice among no values.
REFUSALS = (
    *RUNTIME_ERRORS,
    onnx.shape_inference.InferenceError,
    onnx.checker.ValidationError,
    IndexError,
    OverflowError,
)


def session_of(model):
    """Without ONNX Runtime's own rewrites, which have faults of their own. No recipe changes at opset 27."""
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    for entry in copy.opset_import:
        entry.version = min(entry.version, NEWEST_IN_ONNXRUNTIME)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level, options.enable_mem_reuse = 1, 4, False
    return onnxruntime.InferenceSession(copy.SerializeToString(), options)


def misleads_runtime(node, arrays):
    """On these empty inputs ONNX Runtime crashes, hangs, gives the wrong rank, or skips a check and reads garbage."""
    if node.op_type == "Concat":
        return len({(array.ndim, *np.delete(array.shape, node.attribute[0].i)) for array in arrays}) > 1
    if node.op_type == "Conv":
        return 0 in arrays[0].shape[1:]
    if node.op_type.startswith("Reduce"):
        return arrays[0].size == 0 and (arrays[1] if len(arrays) > 1 else node.attribute[0].ints)[0] < 0
    return node.op_type.startswith(("TopK", "Arg")) and arrays[0].size == 0


def run_node(node, session, values):
    if misleads_runtime(node, [values[name] for name in node.input if name]):
        raise _errors.NotImplemented(node.op_type)
    return session.run(None, {value.name: values[value.name] for value in session.get_inputs()})


def info_of(name, array, shape=None):
    dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, dtype, [None] * array.ndim if shape is None else shape)


class Builder:
    def __init__(self, seed, opset):
        self.random, self.numbers, self.opset = random.Random(seed), np.random.default_rng(seed), opset
        self.inputs, self.constants, self.values, self.nodes, self.count = {}, {}, {}, [], 0
        self.sessions = []
        self.inexact = set()  # No later node reads these.
        for _ in range(self.random.randint(1, 3)):
            shape = [
                self.random.choice([*SIZES, *SIZES, 1, 2, 3, 4]) for _ in range(self.random.choice([1, 2, 3, 4, 4]))
            ]
            name = self.fresh()
            self.inputs[name] = shape
            self.values[name] = self.floats([SIZES.get(size, size) for size in shape])

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def floats(self, shape):
        """Multiples of a quarter, so that sums are exact, and comparisons do not hang on rounding."""
        return np.asarray(self.numbers.integers(-8, 9, shape) / 4, np.float32)

    def constant(self, value, dtype=None):
        name = self.fresh()
        self.constants[name] = np.asarray(value, dtype)
        return name

    def ints(self, value):
        return self.constant(value, np.int64)

    def array(self, name):
        return self.values[name] if name in self.values else self.constants[name]

    def pick(self, rank=None):
        """Mostly a recent value, and now and then a constant, for the passes to fold."""
        if self.random.random() < 0.1:
            return self.constant(self.floats([self.random.randint(1, 4) for _ in range(rank or 2)]))
        fitting = [
            n for n, a in self.values.items() if a.dtype == np.float32 and (a.ndim == rank if rank else a.ndim > 0)
        ]
        fitting = [name for name in fitting if name not in self.inexact]
        return self.random.choice(fitting + fitting[-2:] * 3)

    def axis(self, name, extra=0):
        rank = self.array(name).ndim + extra
        return self.random.randrange(-rank if self.opset >= 11 else 0, rank)

    def model(self, nodes, inputs, outputs, constants):
        weights = [numpy_helper.from_array(array, name) for name, array in constants.items()]
        graph = helper.make_graph(nodes, "random", inputs, outputs, weights)
        imports = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def add(self, op, *inputs, outputs=1, captures=(), **attrs):
        names = [self.fresh() for _ in range(outputs)]
        node = helper.make_node(op, inputs, names, **attrs)
        feeds = {name: self.values[name] for name in (*inputs, *captures) if name in self.values}
        constants = {name: self.constants[name] for name in (*inputs, *captures) if name in self.constants}
        infos = [info_of(name, array) for name, array in feeds.items()]
        alone = self.model([node], infos, [helper.make_empty_tensor_value_info(name) for name in names], constants)
        onnx.shape_inference.infer_shapes(alone, check_type=True, strict_mode=True)
        session = session_of(alone)
        results = run_node(node, session, {**constants, **feeds})
        if any(array.size > 4000 or not np.all(np.abs(array) < 1e4) for array in results):
            raise OverflowError
        self.nodes.append(node)
        self.sessions.append(session)
        self.values.update(zip(names, results, strict=True))
        return names[0]

    def moved(self, op, x, since, outputs=1, attrs=None, **lists):
        """For an operator whose lists of integers were attributes before the opset `since`."""
        if self.opset < since:
            return self.add(op, x, outputs=outputs, **lists, **(attrs or {}))
        return self.add(op, x, *map(self.ints, lists.values()), outputs=outputs, **(attrs or {}))

    def size_of(self, x, axis):
        return self.add("Gather", self.add("Shape", x), self.ints([axis]))

    def finish(self):
        read = {name for node in self.nodes for name in node.input}
        made = [name for node in self.nodes for name in node.output]
        outputs = [name for name in made if name not in read or self.random.random() < 0.1]
        outputs = [name for name in outputs if self.random.random() < 0.9] or made[-1:]
        labels = lambda name: [self.random.choice([None, f"{name}_{i}"]) for i in range(self.values[name].ndim)]  # noqa: E731
        inputs = [info_of(name, self.values[name], shape) for name, shape in self.inputs.items()]
        return self.model(self.nodes, inputs, [info_of(n, self.values[n], labels(n)) for n in outputs], self.constants)

    def replay(self, feeds):
        """Every value, node by node."""
        values = {**self.constants, **feeds}
        for node, session in zip(self.nodes, self.sessions, strict=True):
            values.update(zip(node.output, run_node(node, session, values), strict=True))
        return values

    def feeds(self, sizes):
        return {name: self.floats([sizes.get(size, size) for size in shape]) for name, shape in self.inputs.items()}


def recipe(function):
    RECIPES.append(function)
    return function


@recipe
def unary(b):
    b.add(b.random.choice(["Relu", "Neg", "Abs", "Identity", "Floor", "Ceil", "Dropout"]), b.pick())


@recipe
def binary(b):
    x = b.pick()
    shape = [b.random.choice([1, 1, size]) for size in b.array(x).shape[b.random.randrange(2) :]]
    y = b.random.choice([b.pick(), x, b.constant(b.floats(shape))])
    b.add(b.random.choice(["Add", "Sub", "Mul", "Max", "Min", "Sum"]), *b.random.sample([x, y], 2))


@recipe
def where(b):
    x = b.pick()
    b.add("Where", b.add("Greater", x, b.constant(0.125, np.float32)), x, b.pick())


@recipe
def clip(b):
    dtype = b.random.choice([np.float32, np.float16, np.float64])
    x = b.add("Cast", b.pick(), to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    bounds = dict(b.random.sample([("min", -0.5), ("max", 1.0)], b.random.randint(1, 2)))
    inputs = [b.constant(bounds[key], dtype) if key in bounds else "" for key in ("min", "max")]
    b.add("Cast", b.add("Clip", x, **bounds) if b.opset < 11 else b.add("Clip", x, *inputs), to=TensorProto.FLOAT)


@recipe
def softmax(b):
    x = b.pick()
    b.inexact.add(b.add(b.random.choice(["Softmax", "LogSoftmax", "Hardmax"]), x, axis=b.axis(x)))


@recipe
def reduce(b):
    op, x = b.random.choice(["ReduceSum", "ReduceMax", "ReduceL1", "ReduceSumSquare"]), b.pick()
    b.moved(op, x, 13 if op == "ReduceSum" else 18, attrs={"keepdims": b.random.randrange(2)}, axes=[b.axis(x)])


@recipe
def arg_best(b):
    x = b.pick()
    b.add("Cast", b.add(b.random.choice(["ArgMax", "ArgMin"]), x, axis=b.axis(x)), to=TensorProto.FLOAT)


@recipe
def transpose(b):
    x = b.pick()
    b.add("Transpose", x, perm=b.random.sample(range(b.array(x).ndim), b.array(x).ndim))


@recipe
def flatten(b):
    x = b.pick()
    b.add("Flatten", x, axis=b.axis(x))


@recipe
def squeeze(b):
    x = b.pick()
    y = b.moved("Unsqueeze", x, 13, axes=[b.axis(x, 1)])
    if b.random.random() < 0.6:
        b.moved("Squeeze", y, 13, axes=[b.random.choice([i for i, n in enumerate(b.array(y).shape) if n == 1])])


@recipe
def reshape(b):
    b.add("Reshape", b.pick(), b.ints(b.random.choice([[-1], [0, -1], [0, 0, -1], [-1, 2], [0, 1, -1], [2, -1]])))


@recipe
def computed_reshape(b):
    x = b.pick()
    order = b.random.sample(range(b.array(x).ndim), b.array(x).ndim)
    parts = [b.size_of(x, axis) for axis in order]
    if len(parts) > 1 and b.random.random() < 0.4:
        parts[:2] = [b.add("Mul", *parts[:2])]
    flags = {"allowzero": 1} if b.opset >= 14 and b.random.random() < 0.5 else {}
    if not flags and b.random.random() < 0.4:
        parts[b.random.randrange(len(parts))] = b.ints([-1])
    b.add("Reshape", x, b.add("Concat", *parts, axis=0), **flags)


@recipe
def size_arithmetic(b):
    x, y = b.pick(), b.pick()
    other = b.random.choice([b.size_of(y, b.axis(y)), b.ints([b.random.randint(1, 3)])])
    size = b.add(
        b.random.choice(["Add", "Sub", "Mul", "Max", "Min", "Equal", "Greater"]), b.size_of(x, b.axis(x)), other
    )
    b.add("Cast", size, to=TensorProto.FLOAT)


@recipe
def fill(b):
    shape = b.add("Shape", b.pick())
    b.add("Expand", b.pick(), shape) if b.random.random() < 0.5 else b.add("ConstantOfShape", shape)


@recipe
def count(b):
    x = b.pick()
    end = b.add("Gather", b.add("Shape", x), b.ints(b.axis(x)))
    b.add(
        "Cast", b.add("Range", b.ints(b.random.randrange(2)), end, b.ints(b.random.randint(1, 2))), to=TensorProto.FLOAT
    )


@recipe
def concat(b):
    x = b.pick()
    b.add("Concat", *[x, b.random.choice([x, b.pick(b.array(x).ndim)]), x][: b.random.randint(1, 3)], axis=b.axis(x))


@recipe
def split(b):
    x = b.pick()
    axis = b.axis(x)
    if b.random.random() < 0.3:
        b.moved("Split", x, 13, outputs=2, attrs={"axis": axis}, split=[1, b.array(x).shape[axis] - 1])
    else:
        b.add("Split", x, outputs=2, axis=axis, **({"num_outputs": 2} if b.opset >= 18 else {}))


@recipe
def cut(b):
    x = b.pick()
    start, end = (b.random.choice([0, 1, 2, -1, -2, 2**63 - 1]) for _ in range(2))
    lists = {"starts": [start], "ends": [end], "axes": [b.axis(x)]}
    b.moved("Slice", x, 10, **lists, **({"steps": [b.random.choice([1, 2, -1])]} if b.opset >= 10 and end < 3 else {}))


@recipe
def computed_cut(b):
    x, y = b.pick(), b.pick()
    size = b.size_of(y, b.axis(y))
    index = b.random.choice([size, b.add("Neg", size), b.add("Sub", size, b.ints([1]))])
    b.add("Slice", x, *b.random.choice([(b.ints([0]), index), (index, b.ints([2**63 - 1]))]), b.ints([b.axis(x)]))


@recipe
def pad(b):
    x = b.pick()
    pads = [b.random.choice([0, 0, 1, 2]) for _ in range(2 * b.array(x).ndim)]
    if b.opset < 11:
        b.add("Pad", x, pads=pads, value=0.5)
    else:
        b.add("Pad", x, b.ints(pads), b.constant(0.5, np.float32))


@recipe
def gather(b):
    x = b.pick()
    b.add("Gather", x, b.ints(b.random.choice([0, [0, 0], [[0]]])), axis=b.axis(x))


@recipe
def tile(b):
    x = b.pick()
    b.add("Tile", x, b.ints([b.random.randint(1, 2) for _ in range(b.array(x).ndim)]))


@recipe
def top(b):
    x = b.pick()
    b.add("TopK", x, outputs=2, k=1) if b.opset < 10 else b.add("TopK", x, b.ints([1]), outputs=2, axis=b.axis(x))


@recipe
def non_zero(b):
    b.add("Cast", b.add("NonZero", b.pick()), to=TensorProto.FLOAT)


@recipe
def product(b):
    x = b.pick()
    weight = b.constant(b.floats([b.array(x).shape[-1], 3]))
    y = b.add("Gemm", x, weight, b.constant(b.floats([3]))) if b.array(x).ndim == 2 else b.add("MatMul", x, weight)
    b.add(b.random.choice(["Mul", "Add"]), y, b.constant(b.floats([3])))


@recipe
def convolve(b):
    x, kernel = b.pick(4), b.random.randint(1, 3)
    weight = b.constant(b.floats([2, b.array(x).shape[1], kernel, kernel]))
    y = b.add("Conv", x, weight, pads=[b.random.randrange(2)] * 4, strides=[b.random.randint(1, 2)] * 2)
    vectors = [b.constant(b.floats([2])) for _ in range(3)]
    b.add("BatchNormalization", y, *vectors, b.constant([3.75, 0.75], np.float32), epsilon=0.25)


@recipe
def pool(b):
    kernel = b.random.choice([1, 2, 2, 3])
    attrs = {"kernel_shape": [kernel] * 2, "strides": [b.random.randint(1, 3)] * 2}
    padding = b.random.choice([{"pads": [b.random.randrange(kernel)] * 4}, {"auto_pad": "VALID"}, {}])
    b.add("MaxPool", b.pick(4), **attrs, **padding, **({"ceil_mode": b.random.randrange(2)} if b.opset >= 10 else {}))


@recipe
def resize(b):
    x = b.pick(4)
    scales = [1.0, 1.0, *(b.random.choice([0.5, 0.6, 0.7, 1.0, 1.5, 1.7, 2.0, 2.5]) for _ in range(2))]
    if b.opset < 9:
        return b.add("Upsample", x, scales=scales)
    given = b.constant(scales, np.float32)
    if b.random.random() < 0.3:
        given = b.add("Identity", given)
    if b.opset < 11:
        return b.add("Upsample" if b.opset == 9 else "Resize", x, given)
    mapping = b.random.choice(["half_pixel", "asymmetric", "pytorch_half_pixel"])
    rounding = b.random.choice(["floor", "ceil", "round_prefer_floor"])
    roi = b.constant([], np.float32) if b.opset < 13 else ""
    return b.add("Resize", x, roi, given, coordinate_transformation_mode=mapping, nearest_mode=rounding)


@recipe
def choose(b):
    x, y = b.pick(), b.pick()

    def branch(op):
        name = b.fresh()
        return helper.make_graph([helper.make_node(op, [x], [name])], op, [], [info_of(name, b.array(x))])

    size = b.add("Cast", b.size_of(y, b.axis(y)), to=TensorProto.FLOAT)
    condition = b.add("Greater", size, b.constant(b.random.choice([0.5, 2.5]), np.float32))
    b.add("If", condition, captures=[x], then_branch=branch("Relu"), else_branch=branch("Neg"))


@recipe
def loop(b):
    x = b.pick()
    i, go, on, old, new = (b.fresh() for _ in range(5))
    step = (
        helper.make_node("Concat", [old, x], [new], axis=0)
        if b.random.random() < 0.5
        else helper.make_node("Add", [old, x], [new])
    )
    flag = lambda name: helper.make_tensor_value_info(name, TensorProto.BOOL, [])  # noqa: E731
    inputs = [helper.make_tensor_value_info(i, TensorProto.INT64, []), flag(go), info_of(old, b.array(x))]
    body = helper.make_graph(
        [helper.make_node("Identity", [go], [on]), step], "body", inputs, [flag(on), info_of(new, b.array(x))]
    )
    b.add("Loop", b.ints(b.random.randint(0, 2)), b.constant(True), x, body=body)


def random_model(seed, opset):
    """The builder, which makes feeds, and the model."""
    builder = Builder(seed, opset)
    wanted = builder.random.randint(2, 14)
    while len(builder.nodes) < wanted:
        try:
            builder.random.choice(RECIPES)(builder)
        except REFUSALS:
            continue
    return builder, builder.finish()
