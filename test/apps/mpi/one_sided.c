#include "answers.h"

#include <stdlib.h>

enum {
    TICKETS_PER_RANK = 10
};

typedef struct {
    MPI_Win handle;
    uint64_t *exposed;
    uint64_t *local;
    int words;
} window_t;

static void put_between_fences(const ring_t *ring, const window_t *window)
{
    int words = window->words;

    block_fill(window->local, words, ring->rank);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window->handle);
    MPI_Put(window->local, words, MPI_UINT64_T, ring->right, 0, words, MPI_UINT64_T,
            window->handle);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->handle);
    expect_block("put", window->exposed, words, ring->left);
}

static void expose_block(const ring_t *ring, const window_t *window, int seed)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, ring->rank, 0, window->handle);
    block_fill(window->exposed, window->words, seed);
    MPI_Win_unlock(ring->rank, window->handle);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void fetch_block(const window_t *window, int rank)
{
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window->handle);
    MPI_Get(window->local, window->words, MPI_UINT64_T, rank, 0, window->words, MPI_UINT64_T,
            window->handle);
    MPI_Win_unlock(rank, window->handle);
}

static void get_under_a_lock(const ring_t *ring, const window_t *window)
{
    expose_block(ring, window, ring->size + ring->rank);
    fetch_block(window, ring->left);
    expect_block("get", window->local, window->words, ring->size + ring->left);
}

static void accumulate_on_one_rank(const ring_t *ring, const window_t *window)
{
    int words = window->words;

    expose_block(ring, window, ring->size);
    block_fill(window->local, words, ring->rank);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->handle);
    MPI_Accumulate(window->local, words, MPI_UINT64_T, 0, 0, words, MPI_UINT64_T, MPI_SUM,
                   window->handle);
    MPI_Win_unlock(0, window->handle);
    MPI_Barrier(MPI_COMM_WORLD);

    fetch_block(window, 0);
    for (int i = 0; i < words; ++i) {
        uint64_t sum = 0;
        for (int seed = 0; seed <= ring->size; ++seed) {
            sum += block_word(seed, i);
        }
        expect_word("accumulate", i, sum, window->local[i]);
    }
}

/* All ranks draw from one counter, and each number must be drawn exactly once. */
static void draw_tickets(const ring_t *ring, const window_t *window)
{
    const uint64_t one = 1;
    uint64_t drawn = 0;

    expose_block(ring, window, 0);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->handle);
    for (int i = 0; i < TICKETS_PER_RANK; ++i) {
        uint64_t ticket;
        MPI_Fetch_and_op(&one, &ticket, MPI_UINT64_T, 0, 0, MPI_SUM, window->handle);
        MPI_Win_flush(0, window->handle);
        drawn += one << ((ticket - block_word(0, 0)) % 64);
    }
    MPI_Win_unlock(0, window->handle);
    MPI_Allreduce(MPI_IN_PLACE, &drawn, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    expect_word("tickets", 0, (one << (TICKETS_PER_RANK * ring->size)) - 1, drawn);
}

static void elect_one_rank(const ring_t *ring, const window_t *window)
{
    const uint64_t vacant = block_word(0, 0);
    const uint64_t candidate = ring->rank;
    uint64_t found;

    expose_block(ring, window, 0);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->handle);
    MPI_Compare_and_swap(&candidate, &vacant, &found, MPI_UINT64_T, 0, 0, window->handle);
    MPI_Win_unlock(0, window->handle);
    uint64_t winners = (found == vacant);
    MPI_Allreduce(MPI_IN_PLACE, &winners, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    expect_word("winners of compare-and-swap", 0, 1, winners);
}

void check_one_sided(const ring_t *ring, int words)
{
    window_t window = {.exposed = block_new(words), .local = block_new(words), .words = words};

    MPI_Win_create(window.exposed, words * (MPI_Aint)sizeof(uint64_t), sizeof(uint64_t),
                   MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
    put_between_fences(ring, &window);
    get_under_a_lock(ring, &window);
    accumulate_on_one_rank(ring, &window);
    draw_tickets(ring, &window);
    elect_one_rank(ring, &window);
    MPI_Win_free(&window.handle);
    free(window.local);
    free(window.exposed);
}
