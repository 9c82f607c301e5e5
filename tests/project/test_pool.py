"""Node memory is reused or returned whichever thread frees it, and sanitizers see every node."""

import os
import subprocess

import pytest

from compiling import CLANG, GCC, build
from shared_data import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pool")]
SOURCE = ROOT / "tests/project/clients/pool.cpp"
MIB = 1 << 20


def launch(program, way, choice=""):
    command = ["setarch", "--addr-no-randomize", program, way]
    return subprocess.run(command, env=os.environ | {"REFLIR_POOL": choice}, capture_output=True, text=True)


def held(program, way, choice=""):
    """The most that the pool held, and what it holds at the end."""
    result = launch(program, way, choice)
    assert result.returncode == 0, result.stdout + result.stderr
    return tuple(map(int, result.stdout.split()))


@pytest.fixture(scope="module", params=[GCC, CLANG])
def plain(request, tmp_path_factory):
    return build(request.param, [SOURCE], tmp_path_factory.mktemp("pool") / "plain", "-O1")


@pytest.mark.parametrize("way", ["hand-over", "short-threads", "forks"])
def test_memory_is_reused(plain, way):
    assert 0 < held(plain, way)[0] < MIB


def test_memory_goes_back_to_malloc(plain):
    most, last = held(plain, "burst")
    assert most > 40 * MIB
    assert last < 9 * MIB


def test_every_size_and_alignment(plain):
    assert held(plain, "all-sizes")[0] > MIB


def test_the_pool_can_be_turned_off(plain):
    assert held(plain, "all-sizes", "0") == (0, 0)


def test_address_sanitizer_sees_each_node(tmp_path):
    program = build(GCC, [SOURCE], tmp_path / "program", "-fsanitize=address")
    assert held(program, "all-sizes") == (0, 0)
    assert "heap-use-after-free" in launch(program, "use-after-free").stderr
    assert "24 byte(s) leaked in 1 allocation" in launch(program, "leak").stderr


def test_the_pool_has_no_race(tmp_path):
    program = build(CLANG, [SOURCE], tmp_path / "program", "-fsanitize=thread")
    for way in ("hand-over", "short-threads"):
        assert held(program, way, "1")[0] > 0
