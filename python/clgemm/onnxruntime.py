"""ONNX Runtime sessions that run on an OpenCL device."""

import os
import threading
from collections.abc import Mapping
from typing import Any

from . import _contexts, _native
from ._contexts import Device
from ._errors import Error
from ._library import library

try:
    import onnxruntime
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; run: pip install onnxruntime", name=error.name) from None

__all__ = ["NAME", "library_path", "session"]

NAME = "clgemm"
FILE_NAME = "libclgemm_onnxruntime.so"
DEVICE_KEY = f"ep.{NAME}.device"
SPINNING_KEY = "session.intra_op.allow_spinning"

registration_lock = threading.Lock()


def library_path() -> str:
    """The provider's file, for onnxruntime.register_execution_provider_library()."""
    library()  # so that the provider uses this copy of it, and the same OpenCL loader
    if _native.BUNDLE.is_dir() and not os.environ.get("CLGEMM_LIBRARY"):
        folder = _native.BUNDLE
    else:
        folder = _native.folder_of_library(library().clgemm_version)
    if not (folder / FILE_NAME).exists():
        raise Error(f"{folder} has no {FILE_NAME}: it was built without ONNX Runtime's headers")
    return str(folder / FILE_NAME)


def provider_devices() -> list[Any]:
    def registered() -> list[Any]:
        return [each for each in onnxruntime.get_ep_devices() if each.ep_name == NAME]

    if not hasattr(onnxruntime, "get_ep_devices"):
        raise Error(f"ONNX Runtime is {onnxruntime.__version__}; the provider needs 1.24 or later")
    with registration_lock:
        if not registered():
            onnxruntime.register_execution_provider_library(NAME, library_path())
    return registered()


def has_entry(options: Any, key: str) -> bool:
    try:
        options.get_session_config_entry(key)
    except RuntimeError:
        return False
    return True


def session(
    model: Any,
    device: Device | int | str | None = None,
    options: Any = None,
    **settings: object,
) -> Any:
    """Returns an onnxruntime.InferenceSession that runs what it can on the device.

    `model` is a path, the bytes of a file, or an onnx.ModelProto. `device` is as for set_device().
    The provider's settings are `verbose` and `math`. `options` is a dict of those, or an
    onnxruntime.SessionOptions, to which the provider is added.
    """
    if isinstance(options, Mapping):
        options, settings = None, {**options, **settings}
    chosen = _contexts.select(_contexts.chosen_selector() if device is None else device)
    if options is None:
        options = onnxruntime.SessionOptions()
    elif not isinstance(options, onnxruntime.SessionOptions):
        raise TypeError(f"options is {options!r}; give a dict or an onnxruntime.SessionOptions")
    if chosen.kind == "cpu" and not has_entry(options, SPINNING_KEY):
        options.add_session_config_entry(SPINNING_KEY, "0")  # or idle threads take its cores
    if not (has_entry(options, DEVICE_KEY) and options.has_providers()):
        options.add_provider_for_devices(provider_devices(), {})
    for key, value in {"device": chosen.index, **settings}.items():
        options.add_session_config_entry(f"ep.{NAME}.{key}", str(value))
    if hasattr(model, "SerializeToString"):
        model = model.SerializeToString()
    # With its fallback, ONNX Runtime would answer an error of ours by running without us.
    return onnxruntime.InferenceSession(model, options, enable_fallback=0)
