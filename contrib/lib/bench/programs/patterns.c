#include "patterns.h"

#include <string.h>

enum {
    WINDOW = 32, /* ucx_perftest's */
    TAG = 1
};

typedef void (*step_t)(contender_t *contender, size_t size);

static bool is_sender(const contender_t *contender)
{
    return !contender->side.partner->is_child;
}

static void send_tagged(contender_t *contender, size_t size)
{
    side_t *side = &contender->side;
    const ucp_request_param_t params = side_send_params(side);

    side_track(side, ucp_tag_send_nbx(side->ep, side->source, size, TAG, &params));
}

static void receive_tagged(contender_t *contender, size_t size)
{
    side_t *side = &contender->side;
    const ucp_request_param_t params = side_receive_params(side);

    side_track(side, ucp_tag_recv_nbx(side->worker, side->target, size, TAG, -1, &params));
}

static void await_tagged(contender_t *contender, size_t size)
{
    receive_tagged(contender, size);
    side_drain_to(&contender->side, 0);
}

static void on_fetched(void *request, ucs_status_t status, size_t length, void *contender)
{
    (void)length;
    CHECK(status);
    ++((contender_t *)contender)->messages;
    ucp_request_free(request);
}

/* As in ucx_perftest, an eager payload is not copied out, but for the bytes that are checked. */
static ucs_status_t on_message(void *arg, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *param)
{
    contender_t *contender = arg;
    side_t *side = &contender->side;
    const ucp_request_param_t params = {
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
        .cb.recv_am = on_fetched,
        .user_data = contender,
    };

    (void)header;
    (void)header_length;
    if (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
        require(!UCS_PTR_IS_ERR(
                    ucp_am_recv_data_nbx(side->worker, data, side->target, length, &params)),
                "ucp_am_recv_data_nbx");
        return UCS_INPROGRESS;
    }
    side->target[0] = ((const char *)data)[0];
    side->target[length - 2] = ((const char *)data)[length - 2];
    ++contender->messages;
    return UCS_OK;
}

static void send_active(contender_t *contender, size_t size)
{
    side_t *side = &contender->side;
    const ucp_request_param_t params = side_send_params(side);

    side_track(side, ucp_am_send_nbx(side->ep, 0, NULL, 0, side->source, size, &params));
}

static void await_active(contender_t *contender, size_t size)
{
    (void)size;
    while (contender->messages == 0) {
        ucp_worker_progress(contender->side.worker);
    }
    --contender->messages;
}

static void put(contender_t *contender, size_t size)
{
    side_t *side = &contender->side;
    const ucp_request_param_t params = side_send_params(side);

    side_track(side,
               ucp_put_nbx(side->ep, side->source, size, side->remote_target, side->rkey, &params));
}

static void put_stamped(contender_t *contender, size_t size)
{
    side_drain_to(&contender->side, 0);
    contender->side.source[size - 1] = (char)++contender->stamp;
    put(contender, size);
}

static void await_stamp(contender_t *contender, size_t size)
{
    const volatile unsigned char *last = (unsigned char *)contender->side.target + size - 1;

    ++contender->stamp;
    while (*last != contender->stamp) {
        ucp_worker_progress(contender->side.worker);
    }
}

static void get(contender_t *contender, size_t size)
{
    side_t *side = &contender->side;
    const ucp_request_param_t params = side_send_params(side);

    side_track(side,
               ucp_get_nbx(side->ep, side->target, size, side->remote_source, side->rkey, &params));
}

static void ping_pong(contender_t *contender, size_t size, unsigned long count, step_t send,
                      step_t await)
{
    while (count-- > 0) {
        (is_sender(contender) ? send : await)(contender, size);
        (is_sender(contender) ? await : send)(contender, size);
    }
}

static void stream(contender_t *contender, size_t size, unsigned long count, step_t step,
                   unsigned window)
{
    while (step != NULL && count-- > 0) {
        side_drain_to(&contender->side, window - 1);
        step(contender, size);
    }
    side_drain_to(&contender->side, 0);
}

static void tag_lat(contender_t *contender, size_t size, unsigned long count)
{
    ping_pong(contender, size, count, send_tagged, await_tagged);
}

static void tag_bw(contender_t *contender, size_t size, unsigned long count)
{
    stream(contender, size, count, is_sender(contender) ? send_tagged : receive_tagged, WINDOW);
}

static void am_lat(contender_t *contender, size_t size, unsigned long count)
{
    ping_pong(contender, size, count, send_active, await_active);
}

static void am_bw(contender_t *contender, size_t size, unsigned long count)
{
    stream(contender, size, count, is_sender(contender) ? send_active : await_active, WINDOW);
}

static void put_lat(contender_t *contender, size_t size, unsigned long count)
{
    ping_pong(contender, size, count, put_stamped, await_stamp);
}

static void put_bw(contender_t *contender, size_t size, unsigned long count)
{
    stream(contender, size, count, is_sender(contender) ? put : NULL, WINDOW);
}

static void get_lat(contender_t *contender, size_t size, unsigned long count)
{
    stream(contender, size, count, is_sender(contender) ? get : NULL, 1);
}

static void get_bw(contender_t *contender, size_t size, unsigned long count)
{
    stream(contender, size, count, is_sender(contender) ? get : NULL, WINDOW);
}

const pattern_t *pattern_named(const char *name)
{
    static const pattern_t patterns[] = {
        {"tag_lat", tag_lat, 2, false},     {"tag_bw", tag_bw, 1, false},
        {"ucp_am_lat", am_lat, 2, false},   {"ucp_am_bw", am_bw, 1, false},
        {"ucp_put_lat", put_lat, 2, false}, {"ucp_put_bw", put_bw, 1, false},
        {"ucp_get_lat", get_lat, 1, true},  {"ucp_get_bw", get_bw, 1, true},
    };

    for (size_t i = 0; i < sizeof(patterns) / sizeof(patterns[0]); ++i) {
        if (strcmp(patterns[i].name, name) == 0) {
            return &patterns[i];
        }
    }
    return NULL;
}

void contender_open(contender_t *contender, const partner_t *partner, size_t largest)
{
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                      UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = 0,
        .cb = on_message,
        .arg = contender,
    };

    side_open(&contender->side, partner, UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_RMA);
    CHECK(ucp_worker_set_am_recv_handler(contender->side.worker, &handler));
    side_share_memory(&contender->side, largest);
    side_meet(&contender->side);
}
