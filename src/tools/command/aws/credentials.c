#include "aws/credentials.h"

#include "aws/profile.h"
#include "base/report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ACCESS_KEY    "AWS_ACCESS_KEY_ID"
#define SECRET_KEY    "AWS_SECRET_ACCESS_KEY"
#define SESSION_TOKEN "AWS_SESSION_TOKEN"

static bool keep(char *slot, int size, const char *name, const char *value)
{
    if (snprintf(slot, size, "%s", value) >= size) {
        report("%s is longer than %d bytes", name, size - 1);
        return false;
    }
    return true;
}

static bool keep_all(credentials_t *credentials, const char *access_key, const char *secret_key,
                     const char *session_token)
{
    return keep(credentials->access_key, CREDENTIAL_MAX, ACCESS_KEY, access_key) &&
           keep(credentials->secret_key, CREDENTIAL_MAX, SECRET_KEY, secret_key) &&
           keep(credentials->session_token, SESSION_TOKEN_MAX, SESSION_TOKEN, session_token);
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
    char *access_key = profile_variable(ACCESS_KEY, NULL);
    char *secret_key = profile_variable(SECRET_KEY, NULL);
    char *session_token = profile_variable(SESSION_TOKEN, "AWS_SECURITY_TOKEN");
    const bool fits = keep_all(credentials, access_key, secret_key, session_token);

    free(access_key);
    free(secret_key);
    free(session_token);
    if (fits && (missing_half(credentials) != NULL)) {
        report("%s is not set; set both " ACCESS_KEY " and " SECRET_KEY ", or neither",
               missing_half(credentials));
        return false;
    }
    return fits;
}

/* Its own keys, if it has any, are not those that it stands for. */
static bool needs_a_service(const profile_t *profile)
{
    static const char *const names[] = {"role_arn", "sso_session", "sso_start_url",
                                        "credential_process"};
    const char *value = "";

    for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); ++i) {
        if (!profile_get(profile, "", names[i], &value)) {
            return true;
        }
        if (value[0] != '\0') {
            report("%s: the profile '%s' has %s, which objrdma does not follow; set the variables "
                   "that 'aws configure export-credentials --format env' prints",
                   profile->path, profile->name, names[i]);
            return true;
        }
    }
    return false;
}

static bool take_keys(credentials_t *credentials, const profile_t *profile)
{
    const char *access_key, *secret_key, *session_token;

    if (needs_a_service(profile) || !profile_get(profile, "", ACCESS_KEY, &access_key) ||
        !profile_get(profile, "", SECRET_KEY, &secret_key) ||
        !profile_get(profile, "", SESSION_TOKEN, &session_token) ||
        !keep_all(credentials, access_key, secret_key, session_token)) {
        return false;
    }
    if (missing_half(credentials) != NULL) {
        report("%s: the profile '%s' lacks %s", profile->path, profile->name,
               missing_half(credentials));
        return false;
    }
    return true;
}

/* Having no keys is a mistake only if the user said where they are. */
static bool may_lack_keys(const profile_t *profile, const char *namer)
{
    if (!profile->has_file && (profile->is_named || profile->is_path_named)) {
        report("cannot read the credentials in %s: %s", profile->path, strerror(ENOENT));
        return false;
    }
    if (profile->is_named) {
        report("%s %s '%s', which %s names", profile->path,
               (profile->count > 0) ? "has no keys in the profile" : "has no profile",
               profile->name, namer);
    }
    return !profile->is_named;
}

static bool load_files(credentials_t *credentials, const char *name)
{
    profile_t first, second = {0};
    const bool is_loaded =
        profile_load(&first, PROFILE_CREDENTIALS, name) && take_keys(credentials, &first) &&
        (credentials_exist(credentials) ||
         (profile_load(&second, PROFILE_CONFIG, name) && take_keys(credentials, &second))) &&
        (credentials_exist(credentials) ||
         may_lack_keys(&first, (name != NULL) ? "--profile" : "AWS_PROFILE"));

    profile_free(&first);
    profile_free(&second);
    return is_loaded;
}

bool credentials_load_profile(credentials_t *credentials, const char *name)
{
    if (name != NULL) {
        return load_files(credentials, name);
    }
    return load_variables(credentials) &&
           (credentials_exist(credentials) || load_files(credentials, NULL));
}

bool credentials_load(credentials_t *credentials)
{
    return credentials_load_profile(credentials, NULL);
}
