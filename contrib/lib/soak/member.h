/* A member: one process that serves the other seven, and is a client of each. */
#ifndef SOAK_MEMBER_H
#define SOAK_MEMBER_H

#include "board.h"

/* `open` fills its part of the card. `run` gets a thread, and returns at STAGE_LEAVE. */
typedef struct {
    void (*open)(card_t *card);
    void *(*run)(void *unused);
    void (*close)(void);
} service_t;

extern const service_t message_service, object_service, rdmo_service;
extern who_t self;

int member_main(unsigned slot);

/* For a call that involves no peer, and so must work. */
#define MUST(call) must((call), #call)
void must(ucs_status_t status, const char *what);

void *must_allocate(size_t size);

#endif
