/* This folder as one translation unit; test/gtest/Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "parties.cc"
#include "served.cc"
#include "shelf.cc"
#include "test_client.cc"
#include "test_gateway.cc"
#include "test_pair.cc"
#include "test_table.cc"
#include "test_wire.cc"
/* NOLINTEND(bugprone-suspicious-include) */
