"""Run a Google Benchmark program, and print reflir's time beside each baseline's as a Markdown table.

Benchmarks are named "work/who". Arguments after the program's path go to the program.
"""

import json
import subprocess
import sys
from collections import defaultdict

# The most that reflir may take, as a multiple of the baseline.
TARGETS = {
    ("IsInstance of a leaf, shuffled", "classof"): 1.3,
    ("IsInstance of a base, shuffled", "classof"): 1.3,
    ("as a leaf, shuffled", "classof"): 1.3,
    ("as a base, shuffled", "classof"): 1.3,
    ("as a leaf, shuffled", "dynamic_cast"): 0.1,
    ("as a base, shuffled", "dynamic_cast"): 0.1,
    ("NodeFunctor, shuffled", "virtual call"): 1.1,
    ("Match, shuffled", "std::visit"): 1.1,
    ("ForEachField, plain struct", "by hand"): 1.1,
    ("ForEachField, template VisitAttrs", "by hand"): 1.1,
}

# Many short, interleaved repetitions, of which the best counts, keep a busy machine from favouring either side.
FLAGS = [
    "--benchmark_format=json",
    "--benchmark_repetitions=25",
    "--benchmark_min_time=0.02",
    "--benchmark_enable_random_interleaving=true",
]


def measure(command: list[str]) -> dict[str, dict[str, float]]:
    """Return nanoseconds per item, by work and then by who."""
    output = subprocess.run([command[0], *FLAGS, *command[1:]], check=True, stdout=subprocess.PIPE).stdout
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for run in json.loads(output)["benchmarks"]:
        if run["run_type"] == "iteration":
            work, who = run["run_name"].split("/")[:2]
            time = 1e9 / run["items_per_second"]
            times[work][who] = min(time, times[work].get(who, time))
    return times


def main() -> int:
    print("| Work | reflir (ns) | Baseline | Baseline (ns) | Ratio | Target |\n|---|---|---|---|---|---|")
    missed = 0
    for work, times in sorted(measure(sys.argv[1:]).items()):
        ours = times.pop("reflir")
        for who, theirs in sorted(times.items()):
            ratio, target = ours / theirs, TARGETS.get((work, who))
            verdict = "" if target is None else f"{target}, {'met' if ratio <= target else 'MISSED'}"
            missed += "MISSED" in verdict
            print(f"| {work} | {ours:.2f} | {who} | {theirs:.2f} | {ratio:.2f} | {verdict} |")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
