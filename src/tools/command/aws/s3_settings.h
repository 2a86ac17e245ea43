/* Where S3 is and who we are to it: from options, then AWS's variables, then its two files. */
#ifndef OBJRDMA_COMMAND_S3_SETTINGS_H
#define OBJRDMA_COMMAND_S3_SETTINGS_H

#include "aws/credentials.h"

/* Each may be NULL. */
typedef struct {
    const char *profile;
    const char *endpoint;
    const char *region;
    const char *ca_bundle;
    bool is_anonymous;
} s3_choices_t;

/* Each is "" if nothing sets it. */
typedef struct {
    char *endpoint;
    char *region;
    char *ca_bundle;
    credentials_t credentials;
} s3_settings_t;

/* Reports before it fails. Free the settings in either case. */
bool s3_settings_load(s3_settings_t *settings, const s3_choices_t *choices);
void s3_settings_free(s3_settings_t *settings);

#endif
