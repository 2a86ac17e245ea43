/* The link between two devices: softnic's, or the veth pair of a guest. */
#pragma once

#include "common/test.h"

/** Skips the test anywhere else, so it never touches a real host's network. */
class cable
{
public:
    cable();
    cable(const cable &) = delete;
    ~cable();

    /** Drops all packets, and tells nobody. */
    void cut();
    void mend();

    /** Drops this share of the packets in each direction. It needs a guest. */
    void lose(unsigned percent);
    unsigned long packets_lost() const;

    /** Gives a port's address another GID index, and leaves a hole. iWARP has no such table. */
    static void move_gid(const std::string &device, const std::string &ip);

    /** For a node at the other end from the device under test. */
    node_options far_end;

private:
    bool m_is_shaped = false;
};
