/* Ranges, streams, device memory, listings, and what a client refuses. */
#include "fixture.h"

#include <dlfcn.h>
#include <set>
#include <sys/mman.h>
#include <unistd.h>

namespace client_tests
{

TEST_F(s3_client, a_range_is_cut_at_the_end_of_the_object)
{
    server.store("/b/k", pattern(3 * PART));
    got = zeros(2 * PART);

    ucp_objrdma_request_params_t request = with(got);
    EXPECT_EQ(OUTCOME(TOO_LARGE), run(ucp_objrdma_object_get, request).outcome);
    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_OFFSET | UCP_OBJRDMA_REQUEST_FIELD_SIZE;
    request.offset = PART + 5;
    request.size = 10 * PART;
    EXPECT_EQ(2 * PART - 5, run(ucp_objrdma_object_get, request).rdma_bytes);
    EXPECT_BYTES(pattern(3 * PART).substr(PART + 5) + zeros(5), got);
    request.offset = 3 * PART + 1;
    EXPECT_EQ(OUTCOME(BAD_RANGE), run(ucp_objrdma_object_get, request).outcome);
    EXPECT_EQ(OUTCOME(NOT_FOUND), run(ucp_objrdma_object_stat, named("absent")).outcome);
}

class small_range : public s3_client, public testing::WithParamInterface<manner>
{
};

TEST_P(small_range, needs_a_head_only_where_its_answer_leaves_doubt)
{
    const bytes object = pattern(5000);

    server.acts_as = GetParam();
    server.store("/b/k", object);
    for (const size_t offset : {0, 4000, 4500, 5000}) {
        got = zeros(1000);

        ucp_objrdma_request_params_t request = with(got);
        request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_OFFSET | UCP_OBJRDMA_REQUEST_FIELD_SIZE;
        request.offset = offset;
        request.size = got.size();
        server.requests.clear();

        const ending end = run(ucp_objrdma_object_get, request);
        EXPECT_EQ(5000u, end.info.size) << end.message;
        EXPECT_BYTES(object.substr(offset, 1000), got.substr(0, end.rdma_bytes + end.http_bytes));
        EXPECT_EQ(offset <= 4000 && GetParam() != manner::ELBENCHO,
                  server.trace().find("HEAD") == bytes::npos);
        EXPECT_EQ(GetParam() == manner::SEAWEEDFS, !notices.empty());

        request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_VERSION;
        request.version = end.info.version + 1;
        EXPECT_EQ(OUTCOME(CHANGED), run(ucp_objrdma_object_get, request).outcome);
    }
}

INSTANTIATE_TEST_SUITE_P(each, small_range,
                         testing::Values(manner::FAITHFUL, manner::ELBENCHO, manner::SEAWEEDFS));

/* Gives at most 30,000 bytes at a time, and nothing at every other call. */
struct halting_source {
    bytes left;
    unsigned calls = 0;

    static ucs_status_t read(void *arg, void *buffer, size_t length, size_t *done_p)
    {
        auto *self = static_cast<halting_source *>(arg);

        if (++self->calls % 2 == 0) {
            return UCS_ERR_NO_PROGRESS;
        }
        *done_p = self->left.copy(static_cast<char *>(buffer), std::min<size_t>(length, 30000));
        self->left.erase(0, *done_p);
        return UCS_OK;
    }
};

TEST_F(s3_client, a_stream_ends_anywhere_but_must_keep_to_a_size_that_it_announced)
{
    ucp_objrdma_request_params_t request = named();
    halting_source source;

    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_STREAM;
    request.stream = halting_source::read;
    request.stream_arg = &source;
    for (const size_t size : {size_t(0), PART - 1, PART, PART + 1, 6 * PART}) {
        source.left = pattern(size);
        EXPECT_EQ(size, run(ucp_objrdma_object_put, request).rdma_bytes);
        EXPECT_BYTES(pattern(size), server.objects["/b/k"]);
    }
    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_SIZE;
    for (const size_t announced : {size_t(0), PART, 2 * PART - 1, 2 * PART + 1}) {
        source.left = pattern(2 * PART);
        request.size = announced;
        EXPECT_EQ(OUTCOME(VERIFY_FAILED), run(ucp_objrdma_object_put, request).outcome);
    }
    EXPECT_EQ(5u, server.history.size());
}

TEST_F(s3_client, a_put_with_another_checksum_than_the_one_given_stores_nothing)
{
    bytes data = pattern(3 * PART);
    ucp_objrdma_request_params_t request = with(data);

    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_CRC32C;
    EXPECT_EQ(OUTCOME(VERIFY_FAILED), run(ucp_objrdma_object_put, request).outcome);
    EXPECT_TRUE(server.history.empty());
    request.crc32c = ucp_objrdma_crc32c(0, data.data(), data.size());
    EXPECT_EQ(OUTCOME(DONE), run(ucp_objrdma_object_put, request).outcome);
}

TEST_F(s3_client, a_pin_is_registered_once_and_survives_a_failed_piece)
{
    ucp_objrdma_window_params_t window = {};
    ucp_objrdma_request_params_t request = named();
    bytes data = pattern(4 * PART);

    params.rdma = UCP_OBJRDMA_S3_RDMA_REQUIRE;
    window.field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH;
    window.address = data.data();
    window.length = request.length = data.size();
    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_PIN;
    ASSERT_EQ(UCS_OK, ucp_objrdma_client_pin(client(), &window, &request.pin));
    run(ucp_objrdma_object_put, request);
    run(ucp_objrdma_object_put, request);

    std::set<std::string> tokens;
    for (const web_request &sent : server.requests) {
        tokens.insert(sent.token());
    }
    EXPECT_EQ(4u + 1, tokens.size()) << "each new window has a new address";

    answer_tokens(1, [](auto &) { return s3_error(500, "RDMATransferFailed"); });
    EXPECT_EQ(data.size(), run(ucp_objrdma_object_put, request).rdma_bytes);
    EXPECT_BYTES(std::vector({data, data, data}), server.history);
}

class device_memory : public s3_client, public testing::WithParamInterface<manner>
{
protected:
    /* Puts the first half of the memory, and gets it into the second. */
    void copy_within(ucp_objrdma_request_params_t from, ucp_objrdma_request_params_t to)
    {
        const ucp_objrdma_via_t via =
            GetParam() == manner::FAITHFUL ? UCP_OBJRDMA_VIA_RDMA : UCP_OBJRDMA_VIA_HTTP;

        server.acts_as = GetParam();
        from.length = to.length = SIZE;
        EXPECT_EQ(via, run(ucp_objrdma_object_put, from).via);
        EXPECT_BYTES(pattern(SIZE), server.objects["/b/k"]);
        skipped_seconds += 61;
        EXPECT_EQ(via, run(ucp_objrdma_object_get, to).via);
    }

