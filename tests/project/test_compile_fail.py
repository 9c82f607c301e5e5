"""Each misuse gives one error, and it is ours.

A case is a block `#ifdef CASE_NAME  // expect: words of the message` in a file of tests/compile_fail. Where
the error is the compiler's own, `// hint: words` follows, and those are in a warning.
"""

import re

import pytest

from compiling import CLANG, COMPILED, GCC, INCLUDES, STRICT, cached
from shared_data import ROOT

pytestmark = pytest.mark.slow
SOURCES = sorted((ROOT / "tests/compile_fail").glob("*.cpp"))
CASES = [
    pytest.param(source, name, words, id=f"{source.stem}-{name}")
    for source in SOURCES
    for name, words in re.findall(r"#ifdef (CASE_\w+)\s+// expect: (.+)", source.read_text())
]


@pytest.mark.parametrize("compiler", [GCC, CLANG])
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_compiles_without_a_case(compiler, source):
    assert source.read_text().count("#ifdef") == sum(case.values[0] == source for case in CASES)
    cached(compiler, *STRICT, *INCLUDES, "-fsyntax-only", "-c", source)


@pytest.mark.parametrize("compiler", [GCC, CLANG])
@pytest.mark.parametrize(("source", "name", "words"), CASES)
def test_one_error_with_the_remedy(compiler, source, name, words):
    output = cached(
        compiler, "-std=c++20", *INCLUDES, COMPILED, "-fsyntax-only", f"-D{name}", "-c", source, may_fail=True
    )
    errors = [line for line in output.splitlines() if re.search(r":\d+: (fatal )?error: ", line)]
    assert len(errors) == 1, output
    words, _, hint = words.partition(" // hint: ")
    assert words in errors[0]
    assert not hint or any(hint in line for line in output.splitlines() if "warning: " in line)
