/* The helpers that these tests share with the transport's. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "common/bytes.cc"
#include "common/nic.cc"
#include "common/wait.cc"
/* NOLINTEND(bugprone-suspicious-include) */
