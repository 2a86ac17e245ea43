"""Records what programs are compiled and linked against, or holds an installation to a record."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from declarations import Facts, declared, output_of

LIBRARIES = ("libucp_objrdma.so", "libucp_objrdma_s3.so", "libuct_objrdma.so")
# Like those that start with field_mask, these may grow: no program allocates one.
OWNED_BY_THE_LIBRARY = {
    "ucp_objrdma_listing_t",
    "ucp_objrdma_result_t",
    "ucp_objrdma_s3_result_t",
    "ucp_objrdma_served_t",
    "ucp_objrdma_storage_call_t",
}
# All that the S3 library shares with libucp_objrdma. Their version changes with every release.
PRIVATE = {"objrdma_check_fields", "objrdma_monotonic_clock", "objrdma_set_error"}
OF_RDMA_CORE = re.compile(r"_*(ibv|rdma|mlx5dv)_")


def soname(path: Path) -> str:
    found = re.search(r"SONAME +(\S+)", output_of("objdump", "-p", path))
    return found[1] if found else "none"


def symbols(path: Path, label: str, release: str) -> Facts:
    facts = {}
    for line in output_of("nm", "-D", "--defined-only", path).splitlines():
        kind, symbol = line.split()[-2:]
        name, _, version = symbol.replace("@@", "@").partition("@")
        if kind != "A" and not (name in PRIVATE and version == f"UCP_OBJRDMA_PRIVATE_{release}"):
            facts[f"symbol {label} {name}"] = version or "unversioned"
    return facts


def exported(lib: Path) -> Facts:
    release = re.findall(r"Version: (.*)", (lib / "pkgconfig/ucp-objrdma.pc").read_text())[0]
    facts = symbols(lib / "objrdma/libsoftnic.so", "softnic", release)
    for name in LIBRARIES:
        facts[f"soname {name}"] = soname(lib / name)
        facts |= symbols(lib / name, name, release)
    for path in lib.glob("objrdma/libuct_objrdma_ucx*.so"):
        if soname(path) != path.name:
            facts[f"soname {path.name}"] = soname(path)
        facts |= symbols(path, "back-end", release)
    return facts


def may_grow(structure: str, old: Facts) -> bool:
    return f"member {structure}.field_mask" in old or structure in OWNED_BY_THE_LIBRARY


def objection_to_new(key: str, old: Facts, new: Facts) -> str | None:
    kind, *words = key.split()
    if kind == "soname":
        return "is not the file's name"
    if kind == "member":
        start = key.split(".")[0] + "."
        offsets = [int(value.split()[0]) for name, value in old.items() if name.startswith(start)]
        return None if int(new[key].split()[0]) > max(offsets, default=-1) else "is not at the end"
    if kind != "symbol" or (words[0] == "softnic" and OF_RDMA_CORE.match(words[1])):
        return None
    if f"function {words[1]}" not in new:
        return "is exported, but is no part of the API"
    return "needs a symbol version of its own" if new[key] in old.values() else None


def breaches(old: Facts, new: Facts) -> Iterator[str]:
    for key, value in old.items():
        kind, name = key.split(" ", 1)
        if key not in new:
            yield f"{key} is gone"
        elif kind == "size" and may_grow(name, old) and int(new[key]) > int(value):
            continue
        elif new[key] != value:
            yield f"{key} was '{value}', and is '{new[key]}'"
    for key in sorted(new.keys() - old.keys()):
        if objection := objection_to_new(key, old, new):
            yield f"{key} {objection}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ucx", help="the prefix of UCX's headers")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("record", type=Path, nargs="?", help="without it, print one")
    arguments = parser.parse_args()

    flags = [f"-isystem{arguments.ucx}/include"] if arguments.ucx else []
    new = declared(arguments.prefix / "include", flags) | exported(arguments.prefix / "lib")
    if arguments.record is None:
        print("\n".join(f"{key}: {value}" for key, value in new.items()))
        return
    old = dict(line.split(": ") for line in arguments.record.read_text().splitlines())
    sys.exit("\n".join(breaches(old, new)) or None)


if __name__ == "__main__":
    main()
