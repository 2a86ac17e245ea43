/*
 * Sends 8-byte puts or active messages between two ifaces of one thread, for callgrind and softnic
 * to count. In `measured`, each side that takes part calls progress once per BURST operations.
 * usage: small_operations TRANSPORT DEVICE:PORT put|am COUNT BURST
 */
#include "uct_host.h"

#include <stdlib.h>
#include <string.h>

enum {
    WARM_UP = 2000
};

typedef struct {
    uct_iface_h sender, receiver;
    uct_ep_h ep;
    bool is_put;
    unsigned long burst;
    uint64_t sent;
    uint64_t target; /* the latest number that has arrived */
    uct_rkey_t rkey;
} stream_t;

static ucs_status_t take_message(void *target, void *data, size_t length, unsigned flags)
{
    (void)length;
    (void)flags;
    memcpy(target, data, sizeof(uint64_t));
    return UCS_OK;
}

static void join(uct_ep_h ep, uct_ep_h other)
{
    char device_address[ADDRESS_SIZE];
    char ep_address[ADDRESS_SIZE];

    CHECK(uct_iface_get_device_address(other->iface, (uct_device_addr_t *)device_address));
    CHECK(uct_ep_get_address(other, (uct_ep_addr_t *)ep_address));
    CHECK(
        uct_ep_connect_to_ep(ep, (uct_device_addr_t *)device_address, (uct_ep_addr_t *)ep_address));
}

static uct_ep_h connect_ifaces(uct_iface_h from, uct_iface_h to)
{
    uct_ep_params_t params = {.field_mask = UCT_EP_PARAM_FIELD_IFACE, .iface = from};
    char address[ADDRESS_SIZE];
    uct_iface_attr_t attr;
    uct_ep_h ep;
    uct_ep_h back;

    CHECK(uct_iface_query(from, &attr));
    if (attr.cap.flags & UCT_IFACE_FLAG_CONNECT_TO_IFACE) {
        CHECK(uct_iface_get_address(to, (uct_iface_addr_t *)address));
        return iface_dial(from, address);
    }

    CHECK(uct_ep_create(&params, &ep));
    params.iface = to;
    CHECK(uct_ep_create(&params, &back));
    join(ep, back);
    join(back, ep);
    return ep;
}

static uct_rkey_t expose(const host_t *host, uint64_t *word)
{
    uct_rkey_bundle_t bundle;
    char packed[256];
    uct_mem_h memory;

    CHECK(uct_md_mem_reg(host->md, word, sizeof(*word), UCT_MD_MEM_ACCESS_RMA, &memory));
    CHECK(uct_md_mkey_pack(host->md, memory, packed));
    CHECK(uct_rkey_unpack(host->component, packed, &bundle));
    return bundle.rkey;
}

static void send_numbers(stream_t *stream, unsigned long count, bool progresses_receiver)
{
    for (const uint64_t last = stream->sent + count; stream->sent < last;) {
        const uint64_t number = stream->sent + 1;
        const ucs_status_t status = stream->is_put
                                        ? uct_ep_put_short(stream->ep, &number, sizeof(number),
                                                           (uintptr_t)&stream->target, stream->rkey)
                                        : uct_ep_am_short(stream->ep, 0, number, NULL, 0);

        require(status == UCS_OK || status == UCS_ERR_NO_RESOURCE, "sending");
        stream->sent += status == UCS_OK;
        if (status != UCS_OK || number % stream->burst == 0) {
            uct_iface_progress(stream->sender);
            if (progresses_receiver) {
                uct_iface_progress(stream->receiver);
            }
        }
    }
}

void measured(stream_t *stream, unsigned long count);

__attribute__((noinline)) void measured(stream_t *stream, unsigned long count)
{
    send_numbers(stream, count, !stream->is_put);
}

int main(int argc, char **argv)
{
    static stream_t stream;

    require(argc == 6, "usage: small_operations TRANSPORT DEVICE:PORT put|am COUNT BURST");
    const host_t host = host_open(argv[1], argv[2]);

    stream.sender = host_open_iface(&host);
    stream.receiver = host_open_iface(&host);
    uct_iface_progress_enable(stream.sender, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    uct_iface_progress_enable(stream.receiver, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    CHECK(uct_iface_set_am_handler(stream.receiver, 0, take_message, &stream.target, 0));
    stream.ep = connect_ifaces(stream.sender, stream.receiver);
    stream.is_put = strcmp(argv[3], "put") == 0;
    stream.burst = strtoul(argv[5], NULL, 10);
    stream.rkey = expose(&host, &stream.target);
    require(stream.burst > 0, "BURST is at least 1");

    send_numbers(&stream, WARM_UP, true);
    measured(&stream, strtoul(argv[4], NULL, 10));

    const double deadline = now() + 60;
    while (*(volatile uint64_t *)&stream.target != stream.sent) {
        uct_iface_progress(stream.sender);
        uct_iface_progress(stream.receiver);
        require(now() < deadline, "waiting for the last number");
    }
    return 0;
}
