"""Reads the README and the manual."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"(?:^<!-- ([^\n]*) -->\n)?^( *)```(\w*)\n(.*?)^\2```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    mark: str  # the comment on the line above
    text: str

    @property
    def is_excused(self) -> bool:
        return re.fullmatch(r"not run: \S.{8,}", self.mark) is not None

    @property
    def needs(self) -> list[str]:
        return self.mark.split()[1:] if self.mark.startswith("needs: ") else []


@dataclass(frozen=True)
class Page:
    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    def prose(self) -> str:
        return FENCE.sub("", self.path.read_text())

    def blocks(self) -> list[Block]:
        text = self.path.read_text()
        return [
            Block(text.count("\n", 0, found.start(3)) + 1, found[3], found[1] or "", found[4])
            for found in FENCE.finditer(text)
        ]

    def anchors(self) -> set[str]:
        headings = re.findall(r"^#+ (.*)", self.prose(), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    def rows(self, first_column: str) -> Iterator[dict[str, str]]:
        """The rows of the tables whose first column has this heading."""
        for table in re.findall(r"(?:^\|.*\n)+", self.prose(), re.M):
            header, _, *body = (
                [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
                for line in table.splitlines()
            )
            if header[0] == first_column:
                yield from (dict(zip(header, cells)) for cells in body)


def page(name: str) -> Page:
    return Page(ROOT / "docs" / f"{name}.md")


def all_pages() -> list[Page]:
    return [Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]


def code_in(text: str) -> list[str]:
    return re.findall(r"`([^`]+)`", text)
