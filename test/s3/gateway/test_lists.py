"""Both list calls, against a model."""

import random
from urllib.parse import unquote

from caller import Case, Fields, call


def model(keys: list[str], prefix: str, delimiter: str, after: str) -> list[str]:
    names = set()
    for key in keys:
        if key.startswith(prefix):
            end = key.find(delimiter, len(prefix)) if delimiter else -1
            names.add(key if end < 0 else key[: end + len(delimiter)])
    return sorted(name for name in names if name > after)


class Lists(Case):
    def walk(self, query: Fields, parameter: str, element: str) -> list[str]:
        names: list[str] = []
        for _ in range(100):
            reply = self.good(call("GET", self.bucket, query=query))
            page = reply.texts("Contents/Key") + reply.texts("CommonPrefixes/Prefix")
            names += sorted(map(unquote, page))
            if reply.text("IsTruncated") == "false":
                return names
            self.assertEqual(int(query["max-keys"]), len(page))
            query = {**query, parameter: unquote(reply.text(element))}
        self.fail("the pages do not end")

    def test_paging(self) -> None:
        dice, words = random.Random(1), ["a", "a-b", "a0", "a b", "b--c", "é"]
        keys = ["/".join(dice.choices(words, k=dice.randint(1, 3))) + ".x" for _ in range(40)]
        for key in keys:
            (self.folder / key).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / key).touch()
        (self.folder / "a/empty").mkdir(parents=True)

        for _ in range(25):
            prefix = dice.choice(["", dice.choice(keys)[: dice.randint(1, 5)]])
            after = dice.choice(["", dice.choice(keys)[: dice.randint(1, 9)]])
            delimiter = dice.choice(["", "/", "/", "-", "--"])
            query = {
                "prefix": prefix,
                "delimiter": delimiter,
                "encoding-type": "url",
                "max-keys": dice.choice(["2", "7", "1000"]),
            }
            expected = model(keys, prefix, delimiter, after)
            first = {**query, "marker": after}
            self.assertEqual(expected, self.walk(first, "marker", "NextMarker"), first)
            second = {**query, "list-type": "2", "start-after": after}
            names = self.walk(second, "continuation-token", "NextContinuationToken")
            self.assertEqual(expected, names, second)

    def test_limits(self) -> None:
        for number in range(1001):
            (self.folder / str(number)).touch()
        for asked, count, more in [("5000", "1000", "true"), ("0", "0", "false")]:
            reply = call("GET", self.bucket, query={"list-type": "2", "max-keys": asked})
            self.assertEqual((count, more), (reply.text("KeyCount"), reply.text("IsTruncated")))
        for bad in [{"max-keys": "-1"}, {"continuation-token": "zz"}, {"encoding-type": "other"}]:
            reply = call("GET", self.bucket, query={"list-type": "2", **bad})
            self.refused(reply, 400, "InvalidArgument")

    def test_buckets(self) -> None:
        for name in ["paged", "paged-2", "paged2"]:
            self.good(call("PUT", f"/{name}"))
        query = {"prefix": "paged", "max-buckets": "2"}
        first = call("GET", "/", query=query)
        self.assertEqual(["paged", "paged-2"], first.texts("Buckets/Bucket/Name"))
        last = call(
            "GET", "/", query={**query, "continuation-token": first.text("ContinuationToken")}
        )
        self.assertEqual(["paged2"], last.texts("Buckets/Bucket/Name"))
        self.assertEqual([], last.texts("ContinuationToken"))
