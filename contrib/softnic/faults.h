/* SPDX-License-Identifier: BSD-3-Clause */

/* Injected faults. docs/softnic.md gives their grammar. */
#ifndef SOFTNIC_FAULTS_H
#define SOFTNIC_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SN_OUTCOME_NONE,
    SN_OUTCOME_ERRNO,
    SN_OUTCOME_STATUS,
    SN_OUTCOME_REJECT,
    SN_OUTCOME_DROP,
    SN_OUTCOME_HOLD,
    SN_OUTCOME_DELAY,
    SN_OUTCOME_SIGNAL,
    SN_OUTCOME_EVENT
} sn_outcome_t;

/* What a fault will do to the one call, request or message that it has matched. */
typedef struct {
    sn_outcome_t outcome;
    int fault;
    int device;
    uint64_t value;
    uint64_t after;
    bool fired;
    uint64_t releases; /* the fault's count when the hold began */
    uint64_t until;    /* the end of a delay */
} sn_effect_t;

/* "group" is the point that stands for this one and its like, or NULL. Device -1 means none. */
sn_effect_t sn_fault_match(const char *group, const char *point, int device, uint64_t bytes);

/*
 * Fires the effect, once, and returns when to ask again: 0 if it delays nothing (any more), or
 * SN_NEVER while it holds. The caller acts on an outcome that is left then.
 */
uint64_t sn_effect_apply(sn_effect_t *effect);

/* The errno value with which a call must fail, or 0. */
int sn_fault_call(const char *name, int device, uint64_t bytes);

/* The same, for a call that only its own name selects. */
int sn_fault_named_call(const char *name, int device);

/* These log why they return -1 or false. */
int sn_fault_arm(const char *text);
bool sn_faults_arm_list(const char *text);
int64_t sn_fault_fired(int number);
int sn_fault_release(int number, bool forget);

int sn_faults_unfired(void);
void sn_faults_report_unfired(void);

#endif
