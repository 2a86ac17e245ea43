/* Stands in for the DC path in a build without libmlx5. */
#include "path.h"

ucs_status_t objrdma_dc_create(objrdma_iface_t *iface, objrdma_path_t **path_p,
                               objrdma_fault_t *fault)
{
    (void)iface, (void)path_p;
    return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                         "this build has no DC, because it was made without libmlx5; check "
                         "UCX_OBJRDMA_PATH");
}
