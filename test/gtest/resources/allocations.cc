#include "allocations.h"

#include "common/wait.h"

#include <atomic>
#include <cstring>
#include <ifaddrs.h>
#include <link.h>
#include <map>
#include <mutex>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <unordered_set>

namespace allocations
{

static std::atomic<int64_t> asked, doomed;
static std::atomic<const char *> victim{""};

/* These two outlive every destructor that may still free something. */
static std::mutex blocks_lock;
static std::unordered_set<void *> *blocks;

static bool is_refused(const char *call, int error)
{
    if (++asked != doomed) {
        return false;
    }
    victim = call;
    errno = error;
    return true;
}

static void *noted(void *block)
{
    const std::lock_guard<std::mutex> guard(blocks_lock);

    if ((block != nullptr) && (block != MAP_FAILED)) {
        blocks->insert(block);
    }
    return block;
}

static void *forgotten(void *block)
{
    const std::lock_guard<std::mutex> guard(blocks_lock);

    blocks->erase(block);
    return block;
}

static void *hooked_reallocarray(void *old, size_t count, size_t size)
{
    return is_refused("realloc", ENOMEM) ? nullptr
                                         : noted(reallocarray(forgotten(old), count, size));
}

static void *hooked_mmap(void *at, size_t size, int rights, int flags, int fd, off_t offset)
{
    return is_refused("mmap", ENOMEM) ? MAP_FAILED
                                      : noted(mmap(at, size, rights, flags, fd, offset));
}

using hooks = std::map<std::string, void *>;

/* NOLINTBEGIN(bugprone-macro-parentheses): a parameter list brings its own */
#define HOOK(name, parameters, result)                                                             \
    {                                                                                              \
#name, reinterpret_cast < void *>(+[] parameters { return result; })                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define HEAP_HOOK(name, parameters, ...)                                                           \
    HOOK(name, parameters, is_refused(#name, ENOMEM) ? nullptr : noted(name(__VA_ARGS__)))
#define DESCRIPTOR_HOOK(name, parameters, ...)                                                     \
    HOOK(name, parameters, is_refused(#name, EMFILE) ? -1 : name(__VA_ARGS__))

/* UCX frees the lists that the transport gives it. */
static hooks hooks_of_ucx()
{
    return {HOOK(free, (void *block), free(forgotten(block)))};
}

static hooks hooks_of_product()
{
    return {
        HOOK(free, (void *block), free(forgotten(block))),
        HEAP_HOOK(malloc, (size_t size), size),
        HEAP_HOOK(calloc, (size_t count, size_t size), count, size),
        HEAP_HOOK(aligned_alloc, (size_t alignment, size_t size), alignment, size),
        HEAP_HOOK(strdup, (const char *text), text),
        HOOK(realloc, (void *old, size_t size), hooked_reallocarray(old, 1, size)),
        {"reallocarray", reinterpret_cast<void *>(hooked_reallocarray)},
        {"mmap", reinterpret_cast<void *>(hooked_mmap)},
        HOOK(munmap, (void *at, size_t size), munmap(forgotten(at), size)),
        HOOK(open_memstream, (char **text, size_t *size),
             is_refused("open_memstream", ENOMEM) ? nullptr : open_memstream(text, size)),
        HOOK(pthread_create,
             (pthread_t * id, const pthread_attr_t *attr, void *(*run)(void *), void *arg),
             is_refused("pthread_create", EAGAIN) ? EAGAIN : pthread_create(id, attr, run, arg)),
        DESCRIPTOR_HOOK(eventfd, (unsigned value, int flags), value, flags),
        DESCRIPTOR_HOOK(timerfd_create, (int clock, int flags), clock, flags),
        DESCRIPTOR_HOOK(epoll_create1, (int flags), flags),
        DESCRIPTOR_HOOK(socket, (int family, int type, int protocol), family, type, protocol),
        DESCRIPTOR_HOOK(getifaddrs, (ifaddrs * *list), list),
    };
}

static uintptr_t dynamic_value(const dl_phdr_info &library, ElfW(Sxword) tag)
{
    for (unsigned i = 0; i < library.dlpi_phnum; ++i) {
        const ElfW(Phdr) &segment = library.dlpi_phdr[i];
        const auto *entry =
            reinterpret_cast<const ElfW(Dyn) *>(library.dlpi_addr + segment.p_vaddr);

        for (; (segment.p_type == PT_DYNAMIC) && (entry->d_tag != DT_NULL); ++entry) {
            if (entry->d_tag == tag) {
                return entry->d_un.d_val;
            }
        }
    }
    return 0;
}

static void redirect(const dl_phdr_info &library, const hooks &replacements)
{
    const auto *symbols = reinterpret_cast<const ElfW(Sym) *>(dynamic_value(library, DT_SYMTAB));
    const auto *names = reinterpret_cast<const char *>(dynamic_value(library, DT_STRTAB));

    for (const auto &[table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
        const auto *entries = reinterpret_cast<const ElfW(Rela) *>(dynamic_value(library, table));

        for (size_t i = 0; i < dynamic_value(library, size) / sizeof(*entries); ++i) {
            const auto hook =
                replacements.find(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name);
            const uintptr_t slot = library.dlpi_addr + entries[i].r_offset;

            if (hook != replacements.end()) {
                require(mprotect(reinterpret_cast<void *>(slot - slot % getpagesize()), 1,
                                 PROT_READ | PROT_WRITE) == 0,
                        "opening an import table");
                *reinterpret_cast<void **>(slot) = hook->second;
            }
        }
    }
}

void watch()
{
    std::map<std::string, dl_phdr_info> libraries;

    if (blocks != nullptr) {
        return;
    }
    blocks = new std::unordered_set<void *>;
    dl_iterate_phdr(
        [](dl_phdr_info *library, size_t, void *all) {
            static_cast<decltype(libraries) *>(all)->emplace(basename(library->dlpi_name),
                                                             *library);
            return 0;
        },
        &libraries);
    require(libraries.count("libucp_objrdma_whole.so.0") == 1, "finding the library's code");

    for (const auto &[name, library] : libraries) {
        if (name.find("libuc") == 0 && name.find("libucm") != 0) {
            redirect(library, name.find("_objrdma") != std::string::npos ? hooks_of_product()
                                                                         : hooks_of_ucx());
        }
    }
}

int64_t count()
{
    return asked;
}

void fail(int64_t nth)
{
    doomed = (nth > 0) ? asked + nth : 0;
    victim = "";
}

std::string failed()
{
    return victim.load();
}

int64_t live()
{
    const std::lock_guard<std::mutex> guard(blocks_lock);

    return static_cast<int64_t>(blocks->size());
}

} // namespace allocations
