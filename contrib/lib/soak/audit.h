/* What the supervisor checks between stretches of traffic. Each fails as crew_await does. */
#ifndef SOAK_AUDIT_H
#define SOAK_AUDIT_H

#include <stdbool.h>

/* Runs each kind alone, so that softnic's counts show whether the right verbs carry its bytes. */
bool audit_carriers(void);

/*
 * Both kill all but the long-lived processes, and let those come to rest. The first notes what
 * they hold. The second gives them `seconds` to come back to that, and counts the rest as leaks.
 */
bool audit_note_holdings(void);
bool audit_holdings(double seconds);

/* Has them close everything, after which they must hold nothing. */
bool audit_departure(void);

void audit_print_holdings(void);

#endif
