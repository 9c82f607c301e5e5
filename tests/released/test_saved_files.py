"""What each release saved opens whole. A folder here is named after the release's commit."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
import samples

import reflir
from onnx_cases import run_in_onnxruntime

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/values.json"))
READERS = {
    "json": reflir.load_json_file,
    "rfl": reflir.load_binary_file,
    "pickle": lambda path: pickle.loads(path.read_bytes()),
}
pytestmark = [
    pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name),
    pytest.mark.parametrize("kind", READERS),
]


def assert_holds(new, old):
    """Every field of the old JSON file has the same value in the new one, and the same nodes are shared."""
    partners = {}

    def compare(found, saved, path):
        if isinstance(saved, dict) and saved.keys() == {"ref"}:
            if saved["ref"] not in partners:
                compare(new["nodes"][found["ref"]], old["nodes"][saved["ref"]], path)
            assert partners.setdefault(saved["ref"], found["ref"]) == found["ref"], path
        elif isinstance(saved, dict):
            for key in saved.keys() - {"id"}:
                compare(found[key], saved[key], f"{path}.{key}")
        elif isinstance(saved, list):
            for index, pair in enumerate(zip(found, saved, strict=True)):
                compare(*pair, f"{path}[{index}]")
        else:
            assert found == saved, path

    compare({"ref": new["root"]}, {"ref": old["root"]}, "")
    assert len(partners) == len(old["nodes"])


@pytest.mark.parametrize("name", ["onnx", "caffe2", "values"])
def test_nothing_is_lost(release, kind, name):
    value = READERS[kind](release / f"{name}.{kind}")
    text = reflir.save_json(value.module if isinstance(value, reflir.Reflector) else value)
    assert_holds(json.loads(text), json.loads((release / f"{name}.json").read_text()))


def test_a_saved_model_still_means_the_same(release, kind, tmp_path):
    value = READERS[kind](release / f"onnx.{kind}")
    graph = value if kind == "pickle" else reflir.Reflector(value)
    assert [str(size) for size in graph["gelu"].shape] == ["n", "1", "h", "4"]
    graph.optimize().save(tmp_path / "model.onnx")
    feeds = {"x": np.linspace(-1, 1, 24, dtype=np.float32).reshape(2, 1, 3, 4), "flag": np.array(True)}
    found = run_in_onnxruntime(tmp_path / "model.onnx", feeds)
    for name, expected in run_in_onnxruntime(onnx.parser.parse_model(samples.MODEL), feeds).items():
        np.testing.assert_allclose(found[name], expected, atol=1e-6)
