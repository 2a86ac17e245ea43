/* The transport's parsers of what peers send. Every input goes to all three. */
#include "address.h"
#include "cm/hello.h"
#include "frame.h"

#include <err.h>
#include <stdlib.h>

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            warnx("the transport's parsers broke this: %s", #condition);                           \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* From docs/wire-formats.md. */
enum {
    ADDRESS_SIZE_V4 = 16,
    ADDRESS_SIZE_V6 = 28,
    ADDRESS_IS_V6 = 0x80,
    ADDRESS_SPARE_BIT = 0x40,
    HELLO_SIZE = 56,
    HELLO_HEAD = 4,
    WORD = 8
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* UCT gives an address no length, so its type says how much may be read. */
static void check_address(const uint8_t *data, size_t size)
{
    const size_t length = size > 1 && (data[1] & ADDRESS_IS_V6) ? ADDRESS_SIZE_V6 : ADDRESS_SIZE_V4;
    uint8_t packed[ADDRESS_SIZE_V6];
    objrdma_address_t address;
    objrdma_fault_t fault;

    if (size < length) {
        return;
    }

    const bool is_ours = data[0] == 1;
    uint8_t *exact = malloc(length);
    EXPECT(exact != NULL);
    memcpy(exact, data, length);
    EXPECT((objrdma_address_unpack(exact, &address, &fault) == UCS_OK) == is_ours);
    if (is_ours) {
        EXPECT(objrdma_address_size(&address) == length);
        EXPECT(objrdma_ip_text(&address.listener).text[0] != '\0');
        EXPECT(objrdma_fabric_name(address.fabric)[0] != '\0');
        objrdma_address_pack(&address, packed);
        exact[1] &= ~ADDRESS_SPARE_BIT;
        EXPECT(memcmp(packed, exact, length) == 0);
    }
    free(exact);
}

static objrdma_hello_status_t verdict_on(const uint8_t *data, size_t size)
{
    if (size < HELLO_HEAD || memcmp(data, "oR", 2) != 0) {
        return OBJRDMA_HELLO_MALFORMED;
    }
    if (data[2] != 1) {
        return OBJRDMA_HELLO_OTHER_VERSION;
    }
    return data[3] >= HELLO_SIZE && data[3] <= size ? OBJRDMA_HELLO_OK : OBJRDMA_HELLO_MALFORMED;
}

static void check_hello(const uint8_t *data, size_t size)
{
    objrdma_hello_t hello;
    const objrdma_hello_status_t status = objrdma_hello_unpack(data, size, &hello);

    EXPECT(status == verdict_on(data, size));
    if (status == OBJRDMA_HELLO_OK) {
        const objrdma_hello_t packed = objrdma_hello_pack(&hello);

        EXPECT(memcmp((const uint8_t *)&packed + HELLO_HEAD, data + HELLO_HEAD,
                      HELLO_SIZE - HELLO_HEAD) == 0);
    }
}

static void check_bundle(const uint8_t *data, size_t size)
{
    objrdma_record_t record;
    size_t start = 0;

    for (; objrdma_record_read((const char *)data, size, start, &record); start = record.end) {
        EXPECT(record.id == data[start] && record.id < 32);
        EXPECT(record.length == data[start + 2] + 256U * data[start + 3]);
        EXPECT(record.offset == start + WORD && record.end <= size && record.end % WORD == 0);
        EXPECT(record.end - (record.offset + record.length) < WORD);
    }

    /* It stops only at the end, or at a record that is not whole or not a message. */
    if (size - start >= WORD && data[start] < 32) {
        const size_t length = data[start + 2] + 256U * data[start + 3];

        EXPECT(WORD + (length + WORD - 1) / WORD * WORD > size - start);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_address(data, size);
    check_hello(data, size);
    check_bundle(data, size);
    return 0;
}
