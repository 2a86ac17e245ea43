/* Which names the store takes. */
#include "store/private.h"

#include "base/beneath.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

outcome_t store_check_bucket(const call_t *call)
{
    const char *objection = (call->bucket[0] == '.')              ? "it starts with '.'"
                            : (strchr(call->bucket, '/') != NULL) ? "it has a '/'"
                                                                  : beneath_objection(call->bucket);

    return (objection == NULL) ? UCP_OBJRDMA_OUTCOME_DONE
                               : store_refuse(call, UCP_OBJRDMA_OUTCOME_BAD_KEY,
                                              "a bucket cannot have this name: %s", objection);
}

outcome_t store_path(const call_t *call, char path[STORE_PATH_MAX])
{
    const outcome_t outcome = store_check_bucket(call);
    const char *objection = beneath_objection(call->key);

    if (outcome != UCP_OBJRDMA_OUTCOME_DONE) {
        return outcome;
    }
    if (snprintf(path, STORE_PATH_MAX, "%s/%s", call->bucket, call->key) >= STORE_PATH_MAX) {
        objection = "it is too long";
    }
    return (objection == NULL) ? UCP_OBJRDMA_OUTCOME_DONE : store_refuse_key(call, objection);
}

outcome_t store_check_kind(const call_t *call, const struct stat *status)
{
    if (S_ISREG(status->st_mode)) {
        return UCP_OBJRDMA_OUTCOME_DONE;
    }
    return store_refuse_key(call, S_ISDIR(status->st_mode) ? beneath_error_text(EISDIR)
                                  : S_ISLNK(status->st_mode)
                                      ? beneath_error_text(ELOOP)
                                      : "it is a device, a pipe or a socket");
}
