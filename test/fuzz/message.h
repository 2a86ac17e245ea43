/* What must hold for any bytes that arrive as a control message. The fuzzer and the tests share it.
 */
#ifndef OBJRDMA_FUZZ_MESSAGE_H
#define OBJRDMA_FUZZ_MESSAGE_H

#include "object/message.h"

#include <stdlib.h>
#include <string.h>

static inline const char *fuzz_check_entries(const objrdma_wire_message_t *message)
{
    const char *next = (const char *)message->data;
    size_t left = message->data_length, size;
    objrdma_wire_entry_t entry;

    while ((size = objrdma_wire_decode_entry(next, left, &entry)) > 0) {
        if ((size > left) || (entry.name + strlen(entry.name) + 1 != next + size)) {
            return "an entry does not end with its name";
        }
        next += size;
        left -= size;
    }
    return "";
}

/* Returns "", or the rule that was broken. */
static inline const char *fuzz_check_message(const void *data, size_t size)
{
    objrdma_wire_message_t message;
    const char *why = NULL;
    const ucp_objrdma_outcome_t outcome = objrdma_wire_decode(data, size, &message, &why);
    char *again;
    int differs;

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return (why == NULL) ? "a refusal has no cause" : "";
    }
    if ((strlen(message.bucket) > UCP_OBJRDMA_BUCKET_MAX) ||
        (strlen(message.key) > UCP_OBJRDMA_KEY_MAX) || (objrdma_wire_size(&message) != size)) {
        return "a length is wrong";
    }
    again = (char *)malloc(size);
    if (again == NULL) {
        return "out of memory";
    }
    /* Between the prefix and the checksum lie members whose unknown values are dropped. */
    objrdma_wire_encode(&message, again);
    differs = (memcmp(again, data, OBJRDMA_WIRE_PREFIX_SIZE) != 0) ||
              (memcmp(again + 64, (const char *)data + 64, size - 64) != 0);
    free(again);
    return differs ? "it encodes as other bytes" : fuzz_check_entries(&message);
}

#endif
