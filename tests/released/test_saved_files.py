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
    "rir": reflir.load_text_file,
    "pickle": lambda path: pickle.loads(path.read_bytes()),
}


def for_each_file(*names):
    paths = [release / f"{name}.{kind}" for release in RELEASES for name in names for kind in READERS]
    return pytest.mark.parametrize(
        "path", [*filter(Path.exists, paths)], ids=lambda path: f"{path.parent.name}-{path.name}"
    )


def read(path):
    value = READERS[path.suffix[1:]](path)
    return value.module if isinstance(value, reflir.Reflector) else value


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


@for_each_file("onnx", "caffe2", "values")
def test_nothing_is_lost(path):
    if path.suffix == ".rir":
        # Text has other spans and less sharing. In version 1 it also relies on the defaults, so those cannot change.
        assert reflir.first_difference(read(path), read(path.with_suffix(".json")), map_free_vars=True) is None
    else:
        assert_holds(json.loads(reflir.save_json(read(path))), json.loads(path.with_suffix(".json").read_text()))


@for_each_file("sizes")
def test_enumerators_still_mean_the_same(path):
    """Version 1 has them by number, so those cannot change."""
    assert reflir.structural_equal(read(path), reflir.parse_text(samples.SIZES, reflir.ir.Type), map_free_vars=True)


@for_each_file("onnx")
def test_a_saved_model_still_means_the_same(path, tmp_path):
    graph = reflir.Reflector(read(path))
    assert [str(size) for size in graph["gelu"].shape] == ["n", "1", "h", "4"]
    graph.optimize().save(tmp_path / "model.onnx")
    feeds = {"x": np.linspace(-1, 1, 24, dtype=np.float32).reshape(2, 1, 3, 4), "flag": np.array(True)}
    found = run_in_onnxruntime(tmp_path / "model.onnx", feeds)
    for name, expected in run_in_onnxruntime(onnx.parser.parse_model(samples.MODEL), feeds).items():
        np.testing.assert_allclose(found[name], expected, atol=1e-6)
