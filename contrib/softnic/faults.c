/* SPDX-License-Identifier: BSD-3-Clause */

#include "faults.h"

#include "device.h"
#include "softnic.h"
#include "world.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPACES " \t\r\n"

typedef struct {
    sn_link_t link;
    char text[256];
    const char *point;
    sn_effect_t effect;
    uint64_t nth;
    uint64_t count;
    uint64_t every;
    uint64_t min_bytes;
    uint64_t matches;
    uint64_t taken;
    int64_t fired;
    bool from_environment;
} fault_t;

static const char *const call_points[] = {"call",
                                          "ibv_get_device_list",
                                          "ibv_open_device",
                                          "ibv_query_device",
                                          "ibv_query_port",
                                          "ibv_query_gid",
                                          "ibv_alloc_pd",
                                          "ibv_reg_mr",
                                          "ibv_dereg_mr",
                                          "ibv_create_comp_channel",
                                          "ibv_create_cq",
                                          "ibv_resize_cq",
                                          "ibv_req_notify_cq",
                                          "ibv_create_srq",
                                          "ibv_create_qp",
                                          "ibv_modify_qp",
                                          "ibv_query_qp",
                                          "ibv_create_ah",
                                          "ibv_post_send",
                                          "ibv_post_recv",
                                          "ibv_post_srq_recv",
                                          "mlx5dv_create_qp",
                                          "mlx5dv_reserved_qpn_alloc",
                                          "rdma_get_devices",
                                          "rdma_create_event_channel",
                                          "rdma_create_id",
                                          "rdma_set_option",
                                          "rdma_migrate_id",
                                          "rdma_bind_addr",
                                          "rdma_listen",
                                          "rdma_resolve_addr",
                                          "rdma_resolve_route",
                                          "rdma_init_qp_attr",
                                          "rdma_connect",
                                          "rdma_accept",
                                          "rdma_reject",
                                          "rdma_establish",
                                          "rdma_disconnect",
                                          NULL};
static const char *const request_points[] = {"request", "send", "write", "read", "atomic", NULL};
static const char *const landing_points[] = {"landing", NULL};
static const char *const lookup_points[] = {"cm_addr", "cm_route", NULL};
static const char *const offer_points[] = {"cm_request", "cm_reply", NULL};
static const char *const message_points[] = {"cm_ready", "cm_reject", "cm_disconnect", NULL};

#define ALLOW(outcome) (1U << SN_OUTCOME_##outcome)
#define ALLOW_WAITS    (ALLOW(HOLD) | ALLOW(DELAY))

static const struct {
    const char *const *points;
    unsigned outcomes; /* besides signals and events */
} point_kinds[] = {
    {call_points, ALLOW(ERRNO)},
    {request_points, ALLOW(STATUS) | ALLOW_WAITS},
    {landing_points, ALLOW_WAITS},
    {lookup_points, ALLOW(ERRNO) | ALLOW(DROP) | ALLOW_WAITS},
    {offer_points, ALLOW(REJECT) | ALLOW(DROP) | ALLOW_WAITS},
    {message_points, ALLOW(DROP) | ALLOW_WAITS},
};

/* In the order of enum ibv_wc_status. */
static const char *const status_names[] = {"SUCCESS",
                                           "LOC_LEN_ERR",
                                           "LOC_QP_OP_ERR",
                                           "LOC_EEC_OP_ERR",
                                           "LOC_PROT_ERR",
                                           "WR_FLUSH_ERR",
                                           "MW_BIND_ERR",
                                           "BAD_RESP_ERR",
                                           "LOC_ACCESS_ERR",
                                           "REM_INV_REQ_ERR",
                                           "REM_ACCESS_ERR",
                                           "REM_OP_ERR",
                                           "RETRY_EXC_ERR",
                                           "RNR_RETRY_EXC_ERR",
                                           "LOC_RDD_VIOL_ERR",
                                           "REM_INV_RD_REQ_ERR",
                                           "REM_ABORT_ERR",
                                           "INV_EECN_ERR",
                                           "INV_EEC_STATE_ERR",
                                           "FATAL_ERR",
                                           "RESP_TIMEOUT_ERR",
                                           "GENERAL_ERR",
                                           NULL};

