/* What the files of import/ share. */
#ifndef UCP_OBJRDMA_IMPORTER_H
#define UCP_OBJRDMA_IMPORTER_H

#include "api/remote.h"
#include "import/template.h"
#include "uct/objrdma/base/list.h"

typedef struct objrdma_channel objrdma_channel_t;

/* Where tokens with one address and secret lead. It lives while a channel or a task refers to it.
 */
typedef struct {
    objrdma_target_t target;
    unsigned num_users;
    objrdma_channel_t *shared; /* the channel for the next token, or NULL */
    objrdma_channel_t *solo;   /* the one on which tasks are tried again, or NULL */
    ucs_list_link_t retries;   /* tasks that wait for their turn on it */
    bool is_retrying;
} objrdma_host_t;

/* One UCP endpoint, and so one connection. */
struct objrdma_channel {
    ucp_objrdma_importer_h importer;
    objrdma_host_t *host;
    objrdma_import_t *import;
    ucp_ep_h ep;
    ucs_status_t status; /* as UCP's error handler gave it */
    unsigned num_users;
    bool is_idle;
    double idle_since;
    ucs_list_link_t node; /* in `idle` or `broken`, while it has no users */
};

struct ucp_objrdma_remote {
    objrdma_channel_t *channel;
    ucp_rkey_h rkey;
    uint64_t address;
    uint64_t length;
    unsigned access;
};

struct ucp_objrdma_importer {
    const objrdma_ext_t *ext;
    ucp_worker_h worker;
    objrdma_template_t template;
    unsigned max_idle;
    double idle_time;
    uint64_t dc_key;
    ucp_objrdma_clock_t clock;
    void *clock_arg;

    void *hosts;            /* a tsearch tree */
    ucs_list_link_t idle;   /* channels, longest idle first */
    ucs_list_link_t broken; /* channels */
    unsigned num_idle;
    unsigned num_closing;

    ucs_list_link_t tasks;    /* that have not ended */
    ucs_list_link_t stopped;  /* whose attempt is over, and has to be judged */
    ucs_list_link_t finished; /* that wait to be polled */
    ucs_list_link_t polled;   /* whose messages the caller may still read */
    double next_deadline;
    unsigned depth; /* of calls that a user's callback must not run inside */
    bool is_closing;
};

static inline double objrdma_importer_now(ucp_objrdma_importer_h importer)
{
    return importer->clock(importer->clock_arg);
}

/* host.c */
ucs_status_t objrdma_host_get(ucp_objrdma_importer_h importer,
                              const ucp_objrdma_token_attr_t *token, objrdma_host_t **host_p);
void objrdma_host_put(ucp_objrdma_importer_h importer, objrdma_host_t *host);

/* channel.c */

/* Uses the channel in `*slot`, one of the host's two, or puts a new one there. */
ucs_status_t objrdma_channel_get(ucp_objrdma_importer_h importer, objrdma_host_t *host,
                                 objrdma_channel_t **slot);
void objrdma_channel_put(objrdma_channel_t *channel);
ucs_status_t objrdma_channel_status(const objrdma_channel_t *channel);
ucp_objrdma_via_t objrdma_channel_via(const objrdma_channel_t *channel);

/* Closes the broken channels, and the idle ones past the cap or idle since `time`. */
unsigned objrdma_channels_close_unused(ucp_objrdma_importer_h importer, double time);

/* remote.c */
ucs_status_t objrdma_token_read(const char *text, ucp_objrdma_token_attr_t *token);
ucs_status_t objrdma_remote_init(ucp_objrdma_importer_h importer, objrdma_host_t *host,
                                 objrdma_channel_t **slot, const ucp_objrdma_token_attr_t *token,
                                 ucp_objrdma_remote_h remote);
void objrdma_remote_cleanup(ucp_objrdma_remote_h remote);

/* task.c */

/* Judges stopped tasks and runs their callbacks, unless that has to wait. Returns how many. */
unsigned objrdma_tasks_settle(ucp_objrdma_importer_h importer);
void objrdma_tasks_expire(ucp_objrdma_importer_h importer, double now);
void objrdma_tasks_cancel_all(ucp_objrdma_importer_h importer);
void objrdma_tasks_free(ucs_list_link_t *list);

#endif
