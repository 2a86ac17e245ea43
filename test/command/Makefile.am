if HAVE_COMMAND
noinst_PROGRAMS = rdmo_party rogue_server suspend
endif

AM_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/src/ucp_ext $(UCX_CPPFLAGS)
AM_CFLAGS = $(BASE_CFLAGS)
AM_LDFLAGS = -no-install $(UCX_LDFLAGS)
LDADD = $(top_builddir)/src/ucp_ext/libucp_objrdma.la -lpthread

suspend_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/contrib/softnic
suspend_LDADD = -ldl

EXTRA_DIST = run copying.sh credentials.sh failures.sh objects.sh programs.sh rdmo.sh store.sh tools.sh
