"""What each row of the table measures, its targets, and the table as Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

OURS = "reflir"
EVERY_PEER = "all"
OUR_JSON = "reflir's JSON"
MLIR = "mlir-opt"
EGGLOG = "egglog"
ONNX = "onnx"
ONNX_RUNTIME = "ONNX Runtime"
OVER_REWRITE = "by hand over Rewrite"
BY_RECURSION = "recursion over our nodes"
TVM_HEADER = "tvm-ffi's header alone"
DATACLASSES = "recursion over frozen dataclasses"


@dataclass(frozen=True)
class Target:
    """reflir takes at most `limit` times as long as the peer, however that is used, as in "tvm-ffi, by type key"."""

    peer: str
    limit: float

    def covers(self, who: str) -> bool:
        return who != OURS and self.peer in (EVERY_PEER, who.partition(",")[0])

    def __str__(self) -> str:
        if self.limit == 1:
            return f"faster than {self.peer}" if self.peer == EVERY_PEER else f"no slower than {self.peer}"
        if self.limit > 1:
            return f"within {self.limit:g}x of {self.peer}"
        return f"{1 / self.limit:.3g}x faster than {self.peer}"


_TREE = [Target("by hand", 3), Target("tvm-ffi", 1 / 5)]
_RULES = [Target(OVER_REWRITE, 1.5), Target(MLIR, 1 / 10)]
_CAST = [Target("LLVM", 1.3), Target("dynamic_cast", 1 / 10)]

# Every row, in the table's order.
TARGETS: dict[str, list[Target]] = {
    "Test for a base, shuffled": [Target("LLVM", 1.3)],
    "Test for a leaf, shuffled": [Target("LLVM", 1.3)],
    "Cast to a base, shuffled": _CAST,
    "Cast to a base, uniform": [],
    "Cast to a leaf, shuffled": _CAST,
    "Cast to a leaf, uniform": [],
    "Dispatch, shuffled": [Target("virtual call", 1.1)],
    "Dispatch, uniform": [Target("virtual call", 1.3)],
    "Match, shuffled": [Target("std::visit", 1.1)],
    "Match, uniform": [],
    "Make and drop, no thread yet": [Target("make_shared", 1 / 2)],
    "Make and drop, threads: one has existed": [Target("make_shared", 1)],
    "Make and drop, threads: two at once": [Target("make_shared", 1)],
    "Make 4,096 and then drop them": [],
    "Field by name": [Target(EVERY_PEER, 1)],
    "Field by literal name": [Target(EVERY_PEER, 1)],
    "Enumerate an unknown type's fields": [Target("tvm-ffi", 1 / 3)],
    "Enumerate a known struct's fields": [Target("by hand", 1.1)],
    "Enumerate a known class's fields": [Target("by hand", 1.1)],
    "Make by key": [Target(EVERY_PEER, 1)],
    "Make by literal key": [Target(EVERY_PEER, 1)],
    "Packed call": [Target("tvm-ffi", 1)],
    "Hash a tree": [*_TREE, Target(BY_RECURSION, 1.3)],
    "Hash a tree built from the right": [Target(BY_RECURSION, 1.3)],
    "Compare trees": [*_TREE, Target(BY_RECURSION, 1.3)],
    "Compare trees built from the right": [Target(BY_RECURSION, 1.3)],
    "Copy a tree": _TREE,
    "Hash, two parents per node": [Target("tvm-ffi", 1 / 5)],
    "Compare, two parents per node": [Target("tvm-ffi", 1 / 5)],
    "Copy, two parents per node": [Target("tvm-ffi", 1 / 5)],
    "Identity Mutate, a case for leaves": [Target("Match by hand", 2)],
    "Identity Mutate, a case for each node": [Target("Match by hand", 2)],
    "Lower a large tree": [Target("by hand", 1.5)],
    "Lower a small tree": [],
    "Fold a tree": [],
    "Save JSON": [Target("tvm-ffi", 1 / 15)],
    "Load JSON": [Target("tvm-ffi", 1 / 4)],
    "Save binary": [Target(OUR_JSON, 1 / 2)],
    "Load binary": [Target(OUR_JSON, 1 / 2)],
    "Parse arithmetic": [Target(MLIR, 1 / 10)],
    "Print arithmetic": [Target(MLIR, 1 / 5)],
    "Parse loops": [Target(OUR_JSON, 5)],
    "Print loops": [Target(OUR_JSON, 3)],
    **{
        f"{work}, {shape} blocks": [Target("LLVM", limit)]
        for work, limit in [
            ("10,000 edits", 4),
            ("DiagnoseSsa", 1.5),
            ("Diagnose of SSA", 1.5),
            ("Six stock passes", 1 / 2),
        ]
        for shape in ("few", "many")
    },
    "Many functions on two threads": [Target("one thread", 1 / 1.7)],
    "Parse Bril": [Target("by hand", 2)],
    "Print Bril": [Target("by hand", 2)],
    "Diagnostics after an edit": [Target("parse and Diagnose", 3)],
    "Diagnostics after a mistake": [Target("parse and Diagnose", 3)],
    "Format": [Target("parse and print", 3)],
    "Rules on arithmetic, by position": _RULES,
    "Rules on arithmetic, by member": _RULES,
    "Rules on arithmetic, partly as text": _RULES,
    "Intern the result": [Target(OVER_REWRITE, 1.5), Target(MLIR, 1 / 5)],
    "30 rules on small expressions": [Target("by hand", 4)],
    "The same with 1,000 idle rules": [Target("the 30 alone", 1.5)],
    "Saturate ring rules, time": [Target(EGGLOG, 1 / 3)],
    "Saturate ring rules, memory": [Target(EGGLOG, 1 / 2)],
    "Saturate ring rules, types from Python": [Target("types from C++", 2)],
    "Saturate nearly saturated, time": [Target(EGGLOG, 1 / 2)],
    "Saturate nearly saturated, memory": [Target(EGGLOG, 1 / 2)],
    "Saturate nearly saturated, types from Python": [Target("types from C++", 2)],
    "Saturate with joins, time": [Target(EGGLOG, 1 / 2)],
    "Saturate with joins, memory": [Target(EGGLOG, 1 / 2)],
    "Saturate with joins, types from Python": [Target("types from C++", 2)],
    "Python: read an int field": [Target("tvm-ffi", 1)],
    "Python: construct by keyword": [Target("tvm-ffi", 1 / 8)],
    "Python: call": [Target("tvm-ffi", 1 / 2)],
    "Python: mutate": [Target(DATACLASSES, 1.3)],
    "Python: rewrite": [Target(DATACLASSES, 1.3)],
    "Python: a function as a rule": [Target(DATACLASSES, 1.3)],
    "Load and infer DenseNet-121": [Target(ONNX, 1 / 3)],
    "Load and infer a chain": [Target(ONNX, 1 / 3)],
    "Run ResNet-50": [Target(ONNX_RUNTIME, 5)],
    "Compile calc.cpp, compiled mode, -O0": [Target(TVM_HEADER, 1.5)],
    "Compile calc.cpp, compiled mode, -O2": [Target(TVM_HEADER, 2)],
    "Compile loops_opt.cpp, compiled mode, -O0": [Target(TVM_HEADER, 2.5)],
    "Compile one registered type, compiled mode": [Target(TVM_HEADER, 1)],
    "Compile the generic engines, once, -O0": [Target(TVM_HEADER, 25)],
    "Compile calc.cpp, header-only, -O0": [Target(TVM_HEADER, 9)],
    "Compile declare.hpp": [Target(TVM_HEADER, 0.76)],
    "Compile the umbrella header": [Target("tvm-ffi", 1.28)],
    "Compile one registered type": [Target(TVM_HEADER, 1.7)],
    "Compile registered types": [Target("tvm-ffi", 1 / 5), Target(TVM_HEADER, 3.45)],
}


@dataclass
class Row:
    work: str
    unit: str = "ns"
    detail: str = ""
    times: dict[str, float] = field(default_factory=dict)

    def add(self, who: str, time: float) -> None:
        """The best time counts."""
        self.times[who] = min(time, self.times.get(who, time))

    @property
    def title(self) -> str:
        return f"{self.work} ({self.detail})" if self.detail else self.work

    def ratio(self, who: str) -> float:
        return self.times[OURS] / self.times[who]

    def contests(self) -> list[tuple[Target, str | None]]:
        """Return each target with the fastest contender that it covers, or None if that peer is absent."""
        fastest_first = sorted(self.times, key=lambda who: self.times[who])
        return [(target, next(filter(target.covers, fastest_first), None)) for target in TARGETS[self.work]]

    def verdicts(self) -> list[str]:
        return [
            "peer absent" if who is None else verdict(self.ratio(who) <= target.limit)
            for target, who in self.contests()
        ]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def figure(value: float) -> str:
    """Three significant digits, or all of a larger whole number's."""
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def in_words(ratio: float) -> str:
    if abs(ratio - 1) < 0.005:
        return "level"
    return f"{figure(ratio)}x slower" if ratio > 1 else f"{figure(1 / ratio)}x faster"


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    head = [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    return "\n".join(head + [f"| {' | '.join(line)} |" for line in lines])


def in_order(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: list(TARGETS).index(row.work))


def table(rows: Iterable[Row]) -> str:
    def line(row: Row) -> list[str]:
        peers = sorted((time, who) for who, time in row.times.items() if who != OURS)
        return [
            row.title,
            f"{figure(row.times[OURS])} {row.unit}",
            "<br>".join(f"{who}: {figure(time)} ({in_words(row.ratio(who))})" for time, who in peers),
            "<br>".join(map(str, TARGETS[row.work])),
            "<br>".join(row.verdicts()),
        ]

    return markdown(["Work", OURS, "Peers (and reflir against each)", "Target", "Verdict"], map(line, in_order(rows)))
