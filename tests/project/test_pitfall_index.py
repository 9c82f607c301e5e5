"""tests/pitfalls.toml leads from each known pitfall to tests that exist."""

import re
import tomllib

from shared_data import ROOT, shared_path

INDEX = tomllib.loads((ROOT / "tests/pitfalls.toml").read_text())


def exists(test):
    file, name = test.split(": ", 1)
    start = rf'^(\w*TEST_CASE\("|def |#ifdef ){re.escape(name)}'
    return re.search(start, (ROOT / "tests" / file).read_text(), re.MULTILINE) is not None


def test_each_listed_test_exists():
    assert all(INDEX.values())
    assert [test for tests in INDEX.values() for test in tests if not exists(test)] == []


def test_each_row_is_listed_once():
    cells = re.findall(r"^\| (.+?) \| .+ \|$", shared_path("pitfalls.md").read_text(), re.MULTILINE)
    keys = {row: [key for key in INDEX if key in row] for row in cells if row != "Input"}
    assert {row: found for row, found in keys.items() if len(found) != 1} == {}
    assert sorted(found[0] for found in keys.values()) == sorted(INDEX)
