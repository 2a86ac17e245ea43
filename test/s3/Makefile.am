noinst_PROGRAMS = s3_gtest

AM_CPPFLAGS = $(BASE_CPPFLAGS) -include $(top_builddir)/config.h -I$(srcdir) -I$(top_srcdir)/src \
	-I$(top_srcdir)/src/ucp_ext -I$(top_srcdir)/test/gtest -I$(top_srcdir)/contrib/softnic \
	$(UCX_CPPFLAGS) -DFUZZ_CORPUS='"$(abs_top_srcdir)/test/fuzz/corpus"'
AM_CFLAGS = $(BASE_CFLAGS)
AM_CXXFLAGS = $(BASE_CXXFLAGS)
AM_LDFLAGS = -no-install $(UCX_LDFLAGS)
LDADD = $(top_builddir)/src/s3/libgateway.la $(top_builddir)/src/s3/libucp_objrdma_s3.la \
	$(top_builddir)/src/ucp_ext/libucp_objrdma.la $(top_builddir)/src/ucp_ext/libinternal.la \
	-lucp -lucs -lcurl -libverbs -ldl

s3_gtest_LDADD = $(LDADD) -lgtest_main -lgtest
s3_gtest_SOURCES =
EXTRA_DIST = run

include $(srcdir)/client/tests.am
include $(srcdir)/gateway/tests.am
include $(srcdir)/hipobj/tests.am
