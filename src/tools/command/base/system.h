/* The clock, random names, and requests to stop. */
#ifndef OBJRDMA_COMMAND_SYSTEM_H
#define OBJRDMA_COMMAND_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

double seconds_now(void);

uint64_t random_number(void);

/* Test data that differs from run to run, and does not compress. */
void fill_with_noise(void *buffer, size_t length);

/* Has SIGINT and SIGTERM call `handler`, and interrupt what waits. */
void on_stop_signals(void (*handler)(int));

/* From now on those signals only make is_interrupted true, so that the caller can clean up. */
void interrupts_defer(void);
bool is_interrupted(void);

/* Dies of the deferred signal, if there was one, so that a shell's loop ends too. */
void interrupts_deliver(void);

#endif
