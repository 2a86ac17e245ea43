#include "md/remap.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucm/api/ucm.h>

enum {
    AFTER_THE_CALL = 1 /* the system call itself has priority 0 */
};

static void on_mremap(ucm_event_type_t type, ucm_event_t *event, void *arg)
{
    (void)type, (void)arg;
    if ((event->mremap.flags & MREMAP_FIXED) && event->mremap.result != MAP_FAILED) {
        ucm_vm_munmap(event->mremap.result, event->mremap.new_size);
    }
}

/* It installs no hooks: a cache does that, unless the program reports the events itself. */
static void add_handler(void)
{
    (void)ucm_set_event_handler(UCM_EVENT_MREMAP | UCM_EVENT_FLAG_NO_INSTALL, AFTER_THE_CALL,
                                on_mremap, NULL);
}

void objrdma_report_remaps(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, add_handler);
}
