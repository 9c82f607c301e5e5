"""What the package as a whole shows."""

import pickle
import re
from pathlib import Path

import reflir


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_package_shows_only_what_it_lists():
    assert public(vars(reflir)) - {"cli", "stubgen"} == public(reflir.__all__)


def test_the_version_is_the_latest_in_the_changelog():
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    assert reflir.__version__ == re.search(r"^## (\S+)", changelog, re.MULTILINE)[1]


def test_a_pickle_names_nothing_that_may_move():
    values = [reflir.Reflector(), reflir.DataType("int8"), reflir.first_difference(1, 2)]
    # _unpickle is pinned by this test instead.
    assert b"reflir._" not in pickle.dumps(values).replace(b"reflir._object", b"")
    assert pickle.loads(b"creflir._object\n_unpickle\n.")(reflir.save_binary([1])) == [1]
