#!/bin/sh
# The library still serves programs that were built against the stored interface.
# With the argument "store", it stores today's instead. Do that after adding a function, or when
# the only change reported is a field at the end of a descriptor: libabigail's suppression for those
# would also hide every other change to the descriptor.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
library=.libs/libclgemm.so stored=$srcdir/tests/abi/libclgemm.abi
command -v abidiff >/dev/null || skip "libabigail (Debian: abigail-tools) is not installed."
[ "$(uname -m)" = x86_64 ] || skip "the stored interface is that of x86-64."
objdump -h $library | grep -q debug_info || skip "the library has no debugging information."

abidw --headers-dir "$srcdir/include" --drop-private-types --exported-interfaces-only \
    --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --short-locs \
    $library >"$scratch/today.abi"
[ "${1:-}" != store ] || cp "$scratch/today.abi" "$stored"
abidiff --no-added-syms "$stored" "$scratch/today.abi"
