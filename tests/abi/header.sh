#!/bin/sh
# The header is strict C99 and C++, as well as C11.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"

compile() {
    # shellcheck disable=SC2046 # the flags are words
    echo '#include <clgemm.h>' | "$@" -pedantic-errors -Wall -Wextra -Werror -fsyntax-only \
        -I"$srcdir/include" $(pkg-config --cflags OpenCL) -
}

for standard in c99 c11 c17; do
    compile cc -x c -std=$standard
done
command -v c++ >/dev/null || skip "there is no C++ compiler."
for standard in c++98 c++11 c++17; do
    compile c++ -x c++ -std=$standard
done
