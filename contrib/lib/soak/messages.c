#include "messages.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ucp_worker_h worker;
peer_t peers[MEMBERS];
rma_region_t *rma_region;

static ucp_context_h context;
static ucp_mem_h region_memory;
static struct {
    watch_t *watch;
    ucs_status_ptr_t request;
} closings[MEMBERS];

uint64_t pattern_of_note(note_t note)
{
    return dice_roll(&(dice_t){note.tag}) % PATTERN_SHIFT;
}

uint64_t pattern_of_region(who_t owner)
{
    return pattern_of_note((note_t){.slot = owner.slot, .life = owner.life}) / 2;
}

void handle_messages(unsigned id, ucp_am_recv_callback_t callback)
{
    const ucp_am_handler_param_t params = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB,
        .id = id,
        .cb = callback,
    };

    MUST(ucp_worker_set_am_recv_handler(worker, &params));
}

ucs_status_t poll_request(ucs_status_ptr_t *request)
{
    const bool is_request = UCS_PTR_IS_PTR(*request);
    const ucs_status_t status =
        is_request ? ucp_request_check_status(*request) : UCS_PTR_STATUS(*request);

    if (status != UCS_INPROGRESS) {
        if (is_request) {
            ucp_request_free(*request);
        }
        *request = NULL;
    }
    return status;
}

static void on_failure(void *arg, ucp_ep_h ep, ucs_status_t status)
{
    peer_t *peer = arg;

    if ((peer->ep == ep) && (peer->status != UCS_OK)) {
        count_fault(FAULT_ERRORS, 1, "error: %u.%u: a handler ran twice", self.slot, self.life);
    }
    if (board->stage != STAGE_LEAVE) {
        blame(peer->who, "the endpoint", ucs_status_string(status));
    }
    peer->status = status;
}

static bool open_peer(peer_t *peer, unsigned slot)
{
    card_t card;
    who_t who;

    /* After an error with a peer that lives, this waits for its next life. */
    if ((board->slots[slot].ready == peer->who.life) || !read_card(slot, &who, &card)) {
        return false;
    }
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const ucp_address_t *)card.worker_address,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_failure, peer},
    };
    *peer = (peer_t){.who = who, .rma_address = card.rma_address};
    const ucs_status_t status = ucp_ep_create(worker, &params, &peer->ep);
    if (status != UCS_OK) {
        peer->ep = NULL;
        blame(who, "making an endpoint", ucs_status_string(status));
    } else if (ucp_ep_rkey_unpack(peer->ep, card.rkey, &peer->rkey) != UCS_OK) {
        peer->rkey = NULL;
        peer->status = UCS_ERR_UNREACHABLE;
        blame(who, "unpacking the key", "it failed");
    }
    return true;
}

static void close_peer(peer_t *peer)
{
    const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_EP_CLOSE_FLAG_FORCE};

    watch_start(closings[peer->who.slot].watch, "closing the endpoint", peer->who);
    if (peer->rkey != NULL) {
        ucp_rkey_destroy(peer->rkey);
    }
    closings[peer->who.slot].request = ucp_ep_close_nbx(peer->ep, &force);
    peer->ep = NULL;
}

static bool is_closing(unsigned slot)
{
    return closings[slot].watch->since != 0;
}

static bool tend_peer(unsigned slot)
{
    peer_t *peer = &peers[slot];
    const bool is_leaving = board->stage == STAGE_LEAVE;

    if (is_closing(slot)) {
        if ((poll_request(&closings[slot].request) == UCS_INPROGRESS) || !receiver_forget(slot)) {
            return false;
        }
        watch_stop(closings[slot].watch);
        return true;
    }
    if (peer->ep == NULL) {
        return !is_leaving && open_peer(peer, slot);
    }
    /* Not before: a sender that still runs may put into a cancelled receive (docs/using.md). */
    const bool is_dead = board->slots[slot].buried >= peer->who.life;

    /* Operations get no help from the board: the transport must end them. */
    if ((peer->users == 0) && ((peer->status != UCS_OK) || is_dead || is_leaving)) {
        close_peer(peer);
        return true;
    }
    return false;
}

static bool tend(void)
{
    bool has_worked = sender_tend();

    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        has_worked |= (slot != self.slot) && tend_peer(slot);
    }
    return receiver_tend() || has_worked;
}

static bool has_left(void)
{
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        if ((peers[slot].ep != NULL) || is_closing(slot)) {
            return false;
        }
    }
    return board->stage == STAGE_LEAVE;
}

static void *run(void *unused)
{
    struct pollfd events = {.events = POLLIN};

    MUST(ucp_worker_get_efd(worker, &events.fd));
    while (!has_left()) {
        const bool has_progressed = ucp_worker_progress(worker) != 0;

        if (tend() || has_progressed || (ucp_worker_arm(worker) != UCS_OK)) {
            continue;
        }
        /* A timeout does not progress the worker, or it would cover up a lost wake-up. */
        while ((poll(&events, 1, TICK_MS) == 0) && !tend() && !has_left()) {
        }
    }
    return unused;
}

static void open_worker(void)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_RMA |
                                             UCP_FEATURE_WAKEUP};
    const ucp_worker_params_t worker_params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                               .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_config_t *config;
    char threshold[24];

    snprintf(threshold, sizeof(threshold), "%zu", RENDEZVOUS_THRESHOLD);
    MUST(ucp_config_read(NULL, NULL, &config));
    MUST(ucp_config_modify(config, "TLS", "objrdma"));
    MUST(ucp_config_modify(config, "RNDV_THRESH", threshold));
    /* Between them, eager messages of each size are both copied and sent in place. */
    MUST(ucp_config_modify(config, "ZCOPY_THRESH", (self.slot % 2) ? "1024" : "32768"));
    MUST(ucp_config_modify(config, "RNDV_SCHEME", (self.slot % 3) ? "auto" : "put_zcopy"));
    MUST(ucp_init(&params, config, &context));
    ucp_config_release(config);
    MUST(ucp_worker_create(context, &worker_params, &worker));
}

static void copy_to_card(void *field, size_t room, const void *bytes, size_t length)
{
    if (length > room) {
        give_up("write the card", "an address or a key is too long");
    }
    memcpy(field, bytes, length);
}

static void open_region(card_t *card)
{
    rma_region = memset(must_allocate(sizeof(*rma_region)), 1, sizeof(*rma_region));
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = rma_region,
        .length = sizeof(*rma_region),
    };
    void *key;
    size_t length;

    memcpy(rma_region->to_get, pattern_bytes(pattern_of_region(self)), sizeof(rma_region->to_get));
    MUST(ucp_mem_map(context, &params, &region_memory));
    MUST(ucp_rkey_pack(context, region_memory, &key, &length));
    copy_to_card(card->rkey, sizeof(card->rkey), key, length);
    ucp_rkey_buffer_release(key);
    card->rma_address = (uintptr_t)rma_region;
}

static void open_service(card_t *card)
{
    ucp_address_t *address;
    size_t length;

    open_worker();
    open_region(card);
    MUST(ucp_worker_get_address(worker, &address, &length));
    copy_to_card(card->worker_address, sizeof(card->worker_address), address, length);
    ucp_worker_release_address(worker, address);
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        closings[slot].watch = watch_new();
    }
    sender_open();
    receiver_open();
}

static void close_service(void)
{
    ucp_worker_destroy(worker);
    MUST(ucp_mem_unmap(context, region_memory));
    ucp_cleanup(context);
    free(rma_region);
}

const service_t message_service = {open_service, run, close_service};