    static constexpr size_t SIZE = 2 * PART + 77;
};

/* softnic takes a memfd for a dma-buf. */
TEST_P(device_memory, a_dmabuf_goes_both_ways)
{
    ucp_objrdma_request_params_t from = named(), to;
    bytes memory = pattern(SIZE) + zeros(SIZE);

    from.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_DMABUF;
    from.dmabuf_fd = memfd_create("device", MFD_CLOEXEC);
    to = from;
    to.memory_offset = SIZE;
    ASSERT_EQ(ssize_t(2 * SIZE), pwrite(from.dmabuf_fd, memory.data(), 2 * SIZE, 0));
    copy_within(from, to);
    ASSERT_EQ(ssize_t(2 * SIZE), pread(from.dmabuf_fd, memory.data(), 2 * SIZE, 0));
    EXPECT_BYTES(pattern(SIZE) + pattern(SIZE), memory);
    close(from.dmabuf_fd);
}

TEST_P(device_memory, a_pointer_that_cannot_be_registered_is_copied_by_its_driver)
{
    const std::map<ucs_memory_type_t, const char *> drivers = {
        {UCS_MEMORY_TYPE_CUDA, STAND_IN_DIR "/libcuda.so.1"},
        {UCS_MEMORY_TYPE_ROCM, STAND_IN_DIR "/libhsa-runtime64.so.1"}};

    for (const auto &[type, file] : drivers) {
        void *const pointer =
            mmap(nullptr, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        void *const driver = dlopen(file, RTLD_NOW);
        ucp_objrdma_request_params_t from = named(), to;
        bytes memory = pattern(SIZE) + zeros(SIZE);

        ASSERT_NE(nullptr, driver) << dlerror();
        reinterpret_cast<void (*)(void *, void *, size_t)>(dlsym(driver, "stand_in_allocate"))(
            pointer, memory.data(), memory.size());
        from.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_BUFFER | UCP_OBJRDMA_REQUEST_FIELD_MEMORY_TYPE;
        from.memory_type = type;
        from.buffer = pointer;
        to = from;
        to.buffer = static_cast<char *>(pointer) + SIZE;
        copy_within(from, to);
        EXPECT_BYTES(pattern(SIZE) + pattern(SIZE), memory);
        dlclose(driver);
        munmap(pointer, 2 * SIZE);
    }
}

INSTANTIATE_TEST_SUITE_P(each, device_memory, testing::Values(manner::FAITHFUL, manner::SEAWEEDFS));

static web_reply page_of(const std::string &entries, const std::string &next = "")
{
    return {200,
            {},
            "<ListBucketResult><EncodingType>url</EncodingType>" + entries +
                (next.empty() ? ""
                              : "<IsTruncated>true</IsTruncated><NextContinuationToken>" + next +
                                    "</NextContinuationToken>") +
                "</ListBucketResult>"};
}

static std::string entry_of(const std::string &key)
{
    return "<Contents><Key>" + key + "</Key><Size>1</Size></Contents>";
}

TEST_F(s3_client, a_listing_is_merged_decoded_and_continued_by_its_token)
{
    const std::map<std::string, web_reply> pages = {
        {"", page_of(entry_of("a+%2B%0A") + entry_of("c") +
                         "<CommonPrefixes><Prefix>b/</Prefix></CommonPrefixes>",
                     "one")},
        {"one", page_of("", "two")},
        {"two", page_of(entry_of("b.txt"), "stuck")},
        {"stuck", page_of("", "stuck")}};
    ucp_objrdma_request_params_t request = named("");

    server.intercept = [&](web_request sent) { return pages.at(sent.query["continuation-token"]); };

    const ending first = run(ucp_objrdma_object_list, request);
    EXPECT_EQ(std::vector<std::string>({"a +\n", "b/", "c"}), first.entries);
    EXPECT_TRUE(first.more);
    request.field_mask |= UCP_OBJRDMA_REQUEST_FIELD_START_AFTER;
    request.start_after = "c";
    EXPECT_EQ(std::vector<std::string>({"b.txt"}), run(ucp_objrdma_object_list, request).entries);
    request.start_after = "b.txt";
    EXPECT_SAYS("does not get further", run(ucp_objrdma_object_list, request).message);
    request.start_after = "b/";
    EXPECT_EQ(std::vector<std::string>({"c"}), run(ucp_objrdma_object_list, request).entries);
    EXPECT_EQ("b/", server.requests.back().query["start-after"]);
}

TEST_F(s3_client, odd_keys_arrive_as_they_are)
{
    for (const char *key : {"../a/./b//", "<x>&\"", "two\r\nlines", "100% +?#=", "/Grüße"}) {
        EXPECT_EQ("", put("bytes", key).message);
        EXPECT_EQ("bytes", server.objects[std::string("/b/") + key]);
    }
}

TEST_F(s3_client, a_session_token_is_signed_and_can_be_replaced)
{
    params.field_mask |= UCP_OBJRDMA_S3_FIELD_SESSION_TOKEN;
    params.session_token = "first";
    run(ucp_objrdma_object_delete, named());
    EXPECT_EQ(UCS_ERR_INVALID_PARAM,
              ucp_objrdma_s3_client_set_credentials(client(), "a", "s", "x\r\nHost: other"));
    EXPECT_EQ(UCS_OK, ucp_objrdma_s3_client_set_credentials(client(), "other", "s", "second"));
    run(ucp_objrdma_object_delete, named());
    EXPECT_EQ("first", server.requests[0].header("x-amz-security-token"));
    EXPECT_EQ("second", server.requests[1].header("x-amz-security-token"));
    EXPECT_SAYS("Credential=other/", server.requests[1].header("authorization"));
    EXPECT_SAYS(";x-amz-security-token", server.requests[1].header("authorization"));
}

/* Only computed: nothing is sent to any of these. */
static std::string url_of(const char *endpoint_url, const char *region, const char *bucket)
{
    const s3_fields_t no_query = {};
    s3_endpoint_t endpoint;
    s3_address_t address;

    if (s3_endpoint_init(&endpoint, endpoint_url, region) != UCS_OK) {
        return ucp_objrdma_last_error();
    }
    s3_address_init(&address, &endpoint, bucket, bucket[0] != '\0' ? "a b/c" : "", &no_query);

    std::string url = address.url.data;
    s3_address_free(&address);
    return url;
}

TEST(s3_endpoint, gives_the_url)
{
    EXPECT_EQ("https://b-1.s3.eu-west-1.amazonaws.com/a%20b/c",
              url_of(nullptr, "eu-west-1", "b-1"));
    EXPECT_EQ("https://s3.us-east-1.amazonaws.com/b.c/a%20b/c",
              url_of(nullptr, "us-east-1", "b.c"));
    EXPECT_EQ("https://s3.us-east-1.amazonaws.com/x%40y/a%20b/c",
              url_of(nullptr, "us-east-1", "x@y"));
    EXPECT_EQ("https://s3.cn-north-1.amazonaws.com.cn/", url_of(nullptr, "cn-north-1", ""));
    EXPECT_EQ("http://[::1]:9000/b/a%20b/c", url_of("HTTP://[::1]:9000/", "r", "b"));
    EXPECT_EQ("https://host/s3/b/a%20b/c", url_of("https://host:443/s3/", "r", "b"));
}

TEST(s3_endpoint, refuses_what_is_no_endpoint)
{
    for (const char *url : {"", "host:9000", "ftp://host", "file:///x", "http://host:70000"}) {
        EXPECT_SAYS("write http://HOST", url_of(url, "r", "b"));
    }
    EXPECT_EQ(std::string::npos, url_of("http://me:hunter2@host", "r", "b").find("hunter2"));
    EXPECT_SAYS("cannot use the region", url_of(nullptr, "x.example/", "b"));
}

} // namespace client_tests
