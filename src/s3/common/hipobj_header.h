/* Reading single headers. A call that fails sets ucp_objrdma_last_error, and names the header. */
#ifndef OBJRDMA_S3_HIPOBJ_HEADER_H
#define OBJRDMA_S3_HIPOBJ_HEADER_H

#include "base/error.h"
#include "s3/common/checksum.h"
#include "s3/common/fields.h"

/* Says that the header is missing, or is not what `expected` describes. */
ucs_status_t hipobj_bad_header(const s3_fields_t *headers, const char *name, const char *expected);

ucs_status_t hipobj_read_hex(const s3_fields_t *headers, const char *name, uint64_t least,
                             uint64_t most, uint64_t *value_p);
ucs_status_t hipobj_read_hex32(const s3_fields_t *headers, const char *name, uint32_t least,
                               uint32_t most, uint32_t *value_p);

ucs_status_t hipobj_read_decimal(const s3_fields_t *headers, const char *name, uint64_t *value_p);

/* "<algorithm> <base64>". If it is missing, or no CRC64NVME, the digest is of the kind NONE. */
ucs_status_t hipobj_read_checksum(const s3_fields_t *headers, const char *name,
                                  s3_digest_t *digest);
void hipobj_write_checksum(s3_fields_t *fields, const char *name, const s3_digest_t *digest);

#endif
