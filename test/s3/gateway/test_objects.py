"""Buckets, and whole objects over HTTP."""

import http.client
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape

from caller import Case, Fields, begin, call, etag_of, log, receive, uploads, wait_until

PAST, FUTURE = "Sat, 01 Jan 2000 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"


class Buckets(Case):
    def test_life(self) -> None:
        for method in ["GET", "DELETE"]:
            self.refused(call(method, "/new"), 404, "NoSuchBucket")
        for method in ["GET", "PUT", "DELETE"]:
            self.refused(call(method, "/new/k"), 404, "NoSuchBucket")
        self.good(call("PUT", "/new"))
        self.good(call("PUT", "/new/"))
        self.good(call("HEAD", "/new"))
        self.assertIn("new", call("GET", "/").texts("Buckets/Bucket/Name"))
        self.good(call("PUT", "/new/a/b", b"data"))
        self.refused(call("DELETE", "/new"), 409, "BucketNotEmpty")
        self.good(call("DELETE", "/new/a/b"), 204)
        self.good(call("DELETE", "/new/a/b"), 204)
        os.makedirs("data/new/empty/too")
        self.good(call("DELETE", "/new"), 204)
        self.good(call("HEAD", "/new"), 404)

    def test_an_object_makes_no_bucket(self) -> None:
        """This is how a put looks if its bucket is left out, or is in the host's name."""
        self.put(b"old")
        for reply in [
            call("PUT", "/file", b"data"),
            call("PUT", "/file", b"<Data/>"),
            call("PUT", "/file", headers={"x-amz-rdma-token": "any"}),
            call("PUT", "/file", headers={"x-amz-copy-source": self.key}),
        ]:
            self.assertIn("/BUCKET/KEY", self.refused(reply, 400, "InvalidRequest").text("Message"))
        self.good(call("HEAD", "/file"), 404)
        self.good(call("PUT", "/file", b"<CreateBucketConfiguration/>"))

    def test_the_rest_is_not_implemented(self) -> None:
        self.put(b"old")
        for reply in [
            call("PUT", self.key, b"<Tagging/>", query={"tagging": ""}),
            call("PUT", self.key, b"part", query={"uploadId": "1"}),
            call("DELETE", self.key, query={"versionId": "1"}),
            call("DELETE", self.bucket, query={"policy": ""}),
            call("GET", self.key, query={"partNumber": "1"}),
            call("GET", self.bucket, query={"versions": ""}),
            call("POST", self.bucket),
            call("PATCH", self.key),
            call("PUT", self.key, b"new", {"x-amz-server-side-encryption": "AES256"}),
            call("PUT", self.key, b"new", {"x-amz-write-offset-bytes": "3"}),
            call("PUT", self.key, b"new", {"x-amz-acl": "public-read"}),
        ]:
            self.refused(reply, 501, "NotImplemented")
        self.holds(b"old")


