/* Registers the component and its one transport with libuct. */
#include "abi/private.h"
#include "ext/ext.h"
#include "iface/iface.h"
#include "loader/back_end.h"
#include "md/memory.h"

#include <stdlib.h>
#include <string.h>

#define CONFIG_PREFIX "OBJRDMA_"

typedef struct {
    char name[UCT_DEVICE_NAME_MAX];
    uct_device_type_t type;
    ucs_sys_device_t sys_device;
} device_t;

static ucs_status_t list_mds(void *component, uct_md_resource_desc_t **resources_p,
                             unsigned *count_p)
{
    (void)component;
    return objrdma_md_list(resources_p, count_p);
}

static ucs_status_t list_devices(const objrdma_md_t *md, device_t **devices_p, unsigned *count_p)
{
    unsigned count = md->device.num_ports;

    if (objrdma_intent.makes_template) {
        count = count > 0 && !objrdma_intent.has_listed_port;
        objrdma_intent.has_listed_port |= count > 0;
    }
    device_t *devices = calloc(count + 1, sizeof(*devices));

    if (devices == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    for (unsigned i = 0; i < count; ++i) {
        memcpy(devices[i].name, md->device.ports[i].name, sizeof(devices[i].name));
        devices[i].type = UCT_DEVICE_TYPE_NET;
        devices[i].sys_device = UCS_SYS_DEVICE_ID_UNKNOWN;
    }
    *devices_p = devices;
    *count_p = count;
    return UCS_OK;
}

ucs_status_t uct_base_rkey_compare(void *component, uct_rkey_t a, uct_rkey_t b, const void *params,
                                   int *order_p);

#if OBJRDMA_UCX_SINCE(19)
static ucs_status_t unpack_key(void *component, const void *bytes, const void *params,
                               uct_rkey_t *rkey_p, void **handle_p)
{
    (void)params;
#else
static ucs_status_t unpack_key(void *component, const void *bytes, uct_rkey_t *rkey_p,
                               void **handle_p)
{
#endif
    (void)component;
    *rkey_p = objrdma_intent.rkey != NULL ? *objrdma_intent.rkey : objrdma_memory_unpack_key(bytes);
    objrdma_intent.rkey = NULL;
    *handle_p = NULL;
    return UCS_OK;
}

static ucs_config_field_t no_fields[] = {{.name = NULL}};

static objrdma_abi_component_t component = {
    .name = "objrdma",
    .list_mds = list_mds,
    .open_md = objrdma_abi_md_open,
    .open_cm = OBJRDMA_UNSUPPORTED_SLOT,
    .unpack_key = unpack_key,
    .map_key = OBJRDMA_UNSUPPORTED_SLOT,
    .release_key = OBJRDMA_STUB(objrdma_abi_slot_t, ucs_empty_function_return_success),
#if OBJRDMA_UCX_SINCE(16)
    .compare_keys = uct_base_rkey_compare,
#endif
    .md_config = {.name = "objrdma memory domain",
                  .prefix = CONFIG_PREFIX,
                  .table = objrdma_md_config_table,
                  .size = sizeof(objrdma_md_config_t)},
    .cm_config = {.name = "", .prefix = "", .table = no_fields},
    .transports = UCS_LIST_INITIALIZER(&component.transports, &component.transports),
    .init_vfs = OBJRDMA_STUB(objrdma_abi_slot_t, ucs_empty_function),
};

static struct {
    char name[UCT_TL_NAME_MAX];
    __typeof__(&list_devices) list_devices;
    __typeof__(&objrdma_iface_open) open_iface;
    ucs_config_global_list_entry_t config;
    ucs_list_link_t node;
} transport = {
    .name = "objrdma",
    .list_devices = list_devices,
    .open_iface = objrdma_iface_open,
    .config = {.name = "objrdma transport",
               .prefix = CONFIG_PREFIX,
               .table = objrdma_iface_config_table,
               .size = sizeof(objrdma_iface_config_t)},
};

static ucs_status_t read_config(void *config, ucs_config_global_list_entry_t *entry)
{
#if OBJRDMA_UCX_SINCE(15)
    return ucs_config_parser_fill_opts(config, entry, UCS_DEFAULT_ENV_PREFIX, 0);
#else
    return ucs_config_parser_fill_opts(config, entry->table, UCS_DEFAULT_ENV_PREFIX, entry->prefix,
                                       0);
#endif
}

ucs_status_t objrdma_abi_read_md_config(void *config)
{
    return read_config(config, &component.md_config);
}

ucs_status_t objrdma_abi_read_iface_config(void *config)
{
    return read_config(config, &transport.config);
}

void uct_component_register(void *component);
void uct_tl_register(void *component, void *transport);

__attribute__((visibility("default"))) const char *uct_objrdma_register(const objrdma_ext_t **ext_p)
{
    /* A process may hold two copies of the loader, which both find this back end. */
    static atomic_flag is_registered = ATOMIC_FLAG_INIT;
    const char *mismatch = objrdma_abi_find_mismatch();

    if (mismatch != NULL) {
        return mismatch;
    }
    if (!atomic_flag_test_and_set(&is_registered)) {
        uct_component_register(&component);
        uct_tl_register(&component, &transport);
    }
    *ext_p = &objrdma_ext;
    return NULL;
}
