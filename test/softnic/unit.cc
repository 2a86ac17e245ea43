/* SPDX-License-Identifier: BSD-3-Clause */

/* All the tests as one translation unit: GoogleTest's headers are most of the time to compile. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "fixture.cc"
#include "test_cm.cc"
#include "test_dc.cc"
#include "test_errors.cc"
#include "test_fabric.cc"
#include "test_faults.cc"
#include "test_strict.cc"
#include "test_transfer.cc"
/* NOLINTEND(bugprone-suspicious-include) */
