# shellcheck shell=sh
# What the test scripts share: a scratch folder that holds their database and cache, and the device.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CLGEMM_DEVICE="${CLGEMM_DEVICE:-cpu}" CLGEMM_DB="$scratch/db" CLGEMM_CACHE="$scratch/cache"
unset CLGEMM_RECORD CLGEMM_LOG

# For tests whose subject is not the kernel. It compiles several times quicker than the best one.
use_a_quick_kernel() {
    export CLGEMM_KERNEL="${CLGEMM_KERNEL:-direct rows=1 columns=2 group=1 split_k=1}"
}

skip() {
    echo "Skipped: $*"
    exit 77
}
