/* Test data, and comparing it. */
#pragma once

#include <cstdint>
#include <string>
#include <vector>

using bytes = std::string;

constexpr size_t KIB = 1024;
constexpr size_t MIB = 1024 * KIB;

/** Bytes that depend on the seed and on their position, so that misplaced data shows. */
bytes pattern(size_t length, uint64_t seed = 1);

bytes zeros(size_t length);

/** "01 ff" gives two bytes. */
bytes from_hex(const std::string &text);

/** Message number `index` of a sender. Its first byte is the sender's number. */
bytes numbered_message(unsigned index, uint8_t sender = 0);

/** A sender's first `count` messages. */
std::vector<bytes> numbered_messages(unsigned count, uint8_t sender = 0);

/** The numbered messages that came from one sender. */
std::vector<bytes> sent_by(uint8_t sender, const std::vector<bytes> &messages);

/** Where the two first differ, in words. Empty if they are the same. */
std::string difference(const bytes &expected, const bytes &actual);
std::string difference(const std::vector<bytes> &expected, const std::vector<bytes> &actual);
