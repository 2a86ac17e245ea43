# The objrdma command needs objects and Jansson. Sets HAVE_COMMAND.
AC_DEFUN([OBJRDMA_COMMAND], [
    AC_REQUIRE([OBJRDMA_OBJECTS])
    objrdma_have_command=$objrdma_have_objects
    AS_IF([test "$objrdma_have_objects" = yes],
        [AC_CHECK_HEADER([jansson.h], [], [objrdma_have_command=no])
         AC_CHECK_LIB([jansson], [json_sprintf], [:], [objrdma_have_command=no])])

    objrdma_command_advice="install libjansson-dev or jansson-devel"
    AS_IF([test "$objrdma_have_command" = "$objrdma_have_objects"], [],
        [test "x$enable_objects" = xyes],
        [AC_MSG_ERROR([--enable-objects: $objrdma_command_advice])],
        [AC_MSG_WARN([leaving out the objrdma command: $objrdma_command_advice])])
    AM_CONDITIONAL([HAVE_COMMAND], [test "$objrdma_have_command" = yes])
])
