"""Multipart uploads."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from caller import (
    CHECKSUMS,
    Case,
    Fields,
    Reply,
    Signer,
    call,
    checksum,
    connect,
    encode,
    etag_of,
    head_of,
    receive,
    uploads,
    wait_until,
)

PARTS = {1: os.urandom(3000), 7: b"", 10: os.urandom(1), 10000: os.urandom(500)}
WHOLE = b"".join(PARTS.values())


class Uploading(Case):
    def create(self, headers: Fields | None = None) -> str:
        self.upload = self.good(call("POST", self.key, b"", headers, {"uploads": ""})).text(
            "UploadId"
        )
        return self.upload

    def part(self, number: int, data: bytes, headers: Fields | None = None) -> Reply:
        query = {"partNumber": str(number), "uploadId": self.upload}
        return call("PUT", self.key, data, headers, query)

    def send_all(self) -> list[tuple[int, str]]:
        return [(n, self.good(self.part(n, data)).headers["etag"]) for n, data in PARTS.items()]

    def complete(self, parts: list[tuple[int, str]], headers: Fields | None = None) -> Reply:
        text = "".join(
            f"<Part>\r\n <ETag> {etag} </ETag><PartNumber>{number}</PartNumber></Part>"
            for number, etag in parts
        )
        body = f"<CompleteMultipartUpload>{text}</CompleteMultipartUpload>".encode()
        return call("POST", self.key, body, headers, {"uploadId": self.upload})

    def is_gone(self) -> None:
        self.assertFalse(Path("data/.objrdma/multipart", self.upload).exists())


class Multipart(Uploading):
    def test_round_trip(self) -> None:
        self.put(b"old")
        self.create({"x-amz-meta-a": "b"})
        self.good(self.part(1, b"replaced"))
        self.good(self.part(2, b"left out"))
        parts = self.send_all()
        self.holds(b"old")

        md5s = b"".join(hashlib.md5(data).digest() for data in PARTS.values())
        etag = f'"{hashlib.md5(md5s).hexdigest()}-4"'
        self.assertEqual(etag, self.good(self.complete(parts)).text("ETag"))
        self.holds(WHOLE)
        head = call("HEAD", self.key).headers
        self.assertEqual(
            (etag, "b", None), (head["etag"], head["x-amz-meta-a"], head["upload-path"])
        )
        self.is_gone()

    def test_a_repeat_gets_the_same_answer(self) -> None:
        self.create({"x-amz-checksum-algorithm": "CRC32"})
        parts = self.send_all()
        for headers in [{"if-none-match": "*"}, None]:
            answers = {self.good(self.complete(parts, headers)).body for _ in range(2)}
            self.assertEqual(1, len(answers))
        self.holds(WHOLE)
        self.assertIsNone(call("HEAD", self.key).headers["completed-upload"])
        self.refused(self.complete(parts[1:]), 404, "NoSuchUpload")
        self.refused(self.complete([]), 404, "NoSuchUpload")

        # The same bytes do not do, from a copy or from another upload.
        first = self.upload
        self.good(call("PUT", self.key, headers={"x-amz-copy-source": self.key}))
        self.refused(self.complete(parts), 404, "NoSuchUpload")
        self.create()
        self.good(self.complete(self.send_all()))
        self.upload = first
        self.refused(self.complete(parts), 404, "NoSuchUpload")

    def test_a_repeat_may_cross_the_first(self) -> None:
        for headers in [{"if-none-match": "*"}, None] * 4:
            self.create()
            parts = self.send_all()
            with ThreadPoolExecutor(4) as pool:
                replies = list(pool.map(self.complete, [parts] * 4, [headers] * 4))
            self.assertEqual(1, len({self.good(reply).body for reply in replies}))
            self.holds(WHOLE)
            self.is_gone()
            self.good(call("DELETE", self.key), 204)

    def test_checksums(self) -> None:
        for name, kind in [
            ("crc32", "FULL_OBJECT"),
            ("crc32c", "FULL_OBJECT"),
            ("crc64nvme", ""),
            ("crc32", ""),
            ("sha256", "COMPOSITE"),
        ]:
            self.create(
                {
                    "x-amz-checksum-algorithm": name.upper(),
                    **({"x-amz-checksum-type": kind} if kind else {}),
                }
            )
            self.refused(self.part(1, b"", checksum("sha1", b"")), 400, "InvalidRequest")
            parts, compute, header = self.send_all(), CHECKSUMS[name], f"x-amz-checksum-{name}"
            if kind == "FULL_OBJECT" or name == "crc64nvme":
                expected = encode(compute(WHOLE))
            else:
                expected = encode(compute(b"".join(map(compute, PARTS.values())))) + "-4"
            self.refused(self.complete(parts, checksum(name, b"other")), 400, "BadDigest")
            reply = self.good(self.complete(parts, {header: expected}))
            self.assertEqual(expected, reply.text(f"Checksum{name.upper()}"))
            head = call("HEAD", self.key, headers={"x-amz-checksum-mode": "enabled"})
            self.assertEqual(expected, head.headers[header])
        self.holds(WHOLE)

    def test_a_bad_list_keeps_the_upload(self) -> None:
        self.put(b"old")
        self.create()
        parts = self.send_all()
        self.refused(self.complete([]), 400, "MalformedXML")
        self.refused(self.complete(parts[::-1]), 400, "InvalidPartOrder")
        self.refused(self.complete([parts[0], parts[0]]), 400, "InvalidPartOrder")
        self.refused(self.complete([(1, etag_of(b"other"))]), 400, "InvalidPart")
        self.refused(self.complete([(2, parts[0][1])]), 400, "InvalidPart")
        self.refused(self.complete(parts, {"x-amz-mp-object-size": "1"}), 400, "InvalidRequest")
        self.refused(self.complete(parts, {"if-none-match": "*"}), 412, "PreconditionFailed")
        for number in [0, 10001]:
            self.refused(self.part(number, b""), 400, "InvalidArgument")
        self.holds(b"old")
        self.good(self.complete(parts, {"if-match": etag_of(b"old")}))
        self.holds(WHOLE)

    def test_an_id_fits_one_key(self) -> None:
        self.create()
        reply = call("PUT", self.key + "2", query={"partNumber": "1", "uploadId": self.upload})
        self.refused(reply, 404, "NoSuchUpload")
        for self.upload in ["", "..", "0" * 32, f"../../{self.name}"]:
            self.refused(self.part(1, b""), 404, "NoSuchUpload")
            self.refused(
                call("DELETE", self.key, query={"uploadId": self.upload}), 404, "NoSuchUpload"
            )

    def test_abort_during_a_part(self) -> None:
        query = {"partNumber": "2", "uploadId": self.create()}
        self.send_all()
        headers = Signer().authorize("PUT", self.key, query, {"content-length": "4"})
        line = connect()
        line.sendall(head_of("PUT", self.key, query, headers))
        wait_until(uploads)
        self.good(call("DELETE", self.key, query={"uploadId": self.upload}), 204)
        self.is_gone()
        line.sendall(b"late")
        self.refused(receive(line), 404, "NoSuchUpload")
        self.is_gone()

    def test_listing_parts(self) -> None:
        query = {"uploadId": self.create(), "max-parts": "3"}
        etags = [etag for _, etag in self.send_all()]
        first = call("GET", self.key, query=query)
        self.assertEqual(["1", "7", "10"], first.texts("Part/PartNumber"))
        self.assertEqual(["3000", "0", "1"], first.texts("Part/Size"))
        query["part-number-marker"] = first.text("NextPartNumberMarker")
        last = call("GET", self.key, query=query)
        self.assertEqual(etags, first.texts("Part/ETag") + last.texts("Part/ETag"))
        self.assertEqual(("true", "false"), (first.text("IsTruncated"), last.text("IsTruncated")))

    def test_listing_uploads(self) -> None:
        made = []
        for key in ["z\n<", "d/1", "a", "a", "d/2", "a"]:
            self.key = f"{self.bucket}/{key}"
            made.append((key, self.create()))
        query, listed = {"uploads": "", "max-uploads": "2"}, list[tuple[str, str]]()
        for more in ["true", "true", "false"]:
            reply = call("GET", self.bucket, query=query)
            self.assertEqual(more, reply.text("IsTruncated"))
            listed += zip(reply.texts("Upload/Key"), reply.texts("Upload/UploadId"))
            query["key-marker"] = reply.text("NextKeyMarker")
            query["upload-id-marker"] = reply.text("NextUploadIdMarker")
        self.assertEqual(sorted(made), listed)
        reply = call("GET", self.bucket, query={"uploads": "", "delimiter": "/", "key-marker": "a"})
        self.assertEqual(
            ("d/", "z\n<"), (reply.text("CommonPrefixes/Prefix"), reply.text("Upload/Key"))
        )

    def test_long_work_keeps_the_line_alive(self) -> None:
        data = os.urandom(1000003) * 34
        (self.folder / "source").write_bytes(data)
        source = {"x-amz-copy-source": f"{self.bucket}/source"}
        self.create()
        for text in [f"bytes=0-{len(data)}", "0-1"]:
            reply = self.part(1, b"", {**source, "x-amz-copy-source-range": text})
            self.refused(reply, 400, "InvalidArgument")
        first = self.good(self.part(1, b"", source))
        second = self.good(self.part(2, b"", {**source, "x-amz-copy-source-range": "bytes=5-9"}))
        last = self.good(self.complete([(1, first.text("ETag")), (2, second.text("ETag"))]))
        for reply in [first, last]:
            self.assertEqual("chunked", reply.headers["transfer-encoding"])
        self.assertEqual(etag_of(data), first.text("ETag"))
        self.holds(data + data[5:10])
