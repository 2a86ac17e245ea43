# Checks the directories, and sets how installed files find the libraries: RPATH_OF_LIBRARIES,
# RPATH_OF_PROGRAMS and RPATH_OF_USERS.
AC_DEFUN([OBJRDMA_PATHS], [
    for objrdma_path in "$prefix" "$exec_prefix" "$bindir" "$libdir" "$includedir" "$with_ucx"; do
        AS_CASE([$objrdma_path],
            [*[[\ \	:,\;\&\|\<\>\'\"\`\\\@%:@\*\?\@{:@\@:}@]]*],
            [AC_MSG_ERROR([cannot use the directory '$objrdma_path': LD_PRELOAD, the linker and libtool take no path with a space, a colon, a comma or a character that is special to the shell])])
    done

    AC_ARG_ENABLE([rpath],
        [AS_HELP_STRING([--disable-rpath], [record no search path for the libraries, as suits a system package])])
    # libtool records none for /usr/local/lib, which is searched only once ldconfig has run. A
    # relative one also lets an installed tree be moved.
    AS_IF([test "x$enable_rpath" != xno], [
        RPATH_OF_LIBRARIES="-Wl,-rpath,'\$\$ORIGIN'"
        RPATH_OF_PROGRAMS="$RPATH_OF_LIBRARIES/\`realpath -ms --relative-to='\$(bindir)' '\$(libdir)'\`"
        RPATH_OF_USERS='-Wl,-rpath,${libdir}'])
    AC_SUBST([RPATH_OF_LIBRARIES])
    AC_SUBST([RPATH_OF_PROGRAMS])
    AC_SUBST([RPATH_OF_USERS])
    AC_SUBST([with_ucx])
])
