/* This folder as one translation unit; Makefile.am says why. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "cable.cc"
#include "test_crowds.cc"
#include "test_device.cc"
#include "test_frames.cc"
#include "test_link.cc"
#include "test_peers.cc"
#include "test_silent_hosts.cc"
#ifdef WITH_OBJECTS
#include "test_loss.cc"
#endif
/* NOLINTEND(bugprone-suspicious-include) */
