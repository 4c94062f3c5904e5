#!/bin/sh
# Usage: installed.sh BINDIR LIBDIR MANDIR
# An installation serves C and C++, by pkg-config and by CMake, shared and static, from anywhere.
set -eu
bindir=$1 libdir=$2 mandir=$3
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
use_a_quick_kernel
cp "$srcdir/examples/matmul.c" "$scratch/user.c"
cp "$srcdir/examples/matmul.c" "$scratch/user.cpp"
cd "$scratch"

check() {
    "$@" >output 2>&1 || cat output
    printf '58 64\n139 154\n' | diff -u - output
}

export PKG_CONFIG_PATH="$libdir/pkgconfig:${PKG_CONFIG_PATH:-}"
for compile in "${CC:-cc} user.c" "${CXX:-c++} user.cpp"; do
    # shellcheck disable=SC2046 # the flags are words
    $compile -Wall -Werror -o shared $(pkg-config --cflags --libs clgemm)
    check env LD_LIBRARY_PATH="$libdir" ./shared
    # shellcheck disable=SC2046
    $compile -o static $(pkg-config --cflags --libs --static clgemm | sed 's/-lclgemm/-l:libclgemm.a/')
    check ./static
done

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.13)
project(user C CXX)
find_package(clgemm 0.1 REQUIRED)
foreach(language c cpp)
  foreach(library clgemm static)
    add_executable(${language}-${library} user.${language})
    target_link_libraries(${language}-${library} clgemm::${library})
  endforeach()
endforeach()
END
{ cmake -B cmake -Dclgemm_DIR="$libdir/cmake/clgemm" && cmake --build cmake; } >log 2>&1 || cat log
for program in c-clgemm c-static cpp-clgemm cpp-static; do
    check cmake/$program
done

# The drop-in BLAS finds its worker, or it would say so.
cat >blas.c <<'END'
void sgemm_(const char *, const char *, const int *, const int *, const int *, const float *,
            const float *, const int *, const float *, const int *, const float *, float *,
            const int *);
int main(void)
{
    const int n = 1;
    float two = 2, c = 1;
    sgemm_("n", "n", &n, &n, &n, &two, &two, &n, &two, &n, &two, &c, &n);
    return c != 10;
}
END
${CC:-cc} -o blas blas.c -L"$libdir" -Wl,-rpath,"$libdir" -lclgemm_blas
LD_LIBRARY_PATH=$libdir CLGEMM_LOG=1 ./blas 2>log
grep -q 'sgemm 1 x 1 x 1 in ' log || { cat log && exit 1; }

"$bindir/clgemm-tune" --budget 0.01 --report page.html bert >log 2>&1
"$bindir/clgemm-info" | grep -q '1 yours'
for tool in "$bindir"/clgemm-*; do
    for option in $("$tool" --help | sed -n 's/^  --\([a-z]*\).*/\1/p'); do
        grep -q -- "\\\\-\\\\-$option" "$mandir/man1/${tool##*/}.1" ||
            { echo "The man page of ${tool##*/} lacks --$option." && exit 1; }
    done
done
