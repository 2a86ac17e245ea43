#include "base/tree.h"

#include "base/beneath.h"
#include "base/report.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A directory with more names than twice this is read in several passes. */
#define PASS_NAMES ((size_t)16384)

typedef struct {
    tree_kind_t kind;
    char *name; /* a directory's ends with '/', so that it sorts as its contents do */
} child_t;

typedef struct {
    child_t *children;
    size_t count;
    size_t room;
    bool is_cut; /* then it lacks all that follows its child number PASS_NAMES */
} pass_t;

typedef struct {
    const char *prefix;
    const char *after;
    tree_visitor_t visit;
    void *arg;
    bool is_flat;
    char path[PATH_MAX + NAME_MAX + 2];
} walk_t;

static int compare_children(const void *first, const void *second)
{
    return strcmp(((const child_t *)first)->name, ((const child_t *)second)->name);
}

static void keep_first(pass_t *pass, size_t count)
{
    while (pass->count > count) {
        free(pass->children[--pass->count].name);
    }
}

static void sort_pass(pass_t *pass)
{
    if (pass->count > 1) {
        qsort(pass->children, pass->count, sizeof(child_t), compare_children);
    }
    if (pass->is_cut) {
        keep_first(pass, PASS_NAMES);
    }
}

static void add_child(pass_t *pass, tree_kind_t kind, const char *name)
{
    if (pass->count == 2 * PASS_NAMES) {
        pass->is_cut = true;
        sort_pass(pass);
    }
    if (pass->is_cut && (strcmp(name, pass->children[PASS_NAMES - 1].name) > 0)) {
        return;
    }
    if (pass->count == pass->room) {
        pass->room = 2 * pass->room + 16;
        pass->children = allocated(reallocarray(pass->children, pass->room, sizeof(child_t)));
    }
    pass->children[pass->count++] = (child_t){kind, allocated(strdup(name))};
}

static tree_kind_t kind_of(DIR *directory, const struct dirent *entry)
{
    unsigned type = entry->d_type;
    struct stat status;

    if ((type == DT_UNKNOWN) &&
        (fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)) {
        type = IFTODT(status.st_mode);
    }
    return (type == DT_REG) ? TREE_FILE : (type == DT_DIR) ? TREE_DIRECTORY : TREE_SPECIAL;
}

static bool is_entered(const walk_t *walk, tree_kind_t kind)
{
    return (kind == TREE_DIRECTORY) && !walk->is_flat;
}

static bool is_wanted(const walk_t *walk, tree_kind_t kind)
{
    const bool has_contents = is_entered(walk, kind);

    return (text_starts_with(walk->path, walk->prefix) ||
            (has_contents && text_starts_with(walk->prefix, walk->path))) &&
           ((strcmp(walk->path, walk->after) > 0) ||
            (has_contents && text_starts_with(walk->after, walk->path)));
}

/* Collects the first names that follow `done`. Returns 0 or an errno. */
static int read_pass(walk_t *walk, DIR *directory, size_t length, const char *done, pass_t *pass)
{
    char *const name = walk->path + length;

    rewinddir(directory);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (entry == NULL) {
            break;
        }
        if ((strcmp(entry->d_name, ".") == 0) || (strcmp(entry->d_name, "..") == 0)) {
            continue;
        }

        const tree_kind_t kind = kind_of(directory, entry);
        snprintf(name, NAME_MAX + 2, "%s%s", entry->d_name, is_entered(walk, kind) ? "/" : "");
        if ((strcmp(name, done) > 0) && is_wanted(walk, kind)) {
            add_child(pass, kind, name);
        }
    }

    const int error = errno;
    sort_pass(pass);
    return error;
}

static bool walk_directory(walk_t *walk, int parent, const char *name, size_t length);

static bool visit_child(walk_t *walk, int parent, const child_t *child, size_t length)
{
    char name[NAME_MAX + 1];

    snprintf(name, sizeof(name), "%.*s", (int)strcspn(child->name, "/"), child->name);
    length += snprintf(walk->path + length, NAME_MAX + 2, "%s", child->name);

    const tree_step_t step =
        walk->visit(&(tree_entry_t){child->kind, walk->path, parent, name}, walk->arg);
    if ((step == TREE_GO_ON) && is_entered(walk, child->kind)) {
        return walk_directory(walk, parent, name, length);
    }
    return step != TREE_STOP;
}

/* Returns 0 or an errno. */
static int walk_children(walk_t *walk, DIR *directory, size_t length, bool *goes_on)
{
    char done[NAME_MAX + 2] = "";
    pass_t pass = {0};
    int error;

    do {
        pass.is_cut = false;
        error = read_pass(walk, directory, length, done, &pass);
        for (size_t i = 0; (error == 0) && *goes_on && (i < pass.count); ++i) {
            *goes_on = visit_child(walk, dirfd(directory), &pass.children[i], length);
            snprintf(done, sizeof(done), "%s", pass.children[i].name);
        }
        keep_first(&pass, 0);
    } while ((error == 0) && *goes_on && pass.is_cut);
    free(pass.children);
    return error;
}

static bool walk_directory(walk_t *walk, int parent, const char *name, size_t length)
{
    bool goes_on = true;
    int error = ENAMETOOLONG;

    if (length < PATH_MAX) {
        const int fd = beneath_open_directory(parent, name);

        if (fd >= 0) {
            DIR *directory = allocated(fdopendir(fd));

            error = walk_children(walk, directory, length, &goes_on);
            closedir(directory);
        } else {
            error = errno;
        }
    }
    if ((error == 0) || (error == ENOENT)) { /* what was deleted meanwhile is no failure */
        return goes_on;
    }

    walk->path[length] = '\0';
    errno = error;
    return walk->visit(&(tree_entry_t){TREE_UNREADABLE, walk->path, parent, name}, walk->arg) !=
           TREE_STOP;
}

bool tree_walk(int root, const char *prefix, const char *after, tree_visitor_t visit, void *arg)
{
    walk_t walk = {.prefix = prefix, .after = after, .visit = visit, .arg = arg};

    return walk_directory(&walk, root, ".", 0);
}

bool tree_walk_names(int root, const char *after, tree_visitor_t visit, void *arg)
{
    walk_t walk = {.prefix = "", .after = after, .visit = visit, .arg = arg, .is_flat = true};

    return walk_directory(&walk, root, ".", 0);
}
