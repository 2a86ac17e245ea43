#include "copy/progress.h"

#include "base/report.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR "####################"

bool progress_is_wanted(void)
{
    const char *terminal = getenv("TERM");

    return isatty(STDERR_FILENO) && ((terminal == NULL) || (strcmp(terminal, "dumb") != 0));
}

void progress_draw(const progress_t *progress)
{
    const double bytes = (double)progress->bytes;
    char line[160] = "";
    struct winsize window;
    size_t length = 0;

    if ((progress->total > 0) && (progress->total >= progress->bytes)) {
        const double share = bytes / (double)progress->total;

        length += snprintf(line, sizeof(line), "[%-*.*s] %3d%%  ", (int)strlen(BAR),
                           (int)(share * (double)strlen(BAR)), BAR, (int)(100 * share));
    }
    length += snprintf(line + length, sizeof(line) - length, "%s  %s/s", text_of_size(bytes).text,
                       text_of_size((progress->seconds > 0) ? bytes / progress->seconds : 0).text);
    if (progress->objects > 0) {
        length +=
            snprintf(line + length, sizeof(line) - length, "  %" PRIu64 " done", progress->objects);
    }
    /* A line that wraps cannot be redrawn. */
    if ((ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0) && (window.ws_col > 1) &&
        (length >= window.ws_col)) {
        line[window.ws_col - 1] = '\0';
    }
    report_status(line);
}
