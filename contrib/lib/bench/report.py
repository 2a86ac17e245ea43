"""Turns the benchmark's samples into Markdown tables or JSON, and plots."""

import argparse
import csv
import json
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

OURS = "objrdma"
MISSING = "–"


@dataclass
class Summary:
    median: float
    minimum: float
    maximum: float
    samples: list[float]

    @staticmethod
    def of(samples: list[float]) -> "Summary":
        return Summary(median(samples), min(samples), max(samples), samples)


@dataclass
class Figure:
    """One row of a table. Its values are by contender, then by repeat."""

    unit: str
    better: str
    values: dict[str, dict[int, float]] = field(default_factory=dict)

    def result(self, contender: str) -> Summary | None:
        values = self.values.get(contender)
        return Summary.of(list(values.values())) if values else None

    def ratio(self, rival: str) -> Summary | None:
        """Pairs the samples of each repeat, which cancels slow drift. Above 1, we are ahead."""
        ours, theirs = self.values.get(OURS, {}), self.values.get(rival, {})
        pairs = [(ours[repeat], theirs[repeat]) for repeat in ours if repeat in theirs]
        if self.better == "lower":
            pairs = [(second, first) for first, second in pairs]
        ratios = [first / second for first, second in pairs if second > 0]
        return Summary.of(ratios) if ratios else None


Table = dict[str, Figure]


def read_tables(path: Path) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    with path.open(encoding="utf-8", newline="") as file:
        for table, row, unit, better, contender, repeat, value in csv.reader(file, delimiter="\t"):
            figure = tables.setdefault(table, {}).setdefault(row, Figure(unit, better))
            figure.values.setdefault(contender, {})[int(repeat)] = float(value)
    return tables


def rivals_in(table: Table) -> list[str]:
    return sorted({name for figure in table.values() for name in figure.values} - {OURS})


def format_result(result: Summary | None) -> str:
    if result is None:
        return MISSING
    text = f"{result.median:,.0f}" if result.median >= 100 else f"{result.median:.3g}"
    if len(result.samples) < 2 or result.median == 0:
        return text
    return f"{text} ±{(result.maximum - result.minimum) / 2 / result.median:.0%}"


def format_ratio(ratio: Summary | None) -> str:
    if ratio is None:
        return MISSING
    if len(ratio.samples) < 2:
        return f"{ratio.median:.2f}"
    return f"{ratio.median:.2f} ({ratio.minimum:.2f}–{ratio.maximum:.2f})"


def markdown_table(title: str, table: Table) -> str:
    rivals = rivals_in(table)
    numeric = [OURS, *rivals, *(f"against {rival}" for rival in rivals)]
    rows = [[title, "Unit", *numeric], ["---", "---", *("---:" for _ in numeric)]]
    for name, figure in table.items():
        results = [format_result(figure.result(contender)) for contender in [OURS, *rivals]]
        ratios = [format_ratio(figure.ratio(rival)) for rival in rivals]
        rows.append([name, figure.unit, *results, *ratios])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_markdown(setup: str, tables: dict[str, Table]) -> str:
    repeats = max(
        len(values)
        for table in tables.values()
        for figure in table.values()
        for values in figure.values.values()
    )
    legend = (
        f"{setup}. Repeats: {repeats}.\n"
        "A figure is the median, ± half the range. A ratio is the median of the repeats' own "
        f"ratios,\nwith their range; above 1, {OURS} is ahead."
    )
    return "\n\n".join([legend, *(markdown_table(*entry) for entry in tables.items())])


def as_json(setup: str, tables: dict[str, Table]) -> str:
    figures = [
        {
            "table": title,
            "row": name,
            "unit": figure.unit,
            "better": figure.better,
            "results": {who: figure.result(who) for who in figure.values},
            "ratios": {rival: figure.ratio(rival) for rival in rivals_in(table)},
        }
        for title, table in tables.items()
        for name, figure in table.items()
    ]
    return json.dumps({"setup": setup, "figures": figures}, indent=2, default=asdict)


def size_in(row: str) -> int:
    number, unit = row.split(", ")[1].split()
    return int(number) * {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}[unit]


def curve(table: Table, operation: str, contender: str) -> str:
    """Size, median, least and most, as gnuplot's inline data."""
    lines = []
    for row, figure in table.items():
        if row.startswith(f"{operation},") and (result := figure.result(contender)):
            size = size_in(row)
            scale = size / (1 << 20) if figure.unit == "messages/s" else 1
            values = (result.median, result.minimum, result.maximum)
            lines.append(" ".join([str(size), *(f"{value * scale:.4g}" for value in values)]))
    return "\n".join([*lines, "e"])


def draw(table: Table, label: str, path: Path) -> None:
    """One panel for each operation, with the range of the repeats as bars."""
    contenders = [OURS, *rivals_in(table)]
    styles = [f"'-' with yerrorlines title '{contender}'" for contender in contenders]
    script = [
        "set terminal svg size 900,600 noenhanced font 'sans,12' background 'white'",
        "set multiplot layout 2,2",
        f"set logscale xy; set grid; set key left top; set ylabel '{label}'",
        "set xrange [4:2097152]",
        "set xtics ('8 B' 8, '4 KiB' 4096, '64 KiB' 65536, '1 MiB' 1048576)",
    ]
    for operation in dict.fromkeys(row.split(",")[0] for row in table):
        script += [f"set title '{operation}'", f"plot {', '.join(styles)}"]
        script += [curve(table, operation, contender) for contender in contenders]
    with path.open("wb") as picture:
        subprocess.run(["gnuplot"], input="\n".join(script).encode(), stdout=picture, check=True)


def main() -> None:
    formats = {"markdown": as_markdown, "json": as_json}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=formats, default="markdown")
    parser.add_argument("--setup", required=True, help="what the samples were taken on")
    parser.add_argument("--plots", type=Path, help="a directory to draw in")
    parser.add_argument("samples", type=Path)
    arguments = parser.parse_args()
    tables = read_tables(arguments.samples)
    text = formats[arguments.format](arguments.setup, tables)
    sys.stdout.buffer.write(f"{text}\n".encode())
    for title, label in [("Latency", "microseconds"), ("Throughput", "MiB/s")]:
        if arguments.plots and title in tables:
            draw(tables[title], label, arguments.plots / f"{title.lower()}.svg")


if __name__ == "__main__":
    main()
