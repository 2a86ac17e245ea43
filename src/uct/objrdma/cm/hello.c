#include "cm/hello.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

static_assert(sizeof(objrdma_hello_t) <= OBJRDMA_HELLO_MAX_SIZE, "the hello must fit a request");
static_assert(offsetof(objrdma_hello_t, landing_address) == 48, "the hello must have no padding");

/* Between host and wire order, either way. */
static objrdma_hello_t swap_order(objrdma_hello_t hello)
{
    hello.magic = htobe16(hello.magic);
    hello.credits = htobe16(hello.credits);
    hello.target_instance = htobe64(hello.target_instance);
    hello.source_instance = htobe64(hello.source_instance);
    hello.conn_id = htobe32(hello.conn_id);
    hello.segment_units = htobe16(hello.segment_units);
    hello.dc_target = htobe32(hello.dc_target);
    hello.landing_key = htobe32(hello.landing_key);
    hello.dc_key = htobe64(hello.dc_key);
    hello.landing_address = htobe64(hello.landing_address);
    return hello;
}

objrdma_hello_t objrdma_hello_pack(const objrdma_hello_t *hello)
{
    objrdma_hello_t complete = *hello;

    complete.magic = OBJRDMA_HELLO_MAGIC;
    complete.version = OBJRDMA_HELLO_VERSION;
    complete.length = sizeof(complete);
    return swap_order(complete);
}

objrdma_hello_status_t objrdma_hello_unpack(const void *bytes, size_t size, objrdma_hello_t *hello)
{
    objrdma_hello_t wire = {0};

    if (bytes != NULL) {
        memcpy(&wire, bytes, size < sizeof(wire) ? size : sizeof(wire));
    }
    *hello = swap_order(wire);

    if (hello->magic != OBJRDMA_HELLO_MAGIC || size < offsetof(objrdma_hello_t, status)) {
        return OBJRDMA_HELLO_MALFORMED;
    }
    if (hello->version != OBJRDMA_HELLO_VERSION) {
        return OBJRDMA_HELLO_OTHER_VERSION;
    }
    if (hello->length < sizeof(wire) || hello->length > size) {
        return OBJRDMA_HELLO_MALFORMED;
    }
    return OBJRDMA_HELLO_OK;
}
