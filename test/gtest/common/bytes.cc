#include "bytes.h"

#include <algorithm>
#include <cstring>
#include <sstream>

bytes pattern(size_t length, uint64_t seed)
{
    bytes data(length + sizeof(seed), '\0');
    char *next = data.data();

    for (const char *end = next + length; next < end; next += sizeof(seed)) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        /* No byte is zero, so even one byte differs from untouched memory. */
        uint64_t word = (seed ^ (seed >> 32)) | 0x0101010101010101U;
        memcpy(next, &word, sizeof(word));
    }
    data.resize(length);
    return data;
}

bytes zeros(size_t length)
{
    return bytes(length, '\0');
}

bytes from_hex(const std::string &text)
{
    std::istringstream digits(text);
    bytes data;

    for (unsigned byte = 0; digits >> std::hex >> byte;) {
        data.push_back(static_cast<char>(byte));
    }
    return data;
}

bytes numbered_message(unsigned index, uint8_t sender)
{
    return static_cast<char>(sender) + pattern(7 + index * 37 % 300, index * 256 + sender);
}

std::vector<bytes> numbered_messages(unsigned count, uint8_t sender)
{
    std::vector<bytes> messages(count);

    for (unsigned index = 0; index < count; ++index) {
        messages[index] = numbered_message(index, sender);
    }
    return messages;
}

std::vector<bytes> sent_by(uint8_t sender, const std::vector<bytes> &messages)
{
    std::vector<bytes> chosen;

    for (const bytes &message : messages) {
        if (static_cast<uint8_t>(message[0]) == sender) {
            chosen.push_back(message);
        }
    }
    return chosen;
}

static std::string count_difference(size_t expected, size_t actual, const char *unit)
{
    return (expected == actual)
               ? ""
               : std::to_string(actual) + unit + " instead of " + std::to_string(expected);
}

std::string difference(const bytes &expected, const bytes &actual)
{
    if ((expected.size() != actual.size()) || (expected == actual)) {
        return count_difference(expected.size(), actual.size(), " bytes");
    }

    auto [wanted, found] = std::mismatch(expected.begin(), expected.end(), actual.begin());
    return "byte " + std::to_string(wanted - expected.begin()) + " of " +
           std::to_string(expected.size()) + " is " + std::to_string(*found & 0xff) +
           " instead of " + std::to_string(*wanted & 0xff);
}

std::string difference(const std::vector<bytes> &expected, const std::vector<bytes> &actual)
{
    for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
        if (expected[i] != actual[i]) {
            return "message " + std::to_string(i) + ": " + difference(expected[i], actual[i]);
        }
    }
    return count_difference(expected.size(), actual.size(), " messages");
}
