# Each peer is built if its library is installed.
PKG_CHECK_MODULES([OPENBLAS], [openblas], [have_openblas=yes], [have_openblas=no])
AM_CONDITIONAL([HAVE_OPENBLAS], [test "$have_openblas" = yes])

PKG_CHECK_MODULES([CLBLAST], [clblast], [have_clblast=yes], [have_clblast=no])
AM_CONDITIONAL([HAVE_CLBLAST], [test "$have_clblast" = yes])

# oneDNN has no pkg-config file. This function marks the API of its version 3.
have_onednn=no
AC_CHECK_HEADER([dnnl.h],
    [AC_CHECK_LIB([dnnl], [dnnl_matmul_primitive_desc_create], [have_onednn=yes])])
AM_CONDITIONAL([HAVE_ONEDNN], [test "$have_onednn" = yes])
