/* A node in another process, with one registered region. */
#pragma once

#include "node.h"
#include "peer_process.h"

class remote_node : public peer_process
{
public:
    /** The region starts as pattern(REGION_SIZE). */
    static constexpr size_t REGION_SIZE = 256 * KIB;

    remote_node();

    remote_address remote(size_t offset = 0) const;

    /** Makes the peer send numbered messages to that address until it is killed. */
    void flood(const iface_address &target) const;

    iface_address address;

private:
    uint64_t m_base;
    remote_key m_key;
};
