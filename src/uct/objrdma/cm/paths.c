/* The paths that a connection manager can offer. */
#include "cm/cm.h"

ucs_status_t objrdma_cm_open_paths(objrdma_cm_t *cm, objrdma_queues_t *queues,
                                   objrdma_iface_t *iface, objrdma_fault_t *fault)
{
    cm->queues = queues;
    OBJRDMA_TRY(objrdma_rc_create(queues, &cm->rc, fault));
    if (queues->settings.path == OBJRDMA_PATH_RC) {
        return UCS_OK;
    }

    const ucs_status_t status = objrdma_dc_create(queues, iface, &cm->dc, fault);
    if (status == UCS_OK || queues->settings.path == OBJRDMA_PATH_DC) {
        return status;
    }
    ucs_log(status == UCS_ERR_UNSUPPORTED ? UCS_LOG_LEVEL_DEBUG : UCS_LOG_LEVEL_DIAG,
            "objrdma: %s: using RC only: %s", queues->port->name, fault->text);
    return UCS_OK;
}

void objrdma_cm_close_paths(objrdma_cm_t *cm)
{
    if (cm->dc != NULL) {
        cm->dc->ops->destroy(cm->dc);
    }
    if (cm->rc != NULL) {
        cm->rc->ops->destroy(cm->rc);
    }
}
