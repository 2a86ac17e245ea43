#include "own_heap.h"

#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static uintptr_t code_start, code_end;
static atomic_long growth;

static int find_back_end(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(library->dlpi_name, "libuct_objrdma_ucx") && i < library->dlpi_phnum;
         ++i) {
        if (library->dlpi_phdr[i].p_type == PT_LOAD && (library->dlpi_phdr[i].p_flags & PF_X)) {
            code_start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
            code_end = code_start + library->dlpi_phdr[i].p_memsz;
            return 1;
        }
    }
    return 0;
}

int own_heap_start(void)
{
    return dl_iterate_phdr(find_back_end, NULL);
}

long own_heap_growth(void)
{
    return growth;
}

static void *note(void *block, long sign, const void *caller)
{
    if (block != NULL && (uintptr_t)caller >= code_start && (uintptr_t)caller < code_end) {
        growth += sign * (long)(malloc_usable_size(block) + sizeof(size_t));
    }
    return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
void *malloc(size_t size)
{
    return note(__libc_malloc(size), 1, __builtin_return_address(0));
}

void *calloc(size_t count, size_t size)
{
    return note(__libc_calloc(count, size), 1, __builtin_return_address(0));
}

void *realloc(void *block, size_t size)
{
    const void *caller = __builtin_return_address(0);

    return note(__libc_realloc(note(block, -1, caller), size), 1, caller);
}

void free(void *block)
{
    __libc_free(note(block, -1, __builtin_return_address(0)));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
