#include "s3_hipobj.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *broken = fuzz_check_hipobj(data, size);

    if (broken[0] != '\0') {
        fprintf(stderr, "%s\n", broken);
        abort();
    }
    return 0;
}
