#ifndef OBJRDMA_ROUTE_H
#define OBJRDMA_ROUTE_H

#include "base/ip.h"

/*
 * Whether the kernel has a route from `source` to `target` through the interface `ifindex`.
 * It sends no packet. When the kernel cannot be asked the answer is yes, and connecting decides.
 */
bool objrdma_route_exists(const objrdma_ip_t *source, unsigned ifindex, const objrdma_ip_t *target);

#endif
