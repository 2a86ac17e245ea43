#include "shelf.h"

#include <cstdio>
#include <cstring>

namespace hipobj_tests
{

using storage_call = const ucp_objrdma_storage_call_t *;

static shelf &shelf_of(storage_call call)
{
    return *static_cast<shelf *>(call->arg);
}

static shelf::object &object_of(void *handle)
{
    return *static_cast<shelf::object *>(handle);
}

static ucp_objrdma_outcome_t open_object(storage_call call, ucp_objrdma_object_info_t *info,
                                         void **handle_p)
{
    const std::lock_guard<std::mutex> held(shelf_of(call).lock);
    const auto found = shelf_of(call).objects.find(call->key);

    if (found == shelf_of(call).objects.end()) {
        return UCP_OBJRDMA_OUTCOME_NOT_FOUND;
    }
    ++shelf_of(call).open_handles;
    *info = found->second.info;
    *handle_p = new shelf::object(found->second);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t create_object(storage_call call, uint64_t, void **handle_p)
{
    const std::lock_guard<std::mutex> held(shelf_of(call).lock);

    ++shelf_of(call).open_handles;
    *handle_p = new shelf::object;
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static void close_object(storage_call call, void *handle)
{
    const std::lock_guard<std::mutex> held(shelf_of(call).lock);

    --shelf_of(call).open_handles;
    delete &object_of(handle);
}

static ucp_objrdma_outcome_t commit_object(storage_call call, void *handle, const char *notes,
                                           const gateway_guard_t *, ucp_objrdma_object_info_t *info)
{
    {
        const std::lock_guard<std::mutex> held(shelf_of(call).lock);

        shelf_of(call).objects[call->key] = {object_of(handle).data, notes, *info};
    }
    close_object(call, handle);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

gateway_storage_t shelf::storage()
{
    gateway_storage_t calls{};

    calls.base.field_mask = UCP_OBJRDMA_STORAGE_FIELD_ARG | UCP_OBJRDMA_STORAGE_FIELD_READ |
                            UCP_OBJRDMA_STORAGE_FIELD_WRITE;
    calls.base.arg = this;
    calls.base.open = open_object;
    calls.base.create = create_object;
    calls.base.close = calls.base.abort = close_object;
    calls.commit_if = commit_object;
    calls.base.read = [](storage_call, void *handle, uint64_t offset, void *buffer, size_t length) {
        object_of(handle).data.copy(static_cast<char *>(buffer), length, offset);
        return UCP_OBJRDMA_OUTCOME_DONE;
    };
    calls.base.write = [](storage_call, void *handle, uint64_t, const void *buffer, size_t length) {
        object_of(handle).data.append(static_cast<const char *>(buffer), length);
        return UCP_OBJRDMA_OUTCOME_DONE;
    };
    calls.read_notes = [](storage_call, void *handle, char *notes) {
        snprintf(notes, GATEWAY_NOTES_MAX, "%s", object_of(handle).notes.c_str());
        return UCP_OBJRDMA_OUTCOME_DONE;
    };
    calls.find_bucket = [](storage_call call, int64_t *created_p) {
        *created_p = 0;
        return strcmp(call->bucket, "bucket") == 0 ? UCP_OBJRDMA_OUTCOME_DONE
                                                   : UCP_OBJRDMA_OUTCOME_NOT_FOUND;
    };
    return calls;
}

} // namespace hipobj_tests
