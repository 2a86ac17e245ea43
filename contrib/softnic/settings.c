/* SPDX-License-Identifier: BSD-3-Clause */

#include "settings.h"

#include "address.h"
#include "util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "SOFTNIC_"

sn_settings_t sn_settings;

static sn_settings_t loaded;

/* A parser may cut up its text, and writes the field only on success. */
typedef struct {
    bool (*parse)(char *text, void *field);
    const char *expected;
} value_type_t;

static bool parse_profile(char *text, void *field)
{
    const sn_profile_t *profile = sn_profile_find(sn_trim(text));

    if (profile) {
        *(const sn_profile_t **)field = profile;
    }
    return profile != NULL;
}

static bool parse_text(char *text, void *field)
{
    snprintf(field, PATH_MAX, "%s", text);
    return true;
}

static bool parse_switch(char *text, void *field)
{
    static const char *const words[] = {"n",   "y",  "no",    "yes",  "0", "1",
                                        "off", "on", "false", "true", NULL};
    int word = sn_find_word(words, sn_trim(text));

    if (word >= 0) {
        *(bool *)field = word % 2;
    }
    return word >= 0;
}

static bool parse_link(char *text, void *field)
{
    static const char *const words[] = {"ethernet", "infiniband", NULL};
    int word = sn_find_word(words, sn_trim(text));

    if (word >= 0) {
        *(bool *)field = word;
    }
    return word >= 0;
}

static bool parse_mtu(char *text, void *field)
{
    static const char *const words[] = {"256", "512", "1024", "2048", "4096", NULL};
    int word = sn_find_word(words, sn_trim(text));

    if (word >= 0) {
        *(enum ibv_mtu *)field = IBV_MTU_256 + word;
    }
    return word >= 0;
}

static bool parse_optional_number(char *text, void *field)
{
    static const char *const unset[] = {"n", "no", "off", "none", "auto", NULL};

    if (sn_find_word(unset, sn_trim(text)) >= 0) {
        *(uint64_t *)field = SN_UNSET;
        return true;
    }
    return sn_parse_number(sn_trim(text), field);
}

static bool parse_milliseconds(char *text, void *field)
{
    uint64_t value;

    if (!parse_optional_number(text, &value) || (value != SN_UNSET && value > UINT32_MAX)) {
        return false;
    }
    *(uint64_t *)field = value;
    return true;
}

static bool parse_addresses(char *text, void *field)
{
    sn_address_setting_t setting = {0};
    char *rest;

    if (strcasecmp(sn_trim(text), "none") != 0) {
        for (char *word = strtok_r(text, ", \t", &rest); word;
             word = strtok_r(NULL, ", \t", &rest)) {
            if (strcasecmp(word, "auto") == 0) {
                setting.with_default = true;
            } else if (setting.count == SN_MAX_LISTED_ADDRESSES ||
                       !sn_address_parse(word, &setting.listed[setting.count++])) {
                return false;
            }
        }
    }
    *(sn_address_setting_t *)field = setting;
    return true;
}

static const value_type_t profile_type = {parse_profile, "connectx, roce or iwarp"};
static const value_type_t text_type = {parse_text, "a shorter text"};
static const value_type_t switch_type = {parse_switch, "y or n"};
static const value_type_t link_type = {parse_link, "ethernet or infiniband"};
static const value_type_t mtu_type = {parse_mtu, "256, 512, 1024, 2048 or 4096"};
static const value_type_t seed_type = {parse_optional_number, "a number (the seed) or n"};
static const value_type_t limit_type = {parse_optional_number,
                                        "a number, such as 64 or 8M, or auto"};
static const value_type_t time_type = {parse_milliseconds, "a number of milliseconds, or none"};
static const value_type_t addresses_type = {parse_addresses,
                                            "none, or auto and up to 16 IP addresses, with commas"};

typedef struct {
    const char *name;
    const value_type_t *type;
    const char *initial;
    size_t offset;
    size_t size;
    bool fixed; /* cannot change in a running process */
} setting_t;

#define FIELD(member) offsetof(sn_settings_t, member), sizeof(sn_settings.member)

