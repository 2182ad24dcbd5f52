"""Exit, forks and signals. Each case has a process of its own, since a fault may hang it."""

import os
import signal
import subprocess
import sys

import pytest

PRELUDE = """
import os, subprocess, threading, time
import numpy as np, ulna
from tiny_models import slow
x = np.ones((8, 512), np.float32)
"""


def python(script):
    return subprocess.run(
        [sys.executable, "-c", f"{PRELUDE}if True:{script}"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )


def test_exit_ends_a_chain_of_callbacks():
    done = python("""
        model, scheduler = ulna.load(slow(), threads=1), ulna.Scheduler(1)
        gate = threading.Event()
        def again(future):
            gate.set()
            time.sleep(0.01)
            try:
                scheduler.submit(model, x.repeat(64, 0)).add_done_callback(again)
            except ulna.Error as error:
                print(error)
        again(None)
        gate.clear()
        gate.wait()
    """)
    assert "begun to exit" in done.stdout


@pytest.mark.parametrize(
    "work",
    [
        "model.run(x)",
        "model.run(np.ones((512, 64), np.float32).T)",
        "ulna.load(file, observer=lambda run: time.sleep(0.001)).run(x)",
        "ulna.load(file, planner=ulna.plan_arena)",
    ],
)
def test_a_daemon_thread_may_be_busy_at_exit(work):
    done = python(f"""
        file = slow()
        model, started = ulna.load(file, threads=1), threading.Event()
        def loop():
            while True:
                {work}
                started.set()
        threading.Thread(target=loop, daemon=True).start()
        started.wait()
        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        os.lingering = Lingering()
    """)
    assert done.stderr == ""


@pytest.mark.parametrize("result", ["w", "w[:, :1]"])
def test_a_fork_does_not_wait_for_an_operator_that_is_being_folded(result):
    python(f"""
        import onnx
        proto = onnx.parser.parse_model('''<ir_version: 8, opset_import: ["" : 17, "my" : 1]>
            g (float[1, 64] x) => (float[1, n] y) {{ v = my.Unpack(w) y = MatMul(x, v) }}''')
        w = np.ones((64, 64), np.float32)
        proto.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
        inside, forked = threading.Event(), threading.Event()
        def unpack(w):
            if w.any():
                inside.set()
                forked.wait()
            return {result}
        options = dict(custom_operators=[ulna.CustomOperator("Unpack", unpack, domain="my")])
        threading.Thread(target=ulna.load, args=[proto.SerializeToString()], kwargs=options).start()
        inside.wait()
        if os.fork() == 0:
            os._exit(0)
        forked.set()
    """)


def test_only_the_pool_blocks_signals_and_never_those_of_faults():
    done = python("""
        import glob, signal
        signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR1])
        scheduler = ulna.Scheduler(1)
        scheduler.submit(ulna.load(slow(), threads=2), x.repeat(8, 0), timeout=60).result()
        masks = {}
        while not {"ulna-scheduler", "ulna-timer", "ulna-worker"} <= masks.keys():
            for path in glob.glob("/proc/self/task/*/status"):
                fields = dict(line.split(":", 1) for line in open(path))
                masks[fields["Name"].strip()] = fields["SigBlk"].strip()
        print(masks["ulna-scheduler"], masks["ulna-timer"], masks["ulna-worker"])
    """)
    scheduler, timer, worker = (
        {number.name[3:] for number in signal.Signals if int(mask, 16) >> (number - 1) & 1}
        for mask in done.stdout.split()
    )
    assert scheduler == timer == {"USR1"}
    assert worker & {"INT", "TERM", "SEGV", "BUS", "FPE", "ILL", "TRAP"} == {"INT", "TERM"}
