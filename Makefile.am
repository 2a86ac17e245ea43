ACLOCAL_AMFLAGS = -I m4

SUBDIRS = src/uct/objrdma src/tools contrib/softnic
if HAVE_GTEST
SUBDIRS += test/gtest test/softnic
endif

EXTRA_DIST = LICENSE autogen.sh
