/* The UCX_OBJRDMA_* settings. */
#ifndef OBJRDMA_SETTINGS_H
#define OBJRDMA_SETTINGS_H

#include "abi/abi.h"
#include "base/fault.h"

#include <ucs/config/parser.h>
#include <ucs/sys/string.h>

#define OBJRDMA_MAX_INLINE 1024 /* a message of this size is put together on the stack */

typedef enum {
    OBJRDMA_PATH_AUTO,
    OBJRDMA_PATH_RC,
    OBJRDMA_PATH_DC
} objrdma_path_mode_t;

typedef struct {
    char *source_address;
    ucs_ternary_auto_value_t cache_mode;
    int reclaims;
} objrdma_md_config_t;

/* Plain values only: an iface keeps a copy. */
typedef struct {
    double timeout;
    ucs_range_spec_t port_range;
    unsigned long tos; /* or UCS_ULUNITS_AUTO */
    int preconnects;
    size_t seg_size;
    unsigned long tx_queue_len; /* or UCS_ULUNITS_AUTO */
    unsigned tx_max_bufs;
    unsigned tx_cq_len;
    size_t tx_inline;
    int batches;
    unsigned rx_queue_len;
    unsigned rx_window;
    unsigned rx_ring_len;
    ucs_ternary_auto_value_t srq_mode;
    objrdma_path_mode_t path;
    unsigned long dc_thresh;
    unsigned num_dci;
    ucs_ternary_auto_value_t reserved_qpn;
} objrdma_settings_t;

typedef struct {
    objrdma_abi_iface_config_t super;
    objrdma_settings_t settings;
} objrdma_iface_config_t;

extern ucs_config_field_t objrdma_md_config_table[];
extern ucs_config_field_t objrdma_iface_config_table[];

static inline unsigned long objrdma_settings_longest_queue(const objrdma_settings_t *settings)
{
    return settings->tx_queue_len == UCS_ULUNITS_AUTO ? 256 : settings->tx_queue_len;
}

/* Refuses values that the parser accepts but the transport cannot work with. */
ucs_status_t objrdma_settings_check(const objrdma_settings_t *settings, objrdma_fault_t *fault);

/* For an exporter, which UCX does not configure. */
ucs_status_t objrdma_settings_read(objrdma_settings_t *settings, objrdma_fault_t *fault);

/* Makes every queue and pool as small as it can be, for something that carries no traffic. */
void objrdma_settings_shrink(objrdma_settings_t *settings);

#endif
