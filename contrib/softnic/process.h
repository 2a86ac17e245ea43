/* SPDX-License-Identifier: BSD-3-Clause */

/* This process as a member of the fabric: its lock, its service thread, fork and exit. */
#ifndef SOFTNIC_PROCESS_H
#define SOFTNIC_PROCESS_H

#include "counters.h"
#include "fabric.h"
#include "list.h"
#include "settings.h"
#include "util.h"

struct sn_context;

typedef struct {
    bool failed;
    bool removed;
    struct sn_context *cm_context; /* the one that every CM id shares */
} sn_device_state_t;

/* All that a forked child must forget. */
typedef struct {
    sn_process_t *process; /* NULL until sn_attach() */
    uint32_t index;
    uint64_t queues_made; /* tells the generators of late mode apart */
    sn_device_state_t devices[SN_DEVICES];
    sn_list_t contexts;
    sn_list_t spare_regions;
    sn_list_t busy_qps;
    bool serving_qps;
    _Atomic uint64_t qps_due; /* when a busy queue pair next has work; 0 if none is busy */
    sn_list_t cm_outbox;
    bool serving_outbox;
    sn_list_t cm_timers;
    uint64_t cm_random;
    sn_list_t faults;
    int last_fault;
    uint64_t service_due;
} sn_self_t;

extern sn_self_t sn_self;

/* Changes in a forked child, whose inherited objects thereby become foreign. */
extern unsigned sn_epoch;

/* The process lock guards all that is not shared. It is recursive and holds off cancellation. */
int sn_lock(void);
void sn_unlock(const int *scope);

#define SN_LOCK_SCOPE() int sn_scope __attribute__((cleanup(sn_unlock), unused)) = sn_lock()

/* Lets go of the process lock until some thread acknowledges an event. */
void sn_wait_for_ack(void);
void sn_announce_ack(void);

/* Joins the fabric, once in each process. */
void sn_attach(void);

/* Makes the service thread run soon after that time. */
void sn_service_at(uint64_t time);

/* Makes no system call. A stopped process is alive. */
bool sn_process_alive(sn_process_t *process);

/* The state of a new queue's generator. */
uint64_t sn_late_generator(void);

/* How long to put something off: 0 unless in late mode. */
uint64_t sn_late_delay(uint64_t *generator);

#endif