class Objects(Case):
    def test_sizes(self) -> None:
        for size in [0, 1, 262144, 3000001]:
            data = os.urandom(size)
            self.assertEqual(etag_of(data), self.put(data).headers["etag"])
            self.holds(data)
            head = call("HEAD", self.key).headers
            self.assertEqual((etag_of(data), str(size)), (head["etag"], head["content-length"]))

    def test_ranges(self) -> None:
        etag = self.put(b"0123456789").headers["etag"]
        for text, first, last in [
            ("2-4", 2, 4),
            ("7-", 7, 9),
            ("-3", 7, 9),
            ("-30", 0, 9),
            ("9-" + "9" * 30, 9, 9),
            (" 0 - 0", 0, 0),
        ]:
            reply = call("GET", self.key, headers={"range": f"Bytes={text}", "if-range": etag})
            self.assertEqual(b"0123456789"[first : last + 1], self.good(reply, 206).body)
            self.assertEqual(f"bytes {first}-{last}/10", reply.headers["content-range"])
        for text in ["10-", "-0", "9" * 30 + "-"]:
            reply = call("GET", self.key, headers={"range": f"bytes={text}"})
            self.refused(reply, 416, "InvalidRange")
            self.assertEqual("bytes */10", reply.headers["content-range"])
        for headers in [
            {"range": "bytes=4-2"},
            {"range": "bytes=0-1,3-4"},
            {"range": "bytes=-"},
            {"range": "bytes=0-1", "if-range": '"other"'},
        ]:
            self.assertEqual(b"0123456789", self.good(call("GET", self.key, headers=headers)).body)

    def test_metadata(self) -> None:
        def count_notes() -> int:
            return len(list(Path("data/.objrdma").glob("notes/*")))

        self.put(b"data")
        before = count_notes()
        # The second is more than an extended attribute holds on ext4.
        for length in [10, 6000]:
            kept = {
                "content-type": "text/plain",
                "content-disposition": "x" * length,
                "x-amz-meta-empty": "",
                "x-amz-meta-text": '<a href="b">: c',
            }
            etag = self.put(b"data", {**kept, "x-other": "dropped"}).headers["etag"]
            got = call("GET", self.key).headers
            self.assertEqual(kept, {name: got[name] for name in kept})
            self.assertEqual((etag, None), (got["etag"], got["x-other"]))
        reply = call("GET", self.key, query={"response-content-type": "a/b"})
        self.assertEqual(["a/b"], reply.headers.get_all("content-type"))
        self.put(b"data")
        self.assertIsNone(call("HEAD", self.key).headers["x-amz-meta-text"])
        self.assertEqual(before, count_notes())
        reply = call("PUT", self.key, b"", {"x-amz-meta-a": "x" * 2048})
        self.refused(reply, 400, "MetadataTooLarge")

    def test_a_private_file_has_private_notes(self) -> None:
        self.put(b"old")
        (self.folder / "k").chmod(0o600)
        before = set(Path("data/.objrdma").glob("notes/*"))
        self.put(b"new", {"content-disposition": "x" * 6000})
        notes = set(Path("data/.objrdma").glob("notes/*")) - before
        self.assertEqual(
            {0o600}, {path.stat().st_mode & 0o777 for path in [self.folder / "k", *notes]}
        )

    def test_a_get_sees_one_version(self) -> None:
        def replace(number: int) -> None:
            self.put(b"%d" % number, {"content-disposition": f"{number:06000}"})

        def read(_: int) -> None:
            reply = self.good(call("GET", self.key))
            self.assertEqual(etag_of(reply.body), reply.headers["etag"])
            self.assertEqual(int(reply.body), int(reply.headers["content-disposition"][-9:]))

        replace(0)
        with ThreadPoolExecutor(4) as pool:
            for done in [pool.submit(read if turn % 4 else replace, turn) for turn in range(200)]:
                done.result()

    def test_files_by_hand(self) -> None:
        self.put(b"first", {"x-amz-meta-a": "b"})
        (self.folder / "k").write_bytes(b"second")
        reply = call("GET", self.key)
        self.assertEqual((b"second", None), (reply.body, reply.headers["x-amz-meta-a"]))
        self.assertRegex(reply.headers["etag"], '^"[0-9a-f]{32}-1"$')
        self.assertEqual(reply.headers["etag"], call("GET", self.bucket).text("Contents/ETag"))
        os.utime(self.folder / "k", ns=(1, 1))
        self.assertNotEqual(reply.headers["etag"], call("HEAD", self.key).headers["etag"])

    def test_rotten_bytes_are_not_served(self) -> None:
        self.put(b"first")
        file = self.folder / "k"
        if "user.objrdma" not in os.listxattr(file):
            self.skipTest("TMPDIR has no extended attributes")
        time = file.stat().st_mtime_ns
        file.write_bytes(b"other")
        os.utime(file, ns=(time, time))
        with self.assertRaises((http.client.HTTPException, ConnectionError)):
            call("GET", self.key)
        reply = call("PUT", self.key + "2", headers={"x-amz-copy-source": self.key})
        self.refused(reply, 500, "InternalError")

    def test_copy(self) -> None:
        source, data = f"{self.bucket}/a b+ü?", os.urandom(600000)
        self.good(call("PUT", source, data, {"x-amz-meta-a": "old"}))
        copy = {"x-amz-copy-source": quote(source[1:]), "x-amz-meta-a": "new"}
        self.assertEqual(etag_of(data), self.put(b"", copy).text("ETag"))
        self.assertEqual("old", call("HEAD", self.key).headers["x-amz-meta-a"])
        self.put(
            b"", {**copy, "x-amz-copy-source": self.key, "x-amz-metadata-directive": "REPLACE"}
        )
        self.assertEqual("new", call("HEAD", self.key).headers["x-amz-meta-a"])
        for changed, status, code in [
            ({"x-amz-copy-source-if-match": '"other"'}, 412, "PreconditionFailed"),
            ({"x-amz-copy-source-if-modified-since": FUTURE}, 412, "PreconditionFailed"),
            ({"if-none-match": "*"}, 412, "PreconditionFailed"),
            ({"x-amz-copy-source-range": "bytes=0-1"}, 400, "InvalidArgument"),
            ({"x-amz-copy-source": f"{self.bucket}/missing"}, 404, "NoSuchKey"),
            ({"x-amz-copy-source": "/.objrdma/layout"}, 404, "NoSuchBucket"),
            ({"x-amz-copy-source": f"{self.bucket}/../.objrdma/layout"}, 404, "NoSuchKey"),
        ]:
            self.refused(call("PUT", self.key, b"", {**copy, **changed}), status, code)
        self.refused(call("PUT", self.key, b"dropped", copy), 400, "InvalidRequest")
        self.holds(data)


