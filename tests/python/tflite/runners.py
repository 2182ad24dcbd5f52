"""Runs a model's bytes on LiteRT and on Ulna, and compares the results."""

import re

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

import ulna

BACKENDS = (["reference"], None)


def start_litert(contents, resolver=OpResolverType.BUILTIN_REF, shapes=(), **options):
    interpreter = Interpreter(
        model_content=contents, experimental_op_resolver_type=resolver, num_threads=1, **options
    )
    for detail, shape in zip(interpreter.get_input_details(), shapes, strict=False):
        if tuple(detail["shape"]) != shape:
            interpreter.resize_tensor_input(detail["index"], shape, strict=True)
    interpreter.allocate_tensors()
    return interpreter


def step_litert(interpreter, frame):
    for detail, array in zip(interpreter.get_input_details(), frame, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def step_resized(interpreter, frame):
    for detail, array in zip(interpreter.get_input_details(), frame, strict=True):
        interpreter.resize_tensor_input(detail["index"], array.shape)
    interpreter.allocate_tensors()
    return step_litert(interpreter, frame)


def invoke_litert(contents, inputs, resolver=OpResolverType.BUILTIN_REF, **options):
    interpreter = start_litert(contents, resolver, [array.shape for array in inputs], **options)
    step_litert(interpreter, inputs)
    return interpreter


def run_litert(contents, inputs, resolver=OpResolverType.BUILTIN_REF):
    return step_litert(start_litert(contents, resolver, [array.shape for array in inputs]), inputs)


def by_output(results):
    return [np.stack(series) for series in zip(*results, strict=True)]


def stream_litert(contents, frames, start=start_litert):
    interpreter = start(contents)
    return by_output(step_litert(interpreter, frame) for frame in frames)


def stream_ulna(runner, frames):
    return by_output(runner.run(*frame).values() for frame in frames)


def run_ulna(contents, inputs, backends=None):
    return list(ulna.load(contents, backends=backends, threads=1).run(*inputs).values())


def delegate(**options):
    """Takes Arm NN's keys, with underscores for their hyphens."""
    keys = {key.replace("_", "-"): value for key, value in options.items()}
    return load_delegate(ulna.delegate_path(), {"number-of-threads": 1} | keys)


def start_delegated(contents, shapes=(), **options):
    return start_litert(contents, shapes=shapes, experimental_delegates=[delegate(**options)])


def start_wholly_delegated(contents, shapes=()):
    """None for a model with an operator that the delegate leaves to LiteRT by design."""
    try:
        return start_delegated(contents, shapes, disable_tflite_runtime_fallback=True)
    except (RuntimeError, ValueError) as error:
        if re.search("only a run can show|the interpreter calls subgraphs", str(error)):
            return None
        raise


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


def assert_runs_as(contents, inputs, expected, delegated=True, **limits):
    """The reference and default backends and the delegate match, and agree exactly on integers.

    `delegated` is off for a model that LiteRT cannot hand to the delegate.
    """
    results = [run_ulna(contents, inputs, backends) for backends in BACKENDS]
    if delegated and (litert := start_wholly_delegated(contents, [x.shape for x in inputs])):
        results.append(step_litert(litert, inputs))
    for outputs in results:
        assert_matches(outputs, expected, **limits)
        assert_same_integers(outputs, results[0])
