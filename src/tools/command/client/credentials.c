#include "client/credentials.h"

#include "base/report.h"
#include "base/text.h"
#include "client/profile_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define ACCESS_KEY "AWS_ACCESS_KEY_ID"
#define SECRET_KEY "AWS_SECRET_ACCESS_KEY"

typedef struct {
    credentials_t *credentials;
    const char *path;
    const char *profile;
    bool has_profile;
} search_t;

/* An empty variable counts as unset, and files of variables often leave a CR. Free the result. */
static char *variable(const char *name)
{
    const char *value = getenv(name);
    char *copy = allocated(strdup((value != NULL) ? value : ""));
    const char *trimmed = profile_file_trim(copy);

    return memmove(copy, trimmed, strlen(trimmed) + 1);
}

static bool keep(char slot[CREDENTIAL_MAX], const char *name, const char *value)
{
    if (snprintf(slot, CREDENTIAL_MAX, "%s", value) >= CREDENTIAL_MAX) {
        report("%s is longer than %d bytes", name, CREDENTIAL_MAX - 1);
        return false;
    }
    return true;
}

/* Names the one that is missing, if only one is. */
static const char *missing_half(const credentials_t *credentials)
{
    const bool has_secret = credentials->secret_key[0] != '\0';

    if (credentials_exist(credentials) == has_secret) {
        return NULL;
    }
    return has_secret ? ACCESS_KEY : SECRET_KEY;
}

static bool load_variables(credentials_t *credentials)
{
    char *access_key = variable(ACCESS_KEY), *secret_key = variable(SECRET_KEY);
    const bool fits = keep(credentials->access_key, ACCESS_KEY, access_key) &&
                      keep(credentials->secret_key, SECRET_KEY, secret_key);

    free(access_key);
    free(secret_key);
    if (fits && (missing_half(credentials) != NULL)) {
        report("%s is not set; set both " ACCESS_KEY " and " SECRET_KEY ", or neither",
               missing_half(credentials));
        return false;
    }
    return fits;
}

static bool take_setting(const profile_setting_t *setting, void *arg)
{
    search_t *search = arg;

    if (strcmp(setting->profile, search->profile) != 0) {
        return true;
    }
    search->has_profile = true;

    char *slot = (strcasecmp(setting->name, ACCESS_KEY) == 0)   ? search->credentials->access_key
                 : (strcasecmp(setting->name, SECRET_KEY) == 0) ? search->credentials->secret_key
                                                                : NULL;
    if (slot == NULL) {
        return true;
    }
    if ((slot[0] != '\0') && (strcmp(slot, setting->value) != 0)) {
        report("%s:%u: the profile '%s' has a second, different %s; delete one", search->path,
               setting->line, search->profile, setting->name);
        return false;
    }
    return keep(slot, setting->name, setting->value);
}

static bool load_file(search_t *search, bool is_profile_named)
{
    if (!profile_file_read(search->path, take_setting, search)) {
        return false;
    }
    if (missing_half(search->credentials) != NULL) {
        report("%s: the profile '%s' lacks %s", search->path, search->profile,
               missing_half(search->credentials));
        return false;
    }
    if (is_profile_named && !credentials_exist(search->credentials)) {
        report("%s %s '%s', which AWS_PROFILE names", search->path,
               search->has_profile ? "has no keys in the profile" : "has no profile",
               search->profile);
        return false;
    }
    return true;
}

static bool load_profile(credentials_t *credentials, const char *file, const char *profile)
{
    const char *home = getenv("HOME");
    const char *name = (file[0] != '\0') ? file : "~/.aws/credentials";
    char *path = (text_starts_with(name, "~/") && (home != NULL))
                     ? text_format("%s%s", home, name + 1)
                     : text_format("%s", name);
    search_t search = {credentials, path, (profile[0] != '\0') ? profile : "default", false};
    const bool is_optional = (file[0] == '\0') && (profile[0] == '\0');
    const bool is_loaded =
        (is_optional && (access(path, F_OK) != 0)) || load_file(&search, profile[0] != '\0');

    free(path);
    return is_loaded;
}

bool credentials_load(credentials_t *credentials)
{
    if (!load_variables(credentials)) {
        return false;
    }
    if (credentials_exist(credentials)) {
        return true;
    }

    char *file = variable("AWS_SHARED_CREDENTIALS_FILE"), *profile = variable("AWS_PROFILE");
    const bool is_loaded = load_profile(credentials, file, profile);

    free(file);
    free(profile);
    return is_loaded;
}
