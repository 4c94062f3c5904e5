"""ONNX's own cases for each operator in the provider's tables."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.backend.test.case.node import collect_testcases

TABLES = "".join(path.read_text() for path in Path(__file__).parents[1].glob("operators/*.c"))
CLAIMED = set(re.findall(r'^    \{"(\w+)", \d+,', TABLES, re.MULTILINE))
NEWEST_OPSET = 25
TYPES = "FLOAT", "FLOAT16", "INT8", "UINT8", "INT32", "INT64", "BOOL"
SERVED_TYPES = {getattr(onnx.TensorProto, name) for name in TYPES}

# Cases in those types that the provider leaves, and must say why.
LEFT = {
    r"attention_.*": "its softmax_precision|further outputs|nonpad_kv_seqlen|attribute",
    r"resize_.*": "antialias|transformation_mode|policy|exclude_outside",
    r"batchnorm.*training_mode": "inference",
    r"convtranspose_(autopad_same|kernel_shape|output_shape)": "auto_pad|output_shape",
    r"maxpool_with_argmax": "indices",
    r"mod_.*float": "fmod",
    r"pow_types_int": "not served in i",
    r"reduce_m(ax|in)_.*bool": "not served in truth",
}

# These need a later opset than ONNX Runtime has.
TOO_NEW = r"attention_.*window|range_float16|spacetodepth_.*mode"

# ONNX Runtime and PyTorch align the corners of whole pixels, and so does the provider.
AS_THE_CPU_PROVIDER = {
    f"resize_downsample_scales_{mode}_align_corners" for mode in ("linear", "cubic")
}


def is_ours(case):
    graph = case.model.graph
    if re.match(TOO_NEW, case.name[5:]):
        return False
    types = {each.type.tensor_type.elem_type for each in [*graph.input, *graph.output]}
    return len(graph.node) == 1 and graph.node[0].op_type in CLAIMED and types <= SERVED_TYPES


with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = {case.name[5:]: case for case in collect_testcases() if is_ours(case)}
# Nearly every case compiles a kernel, so only a sample is quick.
NAMES = [
    pytest.param(name, marks=[pytest.mark.slow] if i % 170 else [])
    for i, name in enumerate(sorted(CASES))
]


def as_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def loadable(case):
    """ONNX is ahead of ONNX Runtime."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = min(model.ir_version, 11)
    model.opset_import[0].version = min(model.opset_import[0].version, NEWEST_OPSET)
    return model


def test_each_operator_has_a_case():
    covered = {case.model.graph.node[0].op_type for case in CASES.values()}
    # The first has cases only in f64, and the second is ONNX Runtime's own.
    assert CLAIMED - covered == {"Einsum", "SimplifiedLayerNormalization"}


@pytest.mark.parametrize("name", NAMES)
def test_node(name, ours, capfd):
    case = CASES[name]
    reason = next((why for pattern, why in LEFT.items() if re.match(pattern, name)), None)
    try:
        session = ours(loadable(case), optimise=False)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        assert reason
        assert re.search(reason, capfd.readouterr().err)  # and the CPU provider lacks it too
        return
    if session.left:
        assert reason, session.left
        assert re.search(reason, *session.left.values())
        return
    assert session.subgraphs == 1
    for inputs, outputs in case.data_sets:
        names = (each.name for each in case.model.graph.input)
        feeds = dict(zip(names, map(as_array, inputs), strict=True))
        if name in AS_THE_CPU_PROVIDER:
            outputs = onnxruntime.InferenceSession(loadable(case).SerializeToString()).run(
                None, feeds
            )
        for got, wanted in zip(session.run(feeds), map(as_array, outputs), strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            if got.dtype.kind == "f":
                atol = 1e-3 if got.dtype == "f2" else 1e-6
                np.testing.assert_allclose(got, wanted, rtol=case.rtol, atol=atol)
            else:
                np.testing.assert_array_equal(got, wanted)
