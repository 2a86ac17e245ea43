#include "environment.h"

#include <argz.h>
#include <assert.h>
#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_VARIABLES = 15
};

static const char *decided[MOST_VARIABLES + 1];

static void note(const char *name)
{
    size_t index = 0;

    while ((decided[index] != NULL) && (strcmp(decided[index], name) != 0)) {
        ++index;
    }
    assert(index < MOST_VARIABLES);
    decided[index] = name;
}

const char *const *environment_decided(void)
{
    return decided;
}

bool environment_set(const char *name, const char *value)
{
    note(name);
    if (((value != NULL) ? setenv(name, value, 1) : unsetenv(name)) != 0) {
        error(0, errno, "cannot set %s", name);
        return false;
    }
    return true;
}

bool environment_default(const char *name, const char *value)
{
    note(name);
    return (getenv(name) != NULL) || environment_set(name, value);
}

/* Moves `*entry` past the last entry's `*length` bytes to the next. Returns false at the end. */
static bool next_entry(const path_list_t *list, const char **entry, size_t *length)
{
    if (*entry == NULL) {
        return false;
    }
    *entry += *length;
    *entry += strspn(*entry, list->separators);
    *length = strcspn(*entry, list->separators);
    return *length != 0;
}

static bool is_namesake(const char *entry, size_t length, const char *path)
{
    const char *slash = memrchr(entry, '/', length);
    const char *name = (slash != NULL) ? slash + 1 : entry;
    const size_t name_length = entry + length - name;

    return (strlen(basename(path)) == name_length) &&
           (memcmp(name, basename(path), name_length) == 0);
}

bool environment_lists(const path_list_t *list, const char *path)
{
    const char *entry = getenv(list->name);

    for (size_t length = 0; next_entry(list, &entry, &length);) {
        if (is_namesake(entry, length, path)) {
            return true;
        }
    }
    return false;
}

static bool rewrite(const path_list_t *list, const char *path, bool adds)
{
    const char *entry = getenv(list->name);
    char *entries = NULL;
    size_t size = 0;
    bool fits = !adds || list->grows_at_end || (argz_add(&entries, &size, path) == 0);

    for (size_t length = 0; fits && next_entry(list, &entry, &length);) {
        fits = is_namesake(entry, length, path) ||
               ((argz_append(&entries, &size, entry, length) == 0) &&
                (argz_add(&entries, &size, "") == 0));
    }
    fits = fits && (!adds || !list->grows_at_end || (argz_add(&entries, &size, path) == 0));
    if (fits) {
        argz_stringify(entries, size, ':');
    } else {
        error(0, 0, "out of memory");
    }

    const bool done = fits && environment_set(list->name, entries);
    free(entries);
    return done;
}

bool environment_add(const path_list_t *list, const char *path)
{
    /* Its reader would at most warn, and run the program without us. */
    if (strpbrk(path, list->separators) != NULL) {
        error(0, 0, "%s cannot hold %s: move the installation: %s", list->name,
              list->separators_in_words, path);
        return false;
    }
    return rewrite(list, path, true);
}

bool environment_remove(const path_list_t *list, const char *path)
{
    return !environment_lists(list, path) || rewrite(list, path, false);
}
