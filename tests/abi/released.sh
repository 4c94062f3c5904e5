#!/bin/sh
# A program that was built against the first release's header runs with today's shared library.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
tests/abi/released
