if HAVE_SOFTNIC
noinst_PROGRAMS = softnic_conformance
endif

softnic_conformance_SOURCES = unit.cc
softnic_conformance_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/contrib/softnic $(UCX_CPPFLAGS)
softnic_conformance_CXXFLAGS = $(BASE_CXXFLAGS)
softnic_conformance_LDFLAGS = -no-install $(UCX_LDFLAGS)
softnic_conformance_LDADD = -lgtest_main -lgtest -lrdmacm -libverbs -lmlx5 -ldl

EXTRA_DIST = \
	fixture.cc fixture.h programs.sh suspend.h test_cm.cc test_dc.cc test_errors.cc \
	test_fabric.cc test_faults.cc test_strict.cc test_transfer.cc
