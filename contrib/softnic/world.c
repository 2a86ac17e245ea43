/* SPDX-License-Identifier: BSD-3-Clause */

#include "world.h"

#include "address.h"
#include "cm.h"
#include "qp.h"

#include <stdio.h>
#include <string.h>

/* The first four touch only the shared entry, so they can strike another process. */
enum {
    PARTITION,
    HEAL,
    HOST_DEATH,
    SUSPEND,
    PORT_DOWN,
    PORT_UP,
    GID_MOVE,
    DEVICE_FATAL,
    DEVICE_REMOVE,
    DEVICE_RESTORE
};

static const char *const event_names[] = {
    "partition", "heal",         "host_death",    "suspend",        "port_down", "port_up",
    "gid_move",  "device_fatal", "device_remove", "device_restore", NULL};

int sn_world_event_find(const char *name)
{
    return sn_find_word(event_names, name);
}

static void announce(int device, enum ibv_event_type type)
{
    SN_LIST_FOR_EACH(link, &sn_self.contexts) {
        sn_context_t *context = SN_CONTAINER(link, sn_context_t, link);

        if (context->device != device || context->failed) {
            continue;
        }
        sn_fifo_post(context->async.name, (sn_notice_t){.type = type});
        if (type == IBV_EVENT_DEVICE_FATAL) {
            context->failed = true;
            SN_LIST_FOR_EACH(qp, &context->qps) {
                sn_qp_fail(SN_CONTAINER(qp, sn_qp_t, context_link));
            }
        }
    }
}

static void set_port_down(int device, bool down)
{
    if (atomic_exchange(&sn_self.process->ports[device].down, down) != down) {
        announce(device, down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
    }
}

static void fail_device(int device)
{
    sn_self.devices[device].failed = true;
    sn_self.process->ports[device].down = true;
    announce(device, IBV_EVENT_DEVICE_FATAL);
}

static void restore_device(int device)
{
    if (sn_self.devices[device].failed) {
        sn_self.devices[device] = (sn_device_state_t){0};
    }
    sn_self.process->host_dead = false;
    sn_self.process->ports[device].partitioned = false;
    set_port_down(device, false);
}

static void strike(int event, int device, sn_process_t *process)
{
    switch (event) {
    case PARTITION:
    case HEAL:
        process->ports[device].partitioned = event == PARTITION;
        break;
    case HOST_DEATH:
        process->host_dead = true;
        break;
    case PORT_DOWN:
    case PORT_UP:
        set_port_down(device, event == PORT_DOWN || sn_self.devices[device].failed);
        break;
    case GID_MOVE:
        sn_port_move_gids(device);
        announce(device, IBV_EVENT_GID_CHANGE);
        break;
    case DEVICE_FATAL:
        fail_device(device);
        break;
    case DEVICE_REMOVE:
        sn_cm_device_removed(device);
        sn_self.devices[device].removed = true;
        fail_device(device);
        break;
    default:
        restore_device(device);
        break;
    }
}

void sn_world_event(int event, int device, sn_process_t *process)
{
    /* Not for each device: a second request could outlast the stop, and stop it again. */
    if (event == SUSPEND) {
        process->must_suspend = true;
        return;
    }
    for (int each = 0; each < SN_DEVICES; each++) {
        if (device < 0 || device == each) {
            strike(event, each, process);
        }
    }
}

static sn_process_t *find_process(const char *pid_text)
{
    sn_process_t *process;
    uint64_t pid;

    if (!sn_parse_number(pid_text, &pid)) {
        return NULL;
    }
    for (uint32_t index = 1; (process = sn_entry_at(SN_TABLE_PROCESSES, index)); index++) {
        if (process->entry.owner != 0 && (uint64_t)process->pid == pid) {
            return process;
        }
    }
    return NULL;
}

bool sn_world_event_from_text(const char *text)
{
    sn_process_t *process = sn_self.process;
    int device = -1;
    char words[256];
    char *rest;

    snprintf(words, sizeof(words), "%s", text);
    const char *word = strtok_r(words, " \t", &rest);
    int event = word ? sn_world_event_find(word) : -1;
    if (event < 0) {
        sn_log("'%s' must start with an event, such as partition or port_down", text);
        return false;
    }
    while ((word = strtok_r(NULL, " \t", &rest))) {
        bool valid = false;
        if (strncasecmp(word, "device=", 7) == 0) {
            device = sn_device_find(word + 7);
            valid = device >= 0;
        } else if (strncasecmp(word, "pid=", 4) == 0 && event <= SUSPEND) {
            process = find_process(word + 4);
            valid = process != NULL;
        }
        if (!valid) {
            sn_log("in the event '%s', '%s' names no device or process that it can strike", text,
                   word);
            return false;
        }
    }
    sn_world_event(event, device, process);
    return true;
}