#define ERRNO_ROW(name)                                                                            \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct {
    const char *name;
    int value;
} errno_names[] = {
    ERRNO_ROW(EPERM),        ERRNO_ROW(ENOENT),       ERRNO_ROW(EINTR),
    ERRNO_ROW(EIO),          ERRNO_ROW(EBADF),        ERRNO_ROW(EAGAIN),
    ERRNO_ROW(ENOMEM),       ERRNO_ROW(EACCES),       ERRNO_ROW(EFAULT),
    ERRNO_ROW(EBUSY),        ERRNO_ROW(ENODEV),       ERRNO_ROW(EINVAL),
    ERRNO_ROW(ENFILE),       ERRNO_ROW(EMFILE),       ERRNO_ROW(ENOSPC),
    ERRNO_ROW(ENOSYS),       ERRNO_ROW(ENODATA),      ERRNO_ROW(EOPNOTSUPP),
    ERRNO_ROW(ENOTSUP),      ERRNO_ROW(EADDRINUSE),   ERRNO_ROW(EADDRNOTAVAIL),
    ERRNO_ROW(ENETDOWN),     ERRNO_ROW(ENETUNREACH),  ERRNO_ROW(ECONNRESET),
    ERRNO_ROW(ENOBUFS),      ERRNO_ROW(ENOTCONN),     ERRNO_ROW(ETIMEDOUT),
    ERRNO_ROW(ECONNREFUSED), ERRNO_ROW(EHOSTUNREACH), ERRNO_ROW(EREMOTEIO),
};

static bool parse_positive(const char *text, uint64_t *value)
{
    return sn_parse_number(text, value) && *value > 0;
}

static bool parse_errno(const char *text, uint64_t *value)
{
    for (size_t i = 0; i < SN_COUNT_OF(errno_names); i++) {
        if (strcasecmp(errno_names[i].name, text) == 0) {
            *value = errno_names[i].value;
            return true;
        }
    }
    return parse_positive(text, value) && *value < 4096;
}

static bool parse_status(const char *text, uint64_t *value)
{
    int status = sn_find_word(status_names, strncasecmp(text, "IBV_WC_", 7) == 0 ? text + 7 : text);

    *value = status;
    return status > 0;
}

static bool parse_small(const char *text, uint64_t *value)
{
    return parse_positive(text, value) && *value <= INT32_MAX;
}

static bool parse_count(const char *text, uint64_t *value)
{
    *value = UINT64_MAX;
    return strcasecmp(text, "all") == 0 || parse_positive(text, value);
}

/* A word with no parser takes no value. */
static const struct {
    const char *word;
    sn_outcome_t outcome;
    bool (*parse)(const char *text, uint64_t *value);
    size_t offset;
    uint64_t value;
} words[] = {
    {"errno", SN_OUTCOME_ERRNO, parse_errno, offsetof(fault_t, effect.value), 0},
    {"status", SN_OUTCOME_STATUS, parse_status, offsetof(fault_t, effect.value), 0},
    {"reject", SN_OUTCOME_REJECT, parse_small, offsetof(fault_t, effect.value), 0},
    {"delay", SN_OUTCOME_DELAY, parse_small, offsetof(fault_t, effect.value), 0},
    {"error", SN_OUTCOME_ERRNO, NULL, 0, ETIMEDOUT},
    {"drop", SN_OUTCOME_DROP, NULL, 0, 0},
    {"hold", SN_OUTCOME_HOLD, NULL, 0, 0},
    {"kill", SN_OUTCOME_SIGNAL, NULL, 0, SIGKILL},
    {"stop", SN_OUTCOME_SIGNAL, NULL, 0, SIGSTOP},
    {"after", SN_OUTCOME_NONE, sn_parse_number, offsetof(fault_t, effect.after), 0},
    {"nth", SN_OUTCOME_NONE, parse_positive, offsetof(fault_t, nth), 0},
    {"count", SN_OUTCOME_NONE, parse_count, offsetof(fault_t, count), 0},
    {"every", SN_OUTCOME_NONE, parse_positive, offsetof(fault_t, every), 0},
    {"min_bytes", SN_OUTCOME_NONE, sn_parse_number, offsetof(fault_t, min_bytes), 0},
};

