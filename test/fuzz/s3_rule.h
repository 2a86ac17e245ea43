/* For targets that state their rules one by one. */
#ifndef OBJRDMA_FUZZ_S3_RULE_H
#define OBJRDMA_FUZZ_S3_RULE_H

#include <err.h>
#include <stdint.h>
#include <stdlib.h>

#define RULE(condition) ((condition) ? (void)0 : (warnx("broken: %s", #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
