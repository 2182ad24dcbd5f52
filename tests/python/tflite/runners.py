"""Runs a model's bytes on LiteRT and on Ulna, and compares the results."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import ulna

BACKENDS = (["reference"], None)


def invoke_litert(contents, inputs, resolver=OpResolverType.BUILTIN_REF, **options):
    interpreter = Interpreter(
        model_content=contents, experimental_op_resolver_type=resolver, num_threads=1, **options
    )
    details = list(zip(interpreter.get_input_details(), inputs, strict=True))
    for detail, array in details:
        if tuple(detail["shape"]) != array.shape:
            interpreter.resize_tensor_input(detail["index"], array.shape, strict=True)
    interpreter.allocate_tensors()
    for detail, array in details:
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return interpreter


def run_litert(contents, inputs, resolver=OpResolverType.BUILTIN_REF):
    interpreter = invoke_litert(contents, inputs, resolver)
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


def run_ulna(contents, inputs, backends=None):
    return list(ulna.load(contents, backends=backends, threads=1).run(*inputs).values())


def assert_matches(outputs, expected, steps=0, tolerance=1e-5):
    """Integers may be `steps` apart, and floats `tolerance` of the largest expected value."""
    assert [(a.dtype, a.shape) for a in outputs] == [(a.dtype, a.shape) for a in expected]
    for got, want in zip(outputs, expected, strict=True):
        if want.dtype.kind in "fc":
            relative = max(tolerance, 2 * np.finfo(want.dtype).eps)
            size = np.abs(want[np.isfinite(want)]).max(initial=0)
            np.testing.assert_allclose(got, want, rtol=0, atol=relative * size)
        else:
            assert np.abs(got.astype(np.int64) - want.astype(np.int64)).max(initial=0) <= steps


def assert_same_integers(outputs, others):
    for ours, theirs in zip(outputs, others, strict=True):
        if ours.dtype.kind in "iub":
            np.testing.assert_array_equal(ours, theirs)


def assert_runs_as(contents, inputs, expected, **limits):
    """Both the reference and the default backends match, and agree exactly on integers."""
    results = [run_ulna(contents, inputs, backends) for backends in BACKENDS]
    for outputs in results:
        assert_matches(outputs, expected, **limits)
    assert_same_integers(*results)
