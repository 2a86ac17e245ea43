/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "forger.cc"
#include "site.cc"
#include "test_endings.cc"
#include "test_forgeries.cc"
#include "test_requests.cc"
/* NOLINTEND(bugprone-suspicious-include) */
