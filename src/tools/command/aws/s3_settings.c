#include "aws/s3_settings.h"

#include "aws/profile.h"
#include "base/report.h"
#include "base/text.h"

#include <stdlib.h>

static char *chosen(const char *option, const char *variable, const char *other_variable)
{
    return (option != NULL) ? text_format("%s", option)
                            : profile_variable(variable, other_variable);
}

/* Fills a value that is still "". */
static bool fill(char **value_p, const profile_t *profile, const char *group, const char *name)
{
    const char *value;

    if ((*value_p)[0] != '\0') {
        return true;
    }
    if (!profile_get(profile, group, name, &value)) {
        return false;
    }
    free(*value_p);
    *value_p = text_format("%s", value);
    return true;
}

/* "services = NAME" leads to a section "[services NAME]", with a group for each service. */
static bool fill_from_services(char **endpoint_p, const profile_t *profile)
{
    const char *name;
    profile_t services;

    if (!profile_get(profile, "", "services", &name)) {
        return false;
    }
    if ((name[0] == '\0') || ((*endpoint_p)[0] != '\0')) {
        return true;
    }

    char *section = text_format("services %s", name);
    bool is_good = profile_load(&services, PROFILE_CONFIG, section) &&
                   fill(endpoint_p, &services, "s3", "endpoint_url");

    if (is_good && (services.count == 0)) {
        report("%s has no section [%s], which the profile '%s' names", services.path, section,
               profile->name);
        is_good = false;
    }
    profile_free(&services);
    free(section);
    return is_good;
}

static bool fill_all(s3_settings_t *settings, const profile_t *profile)
{
    return fill_from_services(&settings->endpoint, profile) &&
           fill(&settings->endpoint, profile, "s3", "endpoint_url") &&
           fill(&settings->endpoint, profile, "", "endpoint_url") &&
           fill(&settings->region, profile, "", "region") &&
           fill(&settings->ca_bundle, profile, "", "ca_bundle");
}

/* A mistyped name must not send data to AWS that was meant for the profile's own endpoint. */
static bool is_where_meant(const s3_settings_t *settings, const profile_t *credentials,
                           const profile_t *config)
{
    if ((settings->endpoint[0] == '\0') && config->is_path_named && !config->has_file) {
        report("cannot read %s, which AWS_CONFIG_FILE names: there is no such file", config->path);
        return false;
    }
    if (config->is_named && (credentials->count + config->count == 0)) {
        report("neither %s nor %s has the profile '%s'", credentials->path, config->path,
               config->name);
        return false;
    }
    return true;
}

bool s3_settings_load(s3_settings_t *settings, const s3_choices_t *choices)
{
    profile_t credentials, config = {0};

    *settings = (s3_settings_t){
        .endpoint = chosen(choices->endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
        .region = chosen(choices->region, "AWS_REGION", "AWS_DEFAULT_REGION"),
        .ca_bundle = chosen(choices->ca_bundle, "AWS_CA_BUNDLE", NULL)};

    const bool is_good = profile_load(&credentials, PROFILE_CREDENTIALS, choices->profile) &&
                         profile_load(&config, PROFILE_CONFIG, choices->profile) &&
                         fill_all(settings, &credentials) && fill_all(settings, &config) &&
                         is_where_meant(settings, &credentials, &config);

    profile_free(&credentials);
    profile_free(&config);
    return is_good && (choices->is_anonymous ||
                       credentials_load_profile(&settings->credentials, choices->profile));
}

void s3_settings_free(s3_settings_t *settings)
{
    free(settings->endpoint);
    free(settings->region);
    free(settings->ca_bundle);
}
