#include "doctor/checks.h"

#include "base/text.h"

#include <stdarg.h>

void findings_add(findings_t *findings, const char *check, verdict_t verdict, const char *mend,
                  const char *format, ...)
{
    static const char *const names[] = {"ok", "note", "warning", "failed"};
    char detail[2048];
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started on the line above */
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);

    findings->has_failed |= verdict == VERDICT_FAILED;
    if (findings->checks != NULL) {
        json_array_append_new(findings->checks,
                              json_pack("{ss ss so ss?}", "check", check, "status", names[verdict],
                                        "detail", json_of_text(detail), "mend", mend));
        return;
    }
    printf("%-8s %-14s ", names[verdict], check);
    text_write(stdout, detail);
    putchar('\n');
    if (mend != NULL) {
        printf("%-23s To mend it: %s\n", "", mend);
    }
    fflush(stdout);
}
