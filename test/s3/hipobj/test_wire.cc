/* The headers of hipobj-rc-v2. */
#include "parties.h"

#include "../../fuzz/s3_hipobj.h"

#include <filesystem>
#include <fstream>

extern "C" {
#include "s3/common/date.h"
#include "s3/common/sigv4.h"
}

namespace hipobj_tests
{

static std::string corpus_text(const std::filesystem::path &name)
{
    std::ifstream file(FUZZ_CORPUS "/s3_hipobj" / name, std::ios::binary);

    require(file.good(), "opening " + name.string());
    return {std::istreambuf_iterator<char>(file), {}};
}

/* With the example of hipObject's token in docs/tokens.md. */
static fields good_prepare()
{
    return fields("x-amz-rdma-protocol: hipobj-rc-v2\n"
                  "x-amz-rdma-op: PUT\n"
                  "x-amz-rdma-target: /b/k?partNumber=1&uploadId=x\n"
                  "x-amz-rdma-size: 9\n"
                  "x-amz-rdma-offset: 0\n"
                  "x-amz-rdma-cookie: 1a2b3c4d\n"
                  "x-amz-rdma-token: 01b712000000000000000000000000ffffc000020a"
                  "0000000000000000000000000000000000000000010000\n"
                  "x-amz-rdma-psn: 00abcd\n"
                  "x-objrdma-mtu: 1024\n"
                  "x-objrdma-checksum: CRC64NVME rosUhgp5mIg=\n");
}

TEST(hipobj_wire, writes_prepare_as_the_protocol_lays_it_out)
{
    hipobj_prepare_t prepare{true, "/b/k?partNumber=1&uploadId=x", 9, 0, 0x1a2b3c4d, {}, {}};
    fields written;

    prepare.end = {
        {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 10}, 0, 1, 0x12b7, 0xabcd, 1024};
    ASSERT_TRUE(s3_digest_compute(S3_CHECKSUM_CRC64NVME, "123456789", 9, &prepare.checksum));
    hipobj_write_prepare(&prepare, &written);
    EXPECT_EQ(good_prepare().lines(), written.lines());
}

TEST(hipobj_wire, takes_ordinary_variations)
{
    const fields varied = good_prepare()
                              .with("X-Amz-Rdma-Cookie", "1A2B3C4D")
                              .with("x-amz-rdma-op", "get")
                              .with("x-amz-rdma-offset", "")
                              .with("x-amz-rdma-token", std::string(88, '0'))
                              .with("x-objrdma-checksum", "SHA256 whatever")
                              .with("x-objrdma-mtu", "");
    hipobj_prepare_t prepare;

    ASSERT_EQ(UCS_OK, hipobj_parse_prepare(varied.headers(), &prepare)) << ucp_objrdma_last_error();
    EXPECT_EQ(0x1a2b3c4du, prepare.cookie);
    EXPECT_FALSE(prepare.is_put);
    EXPECT_EQ(0u, prepare.offset);
    EXPECT_EQ(0u, prepare.end.mtu);
    EXPECT_FALSE(objrdma_pair_has_gid(&prepare.end));
    EXPECT_EQ(S3_CHECKSUM_NONE, prepare.checksum.algorithm);
}

TEST(hipobj_wire, names_the_header_that_is_wrong)
{
    const std::vector<std::pair<std::string, std::vector<std::string>>> mistakes = {
        {"x-amz-rdma-op", {"", "HEAD"}},
        {"x-amz-rdma-target", {"", "b/k"}},
        {"x-amz-rdma-size", {"", "0", "-1", "+1", "1 1", "0x10", "18446744073709551616"}},
        {"x-amz-rdma-offset", {"-1", "ten"}},
        {"x-amz-rdma-cookie", {"", "00000000", "0x1a2b3c", "-1a2b3c4", "11a2b3c4d", "1a2b 3c4d"}},
        {"x-amz-rdma-psn", {"", "000000", "1000000", "10000000000000001"}},
        {"x-amz-rdma-token",
         {"", "00007f3a5c200000:00100000:0018a2d4:0000:0012b7:1:00000000000000000000ffffc000020a",
          "01b7120001" + std::string(78, '0')}},
        {"x-objrdma-mtu", {"0", "1500", "8192"}},
        {"x-objrdma-checksum", {"CRC64NVME", "CRC64NVME rosU"}}};

    for (const auto &[name, values] : mistakes) {
        for (const std::string &value : values) {
            hipobj_prepare_t prepare;

            EXPECT_EQ(UCS_ERR_INVALID_PARAM,
                      hipobj_parse_prepare(good_prepare().with(name, value).headers(), &prepare))
                << name << ": " << value;
            EXPECT_HAS(name, ucp_objrdma_last_error());
        }
    }
}

TEST(hipobj_wire, tells_what_it_does_not_speak_from_what_is_wrong)
{
    hipobj_prepare_t prepare;

    for (const fields &other :
         {good_prepare().with("x-amz-rdma-protocol", "hipobj-rc-v3"),
          good_prepare().with("x-amz-rdma-protocol", ""),
          good_prepare().with("x-amz-rdma-token", "00b7" + std::string(84, '0'))}) {
        EXPECT_EQ(UCS_ERR_UNSUPPORTED, hipobj_parse_prepare(other.headers(), &prepare));
    }
}

/* The corpus has what other programs sent in runs against ours; docs/s3-dialects.md names them. */
TEST(hipobj_recorded, hipobjects_client_is_understood)
{
    const fields first(corpus_text("hipobject-prepare")), second(corpus_text("hipobject-ready"));
    hipobj_prepare_t prepare;
    hipobj_ready_t ready;

    ASSERT_EQ(UCS_OK, hipobj_parse_prepare(first.headers(), &prepare));
    EXPECT_TRUE(prepare.is_put);
    EXPECT_STREQ("/bucket/k1024", prepare.target);
    EXPECT_EQ(1024u, prepare.size);
    EXPECT_EQ(1u, prepare.end.psn);
    EXPECT_EQ(0x50003u, prepare.end.qp_number);
    EXPECT_EQ(from_hex("fe 80 0 0 0 0 0 0 02 73 6e ff fe 00 00 01"),
              bytes(prepare.end.gid, prepare.end.gid + 16));

    ASSERT_EQ(UCS_OK, hipobj_parse_ready(second.headers(), &ready));
    EXPECT_EQ(prepare.cookie, ready.cookie);
    EXPECT_EQ(prepare.end.qp_number, ready.qp_number);
    EXPECT_EQ(0x555dd92e6000u, ready.buffer.address);
    EXPECT_EQ(0x700u, ready.buffer.rkey);
}

TEST(hipobj_recorded, hipobjects_signature_is_right_for_its_own_service)
{
    const fields ready(corpus_text("hipobject-ready"));
    const s3_sigv4_request_t request{
        "POST",
        HIPOBJ_READY_PATH,
        nullptr,
        &ready,
        "host;x-amz-date;x-amz-rdma-cookie;x-amz-rdma-mr-addr;x-amz-rdma-mr-rkey;"
        "x-amz-rdma-protocol;x-amz-rdma-qpn;x-amz-rdma-session",
        S3_EMPTY_SHA256};
    const std::string authorization = ready["authorization"];
    s3_signer_t signer;
    int64_t time;

    ASSERT_TRUE(s3_date_parse(ready["x-amz-date"].c_str(), &time));
    ASSERT_TRUE(s3_signer_init(&signer, "hipobj-test-secret", time, "us-east-1", "hipobj"));
    EXPECT_TRUE(s3_sigv4_verify(&signer, &request, &authorization[authorization.rfind('=') + 1]));
}

TEST(hipobj_recorded, we_still_write_the_replies_that_hipobjects_client_took)
{
    for (const auto &[name, kind] : {std::pair{"our-offer-to-hipobject", FUZZ_HIPOBJ_OFFER},
                                     std::pair{"our-receipt-to-hipobject", FUZZ_HIPOBJ_RECEIPT}}) {
        const fields recorded(corpus_text(name));
        fields written;

        ASSERT_EQ(UCS_OK, fuzz_hipobj_rewrite(kind, &recorded, &written));
        EXPECT_EQ(recorded.with("date", "")
                      .with("server", "")
                      .with("x-amz-request-id", "")
                      .with("content-length", "")
                      .lines(),
                  written.lines());
    }
}

TEST(hipobj_recorded, elbenchos_server_is_understood)
{
    const fields first(corpus_text("elbencho-offer")), second(corpus_text("elbencho-receipt"));
    hipobj_offer_t offer;
    hipobj_receipt_t receipt;

    ASSERT_EQ(UCS_OK, hipobj_parse_offer(first.headers(), &offer));
    EXPECT_EQ(0x20002u, offer.end.qp_number);
    EXPECT_EQ(0x657743u, offer.end.psn);
    EXPECT_EQ(0x7f2144004000u, offer.buffer.address);
    EXPECT_EQ(0x200u, offer.buffer.rkey);
    EXPECT_FALSE(offer.is_paired || offer.takes_parts);

    ASSERT_EQ(UCS_OK, hipobj_parse_receipt(second.headers(), &receipt));
    EXPECT_EQ(0x87680a43u, receipt.cookie);
    EXPECT_EQ(100000u, receipt.bytes);
    EXPECT_STREQ("\"186a0-6b2e7ca3-52c1e9\"", receipt.etag);
    EXPECT_EQ(S3_CHECKSUM_NONE, receipt.checksum.algorithm);
}

TEST(hipobj_recorded, the_dc_tokens_of_mellanoxs_and_versitygws_clients_are_understood)
{
    for (const auto &[text, target] :
         {std::pair{
              "00007fdf94122000:002dc6c0:00000700:0000:090003:1:00000000000000000000ffff7f000001",
              0x90003u},
          std::pair{
              "00007f947d122000:002dc6c0:00000700:0000:0a0003:1:00000000000000000000ffff7f000001",
              0xa0003u}}) {
        ucp_objrdma_token_attr_t token{};

        token.field_mask = UCP_OBJRDMA_TOKEN_ATTR_FIELD_DIALECT |
                           UCP_OBJRDMA_TOKEN_ATTR_FIELD_LENGTH |
                           UCP_OBJRDMA_TOKEN_ATTR_FIELD_QP_NUMBER;
        ASSERT_EQ(UCS_OK, ucp_objrdma_token_parse(text, &token));
        EXPECT_EQ(UCP_OBJRDMA_DIALECT_CUOBJECT, token.dialect);
        EXPECT_EQ(3000000u, token.length);
        EXPECT_EQ(target, token.qp_number);
    }
}

TEST(hipobj_wire, survives_the_fuzzers_corpus)
{
    unsigned count = 0;

    for (const auto &entry : std::filesystem::directory_iterator(FUZZ_CORPUS "/s3_hipobj")) {
        const std::string text = corpus_text(entry.path());

        EXPECT_STREQ("", fuzz_check_hipobj(text.data(), text.size())) << entry.path();
        ++count;
    }
    EXPECT_GT(count, 0u);
}

} // namespace hipobj_tests
