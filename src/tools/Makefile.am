bin_PROGRAMS = objrdma-run

objrdma_run_SOURCES = run/main.c run/environment.c run/environment.h run/library.c run/library.h
# A relative path, so that an installed tree can be moved.
objrdma_run_CPPFLAGS = $(BASE_CPPFLAGS) \
    -DLIBDIR_FROM_BINDIR="\"`realpath -ms --relative-to='$(bindir)' '$(libdir)'`\""
objrdma_run_CFLAGS = $(BASE_CFLAGS)

if HAVE_COMMAND
bin_PROGRAMS += objrdma
endif

objrdma_CPPFLAGS = $(BASE_CPPFLAGS) -include $(top_builddir)/config.h -I$(srcdir)/command \
    -I$(top_srcdir)/src -I$(top_srcdir)/src/ucp_ext $(UCX_CPPFLAGS)
objrdma_CFLAGS = $(BASE_CFLAGS)
objrdma_LDFLAGS = $(UCX_LDFLAGS)
objrdma_LDADD = ../ucp_ext/libucp_objrdma.la -lucp -lucs -libverbs -ljansson
if HAVE_S3
objrdma_LDADD += ../s3/libgateway.la ../s3/libucp_objrdma_s3.la
endif

objrdma_SOURCES = \
    command/ls.c \
    command/main.c \
    command/rm.c \
    command/subcommands.h \
    command/token.c

include $(srcdir)/command/base/sources.am
include $(srcdir)/command/bench/sources.am
include $(srcdir)/command/client/sources.am
include $(srcdir)/command/copy/sources.am
include $(srcdir)/command/doctor/sources.am
include $(srcdir)/command/rdmo/sources.am
include $(srcdir)/command/serve/sources.am
include $(srcdir)/command/store/sources.am
