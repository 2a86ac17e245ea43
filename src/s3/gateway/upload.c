/*
 * A multipart upload is a hidden bucket that is named by its id. It holds the parts, and an empty
 * object whose notes say what the upload is for. It is open for as long as that record exists.
 */
#include "s3/gateway/objects.h"

#include "s3/common/date.h"
#include "s3/common/uri.h"
#include "s3/common/words.h"
#include "s3/gateway/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RECORD "upload"

_Static_assert(GATEWAY_METADATA_MAX + 3 * (UCP_OBJRDMA_BUCKET_MAX + UCP_OBJRDMA_KEY_MAX) + 256 <
                   GATEWAY_NOTES_MAX,
               "a record fits the notes");

static void format_record(const gateway_target_t *target, const gateway_upload_t *upload,
                          s3_text_t *notes)
{
    gateway_description_format(&upload->description, notes);
    s3_text_add(notes, "upload-path: ");
    s3_uri_encode_object(notes, target->bucket, target->key);
    s3_text_add(notes, "\n");
    if (upload->algorithm != S3_CHECKSUM_NONE) {
        s3_text_printf(notes, "upload-checksum: %s\nupload-checksum-type: %s\n",
                       s3_algorithms[upload->algorithm].name,
                       gateway_checksum_type(upload->is_composite));
    }
}

static bool write_record(const gateway_place_t *place, const char *notes, gateway_error_t *error)
{
    const gateway_storage_t *storage = place->storage;
    ucp_objrdma_object_info_t info = {0};
    void *file;

    return gateway_place_check(place, storage->base.create(&place->call, 0, &file), error) &&
           gateway_place_check(place, storage->commit_if(&place->call, file, notes, NULL, &info),
                               error);
}

bool gateway_upload_create(const gateway_t *gateway, const gateway_target_t *target,
                           gateway_upload_t *upload, gateway_error_t *error)
{
    gateway_place_t place;
    s3_text_t notes = {0};
    uint64_t noise;

    if (getentropy(&noise, sizeof(noise)) != 0) {
        return gateway_fail(error, GATEWAY_INTERNAL_ERROR, "there are no random numbers: %m");
    }
    snprintf(upload->id, sizeof(upload->id), "%016" PRIx64 "%016" PRIx64, (uint64_t)s3_date_now(),
             noise);
    gateway_place_init_hidden(&place, gateway, upload->id, RECORD);
    format_record(target, upload, &notes);

    const bool is_written =
        notes.failed ? gateway_fail_for_memory(error) : write_record(&place, notes.data, error);
    s3_text_free(&notes);
    return is_written;
}

static bool fail_as_unknown(gateway_error_t *error)
{
    return gateway_fail(error, GATEWAY_NO_SUCH_UPLOAD,
                        "the key has no such upload; it may have been completed or aborted");
}

bool gateway_upload_read(const gateway_t *gateway, const char *id, gateway_upload_t *upload,
                         gateway_error_t *error)
{
    const s3_fields_t *notes = &upload->description.headers;
    gateway_error_t cause = {0};
    gateway_place_t place;

    *upload = (gateway_upload_t){0};
    if ((id == NULL) || (strlen(id) != sizeof(upload->id) - 1) ||
        (id[strspn(id, "0123456789abcdef")] != '\0') ||
        (gateway->params.storage.hidden_arg == NULL)) {
        return fail_as_unknown(error);
    }
    memcpy(upload->id, id, sizeof(upload->id));
    gateway_place_init_hidden(&place, gateway, id, RECORD);

    gateway_reader_t *record = gateway_reader_open_at(&place, GATEWAY_NO_SUCH_UPLOAD, &cause);
    if (record == NULL) {
        return gateway_is_not_found(&cause) ? fail_as_unknown(error)
                                            : gateway_fail(error, cause.kind, "%s", cause.message);
    }
    upload->description = record->description;
    record->description = (gateway_description_t){0};
    gateway_reader_close(record);

    const char *path = s3_fields_header(notes, "upload-path");
    upload->algorithm = s3_algorithm_find(s3_fields_header(notes, "upload-checksum"));
    upload->is_composite =
        s3_is_word(s3_fields_header(notes, "upload-checksum-type"), gateway_checksum_type(true));
    return (path != NULL) ? gateway_target_parse(path, &upload->target, error)
                          : fail_as_unknown(error);
}

bool gateway_upload_find(const gateway_t *gateway, const gateway_target_t *target,
                         gateway_upload_t *upload, gateway_error_t *error)
{
    return gateway_upload_read(gateway, gateway_parameter(target, "uploadId"), upload, error) &&
           (((strcmp(upload->target.bucket, target->bucket) == 0) &&
             (strcmp(upload->target.key, target->key) == 0)) ||
            fail_as_unknown(error));
}

void gateway_upload_free(gateway_upload_t *upload)
{
    gateway_description_free(&upload->description);
    gateway_target_free(&upload->target);
}

bool gateway_upload_remove(const gateway_t *gateway, const char *id, gateway_error_t *error)
{
    gateway_place_t place;

    gateway_place_init_hidden(&place, gateway, id, RECORD);

    const ucp_objrdma_outcome_t outcome = place.storage->base.remove(&place.call);
    if (!gateway_is_missing(outcome) && !gateway_place_check(&place, outcome, error)) {
        return false;
    }
    /* A part that lands meanwhile makes this fail. Its writer then comes here too. */
    place.storage->remove_bucket(&place.call);
    return true;
}

bool gateway_upload_check_open(const gateway_t *gateway, const char *id, gateway_error_t *error)
{
    gateway_error_t cause = {0};
    gateway_upload_t upload;
    const bool is_open = gateway_upload_read(gateway, id, &upload, &cause);

    gateway_upload_free(&upload);
    if (gateway_is_not_found(&cause)) {
        gateway_upload_remove(gateway, id, &cause);
    }
    return is_open || gateway_fail(error, cause.kind, "%s", cause.message);
}

int64_t gateway_upload_time(const char *id)
{
    char digits[17];

    snprintf(digits, sizeof(digits), "%.16s", id);
    return (int64_t)strtoull(digits, NULL, 16);
}

void gateway_part_place(gateway_place_t *place, const gateway_t *gateway, const char *id,
                        unsigned number)
{
    char name[sizeof(GATEWAY_PART_PREFIX "4294967295")];

    snprintf(name, sizeof(name), GATEWAY_PART_PREFIX "%05u", number);
    gateway_place_init_hidden(place, gateway, id, name);
}
