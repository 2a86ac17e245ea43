/* An exporter's listener and connections. */
#include "base/random.h"
#include "base/watch.h"
#include "ext/ext.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* It may not probe its importers, so those on dead hosts go only when they are the oldest. */
    MAX_PEERS = 4096
};

static void release_peer(objrdma_exporter_t *exporter, objrdma_peer_t *peer)
{
    if (objrdma_listed(&peer->owner_node)) {
        objrdma_delist(&peer->owner_node);
        --exporter->num_peers;
    }
    objrdma_cm_release(&exporter->cm, peer);
}

static void keep_newest_peers(objrdma_exporter_t *exporter, unsigned count)
{
    objrdma_notice_t notice;

    pthread_mutex_lock(&exporter->peers_lock);
    while (objrdma_cm_next_notice(&exporter->cm, &notice)) {
        if (notice.is_down) {
            release_peer(exporter, notice.peer);
        } else {
            ucs_list_add_tail(&exporter->peers, &notice.peer->owner_node);
            ++exporter->num_peers;
        }
    }
    while (exporter->num_peers > count) {
        release_peer(exporter, ucs_list_head(&exporter->peers, objrdma_peer_t, owner_node));
    }
    pthread_mutex_unlock(&exporter->peers_lock);
}

void objrdma_exporter_drop_peers(objrdma_exporter_t *exporter)
{
    keep_newest_peers(exporter, 0);
}

static void on_bell(int fd, ucs_event_set_types_t events, void *arg)
{
    objrdma_exporter_t *exporter = arg;
    eventfd_t rings;

    (void)events;
    eventfd_read(fd, &rings);
    atomic_store(&exporter->bell.has_rung, false);
    keep_newest_peers(exporter, MAX_PEERS);
}

static void on_device_failed(objrdma_device_user_t *user, const char *event)
{
    objrdma_cm_fail_device(&ucs_container_of(user, objrdma_exporter_t, device_user)->cm, event);
}

/* It neither sends nor receives, so its queues are as small as they can be. */
static ucs_status_t open_queues(objrdma_exporter_t *exporter,
                                const objrdma_exporter_params_t *params, objrdma_fault_t *fault)
{
    objrdma_queues_t *queues = &exporter->queues;

    OBJRDMA_TRY(objrdma_settings_read(&queues->settings, fault));
    objrdma_settings_shrink(&queues->settings);
    queues->device = &exporter->md->device;
    queues->pd = exporter->md->pd;
    queues->is_passive = true;
    queues->dc_key = params->has_dc_key ? params->dc_key : objrdma_random();
    return objrdma_queues_open(queues, &exporter->device_user, fault);
}

static ucs_status_t start_listening(objrdma_exporter_t *exporter, objrdma_fault_t *fault)
{
    exporter->bell.fd = eventfd(0, EFD_CLOEXEC);
    if (exporter->bell.fd < 0) {
        return objrdma_fault_call(fault, "eventfd", errno);
    }

    ucs_status_t status = objrdma_watch(exporter->bell.fd, on_bell, exporter, fault);
    if (status != UCS_OK) {
        goto err_close_bell;
    }

    exporter->cm.bell = &exporter->bell;
    status = objrdma_cm_open(&exporter->cm, fault);
    if (status != UCS_OK) {
        goto err_unwatch;
    }

    exporter->device_user.device_failed = on_device_failed;
    objrdma_device_add_user(&exporter->md->device, &exporter->device_user);
    return UCS_OK;

err_unwatch:
    objrdma_unwatch(exporter->bell.fd);
err_close_bell:
    close(exporter->bell.fd);
    return status;
}

static bool has_reserved_qpns(const objrdma_device_t *device)
{
    objrdma_fault_t fault;
    objrdma_qpn_t *qpn;

    if (objrdma_qpn_get(device->qpns, UCS_YES, &qpn, &fault) != UCS_OK) {
        return false;
    }
    objrdma_qpn_put(device->qpns, qpn, 0);
    return true;
}

static void describe(const objrdma_exporter_t *exporter, objrdma_exporter_info_t *info)
{
    const objrdma_address_t *address = &exporter->cm.address;

    *info = (objrdma_exporter_info_t){
        .listener = {.fabric = address->fabric,
                     .port = objrdma_ip_port(&address->listener),
                     .secret = address->instance},
        .has_dc = exporter->cm.dc != NULL,
        .has_dmabuf = exporter->md->has_dmabuf,
    };
    objrdma_ip_to_gid(&address->listener, info->listener.host);
    snprintf(info->device, sizeof(info->device), "%s", exporter->queues.port->name);
    snprintf(info->address, sizeof(info->address), "%s", objrdma_ip_text(&address->listener).text);

    if (info->has_dc) {
        objrdma_dc_describe_target(exporter->cm.dc, &info->bare);
        info->has_reserved_qpns = has_reserved_qpns(&exporter->md->device);
    }
}

ucs_status_t objrdma_exporter_open(const objrdma_exporter_params_t *params,
                                   objrdma_exporter_t **exporter_p, objrdma_exporter_info_t *info,
                                   objrdma_fault_t *fault)
{
    objrdma_exporter_t *exporter = calloc(1, sizeof(*exporter));
    if (exporter == NULL) {
        return objrdma_fault_no_memory(fault);
    }
    pthread_mutex_init(&exporter->peers_lock, NULL);
    pthread_mutex_init(&exporter->regions_lock, NULL);
    ucs_list_head_init(&exporter->peers);

    ucs_status_t status =
        objrdma_exporter_choose_port(params, &exporter->md, &exporter->queues.port, fault);
    if (status != UCS_OK) {
        goto err_free;
    }

    status = open_queues(exporter, params, fault);
    if (status != UCS_OK) {
        goto err_close_md;
    }

    status = objrdma_cm_open_paths(&exporter->cm, &exporter->queues, NULL, fault);
    if (status == UCS_OK) {
        status = start_listening(exporter, fault);
    }
    if (status != UCS_OK) {
        goto err_close_queues;
    }

    describe(exporter, info);
    *exporter_p = exporter;
    return UCS_OK;

err_close_queues:
    objrdma_cm_close_paths(&exporter->cm);
    objrdma_queues_close(&exporter->queues);
err_close_md:
    objrdma_md_close(exporter->md);
err_free:
    free(exporter);
    return status;
}

void objrdma_exporter_close(objrdma_exporter_t *exporter)
{
    objrdma_device_remove_user(&exporter->md->device, &exporter->device_user);
    objrdma_cm_stop(&exporter->cm);
    objrdma_unwatch(exporter->bell.fd);
    objrdma_exporter_drop_peers(exporter);
    objrdma_cm_close(&exporter->cm);
    close(exporter->bell.fd);
    objrdma_cm_close_paths(&exporter->cm);
    objrdma_queues_close(&exporter->queues);
    objrdma_md_close(exporter->md);
    objrdma_map_cleanup(&exporter->void_keys);
    free(exporter->recent_keys);
    free(exporter);
}
