"""The client programs in the shared folder pass unchanged."""

import resource

import pytest

from compiling import CLANG, GCC, build, run
from shared_data import shared_path

pytestmark = pytest.mark.slow
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
BUILDS = {
    "gcc-optimised": (GCC, ["-O2"]),
    "gcc-sanitized-no-rtti": (GCC, [*SANITIZE, "-fno-rtti"]),
    "clang-no-rtti": (CLANG, ["-fno-rtti"]),
    "clang-sanitized": (CLANG, SANITIZE),
}
PROGRAMS = {
    "nodes": ["nodes.cpp", "nodes_second_unit.cpp"],
    "structure": ["nodes_second_unit.cpp", "structure.cpp"],
    "shapes": ["shapes.cpp"],
    "resnet": ["resnet.cpp"],
    "relay_style": ["relay_style.cpp"],
    "scopes": ["scopes.cpp"],
    "text": ["text.cpp", "nodes_second_unit.cpp"],
}


def small_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (256 * 1024, 256 * 1024))


@pytest.mark.parametrize("settings", BUILDS)
@pytest.mark.parametrize("program", PROGRAMS)
def test_client_program(program, settings, tmp_path):
    compiler, flags = BUILDS[settings]
    sources = [shared_path(f"contract/{name}") for name in PROGRAMS[program]]
    arguments = [shared_path("data/caffe2/resnet50")] if program == "resnet" else []
    run(build(compiler, sources, tmp_path / program, *flags), *arguments, preexec_fn=small_stack)
