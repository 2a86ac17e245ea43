"""Sums up gcovr's JSON by folder. usage: coverage.py JSON UNCOVERED_FILE LEAST_PERCENT"""

import json
import sys
from collections import Counter
from itertools import groupby
from operator import itemgetter
from pathlib import Path


def as_ranges(numbers: list[int]) -> str:
    groups = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def main() -> None:
    files = sorted(json.loads(Path(sys.argv[1]).read_text())["files"], key=itemgetter("file"))
    total: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    gaps, idle_functions = [], []
    for file in files:
        lines = [line for line in file["lines"] if not line.get("gcovr/noncode")]
        unrun = sorted(line["line_number"] for line in lines if line["count"] == 0)
        for folder in ("src", str(Path(file["file"]).parent)):
            total[folder] += len(lines)
            missed[folder] += len(unrun)
        if unrun:
            gaps.append(f"{file['file']} ({len(unrun)} of {len(lines)}): {as_ranges(unrun)}")
        idle_functions += [
            f"{file['file']}: {function['name']}"
            for function in file["functions"]
            if function["execution_count"] == 0
        ]
    report = ["Lines that never ran", *gaps, "", "Functions that never ran", *idle_functions, ""]
    Path(sys.argv[2]).write_text("\n".join(report))
    if total["src"] == 0:
        sys.exit("coverage: no line was measured")

    percent = {folder: 100 - 100 * missed[folder] / lines for folder, lines in (+total).items()}
    for folder in sorted(percent, key=lambda name: (name == "src", name)):
        covered = total[folder] - missed[folder]
        print(f"{folder:36} {covered:6} of {total[folder]:6} lines {percent[folder]:6.1f}%")
    if percent["src"] < float(sys.argv[3]):
        sys.exit(f"coverage: below {sys.argv[3]}%; see {sys.argv[2]}")


if __name__ == "__main__":
    main()
