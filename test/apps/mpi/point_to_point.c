#include "answers.h"

#include <stdlib.h>

enum {
    TAG_RING,
    TAG_UNEXPECTED,
    TAG_BURST,
    BURST_LENGTH = 4
};

static void pass_around_the_ring(const ring_t *ring, uint64_t *out, uint64_t *in, int words)
{
    block_fill(out, words, ring->rank);
    MPI_Sendrecv(out, words, MPI_UINT64_T, ring->right, TAG_RING, in, words, MPI_UINT64_T,
                 ring->left, TAG_RING, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_block("sendrecv", in, words, ring->left);
}

static void arrive_before_the_receive(const ring_t *ring, uint64_t *out, uint64_t *in, int words)
{
    MPI_Request request;
    MPI_Status status;
    int count;

    block_fill(out, words, ring->size + ring->rank);
    MPI_Issend(out, words, MPI_UINT64_T, ring->left, TAG_UNEXPECTED, MPI_COMM_WORLD, &request);
    MPI_Probe(MPI_ANY_SOURCE, TAG_UNEXPECTED, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    expect_word("probed source", 0, ring->right, status.MPI_SOURCE);
    expect_word("probed count", 0, words, count);
    MPI_Recv(in, words, MPI_UINT64_T, ring->right, TAG_UNEXPECTED, MPI_COMM_WORLD, &status);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_block("unexpected message", in, words, ring->size + ring->right);
}

static void keep_the_order_of_a_burst(const ring_t *ring, uint64_t *out, uint64_t *in, int words)
{
    MPI_Request requests[BURST_LENGTH];

    for (int i = 0; i < BURST_LENGTH; ++i) {
        block_fill(&out[i * words], words, (ring->rank * BURST_LENGTH) + i);
        MPI_Isend(&out[i * words], words, MPI_UINT64_T, ring->right, TAG_BURST, MPI_COMM_WORLD,
                  &requests[i]);
    }
    for (int i = 0; i < BURST_LENGTH; ++i) {
        MPI_Recv(in, words, MPI_UINT64_T, ring->left, TAG_BURST, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect_block("burst", in, words, (ring->left * BURST_LENGTH) + i);
    }
    MPI_Waitall(BURST_LENGTH, requests, MPI_STATUSES_IGNORE);
}

void check_point_to_point(const ring_t *ring, int words)
{
    uint64_t *out = block_new(BURST_LENGTH * words);
    uint64_t *in = block_new(words);

    pass_around_the_ring(ring, out, in, words);
    arrive_before_the_receive(ring, out, in, words);
    keep_the_order_of_a_burst(ring, out, in, words);
    free(in);
    free(out);
}
