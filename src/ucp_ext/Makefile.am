AM_CPPFLAGS = $(BASE_CPPFLAGS) -include $(top_builddir)/config.h -I$(top_srcdir)/src $(UCX_CPPFLAGS)
AM_CFLAGS = $(BASE_CFLAGS)

apidir = $(includedir)/ucp_objrdma
api_HEADERS = api/base.h api/object.h api/remote.h api/token.h api/ucp_objrdma.h api/window.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = ucp-objrdma.pc

# It serves every UCX release, through public UCP and the loader's extension table.
lib_LTLIBRARIES = libucp_objrdma.la
libucp_objrdma_la_LDFLAGS = -version-info 0:0:0 -Wl,--version-script=$(srcdir)/libucp_objrdma.map \
	-Wl,-Bsymbolic-functions $(RPATH_OF_LIBRARIES) $(UCX_LDFLAGS)
libucp_objrdma_la_LIBADD = libinternal.la liberror.la
libucp_objrdma_la_SOURCES =
EXTRA_libucp_objrdma_la_DEPENDENCIES = libucp_objrdma.map
EXTRA_DIST = libucp_objrdma.map

# The command links both of these. libucp_objrdma_s3 links a copy of the first, which therefore holds
# no variable, and shares the second, which has the last error and the default clock's address.
noinst_LTLIBRARIES = libinternal.la liberror.la
libinternal_la_LIBADD = ../uct/objrdma/libuct_objrdma.la -lucp -lucs
libinternal_la_SOURCES = base/mapping.c base/mapping.h base/transport.c base/transport.h
liberror_la_SOURCES = base/error.c base/error.h

include $(srcdir)/token/sources.am
include $(srcdir)/window/sources.am
include $(srcdir)/import/sources.am
include $(srcdir)/object/sources.am
include $(srcdir)/pair/sources.am
include $(srcdir)/rdmo/sources.am
