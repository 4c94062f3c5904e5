# shellcheck shell=sh
# Builds for other systems, on Debian. Source it from the top folder.
#
# A target is windows, linux-x86_64, linux-aarch64 or macos. Its build needs nothing of the other
# system but its C library and its OpenCL loader, and is installed in build/cross/TARGET/prefix.

. build-aux/setup.sh
top=$PWD
cross=$top/build/cross

# The oldest that the builds for Linux run on.
glibc=2.17

# Puts Python's tools for wheels on the PATH, with these packages.
use_python_tools() {
    install_packages python3-venv
    [ -x "$cross/venv/bin/pip" ] || /usr/bin/python3 -m venv "$cross/venv"
    quietly "$cross/venv/bin/pip" install "$@"
    PATH=$cross/venv/bin:$PATH
}

# apt-get for other architectures and for sources, with lists of its own in the current folder. The
# system's settings stay as they are.
private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD" \
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 "$@"
}

# Makes the folder for private_apt, and enters it. `type` starts a line of sources.list.
enter_private_apt() {
    folder=$1 type=$2
    mkdir -p "$folder/lists/partial" "$folder/archives/partial"
    cd "$folder" || return
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    apt-get indextargets --no-release-info --format "$type \$(REPO_URI) $release main" \
        'Identifier: Packages' "Release: $release" 'Component: main' | sort -u >sources.list
    quietly private_apt update
}

fetch_jansson() (
    enter_private_apt "$cross/sources" deb-src
    quietly private_apt source --download-only jansson
    mkdir -p jansson
    tar -xf jansson_*.orig.tar.* -C jansson --strip-components=1
    quietly autoreconf --install jansson
    mv jansson "$cross/jansson"
)

# Zig's C compiler carries the headers and symbols of old glibcs, and those of macOS.
use_zig() {
    use_python_tools ziglang==0.14.1
    zig=$(python -c 'import ziglang; print(ziglang.__path__[0])')/zig
    export ZIG_GLOBAL_CACHE_DIR="$cross/zig"
    export CC="$zig cc -target $1" AR="$zig ar" RANLIB="$zig ranlib"
}

# Sets `host`, and the compiler.
choose_compiler() {
    case $1 in
    windows)
        install_packages gcc-mingw-w64-x86-64-posix
        host=x86_64-w64-mingw32
        # The threads library is linked in, and its header would declare imports for Libtool.
        export CC="$host-gcc-posix -static-libgcc" CPPFLAGS='-DIN_WINPTHREAD -DWINPTHREAD_STATIC'
        ;;
    linux-x86_64 | linux-aarch64)
        host=${1#linux-}-linux-gnu
        use_zig "$host.$glibc"
        ;;
    macos)
        install_packages llvm-15
        host=aarch64-apple-darwin20
        use_zig aarch64-macos.11.0
        export NM=llvm-nm-15 lt_cv_prog_gnu_ld=no
        ;;
    *) echo "There is no target $1." >&2 && exit 2 ;;
    esac
}

# The headers are the same everywhere, and the linker needs only the loader's names.
stand_in_for_opencl() {
    mkdir -p include lib/pkgconfig
    cp -R "$(pkg-config --variable=includedir OpenCL)/CL" include
    sed -n 's/^\(cl[A-Z][A-Za-z0-9]*\) *(.*/\1/p' include/CL/cl.h | sort -u >opencl.names
    sed 's/.*/void &(void) {}/' opencl.names >opencl.c
    case $target in
    windows)
        { echo EXPORTS && cat opencl.names; } >opencl.def
        "$host-dlltool" --input-def opencl.def --dllname OpenCL.dll --output-lib lib/libOpenCL.dll.a
        # Found before the import library, so that no other DLL has to be shipped.
        cp "$($CC -print-file-name=libwinpthread.a)" lib/libpthread.a
        ;;
    macos) cp -R include/CL include/OpenCL && $CC -shared opencl.c -o lib/libOpenCL.dylib ;;
    *) $CC -shared -Wl,-soname,libOpenCL.so.1 opencl.c -o lib/libOpenCL.so ;;
    esac
    printf 'Name: OpenCL\nDescription:\nVersion: 3.0\nCflags: -I%s\nLibs: -L%s -lOpenCL\n' \
        "$PWD/include" "$PWD/lib" >lib/pkgconfig/OpenCL.pc
}

build_dependencies() (
    mkdir -p "$1/jansson"
    cd "$1/jansson" || return
    quietly "$cross/jansson/configure" --host="$host" --prefix="$1" --disable-shared --with-pic \
        CFLAGS=-O2
    quietly make -j "$cores" -C src install
    quietly make install-pkgconfigDATA
    cd ..
    # Without libtool's own file, the archive is linked in as any other.
    rm lib/libjansson.la
    stand_in_for_opencl
)

# Builds and installs the target.
cross_build() (
    target=$1
    echo "Building for $target"
    folder=$cross/$target
    install_packages
    choose_compiler "$target"
    [ -d "$cross/jansson" ] || fetch_jansson
    [ -f "$folder/dependencies/lib/pkgconfig/OpenCL.pc" ] || build_dependencies "$folder/dependencies"
    quietly autoreconf --install
    cd "$folder" || return
    export PKG_CONFIG_LIBDIR="$folder/dependencies/lib/pkgconfig" PKG_CONFIG_PATH=
    [ -f Makefile ] || quietly "$top/configure" --host="$host" --prefix="$folder/prefix" \
        --enable-werror --enable-wheel --disable-static --disable-preloads CFLAGS=-O2 LDFLAGS=-Wl,-s
    quietly make -j "$cores" install-binPROGRAMS install-libLTLIBRARIES install-data
    mkdir -p prefix/share/licenses
    cp "$top/LICENSE" prefix/share/licenses/LICENSE.libclgemm
    cp "$cross/jansson/LICENSE" prefix/share/licenses/LICENSE.jansson
    [ "$target" != windows ] ||
        cp /usr/share/doc/mingw-w64-common/copyright prefix/share/licenses/LICENSE.mingw-w64
)
