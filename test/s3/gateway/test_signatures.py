"""Who is served."""

from caller import Case, Signer, call, log, send, sha256, wait_until


class Signatures(Case):
    def test_wrong_signers(self) -> None:
        self.put(b"old")
        for signer, status, code in [
            (Signer(secret="another"), 403, "SignatureDoesNotMatch"),
            (Signer(key="stranger"), 403, "InvalidAccessKeyId"),
            (Signer(age=1000), 403, "RequestTimeTooSkewed"),
            (Signer(age=-1200), 403, "RequestTimeTooSkewed"),
            (Signer(service="hipobj"), 400, "AuthorizationHeaderMalformed"),
        ]:
            headers = signer.authorize("PUT", self.key, {}, {})
            self.refused(send("PUT", self.key, {}, headers, b"new"), status, code)
        self.refused(send("PUT", self.key, {}, {}, b"new"), 403, "AccessDenied")
        self.refused(send("GET", self.key, {}, {}), 403, "AccessDenied")
        old_kind = {"authorization": "AWS tester:c2lnbmF0dXJl"}
        self.refused(send("GET", self.key, {}, old_kind), 400, "AuthorizationHeaderMalformed")
        self.holds(b"old")

    def test_a_signature_fits_one_request(self) -> None:
        self.put(b"old")
        signed = Signer().authorize("GET", self.key, {}, {"range": "bytes=0-0"})
        self.good(send("GET", self.key, {}, signed), 206)
        for reply in [
            send("DELETE", self.key, {}, signed),
            send("GET", self.key + "2", {}, signed),
            send("GET", self.key, {"tagging": ""}, signed),
            send("GET", self.key, {}, {**signed, "range": "bytes=1-1"}),
        ]:
            self.refused(reply, 403, "SignatureDoesNotMatch")
        for name in ["x-amz-rdma-token", "X-Amz-Copy-Source"]:
            self.refused(send("GET", self.key, {}, {**signed, name: "b/k"}), 403, "AccessDenied")
        self.holds(b"old")

    def test_a_header_is_signed_once(self) -> None:
        """Else 16 KiB from a stranger make tens of megabytes to hash."""
        headers = Signer().authorize("GET", self.key, {}, {"x": "x" * 10000})
        headers["authorization"] = headers["authorization"].replace(";x;", ";x;X" * 900 + ";")
        self.refused(send("GET", self.key, {}, headers), 400, "AuthorizationHeaderMalformed")

    def test_signed_payload(self) -> None:
        self.put(b"old", {"x-amz-content-sha256": sha256(b"old")})
        reply = call("PUT", self.key, b"new", {"x-amz-content-sha256": sha256(b"old")})
        self.refused(reply, 400, "XAmzContentSHA256Mismatch")
        self.holds(b"old")

    def test_presigned(self) -> None:
        query = Signer().presign("PUT", self.key, 600, {"x-amz-meta-From": "url"})
        self.good(send("PUT", self.key, query, {}, b"data"))
        query = Signer(age=5000).presign("GET", self.key, 6000)
        reply = self.good(send("GET", self.key, query, {}))
        self.assertEqual((b"data", "url"), (reply.body, reply.headers["x-amz-meta-from"]))

        for changed in [{"X-Amz-Expires": "7000"}, {"x-amz-rdma-token": "added"}]:
            reply = send("GET", self.key, {**query, **changed}, {})
            self.refused(reply, 403, "SignatureDoesNotMatch")
        self.refused(send("GET", self.key, query, {"x-amz-rdma-token": "a"}), 403, "AccessDenied")
        expired = Signer(age=100).presign("GET", self.key, 50)
        self.assertIn("expired", send("GET", self.key, expired, {}).text("Message"))
        too_long = Signer().presign("GET", self.key, 604801)
        self.refused(send("GET", self.key, too_long, {}), 400, "AuthorizationQueryParametersError")
        wait_until(lambda: "AuthorizationQueryParametersError" in log())
        self.assertNotIn(query["X-Amz-Signature"], log())

    def test_a_query_cannot_break_a_header(self) -> None:
        self.put(b"old")
        query = Signer().presign("PUT", self.key, 600, {"x-amz-meta-a": "b\netag: c"})
        self.refused(send("PUT", self.key, query, {}, b"new"), 400, "InvalidArgument")
        reply = call("GET", self.key, query={"response-content-type": "a\r\nb: c"})
        self.refused(reply, 400, "InvalidArgument")
