#include "object/outcome.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    ucs_status_t status;
} outcomes[OBJRDMA_OUTCOME_LAST + 1] = {
    [OBJRDMA_OUTCOME(DONE)] = {"done", UCS_OK},
    [OBJRDMA_OUTCOME(PENDING)] = {"pending", UCS_INPROGRESS},
    [OBJRDMA_OUTCOME(BUSY)] = {"busy", UCS_ERR_BUSY},
    [OBJRDMA_OUTCOME(TIMED_OUT)] = {"timed out", UCS_ERR_TIMED_OUT},
    [OBJRDMA_OUTCOME(VERIFY_FAILED)] = {"failed verification", UCS_ERR_MESSAGE_TRUNCATED},
    [OBJRDMA_OUTCOME(WIRE_FAILED)] = {"failed on the wire", UCS_ERR_CONNECTION_RESET},
    [OBJRDMA_OUTCOME(UNREACHABLE)] = {"unreachable", UCS_ERR_UNREACHABLE},
    [OBJRDMA_OUTCOME(CANCELED)] = {"canceled", UCS_ERR_CANCELED},
    [OBJRDMA_OUTCOME(NOT_FOUND)] = {"not found", UCS_ERR_NO_ELEM},
    [OBJRDMA_OUTCOME(DENIED)] = {"denied", UCS_ERR_REJECTED},
    [OBJRDMA_OUTCOME(NO_SPACE)] = {"no space", UCS_ERR_EXCEEDS_LIMIT},
    [OBJRDMA_OUTCOME(BAD_KEY)] = {"bad key", UCS_ERR_INVALID_ADDR},
    [OBJRDMA_OUTCOME(BAD_RANGE)] = {"bad range", UCS_ERR_OUT_OF_RANGE},
    [OBJRDMA_OUTCOME(TOO_LARGE)] = {"too large", UCS_ERR_BUFFER_TOO_SMALL},
    [OBJRDMA_OUTCOME(CHANGED)] = {"changed", UCS_ERR_ALREADY_EXISTS},
    [OBJRDMA_OUTCOME(STORAGE_FAILED)] = {"storage failed", UCS_ERR_IO_ERROR},
    [OBJRDMA_OUTCOME(LOCAL_FAILED)] = {"failed locally", UCS_ERR_NO_RESOURCE},
    [OBJRDMA_OUTCOME(UNSUPPORTED)] = {"unsupported", UCS_ERR_UNSUPPORTED},
    [OBJRDMA_OUTCOME(BAD_MESSAGE)] = {"bad message", UCS_ERR_INVALID_PARAM},
};

const char *ucp_objrdma_outcome_name(ucp_objrdma_outcome_t outcome)
{
    return ((unsigned)outcome <= OBJRDMA_OUTCOME_LAST) ? outcomes[outcome].name : "unknown";
}

ucs_status_t objrdma_outcome_status(ucp_objrdma_outcome_t outcome)
{
    return outcomes[outcome].status;
}

/* Terminals also obey U+0080 to U+009F. */
static bool starts_wide_control(const unsigned char *text)
{
    return (text[0] == 0xc2) && (text[1] >= 0x80) && (text[1] <= 0x9f);
}

static void escape(const unsigned char *text, char *line, size_t size)
{
    size_t length = 0;

    for (; (*text != '\0') && (length + sizeof("\\u0000") <= size); ++text) {
        if (starts_wide_control(text)) {
            length += snprintf(line + length, size - length, "\\u%04x", *++text);
        } else if ((*text < ' ') || (*text == 0x7f)) {
            length += snprintf(line + length, size - length, "\\x%02x", *text);
        } else {
            line[length++] = (char)*text;
        }
    }
    line[length] = '\0';
}

void objrdma_format_escaped(char line[OBJRDMA_MESSAGE_MAX], const char *format, va_list arguments)
{
    char text[OBJRDMA_MESSAGE_MAX];

    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): the caller has started it */
    vsnprintf(text, sizeof(text), format, arguments);
    escape((const unsigned char *)text, line, OBJRDMA_MESSAGE_MAX);
}

void objrdma_fail(objrdma_failure_t *failure, ucp_objrdma_outcome_t outcome, const char *format,
                  ...)
{
    va_list arguments;

    if (objrdma_failed(failure)) {
        return;
    }
    failure->outcome = outcome;
    va_start(arguments, format);
    objrdma_format_escaped(failure->message, format, arguments);
    va_end(arguments);
}

void objrdma_set_escaped_error(const char *format, ...)
{
    char line[OBJRDMA_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    objrdma_format_escaped(line, format, arguments);
    va_end(arguments);
    objrdma_set_error("%s", line);
}
