/* SPDX-License-Identifier: BSD-3-Clause */

/* The controls that softnic.h declares. */
#include "softnic.h"

#include "address.h"
#include "cm.h"
#include "faults.h"
#include "send_queue.h"
#include "world.h"

#define ATTACHED_SCOPE()                                                                           \
    SN_LOCK_SCOPE();                                                                               \
    sn_attach()

static const char *profile(void)
{
    SN_LOCK_SCOPE();

    sn_settings_load();
    return sn_settings.profile->name;
}

static int64_t counter(const char *name)
{
    SN_LOCK_SCOPE();

    return sn_counter_read(name);
}

static void reset_peaks(void)
{
    SN_LOCK_SCOPE();

    sn_counters_reset_peaks();
}

static int64_t violations(void)
{
    return counter("violations");
}

static int set(const char *name, const char *value)
{
    ATTACHED_SCOPE();

    if (!sn_settings_change(name, value)) {
        return -1;
    }
    sn_ports_configure();
    return 0;
}

static int arm(const char *fault)
{
    ATTACHED_SCOPE();

    return sn_fault_arm(fault);
}

static int64_t fired(int fault)
{
    SN_LOCK_SCOPE();

    return sn_fault_fired(fault);
}

static int unfired(void)
{
    SN_LOCK_SCOPE();

    return sn_faults_unfired();
}

static int resume(int fault, bool forget)
{
    ATTACHED_SCOPE();
    int result = sn_fault_release(fault, forget);

    sn_send_queues_retry();
    sn_service_at(sn_cm_serve());
    return result;
}

static int release(int fault)
{
    return resume(fault, false);
}

static int disarm(int fault)
{
    return resume(fault, true);
}

static int event(const char *text)
{
    ATTACHED_SCOPE();

    return sn_world_event_from_text(text) ? 0 : -1;
}

const softnic_control_t *softnic_control(void)
{
    static const softnic_control_t control = {
        .profile = profile,
        .counter = counter,
        .reset_peaks = reset_peaks,
        .violations = violations,
        .set = set,
        .arm = arm,
        .fired = fired,
        .unfired = unfired,
        .release = release,
        .disarm = disarm,
        .event = event,
    };

    return &control;
}
