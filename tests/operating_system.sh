#!/bin/sh
# Gives tests/operating_system its folder.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
tests/operating_system "$scratch"
