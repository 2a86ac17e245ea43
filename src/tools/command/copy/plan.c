#include "copy/plan.h"

#include "base/beneath.h"
#include "base/text.h"

char *plan_path_in(const char *directory, const char *name)
{
    return text_format("%s%s%s", directory, (*beneath_last_part(directory) == '\0') ? "" : "/",
                       name);
}

location_t plan_single_target(const plan_t *plan, const char *source)
{
    const location_t *target = &plan->target.location;

    return location_is_folder(target) ? location_join(target, beneath_last_part(source))
                                      : location_make(target->server, target->bucket, target->key);
}
