#include "s3/gateway/objects.h"

#include "s3/common/xml.h"
#include "s3/gateway/manifest.h"

#include <inttypes.h>
#include <stdlib.h>

/* A part gets its upload's kind of checksum, whether or not the client sends one. */
static bool aim_at_part(gateway_writer_t *writer, const gateway_target_t *target,
                        gateway_error_t *error)
{
    gateway_proof_t *proof = &writer->order.proof;
    gateway_upload_t upload;
    s3_algorithm_t named;
    unsigned number;

    if (!gateway_part_number_parse(gateway_parameter(target, "partNumber"), &number, error) ||
        !gateway_algorithm_of(proof->headers, &named, error)) {
        return false;
    }

    const bool is_found = gateway_upload_find(writer->gateway, target, &upload, error);
    if (is_found) {
        gateway_part_place(&writer->place, writer->gateway, upload.id, number);
        proof->algorithm = upload.algorithm;
        writer->order.conditions = (gateway_conditions_t){0};
    }
    gateway_upload_free(&upload);
    return is_found &&
           ((named == S3_CHECKSUM_NONE) || (proof->algorithm == S3_CHECKSUM_NONE) ||
            (named == proof->algorithm) ||
            gateway_fail(error, GATEWAY_INVALID_REQUEST, "the upload's checksum is %s, not %s",
                         s3_algorithms[proof->algorithm].name, s3_algorithms[named].name));
}

/* Spares the transfer of a put that is sure to fail. The commit asks again. */
static bool judge_early(const gateway_writer_t *writer, gateway_error_t *error)
{
    const gateway_conditions_t *conditions = &writer->order.conditions;
    gateway_error_t cause = {0};

    if (!gateway_conditions_exist(conditions)) {
        return true;
    }

    gateway_reader_t *old = gateway_reader_open_at(&writer->place, GATEWAY_NO_SUCH_KEY, &cause);
    const bool holds =
        ((old != NULL) || gateway_is_not_found(&cause))
            ? gateway_check_change(conditions, (old != NULL) ? &old->description : NULL, error)
            : gateway_fail(error, cause.kind, "%s", cause.message);
    gateway_reader_close(old);
    return holds;
}

/* One that is not would spoil the XML of its bucket's lists. S3 allows control characters. */
static bool check_utf8(const char *key, gateway_error_t *error)
{
    char printable[UCP_OBJRDMA_KEY_MAX + 1] = "";

    for (size_t i = 0; key[i] != '\0'; ++i) {
        printable[i] = (char)(((uint8_t)key[i] < ' ') ? ' ' : key[i]);
    }
    return s3_xml_can_hold(printable) ||
           gateway_fail(error, GATEWAY_INVALID_ARGUMENT, "a key must be UTF-8");
}

static bool aim_at_object(gateway_writer_t *writer, const gateway_target_t *target,
                          gateway_error_t *error)
{
    const s3_fields_t *metadata = writer->order.metadata;

    gateway_place_init(&writer->place, writer->gateway, target->bucket, target->key);
    return check_utf8(writer->place.key, error) &&
           ((metadata == NULL) ||
            gateway_description_keep(&writer->description, metadata, error)) &&
           judge_early(writer, error);
}

gateway_writer_t *gateway_writer_start(const gateway_t *gateway, const gateway_target_t *target,
                                       const gateway_write_t *order, gateway_error_t *error)
{
    gateway_writer_t *writer = calloc(1, sizeof(*writer));

    if (writer == NULL) {
        (void)gateway_fail_for_memory(error);
        return NULL;
    }
    writer->gateway = gateway;
    writer->order = *order;
    writer->has_crc32c = true;
    writer->is_part = gateway_parameter(target, "partNumber") != NULL;

    const gateway_place_t *place = &writer->place;
    if (!gateway_check_writable(gateway, error) ||
        !gateway_find_bucket(gateway, target->bucket, NULL, error) ||
        !(writer->is_part ? aim_at_part : aim_at_object)(writer, target, error) ||
        !gateway_proof_start(&writer->order.proof, error) ||
        !gateway_place_check(
            place, place->storage->base.create(&place->call, order->size, &writer->upload),
            error)) {
        gateway_writer_close(writer);
        return NULL;
    }
    return writer;
}

