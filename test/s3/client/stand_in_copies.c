/* Stands in for both GPU drivers' copies: one allocation, whose bytes are really elsewhere. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void stand_in_allocate(char *address, char *bytes, size_t length);
int cuPointerGetAttribute(void **value, int attribute, char *address);
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context_p);
int cuMemcpy(char *to, char *from, size_t length);
int cuStreamSynchronize(void *stream);
int hsa_memory_copy(char *to, char *from, size_t length);

static char *start, *backing;
static size_t size;
static void *current;

void stand_in_allocate(char *address, char *bytes, size_t length)
{
    start = address;
    backing = bytes;
    size = length;
}

static char *resolve(char *address)
{
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)start;

    return (offset < size) ? backing + offset : address;
}

int cuPointerGetAttribute(void **value, int attribute, char *address)
{
    *value = &start;
    return (attribute != 1) || (resolve(address) == address);
}

int cuCtxPushCurrent_v2(void *context)
{
    current = context;
    return 0;
}

int cuCtxPopCurrent_v2(void **context_p)
{
    *context_p = current;
    current = NULL;
    return 0;
}

int hsa_memory_copy(char *to, char *from, size_t length)
{
    memcpy(resolve(to), resolve(from), length);
    return 0;
}

int cuMemcpy(char *to, char *from, size_t length)
{
    return (current != &start) || hsa_memory_copy(to, from, length);
}

int cuStreamSynchronize(void *stream)
{
    return (current != &start) || (stream != NULL);
}
