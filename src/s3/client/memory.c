/* Where a piece's bytes lie, and the windows that are opened on them. */
#include "s3/client/client.h"

#include "s3/client/device.h"

static objrdma_pins_t *pins_of(const s3_piece_t *piece)
{
    return &piece->request->client->super.pins;
}

static bool is_callers(const s3_piece_t *piece)
{
    return (piece->request->super.pin != NULL) && (piece != piece->request->probe);
}

static ucp_objrdma_window_params_t callers_memory(const s3_piece_t *piece)
{
    ucp_objrdma_request_h request = &piece->request->super;

    return objrdma_pin_slice(request->pin, request->pin_offset + piece->offset, piece->length);
}

char *s3_memory_host(const s3_piece_t *piece)
{
    if (piece->staged != NULL) {
        return objrdma_pin_host_memory(piece->staged);
    }
    return (is_callers(piece) && (objrdma_pin_host_memory(piece->request->super.pin) != NULL))
               ? callers_memory(piece).address
               : NULL;
}

ucp_objrdma_window_params_t s3_memory_describe(const s3_piece_t *piece)
{
    return (piece->staged != NULL) ? objrdma_pin_slice(piece->staged, 0, piece->length)
                                   : callers_memory(piece);
}

static bool copy(s3_piece_t *piece)
{
    if (!is_callers(piece) || (piece->length == 0)) {
        return true;
    }

    const ucp_objrdma_window_params_t memory = callers_memory(piece);

    if (s3_device_copy(&memory, s3_memory_host(piece), piece->is_put) != UCS_OK) {
        s3_fail(piece->request, LOCAL_FAILED, "%s", ucp_objrdma_last_error());
        return false;
    }
    return true;
}

/* There are few sizes, so that a window that one piece leaves fits another. */
static size_t pooled_size(const s3_piece_t *piece)
{
    const size_t usual = piece->request->piece_size;
    size_t size = OBJRDMA_SMALL_PIN_SIZE;

    while (size < piece->room) {
        size *= 4;
    }
    return (piece->room > usual) ? piece->room : objrdma_least(size, usual);
}

bool s3_memory_stage(s3_piece_t *piece)
{
    if (piece->staged != NULL) {
        return true;
    }
    if (objrdma_pin_reserve(pins_of(piece),
                            piece->is_put ? UCP_OBJRDMA_ACCESS_READ : UCP_OBJRDMA_ACCESS_WRITE,
                            pooled_size(piece), &piece->request->super, &piece->staged) != UCS_OK) {
        s3_fail(piece->request, LOCAL_FAILED, "%s", ucp_objrdma_last_error());
        return false;
    }
    return !piece->is_put || copy(piece);
}

bool s3_memory_unstage(s3_piece_t *piece)
{
    return piece->is_put || (piece->staged == NULL) || copy(piece);
}

static bool expose_pin(s3_piece_t *piece, ucp_objrdma_pin_h pin, uint64_t offset, char *token)
{
    if (objrdma_pin_token(pin, offset, piece->length, token) != UCS_OK) {
        return false;
    }
    piece->exposed = pin;
    piece->exposed_opening = pin->openings;
    return true;
}

static bool expose_callers(s3_piece_t *piece, char *token)
{
    ucp_objrdma_request_h request = &piece->request->super;
    const ucp_objrdma_window_params_t memory = callers_memory(piece);

    if (!request->owns_pin) {
        return expose_pin(piece, request->pin, request->pin_offset + piece->offset, token);
    }
    /* Copying a small buffer is cheaper than registering it. */
    if ((piece->length <= OBJRDMA_SMALL_PIN_SIZE) && (s3_memory_host(piece) != NULL)) {
        return false;
    }
    return ((piece->slice != NULL) ||
            (objrdma_pin_create(pins_of(piece), &memory, &piece->slice) == UCS_OK)) &&
           expose_pin(piece, piece->slice, 0, token);
}

bool s3_memory_expose(s3_piece_t *piece, char *token)
{
    return ((piece->staged == NULL) && expose_callers(piece, token)) ||
           (s3_memory_stage(piece) && expose_pin(piece, piece->staged, 0, token));
}

bool s3_memory_was_revoked(const s3_piece_t *piece)
{
    return (piece->exposed->window == NULL) || (piece->exposed->openings != piece->exposed_opening);
}

void s3_memory_withdraw(s3_piece_t *piece, bool is_in_use)
{
    if (is_in_use && (piece->exposed != NULL) && !s3_memory_was_revoked(piece)) {
        objrdma_pin_revoke(piece->exposed, UCP_OBJRDMA_REVOKE_FLAG_IN_USE);
    }
    piece->exposed = NULL;
    if (piece->slice != NULL) {
        objrdma_pin_destroy(piece->slice);
        piece->slice = NULL;
    }
}

void s3_memory_release(s3_piece_t *piece)
{
    s3_memory_withdraw(piece, true);
    if (piece->staged != NULL) {
        piece->staged->user = NULL;
    }
}
