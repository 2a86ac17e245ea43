/* A storage in memory, with the one bucket "bucket" and no multipart uploads. */
#pragma once

#include "common/bytes.h"

#include <map>
#include <mutex>

extern "C" {
#include "s3/gateway/storage.h"
}

namespace hipobj_tests
{

struct shelf {
    struct object {
        bytes data;
        std::string notes;
        ucp_objrdma_object_info_t info{};
    };

    gateway_storage_t storage();

    std::mutex lock;
    std::map<std::string, object> objects;
    int open_handles = 0;
};

} // namespace hipobj_tests
