/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "allocations.cc"
#include "fixture.cc"
#include "scenarios.cc"
#include "test_cycles.cc"
#include "test_injection.cc"
#include "test_locked_memory.cc"
#include "test_stale_memory.cc"

/* The parties of the other folders, without their tests. */
#include "object/memory_store.cc"
#include "object/parties.cc"
#include "rdmo/site.cc"
#include "ucp/ucp_node.cc"
#include "window/parties.cc"
/* NOLINTEND(bugprone-suspicious-include) */
