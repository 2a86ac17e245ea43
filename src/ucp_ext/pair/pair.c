#include "pair/pair.h"

#include "window/exporter.h"

#include <arpa/inet.h>
#include <stdatomic.h>
#include <string.h>

enum {
    MAX_PORTS = 16
};

typedef struct {
    objrdma_pair_port_t *handle;
    objrdma_pair_port_info_t info;
} port_t;

struct objrdma_pairing {
    const objrdma_pair_ops_t *ops;
    bool may_add_ports;
    pthread_mutex_t lock; /* for adding one */
    port_t ports[MAX_PORTS];
    atomic_uint num_ports;
};

ucs_status_t objrdma_pairing_open(const ucp_objrdma_exporter_params_t *params,
                                  objrdma_pairing_t **pairing_p)
{
    objrdma_exporter_params_t choice;
    const objrdma_ext_t *ext;
    objrdma_fault_t fault;
    bool is_foreign;

    OBJRDMA_TRY(objrdma_exporter_read_params(params, &choice, &is_foreign));
    OBJRDMA_TRY(objrdma_transport(&ext));

    objrdma_pairing_t *pairing = calloc(1, sizeof(*pairing));
    if (pairing == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }

    port_t *first = &pairing->ports[0];
    const ucs_status_t status = ext->pair->port_open(&choice, &first->handle, &first->info, &fault);
    if (status != UCS_OK) {
        free(pairing);
        return objrdma_error(status, "cannot use hipobj-rc-v2: %s", fault.text);
    }

    pairing->ops = ext->pair;
    pairing->may_add_ports = choice.address == NULL && choice.device == NULL && choice.port == 0;
    pthread_mutex_init(&pairing->lock, NULL);
    atomic_init(&pairing->num_ports, 1);
    *pairing_p = pairing;
    return UCS_OK;
}

void objrdma_pairing_close(objrdma_pairing_t *pairing)
{
    if (pairing == NULL) {
        return;
    }
    for (unsigned i = 0; i < pairing->num_ports; ++i) {
        pairing->ops->port_close(pairing->ports[i].handle);
    }
    pthread_mutex_destroy(&pairing->lock);
    free(pairing);
}

uint32_t objrdma_pairing_max_message(const objrdma_pairing_t *pairing)
{
    return pairing->ports[0].info.max_message;
}

static bool has_room_for(const objrdma_pairing_t *pairing, const port_t *port)
{
    for (unsigned i = 0; i < pairing->num_ports; ++i) {
        if (strcmp(pairing->ports[i].info.device, port->info.device) == 0) {
            return false;
        }
    }
    return pairing->num_ports < MAX_PORTS;
}

/* Opens the port that the routes prefer for the peer, unless that one is open. */
static void add_port_for(objrdma_pairing_t *pairing, const objrdma_pair_end_t *peer)
{
    char address[INET6_ADDRSTRLEN];
    const objrdma_exporter_params_t choice = {.peer = address};
    struct in6_addr gid;
    objrdma_fault_t fault;
    port_t port;

    memcpy(&gid, peer->gid, sizeof(gid));
    if (IN6_IS_ADDR_V4MAPPED(&gid)) {
        inet_ntop(AF_INET, &gid.s6_addr[12], address, sizeof(address));
    } else {
        inet_ntop(AF_INET6, &gid, address, sizeof(address));
    }
    if (pairing->ops->port_open(&choice, &port.handle, &port.info, &fault) != UCS_OK) {
        return;
    }

    pthread_mutex_lock(&pairing->lock);
    if (has_room_for(pairing, &port)) {
        pairing->ports[pairing->num_ports] = port;
        ++pairing->num_ports;
    } else {
        pairing->ops->port_close(port.handle);
    }
    pthread_mutex_unlock(&pairing->lock);
}

static ucs_status_t open_on_any_port(objrdma_pairing_t *pairing, const objrdma_pair_end_t *peer,
                                     objrdma_pair_t *pair, objrdma_fault_t *fault)
{
    ucs_status_t status = UCS_ERR_UNREACHABLE;

    for (unsigned i = 0; i < pairing->num_ports && status == UCS_ERR_UNREACHABLE; ++i) {
        status = pairing->ops->create(pairing->ports[i].handle, peer, &pair->qp, &pair->own, fault);
        pair->max_message = pairing->ports[i].info.max_message;
    }
    return status;
}

static ucs_status_t explain(ucs_status_t status, const char *action, const objrdma_fault_t *fault)
{
    return status == UCS_OK ? UCS_OK : objrdma_error(status, "cannot %s: %s", action, fault->text);
}

ucs_status_t objrdma_pair_open(objrdma_pairing_t *pairing, const objrdma_pair_end_t *peer,
                               objrdma_pair_t *pair)
{
    objrdma_fault_t fault;

    *pair = (objrdma_pair_t){.ops = pairing->ops};
    ucs_status_t status = open_on_any_port(pairing, peer, pair, &fault);
    if (status == UCS_ERR_UNREACHABLE && peer != NULL && pairing->may_add_ports) {
        add_port_for(pairing, peer);
        status = open_on_any_port(pairing, peer, pair, &fault);
    }
    return explain(status, "make a queue pair", &fault);
}

void objrdma_pair_close(objrdma_pair_t *pair)
{
    if (pair->qp != NULL) {
        pair->ops->destroy(pair->qp);
        pair->qp = NULL;
    }
}

static ucs_status_t pin_region(void *arg, objrdma_region_t *region, objrdma_fault_t *fault)
{
    const objrdma_pair_t *pair = arg;

    return pair->ops->pin(pair->qp, region, fault);
}

ucs_status_t objrdma_pair_pin(objrdma_pair_t *pair, const ucp_objrdma_window_params_t *memory)
{
    ucs_memory_type_t type;

    OBJRDMA_TRY(objrdma_memory_read_params(memory, &pair->region, &type));
    if (pair->region.length == 0 || (pair->region.address == NULL && pair->region.dmabuf_fd < 0)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a queue pair's region needs a length, and an address or a dma-buf");
    }
    return objrdma_memory_pin_with(pin_region, pair, type, &pair->region);
}

ucs_status_t objrdma_pair_unpin(objrdma_pair_t *pair)
{
    objrdma_fault_t fault;

    return explain(pair->ops->unpin(pair->qp, &fault), "close a region", &fault);
}

ucs_status_t objrdma_pair_connect(objrdma_pair_t *pair, const objrdma_pair_end_t *peer)
{
    objrdma_fault_t fault;

    return explain(pair->ops->connect(pair->qp, peer, &fault), "pair the queue pairs", &fault);
}

ucs_status_t objrdma_pair_write(objrdma_pair_t *pair, const objrdma_pair_write_t *write)
{
    objrdma_fault_t fault;

    return explain(pair->ops->write(pair->qp, write, &fault), "write to the peer", &fault);
}

bool objrdma_pair_poll(objrdma_pair_t *pair, objrdma_pair_event_t *event)
{
    return pair->ops->poll(pair->qp, event);
}

int objrdma_pair_fd(const objrdma_pair_t *pair)
{
    return pair->ops->fd(pair->qp);
}
