#!/usr/bin/env python3
"""Time ResNet-50 in the installed `reflir` package and in ONNX Runtime, on one thread. Exits 1 above 5x."""

import argparse
import runpy
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

import reflir

LIMIT = 5.0


def median_cpu_times(runs: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The runs take turns, so that a change in the machine's load falls on all of them. The first round warms up."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            start = time.process_time()
            run()
            times[name].append(time.process_time() - start)
    return {name: statistics.median(samples[1:]) for name, samples in times.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()

    folder = args.shared / "data/caffe2/resnet50"
    feeds = runpy.run_path(str(args.shared / "tools/fill.py"))["fill"](folder / "inputs.json")
    image_name, *weight_names = feeds
    image = {image_name: feeds[image_name]}
    graph = reflir.load(folder / "predict_net.pb", inputs=folder / "inputs.json")
    bound = graph.bind({name: feeds[name] for name in weight_names})

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "resnet50.onnx"
        bound.save(path)
        session = onnxruntime.InferenceSession(str(path), options)
    np.testing.assert_allclose(next(iter(bound.run(image).values())), session.run(None, image)[0], atol=1e-3)

    baseline = f"ONNX Runtime {onnxruntime.__version__}"
    times = median_cpu_times(
        {
            baseline: lambda: session.run(None, image),
            "reflir, weights as feeds": lambda: graph.run(feeds),
            "reflir, weights in the graph": lambda: bound.run(image),
        },
        args.rounds,
    )
    for name, seconds in times.items():
        print(f"{name:30} {seconds * 1000:6.0f} ms {seconds / times[baseline]:5.1f}x")
    return 0 if max(times.values()) <= LIMIT * times[baseline] else 1


if __name__ == "__main__":
    sys.exit(main())
