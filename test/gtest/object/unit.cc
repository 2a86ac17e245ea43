/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "memory_store.cc"
#include "parties.cc"
#include "raw_party.cc"
#include "test_objects.cc"
#include "test_outcomes.cc"
#include "test_protocol.cc"
/* NOLINTEND(bugprone-suspicious-include) */
