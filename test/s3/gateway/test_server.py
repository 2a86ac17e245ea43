"""Limits, modes and the gateway's end. Each class needs a gateway with its own options."""

import os
import signal
from pathlib import Path
from urllib.parse import urlsplit

from caller import (
    Case,
    Signer,
    begin,
    call,
    connect,
    head_of,
    log,
    metric,
    receive,
    send,
    uploads,
    wait_until,
)
from test_multipart import WHOLE, Uploading


class Limits(Case):
    """--max-connections 4"""

    def test_connections(self) -> None:
        def is_refused() -> bool:
            lines = [begin("PUT", self.key, 1) for _ in range(4)]
            reply = call("GET", self.bucket)
            for line in lines:
                line.close()
            return "limit of 4 connections" in reply.text("Message") and reply.status == 503

        wait_until(is_refused)
        wait_until(lambda: call("GET", self.bucket).status == 200)


class Silence(Case):
    """--timeout 1"""

    def test_silent_client(self) -> None:
        with begin("PUT", self.key, 1):
            wait_until(lambda: f"silent for 1 s): {self.name}/k" in log())
        wait_until(lambda: not uploads())


class Sizes(Case):
    def test_headers(self) -> None:
        self.good(call("GET", self.bucket, headers={"x-filler": "x" * 15000}))
        reply = call("GET", self.bucket, headers={"x-filler": "x" * 16384})
        self.refused(reply, 400, "RequestHeaderSectionTooLarge")

    def test_documents(self) -> None:
        reply = call("POST", self.bucket, bytes((4 << 20) + 1), query={"delete": ""})
        self.refused(reply, 400, "MaxMessageLengthExceeded")
        self.refused(send("GET", "/.objrdma/metrics", {}, {}, b"x"), 400, "InvalidRequest")

    def test_accounts(self) -> None:
        names = [
            'bytes_total{path="http",direction="put"}',
            'bytes_total{path="http",direction="get"}',
            'requests_total{call="GetObject",status="4xx"}',
        ]
        wait_until(lambda: metric("running_requests") == 1)
        before = [metric(name) for name in names]
        self.put(b"12345")
        self.good(call("GET", self.key, headers={"range": "bytes=2-"}), 206)
        request = call("GET", self.key + "2").headers["x-amz-request-id"]
        wait_until(lambda: log().count(f": {self.name}/k") == 3)
        self.assertEqual([5, 3, 1], [metric(name) - old for name, old in zip(names, before)])
        self.assertRegex(
            log(), f"{request} GetObject: 404, 0 bytes .* NoSuchKey .*: {self.name}/k2\n"
        )
        self.assertRegex(log(), f"PutObject: 200, 5 bytes via http in [0-9.]+ s: {self.name}/k\n")


class ReadOnly(Case):
    """--read-only --anonymous"""

    def test_anyone_reads_and_none_writes(self) -> None:
        (self.folder / "k").write_bytes(b"old")
        self.assertEqual(b"old", self.good(send("GET", self.key, {}, {})).body)
        self.assertEqual(
            [], self.good(send("GET", self.bucket, {"uploads": ""}, {})).texts("Upload")
        )
        for method, path, query in [
            ("PUT", self.key, ""),
            ("DELETE", self.key, ""),
            ("PUT", "/b", ""),
            ("POST", self.key, "uploads"),
            ("POST", self.bucket, "delete"),
            ("DELETE", self.key, "uploadId"),
            ("DELETE", self.bucket, ""),
        ]:
            self.refused(
                call(method, path, query={query: ""} if query else {}), 403, "AccessDenied"
            )
        self.holds(b"old")
        self.assertEqual([self.name], os.listdir("data"))


class TwoServers(Uploading):
    """$SECOND is another gateway on the same directory."""

    def test_one_upload(self) -> None:
        query = {"partNumber": "2", "uploadId": self.create()}
        headers = Signer().authorize("PUT", self.key, query, {"content-length": "0"})
        line = connect(urlsplit(os.environ["SECOND"]).netloc)
        line.sendall(head_of("PUT", self.key, query, headers))
        etag = self.good(receive(line)).headers["etag"]
        self.good(self.complete(sorted([*self.send_all(), (2, etag)])))
        self.holds(WHOLE)

    def test_one_winner(self) -> None:
        for turn in range(8):
            key, lines = f"{self.key}{turn}", []
            headers = Signer().authorize(
                "PUT", key, {}, {"content-length": "1", "if-none-match": "*"}
            )
            for name in ["ENDPOINT", "SECOND"] * 2:
                lines.append(connect(urlsplit(os.environ[name]).netloc))
                lines[-1].sendall(head_of("PUT", key, {}, headers))
            wait_until(lambda: len(uploads()) == 4)
            for line in lines:
                line.sendall(b"x")
            self.assertEqual([200, 412, 412, 412], sorted(receive(line).status for line in lines))


class Stopping(Case):
    def test_running_requests_end(self) -> None:
        def is_closed() -> bool:
            try:
                connect().close()
            except ConnectionError:
                return True
            return False

        with connect() as idle, connect() as late:
            line = begin("PUT", self.key, 4)
            wait_until(uploads)
            os.kill(int(os.environ["SERVER"]), signal.SIGTERM)
            wait_until(is_closed)
            late.sendall(head_of("GET", "/", {}, Signer().authorize("GET", "/", {}, {})))
            self.refused(receive(late), 503, "ServiceUnavailable")
            line.sendall(b"data")
            self.good(receive(line))
            self.assertEqual(b"", idle.recv(1))
        self.assertEqual(b"data", Path(self.folder, "k").read_bytes())
