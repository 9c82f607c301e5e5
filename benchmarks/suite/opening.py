"""The time and the memory of opening a large model, each time in a new process, with the file in the page cache."""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from .common import Bench
from .rows import figure, markdown, verdict

MIB = 1 << 20
SIDE = 2048  # A float32 matrix of 16 MiB.
LAYER_MIB = 4 * SIDE * SIDE // MIB
MOST_COPIED = 0.05  # The share of the weights' size that the structure and the allocator may account for.
MAPPED = "reflir.load, map_file"
SHARED = "NDArray, share"
FILES = {".rfl": "model.rfl", "ONNX, weights inside": "inside.onnx", "ONNX, weights outside": "outside.onnx"}


class Cost(NamedTuple):
    seconds: float
    resident_mib: float  # Pages of a mapped file count once they are read.
    private_mib: float  # Without them.


def write_models(folder: Path, layers: int) -> None:
    """A chain of MatMul, whose weight number i is all i + 1."""
    import numpy as np
    import onnx

    import reflir

    model = onnx.helper.make_model(
        onnx.helper.make_graph(
            [onnx.helper.make_node("MatMul", [f"v{i}", f"w{i}"], [f"v{i + 1}"]) for i in range(layers)],
            "chain",
            [onnx.helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, [1, SIDE])],
            [onnx.helper.make_tensor_value_info(f"v{layers}", onnx.TensorProto.FLOAT, [1, SIDE])],
        )
    )
    for i in range(layers):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.full((SIDE, SIDE), i + 1, np.float32), f"w{i}"))
    onnx.save(model, folder / "inside.onnx")
    onnx.save(model, folder / "outside.onnx", save_as_external_data=True, location="weights")
    reflir.load(folder / "outside.onnx").save(folder / "model.rfl")


def status_mib(label: str) -> float:
    return int(re.findall(rf"{label}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(load: Callable[[Path], Any], path: Path) -> tuple[Any, Cost]:
    def mapped() -> float:
        return status_mib("RssFile") + status_mib("RssShmem")

    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    resident, mapped_before, start = status_mib("VmRSS"), mapped(), time.perf_counter()
    model = load(path)
    seconds = time.perf_counter() - start
    peak = status_mib("VmHWM") - resident
    return model, Cost(seconds, peak, max(0, peak - (mapped() - mapped_before)))


def open_with_reflir(path: Path, layers: int, map_file: bool) -> Cost:
    import reflir

    graph, cost = measure(lambda file: reflir.load(file, map_file=map_file), path)
    corners: list[float] = []

    def note(node: reflir.Object) -> None:
        if isinstance(node, reflir.NDArray):
            corners.append(float(node.numpy()[-1, -1]))

    reflir.post_order_visit(graph.module, note)
    if sorted(corners) != list(range(1, layers + 1)):
        raise RuntimeError(f"{path.name} came back with other weights")
    return cost


def make_tensor(mib: int, share: bool) -> Cost:
    import numpy as np

    import reflir

    array = np.ones(mib * MIB, np.uint8)
    return measure(lambda _: reflir.NDArray(array, share=share), Path())[1]


def open_with_onnx(path: Path) -> Cost:
    import onnx

    return measure(onnx.load, path)[1]


def lines_of(title: str, costs: dict[str, Cost], size: int) -> list[list[str]]:
    lines = []
    for who, cost in costs.items():
        judged = verdict(cost.private_mib < MOST_COPIED * size) if who in (MAPPED, SHARED) else ""
        memory = [f"{cost.resident_mib:,.0f}", f"{cost.private_mib:,.0f}"]
        lines.append([title, who, figure(1e3 * cost.seconds), *memory, judged])
    return lines


def run(bench: Bench) -> None:
    layers = max(1, bench.model_mib // LAYER_MIB)
    size = layers * LAYER_MIB
    lines = []
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        pool.submit(write_models, Path(scratch), layers).result()
        for title, name in FILES.items():
            path = Path(scratch) / name
            costs = {
                who: min(pool.submit(open_with_reflir, path, layers, who == MAPPED).result() for _ in range(3))
                for who in ("reflir.load", MAPPED)
            }
            if path.suffix == ".onnx":
                costs["onnx.load"] = pool.submit(open_with_onnx, path).result()
            lines += lines_of(title, costs, size)
        costs = {who: pool.submit(make_tensor, size, who == SHARED).result() for who in ("NDArray", SHARED)}
        lines += lines_of("A NumPy array", costs, size)
    header = [f"Opening {size:,} MiB of weights", "With", "Time (ms)", "Peak resident (MiB)", "Peak private (MiB)"]
    bench.tables.append(markdown([*header, "No copy"], lines))
