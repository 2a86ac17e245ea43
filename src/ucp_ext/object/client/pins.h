/* The memory that a client opens to its server: the caller's, and a pool of its own. */
#ifndef UCP_OBJRDMA_PINS_H
#define UCP_OBJRDMA_PINS_H

#include "api/object.h"
#include "object/budget.h"
#include "uct/objrdma/base/list.h"

/* Many small objects at once should not each hold a whole piece. */
#define OBJRDMA_SMALL_PIN_SIZE (64 * OBJRDMA_KIB)

typedef struct {
    ucp_objrdma_exporter_params_t params; /* its strings are copies */
    ucp_objrdma_exporter_h exporter;      /* opened for the first window */
    ucp_objrdma_dialect_t dialect;
    ucs_list_link_t all;
    objrdma_budget_t budget;
    size_t pooled_bytes;
} objrdma_pins_t;

/* Memory, and a window on it that is opened again after it has been revoked. */
struct ucp_objrdma_pin {
    ucs_list_link_t link;
    objrdma_pins_t *pins;
    ucp_objrdma_window_params_t params; /* with every member set; it owns the dma-buf descriptor */
    ucp_objrdma_window_h window;
    unsigned openings; /* tells one window from the next */
    bool is_pooled;
    ucp_objrdma_request_h user;
};

/* `params` may be NULL. */
ucs_status_t objrdma_pins_init(objrdma_pins_t *pins, const ucp_objrdma_exporter_params_t *params,
                               const char *peer);

/* Also takes one whose init failed. */
void objrdma_pins_cleanup(objrdma_pins_t *pins);

/* Registers nothing yet. */
ucs_status_t objrdma_pin_create(objrdma_pins_t *pins, const ucp_objrdma_window_params_t *params,
                                ucp_objrdma_pin_h *pin_p);
void objrdma_pin_destroy(ucp_objrdma_pin_h pin);

/* A part of the pin's memory. A dma-buf's descriptor stays the pin's. */
ucp_objrdma_window_params_t objrdma_pin_slice(ucp_objrdma_pin_h pin, uint64_t offset,
                                              size_t length);

ucs_status_t objrdma_pin_open(ucp_objrdma_pin_h pin);

/* Cannot fail: afterwards no token reaches the memory. */
void objrdma_pin_revoke(ucp_objrdma_pin_h pin, uint64_t flags);

ucs_status_t objrdma_pin_token(ucp_objrdma_pin_h pin, uint64_t offset, uint64_t length,
                               char *token);

/* NULL for memory that the CPU must not touch. */
char *objrdma_pin_host_memory(ucp_objrdma_pin_h pin);

/* pool.c */

/* Lends an open pin that holds `length` bytes, or a whole piece. UCS_INPROGRESS: try later. */
ucs_status_t objrdma_pin_borrow(objrdma_pins_t *pins, unsigned access, uint64_t length,
                                ucp_objrdma_request_h user, ucp_objrdma_pin_h *pin_p);

/* Lends memory of that size, beyond the budget if it must, and opens no window on it. */
ucs_status_t objrdma_pin_reserve(objrdma_pins_t *pins, unsigned access, size_t size,
                                 ucp_objrdma_request_h user, ucp_objrdma_pin_h *pin_p);

#endif
