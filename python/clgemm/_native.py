"""Where the library, its commands and an OpenCL loader are."""

import contextlib
import ctypes
import importlib.util
import os
import shutil
import sys
import zlib
from pathlib import Path

from ._errors import Error

# A wheel has the library and the commands here. The package from python/ has no such folder.
BUNDLE = Path(__file__).parent / "_bundle"

IS_WINDOWS = sys.platform == "win32"
LIBRARY_NAME = {"win32": "libclgemm-0.dll", "darwin": "libclgemm.0.dylib"}.get(
    sys.platform, "libclgemm.so.0"
)
LOADER_NAME = "OpenCL.dll" if IS_WINDOWS else "libOpenCL.so.1"


def user_folder(variable: str, xdg_variable: str, under_home: str, on_windows: str) -> Path:
    """As the library finds it."""
    if chosen := os.environ.get(variable):
        return Path(chosen)
    if IS_WINDOWS:
        return Path(os.environ.get("LOCALAPPDATA", ""), "clgemm", on_windows)
    return Path(os.environ.get(xdg_variable) or os.path.expanduser(f"~/{under_home}"), "clgemm")


def database_folder() -> Path:
    return user_folder("CLGEMM_DB", "XDG_DATA_HOME", ".local/share", "databases")


def cache_folder() -> Path:
    return user_folder("CLGEMM_CACHE", "XDG_CACHE_HOME", ".cache", "cache")


def can_link_kernels() -> bool:
    """The extra's PoCL links each kernel with the system's GCC files, and aborts without them."""
    needs = ("bin/ld",), ("lib*/gcc/*/*/libgcc.a",), ("lib*/libc.so", "lib/*-gnu/libc.so")
    return all(any(any(Path("/usr").glob(each)) for each in places) for places in needs)


def loader_of_pocl_extra() -> Path | None:
    """Only the loader in PyOpenCL's wheel knows the extra's PoCL, besides the system's drivers."""
    spec = importlib.util.find_spec("pocl_binary_distribution")
    if not spec or not spec.origin or not can_link_kernels():
        return None
    pyopencl = Path(spec.origin).parents[1] / "pyopencl"
    loader = next(pyopencl.glob(".libs/libOpenCL*"), None)
    if loader:
        os.environ["PYOPENCL_HOME"] = str(pyopencl)
    return loader


def link_library_beside(loader: Path) -> Path:
    """Returns a folder of links to both. That loader has a name of its own, and the bundled library
    looks for the usual name beside the path by which it was loaded."""
    name = zlib.crc32(bytes(loader) + bytes(BUNDLE))
    folder = cache_folder().absolute() / f"loader-{name:08x}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for link, target in {LOADER_NAME: loader, LIBRARY_NAME: BUNDLE / LIBRARY_NAME}.items():
            with contextlib.suppress(FileExistsError):
                (folder / link).symlink_to(target)
    except OSError as error:
        raise Error(f"PoCL needs a cache that it can write; set CLGEMM_CACHE ({error})") from None
    return folder


def library_path() -> str:
    if named := os.environ.get("CLGEMM_LIBRARY"):
        return named
    if BUNDLE.is_dir():
        loader = loader_of_pocl_extra()
        if not loader:
            return str(BUNDLE / LIBRARY_NAME)
        for pocl in loader.parent.glob("libpocl*"):
            ctypes.CDLL(str(pocl))  # the loader will ask for it without a folder
        return str(link_library_beside(loader) / LIBRARY_NAME)
    # Windows looks for a library on the PATH only if asked to.
    return (IS_WINDOWS and shutil.which(LIBRARY_NAME, os.F_OK)) or LIBRARY_NAME


def folder_of_library(function: object) -> Path:
    """Where the dynamic linker found the library that has this function of ctypes."""
    found = (ctypes.c_char_p * 4)()  # a Dl_info, which starts with the file's name
    ctypes.CDLL(None).dladdr(function, found)
    return Path(os.fsdecode(found[0] or "")).parent


def bundled_command(name: str) -> tuple[str, dict[str, str]]:
    """Its path, and the environment to run it in."""
    loader, environment = loader_of_pocl_extra(), dict(os.environ)
    if loader:
        folders = link_library_beside(loader), loader.parent, environment.get("LD_LIBRARY_PATH")
        environment["LD_LIBRARY_PATH"] = ":".join(str(each) for each in folders if each)
    return str(BUNDLE / (f"{name}.exe" if IS_WINDOWS else name)), environment


def find_command(name: str) -> tuple[str | None, dict[str, str]]:
    """The one that belongs to the library in use, installed or in its build folder, comes first."""
    named = os.environ.get("CLGEMM_LIBRARY")
    if not named and BUNDLE.is_dir():
        return bundled_command(name)
    top = Path(named).resolve().parent.parent if named else None
    folders = [str(top / "bin"), str(top)] if top else []
    path = os.pathsep.join([*folders, *os.get_exec_path()])
    return shutil.which(name, path=path), dict(os.environ)
