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
    -I$(top_srcdir)/src/ucp_ext $(UCX_CPPFLAGS)
objrdma_CFLAGS = $(BASE_CFLAGS)
objrdma_LDFLAGS = $(UCX_LDFLAGS)
objrdma_LDADD = ../ucp_ext/libucp_objrdma.la -lucp -lucs -libverbs -ljansson
objrdma_SOURCES = \
    command/base/beneath.c \
    command/base/beneath.h \
    command/base/json.c \
    command/base/json.h \
    command/base/options.c \
    command/base/options.h \
    command/base/report.c \
    command/base/report.h \
    command/base/system.c \
    command/base/system.h \
    command/base/text.c \
    command/base/text.h \
    command/base/tree.c \
    command/base/tree.h \
    command/bench/bench.c \
    command/bench/objects.c \
    command/bench/objects.h \
    command/bench/samples.c \
    command/bench/samples.h \
    command/client/credentials.c \
    command/client/credentials.h \
    command/client/location.c \
    command/client/location.h \
    command/client/own_server.c \
    command/client/own_server.h \
    command/client/profile_file.c \
    command/client/profile_file.h \
    command/client/session.c \
    command/client/session.h \
    command/copy/batch.c \
    command/copy/batch.h \
    command/copy/channel.c \
    command/copy/channel.h \
    command/copy/cp.c \
    command/copy/draft.c \
    command/copy/draft.h \
    command/copy/from_files.c \
    command/copy/from_server.c \
    command/copy/plan.c \
    command/copy/plan.h \
    command/copy/progress.c \
    command/copy/progress.h \
    command/copy/transfer.c \
    command/copy/transfer.h \
    command/doctor/checks.h \
    command/doctor/doctor.c \
    command/doctor/findings.c \
    command/doctor/machine.c \
    command/doctor/transfer.c \
    command/ls.c \
    command/main.c \
    command/rm.c \
    command/serve.c \
    command/store/lease.c \
    command/store/list.c \
    command/store/metadata.c \
    command/store/names.c \
    command/store/object.c \
    command/store/private.h \
    command/store/store.c \
    command/store/store.h \
    command/store/upload.c \
    command/subcommands.h \
    command/token.c
