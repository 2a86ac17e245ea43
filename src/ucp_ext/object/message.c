#include "object/message.h"

#include "object/outcome.h"

#include <string.h>

#define MAGIC             0x4f424a52 /* "OBJR" */
#define INFO_FIELDS       (2 * UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C - 1)
#define ENTRY_HEADER_SIZE 31

static void put(uint8_t **at, unsigned width, uint64_t value)
{
    while (width-- > 0) {
        *(*at)++ = (uint8_t)(value >> (8 * width));
    }
}

static uint64_t take(const uint8_t **at, unsigned width)
{
    uint64_t value = 0;

    while (width-- > 0) {
        value = (value << 8) | *(*at)++;
    }
    return value;
}

static size_t text_length(const char *text)
{
    return (text != NULL) ? strlen(text) : 0;
}

static void put_text(uint8_t **at, const char *text)
{
    *at = (uint8_t *)stpcpy((char *)*at, (text != NULL) ? text : "") + 1;
}

/* NULL unless the text ends with its only NUL. */
static const char *take_text(const uint8_t **at, size_t length)
{
    const char *text = (const char *)*at;

    *at += length + 1;
    return (memchr(text, '\0', length + 1) == text + length) ? text : NULL;
}

/* A member that is not known may be uninitialised, and must not leave the process. */
static void put_info(uint8_t **at, const ucp_objrdma_object_info_t *info)
{
    const uint64_t known = info->field_mask & INFO_FIELDS;

    put(at, 1, known);
    put(at, 4, (known & UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C) ? info->crc32c : 0);
    put(at, 8, (known & UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE) ? info->size : 0);
    put(at, 8, (known & UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION) ? info->version : 0);
    put(at, 8, (known & UCP_OBJRDMA_OBJECT_INFO_FIELD_MODIFIED) ? info->modified : 0);
}

static void take_info(const uint8_t **at, ucp_objrdma_object_info_t *info)
{
    info->field_mask = take(at, 1) & INFO_FIELDS;
    info->crc32c = take(at, 4);
    info->size = take(at, 8);
    info->version = take(at, 8);
    info->modified = (int64_t)take(at, 8);
}

size_t objrdma_wire_size(const objrdma_wire_message_t *message)
{
    return OBJRDMA_WIRE_HEADER_SIZE + text_length(message->bucket) + 1 + text_length(message->key) +
           1 + text_length(message->text) + 1 + message->data_length;
}

void objrdma_wire_encode(const objrdma_wire_message_t *message, void *bytes)
{
    uint8_t *at = bytes;

    put(&at, 4, MAGIC);
    put(&at, 1, OBJRDMA_WIRE_VERSION);
    put(&at, 1, message->type);
    put(&at, 2, message->flags);
    put(&at, 4, message->sequence);
    put(&at, 4, message->session.slot);
    put(&at, 8, message->session.secret);
    put(&at, 8, message->cookie);
    put(&at, 1, message->outcome);
    put(&at, 1, message->via);
    put(&at, 1, (uint8_t)message->delimiter);
    put_info(&at, &message->info);
    put(&at, 4, message->crc);
    put(&at, 4, message->count);
    put(&at, 8, message->length);
    put(&at, 8, message->offset);
    put(&at, 8, message->size);
    put(&at, 8, message->room);
    put(&at, 2, text_length(message->bucket));
    put(&at, 2, text_length(message->key));
    put(&at, 2, text_length(message->text));
    put(&at, 2, message->data_length);
    put_text(&at, message->bucket);
    put_text(&at, message->key);
    put_text(&at, message->text);
    if (message->data_length > 0) {
        memcpy(at, message->data, message->data_length);
    }
}

