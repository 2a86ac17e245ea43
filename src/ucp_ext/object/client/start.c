/* Checks a caller's parameters, and makes a request of them. */
#include "object/client/front.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(name)        UCP_OBJRDMA_REQUEST_FIELD_##name
#define HAS(params, field) ((params)->field_mask & UCP_OBJRDMA_REQUEST_FIELD_##field)

#define NAME_FIELDS   (FIELD(BUCKET) | FIELD(KEY))
#define COMMON_FIELDS (NAME_FIELDS | FIELD(DEADLINE))
#define MEMORY_FIELDS (FIELD(BUFFER) | FIELD(DMABUF) | FIELD(PIN) | FIELD(STREAM))
#define PAYLOAD_FIELDS                                                                             \
    (COMMON_FIELDS | MEMORY_FIELDS | FIELD(MEMORY_TYPE) | FIELD(STREAM_FD) | FIELD(SIZE))

static const struct {
    const char *name;
    uint64_t fields;
} verbs[] = {
    [OBJRDMA_WIRE_PUT] = {"put", PAYLOAD_FIELDS | FIELD(CRC32C)},
    [OBJRDMA_WIRE_GET] = {"get", PAYLOAD_FIELDS | FIELD(OFFSET) | FIELD(VERSION)},
    [OBJRDMA_WIRE_STAT] = {"stat", COMMON_FIELDS | FIELD(VERSION)},
    [OBJRDMA_WIRE_LIST] = {"list", COMMON_FIELDS | FIELD(START_AFTER) | FIELD(DELIMITER) |
                                       FIELD(MAX_ENTRIES)},
    [OBJRDMA_WIRE_DELETE] = {"delete", COMMON_FIELDS},
};

static ucs_status_t check_fields(objrdma_wire_type_t type,
                                 const ucp_objrdma_request_params_t *params)
{
    const uint64_t misplaced = params->field_mask & ~verbs[type].fields;
    const ucs_status_t status =
        objrdma_check_fields("ucp_objrdma_request_params_t", params->field_mask, FIELD(MAX_ENTRIES),
                             (type == OBJRDMA_WIRE_LIST) ? 0 : NAME_FIELDS);

    if (status != UCS_OK) {
        return status;
    }
    if (misplaced != 0) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a %s does not take the fields 0x%" PRIx64 "; check its field_mask",
                             verbs[type].name, misplaced);
    }
    if ((verbs[type].fields & MEMORY_FIELDS) &&
        (__builtin_popcountll(params->field_mask & MEMORY_FIELDS) != 1)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "a %s takes exactly one of a buffer, a dma-buf, a pin and a stream",
                             verbs[type].name);
    }
    if (HAS(params, MAX_ENTRIES) && (params->max_entries == 0)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "a list's max_entries must not be 0");
    }
    return HAS(params, DEADLINE) ? objrdma_check_seconds("the deadline", params->deadline) : UCS_OK;
}

static ucs_status_t check_name(const char *what, const char *name, size_t longest, bool is_required)
{
    if ((name == NULL) || (is_required && (name[0] == '\0'))) {
        return objrdma_error(UCS_ERR_INVALID_ADDR, "the %s is empty", what);
    }
    if (strlen(name) > longest) {
        return objrdma_error(UCS_ERR_INVALID_ADDR, "the %s has %zu bytes, but the most is %zu",
                             what, strlen(name), longest);
    }
    return UCS_OK;
}

static ucs_status_t use_pin(ucp_objrdma_request_h request,
                            const ucp_objrdma_request_params_t *params, unsigned access)
{
    ucp_objrdma_pin_h pin = params->pin;

    if ((pin == NULL) || (pin->pins != &request->client->pins)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the pin is not one of this client's");
    }
    if (pin->user != NULL) {
        return objrdma_error(UCS_ERR_BUSY, "the pin is in use by another request");
    }
    if (!(pin->params.access & access)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the pin lacks %s access",
                             (access == UCP_OBJRDMA_ACCESS_READ) ? "read" : "write");
    }
    if ((params->memory_offset > pin->params.length) ||
        (params->length > pin->params.length - params->memory_offset)) {
        return objrdma_error(UCS_ERR_OUT_OF_RANGE,
                             "%zu bytes at %" PRIu64 " are not within a pin of %zu", params->length,
                             params->memory_offset, pin->params.length);
    }
    request->pin = pin;
    request->pin_offset = params->memory_offset;
    pin->user = request;
    return UCS_OK;
}

