/* SPDX-License-Identifier: BSD-3-Clause */

/* Does for a dead process what its kernel would. */
#ifndef SOFTNIC_REAPER_H
#define SOFTNIC_REAPER_H

/* Frees the entries of the dead and tells their peers. Returns how many processes live. */
unsigned sn_reap_dead_processes(void);

#endif
