PKG_CHECK_MODULES([CHECK], [check >= 0.11], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

dnl Some suites stand between the library and the driver.
AC_SEARCH_LIBS([dlsym], [dl])

dnl Debian's Check is static but for subunit. With that linked in too, a test program can be copied
dnl to a machine that has a GPU and no build tools.
AS_IF([test "$have_check" = yes], [
    saved_LIBS=$LIBS
    LIBS=$(echo "$CHECK_LIBS" | sed 's/-lsubunit/-l:libsubunit.a/')
    AC_CHECK_FUNC([srunner_create], [CHECK_LIBS=$LIBS])
    LIBS=$saved_LIBS
])
