#include "message.h"

#include <err.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *rule = fuzz_check_message(data, size);

    if (rule[0] == '\0') {
        return 0;
    }
    warnx("a message of %zu bytes breaks a rule: %s", size, rule);
    abort();
}
