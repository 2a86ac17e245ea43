"""Checksums, chunked bodies, and clients that leave."""

import hashlib
import os
import socket

from caller import (
    CHECKSUMS,
    Case,
    Fields,
    Reply,
    Signer,
    begin,
    call,
    checksum,
    connect,
    encode,
    etag_of,
    head_of,
    log,
    metric,
    receive,
    send,
    sha256,
    uploads,
    wait_until,
)

DATA = os.urandom(3000)
SIGNED = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"
PLAIN = "STREAMING-UNSIGNED-PAYLOAD-TRAILER"
TRAILER = "x-amz-checksum-crc32:" + checksum("crc32", DATA)["x-amz-checksum-crc32"]


class Checksums(Case):
    def test_each_kind(self) -> None:
        for name in CHECKSUMS:
            [(header, value)] = checksum(name, DATA).items()
            self.assertEqual(value, self.put(DATA, {header: value}).headers[header])
            self.refused(call("PUT", self.key, b"other", {header: value}), 400, "BadDigest")
            self.refused(call("PUT", self.key, DATA, {header: "AA"}), 400, "InvalidRequest")

            mode = {"x-amz-checksum-mode": "ENABLED"}
            self.assertEqual(value, call("GET", self.key, headers=mode).headers[header])
            self.assertIsNone(call("GET", self.key).headers[header])
            part = call("GET", self.key, headers={**mode, "range": "bytes=1-"})
            self.assertIsNone(part.headers[header])
        self.holds(DATA)
        self.assertEqual([], uploads())

    def test_known_value(self) -> None:
        self.put(b"123456789", {"x-amz-checksum-crc64nvme": "rosUhgp5mIg="})

    def test_content_md5(self) -> None:
        md5 = {"content-md5": encode(hashlib.md5(DATA).digest())}
        self.put(DATA, md5)
        self.refused(call("PUT", self.key, b"other", md5), 400, "BadDigest")
        self.refused(call("PUT", self.key, DATA, {"content-md5": "AA=="}), 400, "InvalidDigest")
        self.holds(DATA)

    def test_none_is_ignored(self) -> None:
        two = {**checksum("crc32", DATA), **checksum("sha1", DATA)}
        self.refused(call("PUT", self.key, DATA, two), 400, "InvalidRequest")
        unknown = {"x-amz-checksum-xxhash64": "AAAAAAAAAAA="}
        self.refused(call("PUT", self.key, DATA, unknown), 501, "NotImplemented")


class Chunks(Case):
    def frame(self, form: str, size: int = len(DATA)) -> tuple[Fields, bytes]:
        signer = Signer()
        given = {
            "x-amz-content-sha256": form,
            "content-encoding": "aws-chunked, gzip",
            "x-amz-decoded-content-length": str(size),
            **({"x-amz-trailer": "x-amz-checksum-crc32"} if form != SIGNED else {}),
        }
        headers, body = signer.authorize("PUT", self.key, {}, given), b""
        for chunk in [DATA[:1], DATA[1:2000], DATA[2000:], b""]:
            link = signer.sign("-PAYLOAD", signer.last, sha256(b""), sha256(chunk))
            extension = f";chunk-signature={link}" if form != PLAIN else ""
            body += f"{len(chunk):X}{extension}\r\n".encode() + (chunk and chunk + b"\r\n")
        if form != SIGNED:
            body += f"{TRAILER}\r\n".encode()
        if form == SIGNED + "-TRAILER":
            link = signer.sign("-TRAILER", signer.last, sha256(f"{TRAILER}\n".encode()))
            body += f"x-amz-trailer-signature:{link}\r\n".encode()
        return headers, body + b"\r\n"

    def send(self, headers: Fields, body: bytes) -> Reply:
        return send("PUT", self.key, {}, headers, body)

    def test_each_form(self) -> None:
        for form in [PLAIN, SIGNED, SIGNED + "-TRAILER"]:
            self.put(b"old")
            self.assertEqual(etag_of(DATA), self.good(self.send(*self.frame(form))).headers["etag"])
            self.holds(DATA)
            self.assertEqual("gzip", call("HEAD", self.key).headers["content-encoding"])

    def test_inside_http_chunks(self) -> None:
        headers, body = self.frame(SIGNED + "-TRAILER")
        pieces = [body[start : start + 7] for start in range(0, len(body), 7)] + [b""]
        framed = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
        self.good(self.send({**headers, "transfer-encoding": "chunked"}, framed))
        self.holds(DATA)

    def test_damage_stores_nothing(self) -> None:
        self.put(b"old")
        middle, wrong = DATA[100:120], "SignatureDoesNotMatch"
        for form, before, after, status, code in [
            (SIGNED, middle, bytes(20), 403, wrong),
            (SIGNED, b";chunk-signature=", b";other=", 403, wrong),
            (SIGNED + "-TRAILER", TRAILER.encode(), b"x-amz-checksum-crc32:AAAAAA==", 403, wrong),
            (SIGNED + "-TRAILER", b"x-amz-trailer-signature", b"other", 403, wrong),
            (PLAIN, middle, bytes(20), 400, "BadDigest"),
            (PLAIN, middle, middle + b"more", 400, "IncompleteBody"),
            (PLAIN, b"7CF\r\n", b"-1\r\n", 400, "IncompleteBody"),
            (PLAIN, TRAILER.encode(), b"", 400, "MalformedTrailerError"),
        ]:
            headers, body = self.frame(form)
            self.refused(self.send(headers, body.replace(before, after)), status, code)
        for size in [len(DATA) - 1, len(DATA) + 1]:
            self.refused(self.send(*self.frame(PLAIN, size)), 400, "IncompleteBody")
        headers, body = self.frame(SIGNED)
        self.refused(self.send(headers, body[: body.rindex(b"0;chunk")]), 400, "IncompleteBody")
        reply = call("PUT", self.key, body, {"content-encoding": "aws-chunked"})
        self.refused(reply, 400, "InvalidRequest")
        reply = call("PUT", self.key, body, {"x-amz-decoded-content-length": str(len(DATA))})
        self.refused(reply, 400, "InvalidRequest")
        self.holds(b"old")
        self.assertEqual([], uploads())


