/*
 * Counts and fails what the product's own code allocates: memory, descriptors and threads. It
 * rewrites the import tables of the product's libraries, so UCX and the tests are not affected.
 */
#pragma once

#include <cstdint>
#include <string>

namespace allocations
{

/** The back end must have been loaded. */
void watch();

/** How many have been asked for. */
int64_t count();

/** Fails the Nth from now. 0 fails none. */
void fail(int64_t nth);

/** The name of the call that was failed since then, or "". */
std::string failed();

/** The heap blocks and mappings that have not been freed. */
int64_t live();

} // namespace allocations
