#include "rdmo/secret.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool read_line(const char *file, secret_t *secret)
{
    FILE *stream = fopen(file, "re");
    bool is_read = stream != NULL;

    if (is_read && (fgets(secret->text, sizeof(secret->text), stream) == NULL)) {
        is_read = !ferror(stream);
    }
    if (!is_read) {
        report("cannot read %s: %m", file);
    }
    if (stream != NULL) {
        fclose(stream);
    }
    secret->text[strcspn(secret->text, "\r\n")] = '\0';
    return is_read;
}

exit_code_t secret_load(const char *file, secret_t *secret)
{
    const char *variable = getenv(SECRET_VARIABLE);

    *secret = (secret_t){""};
    if (file == NULL) {
        snprintf(secret->text, sizeof(secret->text), "%s", (variable != NULL) ? variable : "");
    } else if (!read_line(file, secret)) {
        return EXIT_FAILED;
    }
    if (secret->text[0] == '\0') {
        return (file != NULL) ? report_failure(EXIT_USAGE, "the first line of %s is empty", file)
                              : report_failure(EXIT_USAGE, "no secret: set " SECRET_VARIABLE);
    }
    if (strlen(secret->text) > UCP_OBJRDMA_KEY_MAX) {
        return report_failure(EXIT_USAGE, "the secret is longer than %d bytes",
                              UCP_OBJRDMA_KEY_MAX);
    }
    return EXIT_DONE;
}
