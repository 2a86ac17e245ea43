/* SPDX-License-Identifier: BSD-3-Clause */

/* Event descriptors. Each is a FIFO in the fabric, so any process can signal it. */
#ifndef SOFTNIC_FIFO_H
#define SOFTNIC_FIFO_H

#include "layout.h"

typedef struct {
    int fd;
    sn_fifo_name_t name;
} sn_fifo_t;

static inline sn_notice_t sn_notice_about(sn_table_t table, const sn_entry_t *entry, int type)
{
    return (sn_notice_t){entry->index, (uint16_t)entry->generation, (uint8_t)table, (uint8_t)type};
}

void sn_fifo_directory_prepare(void);
void sn_fifo_directory_clear(uint32_t owner);

/* Returns an errno value. */
int sn_fifo_create(sn_fifo_t *fifo);
void sn_fifo_destroy(sn_fifo_t *fifo);

/* Never blocks. Does nothing for a FIFO that is gone. */
void sn_fifo_post(sn_fifo_name_t name, sn_notice_t notice);

/* Never blocks. Skips notices about objects that are gone; "local" is the object or NULL. */
bool sn_fifo_take(const sn_fifo_t *fifo, sn_notice_t *notice, void **local);

/* Drops the notices about one object. */
void sn_fifo_forget(const sn_fifo_t *fifo, sn_table_t table, const sn_entry_t *entry);

/* Call it without the process lock. Returns an errno value: EAGAIN under O_NONBLOCK. */
int sn_fifo_wait(int fd);

#endif
