bin_PROGRAMS = objrdma-run

objrdma_run_SOURCES = run/main.c run/environment.c run/environment.h run/library.c run/library.h
# A relative path, so that an installed tree can be moved.
objrdma_run_CPPFLAGS = $(BASE_CPPFLAGS) \
    -DLIBDIR_FROM_BINDIR="\"`realpath -ms --relative-to='$(bindir)' '$(libdir)'`\""
objrdma_run_CFLAGS = $(BASE_CFLAGS)
