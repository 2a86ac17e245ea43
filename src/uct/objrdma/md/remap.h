/* UCM does not report the pages that mremap replaces, so caches would keep their registrations. */
#ifndef OBJRDMA_REMAP_H
#define OBJRDMA_REMAP_H

/* From now on they are reported as unmapped, to every cache of the process. */
void objrdma_report_remaps(void);

#endif
