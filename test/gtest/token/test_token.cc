/* Reading tokens. */

#include "../fuzz/token.h"
#include "common/test.h"

#include <filesystem>
#include <fstream>
#include <random>

namespace
{

using text = std::string;
using attributes = ucp_objrdma_token_attr_t;

constexpr const char *OURS = "00007f3a5c200000:0000000140000000:v1:0018a2d4:2:1:"
                             "00000000000000000000ffffc000020a:4705:0123456789abcdef";
constexpr const char *CUOBJECT =
    "00007f3a5c200000:00100000:0018a2d4:0003:0012b7:1:00000000000000000000ffffc000020a";
constexpr const char *HIPOBJECT =
    "01b712000000000000000000000000ffffc000020ad4a218000000205c3a7f00000000100000000000010300";
constexpr const char *HIPOBJECT_V3 =
    "00000000000000000000ffffc000020a:4705:0018a2d4:00007f3a5c200000:0000000000100000";
constexpr uint64_t ADDRESS = 0x7f3a5c200000;

attributes parsed(const text &token)
{
    attributes attr;

    EXPECT_OK(fuzz_parse_token(token.c_str(), &attr)) << token << ": " << ucp_objrdma_last_error();
    return attr;
}

text hex(uint64_t value, int digits)
{
    char buffer[17];

    snprintf(buffer, sizeof(buffer), "%0*llx", digits, static_cast<unsigned long long>(value));
    return buffer;
}

text host_of(const attributes &attr)
{
    text host;

    for (uint8_t byte : attr.host) {
        host += hex(byte, 2);
    }
    return host;
}

/** A writer that shares no code with the library's. */
text written(const attributes &a)
{
    if (a.dialect == UCP_OBJRDMA_DIALECT_CUOBJECT) {
        return hex(a.address, 16) + ":" + hex(a.length, 8) + ":" + hex(a.rkey, 8) + ":" +
               hex(a.lid, 4) + ":" + hex(a.qp_number, 6) + ":" + hex(a.has_gid, 1) + ":" +
               host_of(a);
    }
    return hex(a.address, 16) + ":" + hex(a.length, 16) + ":v1:" + hex(a.rkey, 8) + ":" +
           hex(a.access, 1) + ":" + hex(a.fabric, 1) + ":" + host_of(a) + ":" + hex(a.port, 4) +
           ":" + hex(a.secret, 16);
}

text random_token(std::mt19937_64 &random)
{
    attributes a = {};
    const bool is_ours = random() % 2 == 0;

    a.dialect = is_ours ? UCP_OBJRDMA_DIALECT_OBJRDMA : UCP_OBJRDMA_DIALECT_CUOBJECT;
    a.length = random() >> (is_ours ? random() % 64 : 32 + random() % 32);
    a.address = std::min<uint64_t>(random(), UINT64_MAX - a.length);
    a.rkey = random();
    a.access = 1 + random() % 3;
    a.fabric = static_cast<ucp_objrdma_fabric_t>(random() % 3);
    a.port = random();
    a.secret = random();
    a.qp_number = random() & 0xffffff;
    a.lid = random();
    a.has_gid = static_cast<int>(random() % 2);
    for (uint8_t &byte : a.host) {
        byte = random();
    }
    return written(a);
}

text changed(text token, size_t position, const text &replacement)
{
    return token.replace(position, replacement.size(), replacement);
}

void expect_refusal(const text &token, const text &words,
                    ucs_status_t status = UCS_ERR_INVALID_PARAM)
{
    attributes attr;

    EXPECT_EQ(status, fuzz_parse_token(token.c_str(), &attr)) << token;
    EXPECT_NE(nullptr, strstr(ucp_objrdma_last_error(), words.c_str()))
        << token << ": " << ucp_objrdma_last_error();
}

void expect_the_common_window(const attributes &attr, const text &dialect, uint64_t length)
{
    EXPECT_EQ(dialect, ucp_objrdma_dialect_name(attr.dialect));
    EXPECT_EQ(ADDRESS, attr.address);
    EXPECT_EQ(length, attr.length);
    EXPECT_EQ(0x18a2d4u, attr.rkey);
    EXPECT_EQ("00000000000000000000ffffc000020a", host_of(attr));
}

} // namespace

TEST(token_text, ours)
{
    const attributes attr = parsed(OURS);

    expect_the_common_window(attr, "objrdma", 5120 * MIB);
    EXPECT_EQ(UCP_OBJRDMA_ACCESS_WRITE, attr.access);
    EXPECT_EQ(UCP_OBJRDMA_FABRIC_ROCE, attr.fabric);
    EXPECT_EQ(18181, attr.port);
    EXPECT_EQ(0x0123456789abcdefu, attr.secret);
}

TEST(token_text, cuobject)
{
    const attributes attr = parsed(CUOBJECT);

    expect_the_common_window(attr, "cuobject", MIB);
    EXPECT_EQ(UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE, attr.access);
    EXPECT_EQ(3, attr.lid);
    EXPECT_EQ(0x12b7u, attr.qp_number);
    EXPECT_EQ(1, attr.has_gid);
}

TEST(token_text, cuobject_suffix_only_narrows_the_window)
{
    const auto with = [](uint64_t address, uint64_t length) {
        return text(CUOBJECT) + ":" + hex(address, 16) + ":" + hex(length, 16);
    };

    EXPECT_EQ(ADDRESS + 1, parsed(with(ADDRESS + 1, MIB - 1)).address);
    EXPECT_EQ(7u, parsed(with(ADDRESS, 7) + ";").length);
    expect_refusal(with(ADDRESS + 1, MIB), "outside its window");
    expect_refusal(with(ADDRESS - 1, 1), "outside its window");
    expect_refusal(with(ADDRESS + MIB + 1, 0), "outside its window");
    expect_refusal(with(ADDRESS + 1, UINT64_MAX), "outside its window");
}

