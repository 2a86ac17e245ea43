"""Records the directory 'data' as text, with a gateway's answers about it, or checks such a record.

usage: recorded_store.py fill | dump | restore RECORD | compare RECORD
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from caller import Fields, Reply, call, checksum, etag_of

DATA = Path("data")
NOTES = DATA / ".objrdma/notes"
LONG_METADATA = {"content-disposition": "attachment; filename=" + "x" * 5000}
OBJECTS: dict[str, Fields] = {
    "/b/plain": {},
    "/b/folder/caf\u00e9 +%": {
        "content-type": "text/x-recorded",
        "cache-control": "max-age=5",
        "x-amz-meta-colour": "deep: blue",
    },
    "/b/with-sha256": checksum("sha256", b"/b/with-sha256"),
    "/b/with-long-metadata": LONG_METADATA,
}
FINISHED, UNFINISHED, THROUGH_UCX = "/b/finished", "/b/unfinished", "/b/through-ucx"
PARTS = [b"first ", b"second ", b"third"]
PASSING_FIELDS = {"connection", "date", "server", "x-amz-request-id"}


def good(reply: Reply) -> Reply:
    assert reply.status == 200, reply.body
    return reply


def put_part(key: str, upload: str, number: int) -> None:
    data = PARTS[number - 1]
    query = {"uploadId": upload, "partNumber": str(number)}
    good(call("PUT", key, data, checksum("crc32", data), query))


def begin(key: str) -> str:
    headers = {"x-amz-meta-origin": "parts", "x-amz-checksum-algorithm": "CRC32"}
    upload = good(call("POST", key, b"", headers, {"uploads": ""})).text("UploadId")
    put_part(key, upload, 1)
    put_part(key, upload, 2)
    return upload


def finish(key: str, upload: str) -> None:
    put_part(key, upload, 3)
    parts = "".join(
        f"<Part><PartNumber>{number}</PartNumber><ETag>{etag_of(data)}</ETag></Part>"
        for number, data in enumerate(PARTS, 1)
    )
    body = f"<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>".encode()
    good(call("POST", key, body, {}, {"uploadId": upload}))


def fill() -> None:
    good(call("PUT", "/b"))
    for key, headers in OBJECTS.items():
        good(call("PUT", key, key.encode(), headers))
    finish(FINISHED, begin(FINISHED))
    begin(UNFINISHED)


def object_answer(key: str) -> Fields:
    reply = good(call("GET", key, b"", {"x-amz-checksum-mode": "ENABLED"}))
    fields = {name.lower(): value for name, value in reply.headers.items()}
    # That ETag comes from the inode.
    left_out = PASSING_FIELDS | ({"etag"} if key == THROUGH_UCX else set())
    return {"body": reply.body.decode()} | {n: v for n, v in fields.items() if n not in left_out}


def answers() -> dict[str, Fields]:
    found = {key: object_answer(key) for key in [*OBJECTS, FINISHED, THROUGH_UCX]}
    uploads = good(call("GET", "/b", query={"uploads": ""}))
    found["uploads"] = {n: uploads.text(f"Upload/{n}") for n in ("Key", "UploadId", "Initiated")}
    parts = good(call("GET", UNFINISHED, query={"uploadId": found["uploads"]["UploadId"]}))
    names = ("PartNumber", "ETag", "Size", "LastModified", "ChecksumCRC32")
    found["parts"] = {name: " ".join(parts.texts(f"Part/{name}")) for name in names}
    return found


def note_of(path: Path) -> Path:
    """Its name comes from the inode, so no copy of the directory can keep it."""
    status, odd = path.stat(), 0x9E3779B97F4A7C15
    version = (status.st_ino * odd + status.st_size) * odd + status.st_mtime_ns
    return NOTES / f"{version % 2**64:016x}"


def describe(path: Path) -> dict[str, Any]:
    names = sorted(name for name in os.listxattr(path) if name.startswith("user."))
    return {
        "text": path.read_text(),
        "mtime": path.stat().st_mtime_ns,
        "attributes": {name: os.getxattr(path, name).decode() for name in names},
        "note": note_of(path).read_text() if note_of(path).exists() else None,
    }


def dump() -> None:
    paths = [path for path in sorted(DATA.rglob("*")) if path.parent != NOTES]
    record = {
        "folders": [str(path) for path in paths if path.is_dir()],
        "files": {str(path): describe(path) for path in paths if path.is_file()},
        "answers": answers(),
    }
    print(json.dumps(record, indent=2))


def restore(record: dict[str, Any]) -> None:
    for folder in record["folders"]:
        Path(folder).mkdir(parents=True)
    for name, file in record["files"].items():
        path = Path(name)
        path.write_text(file["text"])
        for attribute, value in file["attributes"].items():
            os.setxattr(path, attribute, value.encode())
        os.utime(path, ns=(file["mtime"], file["mtime"]))
        if file["note"] is not None:
            note_of(path).write_text(file["note"])


def expect_fields(what: str, old: Fields, new: Fields) -> None:
    for name, value in old.items():
        assert new.get(name) == value, f"{what}: {name} was {value!r}, and is {new.get(name)!r}"


def compare(record: dict[str, Any]) -> None:
    old, new = record["answers"], answers()
    for what, fields in old.items():
        expect_fields(what, fields, new[what])
    # Both uploads have the same parts, so they must end as the same object.
    finish(UNFINISHED, old["uploads"]["UploadId"])
    del old[FINISHED]["last-modified"]
    expect_fields(UNFINISHED, old[FINISHED], object_answer(UNFINISHED))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        {"fill": fill, "dump": dump}[sys.argv[1]]()
    else:
        record_text = Path(sys.argv[2]).read_text()
        {"restore": restore, "compare": compare}[sys.argv[1]](json.loads(record_text))
