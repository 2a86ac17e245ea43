/*
 * usage: beside LIST...
 * One worker, with all the transports of UCX_TLS, exchanges checked messages with several peers at
 * once. Each peer has a context of its own with just one LIST of transports, so nothing can fall
 * back. The peer "self" is the worker itself. It prints each endpoint's lanes.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>

enum {
    MOST_PEERS = 8,
    MOST_BYTES = (1 << 20) + 1
};

typedef struct {
    ucp_context_h context;
    ucp_worker_h worker;
} party_t;

typedef struct {
    const char *name;
    party_t party;
    ucp_ep_h from_hub, to_hub;
    unsigned char there[MOST_BYTES], back[MOST_BYTES];
} peer_t;

static party_t hub;
static peer_t peers[MOST_PEERS];
static int num_peers;

static void require(ucs_status_t status, const char *what)
{
    if (status != UCS_OK) {
        fprintf(stderr, "%s: %s\n", what, ucs_status_string(status));
        exit(EXIT_FAILURE);
    }
}

static party_t open_party(const char *transports)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};
    ucp_config_t *config;
    party_t party;

    require(ucp_config_read(NULL, NULL, &config), "ucp_config_read");
    if (transports != NULL) {
        require(ucp_config_modify(config, "TLS", transports), transports);
    }
    require(ucp_init(&params, config, &party.context), "ucp_init");
    ucp_config_release(config);
    require(ucp_worker_create(party.context, &(ucp_worker_params_t){0}, &party.worker),
            "ucp_worker_create");
    return party;
}

static void close_party(party_t party)
{
    ucp_worker_destroy(party.worker);
    ucp_cleanup(party.context);
}

static ucp_ep_h connect_parties(party_t from, party_t to)
{
    ucp_address_t *address;
    size_t length;
    ucp_ep_h ep;

    require(ucp_worker_get_address(to.worker, &address, &length), "ucp_worker_get_address");
    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                    .address = address};
    require(ucp_ep_create(from.worker, &params, &ep), "ucp_ep_create");
    ucp_worker_release_address(to.worker, address);
    return ep;
}

/* The caller of this program bounds the wait. */
static void finish(ucs_status_ptr_t request, const char *what)
{
    if (!UCS_PTR_IS_PTR(request)) {
        require(UCS_PTR_STATUS(request), what);
        return;
    }
    while (ucp_request_check_status(request) == UCS_INPROGRESS) {
        ucp_worker_progress(hub.worker);
        for (int i = 0; i < num_peers; ++i) {
            ucp_worker_progress(peers[i].party.worker);
        }
    }
    require(ucp_request_check_status(request), what);
    ucp_request_free(request);
}

/* All send from one buffer, which each transport's cache registers. */
static void exchange(size_t length)
{
    static unsigned char source[MOST_BYTES];
    const ucp_request_param_t plain = {0};
    ucs_status_ptr_t requests[MOST_PEERS][4];

    for (size_t i = 0; i < length; ++i) {
        source[i] = (unsigned char)((i + length) % 251 + 1);
    }
    for (int i = 0; i < num_peers; ++i) {
        peer_t *peer = &peers[i];
        const ucp_tag_t there = i;
        const ucp_tag_t back = MOST_PEERS + i;

        requests[i][0] =
            ucp_tag_recv_nbx(peer->party.worker, peer->there, length, there, UINT64_MAX, &plain);
        requests[i][1] = ucp_tag_recv_nbx(hub.worker, peer->back, length, back, UINT64_MAX, &plain);
        requests[i][2] = ucp_tag_send_nbx(peer->from_hub, source, length, there, &plain);
        requests[i][3] = ucp_tag_send_nbx(peer->to_hub, source, length, back, &plain);
    }
    for (int i = 0; i < num_peers; ++i) {
        for (int step = 0; step < 4; ++step) {
            finish(requests[i][step], peers[i].name);
        }
        if (memcmp(source, peers[i].there, length) != 0 ||
            memcmp(source, peers[i].back, length) != 0) {
            fprintf(stderr, "%s: a message of %zu bytes is wrong\n", peers[i].name, length);
            exit(EXIT_FAILURE);
        }
    }
}

int main(int argc, char **argv)
{
    /* Short, one buffer, several buffers, and rendezvous. */
    static const size_t lengths[] = {8, 1000, 20000, MOST_BYTES};
    const ucp_request_param_t plain = {0};

    if (argc < 2 || argc > 1 + MOST_PEERS) {
        fprintf(stderr, "usage: beside LIST... (at most %d)\n", MOST_PEERS);
        return EXIT_FAILURE;
    }

    hub = open_party(NULL);
    for (num_peers = 0; num_peers < argc - 1; ++num_peers) {
        peer_t *peer = &peers[num_peers];

        peer->name = argv[1 + num_peers];
        peer->party = strcmp(peer->name, "self") == 0 ? hub : open_party(peer->name);
        peer->from_hub = connect_parties(hub, peer->party);
        peer->to_hub = connect_parties(peer->party, hub);
    }
    for (size_t i = 0; i < sizeof(lengths) / sizeof(lengths[0]); ++i) {
        exchange(lengths[i]);
    }

    for (int i = 0; i < num_peers; ++i) {
        printf("peer %s is right\n", peers[i].name);
        ucp_ep_print_info(peers[i].from_hub, stdout);
        finish(ucp_ep_close_nbx(peers[i].from_hub, &plain), "closing");
        finish(ucp_ep_close_nbx(peers[i].to_hub, &plain), "closing");
    }
    for (int i = 0; i < num_peers; ++i) {
        if (peers[i].party.worker != hub.worker) {
            close_party(peers[i].party);
        }
    }
    close_party(hub);
    return EXIT_SUCCESS;
}
