/*
 * Keys that UCP has invalidated. mlx5 issues a freed key again at once, so a buffer that is sent
 * again would get its old key back, and a peer's late get for the cancelled send would succeed.
 */
#ifndef OBJRDMA_DEAD_KEYS_H
#define OBJRDMA_DEAD_KEYS_H

#include <infiniband/verbs.h>

typedef struct objrdma_dead_keys objrdma_dead_keys_t;

/* Safe across threads. The caller frees it. */
objrdma_dead_keys_t *objrdma_dead_keys_create(void);

/* Call before the region is deregistered. The 64 latest are kept. */
void objrdma_dead_keys_add(objrdma_dead_keys_t *dead, const struct ibv_mr *mr);

/* ibv_reg_mr, with a key that was not invalidated for any of these bytes. */
struct ibv_mr *objrdma_reg_avoiding(objrdma_dead_keys_t *dead, struct ibv_pd *pd, void *address,
                                    size_t length, unsigned access);

#endif