static ucs_status_t use_buffer(ucp_objrdma_request_h request,
                               const ucp_objrdma_request_params_t *params, unsigned access)
{
    ucp_objrdma_window_params_t window = {
        .field_mask = UCP_OBJRDMA_WINDOW_FIELD_LENGTH | UCP_OBJRDMA_WINDOW_FIELD_ACCESS,
        .length = request->length,
        .access = access,
    };

    if (HAS(params, DMABUF)) {
        window.field_mask |= UCP_OBJRDMA_WINDOW_FIELD_DMABUF;
        window.dmabuf_fd = params->dmabuf_fd;
        window.dmabuf_offset = params->memory_offset;
    } else {
        window.field_mask |=
            UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_MEMORY_TYPE;
        window.address = params->buffer;
        window.memory_type = HAS(params, MEMORY_TYPE) ? params->memory_type : UCS_MEMORY_TYPE_HOST;
    }
    request->owns_pin = true;
    return objrdma_pin_create(&request->client->pins, &window, &request->pin);
}

static ucs_status_t read_payload(ucp_objrdma_request_h request,
                                 const ucp_objrdma_request_params_t *params)
{
    objrdma_wire_message_t *opening = &request->opening;
    const bool is_put = opening->type == OBJRDMA_WIRE_PUT;
    const unsigned access = is_put ? UCP_OBJRDMA_ACCESS_READ : UCP_OBJRDMA_ACCESS_WRITE;
    const uint64_t room = HAS(params, STREAM) ? UCP_OBJRDMA_SIZE_UNKNOWN : params->length;
    const uint64_t size = HAS(params, SIZE) ? params->size : UCP_OBJRDMA_SIZE_UNKNOWN;

    if (is_put && !HAS(params, STREAM) && HAS(params, SIZE) && (size != room)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "a put's size differs from its length");
    }
    request->length = objrdma_least(size, room);
    opening->size = is_put ? request->length : size;
    opening->room = is_put ? 0 : room;
    opening->offset = HAS(params, OFFSET) ? params->offset : 0;
    request->has_expected_crc = HAS(params, CRC32C);
    request->expected_crc = HAS(params, CRC32C) ? params->crc32c : 0;
    if (!HAS(params, STREAM)) {
        return HAS(params, PIN) ? use_pin(request, params, access)
                                : use_buffer(request, params, access);
    }
    request->stream = params->stream;
    request->stream_arg = params->stream_arg;
    request->stream_fd = HAS(params, STREAM_FD) ? params->stream_fd : -1;
    return (request->stream != NULL) ? UCS_OK
                                     : objrdma_error(UCS_ERR_INVALID_PARAM, "the stream is NULL");
}

static ucs_status_t allocate(size_t size, objrdma_wire_type_t type,
                             const ucp_objrdma_request_params_t *params,
                             ucp_objrdma_request_h *request_p)
{
    const char *bucket = HAS(params, BUCKET) ? params->bucket : "";
    const char *key = HAS(params, KEY) ? params->key : "";
    const char *after = HAS(params, START_AFTER) ? params->start_after : "";
    const bool needs_names = type != OBJRDMA_WIRE_LIST;
    ucp_objrdma_request_h request;
    char *next;

    if ((check_name("bucket", bucket, UCP_OBJRDMA_BUCKET_MAX, needs_names) != UCS_OK) ||
        (check_name("key", key, UCP_OBJRDMA_KEY_MAX, needs_names) != UCS_OK) ||
        (check_name("start_after", after, UCP_OBJRDMA_KEY_MAX, false) != UCS_OK)) {
        return UCS_ERR_INVALID_ADDR;
    }
    request = calloc(1, size + strlen(bucket) + strlen(key) + strlen(after) + 3);
    if (request == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a request");
    }
    request->opening.type = type;
    request->opening.bucket = next = (char *)request + size;
    request->opening.key = next = stpcpy(next, bucket) + 1;
    request->opening.text = next = stpcpy(next, key) + 1;
    stpcpy(next, after);
    *request_p = request;
    return UCS_OK;
}

