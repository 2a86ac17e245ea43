#include "base/random.h"

#include "base/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint64_t random_number(void)
{
    uint64_t number;

    if (getentropy(&number, sizeof(number)) != 0) {
        report("the kernel gives no random numbers: %m");
        exit(EXIT_FAILED);
    }
    return number;
}

void fill_with_noise(void *buffer, size_t length)
{
    uint64_t state = random_number() | 1;

    for (size_t done = 0; done < length; done += sizeof(state)) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        memcpy((char *)buffer + done, &state,
               (length - done < sizeof(state)) ? length - done : sizeof(state));
    }
}
