"""Requests with tokens. $HOLDER is the command that runs token_holder on the gateway's fabric."""

import os
import shlex
import signal
import subprocess
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from caller import (
    CHECKSUMS,
    PATIENCE,
    Fields,
    Reply,
    Signer,
    begin,
    call,
    checksum,
    encode,
    etag_of,
    log,
    metric,
    receive,
    send,
    uploads,
    wait_until,
)
from test_multipart import Uploading

OURS, CUOBJECT = 0, 1
READ, WRITE = 1, 2
TOKEN = "x-amz-rdma-token"
DATA = os.urandom(5000)
LOOPBACK_GID = "00000000000000000000ffff7f000001"


class Holder:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            shlex.split(os.environ["HOLDER"]),
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def ask(self, line: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    @contextmanager
    def window(self, data: bytes, access: int, dialect: int = OURS) -> Iterator[Fields]:
        """Gives the token's header. Afterwards the file 'window' has the window's bytes."""
        Path("window").write_bytes(data)
        token = self.ask(f"{dialect} {access} {len(data)}")
        try:
            if token == "-":
                raise unittest.SkipTest("the device has no DC")
            yield {TOKEN: token}
        finally:
            assert self.ask("") == "revoked"

    def close(self) -> None:
        self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0


def moved(direction: str) -> int:
    return sum(
        metric(f'bytes_total{{path="{path}",direction="{direction}"}}') for path in ["rc", "dc"]
    )


class WithHolder(Uploading):
    holder: Holder

    @classmethod
    def setUpClass(cls) -> None:
        cls.holder = Holder()
        cls.addClassCleanup(cls.holder.close)

    def confirmed(self, reply: Reply, count: int, status: int = 200) -> Reply:
        headers = self.good(reply, status).headers
        self.assertEqual(
            (str(status), str(count), "0"),
            (
                headers["x-amz-rdma-reply"],
                headers["x-amz-rdma-bytes-transferred"],
                headers["content-length"],
            ),
        )
        return reply

    def is_declined(self, token: Fields) -> None:
        self.put(b"old")
        reply = self.refused(call("PUT", self.key, b"", token), 501, "NotImplemented")
        self.assertEqual("501", reply.headers["x-amz-rdma-reply"])
        reply = self.good(call("GET", self.key, headers={**token, "range": "bytes=1-"}), 206)
        self.assertEqual((b"ld", "501"), (reply.body, reply.headers["x-amz-rdma-reply"]))
        self.assertIsNone(reply.headers["x-amz-rdma-bytes-transferred"])
        self.holds(b"old")
        self.assertEqual([], uploads())

    def has_failed(self, reply: Reply) -> None:
        self.refused(reply, 500, "RDMATransferFailed")
        self.assertIsNone(reply.headers["x-amz-rdma-reply"])
        self.holds(b"old")
        self.assertEqual([], uploads())


class Transfers(WithHolder):
    def round_trip(self, dialect: int) -> None:
        data, before = os.urandom(1100001), (moved("put"), moved("get"))
        with self.holder.window(data, READ, dialect) as token:
            reply = call("PUT", self.key, b"", {**token, "x-amz-meta-a": "b"})
        etag = self.confirmed(reply, len(data)).headers["etag"]
        self.assertTrue(data == (self.folder / "k").read_bytes())
        with self.holder.window(bytes(len(data) + 1), WRITE, dialect) as token:
            headers = self.confirmed(call("GET", self.key, headers=token), len(data)).headers
        self.assertTrue(data + b"\0" == Path("window").read_bytes())
        self.assertEqual((etag, "b"), (headers["etag"], headers["x-amz-meta-a"]))
        self.assertEqual(
            (before[0] + len(data), before[1] + len(data)), (moved("put"), moved("get"))
        )

    def test_our_token(self) -> None:
        self.round_trip(OURS)

    def test_cuobjects_token(self) -> None:
        self.round_trip(CUOBJECT)

    def test_range(self) -> None:
        self.put(DATA)
        with self.holder.window(b"." * 12, WRITE) as token:
            reply = call("GET", self.key, headers={**token, "range": "bytes=4990-6000"})
            self.refused(call("GET", self.key, headers=token), 400, "InvalidRDMAToken")
            self.assertIsNone(
                self.good(call("HEAD", self.key, headers=token)).headers["x-amz-rdma-reply"]
            )
        self.assertEqual(
            "bytes 4990-4999/5000", self.confirmed(reply, 10, 206).headers["content-range"]
        )
        self.assertEqual(DATA[4990:] + b"..", Path("window").read_bytes())
        expected = "CRC32C " + encode(CHECKSUMS["crc32c"](DATA[4990:]))
        self.assertEqual(expected, reply.headers["x-amz-rdma-checksum"])

    def test_empty_object(self) -> None:
        self.put(b"")
        with self.holder.window(b"..", WRITE) as token:
            self.confirmed(call("GET", self.key, headers=token), 0)

    def test_parts_mix_with_http(self) -> None:
        self.create()
        with self.holder.window(DATA, READ) as token:
            first = self.confirmed(self.part(1, b"", token), len(DATA)).headers["etag"]
        self.good(self.part(2, b"tail"))
        self.good(self.complete([(1, first), (2, etag_of(b"tail"))]))
        self.holds(DATA + b"tail")

    def test_checks_cover_the_window(self) -> None:
        self.put(b"old")
        with self.holder.window(DATA, READ) as token:
            for name in ["crc32c", "crc64nvme"]:
                reply = call("PUT", self.key, b"", {**token, **checksum(name, b"")})
                self.refused(reply, 400, "BadDigest")
            reply = call("PUT", self.key, b"", {**token, "if-none-match": "*"})
            self.refused(reply, 412, "PreconditionFailed")
            self.refused(call("PUT", self.key, b"body", token), 400, "InvalidRequest")
            self.refused(call("GET", self.key, headers=token), 400, "InvalidRDMAToken")
            self.holds(b"old")
            self.confirmed(
                call("PUT", self.key, b"", {**token, **checksum("sha256", DATA)}), len(DATA)
            )
        self.holds(DATA)

    def test_window_shorter_than_its_token(self) -> None:
        self.put(b"old")
        with self.holder.window(DATA, READ) as token:
            longer = token[TOKEN].replace(f":{len(DATA):016x}:", f":{len(DATA) + 1:016x}:")
            self.has_failed(call("PUT", self.key, b"", {TOKEN: longer}))
            self.confirmed(call("PUT", self.key, b"", token), len(DATA))


class Refusals(WithHolder):
    def test_bad_token(self) -> None:
        self.put(b"old")
        for text in ["", "nonsense", "0:0:0:0:0:0:0", "a" * 300]:
            for method in ["PUT", "GET"]:
                reply = call(method, self.key, b"", {TOKEN: text})
                self.refused(reply, 400, "InvalidRDMAToken")
                self.assertIsNone(reply.headers["x-amz-rdma-reply"])
        self.holds(b"old")

    def test_unknown_dialects(self) -> None:
        for token in [
            "1000:10:ofi1:00",
            "rc:1:1000:10:5",
            "0000000000001000:0000000000000010:v9:0",
        ]:
            self.is_declined({TOKEN: token})
        for name in ["x-rdma-info", "x-cuobj-rdma-descr"]:
            self.is_declined({name: "any"})

    def test_hipobjects_v1_and_v3(self) -> None:
        self.put(b"old")
        first = f"01b7120000{LOOPBACK_GID}d4a218000000205c3a7f00000000100000000000010000"
        third = f"{LOOPBACK_GID}:4705:0018a2d4:00007f3a5c200000:0000000000100000"
        for token in [{TOKEN: first}, {"x-amz-rc-rdma-token": third}]:
            for method in ["PUT", "GET"]:
                headers = self.refused(
                    call(method, self.key, b"", token), 501, "NotImplemented"
                ).headers
                self.assertEqual(
                    ("501", "unsupported"),
                    (headers["x-amz-rdma-reply"], headers["x-amz-rdma-protocol-status"]),
                )
        self.holds(b"old")

    def test_revoked_window(self) -> None:
        self.put(b"old")
        with self.holder.window(DATA, READ | WRITE) as token:
            pass
        for method in ["PUT", "GET"]:
            self.has_failed(call(method, self.key, b"", token))

    def test_exporter_that_has_left(self) -> None:
        self.put(b"old")
        other = Holder()
        with other.window(DATA, READ) as token:
            pass
        other.close()
        self.has_failed(call("PUT", self.key, b"", token))


class WithoutDc(WithHolder):
    def test_cuobjects_token(self) -> None:
        self.is_declined(
            {TOKEN: f"00007f3a5c200000:00100000:0018a2d4:0000:0012b7:1:{LOOPBACK_GID}"}
        )


class NeverDialled(WithHolder):
    """The gateway may not dial the holder, or has no device."""

    def test_declined(self) -> None:
        for dialect in [OURS, CUOBJECT]:
            with self.holder.window(DATA, READ | WRITE, dialect) as token:
                self.is_declined(token)
            self.assertEqual(DATA, Path("window").read_bytes())
        self.assertEqual(4, metric("declined_tokens_total"))


class Strangers(WithHolder):
    def test_wrong_signature(self) -> None:
        self.put(b"secret")
        with self.holder.window(DATA, READ | WRITE) as token:
            for method in ["PUT", "GET"]:
                signed = Signer(secret="another").authorize(method, self.key, {}, token)
                self.refused(send(method, self.key, {}, signed), 403, "SignatureDoesNotMatch")
                unsigned = {**Signer().authorize(method, self.key, {}, {}), **token}
                self.refused(send(method, self.key, {}, unsigned), 403, "AccessDenied")
        self.assertEqual(DATA, Path("window").read_bytes())


class Stalled(WithHolder):
    """The gateway's device holds every read and write of more than 4 KiB."""

    def test_client_leaves(self) -> None:
        (self.folder / "k").write_bytes(DATA)
        with self.holder.window(bytes(len(DATA)), READ | WRITE) as token:
            for count, method in enumerate(["PUT", "GET"]):
                with begin(method, self.key, 0, token):
                    wait_until(lambda: metric("running_requests") == 2)
                wait_until(lambda: log().count("ended during the transfer") > count)
        wait_until(lambda: not uploads())
        self.holds(DATA)
        with self.holder.window(b"small", READ) as token:
            self.confirmed(call("PUT", self.key, b"", token), 5)

    def test_deadline(self) -> None:
        self.put(b"old")
        with self.holder.window(DATA, READ) as token:
            self.has_failed(call("PUT", self.key, b"", token))

    def test_second_signal(self) -> None:
        with self.holder.window(DATA, READ) as token:
            line = begin("PUT", self.key, 0, token)
            wait_until(uploads)
            for number in [signal.SIGTERM, signal.SIGINT]:
                os.kill(int(os.environ["SERVER"]), number)
            self.assertRaises(ConnectionError, receive, line)
            wait_until(lambda: not uploads())
        self.assertEqual([], os.listdir(self.folder))
