/*
 * Keys that UCP has invalidated. mlx5 issues a freed key again at once, so a buffer that is sent
 * again would get its old key back, and a peer's late get for the cancelled send would succeed.
 */
#ifndef OBJRDMA_DEAD_KEYS_H
#define OBJRDMA_DEAD_KEYS_H

#include <infiniband/verbs.h>

typedef struct objrdma_dead_keys objrdma_dead_keys_t;

/* Safe across threads. NULL if memory is short. */
objrdma_dead_keys_t *objrdma_dead_keys_create(void);

void objrdma_dead_keys_destroy(objrdma_dead_keys_t *dead);

/* objrdma_device_unpin, for a region whose key must not come back. */
int objrdma_dead_keys_retire(objrdma_dead_keys_t *dead, struct ibv_mr *mr);

/* ibv_reg_mr, with a key that was not invalidated for any of these bytes. */
struct ibv_mr *objrdma_reg_avoiding(objrdma_dead_keys_t *dead, struct ibv_pd *pd, void *address,
                                    size_t length, unsigned access);

#endif
