/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "test_token.cc"
/* NOLINTEND(bugprone-suspicious-include) */
