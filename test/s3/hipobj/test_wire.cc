/* The headers of hipobj-rc-v2. */
#include "parties.h"

#include "../../fuzz/s3_hipobj.h"

#include <filesystem>
#include <fstream>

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
