"""From a call's arrays to a cached recipe, and its launch."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _copy, _device, _foreign, _host
from ._contexts import context_for, context_of, current_context, refuse_forked_child
from ._convert import convert
from ._errors import InvalidError
from ._library import Context, Operands
from ._notices import note_upload
from ._options import check_exact, sort_options
from ._overlap import overlaps_an_input
from ._prepared import PreparedWeights
from ._recipe import Describe, Recipe, plan_for, recipe_for, signature_of
from ._types import is_integer
from ._view import Array, Keys


def forget_plans() -> None:
    for cached in (recipe_for, plan_for, context_of, context_for):
        cached.cache_clear()


def take_host_arrays(
    tensors: dict[str, Array], queue: Any, context: Context, is_attention: bool = False
) -> None:
    on_device = _device.array_class()
    for name, values in tensors.items():
        if isinstance(values, on_device):
            continue
        if name != "out":
            array = _foreign.as_numpy(values)
            is_sent = queue is not None or not context.is_cpu  # a CPU reads it where it is
            if is_sent:
                note_upload(name, array, is_attention)
            # The start of a cache is mostly gaps, and copying it would take longer than reading it.
            stays = is_attention and not is_sent and array.flags.aligned
            tensors[name] = array if stays else _host.as_input(array)
        elif queue is None:
            tensors[name] = _foreign.as_writable_numpy(values)
        else:
            raise TypeError("out must be an array of the same library as the inputs")


def convert_inputs(recipe: Recipe, tensors: dict[str, Array], queue: Any) -> None:
    convert(recipe.conversions, tensors, queue)
    for name, array in tensors.items():
        if queue is not None and isinstance(array, np.ndarray):
            tensors[name] = _device.upload(queue, array)


def scaled(array: Array, name: str, numbers: dict[str, Any]) -> Array:
    factor = complex(numbers.get(name, 1), numbers.get(f"{name}_imag", 0))
    is_whole = is_integer(array.dtype)
    if (factor.imag and array.dtype.kind != "c") or (is_whole and not factor.real.is_integer()):
        raise InvalidError(
            f"{name} is {factor if factor.imag else factor.real}; it must fit {array.dtype}"
        )
    value = int(factor.real) % 2**64 if is_whole else factor if factor.imag else factor.real
    return array * np.array(value).astype(array.dtype)[()]


def move_bias_to_c(recipe: Recipe, tensors: dict[str, Array], numbers: dict[str, Any]) -> None:
    bias, beta = tensors.pop("bias"), numbers.get("alpha", 1) if recipe.bias_takes_alpha else 1
    if "c" in tensors and (numbers["beta"] or numbers.get("beta_imag")):
        with _copy.kernel_lock:  # PyOpenCL's arithmetic shares its kernels between threads too
            bias = scaled(bias, "alpha", numbers) if recipe.bias_takes_alpha else bias
            bias, beta = bias + scaled(tensors["c"], "beta", numbers), 1
    tensors["c"] = bias
    numbers.update(beta=beta, beta_imag=0)


def run_on_host(
    context: Context, recipe: Recipe, operands: Operands, tensors: dict[str, Array]
) -> Array:
    given, stored = tensors.get("out"), recipe.temporary or recipe.result
    out = tensors["out"] = np.zeros(stored.shape, stored.dtype)
    if given is not None and "counts" in tensors:
        out[...] = given
    _host.launch(context, recipe.plan, operands, tensors)
    if given is None:
        out = out.astype(recipe.result.dtype, copy=False)
        return out if out.ndim else out[()]
    given[...] = out
    return given


def run_on_device(
    queue: Any, recipe: Recipe, operands: Operands, tensors: dict[str, Array], allocator: Any
) -> Array:
    out = tensors.get("out")
    if out is None:
        out = tensors["out"] = _device.empty(queue, recipe.result, allocator)
        if "counts" in tensors:
            _copy.assign(queue, "out", _device.upload(queue, np.zeros((), out.dtype)), out)
    if recipe.temporary is None:
        _device.launch(queue, recipe.plan, operands, tensors)
        return out
    tensors["out"] = _device.empty(queue, recipe.temporary)
    if "counts" in tensors:  # the rows after the last group keep their values
        _copy.assign(queue, "out", out, tensors["out"])
    _device.launch(queue, recipe.plan, operands, tensors)
    _copy.assign(queue, "out", tensors["out"], out)
    return out


def run(
    describe: Describe,
    geometry: Any,
    tensors: dict[str, Array],
    options: Mapping[str, Any],
    words: Keys,
    prepared: PreparedWeights | None = None,
    numbers_of: Callable[[dict[str, Array]], Keys] | None = None,
) -> Array:
    numbers: dict[str, Any] = {}
    if options:
        sort_options(options, tensors, words, numbers)
    refuse_forked_child()
    if prepared is None:
        queue, all_on_device = _device.find_queue(tensors)
        context = current_context(queue)
    else:
        queue, all_on_device = _device.find_queue(tensors, prepared._queue)
        context = prepared._context_for(queue)
    given_out = tensors.get("out")
    if not all_on_device:
        take_host_arrays(tensors, queue, context, "attention" in words)
    needs_temporary = "out" in tensors and (queue is None or overlaps_an_input(tensors))
    signature = signature_of(tensors) + (prepared._signature if prepared else ())
    recipe = recipe_for(
        context, describe, geometry, tuple(words.items()), signature, needs_temporary
    )
    allocator = getattr(tensors["a"], "allocator", None)
    if recipe.conversions.copies or not all_on_device:
        convert_inputs(recipe, tensors, queue)
    if numbers_of:
        numbers |= numbers_of(tensors)
    if recipe.needs_exact_numbers:
        check_exact(numbers)
    if recipe.bias_is_c:
        move_bias_to_c(recipe, tensors, numbers)
    operands = Operands.from_buffer_copy(recipe.plan.defaults)
    for name, number in numbers.items():
        setattr(operands, name, number)
    if prepared:
        operands.weights = prepared._handle_for(context, recipe, queue)
    if queue is None:
        result = run_on_host(context, recipe, operands, tensors)
        return result if given_out is None else given_out
    return run_on_device(queue, recipe, operands, tensors, allocator)


def run_prepared(
    describe: Describe,
    geometry: Any,
    tensors: dict[str, Array],
    options: Mapping[str, Any],
    prepared: PreparedWeights,
) -> Array:
    for name in ("scale_b", "zero_b"):
        if options.get(name) is not None:
            raise InvalidError(
                f"{name} is part of prepared weights, so give it to prepare() and not to the call"
            )
    if prepared._binding:
        return run(describe, geometry, tensors, options, dict(prepared._words), prepared)
    refuse_forked_child()  # which may have inherited the lock while it was held
    # One thread at a time, since the first to bind them decides the context that all must plan in.
    with prepared._first_use:
        return run(describe, geometry, tensors, options, dict(prepared._words), prepared)
