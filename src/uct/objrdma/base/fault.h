/* A failure, described where it is found and logged by whoever knows whom it concerns. */
#ifndef OBJRDMA_FAULT_H
#define OBJRDMA_FAULT_H

#include <stddef.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/compiler_def.h>
#include <ucs/type/status.h>

typedef struct {
    ucs_status_t status;
    char text[255]; /* the cause, then what to check */
} objrdma_fault_t;

void objrdma_fault_describe(objrdma_fault_t *fault, ucs_status_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Describes a failure and evaluates to its status. */
#define objrdma_fault(fault, status, ...)                                                          \
    (objrdma_fault_describe(fault, status, __VA_ARGS__), (ucs_status_t)(status))

/* Makes the caller return the status of a step that did not succeed. */
#define OBJRDMA_TRY(step)                                                                          \
    do {                                                                                           \
        const ucs_status_t step_status = (step);                                                   \
        if (ucs_unlikely(step_status != UCS_OK)) {                                                 \
            return step_status;                                                                    \
        }                                                                                          \
    } while (0)

void objrdma_fault_describe_call(objrdma_fault_t *fault, const char *call, int error);

/* For a verbs, rdmacm or system call that failed with the errno value `error`. */
static inline ucs_status_t objrdma_fault_call(objrdma_fault_t *fault, const char *call, int error)
{
    objrdma_fault_describe_call(fault, call, error);
    return fault->status == UCS_ERR_NO_MEMORY ? UCS_ERR_NO_MEMORY : UCS_ERR_IO_ERROR;
}

static inline ucs_status_t objrdma_fault_no_memory(objrdma_fault_t *fault)
{
    return objrdma_fault(fault, UCS_ERR_NO_MEMORY, "out of memory; check 'free' and 'ulimit -v'");
}

#endif
