"""The headers' public names and signatures are a promise, which cpp_names.txt spells out. Lines may only be added.

After adding a name, run `PYTHONPATH=tests/support python tests/released/test_cpp_names.py` to write that file again.
"""

from pathlib import Path

import pytest

from compiling import INCLUDES, need, run
from shared_data import ROOT

LISTING = Path(__file__).with_name("cpp_names.txt")


def listing():
    need("clang-16")
    return run("/usr/bin/python3", ROOT / "scripts/reference/cpp_names.py", ROOT / "include", *INCLUDES)


@pytest.mark.slow
def test_the_public_names_are_those_that_were_promised():
    assert listing().splitlines() == LISTING.read_text().splitlines()


if __name__ == "__main__":
    LISTING.write_text(listing())
