/* What an operator may want to know of, though no call of this process failed for it. */
#ifndef OBJRDMA_INCIDENTS_H
#define OBJRDMA_INCIDENTS_H

typedef enum {
    OBJRDMA_INCIDENT_BAD_HELLO,
    OBJRDMA_INCIDENT_BAD_FRAME,
    OBJRDMA_INCIDENT_DEVICE_FAILURE,
    OBJRDMA_NUM_INCIDENTS
} objrdma_incident_t;

#endif
