#include "object/client/pins.h"

#include "base/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GIVEN(params, field) ((params)->field_mask & UCP_OBJRDMA_EXPORTER_FIELD_##field)

static bool copy_text(const char *from, const char **to)
{
    *to = (from != NULL) ? strdup(from) : NULL;
    return (from == NULL) || (*to != NULL);
}

ucs_status_t objrdma_pins_init(objrdma_pins_t *pins, const ucp_objrdma_exporter_params_t *params,
                               const char *peer)
{
    static const ucp_objrdma_exporter_params_t defaults;
    ucs_status_t status;

    params = (params != NULL) ? params : &defaults;
    status = objrdma_check_fields("ucp_objrdma_exporter_params_t", params->field_mask,
                                  UCP_OBJRDMA_EXPORTER_FIELD_PEER, 0);
    if (status != UCS_OK) {
        return status;
    }
    pins->params = (ucp_objrdma_exporter_params_t){
        .field_mask = params->field_mask | UCP_OBJRDMA_EXPORTER_FIELD_PEER,
        .port = GIVEN(params, PORT) ? params->port : 0,
        .gid_index = GIVEN(params, GID_INDEX) ? params->gid_index : 0,
        .dc_key = GIVEN(params, DC_KEY) ? params->dc_key : 0,
        .flags = GIVEN(params, FLAGS) ? params->flags : 0,
    };
    if (!copy_text(GIVEN(params, ADDRESS) ? params->address : NULL, &pins->params.address) ||
        !copy_text(GIVEN(params, DEVICE) ? params->device : NULL, &pins->params.device) ||
        !copy_text(GIVEN(params, PEER) ? params->peer : peer, &pins->params.peer)) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for the exporter's parameters");
    }
    return UCS_OK;
}

static void close_exporter(objrdma_pins_t *pins)
{
    ucp_objrdma_pin_h pin;

    ucs_list_for_each(pin, &pins->all, link) {
        pin->window = NULL;
    }
    if (pins->exporter != NULL) {
        ucp_objrdma_exporter_close(pins->exporter);
        pins->exporter = NULL;
    }
}

void objrdma_pins_cleanup(objrdma_pins_t *pins)
{
    ucp_objrdma_pin_h pin, next;

    close_exporter(pins);
    ucs_list_for_each_safe(pin, next, &pins->all, link) {
        objrdma_pin_destroy(pin);
    }
    free((char *)pins->params.address);
    free((char *)pins->params.device);
    free((char *)pins->params.peer);
}

static bool is_dmabuf(const ucp_objrdma_window_params_t *params)
{
    return params->field_mask & UCP_OBJRDMA_WINDOW_FIELD_DMABUF;
}

static ucs_status_t copy_window_params(const ucp_objrdma_window_params_t *from,
                                       ucp_objrdma_window_params_t *to)
{
    const uint64_t given = from->field_mask;

    *to = (ucp_objrdma_window_params_t){
        .field_mask = given,
        .address = (given & UCP_OBJRDMA_WINDOW_FIELD_ADDRESS) ? from->address : NULL,
        .length = from->length,
        .access =
            (given & UCP_OBJRDMA_WINDOW_FIELD_ACCESS) ? from->access : UCP_OBJRDMA_ACCESS_READ,
        .memory_type = (given & UCP_OBJRDMA_WINDOW_FIELD_MEMORY_TYPE) ? from->memory_type
                                                                      : UCS_MEMORY_TYPE_HOST,
    };
    if (is_dmabuf(from)) {
        to->dmabuf_offset = from->dmabuf_offset;
        to->dmabuf_fd = fcntl(from->dmabuf_fd, F_DUPFD_CLOEXEC, 0);
        if (to->dmabuf_fd < 0) {
            return objrdma_error(UCS_ERR_INVALID_PARAM, "cannot keep the dma-buf descriptor %d: %m",
                                 from->dmabuf_fd);
        }
    } else if ((to->address == NULL) && (to->length > 0)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the buffer is NULL, but its length is %zu",
                             to->length);
    }
    return UCS_OK;
}

ucs_status_t objrdma_pin_create(objrdma_pins_t *pins, const ucp_objrdma_window_params_t *params,
                                ucp_objrdma_pin_h *pin_p)
{
    ucp_objrdma_pin_h pin = calloc(1, sizeof(*pin));
    ucs_status_t status;

    if (pin == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a pin");
    }
    status = copy_window_params(params, &pin->params);
    if (status != UCS_OK) {
        free(pin);
        return status;
    }
    pin->pins = pins;
    ucs_list_add_tail(&pins->all, &pin->link);
    *pin_p = pin;
    return UCS_OK;
}

void objrdma_pin_destroy(ucp_objrdma_pin_h pin)
{
    objrdma_pin_revoke(pin, 0);
    if (pin->is_pooled) {
        pin->pins->pooled_bytes -= pin->params.length;
        munmap(pin->params.address, pin->params.length);
    }
    if (is_dmabuf(&pin->params)) {
        close(pin->params.dmabuf_fd);
    }
    ucs_list_del(&pin->link);
    free(pin);
}

ucs_status_t objrdma_pin_open(ucp_objrdma_pin_h pin)
{
    objrdma_pins_t *pins = pin->pins;
    ucs_status_t status = UCS_OK;

    if ((pin->window != NULL) || (pin->params.length == 0)) {
        return UCS_OK;
    }
    ++pin->openings;
    if (pins->exporter == NULL) {
        status = ucp_objrdma_exporter_open(&pins->params, &pins->exporter);
    }
    return (status == UCS_OK) ? ucp_objrdma_window_open(pins->exporter, &pin->params, &pin->window)
                              : status;
}

void objrdma_pin_revoke(ucp_objrdma_pin_h pin, uint64_t flags)
{
    /* Without its exporter's connections, nothing reaches a window that would not close. */
    if ((pin->window != NULL) && (ucp_objrdma_window_revoke(pin->window, flags) != UCS_OK)) {
        close_exporter(pin->pins);
    }
    pin->window = NULL;
}

ucs_status_t objrdma_pin_token(ucp_objrdma_pin_h pin, uint64_t offset, uint64_t length, char *token)
{
    const ucp_objrdma_token_params_t params = {
        .field_mask = UCP_OBJRDMA_TOKEN_FIELD_OFFSET | UCP_OBJRDMA_TOKEN_FIELD_LENGTH |
                      UCP_OBJRDMA_TOKEN_FIELD_DIALECT,
        .dialect = pin->pins->dialect,
        .offset = offset,
        .length = length,
    };
    const ucs_status_t status = objrdma_pin_open(pin);

    return (status == UCS_OK)
               ? ucp_objrdma_window_token(pin->window, &params, token, UCP_OBJRDMA_TOKEN_MAX)
               : status;
}

char *objrdma_pin_host_memory(ucp_objrdma_pin_h pin)
{
    const bool is_host =
        !is_dmabuf(&pin->params) && (pin->params.memory_type == UCS_MEMORY_TYPE_HOST);

    return is_host ? pin->params.address : NULL;
}

ucp_objrdma_window_params_t objrdma_pin_slice(ucp_objrdma_pin_h pin, uint64_t offset, size_t length)
{
    ucp_objrdma_window_params_t slice = pin->params;

    if (is_dmabuf(&slice)) {
        slice.dmabuf_offset += offset;
    } else {
        slice.address = (char *)slice.address + offset;
    }
    slice.length = length;
    return slice;
}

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
