"""What the parts share: the build, the options and the results."""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .rows import Row

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/bench"
PEERS = {"LLVM": "LLVM", "tvm-ffi": "TVM_FFI", "RTTR": "RTTR", "EnTT": "ENTT"}


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def build(target: str) -> Path:
    """Return the folder of the programs."""
    subprocess.run(["cmake", "--build", BUILD, "--target", target], check=True, stdout=sys.stderr)
    return BUILD / "benchmarks"


def cmake_value(name: str) -> str:
    """Return a variable of the build's cache, or "" if it was not found."""
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found and not found[1].endswith("NOTFOUND") else ""


def include_dir(peer: str) -> str:
    """Return "" for a peer that is absent."""
    return cmake_value(f"REFLIR_{PEERS[peer]}_INCLUDE_DIR")


@dataclass
class Bench:
    only: str  # A pattern that the name of a row must contain.
    nodes: int
    types: int
    model_mib: int
    rows: dict[str, Row] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)  # Those that follow the main one.

    def wants(self, work: str) -> bool:
        return re.search(self.only, work, re.IGNORECASE) is not None

    def row(self, work: str, unit: str = "ns", detail: str = "") -> Row:
        return self.rows.setdefault(work, Row(work, unit, detail))
