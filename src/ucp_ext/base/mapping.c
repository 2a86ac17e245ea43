#include "base/mapping.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The lines are "START-END rwxp ...", in ascending order. */
static uintptr_t end_of_writable(FILE *maps, uintptr_t from, uintptr_t limit)
{
    char range[40];
    char rights[5];

    while ((from < limit) && (fscanf(maps, "%39s %4s%*[^\n]", range, rights) == 2)) {
        char *dash;
        const uintptr_t start = strtoumax(range, &dash, 16);
        const uintptr_t end = strtoumax(dash + 1, NULL, 16);

        if (end <= from) {
            continue;
        }
        if ((start > from) || (rights[1] != 'w')) {
            break;
        }
        from = end;
    }
    return from;
}

ucs_status_t objrdma_check_writable(const void *address, size_t length)
{
    const uintptr_t start = (uintptr_t)address;
    const uintptr_t limit = (length <= UINTPTR_MAX - start) ? start + length : UINTPTR_MAX;
    FILE *maps = fopen("/proc/self/maps", "re");

    if (maps == NULL) {
        return UCS_OK;
    }

    const uintptr_t end = end_of_writable(maps, start, limit);
    fclose(maps);
    if (end < limit) {
        return objrdma_error(
            UCS_ERR_INVALID_ADDR,
            "the %zu bytes at %p are read-only or not mapped, from offset %" PRIuPTR, length,
            address, end - start);
    }
    return UCS_OK;
}
