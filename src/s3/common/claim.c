#include "s3/common/claim.h"

#include "s3/common/words.h"

#include <string.h>

#define SEPARATORS ", \t"

typedef struct {
    const char *start; /* NULL if it is absent */
    size_t length;
} piece_t;

#define COPY(to, piece) copy((to), sizeof(to), (piece))

static bool copy(char *to, size_t size, piece_t piece)
{
    if ((piece.length == 0) || (piece.length >= size)) {
        return false;
    }
    *(char *)mempcpy(to, piece.start, piece.length) = '\0';
    return true;
}

/* Cuts off what follows the last "/". It works from the end because an access key may have one. */
static piece_t cut_last_word(piece_t *piece)
{
    const char *const slash = memrchr(piece->start, '/', piece->length);
    const char *const end = piece->start + piece->length;

    if (slash == NULL) {
        return (piece_t){NULL, 0};
    }
    piece->length = slash - piece->start;
    return (piece_t){slash + 1, end - slash - 1};
}

static const char *fill(s3_claim_t *claim, piece_t credential, piece_t names, piece_t signature)
{
    char terminator[sizeof("aws4_request")];
    s3_digest_t bytes;

    if ((credential.start == NULL) || (names.start == NULL) || (signature.start == NULL)) {
        return "it needs a Credential, SignedHeaders and a Signature";
    }
    if (!COPY(terminator, cut_last_word(&credential)) ||
        (strcmp(terminator, "aws4_request") != 0) ||
        !COPY(claim->service, cut_last_word(&credential)) ||
        !COPY(claim->region, cut_last_word(&credential)) ||
        !COPY(claim->day, cut_last_word(&credential)) ||
        (strspn(claim->day, "0123456789") != sizeof(claim->day) - 1) ||
        !COPY(claim->access_key, credential)) {
        return "the Credential is not ACCESS_KEY/YYYYMMDD/REGION/SERVICE/aws4_request";
    }
    if (!COPY(claim->signed_headers, names)) {
        return "SignedHeaders is empty or too long";
    }
    if (!COPY(claim->signature.text, signature) ||
        !s3_digest_parse_hex(S3_CHECKSUM_SHA256, claim->signature.text, &bytes)) {
        return "the Signature is not 64 hex digits";
    }
    claim->signature = s3_digest_hex(&bytes); /* chunks chain from its lower-case form */
    return NULL;
}

const char *s3_claim_from_header(const char *authorization, s3_claim_t *claim)
{
    static const char *const names[] = {"Credential=", "SignedHeaders=", "Signature="};
    const char *next = authorization + strspn(authorization, SEPARATORS);
    size_t length = strcspn(next, SEPARATORS);
    piece_t values[3] = {{0}};

    if ((length != strlen(S3_SIGV4_ALGORITHM)) || (memcmp(next, S3_SIGV4_ALGORITHM, length) != 0)) {
        return "the algorithm is not " S3_SIGV4_ALGORITHM;
    }
    for (;;) {
        size_t i = 0;

        next += length + strspn(next + length, SEPARATORS);
        length = strcspn(next, SEPARATORS);
        if (length == 0) {
            return fill(claim, values[0], values[1], values[2]);
        }
        while ((i < 3) && (strncmp(next, names[i], strlen(names[i])) != 0)) {
            ++i;
        }
        if ((i == 3) || (values[i].start != NULL)) {
            return "it has an unknown or a repeated part";
        }
        values[i] = (piece_t){next + strlen(names[i]), length - strlen(names[i])};
    }
}

static piece_t parameter(const s3_fields_t *query, const char *name)
{
    const char *const value = s3_fields_parameter(query, name);

    return (piece_t){value, (value != NULL) ? strlen(value) : 0};
}

const char *s3_claim_from_query(const s3_fields_t *query, s3_claim_t *claim)
{
    const char *const algorithm = s3_fields_parameter(query, "X-Amz-Algorithm");

    if ((algorithm == NULL) || (strcmp(algorithm, S3_SIGV4_ALGORITHM) != 0)) {
        return "the algorithm is not " S3_SIGV4_ALGORITHM;
    }
    return fill(claim, parameter(query, "X-Amz-Credential"),
                parameter(query, "X-Amz-SignedHeaders"), parameter(query, "X-Amz-Signature"));
}

bool s3_claim_covers(const s3_claim_t *claim, const char *header)
{
    return s3_list_has(claim->signed_headers, ";", header);
}
