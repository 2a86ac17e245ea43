/* What the parts of the store share. */
#ifndef OBJRDMA_COMMAND_STORE_PRIVATE_H
#define OBJRDMA_COMMAND_STORE_PRIVATE_H

#include "store/store.h"

#include <stdatomic.h>
#include <sys/stat.h>

#define OWN_DIRECTORY   ".objrdma"
#define LAYOUT_FILE     "layout"
#define NOTES_DIRECTORY OWN_DIRECTORY "/notes"

#define STORE_PATH_MAX  (UCP_OBJRDMA_BUCKET_MAX + UCP_OBJRDMA_KEY_MAX + 2)
#define LEASE_NAME_MAX  40
#define LEASE_HOST_SIZE 9

typedef ucp_objrdma_storage_call_t call_t;
typedef ucp_objrdma_object_info_t info_t;
typedef ucp_objrdma_outcome_t outcome_t;

struct store {
    int top;  /* the served directory */
    int root; /* of the buckets */
    bool is_hidden;
    store_t *hidden;            /* the same, with multipart uploads for buckets; or NULL */
    int uploads;                /* -1 if read-only */
    char host[LEASE_HOST_SIZE]; /* these two tell this machine's uploads from those of others */
    char boot[LEASE_HOST_SIZE];
    _Atomic long next_sweep;
};

typedef struct {
    int fd;
    struct stat status;
} object_t;

/* refusal.c */

outcome_t store_refuse(const call_t *call, outcome_t outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

outcome_t store_refuse_key(const call_t *call, const char *reason);

/* Explains errno. `action` is such as "write the object". */
outcome_t store_fail(const call_t *call, const char *action);

/* names.c */

outcome_t store_check_bucket(const call_t *call);

/* Checks both names, and joins them. */
outcome_t store_path(const call_t *call, char path[STORE_PATH_MAX]);

/* Refuses what is no plain file. */
outcome_t store_check_kind(const call_t *call, const struct stat *status);

/* metadata.c */

/* What a file must still be for its metadata to count. */
typedef struct {
    char text[64];
    size_t length;
} stamp_t;

stamp_t metadata_stamp(const struct stat *status);

/* `fd` may be -1, which leaves the checksum out. */
void metadata_read(int fd, const struct stat *status, info_t *info);

/* Gives a finished file its time and checksum, and completes `info`. Returns 0 or -1. */
int metadata_write(int fd, info_t *info);

bool metadata_is_same_content(const struct stat *first, const struct stat *second);

/* notes.c */

outcome_t store_read_notes(const call_t *call, void *object, char notes[GATEWAY_NOTES_MAX]);

/* For a file that has its final time, and is to have `mode`. Returns 0, or -1 with errno. */
int notes_write(const store_t *store, int fd, mode_t mode, const char *notes);

/* Of a file that is gone. It keeps errno. */
void notes_forget(const store_t *store, const struct stat *status);

/* claim.c */

typedef struct {
    int lock;
    bool has_old;
    struct stat old;
} claim_t;

/* The right to replace or remove `path`, whose directory is `parent`. `guard` may be NULL. */
outcome_t claim_take(const call_t *call, const char *path, int parent, const gateway_guard_t *guard,
                     claim_t *claim);

/* It keeps errno. */
void claim_release(const store_t *store, const claim_t *claim, bool is_old_gone);

/* bucket.c */

outcome_t store_open_bucket(const call_t *call, int *fd_p);
outcome_t store_find_bucket(const call_t *call, int64_t *created_p);
outcome_t store_make_bucket(const call_t *call);
outcome_t store_remove_bucket(const call_t *call);

/* With the empty directories in it, and a hidden store's files. Returns 0, or -1 with errno. */
int store_remove_directory(store_t *store, int parent, const char *name);

/* lease.c */

void lease_start(store_t *store);

/* Makes an upload's file, which is leased while it is open. Returns it, or -1 with errno. */
int lease_create(store_t *store, char name[LEASE_NAME_MAX]);

/* object.c, upload.c and list.c: the callbacks */

outcome_t store_open_object(const call_t *call, info_t *info, void **object_p);
outcome_t store_read(const call_t *call, void *object, uint64_t offset, void *buffer,
                     size_t length);
void store_close_object(const call_t *call, void *object);
outcome_t store_remove(const call_t *call);
outcome_t store_remove_if(const call_t *call, const gateway_guard_t *guard);

outcome_t store_create(const call_t *call, uint64_t size, void **upload_p);
outcome_t store_write(const call_t *call, void *upload, uint64_t offset, const void *buffer,
                      size_t length);
outcome_t store_splice(const call_t *call, void *upload, uint64_t offset, void *object,
                       uint64_t object_offset, size_t length);
outcome_t store_commit(const call_t *call, void *upload, info_t *info);
outcome_t store_commit_if(const call_t *call, void *upload, const char *notes,
                          const gateway_guard_t *guard, info_t *info);
void store_abort(const call_t *call, void *upload);

outcome_t store_list(const call_t *call, ucp_objrdma_listing_t *listing);

#endif
