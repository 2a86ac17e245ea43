/*
 * Tells ThreadSanitizer of an order that it cannot see. ucs_async_remove_handler waits for a
 * running handler by an atomic count, and libucs is not instrumented. These wrappers add that edge
 * and no other, where a suppression would hide every race of the handlers.
 */
#include <ucs/async/async_fwd.h>

#ifdef __SANITIZE_THREAD__

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#define DESCRIPTORS 4096
#define NEXT(name)  ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static _Atomic ucs_async_event_cb_t handlers[DESCRIPTORS];
static char edges[DESCRIPTORS];

static void run_handler(int fd, ucs_event_set_types_t events, void *arg)
{
    handlers[fd](fd, events, arg);
    __tsan_release(&edges[fd]);
}

ucs_status_t ucs_async_set_event_handler(ucs_async_mode_t mode, int fd,
                                         ucs_event_set_types_t events, ucs_async_event_cb_t handler,
                                         void *arg, ucs_async_context_t *async)
{
    /* The transport's have no context. */
    if ((async == NULL) && (fd < DESCRIPTORS)) {
        handlers[fd] = handler;
        handler = run_handler;
    }
    return NEXT(ucs_async_set_event_handler)(mode, fd, events, handler, arg, async);
}

ucs_status_t ucs_async_remove_handler(int id, int waits)
{
    const ucs_status_t status = NEXT(ucs_async_remove_handler)(id, waits);

    if (waits && (id >= 0) && (id < DESCRIPTORS)) {
        __tsan_acquire(&edges[id]);
    }
    return status;
}

#endif
