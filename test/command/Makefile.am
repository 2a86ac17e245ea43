if HAVE_COMMAND
noinst_PROGRAMS = rogue_server
endif

rogue_server_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/src/ucp_ext $(UCX_CPPFLAGS)
rogue_server_CFLAGS = $(BASE_CFLAGS)
rogue_server_LDFLAGS = -no-install $(UCX_LDFLAGS)
rogue_server_LDADD = $(top_builddir)/src/ucp_ext/libucp_objrdma.la

EXTRA_DIST = run copying.sh credentials.sh failures.sh objects.sh programs.sh store.sh tools.sh
