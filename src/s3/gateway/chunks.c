#include "s3/gateway/chunks.h"

#include "s3/common/words.h"

#include <stdio.h>
#include <stdlib.h>

#define CHUNK_SIGNATURE   ";chunk-signature="
#define TRAILER_SIGNATURE "x-amz-trailer-signature:"

static bool refuse(gateway_error_t *error, const char *why)
{
    return gateway_fail(error, GATEWAY_INCOMPLETE_BODY, "the aws-chunked body is broken: %s", why);
}

static void note_claim(gateway_chunks_t *chunks, const char *text)
{
    snprintf(chunks->claimed.text, sizeof(chunks->claimed.text), "%.64s", text + strspn(text, " "));
}

static bool start_link(gateway_chunks_t *chunks, gateway_error_t *error)
{
    return (chunks->signer == NULL) || s3_checksum_start(&chunks->sha256, S3_CHECKSUM_SHA256) ||
           gateway_fail_for_memory(error);
}

static bool check_link(gateway_chunks_t *chunks,
                       bool (*sign)(const s3_signer_t *, const s3_digest_t *, s3_signature_t *),
                       gateway_error_t *error)
{
    s3_digest_t sha256;

    if (chunks->signer == NULL) {
        return true;
    }
    if (!s3_checksum_finish(&chunks->sha256, &sha256) ||
        !sign(chunks->signer, &sha256, &chunks->chain)) {
        return gateway_fail_for_memory(error);
    }

    const bool matches = s3_signature_matches(&chunks->chain, chunks->claimed.text);
    note_claim(chunks, "");
    return matches || gateway_fail(error, GATEWAY_WRONG_SIGNATURE,
                                   "the signature of a chunk or trailer is wrong or missing");
}

static bool read_size(gateway_chunks_t *chunks, gateway_error_t *error)
{
    const size_t digits = strspn(chunks->line, "0123456789abcdefABCDEF");
    const char *rest = chunks->line + digits;

    if ((digits == 0) || (digits > 16) || ((*rest != '\0') && (*rest != ';'))) {
        return refuse(error, "a chunk does not start with its size");
    }
    if (s3_has_prefix(rest, CHUNK_SIGNATURE)) {
        note_claim(chunks, rest + strlen(CHUNK_SIGNATURE));
    }
    chunks->line[digits] = '\0';
    chunks->left = strtoull(chunks->line, NULL, 16);
    chunks->state = (chunks->left > 0) ? GATEWAY_CHUNKS_WAIT_DATA : GATEWAY_CHUNKS_WAIT_TRAILER;
    return start_link(chunks, error) &&
           ((chunks->left > 0) ||
            (check_link(chunks, s3_sigv4_sign_chunk, error) && start_link(chunks, error)));
}

/* Clients differ in where they put empty lines, so only the body's end ends the trailer. */
static bool read_trailer(gateway_chunks_t *chunks, size_t length, gateway_error_t *error)
{
    chunks->trailer_length += length + 1;
    if (chunks->trailer_length > GATEWAY_TRAILER_MAX) {
        return refuse(error, "its trailer is too long");
    }
    if (s3_has_prefix(chunks->line, TRAILER_SIGNATURE)) {
        note_claim(chunks, chunks->line + strlen(TRAILER_SIGNATURE));
    } else if (length > 0) {
        s3_checksum_update(&chunks->sha256, chunks->line, length);
        s3_checksum_update(&chunks->sha256, "\n", 1);
        if (!s3_fields_add_line(&chunks->trailers, chunks->line, length)) {
            return refuse(error, "a line after the last chunk is no header");
        }
    }
    return !chunks->trailers.failed || gateway_fail_for_memory(error);
}

static bool end_line(gateway_chunks_t *chunks, gateway_error_t *error)
{
    size_t length = chunks->line_length;

    length -= (length > 0) && (chunks->line[length - 1] == '\r');
    chunks->line[length] = '\0';
    chunks->line_length = 0;
    switch (chunks->state) {
    case GATEWAY_CHUNKS_WAIT_SIZE:
        return read_size(chunks, error);
    case GATEWAY_CHUNKS_WAIT_LINE_END:
        chunks->state = GATEWAY_CHUNKS_WAIT_SIZE;
        return (length == 0) ? check_link(chunks, s3_sigv4_sign_chunk, error)
                             : refuse(error, "a chunk is longer than its size says");
    default:
        return read_trailer(chunks, length, error);
    }
}

static bool add_to_line(gateway_chunks_t *chunks, char letter, gateway_error_t *error)
{
    if (letter == '\n') {
        return end_line(chunks, error);
    }
    if ((letter == '\0') || (chunks->line_length == GATEWAY_CHUNK_LINE_MAX)) {
        return refuse(error, "there is data where a line should be");
    }
    chunks->line[chunks->line_length++] = letter;
    return true;
}

static bool take_data(gateway_chunks_t *chunks, const char *data, size_t length,
                      gateway_error_t *error)
{
    s3_checksum_update(&chunks->sha256, data, length);
    chunks->left -= length;
    if (chunks->left == 0) {
        chunks->state = GATEWAY_CHUNKS_WAIT_LINE_END;
    }
    return chunks->take(chunks->arg, data, length, error);
}

bool gateway_chunks_feed(gateway_chunks_t *chunks, const char *data, size_t length,
                         gateway_error_t *error)
{
    while (length > 0) {
        const bool is_data = chunks->state == GATEWAY_CHUNKS_WAIT_DATA;
        const size_t count = !is_data ? 1 : (length < chunks->left) ? length : chunks->left;

        if (!(is_data ? take_data(chunks, data, count, error)
                      : add_to_line(chunks, *data, error))) {
            return false;
        }
        data += count;
        length -= count;
    }
    return true;
}

bool gateway_chunks_finish(gateway_chunks_t *chunks, gateway_error_t *error)
{
    if (chunks->state != GATEWAY_CHUNKS_WAIT_TRAILER) {
        return refuse(error, "it ends before its last chunk");
    }
    return end_line(chunks, error) &&
           ((chunks->trailers.count == 0) || check_link(chunks, s3_sigv4_sign_trailer, error));
}

void gateway_chunks_free(gateway_chunks_t *chunks)
{
    s3_checksum_discard(&chunks->sha256);
    s3_fields_free(&chunks->trailers);
}
