/* What an operator should know of, though no call of this process has failed for it. */
#include "cm/cm.h"

#include <inttypes.h>

/* One stray caller is ordinary. Many deserve a warning, but must not be able to fill the log. */
static ucs_log_level_t level_for(uint64_t count)
{
    while (count > 10 && count % 10 == 0) {
        count /= 10;
    }
    return count == 10 ? UCS_LOG_LEVEL_WARN : UCS_LOG_LEVEL_DIAG;
}

void objrdma_cm_count_bad_hello(objrdma_cm_t *cm, const objrdma_ip_t *caller, const char *cause)
{
    const uint64_t count = ++cm->num_bad_hellos;

    ucs_log(level_for(count), "objrdma: %s: refused %s: %s (bad hellos so far: %" PRIu64 ")",
            cm->queues->port->name, objrdma_ip_text(caller).text, cause, count);
}

void objrdma_cm_count_bad_frame(objrdma_cm_t *cm, const char *cause)
{
    const uint64_t count = ++cm->num_bad_frames;

    ucs_log(level_for(count), "objrdma: %s: refused a frame: %s (bad frames so far: %" PRIu64 ")",
            cm->queues->port->name, cause, count);
}

void objrdma_cm_log_device_failure(const objrdma_cm_t *cm, const char *event)
{
    ucs_error("objrdma: %s is out of service (%s); see the kernel log, and restart the program "
              "once the device is back",
              cm->queues->port->name, event);
}
