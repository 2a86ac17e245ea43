/* Storage in memory, with a hook by which tests fail or hold its calls. */
#pragma once

#include "api/object.h"
#include "common/bytes.h"

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#define OUTCOME(name) UCP_OBJRDMA_OUTCOME_##name

class memory_store
{
public:
    struct object {
        bytes data;
        uint64_t version;
        uint32_t crc32c;
    };

    memory_store();

    /** Names are "bucket/key". */
    void add(const std::string &name, const bytes &data);
    void corrupt(const std::string &name);
    bytes contents(const std::string &name);

    /** The next `count` calls of this name end with this outcome. */
    void fail(const std::string &call, ucp_objrdma_outcome_t outcome,
              const std::string &message = "", unsigned count = 1);

    /** The next call of this name waits until release(). Returns at once. */
    void hold(const std::string &call);
    void release();

    ucp_objrdma_storage_t storage = {};
    std::atomic<int> handles{0};
    std::atomic<int> calls{0};
    std::atomic<bool> is_holding{false};

private:
    ucp_objrdma_outcome_t enter(const std::string &name, const ucp_objrdma_storage_call_t *call);
    std::shared_ptr<object> find(const std::string &name);
    void set_read_callbacks();
    void set_write_callbacks();
    void list(const std::string &bucket, ucp_objrdma_listing_t *listing);

    std::mutex m_lock;
    std::condition_variable m_released;
    std::map<std::string, std::shared_ptr<object>> m_objects;
    uint64_t m_version = 0;
    std::string m_held, m_failing, m_message;
    ucp_objrdma_outcome_t m_outcome = OUTCOME(DONE);
    unsigned m_failures = 0;
};
