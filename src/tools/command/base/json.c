#include "base/json.h"

#include "base/report.h"
#include "base/text.h"

#include <stdlib.h>

json_t *json_of_text(const char *text)
{
    json_t *value = json_string(text);

    if (value == NULL) {
        char *escaped = NULL;
        size_t length;
        FILE *stream = allocated(open_memstream(&escaped, &length));

        text_write(stream, text);
        fclose(stream);
        value = json_string(escaped);
        free(escaped);
    }
    return allocated(value);
}

void json_print_line(FILE *stream, json_t *value)
{
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(9);
    char *line = allocated(json_dumps(value, flags));

    /* JSON allows some control characters in a string, which a terminal would obey. */
    if (!text_is_plain(line)) {
        free(line);
        line = allocated(json_dumps(value, flags | JSON_ENSURE_ASCII));
    }
    fprintf(stream, "%s\n", line);
    free(line);
    json_decref(value);
}
