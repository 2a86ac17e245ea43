#include "memory_store.h"

#include <cstring>

using storage_call = const ucp_objrdma_storage_call_t *;
using object_handle = std::shared_ptr<memory_store::object>;

static memory_store &store_of(storage_call call)
{
    return *static_cast<memory_store *>(call->arg);
}

static std::string name_of(storage_call call)
{
    return std::string(call->bucket) + "/" + call->key;
}

static ucp_objrdma_object_info_t describe(const memory_store::object &object)
{
    return {2 * UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C - 1, object.data.size(), object.version,
            -int64_t(object.version), object.crc32c};
}

memory_store::memory_store()
{
    storage.field_mask = 2 * UCP_OBJRDMA_STORAGE_FIELD_LIST - 1;
    storage.arg = this;
    set_read_callbacks();
    set_write_callbacks();
    storage.remove = [](storage_call call) {
        std::lock_guard<std::mutex> guard(store_of(call).m_lock);
        return store_of(call).m_objects.erase(name_of(call)) ? OUTCOME(DONE) : OUTCOME(NOT_FOUND);
    };
    storage.list = [](storage_call call, ucp_objrdma_listing_t *listing) {
        store_of(call).list(call->bucket, listing);
        return OUTCOME(DONE);
    };
}

void memory_store::set_read_callbacks()
{
    storage.open = [](storage_call call, ucp_objrdma_object_info_t *info, void **object_p) {
        const ucp_objrdma_outcome_t outcome = store_of(call).enter("open", call);
        object_handle found = store_of(call).find(name_of(call));

        if ((outcome != OUTCOME(DONE)) || !found) {
            return (outcome != OUTCOME(DONE)) ? outcome : OUTCOME(NOT_FOUND);
        }
        *info = describe(*found);
        *object_p = new object_handle(found);
        ++store_of(call).handles;
        return outcome;
    };
    storage.read = [](storage_call call, void *handle, uint64_t offset, void *buffer,
                      size_t length) {
        (*static_cast<object_handle *>(handle))
            ->data.copy(static_cast<char *>(buffer), length, offset);
        return store_of(call).enter("read", call);
    };
    storage.close = [](storage_call call, void *handle) {
        delete static_cast<object_handle *>(handle);
        --store_of(call).handles;
    };
}

void memory_store::set_write_callbacks()
{
    storage.create = [](storage_call call, uint64_t, void **upload_p) {
        const ucp_objrdma_outcome_t outcome = store_of(call).enter("create", call);

        if (outcome == OUTCOME(DONE)) {
            *upload_p = new bytes;
            ++store_of(call).handles;
        }
        return outcome;
    };
    storage.write = [](storage_call call, void *upload, uint64_t offset, const void *buffer,
                       size_t length) {
        bytes &data = *static_cast<bytes *>(upload);
        const bool is_in_order = offset == data.size();

        data.append(static_cast<const char *>(buffer), length);
        return is_in_order ? store_of(call).enter("write", call) : OUTCOME(STORAGE_FAILED);
    };
    storage.commit = [](storage_call call, void *upload, ucp_objrdma_object_info_t *info) {
        memory_store &store = store_of(call);
        const ucp_objrdma_outcome_t outcome = store.enter("commit", call);

        if (outcome == OUTCOME(DONE)) {
            store.add(name_of(call), *static_cast<bytes *>(upload));
            *info = describe(*store.find(name_of(call)));
        }
        store.storage.abort(call, upload);
        return outcome;
    };
    storage.abort = [](storage_call call, void *upload) {
        delete static_cast<bytes *>(upload);
        --store_of(call).handles;
    };
}

/* Leaves the prefix and the page's start to the server. */
void memory_store::list(const std::string &bucket, ucp_objrdma_listing_t *listing)
{
    std::lock_guard<std::mutex> guard(m_lock);

    for (const auto &[name, found] : m_objects) {
        const size_t slash = name.find('/');
        const ucp_objrdma_object_info_t info = describe(*found);

        if (bucket.empty()) {
            listing->add(listing, name.substr(0, slash).c_str(), nullptr);
        } else if (name.substr(0, slash) == bucket) {
            listing->add(listing, name.c_str() + slash + 1, &info);
        }
    }
}

ucp_objrdma_outcome_t memory_store::enter(const std::string &name, storage_call call)
{
    std::unique_lock<std::mutex> guard(m_lock);

    ++calls;
    if (name == m_held) {
        m_held.clear();
        is_holding = true;
        m_released.wait(guard, [&] { return !is_holding; });
    }
    if ((name != m_failing) || (m_failures == 0)) {
        return OUTCOME(DONE);
    }
    --m_failures;
    snprintf(call->message, call->message_size, "%s", m_message.c_str());
    return m_outcome;
}

object_handle memory_store::find(const std::string &name)
{
    std::lock_guard<std::mutex> guard(m_lock);
    auto found = m_objects.find(name);

    return (found != m_objects.end()) ? found->second : nullptr;
}

void memory_store::add(const std::string &name, const bytes &data)
{
    const uint32_t crc32c = ucp_objrdma_crc32c(0, data.data(), data.size());
    std::lock_guard<std::mutex> guard(m_lock);

    m_objects[name] = std::make_shared<object>(object{data, ++m_version, crc32c});
}

void memory_store::corrupt(const std::string &name)
{
    find(name)->data.back() ^= 1;
}

bytes memory_store::contents(const std::string &name)
{
    object_handle found = find(name);

    return found ? found->data : "(absent)";
}

void memory_store::fail(const std::string &call, ucp_objrdma_outcome_t outcome,
                        const std::string &message, unsigned count)
{
    std::lock_guard<std::mutex> guard(m_lock);

    m_failing = call;
    m_outcome = outcome;
    m_message = message;
    m_failures = count;
}

void memory_store::hold(const std::string &call)
{
    std::lock_guard<std::mutex> guard(m_lock);

    m_held = call;
}

void memory_store::release()
{
    std::lock_guard<std::mutex> guard(m_lock);

    m_held.clear();
    is_holding = false;
    m_released.notify_all();
}
