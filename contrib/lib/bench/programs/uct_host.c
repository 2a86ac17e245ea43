#include "uct_host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uct_component_h find_component(const char *name)
{
    uct_component_h *components;
    uct_component_h found = NULL;
    unsigned count;

    CHECK(uct_query_components(&components, &count));
    for (unsigned i = 0; i < count; ++i) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};

        CHECK(uct_component_query(components[i], &attr));
        found = strcmp(attr.name, name) == 0 ? components[i] : found;
    }
    uct_release_component_list(components);
    require(found != NULL, "finding the transport");
    return found;
}

host_t host_open(const char *transport, const char *device)
{
    host_t host = {
        .transport = transport,
        .device = device,
        .component = find_component(strcmp(transport, "rc_verbs") == 0 ? "ib" : transport),
    };
    char adapter[UCT_MD_NAME_MAX];
    ucs_async_context_t *async;
    uct_md_config_t *config;

    snprintf(adapter, sizeof(adapter), "%.*s", (int)strcspn(device, ":"), device);
    CHECK(uct_md_config_read(host.component, NULL, NULL, &config));
    CHECK(uct_md_open(host.component, adapter, config, &host.md));
    uct_config_release(config);
    CHECK(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async));
    CHECK(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &host.worker));
    CHECK(uct_md_iface_config_read(host.md, transport, NULL, NULL, &host.config));
    return host;
}

uct_iface_h host_open_iface(const host_t *host)
{
    const uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE,
        .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
        .mode.device = {.tl_name = host->transport, .dev_name = host->device},
    };
    uct_iface_h iface;

    CHECK(uct_iface_open(host->md, host->worker, &params, host->config, &iface));
    return iface;
}

uct_ep_h iface_dial(uct_iface_h iface, const void *address)
{
    const uct_ep_params_t params = {
        .field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_IFACE_ADDR,
        .iface = iface,
        .iface_addr = address,
    };
    uct_ep_h ep;

    CHECK(uct_ep_create(&params, &ep));
    CHECK(uct_ep_check(ep, 0, NULL));
    return ep;
}

void iface_flush(uct_iface_h iface)
{
    ucs_status_t status;

    while ((status = uct_iface_flush(iface, 0, NULL)) == UCS_INPROGRESS) {
        uct_iface_progress(iface);
    }
    CHECK(status);
}

void serve_idle_peers(const partner_t *partner, const char *device, unsigned count)
{
    /* Small buffers, so that a thousand ifaces fit an ordinary locked-memory limit. */
    setenv("UCX_OBJRDMA_RX_QUEUE_LEN", "4", 1);
    setenv("UCX_OBJRDMA_TX_MAX_BUFS", "1", 1);

    const host_t host = host_open("objrdma", device);
    for (unsigned i = 0; i < count; ++i) {
        char address[ADDRESS_SIZE] = {0};

        CHECK(uct_iface_get_address(host_open_iface(&host), (uct_iface_addr_t *)address));
        partner_send(partner, address, sizeof(address));
    }
    partner_finish(partner);
}

void greet_idle_peers(uct_iface_h iface, char (*addresses)[ADDRESS_SIZE], unsigned count)
{
    uct_ep_h *eps = calloc(count, sizeof(uct_ep_h));
    ucs_status_t status;

    require(eps != NULL, "calloc");
    for (unsigned i = 0; i < count; ++i) {
        eps[i] = iface_dial(iface, addresses[i]);
    }
    for (unsigned i = 0; i < count; ++i) {
        while ((status = uct_ep_am_short(eps[i], 0, i, NULL, 0)) == UCS_ERR_NO_RESOURCE) {
            uct_iface_progress(iface);
        }
        CHECK(status);
    }
    iface_flush(iface);
    free(eps);
}
