/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "fake_peer.cc"
#include "test_connection.cc"
#include "test_wire.cc"
/* NOLINTEND(bugprone-suspicious-include) */
