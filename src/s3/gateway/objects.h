/* The storage in S3's terms: places, readers, writers and multipart uploads. */
#ifndef OBJRDMA_S3_GATEWAY_OBJECTS_H
#define OBJRDMA_S3_GATEWAY_OBJECTS_H

#include "s3/gateway/conditions.h"
#include "s3/gateway/payload.h"
#include "s3/gateway/proof.h"

/* place.c */

/* The arguments of a storage call. It points into itself, so it cannot be moved. */
typedef struct {
    const gateway_storage_t *storage;
    ucp_objrdma_storage_call_t call;
    char bucket[UCP_OBJRDMA_BUCKET_MAX + 1];
    char key[UCP_OBJRDMA_KEY_MAX + 1];
    char message[GATEWAY_MESSAGE_MAX];
} gateway_place_t;

void gateway_place_init(gateway_place_t *place, const gateway_t *gateway, const char *bucket,
                        const char *key);

/* A file of a multipart upload. The gateway must not be read-only. */
void gateway_place_init_hidden(gateway_place_t *place, const gateway_t *gateway,
                               const char *upload_id, const char *name);

/* Whether the call was done. If not, it fills the error. */
bool gateway_place_check(const gateway_place_t *place, ucp_objrdma_outcome_t outcome,
                         gateway_error_t *error);

/* Whether the outcome says that no object is there, or could be. */
bool gateway_is_missing(ucp_objrdma_outcome_t outcome);

/* Of the object that is open at this place. It ends as the storage's `read_notes` does. */
ucp_objrdma_outcome_t gateway_place_describe(const gateway_place_t *place, void *object,
                                             const ucp_objrdma_object_info_t *info,
                                             gateway_description_t *description);

/* `created_p` may be NULL. */
bool gateway_find_bucket(const gateway_t *gateway, const char *bucket, int64_t *created_p,
                         gateway_error_t *error);

bool gateway_check_writable(const gateway_t *gateway, gateway_error_t *error);

/* Whether the conditions let `old` be replaced or deleted. It is NULL if there is no object. */
bool gateway_check_change(const gateway_conditions_t *conditions, const gateway_description_t *old,
                          gateway_error_t *error);

/* A guard for the storage that asks a request's conditions, and explains a refusal. */
typedef struct {
    gateway_guard_t guard;
    const gateway_place_t *place;
    const gateway_conditions_t *conditions;
    gateway_error_t *error;
} gateway_judge_t;

/* Returns NULL if there are no conditions. */
const gateway_guard_t *gateway_judge_init(gateway_judge_t *judge, const gateway_place_t *place,
                                          const gateway_conditions_t *conditions,
                                          gateway_error_t *error);

/* reader.c */

struct gateway_reader {
    gateway_place_t place;
    void *object;
    gateway_description_t description;
    uint64_t checked; /* the bytes from the start that `crc32c` covers */
    uint32_t crc32c;
};

/* `missing` is the error if there is no such object. */
gateway_reader_t *gateway_reader_open_at(const gateway_place_t *place, gateway_kind_t missing,
                                         gateway_error_t *error);

/* upload.c */

#define GATEWAY_UPLOAD_ID_SIZE 33
#define GATEWAY_PART_PREFIX    "part-"

/* What CreateMultipartUpload has recorded. */
typedef struct {
    char id[GATEWAY_UPLOAD_ID_SIZE]; /* later ones sort later */
    gateway_description_t description;
    gateway_target_t target;
    s3_algorithm_t algorithm;
    bool is_composite;
} gateway_upload_t;

/* Takes the description's headers and the last two members, and gives the id. */
bool gateway_upload_create(const gateway_t *gateway, const gateway_target_t *target,
                           gateway_upload_t *upload, gateway_error_t *error);

/* These two need gateway_upload_free whatever they return. The second takes ?uploadId. */
bool gateway_upload_read(const gateway_t *gateway, const char *id, gateway_upload_t *upload,
                         gateway_error_t *error);
bool gateway_upload_find(const gateway_t *gateway, const gateway_target_t *target,
                         gateway_upload_t *upload, gateway_error_t *error);

void gateway_upload_free(gateway_upload_t *upload);

bool gateway_upload_remove(const gateway_t *gateway, const char *id, gateway_error_t *error);

/* After a part's commit, which may have crossed the upload's end. Then it removes the part. */
bool gateway_upload_check_open(const gateway_t *gateway, const char *id, gateway_error_t *error);

/* When it was created. */
int64_t gateway_upload_time(const char *id);

/* The parts' names sort by number. */
void gateway_part_place(gateway_place_t *place, const gateway_t *gateway, const char *id,
                        unsigned number);

/* writer.c */

/* What it points to must outlive the writer. */
typedef struct {
    uint64_t size;               /* or UCP_OBJRDMA_SIZE_UNKNOWN */
    const s3_fields_t *metadata; /* headers, of which an object keeps some; or NULL */
    gateway_conditions_t conditions;
    gateway_proof_t proof;
} gateway_write_t;

struct gateway_writer {
    const gateway_t *gateway;
    gateway_write_t order;
    gateway_place_t place;
    bool is_part;
    void *upload; /* NULL once it has ended */
    uint64_t written;
    bool has_crc32c;
    uint32_t crc32c;
    gateway_description_t description;
};

/* A part if the target has ?partNumber, else the object. */
gateway_writer_t *gateway_writer_start(const gateway_t *gateway, const gateway_target_t *target,
                                       const gateway_write_t *order, gateway_error_t *error);

/* These two leave `crc32c` to the caller, and the second the proof too. */
bool gateway_writer_append(gateway_writer_t *writer, const void *data, size_t length,
                           gateway_error_t *error);
bool gateway_writer_splice(gateway_writer_t *writer, const gateway_reader_t *reader,
                           gateway_range_t range, gateway_error_t *error);

#endif
