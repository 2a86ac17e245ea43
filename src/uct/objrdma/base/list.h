/* UCS lists whose nodes know whether they are listed: an unlisted node points at itself. */
#ifndef OBJRDMA_LIST_H
#define OBJRDMA_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <ucs/datastruct/list.h>

static inline bool objrdma_listed(const ucs_list_link_t *node)
{
    return node->next != node;
}

static inline bool objrdma_list_is_empty(const ucs_list_link_t *list)
{
    return list->next == list;
}

/* A node that is listed already keeps its place. */
static inline void objrdma_enlist(ucs_list_link_t *list, ucs_list_link_t *node)
{
    if (!objrdma_listed(node)) {
        ucs_list_add_tail(list, node);
    }
}

static inline void objrdma_delist(ucs_list_link_t *node)
{
    ucs_list_del(node);
    ucs_list_head_init(node);
}

static inline ucs_list_link_t *objrdma_list_pop_node(ucs_list_link_t *list)
{
    ucs_list_link_t *node = list->next;

    list->next = node->next;
    node->next->prev = list;
    ucs_list_head_init(node);
    return node;
}

/* Takes the first element off a list that is not empty. */
#define objrdma_list_pop(list, type, member)                                                       \
    ucs_container_of(objrdma_list_pop_node(list), type, member)

/* Appends all of `from` to `to`. */
static inline void objrdma_list_move(ucs_list_link_t *to, ucs_list_link_t *from)
{
    ucs_list_splice_tail(to, from);
    ucs_list_head_init(from);
}

#endif
