/*
 * Reading and writing the payload of an S3 call, for a control plane that moves the bytes itself.
 * These block. A reader or writer needs no request, and may pass from one thread to another.
 */
#ifndef OBJRDMA_S3_GATEWAY_PAYLOAD_H
#define OBJRDMA_S3_GATEWAY_PAYLOAD_H

#include "s3/gateway/description.h"
#include "s3/gateway/gateway.h"
#include "s3/gateway/target.h"

typedef struct gateway_reader gateway_reader_t;
typedef struct gateway_writer gateway_writer_t;

/* GetObject: one version of the object, however long it stays open. The target is copied. */
gateway_reader_t *gateway_reader_open(gateway_t *gateway, const gateway_target_t *target,
                                      gateway_error_t *error);

uint64_t gateway_reader_size(const gateway_reader_t *reader);
const char *gateway_reader_etag(const gateway_reader_t *reader);

/* Reads all of `length`. The read that ends a whole object, read in order, checks its checksum. */
bool gateway_reader_read(gateway_reader_t *reader, uint64_t offset, void *buffer, size_t length,
                         gateway_error_t *error);

void gateway_reader_close(gateway_reader_t *reader);

/*
 * PutObject, or UploadPart if the query has partNumber and uploadId. It refuses any other query,
 * a read-only gateway, and a missing bucket or upload. No reader sees anything before the commit.
 */
gateway_writer_t *gateway_writer_open(gateway_t *gateway, const gateway_target_t *target,
                                      uint64_t size, gateway_error_t *error);

/* The next bytes. */
bool gateway_writer_write(gateway_writer_t *writer, const void *data, size_t length,
                          gateway_error_t *error);

/* Fails unless `size` bytes were written. */
bool gateway_writer_commit(gateway_writer_t *writer, gateway_error_t *error);

/* After the commit. */
const char *gateway_writer_etag(const gateway_writer_t *writer);

/* Without a commit, nothing is stored. Both closes take NULL. */
void gateway_writer_close(gateway_writer_t *writer);

#endif
