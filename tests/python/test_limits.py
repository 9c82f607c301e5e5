"""Changing the limits from Python. tests/fuzz/limits_test.cpp covers what each of them refuses."""

import re

import onnx
import pytest
from onnx import parser

import reflir
from reflir import cli, limits
from shared_data import ROOT


@pytest.fixture
def rank_70(tmp_path):
    text = f'<ir_version: 8, opset_import: ["" : 18]> g (float[{", ".join("1" * 70)}] x) => (y) {{ y = Neg(x) }}'
    onnx.save(parser.parse_model(text), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_an_error_says_how_to_raise_the_limit(rank_70):
    refusal = r"m\.onnx: input 'x': .*max_rank is 64.*reflir\.limits\.update\(max_rank="
    with pytest.raises(ValueError, match=refusal):
        reflir.load(rank_70)
    with limits.override(max_rank=70):
        assert len(reflir.load(rank_70).find_node("y").shape) == 70
    with pytest.raises(ValueError, match=refusal):
        reflir.load(rank_70)


def test_the_command_line_raises_a_limit(rank_70, capsys):
    assert cli.main(["show", str(rank_70)]) != 0
    assert "max_rank" in capsys.readouterr().err
    assert cli.main(["show", str(rank_70), "--limit", "max_rank=70"]) == 0


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"max_ranks": 1}, KeyError, "did you mean 'max_rank'"),
        ({"max_rank": -1}, ValueError, "max_rank.*whole number"),
        ({"max_rank": 1e3}, ValueError, "max_rank.*whole number"),
        ({"max_nesting": 10**6}, ValueError, "max_nesting.*stack"),
    ],
)
def test_a_bad_change_changes_nothing(change, error, message):
    before = limits.get()
    with pytest.raises(error, match=message):
        limits.update(max_outputs=5, **change)
    assert limits.get() == before


def test_the_largest_value_lifts_a_limit(rank_70):
    lifted = {name: 2**64 - 1 for name in limits.get() if name != "max_nesting"}
    with limits.override(**lifted):
        assert limits.get().items() >= lifted.items()
        assert len(reflir.load(rank_70).find_node("y").shape) == 70


def test_the_manual_has_each_default():
    units = {"": 1, " MiB": 2**20, " GiB": 2**30}
    rows = re.findall(
        r"^\| `(max_\w+)` \| ([\d,]+)( [MG]iB|) \|", (ROOT / "docs/reference/limits.md").read_text(), re.MULTILINE
    )
    assert {
        name: int(number.replace(",", "")) * units[unit] for name, number, unit in rows
    }.items() >= limits.get().items()
