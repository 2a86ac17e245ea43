/* A request's bytes, piece by piece: where they lie, their checksums and their streams. */
#include "object/client/client.h"

#include <inttypes.h>
#include <string.h>

/* Of the caller's own pin. Checksums are computed piece by piece, while others are on the wire. */
#define PINNED_PIECE_SIZE (4 * OBJRDMA_MIB)

static bool is_put(ucp_objrdma_request_h request)
{
    return request->opening.type == OBJRDMA_WIRE_PUT;
}

static bool fail_locally(ucp_objrdma_request_h request)
{
    objrdma_fail(&request->failure, OBJRDMA_OUTCOME(LOCAL_FAILED), "%s", ucp_objrdma_last_error());
    return false;
}

static bool is_on_device(ucp_objrdma_request_h request)
{
    return (request->pin != NULL) && (objrdma_pin_host_memory(request->pin) == NULL);
}

static char *slot_memory(ucp_objrdma_request_h request, const objrdma_slot_t *slot)
{
    if (slot->borrowed != NULL) {
        return objrdma_pin_host_memory(slot->borrowed);
    }
    return (slot->length > 0)
               ? objrdma_pin_host_memory(request->pin) + request->pin_offset + slot->offset
               : NULL;
}

/* Copying a small buffer is cheaper than registering it, and a huge one may be beyond the limit. */
static void choose_between_pin_and_copy(ucp_objrdma_request_h request)
{
    const size_t length = request->pin->params.length;
    char *memory = objrdma_pin_host_memory(request->pin);

    if ((memory != NULL) &&
        ((length <= OBJRDMA_SMALL_PIN_SIZE) || (length > request->client->largest_own_pin) ||
         (objrdma_pin_open(request->pin) != UCS_OK))) {
        objrdma_pin_destroy(request->pin);
        request->pin = NULL;
        request->owns_pin = false;
        request->copied = memory;
    }
}

/* Returns false if the stream has failed, or has to be called later. */
static bool call_stream(ucp_objrdma_request_h request, char *memory, size_t length, size_t *done_p)
{
    const char *name = is_put(request) ? "source" : "sink";
    ucs_status_t status;

    *done_p = 0;
    status = request->stream(request->stream_arg, memory, length, done_p);
    request->stream_is_blocked = (status == UCS_ERR_NO_PROGRESS) ||
                                 ((status == UCS_OK) && (*done_p == 0) && !is_put(request));
    if (request->stream_is_blocked) {
        return false;
    }
    if (status != UCS_OK) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(LOCAL_FAILED), "the %s failed: %s", name,
                     ucs_status_string(status));
    } else if (*done_p > length) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(LOCAL_FAILED),
                     "the %s counted %zu bytes in a buffer of %zu", name, *done_p, length);
    }
    return !objrdma_failed(&request->failure);
}

static bool fill_from_source(ucp_objrdma_request_h request, objrdma_slot_t *slot)
{
    const size_t room = slot->borrowed->params.length;
    uint64_t total;

    while (!slot->is_last && (slot->length < room)) {
        size_t done;

        if (!call_stream(request, slot_memory(request, slot) + slot->length, room - slot->length,
                         &done)) {
            return false;
        }
        slot->length += done;
        slot->is_last = done == 0;
    }
    total = slot->offset + slot->length;
    if ((request->length != UCP_OBJRDMA_SIZE_UNKNOWN) &&
        ((total > request->length) || (slot->is_last && (total < request->length)))) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the source is %s than the %" PRIu64 " bytes that were announced",
                     (total > request->length) ? "longer" : "shorter", request->length);
        return false;
    }
    return true;
}

static bool borrow(ucp_objrdma_request_h request, objrdma_slot_t *slot, uint64_t length)
{
    const unsigned access = is_put(request) ? UCP_OBJRDMA_ACCESS_READ : UCP_OBJRDMA_ACCESS_WRITE;
    ucs_status_t status = UCS_OK;

    if (slot->borrowed == NULL) {
        status =
            objrdma_pin_borrow(&request->client->pins, access, length, request, &slot->borrowed);
    }
    return UCS_STATUS_IS_ERR(status) ? fail_locally(request) : (status == UCS_OK);
}

static bool find_bytes(ucp_objrdma_request_h request, objrdma_slot_t *slot)
{
    const uint64_t left = request->length - slot->offset;

    if (is_put(request) && (request->stream != NULL)) {
        /* One more byte than is left, to see the source's end within this piece. */
        return borrow(request, slot, (left < UINT64_MAX) ? left + 1 : left) &&
               fill_from_source(request, slot);
    }
    if (request->pin != NULL) {
        slot->length = objrdma_least(left, PINNED_PIECE_SIZE);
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

static bool crc_is(ucp_objrdma_request_h request, uint32_t expected, const char *whose)
{
    if (request->crc != expected) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the client's bytes have the CRC32C %08" PRIx32 ", but %s is %08" PRIx32,
                     request->crc, whose, expected);
    }
    return request->crc == expected;
}

