import pytest

from compiling import GCC, build_library
from shared_data import ROOT


@pytest.fixture(scope="session")
def plugin_path(tmp_path_factory):
    """The library built from tests/abi/plugin.cpp, with names that start with "one"."""
    output = tmp_path_factory.mktemp("plugin") / "libone.so"
    return build_library(GCC, ROOT / "tests/abi/plugin.cpp", output, '-DPLUGIN_NAME="one"', "-fvisibility=hidden")
