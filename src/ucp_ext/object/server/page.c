#include "object/server/page.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/sys/compiler_def.h>

static int append(objrdma_page_t *page, const objrdma_wire_entry_t *entry)
{
    const int order = strcmp(entry->name, page->last);
    size_t size = 0;

    if (order <= 0) {
        /* Paging over names that are out of order would lose some in silence. */
        page->is_out_of_order = order < 0;
        return order == 0;
    }
    if (page->room > 0) {
        size = objrdma_wire_encode_entry(entry, page->entries + page->length,
                                         sizeof(page->entries) - page->length);
    }
    if (size == 0) {
        page->has_more = true;
        return 0;
    }
    page->length += size;
    --page->room;
    snprintf(page->last, sizeof(page->last), "%s", entry->name);
    return 1;
}

static int add(ucp_objrdma_listing_t *listing, const char *name,
               const ucp_objrdma_object_info_t *info)
{
    objrdma_page_t *page = ucs_container_of(listing, objrdma_page_t, listing);
    const size_t prefix_length = strlen(page->prefix);
    char folded[UCP_OBJRDMA_KEY_MAX + 1];
    objrdma_wire_entry_t entry = {.name = name};
    const char *delimiter = NULL;

    if (page->has_more || page->is_out_of_order) {
        return 0;
    }
    if ((strlen(name) > UCP_OBJRDMA_KEY_MAX) || (strncmp(name, page->prefix, prefix_length) != 0)) {
        return 1;
    }
    if (listing->delimiter != '\0') {
        delimiter = strchr(name + prefix_length, listing->delimiter);
    }
    if (delimiter != NULL) {
        snprintf(folded, sizeof(folded), "%.*s", (int)(delimiter + 1 - name), name);
        entry.name = folded;
    } else if (info != NULL) {
        entry.info = *info;
    }
    return (strcmp(entry.name, page->start_after) > 0) ? append(page, &entry) : 1;
}

objrdma_page_t *objrdma_page_create(const char *prefix, const char *start_after, char delimiter,
                                    unsigned max_entries)
{
    objrdma_page_t *page = calloc(1, sizeof(*page));

    if (page != NULL) {
        snprintf(page->start_after, sizeof(page->start_after), "%s", start_after);
        page->listing = (ucp_objrdma_listing_t){page->start_after, delimiter, add};
        page->prefix = prefix;
        page->room = ((max_entries == 0) || (max_entries > OBJRDMA_WIRE_ENTRIES_MAX))
                         ? OBJRDMA_WIRE_ENTRIES_MAX
                         : max_entries;
    }
    return page;
}
