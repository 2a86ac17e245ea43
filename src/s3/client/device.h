/* Copies between a pin's memory, of any kind, and host memory. */
#ifndef OBJRDMA_S3_DEVICE_H
#define OBJRDMA_S3_DEVICE_H

#include "api/window.h"

#include <stdbool.h>

/* Copies all of `memory`, to or from `host`. It has arrived when this returns UCS_OK. */
ucs_status_t s3_device_copy(const ucp_objrdma_window_params_t *memory, void *host, bool is_to_host);

#endif
