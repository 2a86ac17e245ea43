/* What the routes share in writing a reply: its XML, and an object's checksum. */
#include "s3/gateway/exchange.h"

#include "s3/common/uri.h"

s3_text_t *gateway_reply_open(gateway_request_t *request, const char *root)
{
    s3_text_printf(&request->reply.text, "<%s xmlns=\"" S3_XML_NAMESPACE "\">", root);
    return &request->reply.text;
}

void gateway_reply_close(gateway_request_t *request, const char *root)
{
    s3_text_printf(&request->reply.text, "</%s>", root);
}

void gateway_xml_add_readable(s3_text_t *text, const char *name, const char *value)
{
    if (s3_xml_can_hold(value)) {
        s3_xml_add(text, name, value);
        return;
    }
    s3_text_printf(text, "<%s>", name);
    s3_uri_encode_path(text, value);
    s3_text_printf(text, "</%s>", name);
}

void gateway_xml_add_checksum(s3_text_t *text, const gateway_checksum_t *checksum)
{
    if (checksum->digest.algorithm != S3_CHECKSUM_NONE) {
        s3_xml_add(text, s3_algorithms[checksum->digest.algorithm].element,
                   gateway_checksum_format(checksum).text);
    }
}

void gateway_reply_checksum(gateway_request_t *request, const gateway_checksum_t *checksum)
{
    if (checksum->digest.algorithm != S3_CHECKSUM_NONE) {
        gateway_reply_header(request, s3_algorithms[checksum->digest.algorithm].header, "%s",
                             gateway_checksum_format(checksum).text);
        gateway_reply_header(request, "x-amz-checksum-type", "%s",
                             gateway_checksum_type(checksum->parts > 0));
    }
}
