#include "copy/output.h"

#include "base/json.h"
#include "base/text.h"
#include "client/s3.h"
#include "object/timer.h"

#include <inttypes.h>

static bool has_used_http(ucp_objrdma_via_t via)
{
    return (via == UCP_OBJRDMA_VIA_HTTP) || (via == UCP_OBJRDMA_VIA_MIXED);
}

/* A relay has gone by RDMA, or by HTTP, only if both halves have. */
static ucp_objrdma_via_t via_of(const transfer_t *transfer)
{
    const ucp_objrdma_via_t last = transfer_result(transfer)->via;
    const ucp_objrdma_via_t first =
        (transfer->get != NULL) ? ucp_objrdma_request_result(transfer->get)->via : last;

    if ((first != last) && (has_used_http(first) || has_used_http(last))) {
        return UCP_OBJRDMA_VIA_MIXED;
    }
    return (first == UCP_OBJRDMA_VIA_RDMA) ? first : last; /* S3 does not say RC or DC */
}

void output_success(const transfer_t *transfer, const transfer_output_t *output)
{
    const ucp_objrdma_result_t *result = transfer_result(transfer);
    const double seconds = objrdma_now() - transfer->start;
    const char *via = via_name(via_of(transfer));

    if (output->is_verbose) {
        report("copied %s%s%s, CRC32C %08" PRIx32 ", from %s to %s",
               text_of_size((double)result->bytes).text, (via != NULL) ? " via " : "",
               (via != NULL) ? via : "", result->crc32c, transfer->source, transfer->target);
    }
    if (output->json != NULL) {
        json_t *line =
            json_pack("{so so sI sf so ss?}", "source", json_of_text(transfer->source), "target",
                      json_of_text(transfer->target), "bytes", (json_int_t)result->bytes, "seconds",
                      seconds, "crc32c", json_sprintf("%08" PRIx32, result->crc32c), "via", via);

        s3_describe(transfer->get, line);
        s3_describe(transfer->put, line);
        report_status("");
        json_print_line(output->json, line);
        fflush(output->json);
    }
}

void output_token(ucp_objrdma_request_h request)
{
    if ((request != NULL) && (ucp_objrdma_request_result(request)->token[0] != '\0')) {
        report("token %s", ucp_objrdma_request_result(request)->token);
    }
}
