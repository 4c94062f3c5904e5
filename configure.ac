AC_INIT([libclgemm], [0.1.0])
AC_CONFIG_SRCDIR([include/clgemm.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])
AM_MAINTAINER_MODE([enable])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR

AC_CHECK_DECL([_WIN32], [is_windows=yes], [is_windows=no])
AM_CONDITIONAL([WINDOWS], [test "$is_windows" = yes])
dnl There, GCC takes "printf" for Microsoft's, and MinGW-w64 brings its own, which has %zu.
AS_IF([test "$is_windows" = yes], [printf_style=__MINGW_PRINTF_FORMAT], [printf_style=printf])
AC_DEFINE_UNQUOTED([CLG_PRINTF_STYLE], [$printf_style])

dnl Libtool would quietly make no DLL from static libraries, though all code there is relocatable.
AS_IF([test "$is_windows" = yes], [lt_cv_deplibs_check_method=pass_all])
LT_INIT([win32-dll])
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([JANSSON], [jansson >= 2.10])
PKG_CHECK_MODULES([OPENCL], [OpenCL], [AC_SUBST([OPENCL_PACKAGE], [OpenCL])],
    [AS_CASE([$host_os],
        [darwin*], [AC_SUBST([OPENCL_FRAMEWORK], ["-framework OpenCL"])
            OPENCL_LIBS=$OPENCL_FRAMEWORK],
        [AC_MSG_ERROR([install the OpenCL headers and loader (Debian: ocl-icd-opencl-dev)])])])

AC_CHECK_DECL([__ELF__], [is_elf=yes], [is_elf=no])

dnl Standing in front of another library takes the dynamic linker of an ELF system.
AC_ARG_ENABLE([preloads],
    [AS_HELP_STRING([--disable-preloads], [leave out the libraries for LD_PRELOAD])], [],
    [enable_preloads=$is_elf])
AM_CONDITIONAL([PRELOADS], [test "$enable_preloads" = yes])

dnl python/clgemm/_native.py says why.
AC_ARG_ENABLE([wheel],
    [AS_HELP_STRING([--enable-wheel], [let the library look for an OpenCL loader beside it first])])
AM_CONDITIONAL([LOADER_BESIDE], [test "$enable_wheel" = yes && test "$is_elf" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

m4_include([onnxruntime/local.m4])
m4_include([tests/local.m4])
m4_include([tools/peers/local.m4])

AC_CONFIG_FILES([Makefile clgemm.pc])
AC_OUTPUT
