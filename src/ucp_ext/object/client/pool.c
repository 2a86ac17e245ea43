/* The client's own pins, which it lends to requests within a budget. */
#include "object/client/pins.h"

#include "base/error.h"

#include <sys/mman.h>

/* With `size` 0, any idle one will do. */
static ucp_objrdma_pin_h find_idle(objrdma_pins_t *pins, unsigned access, size_t size)
{
    ucp_objrdma_pin_h pin;

    ucs_list_for_each(pin, &pins->all, link) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a pin leaves the list before it is freed */
        if (pin->is_pooled && (pin->user == NULL) &&
            ((size == 0) || ((pin->params.length == size) && (pin->params.access == access)))) {
            return pin;
        }
    }
    return NULL;
}

/* The memory is ours and not the window's, so that it outlives a revocation. */
static ucs_status_t create_pooled(objrdma_pins_t *pins, unsigned access, size_t size,
                                  ucp_objrdma_pin_h *pin_p)
{
    const ucp_objrdma_window_params_t params = {
        .field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                      UCP_OBJRDMA_WINDOW_FIELD_ACCESS,
        .address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .length = size,
        .access = access,
    };
    ucs_status_t status;

    if (params.address == MAP_FAILED) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a window of %zu bytes", size);
    }
    status = objrdma_pin_create(pins, &params, pin_p);
    if (status != UCS_OK) {
        munmap(params.address, size);
        return status;
    }
    (*pin_p)->is_pooled = true;
    pins->pooled_bytes += size;
    return UCS_OK;
}

static ucs_status_t find_or_create(objrdma_pins_t *pins, unsigned access, size_t size,
                                   ucp_objrdma_pin_h *pin_p)
{
    *pin_p = find_idle(pins, access, size);
    if (*pin_p != NULL) {
        return UCS_OK;
    }
    while ((pins->pooled_bytes > 0) && (pins->pooled_bytes + size > pins->budget.total)) {
        ucp_objrdma_pin_h of_another_kind = find_idle(pins, 0, 0);

        if (of_another_kind == NULL) {
            return UCS_INPROGRESS;
        }
        objrdma_pin_destroy(of_another_kind);
    }
    return create_pooled(pins, access, size, pin_p);
}

ucs_status_t objrdma_pin_reserve(objrdma_pins_t *pins, unsigned access, size_t size,
                                 ucp_objrdma_request_h user, ucp_objrdma_pin_h *pin_p)
{
    ucs_status_t status = find_or_create(pins, access, size, pin_p);

    status = (status == UCS_INPROGRESS) ? create_pooled(pins, access, size, pin_p) : status;
    if (status == UCS_OK) {
        (*pin_p)->user = user;
    }
    return status;
}

/* Where less can be pinned than the budget says, the budget shrinks to what there is. */
static bool shrink_budget(objrdma_pins_t *pins, size_t failed_size)
{
    if (pins->exporter == NULL) {
        return false;
    }
    if (pins->pooled_bytes > 0) {
        pins->budget.total = pins->pooled_bytes;
        return true;
    }
    if (failed_size > OBJRDMA_SMALL_PIN_SIZE) {
        pins->budget.buffer_size = failed_size / 2;
        return true;
    }
    return false;
}

/* Requests that stall may hold the whole budget, and may be waiting for this very one. */
static ucs_status_t borrow_beyond_budget(objrdma_pins_t *pins, unsigned access,
                                         ucp_objrdma_request_h user, ucp_objrdma_pin_h *pin_p)
{
    ucp_objrdma_pin_h pin;

    ucs_list_for_each(pin, &pins->all, link) {
        if (pin->user == user) {
            return UCS_INPROGRESS;
        }
    }
    if (create_pooled(pins, access, objrdma_least(pins->budget.buffer_size, OBJRDMA_SMALL_PIN_SIZE),
                      &pin) != UCS_OK) {
        return UCS_INPROGRESS;
    }
    if (objrdma_pin_open(pin) != UCS_OK) {
        objrdma_pin_destroy(pin);
        return UCS_INPROGRESS;
    }
    pin->user = user;
    *pin_p = pin;
    return UCS_OK;
}

ucs_status_t objrdma_pin_borrow(objrdma_pins_t *pins, unsigned access, uint64_t length,
                                ucp_objrdma_request_h user, ucp_objrdma_pin_h *pin_p)
{
    for (;;) {
        const size_t size =
            objrdma_least(pins->budget.buffer_size,
                          (length <= OBJRDMA_SMALL_PIN_SIZE) ? OBJRDMA_SMALL_PIN_SIZE : SIZE_MAX);
        ucp_objrdma_pin_h pin;
        ucs_status_t status = find_or_create(pins, access, size, &pin);

        if (status != UCS_OK) {
            return (status == UCS_INPROGRESS) ? borrow_beyond_budget(pins, access, user, pin_p)
                                              : status;
        }
        status = objrdma_pin_open(pin);
        if (status == UCS_OK) {
            pin->user = user;
            *pin_p = pin;
            return UCS_OK;
        }
        objrdma_pin_destroy(pin);
        if (!shrink_budget(pins, size)) {
            return status;
        }
    }
}
