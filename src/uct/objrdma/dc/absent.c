/* Stands in for the DC path in a build without libmlx5. */
#include "path.h"

ucs_status_t objrdma_dc_create(objrdma_queues_t *queues, objrdma_iface_t *iface,
                               objrdma_path_t **path_p, objrdma_fault_t *fault)
{
    (void)queues, (void)iface, (void)path_p;
    return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                         "this build has no DC, because it was made without libmlx5; check "
                         "UCX_OBJRDMA_PATH");
}

/* With no DC path, nothing can call these two. */
void objrdma_dc_describe_target(objrdma_path_t *path, objrdma_target_t *target)
{
    (void)path, (void)target;
}

ucs_status_t objrdma_dc_reach_target(objrdma_link_t *link, const objrdma_target_t *target,
                                     objrdma_fault_t *fault)
{
    (void)link, (void)target;
    return objrdma_dc_create(NULL, NULL, NULL, fault);
}
