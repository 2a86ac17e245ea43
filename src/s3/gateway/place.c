#include "s3/gateway/objects.h"
#include "s3/gateway/state.h"

#include <stdio.h>

void gateway_place_init(gateway_place_t *place, const gateway_t *gateway, const char *bucket,
                        const char *key)
{
    place->storage = &gateway->params.storage;
    place->call = (ucp_objrdma_storage_call_t){place->storage->base.arg, place->bucket, place->key,
                                               place->message, sizeof(place->message)};
    place->message[0] = '\0';
    snprintf(place->bucket, sizeof(place->bucket), "%s", bucket);
    snprintf(place->key, sizeof(place->key), "%s", key);
}

void gateway_place_init_hidden(gateway_place_t *place, const gateway_t *gateway,
                               const char *upload_id, const char *name)
{
    gateway_place_init(place, gateway, upload_id, name);
    place->call.arg = place->storage->hidden_arg;
}

bool gateway_place_check(const gateway_place_t *place, ucp_objrdma_outcome_t outcome,
                         gateway_error_t *error)
{
    return (outcome == UCP_OBJRDMA_OUTCOME_DONE) ||
           gateway_fail(error, gateway_kind_of(outcome), "%s",
                        (place->message[0] != '\0') ? place->message
                                                    : ucp_objrdma_outcome_name(outcome));
}

bool gateway_is_missing(ucp_objrdma_outcome_t outcome)
{
    return (outcome == UCP_OBJRDMA_OUTCOME_NOT_FOUND) || (outcome == UCP_OBJRDMA_OUTCOME_BAD_KEY);
}

ucp_objrdma_outcome_t gateway_place_describe(const gateway_place_t *place, void *object,
                                             const ucp_objrdma_object_info_t *info,
                                             gateway_description_t *description)
{
    char notes[GATEWAY_NOTES_MAX];
    const ucp_objrdma_outcome_t outcome = place->storage->read_notes(&place->call, object, notes);

    return ((outcome != UCP_OBJRDMA_OUTCOME_DONE) ||
            gateway_description_parse(notes, info, description))
               ? outcome
               : UCP_OBJRDMA_OUTCOME_BUSY;
}

bool gateway_find_bucket(const gateway_t *gateway, const char *bucket, int64_t *created_p,
                         gateway_error_t *error)
{
    gateway_place_t place;
    int64_t unused;

    gateway_place_init(&place, gateway, bucket, "");

    const ucp_objrdma_outcome_t outcome =
        place.storage->find_bucket(&place.call, (created_p != NULL) ? created_p : &unused);
    return gateway_is_missing(outcome)
               ? gateway_fail(error, GATEWAY_NO_SUCH_BUCKET, "%s", place.message)
               : gateway_place_check(&place, outcome, error);
}

bool gateway_check_writable(const gateway_t *gateway, gateway_error_t *error)
{
    return !gateway->params.is_read_only ||
           gateway_fail(error, GATEWAY_ACCESS_DENIED, "the server is read-only");
}

bool gateway_check_change(const gateway_conditions_t *conditions, const gateway_description_t *old,
                          gateway_error_t *error)
{
    if (old == NULL) {
        return (gateway_conditions_judge(conditions, NULL, 0) == GATEWAY_CONDITIONS_HOLD) ||
               gateway_fail(error, GATEWAY_NO_SUCH_KEY, "If-Match finds no object");
    }
    return (gateway_conditions_judge(conditions, old->etag, old->info.modified) ==
            GATEWAY_CONDITIONS_HOLD) ||
           gateway_fail(error, GATEWAY_PRECONDITION_FAILED,
                        "a condition does not hold: the object exists, with the ETag %s",
                        old->etag);
}

static bool holds(void *arg, void *object, const ucp_objrdma_object_info_t *info)
{
    const gateway_judge_t *judge = arg;
    gateway_description_t old = {0};

    if (object == NULL) {
        return gateway_check_change(judge->conditions, NULL, judge->error);
    }

    const bool is_good =
        gateway_place_check(judge->place, gateway_place_describe(judge->place, object, info, &old),
                            judge->error) &&
        gateway_check_change(judge->conditions, &old, judge->error);
    gateway_description_free(&old);
    return is_good;
}

const gateway_guard_t *gateway_judge_init(gateway_judge_t *judge, const gateway_place_t *place,
                                          const gateway_conditions_t *conditions,
                                          gateway_error_t *error)
{
    *judge = (gateway_judge_t){{holds, judge}, place, conditions, error};
    return gateway_conditions_exist(conditions) ? &judge->guard : NULL;
}
