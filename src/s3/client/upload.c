/* The calls that begin and end a multipart upload. */
#include "s3/client/client.h"

#include "s3/common/xml.h"

#include <stdlib.h>
#include <string.h>

#define CHECKSUM_TYPE "x-amz-checksum-type"
#define FULL_OBJECT   "FULL_OBJECT"

static s3_digest_text_t crc_text(uint32_t crc)
{
    const s3_digest_t digest = s3_digest_of_crc(S3_CHECKSUM_CRC32C, crc);

    return s3_digest_base64(&digest);
}

/* The text of a child of the answer's root, for free(). NULL if it is absent or empty. */
static char *copy_field(const s3_call_t *call, const char *name)
{
    const char *why;
    s3_xml_t *const root =
        s3_xml_parse(s3_text_string(&call->reply.body), call->reply.body.length, &why);
    const char *const text = s3_xml_text(root, name);
    char *const copy = ((text != NULL) && (text[0] != '\0')) ? strdup(text) : NULL;

    s3_xml_free(root);
    return copy;
}

bool s3_upload_create(s3_request_t *request)
{
    const s3_client_t *const client = request->client;
    s3_ask_t ask = s3_request_ask(request, "POST");

    /* An upload that names an algorithm wants it of each part, which hipObject's cannot carry. */
    request->upload.has_checksums =
        request->sees_bytes && ((client->dialect != UCP_OBJRDMA_DIALECT_HIPOBJECT) ||
                                (client->rdma == UCP_OBJRDMA_S3_RDMA_OFF));
    s3_fields_add(&ask.query, "uploads", "");
    if (request->upload.has_checksums) {
        s3_fields_add(&ask.headers, "x-amz-checksum-algorithm", "CRC32C");
        s3_fields_add(&ask.headers, CHECKSUM_TYPE, FULL_OBJECT);
    }
    request->state = S3_REQUEST_WAIT_UPLOAD_ID;
    return s3_request_call(request, &ask, &request->call);
}

bool s3_upload_take_id(s3_request_t *request)
{
    s3_upload_t *const upload = &request->upload;

    if (!s3_request_has_answer(request, request->call)) {
        return false;
    }

    const char *const type = s3_fields_header(&request->call->reply.headers, CHECKSUM_TYPE);

    upload->id = copy_field(request->call, "UploadId");
    if (upload->id == NULL) {
        s3_fail(request, BAD_MESSAGE, "%s began an upload, but gave no id", s3_server(request));
        return false;
    }
    /* An older server would take the whole object's checksum for one of the parts' checksums. */
    upload->has_whole_checksum =
        upload->has_checksums && (type != NULL) && (strcmp(type, FULL_OBJECT) == 0);
    s3_text_add(&upload->parts, "<CompleteMultipartUpload xmlns=\"" S3_XML_NAMESPACE "\">");
    request->state = S3_REQUEST_WAIT_PIECES;
    return true;
}

void s3_upload_add_part(s3_request_t *request, const s3_piece_t *piece)
{
    s3_text_t *const parts = &request->upload.parts;

    if (request->upload.id == NULL) {
        return;
    }
    if (piece->etag[0] == '\0') {
        s3_fail(request, BAD_MESSAGE, "%s took a part, but gave no ETag", s3_server(request));
    }
    s3_text_printf(parts, "<Part><PartNumber>%u</PartNumber><ETag>\"", piece->number);
    s3_xml_escape(parts, piece->etag);
    s3_text_add(parts, "\"</ETag>");
    if (request->upload.has_checksums) {
        s3_xml_add(parts, s3_algorithms[S3_CHECKSUM_CRC32C].element, crc_text(piece->crc).text);
    }
    s3_text_add(parts, "</Part>");
}

bool s3_upload_complete(s3_request_t *request)
{
    s3_upload_t *const upload = &request->upload;
    s3_ask_t ask = s3_request_ask(request, "POST");

    s3_text_add(&upload->parts, "</CompleteMultipartUpload>");
    ask.document = upload->parts;
    upload->parts = (s3_text_t){0};
    s3_fields_add(&ask.query, "uploadId", upload->id);
    s3_fields_add(&ask.headers, "Content-Type", "application/xml");
    if (upload->has_whole_checksum) {
        s3_fields_add(&ask.headers, CHECKSUM_TYPE, FULL_OBJECT);
        s3_fields_add(&ask.headers, s3_algorithms[S3_CHECKSUM_CRC32C].header,
                      crc_text(request->filled_crc).text);
    }
    request->state = S3_REQUEST_WAIT_CLOSING;
    return s3_request_call(request, &ask, &request->call);
}

bool s3_upload_take_result(s3_request_t *request)
{
    if (!s3_request_has_answer(request, request->call)) {
        return false;
    }

    /* The 200 comes before the work. Only a whole document says that the work was done. */
    char *const etag = copy_field(request->call, "ETag");

    if (etag == NULL) {
        s3_fail(request, BAD_MESSAGE, "%s did not say whether it has completed the upload",
                s3_server(request));
        return false;
    }
    s3_request_name_version(request, etag,
                            s3_fields_header(&request->call->reply.headers, "x-amz-version-id"));
    free(etag);
    free(request->upload.id);
    request->upload.id = NULL;
    return true;
}

/* `call` is any of the upload's, and gives its object's names. */
static void abort_upload(const s3_call_t *call, const char *id)
{
    s3_ask_t ask = {.method = "DELETE", .bucket = call->ask.bucket, .key = call->ask.key};
    objrdma_failure_t unheeded = {0};

    s3_fields_add(&ask.query, "uploadId", id);
    s3_call_abandon(&(s3_call_t *){s3_call_start(call->http, &ask, &unheeded)}, NULL);
}

static void abort_once_created(s3_call_t *call)
{
    char *const id = copy_field(call, "UploadId");

    if (id != NULL) {
        abort_upload(call, id);
    }
    free(id);
}

void s3_upload_end(s3_request_t *request)
{
    if ((request->upload.id != NULL) && (request->call != NULL)) {
        abort_upload(request->call, request->upload.id);
    } else if (request->state == S3_REQUEST_WAIT_UPLOAD_ID) {
        s3_call_abandon(&request->call, abort_once_created);
    }
    free(request->upload.id);
    s3_text_free(&request->upload.parts);
    request->upload = (s3_upload_t){0};
}
