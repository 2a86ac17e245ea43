#include "environment.h"

#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <string.h>

bool environment_set(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0) {
        error(0, errno, "cannot set %s", name);
        return false;
    }
    return true;
}

bool environment_default(const char *name, const char *value)
{
    return (getenv(name) != NULL) || environment_set(name, value);
}

bool environment_preload(const char *path)
{
    const char *inherited = getenv("LD_PRELOAD");
    char *entries = strdup((inherited != NULL) ? inherited : "");
    char *list = (entries != NULL) ? malloc(strlen(entries) + sizeof(":") + strlen(path)) : NULL;
    if (list == NULL) {
        error(0, 0, "out of memory");
        free(entries);
        return false;
    }

    char *end = list;
    for (char *rest = entries; rest != NULL;) {
        const char *entry = strsep(&rest, " :");
        if ((*entry != '\0') && (strcmp(basename(entry), basename(path)) != 0)) {
            end = stpcpy(stpcpy(end, entry), ":");
        }
    }
    stpcpy(end, path);

    bool done = environment_set("LD_PRELOAD", list);
    free(list);
    free(entries);
    return done;
}
