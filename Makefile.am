ACLOCAL_AMFLAGS = -I m4

SUBDIRS = src/uct/objrdma src/ucp_ext
if HAVE_S3
SUBDIRS += src/s3
endif
SUBDIRS += src/tools contrib/softnic
if BUILD_TESTS
SUBDIRS += contrib/lib/bench/programs
endif
if HAVE_GTEST
SUBDIRS += test/gtest test/softnic test/fuzz test/command
if HAVE_S3
SUBDIRS += test/s3
endif
endif

EXTRA_DIST = LICENSE README.md autogen.sh docs examples test/apps test/manual test/matrix \
    contrib/bench contrib/check contrib/lib contrib/quickstart contrib/vm

# Adds this UCX's back end to an installation, and leaves the rest of that as it is.
.PHONY: install-back-end
install-back-end: config.h
	$(MAKE) $(AM_MAKEFLAGS) -C src/uct/objrdma install-exec-local

# Built only on request, because nothing else needs MPI.
MPICC = mpicc.openmpi
mpi_answers_dir = $(srcdir)/test/apps/mpi
mpi_answers_files = $(mpi_answers_dir)/main.c $(mpi_answers_dir)/block.c \
    $(mpi_answers_dir)/point_to_point.c $(mpi_answers_dir)/collective.c \
    $(mpi_answers_dir)/one_sided.c

mpi_answers: $(mpi_answers_files) $(mpi_answers_dir)/answers.h
	$(AM_V_GEN)$(MPICC) $(BASE_CFLAGS) -O2 -g -o $@ $(mpi_answers_files)

CLEANFILES = mpi_answers

# Whole folders are listed above, and a build in the source tree leaves files in some.
dist-hook:
	find "$(distdir)/contrib/lib/bench/programs" -mindepth 1 ! -name '*.[ch]' ! -name 'Makefile.*' -delete
	find "$(distdir)" -name __pycache__ -prune -exec rm -r {} +

# Another back end may still be there.
uninstall-hook:
	for folder in "$(DESTDIR)$(pkglibdir)" "$(DESTDIR)$(includedir)/ucp_objrdma"; do \
	    test ! -d "$$folder" || rmdir --ignore-fail-on-non-empty "$$folder" || exit; \
	done
