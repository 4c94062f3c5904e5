dnl The provider is built where ONNX Runtime's C headers are found. It links none of its libraries.
AC_ARG_WITH([onnxruntime],
    [AS_HELP_STRING([--with-onnxruntime=FOLDER],
        [build the provider with the onnxruntime_c_api.h there, of 1.24 or later])], [],
    [with_onnxruntime=${ONNXRUNTIME_INCLUDE:-check}])
AS_CASE([$with_onnxruntime], [check | yes | no], [],
    [AC_SUBST([ONNXRUNTIME_CFLAGS], ["-isystem $with_onnxruntime"])])
has_onnxruntime=no
AS_IF([test "$with_onnxruntime" != no && test "$is_elf" = yes], [
    saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $ONNXRUNTIME_CFLAGS"
    AC_CHECK_MEMBER([OrtApi.GetTensorElementTypeAndShapeDataReference], [has_onnxruntime=yes],
        [AS_IF([test "$with_onnxruntime" != check],
            [AC_MSG_ERROR([found no onnxruntime_c_api.h of 1.24 or later])])],
        [#include <onnxruntime_c_api.h>])
    CPPFLAGS=$saved_CPPFLAGS])
AM_CONDITIONAL([PROVIDER], [test "$has_onnxruntime" = yes])
