"""Loading and running ONNX models, beside the onnx package and ONNX Runtime. The models come with the former."""

import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from .common import Bench
from .rows import ONNX, ONNX_RUNTIME, OURS, Row

DENSENET = "Load and infer DenseNet-121"
CHAIN = "Load and infer a chain"
RESNET = "Run ResNet-50"
CHAIN_LENGTH = 100_000


def take_turns(row: Row, contenders: Mapping[str, Callable[[], object]], rounds: int) -> None:
    """Freeing a result is not counted."""
    for _ in range(rounds):
        for who, work in contenders.items():
            start = time.process_time()
            result = work()
            row.add(who, 1e3 * (time.process_time() - start))
            del result


def light_model(name: str) -> Path:
    """Return a model that has a ConstantOfShape in place of each weight."""
    import onnx

    return Path(onnx.__file__).parent / f"backend/test/data/light/light_{name}.onnx"


def write_chain(path: Path) -> Path:
    """Relu and Add in turn, over a batch of symbolic size."""
    import onnx

    nodes = []
    for i in range(CHAIN_LENGTH):
        op, inputs = ("Add", [f"v{i}", "v0"]) if i % 2 else ("Relu", [f"v{i}"])
        nodes.append(onnx.helper.make_node(op, inputs, [f"v{i + 1}"], name=f"node{i}"))
    first = onnx.helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, ["n", 16])
    last = onnx.helper.make_tensor_value_info(f"v{CHAIN_LENGTH}", onnx.TensorProto.FLOAT, None)
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "chain", [first], [last])), path)
    return path


def compare_loading(row: Row, path: Path, rounds: int) -> None:
    import onnx

    import reflir

    if any(output.shape is None for output in reflir.load(path).outputs.values()):
        raise RuntimeError(f"an output of {path.name} has no shape")
    contenders = {OURS: lambda: reflir.load(path), ONNX: lambda: onnx.shape_inference.infer_shapes(onnx.load(path))}
    take_turns(row, contenders, rounds)


def compare_running(row: Row, path: Path) -> None:
    import numpy as np
    import onnxruntime

    import reflir

    random = np.random.default_rng(0)
    light = reflir.load(light_model("resnet50"))

    def with_weights(node: reflir.Object) -> reflir.Object | None:
        if not isinstance(node, reflir.ir.Call) or not node.op.same_as(reflir.ir.get_op("ConstantOfShape")):
            return None
        shape = reflir.ir.get_shape(node)
        # A variance must be positive, and the other weights must keep the values from growing.
        values = (
            random.uniform(0.5, 1, shape) if len(shape) == 1 else random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        )
        return reflir.ir.Constant(values.astype(np.float32))

    graph = reflir.Reflector(reflir.rewrite(light.module, before=with_weights))
    graph.save(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(path), options)
    image = {graph.inputs[0].name: random.standard_normal((1, 3, 224, 224), np.float32)}
    np.testing.assert_allclose(next(iter(graph.run(image).values())), session.run(None, image)[0], rtol=1e-2, atol=1e-6)
    take_turns(row, {OURS: lambda: graph.run(image), ONNX_RUNTIME: lambda: session.run(None, image)}, 9)


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if bench.wants(DENSENET):
            compare_loading(bench.row(DENSENET, "ms"), light_model("densenet121"), 50)
        if bench.wants(CHAIN):
            row = bench.row(CHAIN, "ms", f"{CHAIN_LENGTH:,} nodes")
            compare_loading(row, write_chain(Path(scratch) / "chain.onnx"), 10)
        if bench.wants(RESNET):
            compare_running(bench.row(RESNET, "ms"), Path(scratch) / "resnet50.onnx")
