"""A back end for an imagined chip. docs/tutorials/backend.md walks through it."""

import sys

import numpy as np

import reflir
from reflir import backend, ir
from reflir import pattern as p
from reflir.transform import rule

DATA, WEIGHTS, BLOCK = backend.Layout("NCHW16c"), backend.Layout("OIHW16i16o"), 16


def supported(node):
    if node.dtype != "float32" or node.shape is None or len(node.shape) != 4:
        return False
    if node.op == "Conv":
        plain = node.attrs["group"] == 1 and node.attrs["auto_pad"] == "NOTSET" and set(node.attrs["dilations"]) <= {1}
        return plain and all(weight.op == "Constant" for weight in node.inputs[1:])
    return node.op in ("Relu", "Add", "Sum") and all(operand.shape == node.shape for operand in node.inputs)


@reflir.node("toy.ConvAttrs")
class ConvAttrs(reflir.Object):
    strides: list[int]
    pads: list[int]


@reflir.node("toy.UnpackAttrs")
class UnpackAttrs(reflir.Object):
    channels: int


def pack_type(types, attrs):
    n, c, h, w = types[0].shape
    return ir.TensorType([n, (c + BLOCK - 1) // BLOCK, h, w, BLOCK], types[0].dtype)


def unpack_type(types, attrs):
    n, _, h, w, _ = types[0].shape
    return ir.TensorType([n, attrs.channels, h, w], types[0].dtype)


def conv_type(types, attrs):
    x, weight = types[0].shape, types[1].shape
    h, w = ((x[2 + i] + attrs.pads[i] + attrs.pads[2 + i] - weight[2 + i]) // attrs.strides[i] + 1 for i in (0, 1))
    return ir.TensorType([x[0], weight[0], h, w, BLOCK], types[0].dtype)


def convolve(inputs, attrs):
    x, weight, bias = inputs
    top, left, bottom, right = attrs.pads
    x = np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(x, weight.shape[2:4], axis=(2, 3))
    windows = windows[:, :, :: attrs.strides[0], :: attrs.strides[1]]
    return np.einsum("nIhwiyx,OIyxio->nOhwo", windows, weight, optimize=True) + bias[:, None, None]


KERNELS = {
    "toy.Pack": lambda inputs, attrs: backend.relayout(inputs[0], "NCHW", DATA),
    "toy.Unpack": lambda inputs, attrs: backend.relayout(inputs[0], DATA, "NCHW", {"C": attrs.channels}),
    "toy.Conv": convolve,
    "Relu": lambda inputs, attrs: np.maximum(inputs[0], 0),
    "Add": lambda inputs, attrs: sum(inputs),
    "Sum": lambda inputs, attrs: sum(inputs),
}
pack = backend.register_op("toy.Pack", pack_type, KERNELS["toy.Pack"], num_inputs=1)
unpack = backend.register_op("toy.Unpack", unpack_type, KERNELS["toy.Unpack"], attrs=UnpackAttrs, num_inputs=1)
conv = backend.register_op("toy.Conv", conv_type, convolve, attrs=ConvAttrs, num_inputs=3)

x, weight, bias = p.Capture(), p.Capture(ir.Constant), p.Capture(ir.Constant)


@rule(p.call("Conv", x, weight, p.optional(bias)))
def blocked_conv(match):
    attrs, channels = match.root.attrs or ir.ConvAttrs(), match[weight].data.shape[0]
    offsets = match[bias] or ir.Constant(np.zeros(channels, np.float32))
    packed = backend.relayout(match[weight], "OIHW", WEIGHTS), backend.relayout(offsets, "O", "O16o")
    blocked = conv(pack(match[x]), *packed, strides=attrs.strides or [1, 1], pads=attrs.pads or [0, 0, 0, 0])
    return unpack(blocked, channels=channels)


@rule(p.call(["Relu", "Add", "Sum"]) & p.has_rank(4))
def blocked_elementwise(match):
    channels = ir.get_shape(match.root)[1]
    return unpack(match.root.op(*map(pack, match.root.args)), channels=channels)


@rule(p.call("toy.Pack", p.call("toy.Unpack", x)))
def stay_packed(match):
    return match[x]


def lower(part):
    return part.optimize([reflir.transform.Pass("lower", [blocked_conv, blocked_elementwise, stay_packed])])


def run_on_chip(part, feeds, outputs):
    program = lower(part)
    plan = backend.plan_memory(program, alignment=64)
    memory = np.empty(plan.arena_bytes, np.uint8)
    print(f"{len(plan.values)} values in {plan.arena_bytes:,} bytes, of which {plan.peak_bytes:,} live at the peak")

    def tensor(node):
        if node.op == "Constant":
            return node.attrs["data"].numpy()
        place = plan.values[node.name]
        return memory[place.offset : place.offset + place.bytes].view(node.dtype).reshape(node.shape)

    for node in program:
        if node.is_input:
            tensor(node)[...] = feeds[node.name]
        elif node.call:
            tensor(node)[...] = KERNELS[node.op]([tensor(operand) for operand in node.inputs], node.call.attrs)
    return {name: tensor(program.outputs[name]) for name in outputs}


backend.register_target("toy", run_on_chip)


def compile_for_chip(graph):
    return graph.optimize().partition(supported, target="toy")


if __name__ == "__main__":
    model = reflir.load(sys.argv[1], inputs=sys.argv[2])
    random = np.random.default_rng(0)
    model = model.bind({node.name: random.uniform(0.01, 0.1, node.shape).astype(node.dtype) for node in model.weights})
    image = {node.name: random.standard_normal(node.shape, np.float32) for node in model.inputs}

    compiled = compile_for_chip(model)
    print("main calls", ", ".join(node.op for node in compiled if node.call and node.output_index == 0))
    for name, result in compiled.run(image).items():
        np.testing.assert_allclose(result, model.run(image)[name], rtol=1e-3)
        print(name, "agrees")