static const setting_t settings[] = {
    {"PROFILE", &profile_type, "connectx", offsetof(sn_settings_t, profile), sizeof(void *), true},
    {"FABRIC", &text_type, "", FIELD(fabric), true},
    {"STATS", &text_type, "", FIELD(stats), true},
    {"FAULTS", &text_type, "", FIELD(faults), true},
    {"LATE", &seed_type, "n", FIELD(late_seed), false},
    {"STRICT", &switch_type, "n", FIELD(strict), false},
    {"STOCK_UCX", &switch_type, "n", FIELD(stock_ucx), false},
    {"ADDRESSES0", &addresses_type, "auto", FIELD(addresses[0]), false},
    {"ADDRESSES1", &addresses_type, "auto", FIELD(addresses[1]), false},
    {"MTU0", &mtu_type, "4096", FIELD(mtu[0]), false},
    {"MTU1", &mtu_type, "4096", FIELD(mtu[1]), false},
    {"LINK", &link_type, "ethernet", FIELD(infiniband), false},
    {"MEMLOCK", &limit_type, "auto", FIELD(memlock), false},
    {"WR_API", &switch_type, "y", FIELD(wr_api), false},
    {"SRQ", &switch_type, "y", FIELD(srq), false},
    {"ATOMICS", &switch_type, "y", FIELD(atomics), false},
    {"DMABUF", &switch_type, "y", FIELD(dmabuf), false},
    {"DC", &switch_type, "y", FIELD(dc), false},
    {"DC_ATOMICS", &switch_type, "y", FIELD(dc_atomics), false},
    {"RESERVED_QPNS", &switch_type, "y", FIELD(reserved_qpns), false},
    {"MAX_RESERVED_QPNS", &limit_type, "none", FIELD(max_reserved_qpns), false},
    {"MAX_DC_READS", &limit_type, "16", FIELD(max_dc_reads), false},
    {"RETRY_MS", &time_type, "none", FIELD(retry_ms), false},
    {"CM_TIMEOUT_MS", &time_type, "60000", FIELD(cm_timeout_ms), false},
};

static const setting_t *find_setting(const char *name, size_t length)
{
    if (strncasecmp(name, PREFIX, strlen(PREFIX)) == 0) {
        name += strlen(PREFIX);
        length -= strlen(PREFIX);
    }
    for (size_t i = 0; i < SN_COUNT_OF(settings); i++) {
        if (strlen(settings[i].name) == length &&
            strncasecmp(settings[i].name, name, length) == 0) {
            return &settings[i];
        }
    }
    return NULL;
}

static bool assign(const setting_t *setting, const char *value)
{
    char text[PATH_MAX];

    if (value[strspn(value, " \t\r\n")] == '\0') {
        value = setting->initial;
    }
    if (snprintf(text, sizeof(text), "%s", value) >= (int)sizeof(text) ||
        !setting->type->parse(text, (char *)&sn_settings + setting->offset)) {
        sn_log(PREFIX "%s='%.200s' is not valid: use %s", setting->name, value,
               setting->type->expected);
        return false;
    }
    return true;
}

/* The program may change its directory before it exits. */
static void make_stats_path_absolute(void)
{
    char directory[PATH_MAX];
    char path[PATH_MAX];

    if (sn_settings.stats[0] != '\0' && sn_settings.stats[0] != '/' &&
        getcwd(directory, sizeof(directory)) &&
        snprintf(path, sizeof(path), "%s/%s", directory, sn_settings.stats) < (int)sizeof(path)) {
        memcpy(sn_settings.stats, path, sizeof(path));
    }
}

void sn_settings_load(void)
{
    if (loaded.profile) {
        return;
    }
    for (size_t i = 0; i < SN_COUNT_OF(settings); i++) {
        assign(&settings[i], "");
    }
    for (char **variable = environ; variable && *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (!equals || strncmp(*variable, PREFIX, strlen(PREFIX)) != 0) {
            continue;
        }
        const setting_t *setting = find_setting(*variable, equals - *variable);
        if (!setting) {
            sn_log("ignoring %.*s: there is no such setting", (int)(equals - *variable), *variable);
        } else if (!assign(setting, equals + 1)) {
            _exit(2);
        }
    }
    make_stats_path_absolute();
    loaded = sn_settings;
}

bool sn_settings_change(const char *name, const char *value)
{
    const setting_t *setting = find_setting(name, strlen(name));

    if (!setting || setting->fixed) {
        sn_log("cannot set %s: %s", name,
               setting ? "it is read once, from the environment" : "there is no such setting");
        return false;
    }
    if (value) {
        return assign(setting, value);
    }
    memcpy((char *)&sn_settings + setting->offset, (char *)&loaded + setting->offset,
           setting->size);
    return true;
}
