/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "test_calls.cc"
#include "test_worker.cc"
#include "ucp_node.cc"
/* NOLINTEND(bugprone-suspicious-include) */
