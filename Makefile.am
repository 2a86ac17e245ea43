ACLOCAL_AMFLAGS = -I m4

SUBDIRS = src/uct/objrdma src/ucp_ext
if HAVE_S3
SUBDIRS += src/s3
endif
SUBDIRS += src/tools contrib/softnic
if BUILD_TESTS
SUBDIRS += contrib/lib/bench/programs contrib/lib/soak
endif
if HAVE_GTEST
SUBDIRS += test/gtest test/softnic test/fuzz test/command
if HAVE_S3
SUBDIRS += test/s3
endif
endif

EXTRA_DIST = LICENSE README.md autogen.sh docs examples test/apps test/install test/manual test/matrix \
    contrib/bench contrib/check contrib/coverage contrib/lib \
    contrib/packaging contrib/quickstart contrib/soak contrib/vm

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

# This comes before anything is installed.
BUILT_SOURCES = usable-destdir
.PHONY: usable-destdir
usable-destdir:
	@case "$(DESTDIR)" in *[[:space:]]*) \
	    echo "libtool cannot install below a path with a space: $(DESTDIR)" >&2; exit 1;; esac

# Tries a temporary installation. contrib/check has the rest of the tests.
staged = $(abs_builddir)/staged
check-local:
	rm -rf "$(staged)"
	$(MAKE) $(AM_MAKEFLAGS) install DESTDIR="$(staged)" >staged.log 2>&1 || { cat staged.log; exit 1; }
	LD_LIBRARY_PATH="$(staged)$(libdir)$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" \
	    $(srcdir)/test/install/run --ucx="$(with_ucx)" --bindir="$(staged)$(bindir)" \
	    --libdir="$(staged)$(libdir)" --includedir="$(staged)$(includedir)" "$(staged)"

clean-local:
	rm -rf "$(staged)" staged.log

# Whole folders are listed above, and a build in the source tree leaves files in some.
dist-hook:
	find "$(distdir)" '(' -name __pycache__ -o -name Makefile -o -name .deps -o -name .libs ')' \
	    -prune -exec rm -r {} +
	find "$(distdir)/contrib/lib" -type f -size +0 ! -exec grep -qI . {} ';' -delete

# Another back end may still be there.
uninstall-hook:
	for folder in "$(DESTDIR)$(pkglibdir)" "$(DESTDIR)$(includedir)/ucp_objrdma"; do \
	    test ! -d "$$folder" || rmdir --ignore-fail-on-non-empty "$$folder" || exit; \
	done
