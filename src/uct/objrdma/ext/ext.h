/* What the files of ext/ share, and what the rest of the transport asks of them. */
#ifndef OBJRDMA_EXT_H
#define OBJRDMA_EXT_H

#include "cm/cm.h"
#include "ext/table.h"
#include "md/md.h"

extern _Thread_local objrdma_intent_t objrdma_intent;
extern const objrdma_ext_t objrdma_ext;
extern const objrdma_pair_ops_t objrdma_pair_ops;

enum {
    OBJRDMA_RECENT_KEYS = 16384
};

/* It has no worker: the async thread makes and ends its connections, and the device does the rest.
 */
struct objrdma_exporter {
    objrdma_md_t *md;
    objrdma_device_user_t device_user;
    objrdma_queues_t queues;
    objrdma_bell_t bell;
    objrdma_cm_t cm;

    pthread_mutex_t peers_lock;
    ucs_list_link_t peers; /* that are up, oldest first */
    unsigned num_peers;

    pthread_mutex_t regions_lock;
    uint64_t next_base;
    objrdma_map_t void_keys; /* on iWARP, the keys that no new region may have */
    uint32_t *recent_keys;   /* those among them that are forgotten in turn */
    unsigned next_recent;
};

/* import.c */
void objrdma_import_abort(objrdma_import_t *import);
ucs_status_t objrdma_import_check_reach(const objrdma_iface_t *iface, objrdma_address_t *address,
                                        objrdma_fault_t *fault);

/* choose_port.c */
ucs_status_t objrdma_exporter_choose_port(const objrdma_exporter_params_t *params,
                                          objrdma_md_t **md_p, const objrdma_port_t **port_p,
                                          objrdma_fault_t *fault);

/* exporter.c */
ucs_status_t objrdma_exporter_open(const objrdma_exporter_params_t *params,
                                   objrdma_exporter_t **exporter_p, objrdma_exporter_info_t *info,
                                   objrdma_fault_t *fault);
void objrdma_exporter_close(objrdma_exporter_t *exporter);
void objrdma_exporter_drop_peers(objrdma_exporter_t *exporter);

/* region.c */
#define OBJRDMA_LOWEST_BASE (UINT64_C(1) << 56) /* above every virtual address */

/* Registers the region at its `base`. Sets errno. */
struct ibv_mr *objrdma_region_pin(struct ibv_pd *pd, const objrdma_region_t *region);
ucs_status_t objrdma_region_pin_failed(const objrdma_region_t *region, int error,
                                       objrdma_fault_t *fault);
ucs_status_t objrdma_region_check(const objrdma_md_t *md, const objrdma_region_t *region,
                                  objrdma_fault_t *fault);
ucs_status_t objrdma_region_open(objrdma_exporter_t *exporter, objrdma_region_t *region,
                                 objrdma_fault_t *fault);
ucs_status_t objrdma_region_close(objrdma_exporter_t *exporter, const objrdma_region_t *region,
                                  bool is_in_use, objrdma_fault_t *fault);

#endif