class Conditions(Case):
    def test_reading(self) -> None:
        etag = self.put(b"data").headers["etag"]
        modified = call("HEAD", self.key).headers["last-modified"]
        for headers, status in [
            ({"if-match": f'"other", {etag}'}, 200),
            ({"if-match": etag.strip('"').upper()}, 200),
            ({"if-match": f"W/{etag}"}, 412),
            ({"if-none-match": f"W/{etag}"}, 304),
            ({"if-none-match": "*"}, 304),
            ({"if-modified-since": modified}, 304),
            ({"if-modified-since": PAST}, 200),
            ({"if-modified-since": "no date"}, 200),
            ({"if-unmodified-since": modified}, 200),
            ({"if-unmodified-since": PAST}, 412),
            ({"if-match": etag, "if-unmodified-since": PAST}, 200),
            ({"if-none-match": '"other"', "if-modified-since": FUTURE}, 200),
        ]:
            for method in ["GET", "HEAD"]:
                self.assertEqual(status, call(method, self.key, headers=headers).status, headers)
        # A cache takes a 304's headers for the object's.
        reply = call("GET", self.key, headers={"if-none-match": etag})
        self.assertIn(reply.headers["content-length"], [None, "4"])

    def test_writing(self) -> None:
        self.refused(call("PUT", self.key, b"", {"if-match": "*"}), 404, "NoSuchKey")
        first = self.put(b"first", {"if-none-match": "*"}).headers["etag"]
        self.refused(call("PUT", self.key, b"", {"if-none-match": "*"}), 412, "PreconditionFailed")
        second = self.put(b"second", {"if-match": first}).headers["etag"]
        for method in ["PUT", "DELETE"]:
            self.refused(
                call(method, self.key, b"", {"if-match": first}), 412, "PreconditionFailed"
            )
        self.holds(b"second")
        self.good(call("DELETE", self.key, b"", {"if-match": second}), 204)

    def test_one_of_many_wins(self) -> None:
        condition: Fields = {"if-none-match": "*"}
        for turn in range(4):
            lines = [begin("PUT", self.key, 2, condition) for _ in range(8)]
            wait_until(lambda: len(uploads()) == 8)  # all have passed the first check
            for number, line in enumerate(lines):
                line.sendall(bytes([turn, number]))
            statuses = [receive(line).status for line in lines]
            self.assertEqual([200] + [412] * 7, sorted(statuses))
            self.holds(bytes([turn, statuses.index(200)]))
            condition = {"if-match": call("HEAD", self.key).headers["etag"]}


