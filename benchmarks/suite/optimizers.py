"""`optimize` beside other ONNX optimisers, on real models: from a file to a file, each time in a new process."""

import importlib
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from .common import ROOT, Bench
from .rows import OURS, figure, markdown, verdict

PEERS = ROOT / "build/peers/optimizers"
MODULES = {OURS: "reflir", "onnxslim": "onnxslim", "onnxsim": "onnxsim", "onnxscript": "onnxscript.optimizer"}
LEAST_SPEEDUP = 5

TOKENS = [[101, 7592, 2088, 2003, 2307, 102]]
SENTENCE = {"input_ids": TOKENS, "attention_mask": [[1] * 6], "token_type_ids": [[0] * 6]}
PHONEMES = {"input": [[1, 0, 20, 0, 59, 0, 24, 0, 2]], "input_lengths": [9], "scales": [0, 1, 0]}  # Without noise.
MODELS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "MiniLM": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", SENTENCE),
    "MiniLM, quantised": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", SENTENCE),
    "Piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", PHONEMES),
}


def seconds_to_optimize(who: str, source: str, target: Path) -> float:
    sys.path.append(str(PEERS))
    onnx, tool = importlib.import_module("onnx"), importlib.import_module(MODULES[who])
    start = time.process_time()
    if who == OURS:
        tool.load(source).optimize().save(target)
    elif who == "onnxsim":
        onnx.save(tool.simplify(onnx.load(source))[0], target)
    else:
        onnx.save((tool.slim if who == "onnxslim" else tool.optimize)(onnx.load(source)), target)
    return time.process_time() - start


def count(graph: Any) -> int:
    """Those of subgraphs count too, and constants do not."""
    inner = (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count, inner))


def result_of(path: str | Path, feeds: dict[str, Any]) -> Any:
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    dtypes = {one.name: np.float32 if one.type == "tensor(float)" else np.int64 for one in session.get_inputs()}
    return session.run(None, {name: np.array(feed, dtypes[name]) for name, feed in feeds.items()})[0]


def compare(source: str, feeds: dict[str, Any], target: Path) -> list[str]:
    import numpy as np
    import onnx

    expected = result_of(source, feeds)
    times, counts = {}, {}
    for who in MODULES if PEERS.exists() else [OURS]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as process:
            runs = [process.submit(seconds_to_optimize, who, source, target).result()]
            while len(runs) < 3 and runs[0] < 10:
                runs.append(process.submit(seconds_to_optimize, who, source, target).result())
        np.testing.assert_allclose(result_of(target, feeds), expected, atol=1e-3 * np.abs(expected).max(), err_msg=who)
        times[who], counts[who] = min(runs), count(onnx.load(target).graph)
    importlib.import_module("reflir").load(source).optimize(positive_sizes=True).save(target)
    np.testing.assert_allclose(result_of(target, feeds), expected, atol=1e-3 * np.abs(expected).max())
    positive_count = count(onnx.load(target).graph)
    cells = [f"{counts[who]:,} in {figure(1e3 * times[who])} ms" if who in times else "absent" for who in MODULES]
    cells.insert(1, f"{positive_count:,}")
    our_time, our_count = times.pop(OURS), counts.pop(OURS)
    verdicts = ["peers absent"] * 3
    if times:
        speedup = min(times.values()) / our_time
        verdicts = [
            *(verdict(ours < min(counts.values())) for ours in (our_count, positive_count)),
            f"{speedup:.1f}x, {verdict(speedup >= LEAST_SPEEDUP)}",
        ]
    return [f"{count(onnx.load(source).graph):,}", *cells, *verdicts]


def run(bench: Bench) -> None:
    from huggingface_hub import hf_hub_download

    with tempfile.TemporaryDirectory() as folder:
        lines = [
            [name, *compare(hf_hub_download(repository, file), feeds, Path(folder) / "optimized.onnx")]
            for name, (repository, file, feeds) in MODELS.items()
            if bench.wants(name)
        ]
    if lines:
        tools = [OURS, f"{OURS}, positive sizes", *list(MODULES)[1:]]
        targets = ["Fewest", "Fewest, positive sizes", f"{LEAST_SPEEDUP}x faster"]
        bench.tables.append(markdown(["Model", "Operators", *tools, *targets], lines))
