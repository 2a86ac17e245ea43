/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "test_batch.cc"
#include "test_dead_keys.cc"
#include "test_event.cc"
#include "test_failure.cc"
#include "test_flush.cc"
#include "test_iface.cc"
#include "test_md.cc"
#include "test_order.cc"
#include "test_receive.cc"
#include "test_transfer.cc"
/* NOLINTEND(bugprone-suspicious-include) */
