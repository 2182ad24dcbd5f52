"""Stopping runs, asynchronous runs, forking and pickling."""

import asyncio
import concurrent.futures
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import ulna
from tiny_models import SUB, binary, slow

X = np.arange(64 * 512, dtype=np.float32).reshape(64, 512)
ONE = np.ones(1, np.float32)


def parse(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {text}')


@pytest.fixture(scope="module")
def endless():
    """Takes a count, and does so many large products: a million take many minutes."""
    return parse("""
        endless (int64 count, float[256, 256] x) => (float[256, 256] y) {
            y = Loop(count, , x) <body = pass (int64 i, bool go, float[256, 256] a)
                    => (bool more, float[256, 256] b) { more = Identity(go) b = MatMul(a, x) }>
        }""").SerializeToString()


EYE = np.eye(256, dtype=np.float32)
LONG, SHORT = (np.int64(10**6), EYE), (np.int64(2), EYE)


@pytest.fixture
def countdown():
    """Takes `a`, and gives what is left of 100 when all of them so far are taken from it."""
    return ulna.load(binary(SUB, (1,)), ties={"y": ("b", 100 * ONE)})


def test_a_timeout_stops_a_run(endless):
    model = ulna.load(endless)
    binding = model.session().bind([np.array(LONG[0]), EYE], [EYE.copy()])
    for run in lambda: model.run(*LONG, timeout=0.01), lambda: binding.run(timeout=0.01):
        with pytest.raises(ulna.TimedOut, match="deadline") as caught:
            run()
        assert isinstance(caught.value, TimeoutError)
    assert_array_equal(model.run(*SHORT, timeout=float("inf"))["y"], EYE)
    with pytest.raises(ulna.Error, match="number of seconds or None, but this is nan"):
        model.run(*SHORT, timeout=float("nan"))
    with pytest.raises(ulna.Error, match="no argument 'x'"):
        model.run(x=EYE)


def test_ctrl_c_stops_a_run(endless):
    model = ulna.load(endless)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        model.run(*LONG, timeout=60)
    signal.signal(signal.SIGINT, before)
    assert time.monotonic() - started < 60, "only the timeout stopped it"
    assert_array_equal(model.run(*SHORT)["y"], EYE)


def test_a_future_carries_the_outputs_and_times():
    x, before = X.copy(), time.monotonic()
    future = ulna.Scheduler().submit(ulna.load(slow()), {"x": x})
    x[:] = 0
    assert_array_equal(future.result()["y7"], X)
    times = [before, *future.times, time.monotonic()]
    assert times == sorted(times)


def test_a_future_carries_an_error():
    model, scheduler = ulna.load(slow()), ulna.Scheduler()
    with pytest.raises(ulna.Error, match="must be float32"):
        scheduler.submit(model, X.astype(np.int32)).result()
    with pytest.raises(ulna.Error, match="but this is 'urgent'"):
        scheduler.submit(model, X, priority="urgent")
    with pytest.raises(ulna.Error, match="was given 0"):
        scheduler.submit(model)


def test_priorities_timeouts_and_cancelling_behind_a_long_run(endless):
    model, scheduler = ulna.load(endless), ulna.Scheduler(1)
    long = scheduler.submit(model, *LONG, priority="high")
    waiting = [scheduler.submit(model, *SHORT, priority=p) for p in ("low", "normal", "high")]
    assert isinstance(scheduler.submit(model, *SHORT, timeout=0.01).exception(), ulna.TimedOut)
    assert scheduler.submit(model, *SHORT).cancel()
    long.cancel()
    concurrent.futures.wait([long, *waiting])
    assert long.cancelled()
    assert sorted(waiting, key=lambda future: future.times.started) == waiting[::-1]


def test_awaiting(endless, countdown):
    model, scheduler = ulna.load(endless), ulna.Scheduler(1)

    async def main():
        long = scheduler.submit(model, *LONG)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(long, 0.01)
        results = await asyncio.gather(*(scheduler.submit(countdown, ONE) for _ in range(3)))
        assert long.cancelled()
        return [result["y"].item() for result in results]

    assert asyncio.run(main()) == [99, 98, 97]


def test_exit_cancels_runs(endless, tmp_path):
    (tmp_path / "model.onnx").write_bytes(endless)
    script = """if True:
        import numpy as np, ulna
        model, eye = ulna.load("model.onnx"), np.eye(256, dtype=np.float32)
        for _ in range(3):
            future = ulna.Scheduler().submit(model, np.int64(10**6), eye)
            future.add_done_callback(lambda future: print(future.cancelled()))
        ulna.Scheduler().submit(model, np.int64(1), eye).result()
    """
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=60
    )
    assert (done.returncode, done.stderr, done.stdout.count(b"True")) == (0, b"", 3)


def test_idle_threads_sleep():
    model, scheduler = ulna.load(slow(), threads=2), ulna.Scheduler()
    scheduler.submit(model, X, timeout=60).result()

    def switches():
        """How often each thread has run, once a worker, a scheduler and a timer are all asleep."""
        try:
            texts = [path.read_text() for path in Path("/proc/self/task").glob("*/status")]
        except OSError:  # A thread of an earlier scheduler has just ended.
            return None
        ours = [text for text in texts if text.startswith("Name:\tulna-")]
        if len(ours) < 3 or any("S (sleeping)" not in text for text in ours):
            return None
        return [line for text in ours for line in text.splitlines() if "ctxt" in line]

    for _ in range(100):
        before = switches()
        time.sleep(0.1)
        if before and before == switches():
            return
    pytest.fail("the threads never came to rest")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_uses_the_model_and_the_scheduler():
    model, scheduler = ulna.load(slow(), threads=2), ulna.Scheduler()

    def work():
        assert_array_equal(model.run(X)["y7"], X)
        assert_array_equal(scheduler.submit(model, X).result()["y7"], X)

    work()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    work()


def test_a_pickle_holds_the_file_and_the_options(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(slow())
    model = ulna.load(path, threads=3, backends=["reference"])
    path.unlink()
    for _ in range(2):
        model = pickle.loads(pickle.dumps(model))
        assert model.threads == 3
        assert {node.backend for node in model.plan().nodes} == {"reference"}
        assert_array_equal(model.run(X[:1])["y7"], X[:1])


def test_an_unpickled_model_starts_afresh(countdown):
    assert countdown.run(ONE)["y"] == 99
    assert pickle.loads(pickle.dumps(countdown)).run(ONE)["y"] == 99


def test_a_pickle_finds_external_data_by_its_path(tmp_path, monkeypatch):
    proto = parse("add (float[64, 512] x) => (float[64, 512] y) { y = Add(x, w) }")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(X, "w"))
    onnx.save(proto, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(ulna.load("model.onnx"))
    monkeypatch.chdir("/")
    assert len(pickled) < X.nbytes
    assert_array_equal(pickle.loads(pickled).run(X)["y"], 2 * X)
