#include "launch.h"

#include "environment.h"
#include "library.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_UCX_WITH_PLUGINS "1.22"

/* Below the library directory. */
#define LOADER           "libuct_objrdma.so.0"
#define SOFTNIC          "objrdma/libsoftnic.so"
#define PLUGIN_DIRECTORY "objrdma/objrdma-plugin"
#define PLUGIN           PLUGIN_DIRECTORY "/" LOADER

/* A sanitizer's runtime must stay first among the preloads. Of two plug-ins, UCX takes the first.
 */
static const path_list_t preloads = {"LD_PRELOAD", " :", "a space or a colon", true};
static const path_list_t plugins = {"UCX_PLUGIN_PATH", ":", "a colon", false};

static bool preload(const char *directory, const char *library)
{
    char *path = library_find(directory, library);
    const bool done = (path != NULL) && environment_add(&preloads, path);

    free(path);
    return done;
}

static bool plug_in(const char *directory)
{
    char *path = library_find(directory, PLUGIN);
    const bool done = (path != NULL) && environment_add(&plugins, dirname(path));

    free(path);
    return done;
}

/*
 * Nothing tells which UCX a program will bring: a script's children choose their own, and MPI opens
 * it late. The installed back ends do tell which ones can work, so the preload goes only if all of
 * those look for plug-ins.
 */
static bool plugin_is_enough(const char *directory)
{
    const char *modules = getenv("UCX_MODULES"); /* it filters plug-ins, but not a preload */
    char *plugin = library_path(directory, PLUGIN);
    const bool is_installed = (plugin != NULL) && (access(plugin, R_OK) == 0);

    free(plugin);
    return is_installed && library_serves_only(directory, FIRST_UCX_WITH_PLUGINS) &&
           ((modules == NULL) || (strcmp(modules, "all") == 0)) &&
           !environment_lists(&preloads, LOADER);
}

static bool load_transport(const char *directory, launch_load_t load)
{
    if ((load == LAUNCH_LOAD_PLUGIN) ||
        ((load == LAUNCH_LOAD_AUTO) && plugin_is_enough(directory))) {
        return plug_in(directory) && environment_remove(&preloads, LOADER);
    }
    /* An older UCX warns of a variable that it does not know. */
    return preload(directory, LOADER) && environment_remove(&plugins, PLUGIN_DIRECTORY);
}

static bool load_softnic(const char *directory, const char *profile)
{
    return preload(directory, SOFTNIC) &&
           ((profile != NULL) ? environment_set("SOFTNIC_PROFILE", profile)
                              : environment_default("SOFTNIC_PROFILE", "connectx"));
}

/* Open MPI turns UCX down unless it finds a transport and a device driver from its two lists.
 * Their synonyms, such as pml_ucx_tls, take precedence. */
static bool choose_transport(void)
{
    return environment_default("UCX_TLS", "objrdma") &&
           environment_default("OMPI_MCA_opal_common_ucx_tls", "any") &&
           environment_default("OMPI_MCA_opal_common_ucx_devices", "any");
}

bool launch_prepare(const launch_t *launch)
{
    char *directory = library_directory();
    const bool done = (directory != NULL) &&
                      (!launch->soft || load_softnic(directory, launch->profile)) &&
                      load_transport(directory, launch->load) && choose_transport();

    free(directory);
    return done;
}
