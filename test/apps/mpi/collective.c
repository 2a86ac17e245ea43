#include "answers.h"

#include <stdlib.h>

static void broadcast_from_each_rank(const ring_t *ring, uint64_t *block, int words)
{
    for (int root = 0; root < ring->size; ++root) {
        block_fill(block, words, ring->rank);
        MPI_Bcast(block, words, MPI_UINT64_T, root, MPI_COMM_WORLD);
        expect_block("broadcast", block, words, root);
    }
}

static void reduce_to_all(const ring_t *ring, uint64_t *out, uint64_t *in, int words)
{
    block_fill(out, words, ring->rank);
    MPI_Allreduce(out, in, words, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < words; ++i) {
        uint64_t sum = 0;
        for (int rank = 0; rank < ring->size; ++rank) {
            sum += block_word(rank, i);
        }
        expect_word("allreduce", i, sum, in[i]);
    }
}

static void exchange_with_all(const ring_t *ring, uint64_t *out, uint64_t *in, int words)
{
    for (int peer = 0; peer < ring->size; ++peer) {
        block_fill(&out[peer * words], words, (ring->rank * ring->size) + peer);
    }
    MPI_Alltoall(out, words, MPI_UINT64_T, in, words, MPI_UINT64_T, MPI_COMM_WORLD);
    for (int peer = 0; peer < ring->size; ++peer) {
        expect_block("alltoall", &in[peer * words], words, (peer * ring->size) + ring->rank);
    }
}

void check_collective(const ring_t *ring, int words)
{
    uint64_t *out = block_new(ring->size * words);
    uint64_t *in = block_new(ring->size * words);

    broadcast_from_each_rank(ring, in, words);
    reduce_to_all(ring, out, in, words);
    exchange_with_all(ring, out, in, words);
    free(in);
    free(out);
}
