# The programs of contrib/bench. They are never installed.
AM_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/src/ucp_ext -I$(top_srcdir)/contrib/softnic \
	$(UCX_CPPFLAGS)
AM_CFLAGS = $(BASE_CFLAGS)
AM_LDFLAGS = $(UCX_LDFLAGS)

noinst_LIBRARIES = libsupport.a
libsupport_a_SOURCES = patterns.c patterns.h support.c support.h ucp_side.c ucp_side.h \
	uct_host.c uct_host.h
LDADD = libsupport.a -lucp -luct -lucs

noinst_PROGRAMS = footprint killed_peer many_peers small_operations turns
many_peers_SOURCES = many_peers.c own_heap.c own_heap.h

if HAVE_OBJECTS
noinst_PROGRAMS += served_objects
served_objects_LDADD = $(LDADD) $(top_builddir)/src/ucp_ext/libucp_objrdma.la -ldl
served_objects_LDFLAGS = -no-install $(AM_LDFLAGS)
endif