bool objrdma_payload_prepare(ucp_objrdma_request_h request, objrdma_slot_t *slot)
{
    if (slot->is_prepared) {
        return true;
    }
    if (request->owns_pin && (request->sent == 0)) {
        choose_between_pin_and_copy(request);
    }
    slot->offset = request->sent_bytes;
    if (!find_bytes(request, slot)) {
        return false;
    }
    if (is_put(request) && !is_on_device(request)) {
        request->crc = ucp_objrdma_crc32c(request->crc, slot_memory(request, slot), slot->length);
        slot->crc = request->crc;
        if (slot->is_last && request->has_expected_crc &&
            !crc_is(request, request->expected_crc, "the one given")) {
            return false;
        }
    }
    slot->is_prepared = true;
    return true;
}

bool objrdma_payload_describe(ucp_objrdma_request_h request, const objrdma_slot_t *slot,
                              objrdma_wire_message_t *message, char *token)
{
    message->length = slot->length;
    if (is_put(request)) {
        const bool has_crc = !is_on_device(request) || (slot->is_last && request->has_expected_crc);

        message->flags =
            (slot->is_last ? OBJRDMA_WIRE_FLAG_LAST : 0) | (has_crc ? OBJRDMA_WIRE_FLAG_CRC : 0);
        message->crc = is_on_device(request) ? request->expected_crc : slot->crc;
    }
    if (slot->length == 0) {
        return true;
    }
    if (((slot->borrowed != NULL)
             ? objrdma_pin_token(slot->borrowed, 0, slot->length, token)
             : objrdma_pin_token(request->pin, request->pin_offset + slot->offset, slot->length,
                                 token)) != UCS_OK) {
        return fail_locally(request);
    }
    if (slot->offset == 0) {
        memcpy(request->token, token, strlen(token) + 1);
    }
    message->text = token;
    request->is_exposed = true;
    return true;
}

static bool check_answer(ucp_objrdma_request_h request, const objrdma_slot_t *slot)
{
    if ((slot->answer.length != slot->length) || (slot->answer.is_last != slot->is_last)) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the server %s after %" PRIu64 " bytes of a piece of %" PRIu64,
                     slot->answer.is_last ? "ended" : "went on", slot->answer.length, slot->length);
        return false;
    }
    if (is_on_device(request)) {
        return true;
    }
    if (is_put(request)) {
        if (slot->answer.crc != slot->crc) {
            objrdma_fail(&request->failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                         "the server took bytes with the CRC32C %08" PRIx32 ", not %08" PRIx32,
                         slot->answer.crc, slot->crc);
        }
        return slot->answer.crc == slot->crc;
    }
    request->crc = ucp_objrdma_crc32c(request->crc, slot_memory(request, slot), slot->length);
    return crc_is(request, slot->answer.crc, "the server's");
}

static bool deliver(ucp_objrdma_request_h request, objrdma_slot_t *slot)
{
    char *memory = slot_memory(request, slot);

    if (request->stream == NULL) {
        memcpy(request->copied + slot->offset, memory, slot->length);
        return true;
    }
    while (slot->delivered < slot->length) {
        size_t done;

        if (!call_stream(request, memory + slot->delivered, slot->length - slot->delivered,
                         &done)) {
            return false;
        }
        slot->delivered += done;
    }
    return true;
}

bool objrdma_payload_retire(ucp_objrdma_request_h request, objrdma_slot_t *slot)
{
    slot->is_checked = slot->is_checked || check_answer(request, slot);
    if (!slot->is_checked ||
        (!is_put(request) && (slot->borrowed != NULL) && !deliver(request, slot))) {
        return false;
    }
    request->result.bytes += slot->length;
    request->result.crc32c = slot->answer.crc;
    if (slot->borrowed != NULL) {
        slot->borrowed->user = NULL;
    }
    *slot = (objrdma_slot_t){0};
    return true;
}

void objrdma_payload_release(ucp_objrdma_request_h request)
{
    const bool has_failed = objrdma_failed(&request->failure);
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
    if (request->pin == NULL) {
        return;
    }
    if (has_failed) {
        objrdma_pin_revoke(request->pin, flags);
    }
    request->pin->user = NULL;
    if (request->owns_pin) {
        objrdma_pin_destroy(request->pin);
    }
    request->pin = NULL;
}
