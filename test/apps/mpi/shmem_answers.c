/* An OpenSHMEM program that checks every answer: puts, gets, ordering, atomics and collectives. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_WORDS = 131073,
    TICKETS_PER_PE = 10
};

typedef struct {
    int me, size, left, right;
    long *symmetric; /* on the symmetric heap */
    long *local;
} ring_t;

/* Static data is another memory region, with a key of its own. */
static long flag, counter, elected, lock;

static long word(int seed, int index)
{
    return ((long)seed << 32) + index + 1;
}

static void fill(long *block, int words, int seed)
{
    for (int i = 0; i < words; ++i) {
        block[i] = word(seed, i);
    }
}

static void expect(const char *what, long expected, long actual)
{
    if (actual != expected) {
        fprintf(stderr, "%s: %#lx, not %#lx\n", what, actual, expected);
        shmem_global_exit(EXIT_FAILURE);
    }
}

static void expect_block(const char *what, const long *block, int words, int seed)
{
    for (int i = 0; i < words; ++i) {
        expect(what, word(seed, i), block[i]);
    }
}

/* Only the fence orders the flag after the data. */
static void put_then_signal(const ring_t *ring, int words)
{
    fill(ring->local, words, words + ring->me);
    shmem_long_put_nbi(ring->symmetric, ring->local, words, ring->right);
    shmem_fence();
    shmem_long_p(&flag, words, ring->right);
    shmem_quiet();
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, words);
    expect_block("put", ring->symmetric, words, words + ring->left);
    shmem_barrier_all();
}

static void get(const ring_t *ring, int words)
{
    fill(ring->symmetric, words, ring->me);
    shmem_barrier_all();
    shmem_long_get(ring->local, ring->symmetric, words, ring->left);
    expect_block("get", ring->local, words, ring->left);
    shmem_barrier_all();
}

static long sum_over_all(const ring_t *ring, long value)
{
    static long sync[SHMEM_REDUCE_SYNC_SIZE], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1], part, sum;

    for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; ++i) {
        sync[i] = SHMEM_SYNC_VALUE;
    }
    part = value;
    shmem_barrier_all();
    shmem_long_sum_to_all(&sum, &part, 1, 0, 0, ring->size, work, sync);
    shmem_barrier_all();
    return sum;
}

/* All draw from one counter, and each number must be drawn exactly once. */
static void draw_tickets(const ring_t *ring)
{
    long drawn = 0;

    for (int i = 0; i < TICKETS_PER_PE; ++i) {
        drawn += 1L << shmem_long_atomic_fetch_inc(&counter, 0) % 62;
    }
    expect("tickets", (1L << TICKETS_PER_PE * ring->size) - 1, sum_over_all(ring, drawn));
}

static void elect_one(const ring_t *ring)
{
    const long found = shmem_long_atomic_compare_swap(&elected, 0, ring->me + 1, 0);

    expect("winners of compare-and-swap", 1, sum_over_all(ring, found == 0));
}

static void count_under_a_lock(const ring_t *ring)
{
    const int last = ring->size - 1;

    ring->symmetric[0] = 0;
    shmem_barrier_all();
    for (int i = 0; i < TICKETS_PER_PE; ++i) {
        shmem_set_lock(&lock);
        shmem_long_p(ring->symmetric, shmem_long_g(ring->symmetric, last) + 1, last);
        shmem_quiet();
        shmem_clear_lock(&lock);
    }
    shmem_barrier_all();
    expect("count", (long)TICKETS_PER_PE * ring->size, shmem_long_g(ring->symmetric, last));
}

int main(void)
{
    /* Inline, one buffer, several buffers, and 1 MiB with an odd tail. */
    static const int block_words[] = {1, 125, 2500, MOST_WORDS};
    static long local[MOST_WORDS];

    shmem_init();
    ring_t ring = {.me = shmem_my_pe(),
                   .size = shmem_n_pes(),
                   .symmetric = shmem_malloc(sizeof(local)),
                   .local = local};
    ring.left = (ring.me + ring.size - 1) % ring.size;
    ring.right = (ring.me + 1) % ring.size;
    if (ring.symmetric == NULL) {
        fprintf(stderr, "the symmetric heap is too small\n");
        return EXIT_FAILURE;
    }

    for (size_t i = 0; i < sizeof(block_words) / sizeof(block_words[0]); ++i) {
        put_then_signal(&ring, block_words[i]);
        get(&ring, block_words[i]);
    }
    draw_tickets(&ring);
    elect_one(&ring);
    count_under_a_lock(&ring);

    shmem_barrier_all();
    printf("PE %d is right\n", ring.me);
    fflush(stdout);
    shmem_free(ring.symmetric);
    shmem_finalize();
    return EXIT_SUCCESS;
}
