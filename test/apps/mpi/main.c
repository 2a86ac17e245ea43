#include "answers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    const char *name;
    void (*check)(const ring_t *ring, int words);
} part_t;

static const part_t *find_part(const char *name)
{
    static const part_t parts[] = {{"point_to_point", check_point_to_point},
                                   {"collective", check_collective},
                                   {"one_sided", check_one_sided}};

    for (size_t i = 0; i < LENGTH(parts); ++i) {
        if (strcmp(name, parts[i].name) == 0) {
            return &parts[i];
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    /* Inline, one buffer, several buffers, and 1 MiB with an odd tail. */
    static const int block_words[] = {1, 125, 2500, 131073};

    const part_t *part = (argc == 2) ? find_part(argv[1]) : NULL;
    if (part == NULL) {
        fprintf(stderr, "usage: mpi_answers point_to_point|collective|one_sided\n");
        return EXIT_FAILURE;
    }

    ring_t ring;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &ring.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ring.size);
    ring.left = (ring.rank + ring.size - 1) % ring.size;
    ring.right = (ring.rank + 1) % ring.size;

    for (size_t i = 0; i < LENGTH(block_words); ++i) {
        part->check(&ring, block_words[i]);
    }
    MPI_Finalize();
    printf("rank %d: %s is right\n", ring.rank, part->name);
    return EXIT_SUCCESS;
}
