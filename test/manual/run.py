"""Tests the README, the manual, --help, the manual pages and completion against an installation.

APPS_FILTER, a regular expression, picks cases by name.
"""

import argparse
import inspect
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

import blocks
import commands
import facts
from pages import all_pages
from sandbox import Sandbox, Setup

# A case gets a sandbox if it has a parameter of that name.
Case = Callable[..., None]


def cases(sandbox: Sandbox) -> Iterator[tuple[str, Case]]:
    for page in all_pages():
        yield f"marks.{page.name}", partial(blocks.check_marks, page)
        if blocks.runnable(page, "sh", "console"):
            yield f"commands.{page.name}", partial(blocks.run_commands, page)
        if blocks.runnable(page, "c"):
            yield f"code.{page.name}", partial(blocks.run_code, page)
    for command in commands.all_commands(sandbox):
        for check in (
            commands.examples,
            commands.conventions,
            commands.manual_page,
            commands.completed_options,
        ):
            yield f"{check.__name__}.{command.replace(' ', '-')}", partial(check, command)
    single: list[Case] = [
        commands.completed_words,
        commands.documented_options,
        commands.exit_codes,
        facts.transport_settings,
        facts.softnic_settings,
        facts.other_variables,
        facts.messages,
        facts.links,
        facts.readme_lists_every_page,
    ]
    yield from ((case.__name__, case) for case in single)


def passes(name: str, case: Case, setup: Setup) -> bool:
    with tempfile.TemporaryDirectory(prefix="objrdma-manual.") as directory:
        try:
            if "sandbox" in inspect.signature(case).parameters:
                case(sandbox=Sandbox(setup, Path(directory)))
            else:
                case()
        except (AssertionError, OSError, ValueError, subprocess.SubprocessError) as failure:
            print(
                textwrap.indent(str(failure), "    "), f"FAIL manual.{name}", sep="\n", flush=True
            )
            return False
    print(f"PASS manual.{name}", flush=True)
    return True


def read_setup() -> Setup:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--mpi", type=Path, required=True, help="what 'make mpi_answers' built")
    parser.add_argument("--ucx", default="", help="the prefix of a UCX other than the system's")
    parser.add_argument("--tools", default="", help="a directory with what blocks mark as 'needs'")
    arguments = parser.parse_args()

    extra_tools = {}
    for page in all_pages():
        for name in (name for block in page.blocks() for name in block.needs):
            if not arguments.tools:
                print(f"SKIP manual.commands.{page.name}.{name}: no --tools given")
            else:
                extra_tools[name] = shutil.which(name, path=arguments.tools) or ""
    tool_path = (f"{arguments.ucx}/bin:" if arguments.ucx else "") + os.environ["PATH"]
    return Setup(arguments.prefix.resolve(), arguments.mpi.resolve(), tool_path, extra_tools)


def main() -> int:
    setup = read_setup()
    with tempfile.TemporaryDirectory(prefix="objrdma-manual.") as directory:
        found = list(cases(Sandbox(setup, Path(directory))))
    chosen = [(name, case) for name, case in found if re.search(os.getenv("APPS_FILTER", ""), name)]
    return 0 if all([passes(name, case, setup) for name, case in chosen]) else 1


if __name__ == "__main__":
    sys.exit(main())
