"""What the installed headers declare, as the compiler's debug information has it."""

import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

Facts = dict[str, str]

OURS = ("ucp_objrdma_", "UCP_OBJRDMA_")
PROBE = "probe_"


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


@dataclass
class Entry:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)
    type: "Entry | None" = None

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    def number(self, attribute: str) -> int:
        return int(self.attributes[attribute], 0)


def read_entries(path: Path) -> list[Entry]:
    entries: dict[int, Entry] = {}
    parents: list[Entry] = []
    for line in output_of("env", "LC_ALL=C", "readelf", "--debug-dump=info", path).splitlines():
        if start := re.match(r" *<(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)", line):
            entry = entries[int(start[2], 16)] = Entry(start[3])
            del parents[int(start[1]) :]
            if parents:
                parents[-1].children.append(entry)
            parents.append(entry)
        elif pair := re.match(r" *<\w+> +DW_AT_(\w+) *: (?:\(.*\): )?(.*)", line):
            parents[-1].attributes[pair[1]] = pair[2].strip()
    for entry in entries.values():
        if "type" in entry.attributes:
            entry.type = entries[int(entry.attributes["type"].strip("<>"), 16)]
    return list(entries.values())


def spell(entry: Entry | None) -> str:
    if entry is None:
        return "void"
    if entry.tag == "pointer_type":
        return f"{spell(entry.type)} *"
    if entry.tag == "const_type":
        return f"{spell(entry.type)} const"
    if entry.tag == "array_type":
        bounds = entry.children[0]
        is_counted = "count" in bounds.attributes
        count = bounds.number("count") if is_counted else bounds.number("upper_bound") + 1
        return f"{spell(entry.type)}[{count}]"
    if entry.tag == "subroutine_type":
        return f"{spell(entry.type)} ({', '.join(spell(child.type) for child in entry.children)})"
    return entry.name or entry.tag


def layout(name: str, structure: Entry) -> Facts:
    facts = {f"size {name}": str(structure.number("byte_size"))}
    for member in structure.children:
        # Later releases put members there.
        if member.name != "reserved":
            offset = member.number("data_member_location")
            facts[f"member {name}.{member.name}"] = f"{offset} {spell(member.type)}"
    return facts


def facts_of(entry: Entry) -> Facts:
    name = entry.name.removeprefix(PROBE)
    if not name.startswith(OURS):
        return {}
    if entry.tag == "enumerator":
        return {f"constant {name}": str(entry.number("const_value"))}
    if entry.tag != "typedef" or entry.type is None:
        return {}
    if entry.name.startswith(PROBE):
        return {f"function {name}": spell(entry.type)}
    if entry.type.tag == "structure_type":
        return layout(name, entry.type)
    return {f"type {name}": spell(entry.type)}


def declared(include: Path, flags: list[str]) -> Facts:
    compiler = ["cc", "-x", "c", f"-I{include}", *flags]
    source = "".join(f'#include "{path}"\n' for path in sorted(include.glob("ucp_objrdma/*.h")))
    # Debug information has neither macros nor prototypes, so each gets a declaration that it has.
    text = output_of(*compiler, "-E", "-dD", "-", text=source)
    for name in re.findall(r"^#define (UCP_OBJRDMA_\w+) +\S", text, re.MULTILINE):
        source += f"enum {{ {PROBE}{name} = {name} }};\n"
    for name in sorted(set(re.findall(r"\b(ucp_objrdma_\w+)\(", text))):
        source += f"typedef __typeof__({name}) {PROBE}{name};\n"

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "probe.o")
        options = ["-g", "-fno-eliminate-unused-debug-types"]
        output_of(*compiler, *options, "-c", "-o", path, "-", text=source)
        entries = read_entries(path)
    return {key: value for entry in entries for key, value in facts_of(entry).items()}
