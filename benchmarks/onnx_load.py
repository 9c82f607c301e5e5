"""Time reflir.load, which infers every shape, against onnx.load plus infer_shapes, and print a Markdown table.

Needs an optimised build of reflir, and onnx. Exits with 1 if the target is missed.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnx

import reflir

TARGET = 3.0
CHAIN_LENGTH = 100_000


def write_chain(path: Path) -> None:
    """Relu and Add in turn, over a batch of symbolic size."""
    nodes = []
    for i in range(CHAIN_LENGTH):
        op, inputs = ("Add", [f"v{i}", "v0"]) if i % 2 else ("Relu", [f"v{i}"])
        nodes.append(onnx.helper.make_node(op, inputs, [f"v{i + 1}"], name=f"node{i}"))
    first = onnx.helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, ["n", 16])
    last = onnx.helper.make_tensor_value_info(f"v{CHAIN_LENGTH}", onnx.TensorProto.FLOAT, None)
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "chain", [first], [last])), path)


def milliseconds(work: Callable[[], object]) -> float:
    """CPU time, so that a busy machine favours neither side. Freeing the result is not counted."""
    start = time.process_time()
    result = work()
    elapsed = time.process_time() - start
    del result
    return 1e3 * elapsed


def compare(path: Path, runs: int) -> list[float]:
    """Return the best times of reflir, of reflir with its index of names, and of onnx, which take turns."""
    output = onnx.load(path).graph.output[0].name

    def indexed() -> object:
        graph = reflir.load(path)
        value = graph.find_node(output)
        if value is None or value.shape is None:
            raise RuntimeError(f"{output} has no shape")
        return graph

    def theirs() -> object:
        return onnx.shape_inference.infer_shapes(onnx.load(path, load_external_data=False))

    times = [[milliseconds(work) for work in (lambda: reflir.load(path), indexed, theirs)] for _ in range(runs)]
    return [min(column) for column in zip(*times, strict=True)]


def main() -> int:
    densenet = Path(onnx.__file__).parent / "backend/test/data/light/light_densenet121.onnx"
    print(
        "| Model | reflir (ms) | With first look-up (ms) | onnx (ms) | Speed-up | Target |\n|---|---|---|---|---|---|"
    )
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        chain = Path(folder) / "chain.onnx"
        write_chain(chain)
        for name, path, runs in ("light_densenet121", densenet, 50), (f"chain of {CHAIN_LENGTH:,} nodes", chain, 10):
            ours, indexed, theirs = compare(path, runs)
            missed = missed or theirs / ours < TARGET
            print(f"| {name} | {ours:.1f} | {indexed:.1f} | {theirs:.1f} | {theirs / ours:.1f} | {TARGET:.0f} |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
