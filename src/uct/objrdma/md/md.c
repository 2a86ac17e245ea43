#include "md/md.h"

#include "md/cache.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A memory domain bears its device's name, or its position where UCX has no room for that. */
static uct_md_resource_desc_t describe(struct ibv_device *const *devices, int index)
{
    uct_md_resource_desc_t resource;

    if (snprintf(resource.md_name, sizeof(resource.md_name), "%s",
                 ibv_get_device_name(devices[index])) >= (int)sizeof(resource.md_name)) {
        snprintf(resource.md_name, sizeof(resource.md_name), "objrdma%hu", (unsigned short)index);
    }
    return resource;
}

ucs_status_t objrdma_md_list(uct_md_resource_desc_t **resources_p, unsigned *count_p)
{
    int count = 0;

    *resources_p = NULL;
    *count_p = 0;

    struct ibv_device **devices = ibv_get_device_list(&count);
    if (devices == NULL) {
        ucs_debug("objrdma: no RDMA devices: %m");
        return UCS_OK;
    }

    if (count > 0) {
        *resources_p = calloc(count, sizeof(**resources_p));
    }
    for (int i = 0; i < count && *resources_p != NULL; ++i) {
        (*resources_p)[(*count_p)++] = describe(devices, i);
    }
    ibv_free_device_list(devices);
    return (int)*count_p == count ? UCS_OK : UCS_ERR_NO_MEMORY;
}

static ucs_status_t open_device(objrdma_device_t *device, const char *name,
                                const objrdma_source_filter_t *filter, objrdma_fault_t *fault)
{
    ucs_status_t status =
        objrdma_fault(fault, UCS_ERR_NO_DEVICE, "there is no such device; check 'ibv_devices'");
    int count = 0;

    struct ibv_device **devices = ibv_get_device_list(&count);
    if (devices == NULL) {
        return objrdma_fault_call(fault, "ibv_get_device_list", errno);
    }

    for (int i = 0; i < count; ++i) {
        if (strcmp(describe(devices, i).md_name, name) == 0) {
            status = objrdma_device_open(device, devices[i], filter, fault);
            break;
        }
    }
    ibv_free_device_list(devices);
    return status;
}

static ucs_status_t init(objrdma_md_t *md, const char *name, const objrdma_md_config_t *config,
                         objrdma_fault_t *fault)
{
    objrdma_source_filter_t filter;

    ucs_status_t status = objrdma_source_filter_parse(config->source_address, &filter, fault);
    if (status != UCS_OK) {
        return status;
    }

    status = open_device(&md->device, name, &filter, fault);
    if (status != UCS_OK) {
        return status;
    }

    md->pd = ibv_alloc_pd(md->device.context);
    if (md->pd == NULL) {
        status = objrdma_fault_call(fault, "ibv_alloc_pd", errno);
        goto err_close_device;
    }

    status = objrdma_cache_open(md, config->cache_mode, fault);
    if (status != UCS_OK) {
        goto err_dealloc_pd;
    }
    return UCS_OK;

err_dealloc_pd:
    ibv_dealloc_pd(md->pd);
err_close_device:
    objrdma_device_close(&md->device);
    return status;
}

ucs_status_t objrdma_md_open(const char *name, const objrdma_md_config_t *config,
                             objrdma_md_t **md_p)
{
    objrdma_fault_t fault;
    objrdma_md_t *md = calloc(1, sizeof(*md));

    const ucs_status_t status =
        md == NULL ? objrdma_fault_no_memory(&fault) : init(md, name, config, &fault);
    if (status != UCS_OK) {
        /* UCP goes on with the other devices. */
        ucs_log(status == UCS_ERR_INVALID_PARAM ? UCS_LOG_LEVEL_ERROR : UCS_LOG_LEVEL_WARN,
                "objrdma: skipping %s: %s", name, fault.text);
        free(md);
        return status;
    }
    *md_p = md;
    return UCS_OK;
}

void objrdma_md_close(objrdma_md_t *md)
{
    if (md->cache != NULL) {
        objrdma_cache_close(md->cache);
    }
    if (ibv_dealloc_pd(md->pd) != 0) {
        ucs_diag("objrdma: %s: closed with memory still registered",
                 objrdma_device_name(&md->device));
    }
    objrdma_device_close(&md->device);
    free(md);
}
