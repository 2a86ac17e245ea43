#include "api/object.h"

#include <isa-l/crc.h>

/* ISA-L takes an int for the length, and inverts neither the seed nor the result. */
#define LONGEST_RUN ((size_t)1 << 30)

uint32_t ucp_objrdma_crc32c(uint32_t crc, const void *data, size_t length)
{
    unsigned char *next = (unsigned char *)data;

    while (length > 0) {
        const size_t run = (length < LONGEST_RUN) ? length : LONGEST_RUN;

        crc = ~crc32_iscsi(next, (int)run, ~crc);
        next += run;
        length -= run;
    }
    return crc;
}
