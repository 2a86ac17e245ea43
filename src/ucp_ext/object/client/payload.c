/* A request's bytes, piece by piece: where they lie, their checksums and their streams. */
#include "object/client/client.h"

#include <inttypes.h>
#include <string.h>

/* Of the caller's own pin. Checksums are computed piece by piece, while others are on the wire. */
#define PINNED_PIECE_SIZE (4 * OBJRDMA_MIB)
#define LAST_PIECE_SIZE   (512 * OBJRDMA_KIB)

static bool is_put(objrdma_ucx_request_t *request)
{
    return request->super.opening.type == OBJRDMA_WIRE_PUT;
}

static bool fail_locally(objrdma_ucx_request_t *request)
{
    objrdma_fail(&request->super.failure, OBJRDMA_OUTCOME(LOCAL_FAILED), "%s",
                 ucp_objrdma_last_error());
    return false;
}

static bool is_on_device(objrdma_ucx_request_t *request)
{
    return (request->super.pin != NULL) && (objrdma_pin_host_memory(request->super.pin) == NULL);
}

static char *slot_memory(objrdma_ucx_request_t *request, const objrdma_slot_t *slot)
{
    if (slot->borrowed != NULL) {
        return objrdma_pin_host_memory(slot->borrowed);
    }
    return (slot->length > 0) ? objrdma_pin_host_memory(request->super.pin) +
                                    request->super.pin_offset + slot->offset
                              : NULL;
}

/* Copying a small buffer is cheaper than registering it, and a huge one may be beyond the limit. */
static void choose_between_pin_and_copy(objrdma_ucx_request_t *request)
{
    const size_t length = request->super.pin->params.length;
    char *memory = objrdma_pin_host_memory(request->super.pin);

    if ((memory != NULL) &&
        ((length <= OBJRDMA_SMALL_PIN_SIZE) || (length > request->client->largest_own_pin) ||
         (objrdma_pin_open(request->super.pin) != UCS_OK))) {
        objrdma_pin_destroy(request->super.pin);
        request->super.pin = NULL;
        request->super.owns_pin = false;
        request->copied = memory;
    }
}

static bool borrow(objrdma_ucx_request_t *request, objrdma_slot_t *slot, uint64_t length)
{
    const unsigned access = is_put(request) ? UCP_OBJRDMA_ACCESS_READ : UCP_OBJRDMA_ACCESS_WRITE;
    ucs_status_t status = UCS_OK;

    if (slot->borrowed == NULL) {
        status = objrdma_pin_borrow(&request->client->super.pins, access, length, &request->super,
                                    &slot->borrowed);
    }
    return UCS_STATUS_IS_ERR(status) ? fail_locally(request) : (status == UCS_OK);
}

static bool find_bytes(objrdma_ucx_request_t *request, objrdma_slot_t *slot)
{
    const uint64_t left = request->super.length - slot->offset;

    if (is_put(request) && (request->super.stream != NULL)) {
        /* One more byte than is left, to see the source's end within this piece. */
        return borrow(request, slot, (left < UINT64_MAX) ? left + 1 : left) &&
               objrdma_stream_fill(&request->super, slot_memory(request, slot),
                                   slot->borrowed->params.length, slot->offset, &slot->length,
                                   &slot->is_last);
    }
    if (request->super.pin != NULL) {
        /* A get's pieces shrink towards its end, since nothing overlaps the last one's checksum. */
        const bool shrinks = !is_put(request) && (slot->offset > 0) && (left > LAST_PIECE_SIZE);

        slot->length =
            objrdma_least(shrinks ? (left / 2) & ~(4 * OBJRDMA_KIB - 1) : left, PINNED_PIECE_SIZE);
    } else if (left > 0) {
        if (!borrow(request, slot, left)) {
            return false;
        }
        slot->length = objrdma_least(left, slot->borrowed->params.length);
        if (is_put(request)) {
            memcpy(slot_memory(request, slot), request->copied + slot->offset, slot->length);
        }
    }
    slot->is_last = slot->length == left;
    return true;
}

static bool crc_is(objrdma_ucx_request_t *request, uint32_t expected, const char *whose)
{
    if (request->crc != expected) {
        objrdma_fail(&request->super.failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the client's bytes have the CRC32C %08" PRIx32 ", but %s is %08" PRIx32,
                     request->crc, whose, expected);
    }
    return request->crc == expected;
}

bool objrdma_payload_prepare(objrdma_ucx_request_t *request, objrdma_slot_t *slot)
{
    if (slot->is_prepared) {
        return true;
    }
    if (request->super.owns_pin && (request->sent == 0)) {
        choose_between_pin_and_copy(request);
    }
    slot->offset = request->sent_bytes;
    if (!find_bytes(request, slot)) {
        return false;
    }
    if (is_put(request) && !is_on_device(request)) {
        request->crc = ucp_objrdma_crc32c(request->crc, slot_memory(request, slot), slot->length);
        slot->crc = request->crc;
        if (slot->is_last && request->super.has_expected_crc &&
            !crc_is(request, request->super.expected_crc, "the one given")) {
            return false;
        }
    }
    slot->is_prepared = true;
    return true;
}

