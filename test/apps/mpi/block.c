#include "answers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void end_job(void)
{
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

uint64_t block_word(int seed, int index)
{
    const uint64_t odd_multiplier = 0x9e3779b97f4a7c15;

    return (((uint64_t)seed << 32) + (uint64_t)index + 1) * odd_multiplier;
}

uint64_t *block_new(int words)
{
    uint64_t *block = calloc(words, sizeof(*block));
    if (block == NULL) {
        perror("calloc");
        end_job();
    }
    return block;
}

void block_fill(uint64_t *block, int words, int seed)
{
    for (int i = 0; i < words; ++i) {
        block[i] = block_word(seed, i);
    }
}

void expect_word(const char *what, int index, uint64_t expected, uint64_t actual)
{
    if (actual != expected) {
        fprintf(stderr, "%s: word %d is %#" PRIx64 ", not %#" PRIx64 "\n", what, index, actual,
                expected);
        end_job();
    }
}

void expect_block(const char *what, const uint64_t *block, int words, int seed)
{
    for (int i = 0; i < words; ++i) {
        expect_word(what, i, block_word(seed, i), block[i]);
    }
}
