/* At the locked-memory limit, idle registrations give way to whatever needs the room.
 */
#ifndef OBJRDMA_ROOM_H
#define OBJRDMA_ROOM_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

/* Unpins all that is idle, in the whole process, since the limit is the process's. Keeps errno. */
bool objrdma_make_room(void);

/* Keeps objrdma_make_room out. It is recursive. */
void objrdma_room_lock(void);
void objrdma_room_unlock(void);

/* For a verbs call that pins memory and returns a pointer. Adapters pin their queues too. */
#define OBJRDMA_WITH_ROOM(call)                                                                    \
    ({                                                                                             \
        __typeof__(call) made = (call);                                                            \
        (made == NULL && errno == ENOMEM && objrdma_make_room()) ? (call) : made;                  \
    })

#endif
