#include "md/md.h"

#include "base/lock_limit.h"
#include "md/cache.h"
#include "md/dead_keys.h"
#include "md/remap.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

/* A driver that lets ibv_reg_mr take a GPU's pointer announces itself in one of these files. */
static uint64_t find_memory_types(void)
{
    static const struct {
        const char *path;
        ucs_memory_type_t type;
    } drivers[] = {
        {"/sys/module/nvidia_peermem/version", UCS_MEMORY_TYPE_CUDA},
        {"/sys/kernel/mm/memory_peers/nv_mem/version", UCS_MEMORY_TYPE_CUDA},
        {"/sys/kernel/mm/memory_peers/amdkfd/version", UCS_MEMORY_TYPE_ROCM},
    };
    uint64_t types = UCS_BIT(UCS_MEMORY_TYPE_HOST);

    for (size_t i = 0; i < sizeof(drivers) / sizeof(drivers[0]); ++i) {
        if (access(drivers[i].path, F_OK) == 0) {
            types |= UCS_BIT(drivers[i].type);
        }
    }
    return types;
}

/* Only a device that takes dma-bufs gets as far as looking at the descriptor. */
static bool takes_dmabuf(struct ibv_pd *pd)
{
    return objrdma_reg_dmabuf(pd, 0, getpagesize(), 0, -1, IBV_ACCESS_LOCAL_WRITE) == NULL &&
           errno == EBADF;
}

static ucs_status_t init(objrdma_md_t *md, struct ibv_device *hardware, const char *addresses,
                         ucs_ternary_auto_value_t cache_mode, objrdma_fault_t *fault)
{
    objrdma_source_filter_t filter;
    ucs_status_t status;

    OBJRDMA_TRY(objrdma_source_filter_parse(addresses, &filter, fault));
    OBJRDMA_TRY(objrdma_device_open(&md->device, hardware, &filter, fault));

    md->pd = ibv_alloc_pd(md->device.context);
    if (md->pd == NULL) {
        status = objrdma_fault_call(fault, "ibv_alloc_pd", errno);
        goto err_close_device;
    }

    objrdma_report_remaps();
    md->memory_types = find_memory_types();
    md->has_dmabuf = takes_dmabuf(md->pd);
    md->dead_keys = objrdma_dead_keys_create();
    if (md->dead_keys == NULL) {
        status = objrdma_fault_no_memory(fault);
        goto err_dealloc_pd;
    }

    status = objrdma_cache_open(md, cache_mode, fault);
    if (status != UCS_OK) {
        goto err_destroy_dead_keys;
    }
    return UCS_OK;

err_destroy_dead_keys:
    objrdma_dead_keys_destroy(md->dead_keys);
err_dealloc_pd:
    ibv_dealloc_pd(md->pd);
err_close_device:
    objrdma_device_close(&md->device);
    return status;
}

static ucs_status_t create(struct ibv_device *hardware, const char *addresses,
                           ucs_ternary_auto_value_t cache_mode, objrdma_md_t **md_p,
                           objrdma_fault_t *fault)
{
    objrdma_md_t *md = calloc(1, sizeof(*md));
    if (md == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    const ucs_status_t status = init(md, hardware, addresses, cache_mode, fault);
    if (status != UCS_OK) {
        free(md);
        return status;
    }
    *md_p = md;
    return UCS_OK;
}

static ucs_status_t create_by_name(const char *name, const objrdma_md_config_t *config,
                                   objrdma_md_t **md_p, objrdma_fault_t *fault)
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
            status = create(devices[i], config->source_address, config->cache_mode, md_p, fault);
            break;
        }
    }
    ibv_free_device_list(devices);
    return status;
}

ucs_status_t objrdma_md_open(const char *name, const objrdma_md_config_t *config,
                             objrdma_md_t **md_p)
{
    objrdma_fault_t fault;
    const ucs_status_t status = create_by_name(name, config, md_p, &fault);

    if (status != UCS_OK) {
        /* UCP goes on with the other devices. */
        ucs_log(status == UCS_ERR_INVALID_PARAM ? UCS_LOG_LEVEL_ERROR : UCS_LOG_LEVEL_WARN,
                "objrdma: skipping %s: %s", name, fault.text);
        return status;
    }

    /* A recall of more than 512 MiB would have UCX's async thread change the cache under UCP. */
    (*md_p)->makes_loans = config->reclaims && objrdma_lock_limit_is_small();
    return UCS_OK;
}

ucs_status_t objrdma_md_open_private(struct ibv_device *hardware, const char *addresses,
                                     objrdma_md_t **md_p, objrdma_fault_t *fault)
{
    objrdma_md_config_t config;

    if (objrdma_abi_read_md_config(&config) != UCS_OK) {
        return objrdma_fault(fault, UCS_ERR_INVALID_PARAM,
                             "a setting cannot be read; check UCX_OBJRDMA_RCACHE and "
                             "UCX_OBJRDMA_RECLAIM");
    }

    const ucs_status_t status = create(
        hardware, addresses != NULL ? addresses : config.source_address, UCS_NO, md_p, fault);
    ucs_config_parser_release_opts(&config, objrdma_md_config_table);
    return status;
}

void objrdma_md_close(objrdma_md_t *md)
{
    if (md->cache != NULL) {
        objrdma_cache_close(md->cache);
    }
    objrdma_dead_keys_destroy(md->dead_keys);
    if (ibv_dealloc_pd(md->pd) != 0) {
        ucs_diag("objrdma: %s: closed with memory still registered",
                 objrdma_device_name(&md->device));
    }
    objrdma_device_close(&md->device);
    free(md);
}
