#!/bin/sh
# tests/features runs the kernels that users get. This runs it on the family that all others fall
# back to.
set -eu
CLGEMM_KERNEL='direct rows=1 columns=2 group=1 split_k=1' exec tests/features