static void read_options(ucp_objrdma_request_h request, const ucp_objrdma_request_params_t *params)
{
    objrdma_wire_message_t *opening = &request->opening;

    if (HAS(params, VERSION)) {
        opening->info.field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION;
        opening->info.version = params->version;
    }
    if (opening->type == OBJRDMA_WIRE_LIST) {
        opening->delimiter = HAS(params, DELIMITER) ? params->delimiter : '\0';
        opening->count = objrdma_least(HAS(params, MAX_ENTRIES) ? params->max_entries : UINT32_MAX,
                                       OBJRDMA_WIRE_ENTRIES_MAX);
    }
    request->deadline_seconds = HAS(params, DEADLINE) ? params->deadline : OBJRDMA_NEVER;
    request->deadline = objrdma_timer_now(&request->client->timer) + request->deadline_seconds;
    request->result = (ucp_objrdma_result_t){.outcome = OBJRDMA_OUTCOME(PENDING),
                                             .status = UCS_INPROGRESS,
                                             .message = "",
                                             .info = &request->info,
                                             .token = request->token};
}

static ucs_status_t start(ucp_objrdma_client_h client, objrdma_wire_type_t type,
                          const ucp_objrdma_request_params_t *params,
                          ucp_objrdma_request_h *request_p)
{
    static const ucp_objrdma_request_params_t none;
    ucp_objrdma_request_h request = NULL;
    ucs_status_t status;

    params = (params != NULL) ? params : &none;
    status = check_fields(type, params);
    status =
        (status == UCS_OK) ? allocate(client->plane->request_size, type, params, &request) : status;
    if (status != UCS_OK) {
        return status;
    }
    request->client = client;
    read_options(request, params);
    status = (verbs[type].fields & MEMORY_FIELDS) ? read_payload(request, params) : UCS_OK;
    if (status != UCS_OK) {
        free(request);
        return status;
    }
    ucs_list_add_tail(&client->requests, &request->link);
    client->plane->start(request);
    *request_p = request;
    return UCS_OK;
}

ucs_status_t ucp_objrdma_object_put(ucp_objrdma_client_h client,
                                    const ucp_objrdma_request_params_t *params,
                                    ucp_objrdma_request_h *request_p)
{
    return start(client, OBJRDMA_WIRE_PUT, params, request_p);
}

ucs_status_t ucp_objrdma_object_get(ucp_objrdma_client_h client,
                                    const ucp_objrdma_request_params_t *params,
                                    ucp_objrdma_request_h *request_p)
{
    return start(client, OBJRDMA_WIRE_GET, params, request_p);
}

ucs_status_t ucp_objrdma_object_stat(ucp_objrdma_client_h client,
                                     const ucp_objrdma_request_params_t *params,
                                     ucp_objrdma_request_h *request_p)
{
    return start(client, OBJRDMA_WIRE_STAT, params, request_p);
}

ucs_status_t ucp_objrdma_object_list(ucp_objrdma_client_h client,
                                     const ucp_objrdma_request_params_t *params,
                                     ucp_objrdma_request_h *request_p)
{
    return start(client, OBJRDMA_WIRE_LIST, params, request_p);
}

ucs_status_t ucp_objrdma_object_delete(ucp_objrdma_client_h client,
                                       const ucp_objrdma_request_params_t *params,
                                       ucp_objrdma_request_h *request_p)
{
    return start(client, OBJRDMA_WIRE_DELETE, params, request_p);
}
