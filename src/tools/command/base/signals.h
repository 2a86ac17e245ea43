/* Requests to stop. */
#ifndef OBJRDMA_COMMAND_SIGNALS_H
#define OBJRDMA_COMMAND_SIGNALS_H

#include <stdbool.h>

/* Has SIGINT and SIGTERM call `handler`, and interrupt what waits. */
void on_stop_signals(void (*handler)(int));

/* From now on those signals only make is_interrupted true, so that the caller can clean up. */
void interrupts_defer(void);
bool is_interrupted(void);

/* Dies of the deferred signal, if there was one, so that a shell's loop ends too. */
void interrupts_deliver(void);

#endif
