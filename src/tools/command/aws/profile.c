#include "aws/profile.h"

#include "base/report.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Files of variables often leave a CR. */
static char *trimmed_variable(const char *name)
{
    const char *value = (name != NULL) ? getenv(name) : NULL;
    char *copy = allocated(strdup((value != NULL) ? value : ""));
    const char *trimmed = profile_file_trim(copy);

    return memmove(copy, trimmed, strlen(trimmed) + 1);
}

char *profile_variable(const char *name, const char *other_name)
{
    char *value = trimmed_variable(name);

    if (value[0] != '\0') {
        return value;
    }
    free(value);
    return trimmed_variable(other_name);
}

static bool keep_setting(const profile_setting_t *setting, void *arg)
{
    profile_t *profile = arg;

    if (strcmp(setting->profile, profile->name) == 0) {
        profile->settings =
            allocated(reallocarray(profile->settings, profile->count + 1, sizeof(*setting)));
        profile->settings[profile->count++] =
            (profile_setting_t){.group = text_format("%s", setting->group),
                                .name = text_format("%s", setting->name),
                                .value = text_format("%s", setting->value),
                                .line = setting->line};
    }
    return true;
}

bool profile_load(profile_t *profile, profile_source_t source, const char *name)
{
    const bool is_config = source == PROFILE_CONFIG;
    const char *home = getenv("HOME");
    char *chosen = (name != NULL) ? text_format("%s", name)
                                  : profile_variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE");
    char *file =
        profile_variable(is_config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE", NULL);
    const char *path = (file[0] != '\0') ? file
                       : is_config       ? "~/.aws/config"
                                         : "~/.aws/credentials";

    *profile = (profile_t){.path = (text_starts_with(path, "~/") && (home != NULL))
                                       ? text_format("%s%s", home, path + 1)
                                       : text_format("%s", path),
                           .name = text_format("%s", (chosen[0] != '\0') ? chosen : "default"),
                           .is_named = chosen[0] != '\0',
                           .is_path_named = file[0] != '\0'};
    free(chosen);
    free(file);
    profile->has_file = access(profile->path, F_OK) == 0;
    return !profile->has_file || profile_file_read(profile->path, keep_setting, profile);
}

bool profile_get(const profile_t *profile, const char *group, const char *name,
                 const char **value_p)
{
    const char *value = "";

    for (size_t i = 0; i < profile->count; ++i) {
        const profile_setting_t *setting = &profile->settings[i];

        if ((strcasecmp(setting->group, group) != 0) || (strcasecmp(setting->name, name) != 0)) {
            continue;
        }
        if ((value[0] != '\0') && (strcmp(value, setting->value) != 0)) {
            report("%s:%u: the profile '%s' has a second, different %s; delete one", profile->path,
                   setting->line, profile->name, setting->name);
            return false;
        }
        value = setting->value;
    }
    *value_p = value;
    return true;
}

void profile_free(profile_t *profile)
{
    for (size_t i = 0; i < profile->count; ++i) {
        free((char *)profile->settings[i].group);
        free((char *)profile->settings[i].name);
        free((char *)profile->settings[i].value);
    }
    free(profile->settings);
    free(profile->path);
    free(profile->name);
    *profile = (profile_t){0};
}
