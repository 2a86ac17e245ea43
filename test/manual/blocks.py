"""Every fenced block of the manual runs, or says why it cannot."""

import json
import re
import subprocess
from pathlib import Path

from pages import Block, Page
from sandbox import Sandbox, expect, expect_equal

CODE = Path(__file__).parent / "code"
MOVES_BYTES = re.compile(r"objrdma (cp|doctor|bench)|ucx_perftest|mpirun|\./object_client")


def runnable(page: Page, *languages: str) -> list[Block]:
    return [
        block for block in page.blocks() if block.language in languages and not block.is_excused
    ]


def check_marks(page: Page) -> None:
    """Text is output or a diagram. All else that no case below runs must give its reason."""
    for block in page.blocks():
        where = f"{page.path.name}:{block.line}"
        expect(not block.mark or block.is_excused or block.needs, f"{where}: unknown mark")
        expect(
            block.is_excused or block.language in ("sh", "console", "c", "json", "text"),
            f"{where}: nothing runs this block; name its language, or put "
            "'<!-- not run: REASON -->' above it",
        )
        if block.language == "json":
            json.loads(block.text)
        elif block.language == "sh":
            syntax = subprocess.run(["bash", "-n"], input=block.text, text=True, check=False)
            expect_equal(0, syntax.returncode, f"{where}: bash -n")


def run_commands(page: Page, sandbox: Sandbox) -> None:
    """A page is one shell session."""
    script = "".join(
        block.text
        for block in runnable(page, "sh")
        if set(block.needs) <= sandbox.setup.extra_tools.keys()
    )
    sandbox.run(script)
    if MOVES_BYTES.search(script):
        sandbox.expect_rdma()
    copy = sandbox.directory / "copy.bin"
    if copy.name in script:
        expect(copy.read_bytes() == copy.with_name("weights.bin").read_bytes(), "the copy differs")
    for block in runnable(page, "console"):
        for command, output in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block.text, re.M):
            expect_equal(output, sandbox.run(command), command)


def run_code(page: Page, sandbox: Sandbox) -> None:
    """code/PAGE.c.in has a line @N@ for the page's Nth C block, and its commands after '$ '."""
    frame = CODE / f"{page.name}.c.in"
    expect(frame.exists(), f"nothing compiles the page's C: write {frame}")
    source = frame.read_text()
    commands = "\n".join(re.findall(r"^ \* \$ (.*)", source, re.M))
    for number, block in enumerate(runnable(page, "c"), 1):
        expect(f"@{number}@" in source, f"{frame.name} leaves out the block of line {block.line}")
        source = source.replace(
            f"@{number}@", f'#line {block.line + 1} "{page.path.name}"\n{block.text}'
        )
    (sandbox.directory / "main.c").write_text(sandbox.localize(source.split("*/", 1)[1]))
    sandbox.run(
        f"cc -std=c11 -Wall -Werror -I{CODE.parents[2]}/contrib/softnic main.c -o main "
        f"$(pkg-config --cflags --libs ucp-objrdma-s3)\n{commands}"
    )
    sandbox.expect_rdma()
