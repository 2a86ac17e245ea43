/* SPDX-License-Identifier: BSD-3-Clause */

/* An intrusive list. A zeroed list is empty and a zeroed link is in no list. */
#ifndef SOFTNIC_LIST_H
#define SOFTNIC_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define SN_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

typedef struct sn_link {
    struct sn_link *prev;
    struct sn_link *next;
    bool listed;
} sn_link_t;

typedef struct {
    sn_link_t *first;
    sn_link_t *last;
} sn_list_t;

/* Does nothing if the link is listed already. */
static inline void sn_list_append(sn_list_t *list, sn_link_t *link)
{
    if (link->listed) {
        return;
    }
    *link = (sn_link_t){.prev = list->last, .listed = true};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

/* Does nothing if the link is not listed. */
static inline void sn_list_remove(sn_list_t *list, sn_link_t *link)
{
    if (!link->listed) {
        return;
    }
    *(link->prev ? &link->prev->next : &list->first) = link->next;
    *(link->next ? &link->next->prev : &list->last) = link->prev;
    *link = (sn_link_t){0};
}

/* The body may remove the link that it is given, and no other. */
#define SN_LIST_FOR_EACH(link, list)                                                               \
    for (sn_link_t * (link) = (list)->first, *link##_next;                                         \
         (link) && (link##_next = (link)->next, true); (link) = link##_next)

#endif
