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
