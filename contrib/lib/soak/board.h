/*
 * The memory that the supervisor shares with its members: orders, addresses and counts. It
 * outlives the members, so a kill loses no count. No lock guards it, for the same reason.
 */
#ifndef SOAK_BOARD_H
#define SOAK_BOARD_H

#include "api/ucp_objrdma.h"
#include "gauges.h"
#include "kinds.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#define MEMBERS       8
#define LONG_LIVED    2 /* the first slots are never killed, so that their leaks add up */
#define WATCHES       64
#define PATTERN_SHIFT (1024 * KIB)
#define TICK_MS       20

/* A slot has one process at a time. Its lives count from 1. */
typedef struct {
    unsigned slot, life;
} who_t;

/* How to reach a member. */
typedef struct {
    uint8_t worker_address[512];
    uint8_t rkey[256];
    uint64_t rma_address;
    char object_server[64];
    char rdmo_worker[64];
    struct {
        char ticket[UCP_OBJRDMA_RDMO_TICKET_MAX];
        uint64_t address, key;
    } logs[MEMBERS];
} card_t;

/* What RDMO writes. */
typedef struct {
    _Atomic uint64_t end;
    uint8_t bytes[LARGEST_RDMO + 1];
} log_t;

/* A wait that must end. */
typedef struct {
    _Atomic double since; /* 0 while there is none */
    char what[64];
} watch_t;

typedef struct {
    _Atomic unsigned life;
    _Atomic unsigned ready;  /* the last life that has written its card */
    _Atomic unsigned killed; /* set before the signal, so before any error that it causes */
    _Atomic unsigned buried; /* set once that life can send no more */
    _Atomic unsigned surveyed;
    _Atomic unsigned kinds_done, kinds_served; /* a bit for each */
    gauges_t gauges, gauges_at_start;
    card_t card;
    watch_t watches[WATCHES];
    log_t logs[MEMBERS]; /* here, so that each initiator can check what it wrote */
} slot_t;

typedef enum {
    FAULT_WRONG_BYTES,
    FAULT_HANGS,
    FAULT_LEAKS,
    FAULT_ERRORS, /* that no kill explains */
    FAULT_CRASHES,
    FAULT_UNPROVEN, /* kinds or paths that did no work, or not by RDMA */
    FAULTS
} fault_t;

typedef enum {
    STAGE_TRAFFIC,
    STAGE_REST, /* clients and streams are closed */
    STAGE_LEAVE
} stage_t;

typedef struct {
    _Atomic uint64_t done, bytes, cut;
    _Atomic uint64_t slowest_ms;
} count_t;

typedef struct {
    uint64_t seed;
    char secret[32];
    _Atomic stage_t stage;
    _Atomic unsigned allowed; /* a bit for each kind that may start */
    _Atomic unsigned survey;  /* members answer each new number with their gauges */
    struct {
        _Atomic unsigned wrong_byte; /* a bit for each kind that is still to get one */
        _Atomic bool hang, leak, crash;
    } plant;
    count_t counts[KINDS];
    _Atomic uint64_t objects_on_rc, objects_on_dc;
    _Atomic uint64_t faults[FAULTS];
    slot_t slots[MEMBERS];
    uint8_t noise[PATTERN_SHIFT + LARGEST_OBJECT]; /* every payload is a stretch of it */
} board_t;

extern board_t *board;

/* Returns the descriptor that members inherit and pass to board_join. */
int board_create(uint64_t seed);
void board_join(int descriptor);

bool was_killed(who_t who);

/* Fails if the slot has no living member that is ready. */
bool read_card(unsigned slot, who_t *who, card_t *card);

__attribute__((format(printf, 3, 4))) void count_fault(fault_t fault, uint64_t amount,
                                                       const char *format, ...);

_Noreturn void give_up(const char *what, const char *why);

/* For what sets errno. */
static inline void require(bool holds, const char *what)
{
    if (!holds) {
        give_up(what, strerror(errno));
    }
}

double now(void);
void nap(unsigned milliseconds);

#endif
