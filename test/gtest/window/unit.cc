/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "parties.cc"
#include "test_device_memory.cc"
#include "test_exporter.cc"
#include "test_protection.cc"
#include "test_remote.cc"
#include "test_task.cc"
/* NOLINTEND(bugprone-suspicious-include) */
