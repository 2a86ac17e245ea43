/* libucp_objrdma: buffers as tokens, and objects moved through them by UCX put and get. */
#ifndef UCP_OBJRDMA_H
#define UCP_OBJRDMA_H

#include "base.h"
#include "object.h"
#include "rdmo.h"
#include "remote.h"
#include "token.h"
#include "window.h"

#endif
