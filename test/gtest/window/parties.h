/* The two sides of a token, on the public API alone. */
#pragma once

#include "api/ucp_objrdma.h"
#include "common/test.h"

namespace windows
{

constexpr unsigned READ = UCP_OBJRDMA_ACCESS_READ;
constexpr unsigned WRITE = UCP_OBJRDMA_ACCESS_WRITE;

/** Checks that a call failed in this way, with these words in its message. */
#define EXPECT_REFUSED(status, words, call)                                                        \
    do {                                                                                           \
        EXPECT_EQ(status, call);                                                                   \
        EXPECT_PRED_FORMAT2(testing::IsSubstring, words, ucp_objrdma_last_error());                \
    } while (0)

ucp_objrdma_token_attr_t parse(const std::string &token);

/** The first two are the same in both dialects; the others are in ours only. */
enum class field {
    address = 0,
    length = 1,
    access = 4,
    port = 7,
    secret = 8
};

std::string forge(const std::string &token, field which, uint64_t value);

class exporter
{
public:
    /** On the device under test. Its windows' tokens have this dialect. */
    explicit exporter(ucp_objrdma_dialect_t dialect = UCP_OBJRDMA_DIALECT_OBJRDMA,
                      std::optional<uint64_t> dc_key = {});
    explicit exporter(const ucp_objrdma_exporter_params_t *params);
    exporter(const exporter &) = delete;
    ~exporter();

    ucp_objrdma_exporter_attr_t attr() const;

    ucp_objrdma_exporter_h handle = nullptr;
    ucp_objrdma_dialect_t dialect = UCP_OBJRDMA_DIALECT_OBJRDMA;
};

/** With a null address, the library allocates. */
ucp_objrdma_window_params_t range(void *address, size_t length, unsigned access = READ | WRITE);

class window
{
public:
    window(const exporter &owner, const ucp_objrdma_window_params_t &params);
    window(const window &) = delete;
    ~window();

    std::string token() const;
    std::string token(uint64_t offset, uint64_t length) const;
    void revoke(uint64_t flags = 0);

    ucp_objrdma_window_h handle = nullptr;

private:
    ucp_objrdma_dialect_t m_dialect;
    size_t m_length;
};

/** A window over all of its own memory. */
struct open_memory : mapping, window {
    open_memory(const exporter &owner, const bytes &contents, unsigned access = READ | WRITE);
};

ucp_objrdma_task_params_t task_of(const std::string &token, bytes &buffer, uint64_t id = 0,
                                  uint64_t offset = 0);

struct task_result {
    ucs_status_t status;
    uint64_t length;
    ucp_objrdma_via_t via;
    std::string message;
};

struct importer_options {
    uint64_t features = UCP_FEATURE_RMA;
    const char *transports = TRANSPORT;
    ucp_objrdma_importer_params_t params = {};
    bool is_prepared = true;
};

/** Its clock stands still. A second completion with one id fails the test. */
class importer : public progress_source
{
public:
    explicit importer(importer_options options = {});
    ~importer() override;

    unsigned progress() override;
    void destroy();

    /** These have the completion recorded in `results`. */
    ucs_status_t start_read(ucp_objrdma_task_params_t task);
    ucs_status_t start_write(ucp_objrdma_task_params_t task);
    task_result wait(uint64_t id = 0);

    task_result write(const std::string &token, bytes data, uint64_t offset = 0);
    task_result read(const std::string &token, bytes &data);

    /** All of a token's bytes. */
    bytes fetch(const std::string &token);

    ucp_context_h context = nullptr;
    ucp_worker_h worker = nullptr;
    ucp_objrdma_importer_h handle = nullptr;
    double now = 0;
    std::map<uint64_t, task_result> results;

private:
    const ucp_objrdma_task_params_t *recorded(ucp_objrdma_task_params_t &task);
};

/** A token that is used through plain UCP. */
class remote
{
public:
    remote(const importer &owner, const std::string &token);
    remote(const remote &) = delete;
    ~remote();

    ucp_objrdma_remote_attr_t attr() const;
    ucs_status_t put_and_flush(const bytes &data) const;
    ucs_status_t get(bytes &data) const;

private:
    ucp_objrdma_remote_h m_handle = nullptr;
};

enum class route {
    rc,
    dc,
    cuobject
};

/** An exporter and an importer, for each way in which a token's bytes can travel. */
class routed_test : public checked_test_with<route>
{
protected:
    void SetUp() override;
    void TearDown() override;

    static ucp_objrdma_dialect_t dialect();
    static ucp_objrdma_via_t via();
    static void need_our_dialect();

    std::optional<scoped_settings> path;
    std::unique_ptr<exporter> owner;
    std::unique_ptr<importer> holder;
};

void PrintTo(route way, std::ostream *stream);

#define ON_EVERY_ROUTE(suite)                                                                      \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(route::rc, route::dc, route::cuobject),      \
                             testing::PrintToStringParamName())

} // namespace windows
