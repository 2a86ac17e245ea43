/* SPDX-License-Identifier: BSD-3-Clause */

/* Events that strike a host, a port or a device. */
#ifndef SOFTNIC_WORLD_H
#define SOFTNIC_WORLD_H

#include "layout.h"

/* An event's number, or -1. */
int sn_world_event_find(const char *name);

/* Device -1 means both. */
void sn_world_event(int event, int device, sn_process_t *process);

/* Parses "NAME [device=NAME] [pid=N]" and makes it happen. Logs why it returns false. */
bool sn_world_event_from_text(const char *text);

#endif