gateway_writer_t *gateway_writer_open(gateway_t *gateway, const gateway_target_t *target,
                                      uint64_t size, gateway_error_t *error)
{
    const bool is_part = gateway_parameter(target, "partNumber") != NULL;

    return gateway_target_check_query(target, is_part ? "partNumber uploadId" : "", error)
               ? gateway_writer_start(gateway, target, &(gateway_write_t){.size = size}, error)
               : NULL;
}

static bool advance(gateway_writer_t *writer, uint64_t length, gateway_error_t *error)
{
    if (length > writer->order.size - writer->written) {
        return gateway_fail(error, GATEWAY_INCOMPLETE_BODY,
                            "more came than the %" PRIu64 " bytes that were announced",
                            writer->order.size);
    }
    writer->written += length;
    return true;
}

bool gateway_writer_append(gateway_writer_t *writer, const void *data, size_t length,
                           gateway_error_t *error)
{
    const gateway_place_t *place = &writer->place;
    const uint64_t offset = writer->written;

    gateway_proof_update(&writer->order.proof, data, length);
    return advance(writer, length, error) &&
           gateway_place_check(
               place,
               place->storage->base.write(&place->call, writer->upload, offset, data, length),
               error);
}

bool gateway_writer_write(gateway_writer_t *writer, const void *data, size_t length,
                          gateway_error_t *error)
{
    writer->crc32c = ucp_objrdma_crc32c(writer->crc32c, data, length);
    return gateway_writer_append(writer, data, length, error);
}

bool gateway_writer_splice(gateway_writer_t *writer, const gateway_reader_t *reader,
                           gateway_range_t range, gateway_error_t *error)
{
    const gateway_place_t *place = &writer->place;
    const uint64_t offset = writer->written;

    return advance(writer, range.length, error) &&
           gateway_place_check(place,
                               place->storage->splice(&place->call, writer->upload, offset,
                                                      reader->object, range.offset, range.length),
                               error);
}

static bool store(gateway_writer_t *writer, const char *notes, gateway_error_t *error)
{
    const gateway_place_t *place = &writer->place;
    gateway_judge_t judge;
    ucp_objrdma_object_info_t info = {
        .field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE |
                      (writer->has_crc32c ? UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C : 0),
        .size = writer->written,
        .crc32c = writer->crc32c};
    const ucp_objrdma_outcome_t outcome = place->storage->commit_if(
        &place->call, writer->upload, notes,
        gateway_judge_init(&judge, place, &writer->order.conditions, error), &info);

    writer->upload = NULL;
    gateway_description_complete(&writer->description, &info);
    return (!writer->is_part || gateway_upload_check_open(writer->gateway, place->bucket, error)) &&
           gateway_place_check(place, outcome, error);
}

bool gateway_writer_commit(gateway_writer_t *writer, gateway_error_t *error)
{
    const uint64_t size = writer->order.size;
    s3_text_t notes = {0};

    if ((size != UCP_OBJRDMA_SIZE_UNKNOWN) && (writer->written != size)) {
        return gateway_fail(error, GATEWAY_INCOMPLETE_BODY,
                            "%" PRIu64 " bytes came, but %" PRIu64 " were announced",
                            writer->written, size);
    }
    if (!gateway_proof_finish(&writer->order.proof, writer->crc32c, &writer->description, error)) {
        return false;
    }
    gateway_description_format(&writer->description, &notes);

    const bool is_stored = notes.failed ? gateway_fail_for_memory(error)
                                        : store(writer, s3_text_string(&notes), error);
    s3_text_free(&notes);
    return is_stored;
}

const char *gateway_writer_etag(const gateway_writer_t *writer)
{
    return writer->description.etag;
}

void gateway_writer_close(gateway_writer_t *writer)
{
    if (writer == NULL) {
        return;
    }
    if (writer->upload != NULL) {
        writer->place.storage->base.abort(&writer->place.call, writer->upload);
    }
    gateway_proof_free(&writer->order.proof);
    gateway_description_free(&writer->description);
    free(writer);
}
