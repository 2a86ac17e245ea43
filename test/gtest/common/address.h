/* An iface address, read by its documented layout and not by the transport's own code. */
#pragma once

#include "bytes.h"

#include <sys/socket.h>

struct iface_address {
    static constexpr size_t PORT_OFFSET = 2;
    static constexpr size_t INSTANCE_OFFSET = 4;
    static constexpr size_t IP_OFFSET = 12;

    int family() const;
    std::string ip() const;
    uint16_t port() const;
    bytes instance() const;

    /** The network interface that has the IP address. */
    std::string interface() const;

    sockaddr_storage socket_address() const;

    /** The words by which a log line names this peer. */
    std::string name() const;

    iface_address with_port(uint16_t port) const;
    iface_address with_instance(const bytes &instance) const;

    bytes wire;
};

uint16_t port_of(const sockaddr *address);
