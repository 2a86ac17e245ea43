#include "object/client/client.h"

#include <stdlib.h>
#include <string.h>

bool objrdma_request_awaits_answer(ucp_objrdma_request_h request)
{
    for (uint32_t sequence = request->retired; sequence != request->sent; ++sequence) {
        if (!objrdma_request_slot(request, sequence)->is_answered) {
            return true;
        }
    }
    return false;
}

bool objrdma_request_has_all_answers(ucp_objrdma_request_h request)
{
    return request->is_over_for_server && !objrdma_request_awaits_answer(request);
}

static void distrust(ucp_objrdma_request_h request, const char *why)
{
    objrdma_fail(&request->failure, OBJRDMA_OUTCOME(BAD_MESSAGE), "%s answered, but %s",
                 request->client->server.name, why);
}

/* Names must rise from page to page, or a caller's paging would never end. */
static bool read_entries(ucp_objrdma_request_h request, size_t length)
{
    const char *prefix = request->opening.key;
    const char *previous = request->opening.text;
    size_t count = 0;

    for (size_t offset = 0, size; offset < length; offset += size, ++count) {
        objrdma_wire_entry_t entry;

        size = objrdma_wire_decode_entry((char *)request->page + offset, length - offset, &entry);
        if ((size == 0) || (count == request->opening.count) ||
            (strcmp(entry.name, previous) <= 0) ||
            (strncmp(entry.name, prefix, strlen(prefix)) != 0)) {
            return false;
        }
        request->entries[count] = entry;
        previous = entry.name;
    }
    request->result.entries = count;
    return true;
}

static void take_page(ucp_objrdma_request_h request, const objrdma_wire_message_t *reply)
{
    const bool has_more = reply->flags & OBJRDMA_WIRE_FLAG_MORE;

    request->page = malloc(reply->data_length + 1);
    request->entries = calloc(request->opening.count, sizeof(*request->entries));
    if ((request->page == NULL) || (request->entries == NULL)) {
        objrdma_fail(&request->failure, OBJRDMA_OUTCOME(LOCAL_FAILED), "no memory for a listing");
        return;
    }
    memcpy(request->page, reply->data, reply->data_length);
    if (!read_entries(request, reply->data_length) || (has_more && (reply->data_length == 0))) {
        distrust(request, "its listing is malformed or out of order");
        return;
    }
    request->result.more = has_more;
}

/* The client works a get's length out for itself, and holds the server to it. */
static void learn_length(ucp_objrdma_request_h request)
{
    const objrdma_wire_message_t *asked = &request->opening;
    const ucp_objrdma_object_info_t *info = &request->info;
    objrdma_slot_t *first = objrdma_request_slot(request, 0);

    if (!(info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE) || (info->size < asked->offset) ||
        (objrdma_least(asked->size, info->size - asked->offset) > asked->room)) {
        distrust(request, "the size that it gave does not fit the request");
        return;
    }
    request->length = objrdma_least(asked->size, info->size - asked->offset);
    first->length = objrdma_least(first->length, request->length);
    first->is_last = first->length == request->length;
    request->sent_bytes = first->length;
    request->has_sent_last = first->is_last;
}

static void take_answer(ucp_objrdma_request_h request, const objrdma_wire_message_t *reply)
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
        request->result.via = reply->via;
    }
    if (request->opening.type == OBJRDMA_WIRE_LIST) {
        take_page(request, reply);
    }
}

void objrdma_request_take_reply(ucp_objrdma_request_h request, const objrdma_wire_message_t *reply)
{
    const bool has_failed = reply->outcome != OBJRDMA_OUTCOME(DONE);

    if (objrdma_failed(&request->failure)) {
        return;
    }
    request->active_at = request->client->heard_at;
    if (!request->is_over_for_server) { /* an earlier reply can come late */
        request->info = reply->info;
    }
    request->is_over_for_server |= has_failed || (reply->flags & OBJRDMA_WIRE_FLAG_LAST);
    if (has_failed) {
        request->is_exposed &= !(reply->flags & OBJRDMA_WIRE_FLAG_UNTOUCHED);
        objrdma_fail(&request->failure, reply->outcome, "%s",
                     (reply->text[0] != '\0') ? reply->text
                                              : ucp_objrdma_outcome_name(reply->outcome));
        return;
    }
    if (!request->is_accepted && (request->opening.type == OBJRDMA_WIRE_GET)) {
        learn_length(request);
    }
    request->is_accepted = true;
    if (!(reply->flags & OBJRDMA_WIRE_FLAG_ACCEPTED)) {
        take_answer(request, reply);
    } else if (reply->flags & OBJRDMA_WIRE_FLAG_LAST) {
        distrust(request, "it both asked for more and ended the request");
    }
}