static bool set_outcome(sn_effect_t *effect, sn_outcome_t outcome)
{
    if (outcome == SN_OUTCOME_NONE) {
        return true;
    }
    /* "error" and "errno=" may come together. */
    if (effect->outcome != SN_OUTCOME_NONE &&
        (effect->outcome != outcome || outcome != SN_OUTCOME_ERRNO)) {
        return false;
    }
    effect->outcome = outcome;
    return true;
}

static bool parse_word(fault_t *fault, const char *word, const char *value)
{
    if (value && strcasecmp(word, "device") == 0) {
        fault->effect.device = sn_device_find(value);
        return fault->effect.device >= 0;
    }
    if (!value && sn_world_event_find(word) >= 0) {
        fault->effect.value = sn_world_event_find(word);
        return set_outcome(&fault->effect, SN_OUTCOME_EVENT);
    }
    for (size_t i = 0; i < SN_COUNT_OF(words); i++) {
        if (strcasecmp(words[i].word, word) != 0 || !words[i].parse != !value) {
            continue;
        }
        if (!value && fault->effect.value == 0) {
            fault->effect.value = words[i].value;
        }
        return set_outcome(&fault->effect, words[i].outcome) &&
               (!value || words[i].parse(value, (uint64_t *)((char *)fault + words[i].offset)));
    }
    return false;
}

/* Returns the outcomes that the point allows, or 0. */
static unsigned parse_point(fault_t *fault, const char *word)
{
    for (size_t i = 0; word && i < SN_COUNT_OF(point_kinds); i++) {
        int found = sn_find_word(point_kinds[i].points, word);
        if (found >= 0) {
            fault->point = point_kinds[i].points[found];
            return point_kinds[i].outcomes | ALLOW(SIGNAL) | ALLOW(EVENT);
        }
    }
    return 0;
}

static bool parse_fault(fault_t *fault)
{
    char text[sizeof(fault->text)];
    char *rest;

    memcpy(text, fault->text, sizeof(text));
    unsigned allowed = parse_point(fault, strtok_r(text, SPACES, &rest));
    if (allowed == 0) {
        sn_log("the fault '%s' must start with a point, such as ibv_reg_mr or write", fault->text);
        return false;
    }
    for (char *word; (word = strtok_r(NULL, SPACES, &rest));) {
        char *value = strchr(word, '=');
        if (value) {
            *value++ = '\0';
        }
        if (!parse_word(fault, word, value)) {
            sn_log("in the fault '%s', '%s' is unknown, has a bad value or is a second outcome",
                   fault->text, word);
            return false;
        }
    }
    if (fault->effect.outcome == SN_OUTCOME_NONE && sn_find_word(call_points, fault->point) >= 0) {
        fault->effect.outcome = SN_OUTCOME_ERRNO;
        fault->effect.value = ENOMEM;
    }
    if (!(allowed & (1U << fault->effect.outcome))) {
        sn_log("the fault '%s' needs an outcome that suits %s", fault->text, fault->point);
        return false;
    }
    if (fault->count == 0) {
        fault->count = fault->every ? UINT64_MAX : 1;
    }
    fault->every = sn_max(fault->every, 1);
    fault->nth = fault->nth ? fault->nth : fault->every;
    return true;
}

static int arm(const char *text, bool from_environment)
{
    fault_t *fault = calloc(1, sizeof(*fault));

    if (!fault || strlen(text) >= sizeof(fault->text)) {
        sn_log("the fault '%.80s' is too long to keep", text);
        free(fault);
        return -1;
    }
    snprintf(fault->text, sizeof(fault->text), "%s", text);
    fault->effect.device = -1;
    if (!parse_fault(fault)) {
        free(fault);
        return -1;
    }
    fault->from_environment = from_environment;
    fault->effect.fault = ++sn_self.last_fault;
    sn_list_append(&sn_self.faults, &fault->link);
    return fault->effect.fault;
}

int sn_fault_arm(const char *text)
{
    return arm(text, false);
}

bool sn_faults_arm_list(const char *text)
{
    char list[PATH_MAX];
    char *rest;

    snprintf(list, sizeof(list), "%s", text);
    for (char *item = strtok_r(list, ";", &rest); item; item = strtok_r(NULL, ";", &rest)) {
        item = sn_trim(item);
        if (*item != '\0' && arm(item, true) < 0) {
            return false;
        }
    }
    return true;
}

static fault_t *fault_of(sn_link_t *link)
{
    return SN_CONTAINER(link, fault_t, link);
}

