/* Finds the port for an exporter, and opens a memory domain of its own there. */
#include "ext/ext.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS ", \t"

/* UCX_NET_DEVICES is "all", a list of names, or "^" and a list of names to leave out. */
static bool is_allowed_by_ucx(const objrdma_port_t *port)
{
    const char *list = getenv("UCX_NET_DEVICES");

    if (list == NULL || *list == '\0' || strcasecmp(list, "all") == 0) {
        return true;
    }

    const bool is_negated = *list == '^';
    const size_t device_length = strcspn(port->name, ":");
    for (list += is_negated; *list != '\0'; list += strspn(list, SEPARATORS)) {
        const size_t length = strcspn(list, SEPARATORS);

        if ((length == strlen(port->name) || length == device_length) &&
            strncmp(list, port->name, length) == 0) {
            return !is_negated;
        }
        list += length;
    }
    return is_negated;
}

static bool fits(const objrdma_port_t *port, const objrdma_exporter_params_t *params,
                 const objrdma_ip_t *peer)
{
    objrdma_fault_t fault;

    return (params->port == 0 || port->number == params->port) &&
           (params->device != NULL || params->address != NULL || is_allowed_by_ucx(port)) &&
           (peer == NULL || objrdma_port_check_route(port, peer, &fault) == UCS_OK);
}

/* On RoCE a GID is an IP address. Elsewhere only index 0 has a meaning, and `text` stays empty. */
static ucs_status_t address_of_gid(struct ibv_device *hardware,
                                   const objrdma_exporter_params_t *params, objrdma_ip_text_t *text,
                                   objrdma_fault_t *fault)
{
    static const union ibv_gid no_gid;
    const uint8_t port = params->port != 0 ? params->port : 1;
    struct ibv_port_attr attr;
    union ibv_gid gid;

    struct ibv_context *context = ibv_open_device(hardware);
    if (context == NULL) {
        return objrdma_fault_call(fault, "ibv_open_device", errno);
    }

    const bool exists = params->gid_index <= UINT8_MAX &&
                        ibv_query_port(context, port, &attr) == 0 &&
                        ibv_query_gid(context, port, (int)params->gid_index, &gid) == 0 &&
                        memcmp(&gid, &no_gid, sizeof(gid)) != 0;
    ibv_close_device(context);

    const bool is_roce = exists && hardware->transport_type == IBV_TRANSPORT_IB &&
                         attr.link_layer == IBV_LINK_LAYER_ETHERNET;
    if (!exists || (!is_roce && params->gid_index != 0)) {
        return objrdma_fault(fault, UCS_ERR_NO_DEVICE,
                             "%s:%u has no usable GID %u; check 'ibv_devinfo -v'",
                             ibv_get_device_name(hardware), port, params->gid_index);
    }
    if (is_roce) {
        const objrdma_ip_t ip = objrdma_ip_from_gid(gid.raw);

        *text = objrdma_ip_text(&ip);
    }
    return UCS_OK;
}

static ucs_status_t try_device(struct ibv_device *hardware, const objrdma_exporter_params_t *params,
                               const objrdma_ip_t *peer, objrdma_md_t **md_p,
                               const objrdma_port_t **port_p, objrdma_fault_t *fault)
{
    objrdma_ip_text_t gid_address = {""};
    objrdma_md_t *md;

    if (params->has_gid_index) {
        OBJRDMA_TRY(address_of_gid(hardware, params, &gid_address, fault));
    }
    OBJRDMA_TRY(objrdma_md_open_private(
        hardware, gid_address.text[0] != '\0' ? gid_address.text : params->address, &md, fault));

    for (unsigned i = 0; i < md->device.num_ports; ++i) {
        if (fits(&md->device.ports[i], params, peer)) {
            *md_p = md;
            *port_p = &md->device.ports[i];
            return UCS_OK;
        }
    }
    objrdma_md_close(md);
    return UCS_ERR_NO_ELEM;
}

static ucs_status_t try_all(struct ibv_device **devices, const objrdma_exporter_params_t *params,
                            const objrdma_ip_t *peer, objrdma_md_t **md_p,
                            const objrdma_port_t **port_p, objrdma_fault_t *fault)
{
    for (; devices != NULL && *devices != NULL; ++devices) {
        if ((params->device == NULL ||
             strcmp(ibv_get_device_name(*devices), params->device) == 0) &&
            try_device(*devices, params, peer, md_p, port_p, fault) == UCS_OK) {
            return UCS_OK;
        }
    }
    return fault->status;
}

ucs_status_t objrdma_exporter_choose_port(const objrdma_exporter_params_t *params,
                                          objrdma_md_t **md_p, const objrdma_port_t **port_p,
                                          objrdma_fault_t *fault)
{
    ucs_status_t status = UCS_ERR_NO_DEVICE;
    objrdma_ip_t peer;

    if (params->peer != NULL && !objrdma_ip_parse(params->peer, &peer)) {
        return objrdma_fault(fault, UCS_ERR_INVALID_PARAM,
                             "the peer '%.64s' is no IP address; check the exporter's parameters",
                             params->peer);
    }

    if (params->has_gid_index && (params->device == NULL || params->address != NULL)) {
        return objrdma_fault(fault, UCS_ERR_INVALID_PARAM,
                             "a GID index needs a device, and stands for an address: give one of "
                             "the two, not both");
    }

    /* This stands unless a device has a more precise complaint. */
    objrdma_fault_describe(
        fault, UCS_ERR_NO_DEVICE,
        "no active RDMA port with an IP address matches device '%.32s', port %u (0 is any) and "
        "address '%.64s'; check 'rdma link', 'ip address' and UCX_NET_DEVICES",
        params->device != NULL ? params->device : "any", params->port,
        params->address != NULL ? params->address : "any");

    struct ibv_device **devices = ibv_get_device_list(NULL);
    if (params->peer != NULL) {
        status = try_all(devices, params, &peer, md_p, port_p, fault);
    }
    if (status != UCS_OK) {
        status = try_all(devices, params, NULL, md_p, port_p, fault);
    }
    if (devices != NULL) {
        ibv_free_device_list(devices);
    }
    return status;
}
