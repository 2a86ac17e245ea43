/* What exporters and their windows share. */
#ifndef UCP_OBJRDMA_EXPORTER_H
#define UCP_OBJRDMA_EXPORTER_H

#include "api/window.h"
#include "base/transport.h"
#include "uct/objrdma/base/list.h"

#include <pthread.h>

struct ucp_objrdma_exporter {
    const objrdma_ext_t *ext;
    objrdma_exporter_t *transport;
    objrdma_exporter_info_t info;
    bool is_foreign;
    pthread_mutex_t lock;
    ucs_list_link_t windows;
};

struct ucp_objrdma_window {
    ucp_objrdma_exporter_h exporter;
    objrdma_region_t region; /* its handle is NULL for an empty window */
    bool owns_memory;
    ucs_list_link_t node;
};

/* `params` may be NULL. */
ucs_status_t objrdma_exporter_read_params(const ucp_objrdma_exporter_params_t *params,
                                          objrdma_exporter_params_t *choice, bool *is_foreign);

/* Bit n is set for dialect n. */
uint64_t objrdma_exporter_dialects(ucp_objrdma_exporter_h exporter);

/* Frees a window whatever has become of its region. */
void objrdma_window_free(ucp_objrdma_window_h window);

ucs_status_t objrdma_memory_read_params(const ucp_objrdma_window_params_t *params,
                                        objrdma_region_t *region, ucs_memory_type_t *type_p);

typedef ucs_status_t (*objrdma_pin_call_t)(void *arg, objrdma_region_t *region,
                                           objrdma_fault_t *fault);

/* Calls `pin` for the region as it is, but first for a dma-buf of it if it is a GPU's. */
ucs_status_t objrdma_memory_pin_with(objrdma_pin_call_t pin, void *arg, ucs_memory_type_t type,
                                     objrdma_region_t *region);

/* NULL unless the process has loaded that library. */
void *objrdma_gpu_find_call(const char *library, const char *name);

/* Asks the GPU's driver, if the process has loaded it, for a dma-buf. The caller closes `*fd_p`. */
bool objrdma_gpu_export(ucs_memory_type_t type, void *address, size_t length, int *fd_p,
                        uint64_t *offset_p);

#endif
