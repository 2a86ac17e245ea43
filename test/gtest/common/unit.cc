/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "address.cc"
#include "bytes.cc"
#include "domain.cc"
#include "endpoint.cc"
#include "log.cc"
#include "main.cc"
#include "nic.cc"
#include "node.cc"
#include "peer_process.cc"
#include "region.cc"
#include "remote_node.cc"
#include "test.cc"
#include "wait.cc"
/* NOLINTEND(bugprone-suspicious-include) */
