/* The supervisor's hold on its members. Each wait fails once one has crashed or hangs. */
#ifndef SOAK_CREW_H
#define SOAK_CREW_H

#include "board.h"

#define EVERYONE ((1u << MEMBERS) - 1)
#define MORTALS  (EVERYONE & ~((1u << LONG_LIVED) - 1))

/* An operation hangs after `patience` seconds. `verbose` prints each start and kill. */
void crew_init(int board_descriptor, double patience, bool verbose);

/* `slots` has a bit for each. */
void crew_start(unsigned slots);
void crew_kill(unsigned slots);
unsigned crew_kills(void);

bool crew_watch(unsigned milliseconds);
bool crew_await(bool (*condition)(const void *arg), const void *arg, const char *what);
bool crew_await_ready(void);

/* Lets no operation start, and waits for those that run. */
bool crew_quieten(void);

/* Has each living member write its gauges on the board. */
bool crew_survey(void);

/* Has those that live close everything, write their gauges, and exit. */
bool crew_dismiss(void);

#endif
