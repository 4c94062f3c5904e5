# shellcheck shell=sh
# What tools/quickstart, tools/test and .ci/run share. Source it from the top folder.

cores=$(getconf _NPROCESSORS_ONLN)

# Debian's names. PoCL gives every machine an OpenCL device.
build_packages='gcc libc6-dev make autoconf automake libtool pkg-config libjansson-dev
    ocl-icd-opencl-dev pocl-opencl-icd'

# Installs the packages that a build needs, and those given, if they are missing.
install_packages() {
    # shellcheck disable=SC2086 # the names are words
    set -- $build_packages "$@"
    if ! [ -f /etc/debian_version ]; then
        echo "This needs your system's equivalents of these Debian packages: $*"
        return
    fi
    for package; do
        shift
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0
    echo "Installing $*"
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    # One broken source in the machine's list need not stop the installation.
    $sudo apt-get -qq update || true
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@"
}

# Shows a command's output only if it fails.
quietly() {
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# Builds in build/, with these options for configure, and leaves the shell there. Configure runs
# each time, since packages may have come.
build() {
    echo "Building in $PWD/build"
    quietly autoreconf --install
    mkdir -p build
    cd build || return
    quietly ../configure "$@"
    quietly make -j "$cores"
}

# Sets ONNXRUNTIME_INCLUDE for configure, unless it is set. ONNX Runtime's wheels have no C headers,
# so they come from conda-forge. It fails if there is no micromamba to fetch them with.
use_onnxruntime_headers() {
    [ -z "${ONNXRUNTIME_INCLUDE:-}" ] || return 0
    package=$PWD/build/onnxruntime-cpp
    if ! [ -d "$package/include" ]; then
        command -v micromamba >/dev/null || {
            echo "The provider needs ONNXRUNTIME_INCLUDE, or micromamba to fetch those headers." >&2
            return 1
        }
        quietly micromamba create -y -p "$package" -c conda-forge --no-deps \
            'onnxruntime-cpp=1.24.2=*cpu' || return
    fi
    export ONNXRUNTIME_INCLUDE="$package/include/onnxruntime/core/session"
}

# Intel's offline compiler, for tools/offline. Installed, its package would add an OpenCL driver.
unpack_ocloc() {
    install_packages libigc1 libigdfcl1
    if ! [ -d build/ocloc ]; then
        mkdir -p build
        (cd build && quietly apt-get download intel-opencl-icd &&
            dpkg-deb -x intel-opencl-icd_*.deb ocloc && rm intel-opencl-icd_*.deb)
    fi
}
