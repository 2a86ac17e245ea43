/* What both ends share, against published values. */
#include "fixture.h"

#include <random>

namespace client_tests
{

/* The examples of AWS's "Signature Calculations for the Authorization Header" and its siblings. */
class aws_example : public testing::Test
{
protected:
    aws_example()
    {
        int64_t time = 0;

        s3_date_parse("20130524T000000Z", &time);
        s3_signer_init(&signer, "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", time, "us-east-1",
                       "s3");
        s3_fields_add(&headers, "Host", "examplebucket.s3.amazonaws.com");
    }

    ~aws_example() override
    {
        s3_fields_free(&headers);
        s3_fields_free(&query);
    }

    s3_claim_t authorize(const char *path)
    {
        const s3_sigv4_request_t request = {"GET", path, &query, nullptr, nullptr, S3_EMPTY_SHA256};
        s3_claim_t claim = {};

        EXPECT_TRUE(s3_sigv4_authorize(&signer, "a/key", &request, &headers));
        EXPECT_STREQ(nullptr,
                     s3_claim_from_header(s3_fields_header(&headers, "authorization"), &claim));
        return claim;
    }

    s3_signer_t signer = {};
    s3_fields_t headers = {}, query = {};
};

static s3_digest_t digest_of(s3_algorithm_t algorithm, const bytes &data)
{
    s3_digest_t digest;

    EXPECT_TRUE(s3_digest_compute(algorithm, data.data(), data.size(), &digest));
    return digest;
}

TEST_F(aws_example, get_object)
{
    s3_fields_add(&headers, "Range", "  bytes=0-9 ");

    const s3_claim_t claim = authorize("/test.txt");
    s3_sigv4_request_t request = {"GET",    "/test%2etxt",        nullptr,
                                  &headers, claim.signed_headers, S3_EMPTY_SHA256};

    EXPECT_STREQ("f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41",
                 claim.signature.text);
    EXPECT_STREQ("a/key", claim.access_key);
    EXPECT_TRUE(s3_claim_covers(&claim, "RANGE"));
    EXPECT_FALSE(s3_claim_covers(&claim, "rang"));
    EXPECT_TRUE(s3_sigv4_verify(&signer, &request, claim.signature.text));
    request.path = "/test.txu";
    EXPECT_FALSE(s3_sigv4_verify(&signer, &request, claim.signature.text));
}

TEST_F(aws_example, an_unsorted_query)
{
    s3_query_parse("prefix=J&max-keys=2", &query);
    EXPECT_STREQ("34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7",
                 authorize("/").signature.text);
}

TEST_F(aws_example, a_parameter_with_no_value)
{
    s3_query_parse("lifecycle", &query);
    EXPECT_STREQ("fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543",
                 authorize("/").signature.text);
}

TEST_F(aws_example, a_presigned_url)
{
    const s3_sigv4_request_t request = {"GET",    "/test.txt", &query,
                                        &headers, "host",      S3_UNSIGNED_PAYLOAD};
    s3_claim_t claim;

    s3_query_parse(
        "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=AKIAIOSFODNN7EXAMPLE%2F20130524"
        "%2Fus-east-1%2Fs3%2Faws4_request&X-Amz-Date=20130524T000000Z&X-Amz-Expires=86400&"
        "X-Amz-SignedHeaders=host&X-Amz-Signature="
        "aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404",
        &query);
    ASSERT_STREQ(nullptr, s3_claim_from_query(&query, &claim));
    EXPECT_TRUE(s3_sigv4_verify(&signer, &request, claim.signature.text));
}

TEST_F(aws_example, chunks_and_a_trailer)
{
    s3_signature_t chain = {"106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e"};
    s3_digest_t hash;

    for (const size_t length : {65536, 1024, 0}) {
        hash = digest_of(S3_CHECKSUM_SHA256, bytes(length, 'a'));
        s3_sigv4_sign_chunk(&signer, &hash, &chain);
    }
    EXPECT_STREQ("2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992", chain.text);
    hash = digest_of(S3_CHECKSUM_SHA256, "x-amz-checksum-crc32c:sOO8/Q==\n");
    s3_sigv4_sign_trailer(&signer, &hash, &chain);
    EXPECT_STREQ("d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435", chain.text);
}

TEST(s3_checksum, has_the_check_values)
{
    const names values = {
        {"crc32", "cbf43926"},
        {"CRC32C", "e3069283"},
        {"x-amz-checksum-crc64nvme", "ae8b14860a799888"},
        {"sha1", "f7c3bc1d808e04732adf679965ccc34ca7ae3441"},
        {"sha256", "15e2b0d3c33891ebb0f1ef609ec419420c20e320ce94c65fbc8c3312448eb225"},
        {"Content-MD5", "25f9e794323b453885f5181f1b624d0b"}};

    for (const auto &[name, hex] : values) {
        const s3_digest_t digest = digest_of(s3_algorithm_find(name.c_str()), "123456789");

        EXPECT_EQ(hex, s3_digest_hex(&digest).text);
    }
}

TEST(s3_checksum, a_crc_is_the_same_at_once_by_bytes_and_combined)
{
    std::mt19937 random(1);

    for (unsigned round = 0; round < 150; ++round) {
        const auto algorithm = s3_algorithm_t(S3_CHECKSUM_CRC32 + round % 3);
        const bytes first = pattern(random() % 1500, round),
                    second = pattern(random() % 1500, ~round);
        const s3_digest_t whole = digest_of(algorithm, first + second),
                          rest = digest_of(algorithm, second);
        s3_digest_t combined = digest_of(algorithm, first), by_bytes;
        s3_checksum_t checksum;

        s3_checksum_start(&checksum, algorithm);
        for (const char byte : first + second) {
            s3_checksum_update(&checksum, &byte, 1);
        }
        s3_checksum_finish(&checksum, &by_bytes);
        s3_digest_extend(&combined, &rest, second.size());
        EXPECT_TRUE(s3_digest_equal(&whole, &by_bytes) && s3_digest_equal(&whole, &combined))
            << round;
    }
}

TEST(s3_encoding, is_strict)
{
    s3_digest_t digest;
    uint64_t number;

    EXPECT_TRUE(s3_digest_parse_base64(S3_CHECKSUM_CRC64NVME, "rosUhgp5mIg=", &digest));
    EXPECT_EQ(0xae8b14860a799888, s3_digest_crc(&digest));
    for (const char *text : {"sOO8/Q==-2", "sOO8/Q", "sOO8/QA=", "sO=8/Q==", "sOO8/R==", ""}) {
        EXPECT_FALSE(s3_digest_parse_base64(S3_CHECKSUM_CRC32C, text, &digest)) << text;
    }
    for (const char *text : {"", "-1", "+1", "1 ", "0x1", "18446744073709551616"}) {
        EXPECT_FALSE(s3_decimal_parse(text, &number)) << text;
    }
    for (std::string text : {"%", "%4", "%zz", "a%00"}) {
        EXPECT_FALSE(s3_uri_decode(text.data())) << text;
    }
}

TEST(s3_date, reads_and_writes_each_form)
{
    const int64_t moment = 1369353600 * S3_NANOSECONDS;
    int64_t time;

    EXPECT_STREQ("Fri, 24 May 2013 00:00:00 GMT", s3_date_http(moment).text);
    EXPECT_STREQ("2013-05-24T00:00:00.250Z", s3_date_iso(moment + 250000000).text);
    for (const char *text : {"Fri, 24 May 2013 00:00:00 GMT", "Friday, 24-May-13 00:00:00 GMT",
                             "Fri May 24 00:00:00 2013", "Fri, 24 May 2013 00:00:00 +0000",
                             "2013-05-24T00:00:00.000000000000Z", "2013-05-24T02:00:00+02:00"}) {
        EXPECT_TRUE(s3_date_parse(text, &time) && time == moment) << text;
    }
    for (const char *text : {"", "2013-02-30T00:00:00Z", "20130524T000000", "20130524T000000Zx"}) {
        EXPECT_FALSE(s3_date_parse(text, &time)) << text;
    }
}

TEST(s3_xml, keeps_text_and_refuses_entities_and_depth)
{
    const char *why = nullptr, *const value = " <a>&\"'\r\n\tü ";
    s3_text_t text = {};
    std::string deep;

    s3_xml_add(&text, "s3:Key", value);

    s3_xml_t *root = s3_xml_parse(text.data, text.length, &why);
    ASSERT_NE(nullptr, root) << why;
    EXPECT_STREQ("Key", root->name);
    EXPECT_STREQ(value, root->text.data);
    s3_xml_free(root);
    s3_text_free(&text);
    for (int i = 0; i <= S3_XML_DEPTH_MAX; ++i) {
        deep.insert(0, "<a>").append("</a>");
    }
    for (const std::string &bad :
         {deep, bytes("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>"), bytes()}) {
        EXPECT_EQ(nullptr, s3_xml_parse(bad.data(), bad.size(), &why));
    }
}

} // namespace client_tests
