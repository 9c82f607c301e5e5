"""How scripts/bench judges and draws its figures. Nothing here is timed."""

import importlib
from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("suite.rows")


@pytest.mark.parametrize(
    ("work", "times", "verdicts"),
    [
        ("Copy a tree", {"reflir": 30, "by hand": 10, "tvm-ffi": 149}, ["met", "MISSED"]),
        ("Copy a tree", {"reflir": 31, "by hand": 10}, ["MISSED", "peer absent"]),
        ("Packed call", {"reflir": 5, "tvm-ffi, one way": 9, "tvm-ffi, another": 4}, ["MISSED"]),
        ("Field by name", {"reflir": 5, "RTTR": 40, "EnTT": 4}, ["MISSED"]),
        ("Field by name", {"reflir": 3, "RTTR": 40, "EnTT": 4}, ["met"]),
    ],
)
def test_a_target_is_judged_against_the_fastest_that_it_covers(rows, work, times, verdicts):
    assert rows.Row(work, times=times).verdicts() == verdicts


def test_the_table_and_the_chart_show_the_best_times(rows):
    row = rows.Row("Copy a tree")
    for who, time in ("reflir", 20), ("reflir", 50), ("by hand", 10), ("tvm-ffi", 80):
        row.add(who, time)
    assert "| 20.0 ns | by hand: 10.0 (2.00x slower)<br>tvm-ffi: 80.0 (4.00x faster) |" in rows.table([row])
    chart = ElementTree.fromstring(importlib.import_module("suite.chart").draw([row]))
    assert {"Copy a tree", "2.00x slower", "4.00x faster"} <= {element.text for element in chart}


def test_the_page_gets_the_figures_and_no_verdict(rows):
    measured = [
        rows.Row(work, detail="of 20", times={"reflir": 20, "by hand": 10}) for work in ("Hash a tree", "Copy a tree")
    ]
    head = "Trees:\n\n| Work | reflir | Peers (and reflir against each) |\n|---|---|---|\n"
    before = head + "| Copy a tree (of 10) | 1 ns |  |\n| Other | 2 ns |  |\n\nEnd"
    after, missing = importlib.import_module("suite.page").updated(before, rows.table(measured))
    assert (
        after == head + "| Copy a tree (of 20) | 20.0 ns | by hand: 10.0 (2.00x slower) |\n| Other | 2 ns |  |\n\nEnd"
    )
    assert missing == ["| Hash a tree (of 20) | 20.0 ns | by hand: 10.0 (2.00x slower) |"]
