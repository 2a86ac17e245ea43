"""Runs what the manual shows, in an empty directory, on softnic and on loopback."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pages import ROOT

# The hosts and ports that the manual may name.
HOSTS = re.compile(r"\b(?:storage1|node1|(?<=//)gateway|10\.1\.0\.5)\b")
PORTS = re.compile(r"(?:(?<=127\.0\.0\.1:)|(?<=-p ))[1-9]\d{3,4}\b")

# Nothing else is on PATH, so a block that lacks its mark cannot install or change anything.
TOOLS = """as base64 bash cat cc cmp curl dirname env grep head ibv_devinfo ld mkdir mpirun
    pkg-config sed sh sleep tar ucx_info ucx_perftest""".split()

PROLOGUE = f"""set -e -o pipefail
. {ROOT}/contrib/lib/ports.sh
. {ROOT}/contrib/lib/jobs.sh
trap end_own_jobs EXIT
trap 'echo "status $? from: $BASH_COMMAND" >&2' ERR
"""


@dataclass(frozen=True)
class Setup:
    prefix: Path
    mpi_program: Path
    tool_path: str  # where to find TOOLS
    extra_tools: dict[str, str]


def expect(is_true: object, message: str) -> None:
    if not is_true:
        raise AssertionError(message)


def expect_equal(wanted: object, got: object, what: str) -> None:
    expect(wanted == got, f"{what}: expected {wanted!r}, got {got!r}")


class Sandbox:
    def __init__(self, setup: Setup, directory: Path) -> None:
        self.setup = setup
        self.directory = directory
        self.ports: dict[str, str] = {}
        self.furnish()
        # softnic stands for the adapter. The commands must load the transport themselves.
        self.environment = {
            "PATH": f"{setup.prefix}/bin:{directory}/tools",
            "HOME": str(directory),
            "TMPDIR": str(directory),
            "PKG_CONFIG_PATH": f"{setup.prefix}/lib/pkgconfig",
            "LD_PRELOAD": f"{setup.prefix}/lib/objrdma/libsoftnic.so",
            "SOFTNIC_FABRIC": f"{directory}/fabric",
            "SOFTNIC_STATS": f"{directory}/stats",
            "AWS_ENDPOINT_URL": self.localize("http://gateway:9000"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_plm": "isolated",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_btl_tcp_if_include": "lo",
        }

    def furnish(self) -> None:
        """Makes the files that the manual takes for the reader's own."""
        for folder in "tools", "logs", "etc", "srv/objects":
            (self.directory / folder).mkdir(parents=True)
        tools = {name: shutil.which(name, path=self.setup.tool_path) for name in TOOLS}
        for name, path in {**tools, **self.setup.extra_tools}.items():
            expect(path, f"{name} is not installed")
            (self.directory / "tools" / name).symlink_to(str(path))
        (self.directory / "examples").symlink_to(ROOT / "examples")
        (self.directory / "weights.bin").write_bytes(bytes(range(251)) * 1000)
        for name, text in {
            "notes.txt": "a note",
            "logs/today": "a line",
            "etc/rdmo.secret": "a-long-secret",
            "hosts": "localhost slots=3",
            "request.txt": f"X-Amz-Rdma-Token: {1:016}:{1:08}:{1:08}:0001:0012b7:0:{0:032}",
            "program": f"#!/bin/sh\nexec {self.setup.mpi_program} point_to_point",
        }.items():
            (self.directory / name).write_text(text + "\n")
        (self.directory / "program").chmod(0o755)

    def port_for(self, shown: re.Match[str]) -> str:
        while shown[0] not in self.ports:
            found = subprocess.check_output(
                ["bash", "-c", f". {ROOT}/contrib/lib/ports.sh; free_port"], text=True
            ).strip()
            if found not in self.ports.values():
                self.ports[shown[0]] = found
        return self.ports[shown[0]]

    def localize(self, text: str) -> str:
        """Puts loopback for the manual's hosts, free ports for its ports, and our own paths."""
        text = HOSTS.sub("127.0.0.1", text)
        text = re.sub(r"(ucx://127\.0\.0\.1)(?!:)", r"\1:18600", text)
        text = PORTS.sub(self.port_for, text)
        named = re.findall(r"\b(?:ucx|https?)://([^/:\s]+)", text)
        named += re.findall(r"\b\d+(?:\.\d+){3}\b", text)
        expect(set(named) <= {"127.0.0.1"}, f"it names hosts that are not the manual's: {named}")
        expect(
            not re.search(r"objrdma (serve|rdmo)\b(?!.*(127\.0\.0\.1|--help))", text),
            "a server would listen beyond loopback",
        )
        text = re.sub(r"(?<= )/(srv/objects|etc/rdmo\.secret)", r"./\1", text)
        return re.sub(r"\bPREFIX\b", str(self.setup.prefix), text)

    def attempt(self, script: str) -> subprocess.CompletedProcess[str]:
        """A line that ends with '&' is a server, for whose ports the next line waits."""
        lines = []
        for line in self.localize(script).splitlines():
            lines.append(line)
            if re.search(r" &\s*(#.*)?$", line):
                lines += [f"wait_for_listener {port} $!" for port in PORTS.findall(line)]
        command = ["bash", "-c", PROLOGUE + "\n".join(lines)]
        with subprocess.Popen(
            command,
            cwd=self.directory,
            env=self.environment,
            text=True,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as shell:
            try:
                output, errors = shell.communicate(timeout=int(os.getenv("APPS_TIMEOUT", "90")))
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(command, shell.returncode, output, errors)

    def run(self, script: str) -> str:
        done = self.attempt(script)
        expect(done.returncode == 0, f"{done.stdout[-1000:]}{done.stderr[-2000:]}")
        return done.stdout

    def expect_rdma(self) -> None:
        counts = [json.loads(line) for line in (self.directory / "stats").read_text().splitlines()]
        kinds = "rdma_read_bytes", "rdma_write_bytes", "send_bytes"
        expect(any(count[kind] for count in counts for kind in kinds), "softnic carried nothing")
        expect(not any(count["violations"] for count in counts), "softnic saw a misuse")
