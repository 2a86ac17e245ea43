/* The hello and the frame, written from their documented layout and not by the transport's code. */
#pragma once

#include "common/bytes.h"

namespace hello
{

struct field {
    size_t offset;
    size_t size;
};

constexpr size_t SIZE = 56;
constexpr field MAGIC = {0, 2}, VERSION = {2, 1}, LENGTH = {3, 1}, STATUS = {4, 1}, FLAGS = {5, 1},
                CREDITS = {6, 2}, TARGET = {8, 8}, SOURCE = {16, 8}, CONNECTION = {24, 4},
                SEGMENT_UNITS = {28, 2};

enum status : uint8_t {
    MALFORMED = 1,
    OTHER_VERSION = 2,
    OTHER_INSTANCE = 3,
    OTHER_SEGMENT = 4
};

inline bytes read(const bytes &message, field part)
{
    return message.substr(part.offset, part.size);
}

inline bytes with(bytes message, field part, const bytes &value)
{
    return message.replace(part.offset, part.size, value);
}

} // namespace hello

/** The header of a message to the side that sent `its_hello`. */
inline bytes frame_for(const bytes &its_hello, uint8_t type, uint16_t count = 0)
{
    bytes connection = hello::read(its_hello, hello::CONNECTION);

    return bytes{static_cast<char>(type), 0, static_cast<char>(count),
                 static_cast<char>(count >> 8)} +
           bytes(connection.rbegin(), connection.rend());
}
