/* This folder as one translation unit; test/gtest/Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "fixture.cc"
#include "mock_s3.cc"
#include "test_common.cc"
#include "test_failures.cc"
#include "test_requests.cc"
#include "test_servers.cc"
#include "web_server.cc"
/* NOLINTEND(bugprone-suspicious-include) */
