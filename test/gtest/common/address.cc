#include "address.h"

#include "wait.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>

int iface_address::family() const
{
    return (wire.size() == IP_OFFSET + sizeof(in_addr)) ? AF_INET : AF_INET6;
}

std::string iface_address::ip() const
{
    char text[INET6_ADDRSTRLEN];

    return inet_ntop(family(), &wire.at(IP_OFFSET), text, sizeof(text));
}

uint16_t iface_address::port() const
{
    return static_cast<uint8_t>(wire.at(PORT_OFFSET)) << 8 |
           static_cast<uint8_t>(wire.at(PORT_OFFSET + 1));
}

bytes iface_address::instance() const
{
    return wire.substr(INSTANCE_OFFSET, IP_OFFSET - INSTANCE_OFFSET);
}

std::string iface_address::interface() const
{
    ifaddrs *all;
    std::string found;

    require(getifaddrs(&all) == 0, "getifaddrs");
    for (ifaddrs *entry = all; entry != nullptr; entry = entry->ifa_next) {
        char host[NI_MAXHOST];
        if ((entry->ifa_addr != nullptr) &&
            (getnameinfo(entry->ifa_addr, sizeof(sockaddr_in6), host, sizeof(host), nullptr, 0,
                         NI_NUMERICHOST) == 0) &&
            (ip() == host)) {
            found = entry->ifa_name;
        }
    }
    freeifaddrs(all);
    require(!found.empty(), "finding the interface of " + ip());
    return found;
}

sockaddr_storage iface_address::socket_address() const
{
    union {
        sockaddr_storage any;
        sockaddr_in v4;
        sockaddr_in6 v6;
    } address = {};
    void *ip_field = &address.v4.sin_addr;

    if (family() == AF_INET6) {
        ip_field = &address.v6.sin6_addr;
    }
    address.any.ss_family = family();
    address.v4.sin_port = htons(port()); /* the same place in both families */
    wire.copy(static_cast<char *>(ip_field), sizeof(in6_addr), IP_OFFSET);
    return address.any;
}

std::string iface_address::name() const
{
    return ((family() == AF_INET) ? ip() : "[" + ip() + "]") + ":" + std::to_string(port());
}

iface_address iface_address::with_port(uint16_t port) const
{
    iface_address changed = *this;

    changed.wire.at(PORT_OFFSET) = static_cast<char>(port >> 8);
    changed.wire.at(PORT_OFFSET + 1) = static_cast<char>(port);
    return changed;
}

iface_address iface_address::with_instance(const bytes &instance) const
{
    return {bytes(wire).replace(INSTANCE_OFFSET, instance.size(), instance)};
}

uint16_t port_of(const sockaddr *address)
{
    return ntohs(reinterpret_cast<const sockaddr_in *>(address)->sin_port);
}
