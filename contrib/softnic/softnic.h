/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Test controls of softnic. docs/softnic.md lists the counters, settings, faults and events.
 *
 * Do not link against softnic. Look the controls up, so that one binary runs on real devices too:
 *
 *     const softnic_control_t *nic = softnic_find();
 *     if (nic == NULL) { skip the test }
 *     int fault = nic->arm("ibv_reg_mr errno=ENOMEM nth=2");
 *
 * Every control is thread-safe and acts on the calling process. A forked child keeps the settings,
 * and starts with no faults and with all counters at zero.
 */
#ifndef SOFTNIC_H
#define SOFTNIC_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Stands for every armed fault in release() and disarm(). */
#define SOFTNIC_ALL_FAULTS (-1)

/* A control that is given a bad name or text says why on standard error and returns -1. */
typedef struct {
    /** "connectx", "roce" or "iwarp". */
    const char *(*profile)(void);

    /** The value of a counter, of a gauge, or of a gauge's peak ("peak_" and its name). */
    int64_t (*counter)(const char *name);

    /** Lowers every peak to its gauge's present value. */
    void (*reset_peaks)(void);

    /** How many violations softnic has logged. */
    int64_t (*violations)(void);

    /**
     * Changes a setting, such as set("DC", "n"); the "SOFTNIC_" prefix is optional. A NULL value
     * restores what the process started with. Objects that exist keep their properties.
     */
    int (*set)(const char *name, const char *value);

    /** Arms a fault, such as "write status=REM_ACCESS_ERR after=4096". Returns its number. */
    int (*arm)(const char *fault);

    /** How many times a fault has fired. */
    int64_t (*fired)(int fault);

    /** How many armed faults have never fired. A test should end with none. */
    int (*unfired)(void);

    /** Lets go of what a "hold" fault is holding. The fault stays armed. */
    int (*release)(int fault);

    /** Releases a fault and forgets it. */
    int (*disarm)(int fault);

    /** Makes something happen now, such as "port_down device=softnic1" or "host_death pid=42". */
    int (*event)(const char *event);
} softnic_control_t;

/** The one symbol behind softnic_find(). */
const softnic_control_t *softnic_control(void);

/** The controls, or NULL if this process does not run on softnic. */
static inline const softnic_control_t *softnic_find(void)
{
    typedef const softnic_control_t *(*entry_t)(void);
    entry_t entry = (entry_t)dlsym(RTLD_DEFAULT, "softnic_control");

    return entry ? entry() : NULL;
}

#ifdef __cplusplus
}
#endif

#endif
