/* Random names and bytes. */
#ifndef OBJRDMA_COMMAND_RANDOM_H
#define OBJRDMA_COMMAND_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* It ends the program if the kernel has none. */
uint64_t random_number(void);

/* Test data that differs from run to run, and does not compress. */
void fill_with_noise(void *buffer, size_t length);

#endif
