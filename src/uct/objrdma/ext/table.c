/* The table that libucp_objrdma calls through. */
#include "ext/ext.h"

_Thread_local objrdma_intent_t objrdma_intent;

static objrdma_intent_t *intent(void)
{
    return &objrdma_intent;
}

const objrdma_ext_t objrdma_ext = {
    .version = OBJRDMA_EXT_VERSION,
    .imports_need_old_protocols = OBJRDMA_ABI_IMPORTS_NEED_OLD_PROTOCOLS,
    .settings_have_prefix = OBJRDMA_ABI_SETTINGS_HAVE_PREFIX,
    .intent = intent,
    .import_abort = objrdma_import_abort,
    .exporter_open = objrdma_exporter_open,
    .exporter_close = objrdma_exporter_close,
    .region_open = objrdma_region_open,
    .region_close = objrdma_region_close,
    .pair = &objrdma_pair_ops,
};
