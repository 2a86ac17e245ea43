/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "test_dc.cc"
/* NOLINTEND(bugprone-suspicious-include) */
