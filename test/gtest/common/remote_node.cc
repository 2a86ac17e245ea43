#include "remote_node.h"

#include "endpoint.h"

static void serve(const channel &test)
{
    node self;
    region memory(self.memory, pattern(remote_node::REGION_SIZE));

    test.write(self.address.wire);
    test.write(std::to_string(memory.remote().address));
    test.write(memory.packed_key());
    if (test.wait_for_message()) {
        endpoint ep(self, {test.read()});
        for (unsigned index = 0; ep.send(numbered_message(index)) == UCS_OK; ++index) {
        }
    }
}

static const peer_role node_role("node", serve);

remote_node::remote_node()
    : peer_process(node_role), address{link.read()}, m_base(std::stoull(link.read())),
      m_key(link.read())
{
}

remote_address remote_node::remote(size_t offset) const
{
    return {m_base + offset, m_key.bundle.rkey};
}

void remote_node::flood(const iface_address &target) const
{
    link.write(target.wire);
}
