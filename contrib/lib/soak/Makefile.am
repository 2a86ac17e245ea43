# The program behind contrib/soak. It is never installed.
AM_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/src/ucp_ext -I$(top_srcdir)/contrib/softnic \
	$(UCX_CPPFLAGS)
AM_CFLAGS = $(BASE_CFLAGS)
AM_LDFLAGS = -no-install $(UCX_LDFLAGS)

if HAVE_OBJECTS
noinst_PROGRAMS = soak
endif

soak_SOURCES = audit.c audit.h board.c board.h crew.c crew.h dice.h gauges.c gauges.h kinds.c \
	kinds.h main.c member.c member.h messages.c messages.h objects.c operation.c operation.h \
	rdmo.c receiver.c schedule.c schedule.h sender.c tsan.c
soak_LDADD = $(top_builddir)/src/ucp_ext/libucp_objrdma.la -lucp -lucs -ldl
