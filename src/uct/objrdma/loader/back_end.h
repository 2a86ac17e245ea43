/* All that the loader knows of a back end. It is the same for every UCX release. */
#ifndef OBJRDMA_BACK_END_H
#define OBJRDMA_BACK_END_H

#include "ext/table.h"

/* Takes the major and minor release. Relative to the loader's own directory. */
#define OBJRDMA_BACK_END_FILE  "objrdma/libuct_objrdma_ucx%u.%u.so"
#define OBJRDMA_BACK_END_ENTRY "uct_objrdma_register"

/* Adds the transport to UCX. Call it once. Returns NULL, or why it cannot. */
const char *uct_objrdma_register(const objrdma_ext_t **ext_p);

#endif
