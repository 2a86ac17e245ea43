#include "s3/gateway/objects.h"

#include <stdlib.h>

#define OPEN_TRIES 16

static ucp_objrdma_outcome_t try_to_open(gateway_reader_t *reader)
{
    const gateway_place_t *place = &reader->place;
    ucp_objrdma_object_info_t info = {0};

    if (reader->object != NULL) {
        place->storage->base.close(&place->call, reader->object);
        reader->object = NULL;
    }

    const ucp_objrdma_outcome_t outcome =
        place->storage->base.open(&place->call, &info, &reader->object);
    return (outcome == UCP_OBJRDMA_OUTCOME_DONE)
               ? gateway_place_describe(place, reader->object, &info, &reader->description)
               : outcome;
}

static bool open_object(gateway_reader_t *reader, gateway_kind_t missing, gateway_error_t *error)
{
    const gateway_place_t *place = &reader->place;
    ucp_objrdma_outcome_t outcome = UCP_OBJRDMA_OUTCOME_CHANGED;

    for (unsigned i = 0; (outcome == UCP_OBJRDMA_OUTCOME_CHANGED) && (i < OPEN_TRIES); ++i) {
        outcome = try_to_open(reader);
    }
    if (gateway_is_missing(outcome)) {
        return gateway_fail(error, missing, "%s",
                            (outcome == UCP_OBJRDMA_OUTCOME_BAD_KEY) ? place->message
                                                                     : "it does not exist");
    }
    return gateway_place_check(place, outcome, error);
}

gateway_reader_t *gateway_reader_open_at(const gateway_place_t *place, gateway_kind_t missing,
                                         gateway_error_t *error)
{
    gateway_reader_t *reader = calloc(1, sizeof(*reader));

    if (reader == NULL) {
        (void)gateway_fail_for_memory(error);
        return NULL;
    }
    reader->place = *place;
    reader->place.call.bucket = reader->place.bucket;
    reader->place.call.key = reader->place.key;
    reader->place.call.message = reader->place.message;
    if (!open_object(reader, missing, error)) {
        gateway_reader_close(reader);
        return NULL;
    }
    return reader;
}

gateway_reader_t *gateway_reader_open(gateway_t *gateway, const gateway_target_t *target,
                                      gateway_error_t *error)
{
    gateway_place_t place;

    gateway_place_init(&place, gateway, target->bucket, target->key);
    return gateway_find_bucket(gateway, target->bucket, NULL, error)
               ? gateway_reader_open_at(&place, GATEWAY_NO_SUCH_KEY, error)
               : NULL;
}

uint64_t gateway_reader_size(const gateway_reader_t *reader)
{
    return reader->description.info.size;
}

const char *gateway_reader_etag(const gateway_reader_t *reader)
{
    return reader->description.etag;
}

bool gateway_reader_read(gateway_reader_t *reader, uint64_t offset, void *buffer, size_t length,
                         gateway_error_t *error)
{
    const gateway_place_t *place = &reader->place;
    const ucp_objrdma_object_info_t *info = &reader->description.info;

    if (!gateway_place_check(
            place, place->storage->base.read(&place->call, reader->object, offset, buffer, length),
            error)) {
        return false;
    }
    if (offset == 0) {
        reader->checked = reader->crc32c = 0;
    }
    if ((offset != reader->checked) || !(info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C)) {
        return true;
    }
    reader->crc32c = ucp_objrdma_crc32c(reader->crc32c, buffer, length);
    reader->checked += length;
    return (reader->checked < info->size) || (reader->crc32c == info->crc32c) ||
           gateway_fail(error, GATEWAY_INTERNAL_ERROR,
                        "the object's bytes no longer have the CRC32C that was stored with them");
}

void gateway_reader_close(gateway_reader_t *reader)
{
    if (reader == NULL) {
        return;
    }
    if (reader->object != NULL) {
        reader->place.storage->base.close(&reader->place.call, reader->object);
    }
    gateway_description_free(&reader->description);
    free(reader);
}