/* `at` is at the four lengths. Returns what is wrong, or NULL. */
static const char *take_tail(const uint8_t *at, size_t length, objrdma_wire_message_t *message)
{
    const size_t bucket = take(&at, 2);
    const size_t key = take(&at, 2);
    const size_t text = take(&at, 2);

    message->data_length = take(&at, 2);
    if ((bucket > UCP_OBJRDMA_BUCKET_MAX) || (key > UCP_OBJRDMA_KEY_MAX) ||
        (text > UCP_OBJRDMA_KEY_MAX) || (message->data_length > OBJRDMA_WIRE_DATA_MAX)) {
        return "a field of the message is too long";
    }
    if (length != OBJRDMA_WIRE_HEADER_SIZE + bucket + key + text + 3 + message->data_length) {
        return "the message's length is not that of its fields";
    }
    message->bucket = take_text(&at, bucket);
    message->key = take_text(&at, key);
    message->text = take_text(&at, text);
    message->data = at;
    if ((message->bucket == NULL) || (message->key == NULL) || (message->text == NULL)) {
        return "a string of the message does not end with its only NUL";
    }
    return NULL;
}

static const char *take_body(const uint8_t *at, size_t length, objrdma_wire_message_t *message)
{
    uint8_t outcome, via;

    if (length < OBJRDMA_WIRE_HEADER_SIZE) {
        return "the message is shorter than its header";
    }
    outcome = take(&at, 1);
    via = take(&at, 1);
    if ((outcome > OBJRDMA_OUTCOME_LAST) || (outcome == OBJRDMA_OUTCOME(PENDING))) {
        return "the message has an unknown outcome";
    }
    message->outcome = outcome;
    message->via = (via <= UCP_OBJRDMA_VIA_DC) ? via : UCP_OBJRDMA_VIA_UNKNOWN;
    message->delimiter = (char)take(&at, 1);
    take_info(&at, &message->info);
    message->crc = take(&at, 4);
    message->count = take(&at, 4);
    message->length = take(&at, 8);
    message->offset = take(&at, 8);
    message->size = take(&at, 8);
    message->room = take(&at, 8);
    return take_tail(at, length, message);
}

ucp_objrdma_outcome_t objrdma_wire_decode(const void *bytes, size_t length,
                                          objrdma_wire_message_t *message, const char **why_p)
{
    const uint8_t *at = bytes;
    uint8_t version, type;

    memset(message, 0, sizeof(*message));
    if ((length < OBJRDMA_WIRE_PREFIX_SIZE) || (take(&at, 4) != MAGIC)) {
        *why_p = "the message is not one of objrdma's";
        return OBJRDMA_OUTCOME(BAD_MESSAGE);
    }
    version = take(&at, 1);
    type = take(&at, 1);
    message->flags = take(&at, 2);
    message->sequence = take(&at, 4);
    message->session.slot = take(&at, 4);
    message->session.secret = take(&at, 8);
    message->cookie = take(&at, 8);
    if ((version != OBJRDMA_WIRE_VERSION) || (type < OBJRDMA_WIRE_CHALLENGE) ||
        (type > OBJRDMA_WIRE_CANCEL) || (message->flags & ~OBJRDMA_WIRE_FLAGS)) {
        *why_p = "the message has an unknown version, type or flag; use the same release of "
                 "objrdma on both sides";
        return OBJRDMA_OUTCOME(UNSUPPORTED);
    }
    message->type = type;
    *why_p = take_body(at, length, message);
    return (*why_p == NULL) ? OBJRDMA_OUTCOME(DONE) : OBJRDMA_OUTCOME(BAD_MESSAGE);
}

size_t objrdma_wire_encode_entry(const objrdma_wire_entry_t *entry, void *bytes, size_t room)
{
    const size_t name = strlen(entry->name);
    uint8_t *at = bytes;

    if (room < ENTRY_HEADER_SIZE + name + 1) {
        return 0;
    }
    put_info(&at, &entry->info);
    put(&at, 2, name);
    put_text(&at, entry->name);
    return at - (uint8_t *)bytes;
}

size_t objrdma_wire_decode_entry(const void *bytes, size_t length, objrdma_wire_entry_t *entry)
{
    const uint8_t *at = bytes;
    size_t name;

    if (length < ENTRY_HEADER_SIZE) {
        return 0;
    }
    take_info(&at, &entry->info);
    name = take(&at, 2);
    if ((name > UCP_OBJRDMA_KEY_MAX) || (length < ENTRY_HEADER_SIZE + name + 1)) {
        return 0;
    }
    entry->name = take_text(&at, name);
    return (entry->name != NULL) ? at - (const uint8_t *)bytes : 0;
}
