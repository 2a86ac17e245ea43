"""Signed requests to the gateway at $ENDPOINT. It shares no code with the product."""

import base64
import hashlib
import hmac
import http.client
import os
import socket
import time
import unittest
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

Fields = dict[str, str]

UNSIGNED = "UNSIGNED-PAYLOAD"
# These bounds are only there to end a test that hangs.
PATIENCE = float(os.environ.get("APPS_TIMEOUT", "90"))
HOST = urlsplit(os.environ.get("ENDPOINT", "")).netloc


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def etag_of(data: bytes) -> str:
    return f'"{hashlib.md5(data).hexdigest()}"'


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def crc(polynomial: int, size: int, data: bytes) -> bytes:
    value = ones = (1 << 8 * size) - 1
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = (value >> 1) ^ (polynomial * (value & 1))
    return (value ^ ones).to_bytes(size, "big")


CHECKSUMS: dict[str, Callable[[bytes], bytes]] = {
    "crc32": lambda data: zlib.crc32(data).to_bytes(4, "big"),
    "crc32c": lambda data: crc(0x82F63B78, 4, data),
    "crc64nvme": lambda data: crc(0x9A6C9329AC4BC9B5, 8, data),
    "sha1": lambda data: hashlib.sha1(data).digest(),
    "sha256": lambda data: hashlib.sha256(data).digest(),
}


def checksum(name: str, data: bytes) -> Fields:
    return {f"x-amz-checksum-{name}": encode(CHECKSUMS[name](data))}


def query_text(query: Fields) -> str:
    pairs = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in query.items())
    return "&".join(f"{name}={value}" for name, value in pairs)


class Signer:
    def __init__(self, age: int = 0, secret: str = "", key: str = "", service: str = "s3") -> None:
        self.time = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time() - age))
        self.scope = f"{self.time[:8]}/any-region-1/{service}/aws4_request"
        self.credential = f"{key or os.environ['AWS_ACCESS_KEY_ID']}/{self.scope}"
        self.key = f"AWS4{secret or os.environ['AWS_SECRET_ACCESS_KEY']}".encode()
        self.last = ""
        for word in self.scope.split("/"):
            self.key = hmac.digest(self.key, word.encode(), "sha256")

    def sign(self, kind: str, *lines: str) -> str:
        text = "\n".join([f"AWS4-HMAC-SHA256{kind}", self.time, self.scope, *lines])
        self.last = hmac.digest(self.key, text.encode(), "sha256").hex()
        return self.last

    def sign_request(self, start: list[str], headers: Fields, payload: str) -> str:
        names = sorted(headers)
        lines = "".join(f"{name}:{' '.join(headers[name].split())}\n" for name in names)
        return self.sign("", sha256("\n".join([*start, lines, ";".join(names), payload]).encode()))

    def authorize(self, method: str, path: str, query: Fields, given: Fields) -> Fields:
        headers = {"host": HOST, "x-amz-date": self.time, "x-amz-content-sha256": UNSIGNED, **given}
        start = [method, quote(os.fsencode(path)), query_text(query)]
        signature = self.sign_request(start, headers, headers["x-amz-content-sha256"])
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={self.credential}, "
            f"SignedHeaders={';'.join(sorted(headers))}, Signature={signature}"
        )
        return headers

    def presign(self, method: str, path: str, seconds: int, given: Fields | None = None) -> Fields:
        query = {
            "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
            "X-Amz-Credential": self.credential,
            "X-Amz-Date": self.time,
            "X-Amz-Expires": str(seconds),
            "X-Amz-SignedHeaders": "host",
            **(given or {}),
        }
        start = [method, quote(path), query_text(query)]
        return {**query, "X-Amz-Signature": self.sign_request(start, {"host": HOST}, UNSIGNED)}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def texts(self, path: str) -> list[str]:
        steps = "/".join(f"{{*}}{step}" for step in path.split("/"))
        return [found.text or "" for found in ElementTree.fromstring(self.body).findall(steps)]

    def text(self, path: str) -> str:
        return "".join(self.texts(path))


def connect(host: str = HOST) -> socket.socket:
    name, port = host.rsplit(":", 1)
    return socket.create_connection((name, int(port)), PATIENCE)


def head_of(method: str, path: str, query: Fields, headers: Fields) -> bytes:
    target = quote(os.fsencode(path)) + (f"?{query_text(query)}" if query else "")
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {text}" for name, text in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def begin(method: str, path: str, length: int, headers: Fields | None = None) -> socket.socket:
    """Sends the head of a signed request, and leaves the rest to the test."""
    signed = Signer().authorize(
        method, path, {}, {"content-length": str(length), **(headers or {})}
    )
    line = connect()
    line.sendall(head_of(method, path, {}, signed))
    return line


def receive(line: socket.socket, method: str = "GET") -> Reply:
    with line, http.client.HTTPResponse(line, method=method) as response:
        response.begin()
        return Reply(response.status, response.headers, response.read())


def send(method: str, path: str, query: Fields, headers: Fields, body: bytes = b"") -> Reply:
    """Signs nothing."""
    length = {} if "transfer-encoding" in headers else {"content-length": str(len(body))}
    line = connect()
    line.sendall(head_of(method, path, query, {"host": HOST, **length, **headers}) + body)
    return receive(line, method)


def call(
    method: str,
    path: str,
    body: bytes = b"",
    headers: Fields | None = None,
    query: Fields | None = None,
) -> Reply:
    signed = Signer().authorize(method, path, query or {}, headers or {})
    return send(method, path, query or {}, signed, body)


def metric(name: str) -> int:
    lines = send("GET", "/.objrdma/metrics", {}, {}).body.decode().splitlines()
    return int(dict(line.rsplit(" ", 1) for line in lines)[f"objrdma_s3_{name}"])


def wait_until(condition: Callable[[], object]) -> None:
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end, "this never came true"
        time.sleep(0.01)


def log() -> str:
    return Path("server.log").read_text()


def uploads() -> list[str]:
    return os.listdir("data/.objrdma/uploads")


class Case(unittest.TestCase):
    """Each test has a bucket of its own."""

    def setUp(self) -> None:
        self.name = self.id().split(".")[-1]
        self.bucket = f"/{self.name}"
        self.key = f"{self.bucket}/k"
        self.folder = Path("data", self.name)
        self.folder.mkdir(parents=True, exist_ok=True)

    def good(self, reply: Reply, status: int = 200) -> Reply:
        self.assertEqual(status, reply.status, reply.body[:500])
        return reply

    def refused(self, reply: Reply, status: int, code: str) -> Reply:
        self.assertEqual((status, code), (reply.status, reply.text("Code")), reply.body)
        self.assertNotIn("etag", reply.headers)
        return reply

    def put(self, body: bytes, headers: Fields | None = None) -> Reply:
        return self.good(call("PUT", self.key, body, headers))

    def holds(self, body: bytes) -> None:
        self.assertTrue(body == self.good(call("GET", self.key)).body, "the object has other bytes")
