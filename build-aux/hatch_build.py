"""Lets Autotools build what goes into a wheel or an sdist.

If CLGEMM_WHEEL_PREFIX names an installation, the wheel is made from that and nothing is compiled.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ADVICE = """
Building clgemm needs a C compiler, make, pkg-config, Jansson, and the OpenCL headers and loader. A
git clone also needs Autoconf, Automake and Libtool. On Debian and Ubuntu:

    sudo apt install gcc libc6-dev make pkg-config libjansson-dev ocl-icd-opencl-dev \\
        autoconf automake libtool

A wheel needs none of them."""

# The library's names are those in python/clgemm/_native.py.
PROGRAMS = "bin/clgemm-*", "bin/libclgemm-0.dll", "lib/libclgemm.so.0", "lib/libclgemm.0.dylib"
PROVIDER = "lib/libclgemm_onnxruntime.so"
BUILT = ".*", "config.status", "*.o", "*.lo", "*.la", "*.whl", "Makefile", "autom4te.cache"


def run(folder: Path, *command: str) -> None:
    try:
        subprocess.run(command, cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\n{ADVICE}")


def not_sources(folder: str, names: list[str]) -> set[str]:
    """Builds and virtual environments often lie in a checkout."""
    marks = "config.log", "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"
    made = {name for name in names for mark in marks if Path(folder, name, mark).exists()}
    return made | {"build"} | shutil.ignore_patterns(*BUILT)(folder, names)


def configure(root: Path, work: Path, *options: str) -> None:
    """In a copy, since the checkout may be configured already, or have spaces in its path."""
    shutil.copytree(root, work, symlinks=True, ignore=not_sources)
    if (root / ".git").exists() or not (root / "configure").exists():
        run(work, "autoreconf", "--install")
    # An archive's times may make the generated files look out of date.
    run(work, "sh", "configure", "--disable-maintainer-mode", *options)


def onnxruntime_option(root: Path, scratch: Path) -> str:
    """Without its headers, the package has all but the provider."""
    if sys.platform != "linux":
        return "--without-onnxruntime"
    script = '. "$0" && use_onnxruntime_headers && printf %s "$ONNXRUNTIME_INCLUDE"'
    command = "sh", "-c", script, str(root / "build-aux/setup.sh")
    found = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, text=True)
    return f"--with-onnxruntime={found.stdout or 'check'}"


def install(root: Path, work: Path, prefix: Path) -> None:
    options = "--enable-wheel", "--disable-static", "--disable-preloads"
    flags = f"CFLAGS={os.environ.get('CFLAGS', '-O2')}"
    folders = f"--prefix={prefix}", f"--libdir={prefix}/lib"
    configure(root, work, *folders, flags, *options, onnxruntime_option(root, work.parent))
    run(work, "make", f"-j{os.cpu_count() or 1}", "install-binPROGRAMS", "install-libLTLIBRARIES")


class AutotoolsHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        root, work = Path(self.root), Path(self.scratch.name, "source")
        if self.target_name == "sdist":
            configure(root, work)
            run(work, "make", "distdir", "distdir=sdist")
            (work / "sdist/pyproject.toml").unlink()  # Hatchling adds its own copies of these
            files = (each for each in work.glob("sdist/**/*") if each.is_file())
            own = set(build_data["force_include"].values())
            names = {str(each): each.relative_to(work / "sdist").as_posix() for each in files}
            build_data["force_include"] |= {at: to for at, to in names.items() if to not in own}
            return
        given = os.environ.get("CLGEMM_WHEEL_PREFIX")
        prefix = Path(given or work.with_name("prefix"))
        if not given:
            install(root, work, prefix)
        is_editable = version == "editable"
        bundle = root / "python/clgemm/_bundle" if is_editable else work.with_name("bundle")
        shutil.rmtree(bundle, ignore_errors=True)
        bundle.mkdir()
        for pattern in (*PROGRAMS, PROVIDER, "share/licenses/*"):
            for path in prefix.glob(pattern):
                shutil.copy(path, bundle)
        if not is_editable:
            build_data["force_include"][str(bundle)] = "clgemm/_bundle"
        # It calls the library through ctypes, so it suits every Python.
        platform = os.environ.get("_PYTHON_HOST_PLATFORM") or sysconfig.get_platform()
        build_data["tag"] = "py3-none-" + platform.replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
