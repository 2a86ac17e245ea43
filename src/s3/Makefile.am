AM_CPPFLAGS = $(BASE_CPPFLAGS) -include $(top_builddir)/config.h -I$(top_srcdir)/src \
	-I$(top_srcdir)/src/ucp_ext $(UCX_CPPFLAGS)
AM_CFLAGS = $(BASE_CFLAGS)

apidir = $(includedir)/ucp_objrdma
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = ucp-objrdma-s3.pc

# What both ends share. It holds no state, so the library and the command each link a copy.
noinst_LTLIBRARIES = libcommon.la
libcommon_la_LIBADD = $(OBJECTS_LIBS) -lexpat
libcommon_la_SOURCES =

# The client, for the library and for the command.
noinst_LTLIBRARIES += libclient.la
libclient_la_LIBADD = libcommon.la -lucs -lcurl
libclient_la_SOURCES =

# The linker drops what the client does not use of libinternal.
lib_LTLIBRARIES = libucp_objrdma_s3.la
libucp_objrdma_s3_la_LDFLAGS = -version-info 0:0:0 -Wl,--gc-sections \
	-Wl,--version-script=$(srcdir)/libucp_objrdma_s3.map $(RPATH_OF_LIBRARIES) $(UCX_LDFLAGS)
libucp_objrdma_s3_la_LIBADD = libclient.la ../ucp_ext/libinternal.la ../ucp_ext/libucp_objrdma.la
libucp_objrdma_s3_la_SOURCES =
EXTRA_libucp_objrdma_s3_la_DEPENDENCIES = libucp_objrdma_s3.map
EXTRA_DIST = libucp_objrdma_s3.map

# The gateway is a part of the command.
noinst_LTLIBRARIES += libgateway.la
libgateway_la_LIBADD = libcommon.la -lmicrohttpd
libgateway_la_SOURCES =

include $(srcdir)/common/sources.am
include $(srcdir)/client/sources.am
include $(srcdir)/gateway/sources.am
