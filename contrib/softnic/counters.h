/* SPDX-License-Identifier: BSD-3-Clause */

/* Per-process totals and gauges. All but sn_count_empty_poll() need the process lock. */
#ifndef SOFTNIC_COUNTERS_H
#define SOFTNIC_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define SN_TOTALS(X) \
    X(doorbells) X(send_wrs) X(signaled_wrs) X(inline_wrs) X(fenced_wrs) \
    X(recv_wrs) X(recv_doorbells) \
    X(sends) X(rdma_writes) X(rdma_reads) X(atomics) \
    X(send_bytes) X(rdma_write_bytes) X(rdma_read_bytes) X(inline_bytes) X(copied_bytes) \
    X(send_cqes) X(recv_cqes) X(error_cqes) X(empty_polls) X(cq_events) X(rnr_retries) \
    X(registrations) X(rc_qps_created) X(ud_qps_created) X(dc_qps_created) X(reserved_qpns) \
    X(dci_target_changes) X(dci_resets) \
    X(cm_messages) X(cm_connects) X(cm_accepts) X(cm_rejects) X(cm_disconnects) \
    X(violations) X(faults_fired) X(calls)

#define SN_GAUGES(X) \
    X(qps) X(rc_qps) X(ud_qps) X(dcis) X(dcts) \
    X(contexts) X(pds) X(mrs) X(cqs) X(srqs) X(ahs) X(comp_channels) X(cm_channels) X(cm_ids) \
    X(moved_mrs) X(registered_bytes) X(posted_receives) X(live_reserved_qpns) \
    X(reserved_qpn_blocks)
/* clang-format on */

typedef struct {
    int64_t value;
    int64_t peak;
} sn_gauge_t;

#define SN_DECLARE_TOTAL(name) int64_t name;
#define SN_DECLARE_GAUGE(name) sn_gauge_t name;

typedef struct {
    SN_TOTALS(SN_DECLARE_TOTAL)
    SN_GAUGES(SN_DECLARE_GAUGE)
} sn_counters_t;

extern sn_counters_t sn_counters;

static inline void sn_gauge_add(sn_gauge_t *gauge, int64_t amount)
{
    gauge->value += amount;
    if (gauge->value > gauge->peak) {
        gauge->peak = gauge->value;
    }
}

static inline void sn_count_empty_poll(void)
{
    __atomic_fetch_add(&sn_counters.empty_polls, 1, __ATOMIC_RELAXED);
}

/* -1 if there is none of that name. */
int64_t sn_counter_read(const char *name);

void sn_counters_reset_peaks(void);

/* Logs a violation for each gauge that is not zero. */
void sn_counters_report_leaks(void);

void sn_counters_append_json(const char *path);

/* Logs and counts a misuse that hardware would not report. */
void sn_violation(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