static fault_t *find_fault(int number)
{
    SN_LIST_FOR_EACH(link, &sn_self.faults) {
        if (fault_of(link)->effect.fault == number) {
            return fault_of(link);
        }
    }
    return NULL;
}

sn_effect_t sn_fault_match(const char *group, const char *point, int device, uint64_t bytes)
{
    sn_effect_t effect = {0};

    SN_LIST_FOR_EACH(link, &sn_self.faults) {
        fault_t *fault = fault_of(link);

        if ((strcmp(fault->point, point) != 0 && (!group || strcmp(fault->point, group) != 0)) ||
            (fault->effect.device >= 0 && fault->effect.device != device) ||
            bytes < fault->min_bytes) {
            continue;
        }
        fault->matches++;
        if (effect.outcome == SN_OUTCOME_NONE && fault->taken < fault->count &&
            fault->matches >= fault->nth && (fault->matches - fault->nth) % fault->every == 0) {
            fault->taken++;
            effect = fault->effect;
        }
    }
    return effect;
}

static void fire(sn_effect_t *effect, fault_t *fault)
{
    effect->fired = true;
    effect->until = sn_now() + effect->value * SN_MSEC;
    fault->fired++;
    sn_counters.faults_fired++;
    if (effect->outcome == SN_OUTCOME_SIGNAL) {
        raise((int)effect->value); /* to this thread, so that it goes no step further */
    } else if (effect->outcome == SN_OUTCOME_EVENT) {
        sn_world_event((int)effect->value, effect->device, sn_self.process);
    }
}

uint64_t sn_effect_apply(sn_effect_t *effect)
{
    if (effect->outcome == SN_OUTCOME_NONE) {
        return 0;
    }
    fault_t *fault = find_fault(effect->fault);
    if (fault && !effect->fired) {
        fire(effect, fault);
    }
    switch (fault ? effect->outcome : SN_OUTCOME_NONE) {
    case SN_OUTCOME_ERRNO:
    case SN_OUTCOME_STATUS:
    case SN_OUTCOME_REJECT:
    case SN_OUTCOME_DROP:
        return 0;
    case SN_OUTCOME_HOLD:
        if (effect->releases == fault->effect.releases) {
            return SN_NEVER;
        }
        break;
    case SN_OUTCOME_DELAY:
        if (sn_now() < effect->until) {
            return effect->until;
        }
        break;
    default:
        break;
    }
    effect->outcome = SN_OUTCOME_NONE;
    return 0;
}

static int call_error(sn_effect_t effect)
{
    sn_effect_apply(&effect);
    return effect.outcome == SN_OUTCOME_ERRNO ? (int)effect.value : 0;
}

int sn_fault_call(const char *name, int device, uint64_t bytes)
{
    sn_counters.calls++;
    return call_error(sn_fault_match("call", name, device, bytes));
}

int sn_fault_named_call(const char *name, int device)
{
    return call_error(sn_fault_match(NULL, name, device, UINT64_MAX));
}

static int unknown_fault(int number)
{
    sn_log("no fault %d is armed", number);
    return -1;
}

int64_t sn_fault_fired(int number)
{
    const fault_t *fault = find_fault(number);

    return fault ? fault->fired : unknown_fault(number);
}

int sn_fault_release(int number, bool forget)
{
    if (number != SOFTNIC_ALL_FAULTS && !find_fault(number)) {
        return unknown_fault(number);
    }
    SN_LIST_FOR_EACH(link, &sn_self.faults) {
        fault_t *fault = fault_of(link);

        if (number == SOFTNIC_ALL_FAULTS || number == fault->effect.fault) {
            fault->effect.releases++;
            if (forget) {
                sn_list_remove(&sn_self.faults, link);
                free(fault);
            }
        }
    }
    return 0;
}

int sn_faults_unfired(void)
{
    int count = 0;

    SN_LIST_FOR_EACH(link, &sn_self.faults) {
        count += fault_of(link)->fired == 0;
    }
    return count;
}

void sn_faults_report_unfired(void)
{
    SN_LIST_FOR_EACH(link, &sn_self.faults) {
        if (fault_of(link)->from_environment && fault_of(link)->fired == 0) {
            sn_violation("the fault '%s' never fired", fault_of(link)->text);
        }
    }
}
