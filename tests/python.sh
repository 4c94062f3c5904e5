#!/bin/sh
# The Python package's tests, against the library and the tuner of this build.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
# Debian's packages are for the system's interpreter, whichever comes first on the PATH.
python=${PYTHON:-/usr/bin/python3}
"$python" -c 'import numpy, pytest' 2>/dev/null || skip "$python lacks NumPy or pytest."
export CLGEMM_LIBRARY="$PWD/.libs/libclgemm.so" PYTHONPATH="$srcdir/python" PYTHONDONTWRITEBYTECODE=1

run_tests() {
    "$python" -m pytest -q -p no:cacheprovider "$srcdir/python/tests" "$@"
}

# First on the kernels that users get, with cases that share a few of them.
run_tests -m default_choice
use_a_quick_kernel
run_tests
