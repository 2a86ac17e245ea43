"""Holds the includes in src/ to the table of layers in docs/architecture.md.

usage: layers.py ROOT
"""

import os
import re
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Iterator, Optional

# Libraries that a layer may include only if its own row names them.
GUARDED = {"verbs": ("infiniband/", "rdma/"), "UCT": ("uct/api/",)}
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^">]+)', re.MULTILINE)


@dataclass
class Layer:
    name: str
    patterns: list[str]
    allowed: set[str]


def table_rows(page: str) -> Iterator[list[str]]:
    table = page[page.index("| Layer |") :].split("\n\n")[0]
    for line in table.splitlines()[2:]:
        yield [cell.strip() for cell in line.strip("|").split("|")]


def read_layers(page: str) -> list[Layer]:
    """A row names only earlier rows, so there can be no cycle. It inherits their layers."""
    layers: dict[str, Layer] = {}
    for name, sources, uses, *_ in table_rows(page):
        allowed = {name}
        for used in re.findall(r"[\w-]+", uses):
            if used in GUARDED:
                allowed.add(used)
            elif used in layers:
                allowed |= layers[used].allowed - GUARDED.keys()
            else:
                sys.exit(f"the layer {name} uses {used}, which is no earlier row of the table")
        layers[name] = Layer(name, re.findall(r"`([^`]+)`", sources), allowed)
    return list(layers.values())


def matches(path: str, pattern: str) -> bool:
    return path.startswith(pattern) if pattern.endswith("/") else fnmatchcase(path, pattern)


def layer_of(path: str, layers: list[Layer]) -> Optional[Layer]:
    """The longest pattern wins."""
    found = [(len(p), layer) for layer in layers for p in layer.patterns if matches(path, p)]
    return max(found, key=lambda entry: entry[0])[1] if found else None


def resolve(header: str, includer: str, sources: set[str]) -> Optional[str]:
    folders = [*map(str, Path(includer).parents), "ucp_ext"]
    candidates = (os.path.normpath(f"{folder}/{header}") for folder in folders)
    return next((path for path in candidates if path in sources), None)


def breaches(src: Path, layers: list[Layer]) -> Iterator[str]:
    sources = {str(path.relative_to(src)) for path in src.rglob("*.[ch]")}
    for row in layers:
        for pattern in row.patterns:
            if not any(matches(path, pattern) for path in sources):
                yield f"the layer {row.name} lists {pattern}, where there is no source"

    for path in sorted(sources):
        layer = layer_of(path, layers)
        if layer is None:
            yield f"src/{path} is in no layer"
            continue
        for quote, header in INCLUDE.findall((src / path).read_text()):
            own = resolve(header, path, sources) if quote == '"' else None
            target = layer_of(own, layers) if own else None
            needs = [name for name, prefixes in GUARDED.items() if header.startswith(prefixes)]
            for name in [target.name] if target else needs:
                if name not in layer.allowed:
                    yield f"src/{path} includes {header}, but {layer.name} may not use {name}"


def main(root: Path) -> None:
    layers = read_layers((root / "docs/architecture.md").read_text())
    found = list(breaches(root / "src", layers))
    if found:
        sys.exit("\n".join(found))
    print(f"{len(layers)} layers hold")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
