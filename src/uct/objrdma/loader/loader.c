/*
 * Finds the UCX that the process has loaded, and opens the back end for its release.
 * It does not link to UCX, which would bring a second copy into programs that have their own.
 */
#include "loader/back_end.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/type/status.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define LOADER   "libuct_objrdma.so.0"

typedef ucs_status_t (*query_components_t)(void **components_p, unsigned *count_p);

EXPORTED ucs_status_t uct_query_components(void **components_p, unsigned *count_p);
EXPORTED ucs_status_t ucs_module_global_init(void);

static pthread_once_t once = PTHREAD_ONCE_INIT;
static const objrdma_ext_t *extension;
static char reason[2 * PATH_MAX]; /* why there is none */

__attribute__((format(printf, 1, 2))) static void complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started on the line above */
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    fprintf(stderr, "objrdma: the transport is unavailable: %s\n", reason);
}

/* Makes the path of `name` in the real directory of `file`, and tells whether it exists. */
static bool find_beside_file(const char *file, const char *name, char path[PATH_MAX])
{
    char directory[PATH_MAX];

    if (realpath(file, directory) == NULL) {
        return false;
    }
    *strrchr(directory, '/') = '\0';
    return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX && access(path, F_OK) == 0;
}

static bool find_beside(const void *symbol, const char *name, char path[PATH_MAX])
{
    Dl_info info;

    return dladdr(symbol, &info) != 0 && find_beside_file(info.dli_fname, name, path);
}

/* A program's own loader may lack the back end that the installation which launched it has. */
static bool find_beside_plugin(const char *name, char path[PATH_MAX])
{
    char plugin[PATH_MAX];

    for (const char *rest = secure_getenv("UCX_PLUGIN_PATH"); rest != NULL && *rest != '\0';) {
        const int length = (int)strcspn(rest, ":");

        if (snprintf(plugin, sizeof(plugin), "%.*s/" LOADER, length, rest) < PATH_MAX &&
            find_beside_file(plugin, name, path)) {
            return true;
        }
        rest += length + (rest[length] == ':');
    }
    return false;
}

/* A handle finds a library that the program opened privately, where RTLD_NEXT would not. */
static void *find_in_libuct(const char *name)
{
    void *libuct = dlopen("libuct.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (libuct == NULL) {
        return NULL;
    }

    void *symbol = dlsym(libuct, name);
    dlclose(libuct);
    return symbol;
}

/* Only libucp can tell the release. A program that uses UCT alone has it lying beside libuct. */
static bool find_release(const void *in_libuct, unsigned *major, unsigned *minor)
{
    void *libucp = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
    char path[PATH_MAX];
    unsigned patch;

    if (libucp == NULL && find_beside(in_libuct, "libucp.so.0", path)) {
        libucp = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    }
    if (libucp == NULL) {
        return false;
    }

    void (*get_version)(unsigned *, unsigned *, unsigned *) = dlsym(libucp, "ucp_get_version");
    if (get_version != NULL) {
        get_version(major, minor, &patch);
    }
    dlclose(libucp);
    return get_version != NULL;
}

static void load_back_end(void)
{
    const void *in_libuct = find_in_libuct("uct_query_components");
    char name[64];
    char path[PATH_MAX];
    unsigned major;
    unsigned minor;

    if (in_libuct == NULL || !find_release(in_libuct, &major, &minor)) {
        complain("UCX's release cannot be told; check that libucp.so.0 lies beside libuct.so.0");
        return;
    }

    snprintf(name, sizeof(name), OBJRDMA_BACK_END_FILE, major, minor);
    if (!find_beside(&once, name, path) && !find_beside_plugin(name, path)) {
        complain("no back end for UCX %u.%u is installed (%s); check that objrdma was built "
                 "with --with-ucx for the UCX that this program uses",
                 major, minor, name);
        return;
    }

    /* UCX never takes a component off its list, so the back end stays, and pins UCX too. */
    void *back_end = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const char *(*register_transport)(const objrdma_ext_t **) =
        back_end != NULL ? dlsym(back_end, OBJRDMA_BACK_END_ENTRY) : NULL;
    const char *failure = register_transport != NULL ? register_transport(&extension) : dlerror();

    if (failure != NULL) {
        complain("%s; check that rdma-core is installed and that %s was built for this UCX",
                 failure, path);
    }
}

/*
 * The way in on a UCX that finds plug-ins by itself. The program may be linked to the loader of
 * another installation. The first in the process does the work, so that there is one transport.
 */
ucs_status_t ucs_module_global_init(void)
{
    /* A private, renamed copy scans the same path. The program may open the real one later. */
    if (find_in_libuct("uct_query_components") == NULL) {
        return UCS_OK;
    }

    void *first = dlopen(LOADER, RTLD_LAZY | RTLD_NOLOAD);
    const objrdma_ext_t *(*load)(const char **) =
        first != NULL ? dlsym(first, "uct_objrdma_extension") : NULL;
    const char *ignored;

    (load != NULL ? load : uct_objrdma_extension)(&ignored);
    if (first != NULL) {
        dlclose(first);
    }
    return UCS_OK;
}

EXPORTED const objrdma_ext_t *uct_objrdma_extension(const char **reason_p)
{
    pthread_once(&once, load_back_end);
    *reason_p = reason;
    return extension;
}

/* The library that `caller` was linked to, whatever its name. */
static query_components_t find_for_caller(const void *caller)
{
    Dl_info info;
    void *library =
        dladdr(caller, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    query_components_t query = NULL;

    if (library != NULL) {
        query = dlsym(library, "uct_query_components");
        dlclose(library);
    }
    return query != NULL && query != uct_query_components
               ? query
               : dlsym(RTLD_NEXT, "uct_query_components");
}

/* The way in by LD_PRELOAD or by linking. A private, renamed copy of UCX is left to itself. */
ucs_status_t uct_query_components(void **components_p, unsigned *count_p)
{
    const query_components_t stock = find_in_libuct("uct_query_components");
    query_components_t query = find_for_caller(__builtin_return_address(0));

    if (query == NULL) {
        query = stock;
    }
    if (query == NULL) {
        return UCS_ERR_UNSUPPORTED;
    }
    if (query == stock) {
        pthread_once(&once, load_back_end);
    }
    return query(components_p, count_p);
}