/* A sink needs each piece checked. Host memory is checked once, which spares the server a pass. */
static bool takes_stored_crc(objrdma_ucx_request_t *request)
{
    return (request->super.opening.type == OBJRDMA_WIRE_GET) && (request->super.stream == NULL) &&
           !is_on_device(request);
}

bool objrdma_payload_describe(objrdma_ucx_request_t *request, const objrdma_slot_t *slot,
                              objrdma_wire_message_t *message, char *token)
{
    message->length = slot->length;
    if ((message->type == OBJRDMA_WIRE_GET) && takes_stored_crc(request)) {
        message->flags |= OBJRDMA_WIRE_FLAG_STORED_CRC;
    }
    if (is_put(request)) {
        const bool has_crc =
            !is_on_device(request) || (slot->is_last && request->super.has_expected_crc);

        message->flags =
            (slot->is_last ? OBJRDMA_WIRE_FLAG_LAST : 0) | (has_crc ? OBJRDMA_WIRE_FLAG_CRC : 0);
        message->crc = is_on_device(request) ? request->super.expected_crc : slot->crc;
    }
    if (slot->length == 0) {
        return true;
    }
    if (((slot->borrowed != NULL)
             ? objrdma_pin_token(slot->borrowed, 0, slot->length, token)
             : objrdma_pin_token(request->super.pin, request->super.pin_offset + slot->offset,
                                 slot->length, token)) != UCS_OK) {
        return fail_locally(request);
    }
    if (slot->offset == 0) {
        memcpy(request->super.token, token, strlen(token) + 1);
    }
    message->text = token;
    request->is_exposed = true;
    return true;
}

static bool check_answer(objrdma_ucx_request_t *request, const objrdma_slot_t *slot)
{
    const ucp_objrdma_object_info_t *info = &request->super.info;

    if ((slot->answer.length != slot->length) || (slot->answer.is_last != slot->is_last)) {
        objrdma_fail(&request->super.failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the server %s after %" PRIu64 " bytes of a piece of %" PRIu64,
                     slot->answer.is_last ? "ended" : "went on", slot->answer.length, slot->length);
        return false;
    }
    if (is_on_device(request)) {
        return true;
    }
    if (is_put(request)) {
        if (slot->answer.crc != slot->crc) {
            objrdma_fail(&request->super.failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                         "the server took bytes with the CRC32C %08" PRIx32 ", not %08" PRIx32,
                         slot->answer.crc, slot->crc);
        }
        return slot->answer.crc == slot->crc;
    }
    request->crc = ucp_objrdma_crc32c(request->crc, slot_memory(request, slot), slot->length);
    if (takes_stored_crc(request) && (request->super.length == info->size) &&
        (info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C)) {
        return !slot->is_last ||
               crc_is(request, slot->answer.crc, "the one stored with the object");
    }
    return crc_is(request, slot->answer.crc, "the server's");
}

static bool deliver(objrdma_ucx_request_t *request, objrdma_slot_t *slot)
{
    char *memory = slot_memory(request, slot);

    if (request->super.stream == NULL) {
        memcpy(request->copied + slot->offset, memory, slot->length);
        return true;
    }
    return objrdma_stream_drain(&request->super, memory, slot->length, &slot->delivered);
}

bool objrdma_payload_retire(objrdma_ucx_request_t *request, objrdma_slot_t *slot)
{
    slot->is_checked = slot->is_checked || check_answer(request, slot);
    if (!slot->is_checked ||
        (!is_put(request) && (slot->borrowed != NULL) && !deliver(request, slot))) {
        return false;
    }
    request->super.result.bytes += slot->length;
    request->super.result.crc32c = slot->answer.crc;
    if (slot->borrowed != NULL) {
        slot->borrowed->user = NULL;
    }
    *slot = (objrdma_slot_t){0};
    return true;
}

void objrdma_payload_release(objrdma_ucx_request_t *request)
{
    const bool has_failed = objrdma_failed(&request->super.failure);
    const uint64_t flags = (has_failed && request->is_exposed) ? UCP_OBJRDMA_REVOKE_FLAG_IN_USE : 0;

    for (unsigned i = 0; i < OBJRDMA_WIRE_PIECES; ++i) {
        ucp_objrdma_pin_h borrowed = request->slots[i].borrowed;

        if (borrowed != NULL) {
            if (flags != 0) {
                objrdma_pin_revoke(borrowed, flags);
            }
            borrowed->user = NULL;
            request->slots[i].borrowed = NULL;
        }
    }
}
