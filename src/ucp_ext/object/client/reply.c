#include "object/client/client.h"

#include <stdlib.h>
#include <string.h>

bool objrdma_request_awaits_answer(objrdma_ucx_request_t *request)
{
    for (uint32_t sequence = request->retired; sequence != request->sent; ++sequence) {
        if (!objrdma_request_slot(request, sequence)->is_answered) {
            return true;
        }
    }
    return false;
}

bool objrdma_request_has_all_answers(objrdma_ucx_request_t *request)
{
    return request->is_over_for_server && !objrdma_request_awaits_answer(request);
}

static void distrust(objrdma_ucx_request_t *request, const char *why)
{
    objrdma_fail(&request->super.failure, OBJRDMA_OUTCOME(BAD_MESSAGE), "%s answered, but %s",
                 request->client->server.name, why);
}

/* Names must rise from page to page, or a caller's paging would never end. */
static bool read_entries(objrdma_ucx_request_t *request, size_t length)
{
    const char *prefix = request->super.opening.key;
    const char *previous = request->super.opening.text;
    size_t count = 0;

    for (size_t offset = 0, size; offset < length; offset += size, ++count) {
        objrdma_wire_entry_t entry;

        size = objrdma_wire_decode_entry((char *)request->super.page + offset, length - offset,
                                         &entry);
        if ((size == 0) || (count == request->super.opening.count) ||
            (strcmp(entry.name, previous) <= 0) ||
            (strncmp(entry.name, prefix, strlen(prefix)) != 0)) {
            return false;
        }
        request->super.entries[count] = entry;
        previous = entry.name;
    }
    request->super.result.entries = count;
    return true;
}

static void take_page(objrdma_ucx_request_t *request, const objrdma_wire_message_t *reply)
{
    const bool has_more = reply->flags & OBJRDMA_WIRE_FLAG_MORE;

    request->super.page = malloc(reply->data_length + 1);
    request->super.entries = calloc(request->super.opening.count, sizeof(*request->super.entries));
    if ((request->super.page == NULL) || (request->super.entries == NULL)) {
        objrdma_fail(&request->super.failure, OBJRDMA_OUTCOME(LOCAL_FAILED),
                     "no memory for a listing");
        return;
    }
    memcpy(request->super.page, reply->data, reply->data_length);
    if (!read_entries(request, reply->data_length) || (has_more && (reply->data_length == 0))) {
        distrust(request, "its listing is malformed or out of order");
        return;
    }
    request->super.result.more = has_more;
}

/* The client works a get's length out for itself, and holds the server to it. */
static void learn_length(objrdma_ucx_request_t *request)
{
    const objrdma_wire_message_t *asked = &request->super.opening;
    const ucp_objrdma_object_info_t *info = &request->super.info;
    objrdma_slot_t *first = objrdma_request_slot(request, 0);

    if (!(info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE) || (info->size < asked->offset) ||
        (objrdma_least(asked->size, info->size - asked->offset) > asked->room)) {
        distrust(request, "the size that it gave does not fit the request");
        return;
    }
    request->super.length = objrdma_least(asked->size, info->size - asked->offset);
    first->length = objrdma_least(first->length, request->super.length);
    first->is_last = first->length == request->super.length;
    request->sent_bytes = first->length;
    request->has_sent_last = first->is_last;
}

static void take_answer(objrdma_ucx_request_t *request, const objrdma_wire_message_t *reply)
{
    objrdma_slot_t *slot = objrdma_request_slot(request, reply->sequence);

    if ((reply->sequence - request->retired >= request->sent - request->retired) ||
        slot->is_answered) {
        distrust(request, "for a piece that is not waiting");
        return;
    }
    slot->is_answered = true;
    slot->answer.length = reply->length;
    slot->answer.crc = reply->crc;
    slot->answer.is_last = reply->flags & OBJRDMA_WIRE_FLAG_LAST;
    if (reply->via != UCP_OBJRDMA_VIA_UNKNOWN) {
        request->super.result.via = reply->via;
    }
    if (request->super.opening.type == OBJRDMA_WIRE_LIST) {
        take_page(request, reply);
    }
}

void objrdma_request_take_reply(objrdma_ucx_request_t *request, const objrdma_wire_message_t *reply)
{
    const bool has_failed = reply->outcome != OBJRDMA_OUTCOME(DONE);

    if (objrdma_failed(&request->super.failure)) {
        return;
    }
    request->active_at = request->client->heard_at;
    if (!request->is_over_for_server) { /* an earlier reply can come late */
        request->super.info = reply->info;
    }
    request->is_over_for_server |= has_failed || (reply->flags & OBJRDMA_WIRE_FLAG_LAST);
    if (has_failed) {
        request->is_exposed &= !(reply->flags & OBJRDMA_WIRE_FLAG_UNTOUCHED);
        objrdma_fail(&request->super.failure, reply->outcome, "%s",
                     (reply->text[0] != '\0') ? reply->text
                                              : ucp_objrdma_outcome_name(reply->outcome));
        return;
    }
    if (!request->is_accepted && (request->super.opening.type == OBJRDMA_WIRE_GET)) {
        learn_length(request);
    }
    request->is_accepted = true;
    if (!(reply->flags & OBJRDMA_WIRE_FLAG_ACCEPTED)) {
        take_answer(request, reply);
    } else if (reply->flags & OBJRDMA_WIRE_FLAG_LAST) {
        distrust(request, "it both asked for more and ended the request");
    }
}