TEST(token_text, hipobject)
{
    const attributes attr = parsed(HIPOBJECT);

    expect_the_common_window(attr, "hipobject-v2", MIB);
    EXPECT_EQ(0x12b7u, attr.qp_number);
    EXPECT_EQ(1, attr.port);
    EXPECT_EQ(3, attr.lid);
    expect_the_common_window(parsed(text(HIPOBJECT) + ":0:20"), "hipobject-v2", 32);
    EXPECT_EQ(0x1000u, parsed(text(HIPOBJECT) + ":1000:0").address);
}

TEST(token_text, hipobject_v3)
{
    expect_the_common_window(parsed(HIPOBJECT_V3), "hipobject-v3", MIB);
    EXPECT_EQ(18181, parsed(HIPOBJECT_V3).port);
}

TEST(token_text, may_be_pasted_with_its_header)
{
    for (const char *name : {"", "\t ", "x-amz-rdma-token:", " X-CuObj-RDMA-Descr : "}) {
        for (const char *token : {OURS, CUOBJECT}) {
            EXPECT_EQ(token, written(parsed(text(name) + token + " \r\n")));
        }
    }
}

TEST(token_text, refusal_names_the_field)
{
    expect_refusal(" \r\n", "empty");
    expect_refusal("hello", "neither");
    expect_refusal(changed(OURS, 0, "0x"), "address has 'x'");
    expect_refusal(changed(OURS, 17, "+"), "length has '+'");
    expect_refusal(changed(OURS, 34, "w"), "version");
    expect_refusal(changed(OURS, 35, "x"), "version");
    expect_refusal(changed(OURS, 38, " "), "rkey has ' '");
    expect_refusal(changed(OURS, 46, "0"), "access is 0");
    expect_refusal(changed(OURS, 48, "3"), "fabric is 3");
    expect_refusal(changed(OURS, 50, "\033"), "host has the byte 0x1b");
    expect_refusal(text(OURS).substr(0, 87), "ends before its secret");
    expect_refusal(text(OURS) + "0", "secret has 17 hex digits, not 16");
    expect_refusal(text(OURS) + ":0", "10 fields, not 9");
    expect_refusal(changed(OURS, 0, "ffffffffffffffff"), "does not fit 64 bits");
    expect_refusal(changed(CUOBJECT, 40, "-"), "DC target number has '-'");
    expect_refusal(changed(CUOBJECT, 47, "2"), "GID flag is 2");
    expect_refusal(changed(HIPOBJECT, 42, "g"), "rkey has 'g'");
    expect_refusal(changed(HIPOBJECT, 0, "02"), "transport is 2");
    expect_refusal(text(HIPOBJECT) + "0", "89 hex digits, not 88");
    expect_refusal(changed(HIPOBJECT_V3, 33, "z"), "port has 'z'");
}

TEST(token_text, known_dialects_are_declined_by_name)
{
    expect_refusal(changed(OURS, 35, "2"), "version is v2", UCS_ERR_UNSUPPORTED);
    expect_refusal("1000:20:ofi1:00", "libfabric", UCS_ERR_UNSUPPORTED);
    expect_refusal("rc:1:1000:20:3", "elbencho", UCS_ERR_UNSUPPORTED);
    expect_refusal(changed(HIPOBJECT, 0, "00"), "for DC", UCS_ERR_UNSUPPORTED);
}

TEST(token_text, only_the_fields_asked_for_are_filled)
{
    attributes attr = {};

    attr.field_mask = UCP_OBJRDMA_TOKEN_ATTR_FIELD_RKEY;
    ASSERT_OK(ucp_objrdma_token_parse(OURS, &attr));
    EXPECT_EQ(0x18a2d4u, attr.rkey);
    EXPECT_EQ(0u, attr.address);
    attr.field_mask = 1ull << 40;
    EXPECT_EQ(UCS_ERR_UNSUPPORTED, ucp_objrdma_token_parse(OURS, &attr));
}

TEST(token_text, any_token_reads_back_and_no_prefix_of_it_does)
{
    std::mt19937_64 random(1);
    attributes attr;

    for (unsigned i = 0; i < 2000; ++i) {
        const text token = random_token(random);
        const text prefix = token.substr(0, random() % token.size());

        ASSERT_EQ(token, written(parsed(token)));
        ASSERT_NE(UCS_OK, fuzz_parse_token(prefix.c_str(), &attr)) << prefix;
    }
}

TEST(token_text, a_changed_byte_is_refused_or_read_as_written)
{
    std::mt19937_64 random(2);
    attributes attr;

    for (unsigned i = 0; i < 20000; ++i) {
        text token = random_token(random);
        char &letter = token[random() % token.size()];

        letter = static_cast<char>(random());
        ASSERT_STREQ("", fuzz_check_token(token.data(), token.size())) << token;
        if (fuzz_parse_token(token.c_str(), &attr) == UCS_OK) {
            letter = static_cast<char>(tolower(letter));
            ASSERT_EQ(token, written(attr));
        }
    }
}

TEST(token_text, fuzz_corpus)
{
    unsigned count = 0;

    for (const auto &entry : std::filesystem::directory_iterator(FUZZ_CORPUS "/token")) {
        std::ifstream file(entry.path(), std::ios::binary);
        const text data{std::istreambuf_iterator<char>(file), {}};

        EXPECT_STREQ("", fuzz_check_token(data.data(), data.size())) << entry.path();
        ++count;
    }
    EXPECT_GT(count, 0u);
}
