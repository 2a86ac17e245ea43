/* An MPI program that checks every answer. MPI's default handler ends it if a call fails. */

#ifndef MPI_ANSWERS_H
#define MPI_ANSWERS_H

#include <mpi.h>
#include <stdint.h>

typedef struct {
    int rank;
    int size;
    int left;
    int right;
} ring_t;

/* Each part runs once for every block length, which is in 64-bit words. */
void check_point_to_point(const ring_t *ring, int words);
void check_collective(const ring_t *ring, int words);
void check_one_sided(const ring_t *ring, int words);

/** A word that differs for every seed and index, so that misplaced data shows. */
uint64_t block_word(int seed, int index);
/** Allocates a block of zeros, to be freed. */
uint64_t *block_new(int words);
void block_fill(uint64_t *block, int words, int seed);

/* These end the job on a wrong answer. */
void expect_word(const char *what, int index, uint64_t expected, uint64_t actual);
void expect_block(const char *what, const uint64_t *block, int words, int seed);

#endif
