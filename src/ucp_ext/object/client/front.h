/*
 * What the client's public calls do for any control plane: ucx:// here, and S3 in src/s3. A plane
 * extends both structures, each as its own first member.
 */
#ifndef UCP_OBJRDMA_FRONT_H
#define UCP_OBJRDMA_FRONT_H

#include "object/client/pins.h"
#include "object/login.h"
#include "object/message.h"
#include "object/outcome.h"
#include "object/timer.h"

/* The others wait their turn, so that one client does not fill a server by itself. */
#define OBJRDMA_CLIENT_RUNNING_MAX 64

typedef struct {
    size_t request_size;
    bool pins_lazily; /* a pin may never need a window */

    /* Takes a new request, whose own members are zero. */
    void (*start)(ucp_objrdma_request_h request);

    /* Stops a request that has just failed, and concludes it. */
    void (*end)(ucp_objrdma_request_h request);

    unsigned (*progress)(ucp_objrdma_client_h client);

    /* Sleeps on the streams' descriptors and on its own. The array has room for one more. */
    void (*sleep)(ucp_objrdma_client_h client, struct pollfd *descriptors, size_t count,
                  double seconds);

    /* Releases the pins and its own members. No request is left. The set-up may have failed. */
    void (*close)(ucp_objrdma_client_h client);
} objrdma_plane_t;

struct ucp_objrdma_client {
    const objrdma_plane_t *plane;
    objrdma_credentials_t credentials;
    objrdma_timer_t timer;
    double timeout;
    unsigned busy_retries;
    objrdma_pins_t pins;

    ucs_list_link_t requests; /* that have not ended, oldest first */
    ucs_list_link_t ended;
    unsigned running;
};

struct ucp_objrdma_request {
    ucp_objrdma_result_t result;
    ucp_objrdma_object_info_t info;
    objrdma_failure_t failure;
    char token[UCP_OBJRDMA_TOKEN_MAX];

    ucs_list_link_t link;
    ucp_objrdma_client_h client;
    objrdma_wire_message_t opening; /* what the caller asked for, in the terms of ucx:// */
    double deadline;
    double deadline_seconds;

    /* The payload: in a pin, or at a stream. */
    uint64_t length; /* of a get, the most that it can be until the object's size is known */
    ucp_objrdma_pin_h pin;
    bool owns_pin;
    uint64_t pin_offset;
    ucp_objrdma_stream_t stream;
    void *stream_arg;
    int stream_fd;
    bool stream_is_blocked;
    bool has_expected_crc;
    uint32_t expected_crc;

    void *page; /* what the entries point into */
    objrdma_wire_entry_t *entries;
};

/* Reads the credentials, the timeout, the retries and the clock. Destroy it even on failure. */
ucs_status_t objrdma_client_init(ucp_objrdma_client_h client, const objrdma_plane_t *plane,
                                 const ucp_objrdma_client_params_t *params);

/* The seconds to wait after that many retries. */
double objrdma_backoff(unsigned retries);

/* Fails a request that has passed its deadline. */
bool objrdma_request_is_overdue(ucp_objrdma_request_h request, const char *server, double now);

/* Gives the memory back, and the result. `is_exposed`: the server may be using the pin's tokens. */
void objrdma_request_conclude(ucp_objrdma_request_h request, bool is_exposed);

/* stream.c. Both return false to be called later, or after noting a failure in the request. */

/* Fills memory for the payload's bytes from `offset`, until `*length_p` is `room` or they end. */
bool objrdma_stream_fill(ucp_objrdma_request_h request, char *memory, size_t room, uint64_t offset,
                         uint64_t *length_p, bool *is_last_p);

bool objrdma_stream_drain(ucp_objrdma_request_h request, char *memory, uint64_t length,
                          uint64_t *delivered_p);

#endif
