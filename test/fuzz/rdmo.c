#include "rdmo.h"

#include <err.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *broken = fuzz_check_rdmo(data, size);

    if (broken[0] != '\0') {
        warnx("RDMO's parsers, on %zu bytes: %s", size, broken);
        abort();
    }
    return 0;
}
