#include "abi/abi.h"

#include <dlfcn.h>

uct_pending_callback_t objrdma_abi_uncancellable(uct_pending_purge_callback_t purge)
{
    void *ucp = OBJRDMA_ABI_CANCELS_WIREUP ? NULL : dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
    void *function = NULL;

    if (ucp != NULL) {
        if (dlsym(ucp, "ucp_ep_err_pending_purge") == (void *)purge) {
            function = dlsym(ucp, "ucp_wireup_msg_progress");
        }
        dlclose(ucp);
    }
    return (uct_pending_callback_t)function;
}
