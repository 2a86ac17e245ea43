/* Stands in for both GPU drivers: one allocation, whose bytes are in a file that a test names. */
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void stand_in_allocate(const void *address, int file);
EXPORTED int cuMemGetHandleForAddressRange(void *handle, uint64_t address, size_t length, int type,
                                           unsigned long long flags);
EXPORTED int hsa_amd_portable_export_dmabuf(const void *address, size_t length, int *fd_p,
                                            uint64_t *offset_p);

static uintptr_t start;
static int backing = -1;

void stand_in_allocate(const void *address, int file)
{
    start = (uintptr_t)address;
    backing = file;
}

/* CUDA's dma-buf starts at the address, so only the allocation's first page can be served. */
int cuMemGetHandleForAddressRange(void *handle, uint64_t address, size_t length, int type,
                                  unsigned long long flags)
{
    if (address != start || length % getpagesize() != 0 || type != 1 || flags != 0) {
        return 1;
    }
    *(int *)handle = dup(backing);
    return 0;
}

int hsa_amd_portable_export_dmabuf(const void *address, size_t length, int *fd_p,
                                   uint64_t *offset_p)
{
    *offset_p = (uintptr_t)address - start;
    *fd_p = dup(backing);
    return length == 0;
}
