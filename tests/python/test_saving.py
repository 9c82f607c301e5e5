"""No save, whether it succeeds, fails or is interrupted, changes what another model reads."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import reflir
from onnx_cases import loaded, model_of
from reflir.cli import main


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def holding(value, count=2048):
    return loaded(model_of("() => (float[n] y) { y = Neg(w) }", w=np.full(count, value, np.float32)))


def value_in(path):
    return onnx.numpy_helper.to_array(onnx.load(path).graph.initializer[0])[0]


def snapshot():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_data_that_another_model_reads_is_never_replaced():
    holding(1).save("model.onnx", external_data=True)
    os.rename("model.onnx", "original.onnx")
    original = reflir.load("original.onnx")
    holding(2).save("model.onnx", external_data=True)
    os.link("model.onnx", "second.onnx")
    holding(3).save("model.onnx", external_data=True)
    assert [value_in(name) for name in ("original.onnx", "second.onnx", "model.onnx")] == [1, 2, 3]
    assert original.run({})["y"][0] == -1


def test_saving_the_same_weights_again_adds_no_file():
    holding(1).save("model.onnx", external_data=True)
    before = snapshot()
    assert main(["convert", "model.onnx", "model.onnx"]) == 0
    assert snapshot().keys() == before.keys() == {"model.onnx", "model.onnx.data"}
    assert value_in("model.onnx") == 1


@pytest.mark.parametrize("name", ["model.onnx", "model.rfl", "model.json"])
def test_a_full_disk_leaves_the_folder_as_it_was(name):
    options = {"external_data": True} if name.endswith("onnx") else {}
    holding(1).save(name, **options)
    before, limits = snapshot(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 22, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            holding(2, 1 << 21).save(name, **options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert snapshot() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_leaves_the_folder_as_it_was(number):
    """The command is stopped while it writes. It is tried again if the machine was too busy to catch that."""
    holding(2, 1 << 24).save("source.rfl")
    for _ in range(20):
        Path("out.json").write_text("old")
        command = [sys.executable, "-m", "reflir", "convert", "source.rfl", "out.json"]
        child = subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
        while child.poll() is None and len(os.listdir()) == 2:
            time.sleep(0.001)
        child.send_signal(signal.SIGSTOP)
        is_early = sum(path.stat().st_size for path in Path().iterdir() if path.name != "source.rfl") < 1 << 26
        child.send_signal(number)
        child.send_signal(signal.SIGCONT)
        code = child.wait()
        if is_early:
            break
    assert code == 128 + number
    assert sorted(os.listdir()) == ["out.json", "source.rfl"]
    assert Path("out.json").read_text() == "old"


def test_run_saves_as_the_other_writers_do():
    holding(1).save("model.rfl")
    Path("target.npz").touch(0o600)
    Path("link.npz").symlink_to("target.npz")
    assert main(["run", "model.rfl", "--save", "link.npz"]) == 0
    assert Path("link.npz").is_symlink() and Path("target.npz").stat().st_mode & 0o777 == 0o600
    assert np.load("target.npz")["y"][0] == -1