class Keys(Case):
    def test_text_stays_text(self) -> None:
        keys = sorted(
            [
                "a..b/..c",
                "<Key>&amp;\"']]></Key>",
                "line\r\nbreak\n",
                " a+b %41?#=;ü ",
                "\\x",
                "/".join(["k" * 204] * 5),
            ]
        )
        for key in keys:
            self.good(call("PUT", f"{self.bucket}/{key}", key.encode()))
            self.assertEqual(key.encode(), call("GET", f"{self.bucket}/{key}").body)
            self.assertEqual(key.encode(), (self.folder / key).read_bytes())
        self.assertEqual(keys, call("GET", self.bucket).texts("Contents/Key"))
        reply = call("GET", self.bucket, query={"encoding-type": "url"})
        self.assertEqual([quote(key) for key in keys], reply.texts("Contents/Key"))

        listed = "".join(
            f"<Object><Key>{escape(key, {chr(13): '&#13;'})}</Key></Object>" for key in keys
        )
        reply = call(
            "POST", self.bucket, f"<Delete>{listed}</Delete>".encode(), query={"delete": ""}
        )
        self.assertEqual(keys, self.good(reply).texts("Deleted/Key"))
        self.assertEqual([], os.listdir(self.folder))
        wait_until(lambda: "DeleteObjects" in log())
        self.assertIn(r"/line\x0d\x0abreak\x0a", log())
        self.assertTrue(all(re.match(r"objrdma: 127\.", line) for line in log().splitlines()))

    def test_none_leaves_the_bucket(self) -> None:
        Path("outside").write_text("private")
        (self.folder / "link").symlink_to("../../outside")
        for key in ["../../outside", "a/../../../outside", "/outside", "a//b", "a/", ".", "link"]:
            path = f"{self.bucket}/{key}"
            self.refused(call("PUT", path, b"new"), 400, "InvalidArgument")
            self.refused(call("POST", path, query={"uploads": ""}), 400, "InvalidArgument")
            self.refused(call("GET", path), 404, "NoSuchKey")
            self.good(call("DELETE", path), 204)
        for path in ["/../outside", "/.objrdma/layout"]:
            for method in ["GET", "PUT", "DELETE"]:
                self.refused(call(method, path), 404, "NoSuchBucket")
        self.refused(call("PUT", "/.."), 400, "InvalidBucketName")
        self.refused(call("PUT", f"{self.key}\0"), 400, "InvalidURI")
        self.refused(call("PUT", self.key + "k" * 1024), 400, "KeyTooLongError")
        self.assertEqual([], call("GET", self.bucket, query={"prefix": "../"}).texts("Contents"))
        self.assertEqual("private", Path("outside").read_text())
        self.assertEqual(["link"], os.listdir(self.folder))

    def test_none_spoils_a_list(self) -> None:
        for name in [os.fsdecode(b"caf\xe9"), os.fsdecode(b"\xed\xa0\x80")]:
            self.refused(call("PUT", f"{self.key}{name}", b"data"), 400, "InvalidArgument")
            self.refused(call("PUT", f"/{name}"), 400, "InvalidBucketName")
        self.refused(call("PUT", "/\x01"), 400, "InvalidBucketName")
        self.assertEqual([], call("GET", self.bucket).texts("Contents"))
        self.good(call("PUT", f"{self.key}\x01"))

    def test_a_message_is_always_xml(self) -> None:
        reply = call("GET", self.key, query={"<\x01>": ""})
        self.refused(reply, 501, "NotImplemented")

    def test_bad_lists_delete_nothing(self) -> None:
        self.put(b"old")
        one = "<Object><Key>k</Key></Object>"
        for text in [
            f"<Delete>{one}",
            f"<Other>{one}</Other>",
            f"<Delete>{one * 1001}</Delete>",
            f"<Delete>{one}<Object/></Delete>",
            f'<!DOCTYPE d [<!ENTITY e "k">]><Delete>{one}</Delete>',
        ]:
            reply = call("POST", self.bucket, text.encode(), query={"delete": ""})
            self.refused(reply, 400, "MalformedXML")
        body = f"<Delete>{one}</Delete>".encode()
        reply = call(
            "POST", self.bucket, body, {"x-amz-checksum-crc32": "AAAAAA=="}, {"delete": ""}
        )
        self.refused(reply, 400, "BadDigest")
        body = body.replace(b"</Key>", b"</Key><VersionId>1</VersionId>")
        reply = call("POST", self.bucket, body, query={"delete": ""})
        self.assertEqual("NotImplemented", reply.text("Error/Code"))
        self.holds(b"old")
