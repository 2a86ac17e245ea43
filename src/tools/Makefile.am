bin_PROGRAMS = objrdma-run

# What objrdma-run and 'objrdma env' share.
noinst_LTLIBRARIES = liblaunch.la
liblaunch_la_SOURCES = \
    launch/environment.c \
    launch/environment.h \
    launch/launch.c \
    launch/launch.h \
    launch/library.c \
    launch/library.h \
    launch/options.c
# A relative path, so that an installed tree can be moved.
liblaunch_la_CPPFLAGS = $(BASE_CPPFLAGS) \
    -DLIBDIR_FROM_BINDIR="\"`realpath -ms --relative-to='$(bindir)' '$(libdir)'`\""
liblaunch_la_CFLAGS = $(BASE_CFLAGS)

objrdma_run_SOURCES = run/main.c
objrdma_run_CPPFLAGS = $(BASE_CPPFLAGS)
objrdma_run_CFLAGS = $(BASE_CFLAGS)
objrdma_run_LDADD = liblaunch.la

# UCX opens every lib{ucm,ucs,uct}_* on its plug-in path, so the loader gets a directory to itself.
# The ending that UCX looks for is the one under which libucs was opened.
plugindir = $(pkglibdir)/objrdma-plugin
plugin_endings = so so.0 so.0.0.0

install-exec-local:
	$(MKDIR_P) "$(DESTDIR)$(plugindir)"
	for ending in $(plugin_endings); do \
	    ln -sf ../../libuct_objrdma.so.0 "$(DESTDIR)$(plugindir)/libuct_objrdma.$$ending" || exit; \
	done

uninstall-local:
	for ending in $(plugin_endings); do rm -f "$(DESTDIR)$(plugindir)/libuct_objrdma.$$ending"; done
	test ! -d "$(DESTDIR)$(plugindir)" || rmdir "$(DESTDIR)$(plugindir)"

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/objrdma completion/objrdma-run

if HAVE_COMMAND
bin_PROGRAMS += objrdma
endif

objrdma_CPPFLAGS = $(BASE_CPPFLAGS) -include $(top_builddir)/config.h -I$(srcdir)/command \
    -I$(top_srcdir)/src -I$(top_srcdir)/src/ucp_ext $(UCX_CPPFLAGS)
objrdma_CFLAGS = $(BASE_CFLAGS)
objrdma_LDFLAGS = $(RPATH_OF_PROGRAMS) $(UCX_LDFLAGS)
# It calls the libraries' internals, so it links their code and not them.
objrdma_LDADD = liblaunch.la
if HAVE_S3
objrdma_LDADD += ../s3/libgateway.la ../s3/libclient.la
endif
objrdma_LDADD += ../ucp_ext/libinternal.la ../ucp_ext/liberror.la -lucp -lucs -libverbs -ljansson

objrdma_SOURCES = \
    command/env.c \
    command/ls.c \
    command/main.c \
    command/rm.c \
    command/subcommands.h \
    command/token.c

include $(srcdir)/command/aws/sources.am
include $(srcdir)/command/base/sources.am
include $(srcdir)/command/bench/sources.am
include $(srcdir)/command/client/sources.am
include $(srcdir)/command/copy/sources.am
include $(srcdir)/command/doctor/sources.am
include $(srcdir)/command/rdmo/sources.am
include $(srcdir)/command/serve/sources.am
include $(srcdir)/command/store/sources.am
include $(srcdir)/man/sources.am
