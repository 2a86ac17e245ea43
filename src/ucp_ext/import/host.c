/* Finding the record of a token's target. */
#include "import/importer.h"

#include <search.h>
#include <string.h>

/* Targets are zeroed before they are filled, so their bytes can be compared. */
static int compare(const void *a, const void *b)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
    return memcmp(&((const objrdma_host_t *)a)->target, &((const objrdma_host_t *)b)->target,
                  sizeof(objrdma_target_t));
}

static void describe_target(ucp_objrdma_importer_h importer, const ucp_objrdma_token_attr_t *token,
                            objrdma_target_t *target)
{
    memset(target, 0, sizeof(*target));
    memcpy(target->host, token->host, sizeof(target->host));
    target->is_bare = token->dialect == UCP_OBJRDMA_DIALECT_CUOBJECT;
    if (target->is_bare) {
        target->has_gid = token->has_gid;
        target->lid = token->lid;
        target->dc_target = token->qp_number;
        target->dc_key = importer->dc_key;
    } else {
        target->fabric = token->fabric;
        target->port = token->port;
        target->secret = token->secret;
    }
}

ucs_status_t objrdma_host_get(ucp_objrdma_importer_h importer,
                              const ucp_objrdma_token_attr_t *token, objrdma_host_t **host_p)
{
    objrdma_host_t wanted;

    describe_target(importer, token, &wanted.target);
    objrdma_host_t **found = tfind(&wanted, &importer->hosts, compare);
    objrdma_host_t *host = found != NULL ? *found : calloc(1, sizeof(*host));

    if (found == NULL && host != NULL) {
        describe_target(importer, token, &host->target);
        ucs_list_head_init(&host->retries);
        if (tsearch(host, &importer->hosts, compare) == NULL) {
            free(host);
            host = NULL;
        }
    }
    if (host == NULL) {
        return objrdma_error(UCS_ERR_NO_MEMORY, "out of memory");
    }
    ++host->num_users;
    *host_p = host;
    return UCS_OK;
}

void objrdma_host_put(ucp_objrdma_importer_h importer, objrdma_host_t *host)
{
    if (--host->num_users == 0) {
        tdelete(host, &importer->hosts, compare);
        free(host);
    }
}
