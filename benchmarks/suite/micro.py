"""The short C++ benchmarks, in micro/."""

import json
from collections import defaultdict

from .common import Bench, build, output_of

# Many short, interleaved repetitions, of which the best counts, keep a busy machine from favouring either side.
FLAGS = [
    "--benchmark_format=json",
    "--benchmark_repetitions=25",
    "--benchmark_min_time=0.02",
    "--benchmark_enable_random_interleaving=true",
]


def run(bench: Bench) -> None:
    program = build("micro_bench") / "micro_bench"
    works = {name.partition("/")[0] for name in output_of(program, "--benchmark_list_tests").splitlines()}
    sums: dict[str, dict[str, float]] = defaultdict(dict)
    for threads in (False, True):  # A process never goes back to having had one thread.
        chosen = [work for work in works if bench.wants(work) and ("threads" in work) == threads]
        if not chosen:
            continue
        report = json.loads(output_of(program, *FLAGS, f"--benchmark_filter=^({'|'.join(chosen)})/"))
        for result in report["benchmarks"]:
            if result.get("error_occurred"):
                raise RuntimeError(f"{result['run_name']}: {result['error_message']}")
            if result["run_type"] == "iteration":
                work, who = result["run_name"].split("/")[:2]
                bench.row(work).add(who, result["cpu_time"] / int(report["context"]["items"]))
                sums[work][who] = result["sum"]
    for work, results in sums.items():
        if len(set(results.values())) != 1:
            raise RuntimeError(f"the contenders disagree on {work}: {results}")
