noinst_PROGRAMS = objrdma_gtest

objrdma_gtest_CPPFLAGS = $(BASE_CPPFLAGS) -I$(srcdir) -I$(top_srcdir)/contrib/softnic $(UCX_CPPFLAGS) \
	-I$(top_srcdir)/src -I$(top_srcdir)/src/ucp_ext -DFUZZ_CORPUS='"$(abs_top_srcdir)/test/fuzz/corpus"'
# One build runs on every UCX. Without -fPIC it would hold a copy of ucs_global_opts, whose size varies.
objrdma_gtest_CXXFLAGS = $(BASE_CXXFLAGS) -fPIC
objrdma_gtest_LDFLAGS = -no-install $(UCX_LDFLAGS)
objrdma_gtest_LDADD = $(top_builddir)/src/ucp_ext/libucp_objrdma.la \
	-lgtest -lucp -luct -lucs -lrdmacm -libverbs -ldl

# A folder's unit.cc includes its other sources. Reading the headers of GoogleTest and the standard
# library once per folder, not per file, more than halves the time to compile and to lint.
objrdma_gtest_SOURCES = uct/unit.cc cm/unit.cc dc/unit.cc ucp/unit.cc token/unit.cc window/unit.cc common/unit.cc
objrdma_gtest_SOURCES += network/unit.cc

# Stand-ins with the sonames of the GPU drivers. -rpath makes libtool build them as shared libraries.
noinst_LTLIBRARIES = libcuda.la libhsa-runtime64.la
libcuda_la_SOURCES = window/stand_in_gpu.c
libhsa_runtime64_la_SOURCES = window/stand_in_gpu.c
libcuda_la_LDFLAGS = -rpath /nowhere -version-info 1
libhsa_runtime64_la_LDFLAGS = $(libcuda_la_LDFLAGS)
AM_CPPFLAGS = $(BASE_CPPFLAGS)
AM_CFLAGS = $(BASE_CFLAGS)
objrdma_gtest_CPPFLAGS += -DSTAND_IN_DIR='"$(abs_builddir)/.libs"'

if HAVE_OBJECTS
# The library hides its message parser, which the tests also speak through.
objrdma_gtest_SOURCES += object/unit.cc ../../src/ucp_ext/object/message.c
objrdma_gtest_SOURCES += rdmo/unit.cc ../../src/ucp_ext/rdmo/ticket.c ../../src/ucp_ext/rdmo/wire.c
objrdma_gtest_CFLAGS = $(BASE_CFLAGS)
objrdma_gtest_CPPFLAGS += -DWITH_OBJECTS
objrdma_gtest_LDADD += $(OBJECTS_LIBS)
endif

EXTRA_DIST = \
	cm/fake_peer.cc \
	cm/fake_peer.h \
	cm/test_connection.cc \
	cm/test_wire.cc \
	cm/wire.h \
	common/address.cc \
	common/address.h \
	common/bytes.cc \
	common/bytes.h \
	common/domain.cc \
	common/domain.h \
	common/endpoint.cc \
	common/endpoint.h \
	common/log.cc \
	common/log.h \
	common/main.cc \
	common/nic.cc \
	common/nic.h \
	common/node.cc \
	common/node.h \
	common/peer_process.cc \
	common/peer_process.h \
	common/region.cc \
	common/region.h \
	common/remote_node.cc \
	common/remote_node.h \
	common/test.cc \
	common/test.h \
	common/wait.cc \
	common/wait.h \
	dc/test_dc.cc \
	network/cable.cc \
	network/cable.h \
	network/fixture.h \
	network/test_crowds.cc \
	network/test_device.cc \
	network/test_frames.cc \
	network/test_link.cc \
	network/test_loss.cc \
	network/test_peers.cc \
	network/test_silent_hosts.cc \
	object/memory_store.cc \
	object/memory_store.h \
	object/parties.cc \
	object/parties.h \
	object/raw_party.cc \
	object/raw_party.h \
	object/test_objects.cc \
	object/test_outcomes.cc \
	object/test_protocol.cc \
	rdmo/forger.cc \
	rdmo/forger.h \
	rdmo/site.cc \
	rdmo/site.h \
	rdmo/test_endings.cc \
	rdmo/test_forgeries.cc \
	rdmo/test_requests.cc \
	token/test_token.cc \
	ucp/test_calls.cc \
	ucp/test_worker.cc \
	ucp/ucp_node.cc \
	ucp/ucp_node.h \
	uct/test_batch.cc \
	uct/test_event.cc \
	uct/test_failure.cc \
	uct/test_flush.cc \
	uct/test_iface.cc \
	uct/test_md.cc \
	uct/test_dead_keys.cc \
	uct/test_order.cc \
	uct/test_receive.cc \
	uct/test_transfer.cc \
	window/parties.cc \
	window/parties.h \
	window/test_device_memory.cc \
	window/test_exporter.cc \
	window/test_protection.cc \
	window/test_remote.cc \
	window/test_task.cc

if HAVE_OBJECTS
include $(srcdir)/resources/resources.am
endif