class Lengths(Case):
    def test_two_lengths(self) -> None:
        self.put(b"old")
        headers = {**Signer().authorize("PUT", self.key, {}, {}), "content-length": "0"}
        reply = send("PUT", self.key, {}, {**headers, "Content-Length": "3"}, b"new")
        self.refused(reply, 400, "BadRequest")
        self.holds(b"old")

    def test_chunks_hide_no_foreign_token(self) -> None:
        self.put(b"old")
        for form in [
            {"transfer-encoding": "chunked"},
            {"x-amz-content-sha256": PLAIN, "x-amz-decoded-content-length": "0"},
        ]:
            reply = call("PUT", self.key, b"0\r\n\r\n", {**form, "x-rdma-info": "any"})
            self.refused(reply, 501, "NotImplemented")
        self.holds(b"old")

    def test_no_body_is_awaited_after_a_token(self) -> None:
        line = begin("PUT", self.key, 1000, {"x-amz-rdma-token": "any"})
        self.refused(receive(line), 400, "InvalidRDMAToken")

    def test_more_than_the_disk_has_free(self) -> None:
        """To try to reserve it would fill the disk, and fail the puts of others."""
        reply = self.refused(receive(begin("PUT", self.key, 1 << 62)), 507, "InsufficientStorage")
        self.assertIn("bytes are free", reply.text("Message"))


class Leaving(Case):
    def test_in_the_headers(self) -> None:
        with connect() as line:
            line.sendall(b"PUT /b/k HTTP/1.1\r\nhost: ")
        wait_until(lambda: "the headers are cut short" in log())

    def test_in_the_body(self) -> None:
        self.put(b"old")
        for count, sent in enumerate([b"", b"short"]):
            with begin("PUT", self.key, 100) as line:
                wait_until(uploads)
                line.sendall(sent)
                line.shutdown(socket.SHUT_WR)
                wait_until(lambda: log().count(f"early): {self.name}/k") > count)
            wait_until(lambda: not uploads())
            self.holds(b"old")

    def test_between_http_chunks(self) -> None:
        self.put(b"old")
        headers = Signer().authorize("PUT", self.key, {}, {"transfer-encoding": "chunked"})
        with connect() as line:
            line.sendall(head_of("PUT", self.key, {}, headers) + b"3\r\nnew\r\n")
            wait_until(uploads)
        wait_until(lambda: f"early): {self.name}/k" in log())
        self.holds(b"old")

    def test_in_the_reply(self) -> None:
        with open(self.folder / "k", "wb") as sparse:
            sparse.truncate(1 << 30)
        with begin("GET", self.key, 0) as line:
            self.assertTrue(line.recv(1))
        wait_until(lambda: f"early): {self.name}/k" in log())
        wait_until(lambda: metric("running_requests") == 1)

    def test_a_refusal_spares_the_body(self) -> None:
        line = begin("PUT", "/missing/k", 1000, {"expect": "100-continue"})
        self.assertEqual(b"HTTP/1.1 404", line.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL))
        self.refused(receive(line), 404, "NoSuchBucket")
        self.refused(receive(begin("PUT", "/missing/k", 1 << 40)), 404, "NoSuchBucket")
